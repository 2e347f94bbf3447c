"""Turns text into exact decimals. No value passes through a float."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prereg.model.errors import TableError
from prereg.tables.column import INT64_DIGITS, Coded, Decimals
from prereg.tables.table import Column, Table, shown

MOST_DIGITS = 1100  # the exact expansion of any double fits
_INT64_LIMIT = 10**INT64_DIGITS

_NO_VALUE = re.compile(r"|na|#?n/a|<na>|null|none|[+-]?(nan|inf|infinity)")
_NUMBER = re.compile(r"([+-]?)(?=[.,]?[0-9])([0-9]*)(?:[.,]([0-9]*))?(?:e([+-]?[0-9]{1,9}))?")
# A number with thousands separators, such as 1,234,567.8. The separator is group 1.
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}([., '’\u00a0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)

# Python and Arrow both run the patterns below, with the decimal mark put in for "_" and the other
# mark for "#".
_SIGN = r"[+\-−]?"
_AMBIGUOUS = _SIGN + r"[1-9][0-9]{0,2}[_][0-9]{3}"  # 1.234
_SURELY_DECIMAL_FORMS = (
    r"[0-9]+[_]([0-9]{1,2}|[0-9]{4,})",  # 1.5 and 1.2345
    r"[0-9]+[_][0-9]+[eE][+\-]?[0-9]+",  # 1.234e5
    r"(0?|[0-9]{4,})[_][0-9]+",  # 0.123 and 1234.567
    r"[0-9]{1,3}([#][0-9]{3})+([#][0-9]{3}|[_][0-9]+)",  # 1,234,567 and 1,234.567
)
_SURELY_DECIMAL = f"{_SIGN}({'|'.join(_SURELY_DECIMAL_FORMS)})"
_OTHER_MARK = {".": ",", ",": "."}


class Numbers(NamedTuple):
    """Row i is exactly `scaled[i] * 10**exponent` if it is `finite`, and else `scaled[i]` is 0."""

    scaled: NDArray[Any]  # int64 if every value is below 10**18 in size, otherwise Python integers
    exponent: int  # at most 0, and no lower than the values need: 1.50 and 1.5 give the same
    finite: NDArray[np.bool_]  # false for a blank, a word such as NA, NaN and the infinities


class _Decimal(NamedTuple):
    digits: int
    exponent: int
    finite: bool = True


def parse(table: Table, column: Column) -> Numbers:
    """Return the column as exact decimals. Refuse a cell that is no number, or could be two."""
    # Commas, or several points in one cell, may be thousands separators.
    has_separators = column.cells.holds(",")

    quick = column.cells.plain_decimals()
    decimals = quick or _none_known(len(table))
    other_rows = np.flatnonzero(~decimals.known)
    if len(other_rows):
        other_cells = column.cells.select(other_rows) if quick else column.cells
        coded = other_cells.coded()
        values = _parse_values(table, column, coded, other_rows)
        decimals = _filled_in(decimals, other_rows, values, coded.positions)
        if not has_separators:
            has_separators = any(cell.count(".") > 1 for cell in coded.values)

    if has_separators or table.origin.delimiter not in ("", ","):
        _refuse_ambiguity(table, column, has_separators)
    return _on_one_scale(decimals)


def _none_known(rows: int) -> Decimals:
    return Decimals(
        known=np.zeros(rows, bool),
        digits=np.zeros(rows, np.int64),
        exponents=np.zeros(rows, np.int64),
    )


def _parse_values(
    table: Table, column: Column, cells: Coded, rows: NDArray[np.intp]
) -> list[_Decimal]:
    """Return the number for each distinct value of `cells`, which stand in `rows` of the column."""
    values = []
    for position, cell in enumerate(cells.values):
        try:
            values.append(_parse_cell(cell))
        except ValueError as problem:
            first_row = int(rows[np.argmax(cells.positions == position)])
            raise TableError(
                f"{_describe_cell(table, column, first_row)} {problem}",
                "write a plain number such as 1234.5, with no unit, or leave the cell empty",
            ) from None
    return values


def is_word(cell: str) -> bool:
    """Return True for a cell that is neither a number nor a way to write that there is none."""
    try:
        _parse_cell(cell)
    except ValueError:
        return True
    return False


def _parse_cell(cell: str) -> _Decimal:
    """Return the cell's number, or raise ValueError with the end of a sentence about the cell.

    A lone point or comma is taken for the decimal mark. `_refuse_ambiguity` doubts that later.
    """
    text = cell.strip().lower().replace("−", "-")
    if _NO_VALUE.fullmatch(text):
        return _Decimal(0, 0, finite=False)

    number = _NUMBER.fullmatch(text)
    if not number:
        grouped = _GROUPED.fullmatch(text)
        if grouped:
            separator = grouped[1]
            number = _NUMBER.fullmatch(text.replace(separator, ""))
    if not number:
        raise ValueError("is not a number")

    sign, whole, fraction, power = number.groups("")
    exponent = int(power or 0) - len(fraction)
    if len(whole + fraction) > MOST_DIGITS or abs(exponent) > MOST_DIGITS:
        raise ValueError(f"has more than {MOST_DIGITS} digits when written out")
    return _Decimal(int(sign + whole + fraction), exponent)


def _filled_in(
    decimals: Decimals,
    rows: NDArray[np.intp],
    values: Sequence[_Decimal],
    positions: NDArray[np.intp],
) -> Decimals:
    """Give `rows[i]` the number `values[positions[i]]`, and return the decimals."""
    digits, exponents, finite = zip(*values, strict=True)
    if max(map(abs, digits)) >= _INT64_LIMIT:
        decimals = decimals._replace(digits=decimals.digits.astype(object))
    decimals.digits[rows] = np.array(digits, decimals.digits.dtype)[positions]
    decimals.exponents[rows] = np.array(exponents)[positions]
    decimals.known[rows] = np.array(finite)[positions]
    return decimals


def _on_one_scale(decimals: Decimals) -> Numbers:
    """Return the decimals with one exponent for all: 1.50 and 20 become 15 and 200, with -1."""
    exponent = int(decimals.exponents.min(initial=0))
    scaled = _shifted(decimals.digits, decimals.exponents - exponent)
    while exponent < 0 and _all_end_in_zero(scaled):
        scaled = scaled // 10
        exponent += 1
    if scaled.dtype == object and all(abs(value) < _INT64_LIMIT for value in scaled):
        scaled = scaled.astype(np.int64)
    return Numbers(scaled, exponent, decimals.known)


def _shifted(digits: NDArray[Any], shifts: NDArray[np.int64]) -> NDArray[Any]:
    """Return `digits * 10**shifts`, as Python integers if 64 bits might not hold it."""
    widest = int(shifts.max(initial=0))
    if widest == 0:
        return digits
    if digits.dtype != object and widest <= INT64_DIGITS:
        small_powers = 10 ** np.arange(INT64_DIGITS + 1, dtype=np.int64)
        limits = small_powers[INT64_DIGITS - shifts]
        if (np.abs(digits) < limits).all():
            small: NDArray[np.int64] = digits * small_powers[shifts]
            return small
    powers = np.array([10**shift for shift in range(widest + 1)], object)
    shifted: NDArray[Any] = digits.astype(object) * powers[shifts]
    return shifted


def _all_end_in_zero(digits: NDArray[Any]) -> bool:
    # The first rows nearly always settle it, which spares a pass over a long column.
    if (digits[:100] % 10).any():
        return False
    return not (digits % 10).any()


def _refuse_ambiguity(table: Table, column: Column, has_separators: bool) -> None:
    """Raise TableError for a cell such as 1,234 unless other cells show that mark as the decimal.

    The same goes for 1.234. In a column with 0,5 the cell 1,234 is a decimal, and 1.234 is refused.
    """
    for mark in ",.":
        if not column.cells.holds(mark):
            continue
        row = column.cells.find(_AMBIGUOUS.replace("_", mark))
        if row is None or _is_decimal_mark(mark, table, column, has_separators):
            continue
        cell = column.cells.at(row).strip()
        as_whole = cell.replace(mark, "")
        as_decimal = cell.replace(mark, ".")
        raise TableError(
            f"{_describe_cell(table, column, row)} could mean {as_whole} or {as_decimal}",
            f"save numbers without thousands separators; if this is a decimal, write it as {cell}0",
        )


def _is_decimal_mark(mark: str, table: Table, column: Column, has_separators: bool) -> bool:
    """Return True if this mark, and not the other, is the decimal mark of the column."""
    in_column = _decimal_marks([column])
    if in_column:
        return in_column == {mark}
    if table.origin.delimiter == ";":
        return _decimal_marks(table.parts) == {mark}
    if mark == "." and not has_separators:
        return "," not in _decimal_marks(table.parts)
    return False


def _decimal_marks(columns: Sequence[Column]) -> set[str]:
    """Return the marks that some cell of these columns shows beyond doubt to be decimal marks."""
    marked = [column.cells for column in columns if column.cells.holds(".,")]
    marks = set()
    for mark, other_mark in _OTHER_MARK.items():
        pattern = _SURELY_DECIMAL.replace("_", mark).replace("#", other_mark)
        if any(cells.find(pattern) is not None for cells in marked):
            marks.add(mark)
    return marks


def _describe_cell(table: Table, column: Column, row: int) -> str:
    return f"{table.where(row)}: {shown(column.cells.at(row))} in column {shown(column.name)}"
