"""Tells what was registered before outcomes existed from what was done afterwards."""

from __future__ import annotations

import re
from collections.abc import Sequence

from prereg.model.results import Estimate, ResultReport, StudyReport
from prereg.model.review import Claim, Dossier
from prereg.render import statements
from prereg.rules.headline_results import Variant

_PROSE = (".md", ".rmd", ".qmd", ".ipynb", ".txt", ".docx", ".pdf")
_HYPOTHESIS_LINE = re.compile(
    r"(?im)^[\W_]{0,8}(?:H\d+[a-z]?|Hypothesis \d+)[*_]*[:.)].*(?:\n\w.*)*"
)
# A section ends at the next heading that does not rank below its own.
_HYPOTHESIS_SECTION = re.compile(
    r"(?ims)^(#{1,6}) [^\n]{0,30}hypothes[^\n]{0,30}\n(.*?)(?=^(?!\1#)#+ |\Z)"
)
_LONGEST_PASSAGE = 3000
_FEW_EXPLORATORY = 3


def is_amended_late(study: StudyReport) -> bool:
    """Return True if a substantive amendment came after outcomes existed."""
    return any(event.is_late_and_substantive for event in study.amendments)


def plan_name(study: StudyReport) -> str:
    """Return "amended" if the plan may differ from the one before outcomes, or "registered"."""
    for event in study.amendments:
        touches_plan = any(change.topic in ("hypothesis", "plan") for change in event.amended)
        if event.is_late_and_substantive and touches_plan:
            return "amended"
    return "registered"


def departs(claim: Claim) -> bool:
    """Return True if a claim is not worded or analysed as it was before outcomes existed."""
    if claim.registered != claim.wording:
        return True
    return is_dropped(claim) or any(result.changed for result in claim.computed)


def is_dropped(claim: Claim) -> bool:
    """Return True if the last registration no longer has the claim."""
    return bool(claim.history) and claim.history[-1].kind == "dropped"


def put_off(claims: Sequence[Claim]) -> list[Claim]:
    """Return the exploratory claims, if they are so many that they would bury the others.

    One that was changed after outcomes existed is never put off.
    """
    exploratory = [claim for claim in claims if claim.role == "exploratory" and not departs(claim)]
    return exploratory if _FEW_EXPLORATORY < len(exploratory) < len(claims) else []


def registered_results(claim: Claim) -> list[tuple[str, Estimate]]:
    """Return what the plan from before the outcomes gives for a claim, by the result's id."""
    return [(result.id, result.as_registered) for result in claim.computed if result.as_registered]


def further_versions(claim: Claim, result: ResultReport) -> list[Variant]:
    """Return the versions of a result to set side by side, or none if all are shown already."""
    variants = statements.variants(result)
    if departs(claim):
        variants = [variant for variant in variants if variant.name != "as registered"]
    is_shown = claim.reports(result) or is_dropped(claim)
    return [] if len(variants) == 1 and is_shown else variants


def in_protocol(dossier: Dossier) -> dict[str, str]:
    """Return, by path, the short passages that stated the hypotheses before outcomes existed.

    Those are the sections whose headings name them, or else the paragraphs that begin like "H1:".
    """
    freeze = dossier.report.events[0]
    early = [event for event in dossier.report.amendments if event.timing == "before-outcomes"]
    registration = early[-1] if early else freeze
    passages = {}
    for path, version in sorted(dossier.protocols.get(registration.tag, {}).items()):
        if not path.lower().endswith(_PROSE) or not version.text or path in dossier.inputs:
            continue
        found = [body for _, body in _HYPOTHESIS_SECTION.findall(version.text)]
        passage = "\n\n".join(found or _HYPOTHESIS_LINE.findall(version.text)).strip()
        if 0 < len(passage) <= _LONGEST_PASSAGE:
            passages[path] = passage
    return passages
