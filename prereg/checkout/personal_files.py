"""Keeps tables with columns that identify people out of the commits that prereg makes or guards.

Reading a table costs more than the rest of an ordinary commit, so its bytes are looked at first.
"""

from __future__ import annotations

import csv
import io
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from prereg.checkout import addresses
from prereg.checkout.personal_headers import is_known_header
from prereg.model.errors import Refused, TableError
from prereg.model.findings import AMEND, Finding
from prereg.model.study_file import StudyFile, is_table

if TYPE_CHECKING:
    from prereg.tables import Table

_PLAIN_TEXT = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_SNIFFED_BYTES = 2**14  # at each end of a file
_HEADER_LINES = 8
_MOST_HEADER_BYTES = 2**20
_FIELD = re.compile(r'[^,;|\t\r\n"]+')
_LETTER = re.compile(r"[A-Za-z]")
_ADDRESS_ENDS_A_CELL = re.compile(rb'@[\w.\x80-\xff-]+\.[^\W\d]{2,}[>. ]*(?:[,;|\t\r\n"]|\Z)')
_COLUMNS_SHOWN = 8


class Cleaned(NamedTuple):
    """What an analysis wrote, as it may enter git."""

    outputs: list[str]
    notes: list[str]


def is_guarded(study: StudyFile, path: str) -> bool:
    """Return True for a table among the study's outcomes, inputs or report that git is to hold."""
    if not is_table(path) or study.is_external(path) or study.is_plan_report(path):
        return False
    return study.is_outcome(path) or study.inputs.matches(path) or study.is_report(path)


def may_hold_details(path: str, data: bytes) -> bool:
    """Return False if the bytes of a table plainly have no known header and no addresses."""
    if path.lower().endswith(".eval"):  # Inspect's logs are large, and hold no survey.
        return False
    is_wide_text = b"\0" in data[:_SNIFFED_BYTES]
    if not path.lower().endswith(_PLAIN_TEXT) or is_wide_text:
        return True
    if b"@" in data and _ADDRESS_ENDS_A_CELL.search(data):
        return True
    first_lines = data[:_MOST_HEADER_BYTES].split(b"\n", _HEADER_LINES)[:_HEADER_LINES]
    ends = b"\n".join([*first_lines, data[:_SNIFFED_BYTES], data[-_SNIFFED_BYTES:]])
    for written in set(_FIELD.findall(ends.decode(errors="replace"))):
        field = written.strip()
        if addresses.is_contact(field) or addresses.is_ip_address(field):
            return True
        if _LETTER.search(field) and is_known_header(field):
            return True
    return False


def columns_in_file(study: StudyFile, path: str, data: bytes, earlier: bytes = b"") -> list[str]:
    """Return the columns of a file that identify people and are not public.

    A column passes if the `earlier` version, which git has already, held all of its values.
    """
    table = _read(study, path, data) if may_hold_details(path, data) else None
    if table is None:
        return []

    from prereg.checkout.personal import personal_columns

    columns = personal_columns(table, study)
    old = _read(study, path, earlier) if columns else None
    if old is None:
        return columns
    return [column for column in columns if not _values(table, column) <= _values(old, column)]


def _read(study: StudyFile, path: str, data: bytes) -> Table | None:
    """Return the table, even if some of its lines are malformed, or None if it has no columns."""
    from prereg import tables

    with suppress(TableError):
        return tables.read(data, path, expect=study.declared_columns)
    with suppress(TableError, csv.Error):
        if path.lower().endswith((".csv", ".tsv")):
            return tables.read(_evened(data), "evened.csv")
        whole_lines, _, _ = data.rpartition(b"\n")  # A writer may have been stopped in the last.
        return tables.read(whole_lines, path)
    return None


def _evened(data: bytes) -> bytes:
    """Return delimited text as CSV whose rows all have the width of its header."""
    text = data.replace(b"\0", b"").decode("utf-8-sig", errors="replace")
    delimiter = max(",;\t|", key=text[:_SNIFFED_BYTES].count)
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    widths = [len(row) for row in rows[:_HEADER_LINES]]
    width = max(widths, key=widths.count, default=0)
    evened = io.StringIO()
    writer = csv.writer(evened)
    for row in dropwhile(lambda row: len(row) < width, rows):
        writer.writerow((row + [""] * width)[:width])
    return evened.getvalue().encode()


def _values(table: Table, column: str) -> set[str]:
    values = {""}
    for name, part in zip(table.columns, table.parts, strict=True):
        if name == column:
            values.update(part.cells.text())
    return values


def details_finding(study: StudyFile, path: str, columns: Sequence[str], cure: str) -> Finding:
    """Return the objection to a file. It names the columns, and never a cell."""
    message = f"{path} identifies people, in {_listed(columns)}, and git would keep that for good"
    publish = (
        f"if they may be public, list them under `public_columns` in {study.path}, "
        f"and after the freeze run `{AMEND}`"
    )
    return Finding("personal-data", message, f"{cure}; {publish}", path=path)


def cure_for(study: StudyFile, path: str) -> str:
    """Return how to keep the columns of a file that is not committed yet out of git."""
    if not study.roles(path):
        return "keep the file outside the repository, or where git ignores it"
    if study.is_report(path):
        return "take those columns out of it"
    copy = shlex.quote(f"../{Path(path).name}")
    mask = f"move it out of the repository, and run `prereg mask {copy} --out {shlex.quote(path)}`"
    external = "list it under `external`, which commits only its digest"
    return f"{mask}, which leaves them out; or {external}" if study.is_outcome(path) else external


def refuse_personal_files(study: StudyFile, root: Path, paths: Iterable[str]) -> None:
    """Refuse if a table among these files, which are about to be committed, identifies people."""
    findings = []
    for path in paths:
        if is_guarded(study, path) and (root / path).is_file():
            columns = columns_in_file(study, path, (root / path).read_bytes())
            if columns:
                findings.append(details_finding(study, path, columns, cure_for(study, path)))
    if findings:
        message = "people's details would enter git"
        raise Refused(message, code="personal-data", findings=findings)


def without_personal_columns(study: StudyFile, root: Path, outputs: Iterable[str]) -> Cleaned:
    """Take such columns out of the tables that an analysis wrote under `root`.

    To refuse would force a change to the frozen script, after the outcomes are in.
    """
    cleaned = Cleaned(outputs=[], notes=[])
    for path in outputs:
        data = (root / path).read_bytes() if is_guarded(study, path) else b""
        columns = columns_in_file(study, path, data) if data else []
        if not columns:
            cleaned.outputs.append(path)
            continue
        written = _write_without(study, root, path, columns)
        cleaned.outputs.append(written)
        cleaned.notes.append(
            f"{written} is committed without {_listed(columns)}, which would identify people; "
            "`public_columns` lists those that may enter git"
        )
    return cleaned


def _write_without(study: StudyFile, root: Path, path: str, columns: Sequence[str]) -> str:
    """Replace a table by one without these columns, and return its path.

    A format that cannot be written, such as R's, becomes CSV.
    """
    from prereg import tables

    table = _read(study, path, (root / path).read_bytes())
    assert table is not None  # The columns were found in it.
    keeps_format = tables.can_write(path)
    written = path if keeps_format else f"{path}.csv"
    data = tables.write(table.changed({}, columns), written, keep_layout=keeps_format)
    (root / path).unlink()
    (root / written).write_bytes(data)
    return written


def _listed(columns: Sequence[str]) -> str:
    names = ", ".join(map(repr, columns[:_COLUMNS_SHOWN]))
    more = len(columns) - _COLUMNS_SHOWN
    return f"{names} and {more} more" if more > 0 else names
