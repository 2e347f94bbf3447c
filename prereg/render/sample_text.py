"""Phrases on the size of the sample, which the terminal, the page and the methods share."""

from __future__ import annotations

from collections.abc import Iterable

from prereg.model.results import ArmRows, StudyReport
from prereg.model.review import Result
from prereg.render.statements import number
from prereg.rules.wording import counted


def size(result: Result) -> str:
    """Return a phrase such as "n = 40 (rows)", or "n = 435 rows in 30 clusters (village)"."""
    count = f"n = {number(result.n)}"
    if not result.clusters:
        return f"{count} ({result.n_of})" if result.n_of else count
    units = "rows" if result.n_of == "rows" else f"({result.n_of})"
    return f"{count} {units} in {counted(result.clusters, 'cluster')} ({result.cluster})"


def arm_name(arm: str | None) -> str:
    """Return what to call an arm. None stands for the rows that have none."""
    return "none given" if arm is None else arm


def arms_in_words(by_arm: Iterable[ArmRows]) -> str:
    """Return counts such as "arm: control 2, treatment 1; site: a 3"."""
    by_column: dict[str, list[str]] = {}
    for column, arm, rows in by_arm:
        if arm is not None or rows:
            by_column.setdefault(column, []).append(f"{arm_name(arm)} {rows:,}")
    return "; ".join(f"{column}: {', '.join(counts)}" for column, counts in by_column.items())


def by_arm(counts: Iterable[ArmRows]) -> str:
    """Return counts by arm as a bracket to put after their total, or "" if there are none."""
    words = arms_in_words(counts)
    return f" ({words})" if words else ""


def missing_values(report: StudyReport) -> list[str]:
    """Return a sentence for each result that lacks values, by arm where that is known."""
    data = report.data
    sentences = []
    for name in {**data.rows_without_value, **data.missing_by_arm}:
        arms = data.missing_by_arm.get(name, ())
        placed = sum(count.rows for count in arms if count.column == arms[0].column)
        rows = data.rows_without_value.get(name, placed)
        sentence = f"A value that {name} needs was missing in {counted(rows, 'row')}"
        if arms and placed != rows:  # A rule excluded the others, or they cannot be placed.
            sentence += f", including {placed:,} that it would otherwise have used"
        if rows:
            sentences.append(sentence + by_arm(arms))
    return sentences


def outcome_files(report: StudyReport) -> str:
    """Return a phrase such as "3 outcome files (5 in the history)"."""
    left = report.data.files
    if left is None or left == report.outcomes:
        return counted(report.outcomes, "outcome file")
    return f"{counted(left, 'outcome file')} ({report.outcomes:,} in the history)"
