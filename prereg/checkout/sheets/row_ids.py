"""The ids by which the rows of a sheet find their way back.

A row's id is a keyed hash of its number. The key is the digest of the whole table, which the coder
does not have. So nothing is stored, and whoever has the table can repeat the join.
"""

from __future__ import annotations

import hmac
import json
from collections import Counter
from collections.abc import Sequence

from prereg.ledger.manifests import sha256
from prereg.model.errors import TableError
from prereg.tables import Table
from prereg.tables.table import shown

ID = "sheet_id"


def row_ids(table: Table, batch: str) -> list[str]:
    """Return the id of each row. The ids do not depend on the table's line endings."""
    content = json.dumps([part.cells.text() for part in table.parts])
    key = sha256(content.replace("\\r", "").encode()).encode()
    ids = []
    for row in range(len(table)):
        digest = hmac.digest(key, f"{batch} {row}".encode(), "sha256")
        ids.append(f"{batch}-{digest[:8].hex()}")
    return ids


def rows_in_sheet(table: Table, sheet: Table) -> list[int]:
    """Return, for each row of the table, the row of the sheet that has its id."""
    given = [cell.strip().capitalize() for cell in sheet.text(ID)]
    ids = row_ids(table, _commonest_batch(given))
    known = set(ids)
    if known.isdisjoint(given):
        hint = "give the very tables that it was written from, as they were then"
        raise TableError(f"{sheet.name} is not a sheet of these tables", hint, code="sheet-foreign")

    row_of_id: dict[str, int] = {}
    for row, row_id in enumerate(given):
        if row_id not in known or row_id in row_of_id:
            problem = "appears twice" if row_id in known else "is no id of this sheet"
            message = f"{sheet.where(row)}: {shown(row_id)} {problem}"
            hint = f"each row needs the {ID} that it was written with"
            raise TableError(message, hint, code="sheet-ids")
        row_of_id[row_id] = row

    missing = known - row_of_id.keys()
    if missing:
        message = f"{sheet.name} lacks {len(missing)} row(s), such as {min(missing)}"
        hint = "restore them from the sheet as it was written"
        raise TableError(message, hint, code="sheet-incomplete")
    return [row_of_id[row_id] for row_id in ids]


def _commonest_batch(ids: Sequence[str]) -> str:
    """Return the batch that most ids name, so that one mistyped id is reported as just that."""
    counts = Counter(row_id.partition("-")[0] for row_id in ids)
    return max(counts, key=lambda batch: counts[batch], default="")
