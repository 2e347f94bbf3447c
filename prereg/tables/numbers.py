"""Text to exact decimals. No value passes through a float."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prereg.model.errors import TableError
from prereg.tables.table import Column, Table, shown

MOST_DIGITS = 1100  # the exact expansion of any double fits
_NO_VALUE = re.compile(r"|na|#?n/a|<na>|null|none|[+-]?(nan|inf|infinity)")
_NUMBER = re.compile(r"([+-]?)(?=[.,]?[0-9])([0-9]*)(?:[.,]([0-9]*))?(?:e([+-]?[0-9]{1,9}))?")
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}([., '’\u00a0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)
# Python and Arrow both run these, with the decimal mark put in for "_" and the other mark for "#".
_EITHER = r"[+\-−]?[1-9][0-9]{0,2}[_][0-9]{3}"
_SURELY_DECIMAL = (
    r"[+\-−]?([0-9]+[_]([0-9]{1,2}|[0-9]{4,}|[0-9]+[eE][+\-]?[0-9]+)|(0?|[0-9]{4,})[_][0-9]+"
    r"|[0-9]{1,3}([#][0-9]{3})+([#][0-9]{3}|[_][0-9]+))"
)


class Numbers(NamedTuple):
    """Row i is exactly `scaled[i] * 10**exponent` where it is `finite`. Elsewhere `scaled[i]` is 0."""

    scaled: NDArray[Any]  # int64 if every value is below 10**18 in size, otherwise Python integers
    exponent: int  # at most 0, and no lower than the values need: 1.50 and 1.5 give the same
    finite: NDArray[np.bool_]  # false for a blank, a word such as NA, NaN and the infinities


def parse(table: Table, column: Column) -> Numbers:
    rows = len(table)
    separators = column.cells.holds(",")
    quick = column.cells.plain_decimals()
    finite, digits, exponents = quick or (
        np.zeros(rows, bool),
        np.zeros(rows, np.int64),
        np.zeros(rows, np.int64),
    )
    rest = np.flatnonzero(~finite)
    if len(rest):
        coded = (column.cells.select(rest) if quick else column.cells).coded()
        values = []
        for position, cell in enumerate(coded.values):
            try:
                values.append(_decimal(cell))
            except ValueError as problem:
                row = rest[np.argmax(coded.positions == position)]
                hint = "write a plain number such as 1234.5, with no unit, or leave the cell empty"
                raise _refusal(table, column, int(row), str(problem), hint) from None
        separators = separators or any(cell.count(".") > 1 for cell in coded.values)
        found, powers, valued = zip(*values, strict=True)
        if max(map(abs, found)) >= 10**18:
            digits = digits.astype(object)
        digits[rest] = np.array(found, digits.dtype)[coded.positions]
        exponents[rest] = np.array(powers)[coded.positions]
        finite[rest] = np.array(valued)[coded.positions]
    if separators or table.origin.delimiter not in ("", ","):
        _refuse_ambiguity(table, column, separators)
    return Numbers(*_on_one_scale(digits, exponents), finite)


def _decimal(cell: str) -> tuple[int, int, bool]:
    """Digits, exponent, and whether it is finite. A lone point or comma is the decimal mark; doubt comes later."""
    text = cell.strip().lower().replace("−", "-")
    if _NO_VALUE.fullmatch(text):
        return 0, 0, False
    number = _NUMBER.fullmatch(text)
    if not number and (grouped := _GROUPED.fullmatch(text)):
        number = _NUMBER.fullmatch(text.replace(grouped[1], ""))
    if not number:
        raise ValueError("is not a number")
    sign, whole, fraction, power = number.groups("")
    exponent = int(power or 0) - len(fraction)
    if max(len(whole + fraction), abs(exponent)) > MOST_DIGITS:
        raise ValueError(f"has more than {MOST_DIGITS} digits when written out")
    return int(sign + whole + fraction), exponent, True


def _on_one_scale(digits: NDArray[Any], exponents: NDArray[np.int64]) -> tuple[NDArray[Any], int]:
    exponent = int(exponents.min(initial=0))
    shifts = exponents - exponent
    if widest := int(shifts.max(initial=0)):
        powers = np.array([10**shift for shift in range(max(widest, 18) + 1)], object)
        small = powers[:19].astype(np.int64)
        if digits.dtype != object and widest <= 18 and (np.abs(digits) < small[18 - shifts]).all():
            digits = digits * small[shifts]
        else:
            digits = digits.astype(object) * powers[shifts]
    while exponent < 0 and not (digits[:100] % 10).any() and not (digits % 10).any():
        digits, exponent = digits // 10, exponent + 1
    if digits.dtype == object and all(abs(value) < 10**18 for value in digits):
        digits = digits.astype(np.int64)
    return digits, exponent


def _refuse_ambiguity(table: Table, column: Column, separators: bool) -> None:
    """1,234 is a decimal only if other cells show that mark in use. So is 1.234, wherever there is cause for doubt."""
    cells, delimiter = column.cells, table.origin.delimiter
    for mark in ",.":
        row = cells.find(_EITHER.replace("_", mark)) if cells.holds(mark) else None
        if row is None:
            continue
        marks = _decimal_marks([column])
        if not marks and delimiter == ";":
            marks = _decimal_marks(table.parts)
        elif not marks and mark == "." and not separators:
            marks = _decimal_marks(table.parts) or {"."}
        if marks != {mark}:
            cell = cells.text(row, row + 1)[0].strip()
            problem = f"could mean {cell.replace(mark, '')} or {cell.replace(mark, '.')}"
            hint = f"save numbers without thousands separators; if this is a decimal, write it as {cell}0"
            raise _refusal(table, column, row, problem, hint)


def _decimal_marks(columns: Sequence[Column]) -> set[str]:
    patterns = {
        mark: _SURELY_DECIMAL.replace("_", mark).replace("#", other) for mark, other in (".,", ",.")
    }
    marked = [column.cells for column in columns if column.cells.holds(".,")]
    return {
        mark
        for mark, pattern in patterns.items()
        if any(cells.find(pattern) is not None for cells in marked)
    }


def _refusal(table: Table, column: Column, row: int, problem: str, hint: str) -> TableError:
    cell = shown(column.cells.text(row, row + 1)[0])
    return TableError(f"{table.where(row)}: {cell} in column {shown(column.name)} {problem}", hint)
