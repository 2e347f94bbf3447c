"""Decides whether a stored report.md shows what a report says, wording aside."""

from __future__ import annotations

import re
from itertools import zip_longest
from typing import get_args

from prereg.plan.report.markdown import markdown
from prereg.plan.report.markup import escaped
from prereg.plan.report.remarks import without_remarks
from prereg.plan.report.report_schema import Report
from prereg.plan.report.same_models import limits_of
from prereg.plan.spec.hypothesis import Alternative, Label, Role

_NUMBER = r"[-\u2212]?\d+(?:[,.]\d+)*(?:e[-+]?\d+)?"
# What could hide a true line from a reader, or bring in a picture of a false one.
_MARKUP = r"(?<!\\)[<\[&~`]"


def shows_the_same(stored: bytes, report: Report) -> bool:
    """Return True if the text has the facts of today's rendering, in their order, and no others.

    The facts are the rows of tables and, around them, numbers, labels, roles, the sides of
    tests, and what the plan itself names or states.

        "## Details" became "## In detail":        the same
        "alpha 0.05" became "alpha 0.1":           differs
        a line "H1 showed a benefit" was added:    differs

    A number from a fitted model may be rounded either way, if its leeway spans the boundary.
    """
    fact = _fact_pattern(report)
    found = _facts(stored.decode(errors="replace"), fact)
    allowed = []
    for version in (report, *limits_of(report)):
        facts = _facts(markdown(version).encode(errors="backslashreplace").decode(), fact)
        if len(facts) == len(found):
            allowed.append(facts)
    return bool(allowed) and all(
        own in others for own, *others in zip(found, *allowed, strict=True)
    )


def _fact_pattern(report: Report) -> re.Pattern[str]:
    names = {*get_args(Label), *get_args(Role), *get_args(Alternative)}
    names.update(result.id for result in report.hypotheses)
    names.update(result.statement for result in report.hypotheses)
    names.update(row.decision for row in report.decisions)
    longest_first = sorted(map(escaped, names), key=lambda name: (-len(name), name))
    words = "|".join(re.escape(name) for name in longest_first if name)
    return re.compile(rf"(?<!\w)(?:{words})(?!\w)|{_NUMBER}|{_MARKUP}", re.IGNORECASE)


def _facts(text: str, fact: re.Pattern[str]) -> list[str]:
    facts = []
    lines = without_remarks(text).splitlines()
    for line, following in zip_longest(lines, lines[1:], fillvalue=""):
        is_head = following.startswith("| ---")
        if line.startswith("|") and not is_head:
            facts.extend(re.split(f"({_NUMBER})", line))
        else:
            facts.extend(found.casefold() for found in fact.findall(line))
    return facts
