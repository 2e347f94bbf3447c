"""Tells what was registered before outcomes existed from what was done afterwards."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.model.results import Estimate, EventReport, ResultReport, StudyReport
from prereg.model.review import Claim, Dossier, Result
from prereg.render import passages, statements
from prereg.rules.headline_results import Variant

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


def registered_results(claim: Claim) -> list[Result]:
    """Return what the plan from before the outcomes gives for a claim."""
    results = []
    for computed in claim.computed:
        if computed.as_registered:
            variant = computed.id.partition("/")[2]
            results.append(_as_result(variant, computed.as_registered))
    return results


def _as_result(variant: str, estimate: Estimate) -> Result:
    has_interval = estimate.low is not None or estimate.high is not None
    is_adjusted = estimate.reading.is_adjusted
    return Result(
        variant=variant,
        label=estimate.label,
        note=estimate.note,
        estimate=estimate.estimate,
        interval=(estimate.low, estimate.high) if has_interval else None,
        reading=estimate.reading,
        p=None if is_adjusted else estimate.p,
        adjusted_p=estimate.p if is_adjusted else None,
        n=estimate.n,
        n_of="",
        curve=None,
    )


def further_versions(claim: Claim, result: ResultReport) -> list[Variant]:
    """Return the versions of a result that the page has not shown above."""
    shown = set()
    if departs(claim):
        shown.add("as registered")
    if claim.reports(result) or is_dropped(claim):
        shown.add("as reported")
    return [variant for variant in statements.variants(result) if variant.name not in shown]


def remarks(result: ResultReport) -> list[str]:
    """Return the remarks on a result, but none that it was added or dropped, which a badge says."""
    if result.changed in (("added",), ("dropped",)):
        result = result._replace(changed=())
    return list(statements.result_remarks(result))


def in_protocol(dossier: Dossier) -> dict[str, str]:
    """Return, by path, the short passages that stated the hypotheses before outcomes existed."""
    freeze = dossier.report.events[0]
    early = [event for event in dossier.report.amendments if event.timing == "before-outcomes"]
    return _passages_at(dossier, early[-1] if early else freeze)


def as_amended(dossier: Dossier) -> dict[str, str]:
    """Return those passages that read otherwise after the last amendment. A lost one is ""."""
    amendments = dossier.report.amendments
    if not amendments or amendments[-1].tag not in dossier.protocols:
        return {}
    registered = in_protocol(dossier)
    latest = _passages_at(dossier, amendments[-1])
    if list(registered.values()) == list(latest.values()):
        return {}  # A file may have been renamed.
    changed = {}
    for path in {**registered, **latest}:
        if registered.get(path) != latest.get(path):
            changed[path] = latest.get(path, "")
    return changed


def _passages_at(dossier: Dossier, registration: EventReport) -> dict[str, str]:
    found = {}
    for path, version in sorted(dossier.protocols.get(registration.tag, {}).items()):
        if version.text and path not in dossier.inputs:
            passage = passages.on_hypotheses(path, version.text)
            if 0 < len(passage) <= _LONGEST_PASSAGE:
                found[path] = passage
    return found
