"""Reads JSON and JSON Lines, and finds the rows in a document."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.model.errors import TableError
from prereg.tables import charsets, inspect_logs, json_values
from prereg.tables.json_origin import JsonOrigin, JsonText, Rows
from prereg.tables.json_values import Documents, KeyPath, Record, leaves
from prereg.tables.names import fold, shown, suffix
from prereg.tables.table import Table


def read(data: bytes, name: str, expect: Sequence[str], *, rows_only: bool) -> Table:
    """Return the table in a JSON or JSON Lines file. With `rows_only`, a header gives no column."""
    content, charset = charsets.decode(data, name)
    try:
        documents = json_values.parse(content, name)
        text = JsonText(content, charset, documents.starts, documents.ends)
        if (
            not rows_only
            and len(documents.values) == 1
            and inspect_logs.is_log(documents.values[0])
        ):
            return inspect_logs.from_json(documents.values[0], text, name, expect)
        rows = _find_rows(documents, name, expect, rows_only)
        rows.require_objects(name)
        return JsonOrigin(rows, text, expect, header=() if rows_only else expect).table(name)
    except RecursionError:
        raise TableError(
            f"{name} is nested too deeply to be a table", "write each row as a flat object"
        ) from None


def _find_rows(documents: Documents, name: str, expect: Sequence[str], rows_only: bool) -> Rows:
    if len(documents.values) == 1:
        document = documents.values[0]
        if isinstance(document, list):
            return Rows(document, "array")
        if isinstance(document, dict) and suffix(name) not in (".jsonl", ".ndjson"):
            return _rows_of_object(document, name, set(map(fold, expect)), rows_only)
    return Rows(documents.values, "lines", documents.lines)


def _rows_of_object(document: Record, name: str, wanted: set[str], rows_only: bool) -> Rows:
    """Return the object as one row, or an array inside it, whichever has most wanted columns.

    An array may count the fields of its header, if that gives more than any place has by itself.
    If nothing has any, the rows are the object's only array of objects, or else the object.
    """
    whole = Rows([document], "object")
    arrays = _arrays_of_rows(document)
    if not arrays:
        return whole

    options = [whole, *arrays]
    found = [wanted & _names(option) for option in options]
    counts = list(map(len, found))
    if max(counts) == 0:
        return arrays[0] if len(arrays) == 1 else whole
    counts_with_header = [len(names | found[0]) for names in found]
    if not rows_only and max(counts_with_header) > max(counts):
        counts = counts_with_header

    most = max(counts)
    best = [option for option, count in zip(options, counts, strict=True) if count == most]
    if len(best) > 1:
        places = " and ".join(map(_describe_place, best))
        raise TableError(
            f"{name} has the same columns in {places}",
            "keep them in one place, or use one file for each",
        )
    return best[0]


def _arrays_of_rows(document: Record) -> list[Rows]:
    """Return the arrays in the object that hold objects. An empty one counts if it is alone."""
    arrays = []
    for path, value in leaves(document).items():
        if not isinstance(value, list):
            continue
        holds_objects = any(isinstance(item, dict) for item in value)
        is_empty_table = not value and len(document) == 1
        if holds_objects or is_empty_table:
            arrays.append(Rows(records=value, shape="wrapped", wrapper=document, path=path))
    return arrays


def _names(rows: Rows) -> set[str]:
    """Return the folded names of the columns that these rows have."""
    paths: set[KeyPath] = set()
    for record in rows.records:
        paths.update(leaves(record))
    return {fold(".".join(path)) for path in paths}


def _describe_place(rows: Rows) -> str:
    return shown(".".join(rows.path)) if rows.path else "the top level"
