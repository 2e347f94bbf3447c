"""Writes report.json, and reads a stored one, which may come from a stranger."""

from __future__ import annotations

import json
import math

import msgspec

from prereg.plan.report.report_schema import Report


def report_text(report: Report) -> str:
    """Return the text of report.json, which is the same for equal reports."""
    fields = msgspec.to_builtins(report)
    return json.dumps(fields, sort_keys=True, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def read_report(data: bytes) -> Report:
    """Return the report that a report.json holds, or raise ValueError if it holds none."""
    try:
        return msgspec.convert(parse_strictly(data), Report)
    except (msgspec.ValidationError, OverflowError) as error:
        raise ValueError(str(error)) from None


def parse_strictly(data: bytes) -> object:
    """Return the plain values of a JSON text, or raise ValueError.

    A repeated key is refused, because readers disagree on which value counts. msgspec's own
    parser cannot do that, and refuses the escapes that stand for a file name that is not UTF-8.
    """
    try:
        return json.loads(
            data.decode(),
            object_pairs_hook=_without_repeated_keys,
            parse_float=_finite,
            parse_constant=_finite,
        )
    except RecursionError:
        raise ValueError("its values are nested too deeply") from None


def _without_repeated_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("it repeats a key")
    return fields


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError("it holds a number that is not finite")
    return number
