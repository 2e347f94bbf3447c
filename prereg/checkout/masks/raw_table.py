"""Reads what `mask` is given as one table, and says what beside its rows must not be written."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from prereg import tables
from prereg.blinding import labels
from prereg.blinding.leaks import Search
from prereg.checkout import addresses
from prereg.checkout.masks.column_roles import declared_columns
from prereg.checkout.masks.kept_input import Input
from prereg.model.study_file import StudyFile
from prereg.tables import Table
from prereg.tables.declared import as_declared
from prereg.tables.table import fold


def read_inputs(inputs: Sequence[Input], study: StudyFile) -> Table:
    """Return the table in the input. Several are stacked, so that no file groups their rows."""
    expect = list(study.declared_columns)
    if study.blinding:
        expect += labels.columns_needed(study.blinding)
    parts = []
    for name, data in inputs:
        table = tables.read(data, name, expect=expect, rows_only=study.reads_first_formats)
        parts.append(as_declared(table, declared_columns(study)))
    return parts[0] if len(parts) == 1 else _stacked(parts)


def _stacked(parts: Sequence[Table]) -> Table:
    """Return the rows of all the tables, with their types, under every column that any has."""
    names: dict[str, str] = {}
    for part in parts:
        for column in part.columns:
            names.setdefault(fold(column), column)
    blanks = [""] * sum(map(len, parts))
    table = tables.from_columns("the stacked input.jsonl", dict.fromkeys(names.values(), blanks))
    for column in names.values():
        literals = []
        for part in parts:
            literals += part.literals(column) if part.has(column) else [""] * len(part)
        table = table.with_literals(column, literals)
    return table


def telling_test(study: StudyFile, unshown: Sequence[str]) -> Callable[[str], bool]:
    """Return a test of the text beside a table's rows, such as a title or a value in a header.

    It is true for a condition's name, an e-mail address, and the name of a column that is not
    shown. That name must be a word of its own: "arm" is in "arm_sizes", and not in "warmup".
    """
    search = Search(study.blinding) if study.blinding else None
    words = "|".join(re.escape(fold(column)) for column in unshown if fold(column))
    names_a_column = re.compile(rf"(?<![^\W_])(?:{words or '(?!)'})s?(?![^\W_])").search

    def tells(text: str) -> bool:
        if search and search.in_text(text):
            return True
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
        is_about_a_column = names_a_column(fold(text)) or names_a_column(fold(spaced))
        return bool(is_about_a_column or addresses.EMAIL.search(text))

    return tells
