"""Reads the file in which a study's own command gives the numbers of its hypotheses.

The file may come from a stranger. No error quotes a number that could be a result, since a run
that fails must show none.
"""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import NamedTuple

from prereg.model.errors import AnalysisFailed

RESULTS_FILES = ("results.json", "results.csv")  # The first of these that exists counts.

_FIELDS = ("id", "estimate", "low", "high", "p", "n")
_HINT = (
    "the command must write $PREREG_OUT/results.json or results.csv, with `id`, `estimate`, "
    '`low`, `high`, `p` and `n` for each hypothesis that has test = "script"; mend it and amend'
)
_BLANKS = ("", "na", "nan", "null", "none")
_NUMBER = re.compile(r"[-+]?(inf|infinity|([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?)")
_LARGEST = 1e300
# What libraries call the fields. Under such a name a number would be lost without a word.
_OTHER_NAMES = {
    "estimate": r"est|coef(ficient)?|beta|effect",
    "low": r"(conf|ci)?(low(er)?|lo|lwr)(ci|cl)?",
    "high": r"(conf|ci)?(high(er)?|hi|upper|upr)(ci|cl)?",
    "p": r"p(val(ue)?|r[tz]|rchisq|rf)",
    "n": r"nobs",
}

_Row = Mapping[str, object]


class ScriptResult(NamedTuple):
    """The numbers that a command gave for one hypothesis. None stands for one that is missing."""

    estimate: Fraction | None = None
    low: Fraction | float | None = None  # An open end is an infinite float.
    high: Fraction | float | None = None
    p: Fraction | None = None
    n: int = 0
    why_none: str = ""  # why there are no numbers at all


ScriptResults = Mapping[str, ScriptResult]


def read_results(files: Mapping[str, bytes]) -> ScriptResults:
    """Return the results by id, given a command's output by name, or raise AnalysisFailed."""
    for name in RESULTS_FILES:
        if name not in files:
            continue
        try:
            return _by_id(_rows_in(name, files[name]))
        except (ValueError, csv.Error, RecursionError) as error:
            raise AnalysisFailed(f"{name} cannot be used: {error}", _HINT) from None
    raise AnalysisFailed("the analysis command wrote no results.json or results.csv", _HINT)


def require_ids(results: ScriptResults, registered: Collection[str]) -> None:
    """Raise AnalysisFailed unless the results are of the registered hypotheses, and of no other."""
    faults = []
    missing = [name for name in registered if name not in results]
    if missing:
        faults.append(f"no result for {', '.join(missing)}")
    unknown = [repr(name) for name in results if name not in registered]
    if unknown:
        faults.append(f'a result for {", ".join(unknown)}, where no hypothesis has test = "script"')
    if faults:
        raise AnalysisFailed(f"the analysis command gave {', and '.join(faults)}", _HINT)


def without_other_fields(name: str, data: bytes, hypotheses: Collection[str]) -> bytes | None:
    """Return a results file with only the fields that are read, as it is if it has no others.

    Return None if it does not hold results of these hypotheses.
    """
    try:
        rows = _rows_in(name, data)
        ids = _by_id(rows).keys()
    except (ValueError, csv.Error, RecursionError):
        return None
    if not ids <= set(hypotheses):
        return None
    if all(field in _FIELDS for row in rows for field in row):
        return data
    bare = [{field: _text(row, field) for field in _FIELDS} for row in rows]
    if name.endswith(".json"):
        return json.dumps(bare).encode()
    text = io.StringIO()
    writer = csv.DictWriter(text, _FIELDS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(bare)
    return text.getvalue().encode()


def _rows_in(name: str, data: bytes) -> list[_Row]:
    text = data.decode("utf-8-sig", errors="replace")
    return _json_rows(text) if name.endswith(".json") else _csv_rows(text)


def _json_rows(text: str) -> list[_Row]:
    """Return the objects of a JSON list, with each number as the text that was written."""
    parsed = json.loads(
        text,
        parse_float=str,
        parse_int=str,
        parse_constant=str,
        object_pairs_hook=_without_repeats,
    )
    rows = parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(row, dict) for row in rows):
        raise ValueError("it is not a list of objects")
    return rows


def _csv_rows(text: str) -> list[_Row]:
    """Return the rows of a CSV file, also of one with semicolons and decimal commas."""
    header_line = text.partition("\n")[0]
    has_semicolons = ";" in header_line and "," not in header_line
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=";" if has_semicolons else ",")
    header = next(reader, [])
    rows = []
    for cells in filter(None, reader):
        if len(cells) != len(header):
            raise ValueError(f"line {reader.line_num} has not as many cells as the header")
        if has_semicolons:
            cells = [cell.replace(",", ".") for cell in cells]
        rows.append(_without_repeats(list(zip(header, cells, strict=True))))
    return rows


def _without_repeats(pairs: list[tuple[str, object]]) -> _Row:
    row: dict[str, object] = {}
    for written, value in pairs:
        name = written.strip().lower()
        if name in row:
            raise ValueError(f"it has the field {name!r} twice")
        row[name] = value
    return row


def _by_id(rows: list[_Row]) -> ScriptResults:
    results = {}
    for row in rows:
        name = _text(row, "id")
        if not name:
            raise ValueError("a result has no `id`")
        if name in results:
            raise ValueError(f"it has two results for {name!r}")
        try:
            results[name] = _result(row)
        except ValueError as error:
            raise ValueError(f"for {name!r}, {error}") from None
    return results


def _result(row: _Row) -> ScriptResult:
    _refuse_other_names(row)
    estimate = _number(row, "estimate")
    low = _number(row, "low")
    high = _number(row, "high")
    p = _number(row, "p")
    n = _number(row, "n") or 0
    if p is not None and not 0 <= p <= 1:
        raise ValueError("`p` is not between 0 and 1")
    if low is not None and high is not None and low > high:
        raise ValueError("`low` is above `high`")
    if low == math.inf or high == -math.inf:
        raise ValueError("the interval holds no number")
    if not 0 <= n < 2**53 or n != int(n):
        raise ValueError("`n` is not a count")
    if isinstance(estimate, float):
        return ScriptResult(n=int(n), why_none="the script's estimate is infinite")
    return ScriptResult(
        estimate=estimate,
        low=low,
        high=high,
        p=None if p is None else Fraction(p),
        n=int(n),
    )


def _refuse_other_names(row: _Row) -> None:
    for field, other_names in _OTHER_NAMES.items():
        if field in row:
            continue
        for name in row:
            if re.fullmatch(other_names, re.sub(r"[^a-z]", "", name)):
                raise ValueError(f"{name!r} must be called `{field}`")


def _text(row: _Row, field: str) -> str:
    """Return a field as text, which is empty if the field is absent."""
    value = row.get(field)
    # R's jsonlite writes a number as [0.5] and NULL as {}, unless it is told otherwise.
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if value in (None, [], {}):
        return ""
    if not isinstance(value, str):
        raise ValueError(f"`{field}` is not one number or name")
    return value.strip()


def _number(row: _Row, field: str) -> Fraction | float | None:
    """Return a number as it was written, so that 0.05 is not below an alpha of 0.05."""
    text = _text(row, field).lower()
    if text in _BLANKS:
        return None
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"`{field}` is not a number")
    nearest = float(text)
    if abs(nearest) > _LARGEST:
        return math.copysign(math.inf, nearest)
    return Fraction(repr(nearest))
