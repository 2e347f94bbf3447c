"""The studies that `audit` found by itself, as sentences, lines and JSON fields."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from prereg.model.audit import NOT_PROVED, Discovery, FoundStudy
from prereg.render.audit_text import (
    audit_fields,
    audit_sentence,
    edit_lines,
    limit_lines,
    moment_lines,
)
from prereg.render.terminal import VERDICT_COLOURS, aligned, fact_lines, note_lines, paint, plain
from prereg.render.text import count
from prereg.rules.wording import listed

CAVEAT = (
    "The files were chosen by their names and places, so compare them with the paper. "
    "The order describes commits, not anyone's honesty."
)
_MOST_NAMED = 4
_MOST_WITHOUT_OVERVIEW = 2  # studies
_SEE_THE_REGISTRY = "The protocol may still have been registered in time elsewhere, such as on OSF."


def summary(discovery: Discovery) -> str:
    """Return how many studies were found, and how many have each order."""
    if not discovery.found:
        if discovery.candidates.studies:
            return "This repository uses prereg, so `verify` can check far more than an audit."
        if discovery.unmerged:
            return "No file on this branch is named like a protocol, so nothing was audited."
        return "No file is named like a preregistration or a protocol, so nothing was audited."
    studies = "1 study" if len(discovery.found) == 1 else f"{len(discovery.found):,} studies"
    tally = Counter(_standing(study) for study in discovery.found)
    orders = "; ".join(f"{number:,} {standing}" for standing, number in tally.most_common())
    return f"Found {studies} in {count(discovery.commits, 'commit')}: {orders}."


def overview(discovery: Discovery) -> list[tuple[str, FoundStudy]]:
    """Return each study with its standing, if there are too many to take in at a glance."""
    if len(discovery.found) <= _MOST_WITHOUT_OVERVIEW:
        return []
    return [(_standing(study), study) for study in discovery.found]


def unmerged_sentence(discovery: Discovery) -> str:
    """Return which protocols only other branches hold, or "" if there are none."""
    if not discovery.unmerged:
        return ""
    paths = listed([each.protocol for each in discovery.unmerged], _MOST_NAMED)
    return f"This audit leaves out {paths}, which only other branches hold."


def _standing(study: FoundStudy) -> str:
    if study.order != "protocol-first" or study.verdict == "verified":
        return study.order
    return "protocol-first, " + ("with a doubt" if study.doubt else "but edited later")


def study_sentence(study: FoundStudy) -> str:
    """Return what is known of a study's order, or why nothing is."""
    if study.audit is None:
        return f"The order cannot be told without your help: {study.doubt}."
    if study.order == "no-outcomes":
        return "No outcome was found, so there is no order to judge."
    if study.doubt:
        return f"The protocol was committed before these outcomes, but {study.doubt}."
    if study.order != "protocol-first":
        return f"{audit_sentence(study.audit)} {_SEE_THE_REGISTRY}"
    return audit_sentence(study.audit)


def study_facts(study: FoundStudy) -> list[tuple[str, str]]:
    """Return the label and the value of each fact about a study's files."""
    label = "possible outcomes" if study.audit is None else "outcomes"
    included = [pattern for pattern in study.outcomes if not pattern.startswith("!")]
    excluded = [pattern[1:] for pattern in study.outcomes if pattern.startswith("!")]
    facts = [
        (label, listed(included, _MOST_NAMED)),
        ("apart from", listed(excluded, _MOST_NAMED)),
        ("why", study.reason),
        ("protocol was at", listed(study.earlier_paths, _MOST_NAMED)),
        ("protocol is now", "deleted" if study.deleted else ""),
        ("deleted drafts", listed(study.drafts, _MOST_NAMED)),
        ("early edits", _early_edits(study)),
    ]
    return [(label, value) for label, value in facts if value]


def _early_edits(study: FoundStudy) -> str:
    if study.audit is None:
        return ""
    early = len(study.audit.edits) - len(study.audit.late_edits)
    return f"{early:,}, made before any of these outcomes" if early and study.outcomes else ""


def invitation(study: FoundStudy) -> str:
    """Return the words that lead to a study's command."""
    if not study.outcomes:
        return "If the paper names outcomes, put their path for FOLDER and run:"
    if study.audit is None:
        return "Check these paths against the paper, correct them, and run:"
    return "To audit this study alone, or with other paths:"


def discovery_lines(discovery: Discovery, *, diff: bool) -> Iterator[str]:
    """Yield all that `audit` prints when it is given no paths."""
    candidates = discovery.candidates
    yield paint(summary(discovery), "bold")
    rows = []
    for standing, study in overview(discovery):
        rows.append([paint(standing, VERDICT_COLOURS[study.verdict]), plain(study.protocol)])
    if rows:
        yield ""
        yield from aligned(rows)
    for study in discovery.found:
        yield ""
        yield from _study_lines(study, diff=diff)
    if discovery.found:
        yield ""
        yield CAVEAT
        yield from limit_lines()
    if discovery.unmerged:
        yield ""
        yield f"{plain(unmerged_sentence(discovery))} To audit them, run:"
        commands = list(dict.fromkeys(each.command for each in discovery.unmerged))
        for command in commands[:_MOST_NAMED]:
            yield f"  {paint(command, 'bold')}"
    if candidates.studies:
        yield ""
        yield f"To check {plain(listed(candidates.studies, _MOST_NAMED))}, run:"
        yield f"  {paint(candidates.command, 'bold')}"
    elif not discovery.found:
        if candidates.outcomes:
            yield from note_lines([f"outcomes could be in {listed(candidates.outcomes)}"])
        yield "If the paper names the files, put their paths for FILE and FOLDER and run:"
        yield f"  {paint(candidates.command, 'bold')}"


def _study_lines(study: FoundStudy, *, diff: bool) -> Iterator[str]:
    yield f"{paint(study.order, VERDICT_COLOURS[study.verdict])}: {paint(study.protocol, 'bold')}"
    yield f"  {plain(study_sentence(study))}"
    yield from fact_lines(study_facts(study))
    if study.audit is not None:
        yield from moment_lines(study.audit)
        edits = study.audit.edits if diff else study.audit.late_edits
        yield from edit_lines(study.audit._replace(edits=edits), diff=diff)
        yield from note_lines(study.audit.notes)
        yield ""
    yield f"  {invitation(study)}"
    yield f"    {paint(study.command, 'bold')}"


def discovery_fields(discovery: Discovery, *, diff: bool) -> dict[str, object]:
    """Return the fields of the JSON. They hold the text of edits only with `diff`."""
    return {
        "verdict": discovery.verdict,
        **discovery._asdict(),
        "found": [_study_fields(study, diff=diff) for study in discovery.found],
        "unmerged": [each._asdict() for each in discovery.unmerged],
        "not_proved": NOT_PROVED,
    }


def _study_fields(study: FoundStudy, *, diff: bool) -> dict[str, object]:
    fields = {**study._asdict(), "order": study.order, "verdict": study.verdict}
    del fields["protocol_pattern"]
    if study.audit is not None:
        fields["audit"] = audit_fields(study.audit, diff=diff)
    return fields
