"""Lists every hypothesis that was ever registered, so that none can be dropped quietly."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prereg.checkout.registered_plan import load_plan
from prereg.model.errors import PreregError
from prereg.model.evidence import Event
from prereg.model.ledger import AMENDMENT
from prereg.model.review import LARGEST_SHOWN, Analysis, Claim, ClaimChange, ClaimChangeKind
from prereg.plan import Plan
from prereg.plan.spec.hypothesis import DirectedTest, Hypothesis, Tost
from prereg.review.methods import method_of, scale_of
from prereg.rules.amendments import last_before_outcomes
from prereg.rules.case import Case


class _Registration(NamedTuple):
    position: int  # among the events
    is_amendment: bool
    plan: Plan | None


def registered_claims(case: Case) -> Analysis:
    """Return the claims and the planned size, from the signed study files alone."""
    latest: dict[str, Hypothesis] = {}
    histories: dict[str, list[ClaimChange]] = {}
    before: Mapping[str, Hypothesis] = {}
    registered: Mapping[str, Hypothesis] = {}
    totals = []
    registrations = list(_registrations(case))
    if not registrations:
        return Analysis()
    last_early = last_before_outcomes(case).record.number
    for position, is_amendment, plan in registrations:
        now = plan.hypotheses if plan else {}
        totals.append(_planned_size(case.evidence.events[position], plan))
        for name in {**before, **now}:
            history = histories.setdefault(name, [])
            change = _change(before.get(name), now.get(name))
            if change and is_amendment:
                history.append(ClaimChange(change, position))
        if case.evidence.events[position].record.number <= last_early:
            registered = now
        latest.update(now)
        before = now

    claims = []
    for name, hypothesis in latest.items():
        claim = _claim(name, hypothesis, histories[name])
        if name in registered:
            claim = _with_registered(claim, _claim(name, registered[name], []))
        claims.append(claim)
    return Analysis(tuple(claims), planned=totals[-1], planned_at_freeze=totals[0])


def _with_registered(claim: Claim, registered: Claim) -> Claim:
    axis = (claim.scale, claim.null, claim.margin)
    registered_axis = (registered.scale, registered.null, registered.margin)
    return claim._replace(registered=registered.wording, keeps_its_axis=axis == registered_axis)


def _planned_size(event: Event, plan: Plan | None) -> tuple[int, int] | None:
    schedule = event.study.schedule if event.study else None
    return (schedule.least, schedule.most) if plan and schedule else None


def _registrations(case: Case) -> Iterator[_Registration]:
    for position, event in enumerate(case.evidence.events):
        if event.registers and event.study and case.timeline.holds(event):
            try:
                plan = load_plan(event.study)
            except PreregError:
                plan = None
            yield _Registration(position, event.kind == AMENDMENT, plan)


def _change(before: Hypothesis | None, now: Hypothesis | None) -> ClaimChangeKind | None:
    if before == now:
        return None
    if before is None:
        return "added"
    return "dropped" if now is None else "changed"


def _claim(name: str, hypothesis: Hypothesis, history: list[ClaimChange]) -> Claim:
    test = hypothesis.test
    margin = None
    if isinstance(test, Tost) and test.margin < LARGEST_SHOWN:
        margin = float(test.margin)
    return Claim(
        id=name,
        statement=hypothesis.statement,
        role=hypothesis.role,
        method=method_of(hypothesis),
        scale=scale_of(hypothesis),
        null=_null(hypothesis),
        margin=margin,
        history=tuple(history),
        cluster=hypothesis.estimand.cluster or "",
    )


def _null(hypothesis: Hypothesis) -> float | None:
    """Return the value with which the estimate is compared, if there is one that can be drawn."""
    test = hypothesis.test
    if isinstance(test, DirectedTest):
        return float(test.null) if abs(test.null) < LARGEST_SHOWN else None
    is_joint = hypothesis.model is not None and hypothesis.model.is_joint
    return 0.0 if (hypothesis.estimand.compared or test) and not is_joint else None
