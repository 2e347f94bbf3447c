"""Writes JSON and JSON Lines. Values that were not replaced keep their digits and their nesting."""

from __future__ import annotations

from prereg.tables.json_rows import JsonOrigin, Rows, Shape
from prereg.tables.json_values import KeyPath, Record, dump
from prereg.tables.table import Table, fold, suffix


def write(table: Table, name: str, keep_layout: bool) -> bytes:
    """Return the table as JSON or JSON Lines. `name` is the new file's, or "" to keep the shape."""
    origin = table.origin
    if not isinstance(origin, JsonOrigin):
        # A table of another format is written as edits to empty records.
        origin = _empty_origin(table)
        table = table.changed(table.as_text())
    records = _edited_records(table, origin)

    shape = _shape(origin.rows.shape, table.name, name)
    if shape == "lines":
        return _encode("".join(dump(record) + "\n" for record in records))
    if shape == "object":
        return _encode(dump(records[0]) + "\n")

    items = ",".join("\n" + dump(record) for record in records)
    array = _encode(f"[{items}\n]")
    wrapper = origin.rows.wrapper
    if wrapper is None:
        return array + b"\n"
    omitted = set() if keep_layout else origin.telling_keys(table)
    document = _wrapped(wrapper, origin.rows.path, array, omitted)
    return _encode(dump(document) + "\n")


def _encode(text: str) -> bytes:
    # Half of a surrogate pair goes back to its JSON escape.
    return text.encode(errors="backslashreplace")


def _empty_origin(table: Table) -> JsonOrigin:
    shape: Shape = "array" if suffix(table.name) == ".json" else "lines"
    empty_record: Record = {}
    return JsonOrigin(Rows([empty_record] * len(table), shape), parts=())


def _shape(old_shape: Shape, old_name: str, new_name: str) -> Shape:
    """Return the file's old shape, unless a new suffix asks for another."""
    if suffix(new_name) in ("", suffix(old_name)):
        return old_shape
    if suffix(new_name) != ".json":
        return "lines"
    return "array" if old_shape == "lines" else old_shape


def _edited_records(table: Table, origin: JsonOrigin) -> list[Record]:
    """Return the file's records with the table's changes. Columns go by their folded names."""
    edited = {fold(part.name): part for part in table.parts if part.edited}
    new_cells = {column: table.literals_of(part) for column, part in edited.items()}
    in_file = {fold(part.name) for part in origin.parts}
    untouched = {fold(part.name) for part in table.parts if not part.edited}
    removed = in_file - untouched

    records = []
    for row, file_row in enumerate(table.file_rows()):
        pending = {column: cells[row] for column, cells in new_cells.items()}
        record = _edited(origin.rows.records[file_row], "", pending, removed)
        for column, cell in pending.items():
            # A key that this record lacked stays absent while its cell is empty.
            if cell not in ("", '""') or (cell and column not in in_file):
                record[edited[column].name] = _encode(cell)
        records.append(record)
    return records


def _edited(record: Record, prefix: str, pending: dict[str, str], removed: set[str]) -> Record:
    """Return a copy of the record with its new cells, and without the old values of `removed`.

    Each new cell is taken out of `pending` as it finds its place.
    """
    result: Record = {}
    for key, value in record.items():
        column = fold(prefix + key)
        if isinstance(value, dict) and value:
            result[key] = _edited(value, f"{prefix}{key}.", pending, removed)
        elif column in pending:
            cell = pending.pop(column)
            stays_null = value is None and cell == '""'
            if cell:
                result[key] = None if stays_null else _encode(cell)
        elif column not in removed:
            result[key] = value
    return result


def _wrapped(wrapper: Record, path: KeyPath, array: bytes, omitted: set[KeyPath]) -> Record:
    """Return a copy of the wrapper with `array` at `path`, and without the omitted keys."""
    result = {key: value for key, value in wrapper.items() if (key,) not in omitted}
    step = path[0]
    if len(path) == 1:
        result[step] = array
    else:
        omitted_inside = {keys[1:] for keys in omitted}
        result[step] = _wrapped(wrapper[step], path[1:], array, omitted_inside)
    return result
