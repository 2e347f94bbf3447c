"""Turns a table that names the conditions into one that does not give them away."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from prereg.blinding import labels
from prereg.blinding.ciphers import HiddenCells, has_repeats, is_row_code, sorted_rows, tags_of
from prereg.blinding.concealment import Concealment, Masked, Roles, shown_values
from prereg.blinding.hidden_cells import Hiding, with_cells_hidden
from prereg.blinding.mapping import Key
from prereg.blinding.remasking import with_earlier_cells
from prereg.model.blinding import BlindedColumn, Blinding
from prereg.model.errors import TableError
from prereg.tables import Table
from prereg.tables.table import fold

if TYPE_CHECKING:
    from prereg.blinding.ciphers import Tags
    from prereg.tables.column import Index


def with_plain_names(table: Table, blinding: Blinding, codes: Mapping[str, Sequence[str]]) -> Table:
    """Return the table with each condition as the study file spells it, and without attributes.

    Attributes spell the condition out, and return with the labels. Whatever masking could refuse
    in these columns is refused here, without opening the vault. `codes` are the shared ones.
    """
    for blinded in labels.blinded_in(table, blinding):
        values = table.levels(blinded.column).values
        if set(values).intersection(codes[blinded.column]) or any(map(is_row_code, values)):
            raise TableError(
                f"{table.name} has codes in column {blinded.column!r} already",
                "mask a table with codes in all its blinded columns, or in none",
            )
        names = labels.names_at(blinded.conditions, labels.condition_positions(table, blinded))
        labels.stratum_positions(table, blinded)
        attributes = [name for name in blinded.attributes if table.has(name)]
        table = table.changed({blinded.column: names}, drop=attributes)
    return table


class Masking(NamedTuple):
    """All that decides how one table is masked."""

    blinding: Blinding
    roles: Roles
    key: Key
    concealment: Concealment
    others: Sequence[Masked]  # the study's latest other outcomes
    place: str  # tells this table from those, where their rows are alike


def masked(table: Table, masking: Masking, earlier: Masked | None = None) -> Table:
    """Return a table from `with_plain_names` with codes, hidden cells and a safe order.

    Rows that an earlier version of the table had keep their codes and hidden cells.
    """
    blinding = masking.blinding
    hidden = masking.concealment.hidden
    unit = _unit_columns(table, masking)
    tags = tags_of(table.row_bytes(unit)) if unit else _row_tags(table, masking)
    needs_row_tags = unit and not all(hiding.is_id for hiding in hidden.values())
    row_tags = _row_tags(table, masking) if needs_row_tags else tags
    result = table
    for column, hiding in hidden.items():
        known = list(masking.others)
        if earlier and fold(column) not in earlier.unsettled:
            known.append(earlier)
        hiding = _without_shown_ids(table, column, hiding, known)
        within = hiding.equal_within
        cell_tags = tags_of(table.row_bytes(within)) if within else row_tags
        result = with_cells_hidden(result, column, hiding, cell_tags, masking.key)
    for blinded in labels.blinded_in(table, blinding):
        result = result.changed({blinded.column: _codes(table, blinded, tags, masking.key)})
    if earlier:
        result = with_earlier_cells(result, table, earlier, blinding, masking.roles.key)
    if masking.concealment.reorders:
        result = result.reordered(_random_order(result, tags, masking))
    return result


def _unit_columns(table: Table, masking: Masking) -> list[str]:
    """Return the columns in which rows agree that were assigned together, if any rows were."""
    blinding = masking.blinding
    conditions = _condition_columns(table, blinding)
    if blinding.unit and _is_filled(table, [blinding.unit]):
        return [*filter(table.has, blinding.grouping_columns), *conditions]

    # A rerun gets its first attempt's code, and so its dummy label.
    key = _key_without_conditions(table, masking)
    is_crossed = len(key) < len(masking.roles.key)
    if masking.roles.has_reruns and is_crossed and _is_filled(table, key):
        return [*key, *conditions]
    return []


def _condition_columns(table: Table, blinding: Blinding) -> list[str]:
    return [blinded.column for blinded in labels.blinded_in(table, blinding)]


def _key_without_conditions(table: Table, masking: Masking) -> list[str]:
    conditions = set(map(fold, _condition_columns(table, masking.blinding)))
    return [name for name in masking.roles.key if fold(name) not in conditions]


def _row_tags(table: Table, masking: Masking) -> Tags:
    """Return a tag of its own for each row: from its key and conditions, or else all its cells."""
    key = _key_without_conditions(table, masking)
    if _is_filled(table, key):
        columns = [*key, *_condition_columns(table, masking.blinding)]
    else:
        counts = Counter(map(fold, table.columns))
        columns = sorted(name for name in counts if counts[name] == 1)

    # Rows that are alike are still different rows, and one code for them would group them.
    identities = table.row_bytes(columns)
    is_like_others = _recurs(identities, columns, masking.others)
    tags = tags_of(identities)
    if has_repeats(tags):
        identities = _numbered(identities)
        tags = tags_of(identities)
    if is_like_others:
        place = b"\1" + masking.place.encode(errors="surrogateescape")
        return tags_of([identity + place for identity in identities])
    return tags


def _is_filled(table: Table, columns: Sequence[str]) -> bool:
    """Return True if there are such columns, and the table has a value in each of their cells."""
    if not columns or not all(map(table.has, columns)):
        return False
    wanted = set(map(fold, columns))
    return all(part.cells.find("") is None for part in table.parts if fold(part.name) in wanted)


def _recurs(identities: Sequence[bytes], columns: Sequence[str], others: Sequence[Masked]) -> bool:
    elsewhere = set()
    for other in others:
        if all(map(other.true.has, columns)):
            elsewhere.update(other.true.row_bytes(columns))
    return bool(elsewhere) and not elsewhere.isdisjoint(identities)


def _numbered(identities: list[bytes]) -> list[bytes]:
    """Return the identities, with a number added to the second and each later one of its kind."""
    seen: dict[bytes, int] = {}
    numbered = []
    for identity in identities:
        count = seen.get(identity, 0)
        seen[identity] = count + 1
        numbered.append(b"%b\1%d" % (identity, count) if count else identity)
    return numbered


def _without_shown_ids(
    table: Table, column: str, hiding: Hiding, others: Sequence[Masked]
) -> Hiding:
    """Leave an id in view if another outcome shows it, or a blind run would take it for two."""
    shown = shown_values(column, others) if hiding.is_id and hiding.rows is None else None
    if not shown:
        return hiding
    levels = table.levels(column)
    is_new = np.array([value not in shown for value in levels.values], dtype=bool)
    return hiding._replace(rows=np.flatnonzero(is_new[levels.positions]))


def _codes(table: Table, blinded: BlindedColumn, tags: Tags, key: Key) -> Sequence[str]:
    conditions = labels.condition_positions(table, blinded)
    if blinded.column in key.coded_by_row:
        return key.row_codes(blinded.column).write(tags, blinded.conditions, conditions)

    codes = key.codes()[blinded.column]
    translations = []
    for stratum in blinded.strata or ("",):
        code_of = {name: code for code, name in key.columns[blinded.column][stratum].items()}
        positions = [codes.index(code_of[name]) for name in blinded.conditions]
        translations.append([*positions, labels.BLANK])
    strata = labels.stratum_positions(table, blinded)
    return labels.names_at(codes, np.array(translations)[strata, conditions])


def _random_order(table: Table, tags: Tags, masking: Masking) -> Index:
    """Return an order that only the key explains, in which a unit's rows stay as they were."""
    present = labels.blinded_in(table, masking.blinding)
    if present and present[0].column in masking.key.coded_by_row:
        column = present[0].column
        return sorted_rows(table.packed(column) or table.text(column))
    cipher = HiddenCells(masking.key.secret)
    return sorted_rows(cipher.write(tags, [""] * len(tags), "T", width=16))
