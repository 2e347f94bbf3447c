"""The order rule: every outcome strictly descends from the registration.

It stands only here. `verify`, `audit`, `freeze`, the hooks and the Action each find the `Position`
of a commit, made or about to be made, and `fault_of` says what that position means.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from prereg.model.evidence import Introduction
from prereg.model.findings import Finding, RuleCode, finding
from prereg.model.history import History
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short

# Where a commit stands against the commits that register a protocol:
#
#     before --- with --- after
#           \
#            beside
Position = Literal["before", "with", "beside", "after"]

_WHAT_HAPPENED: Mapping[RuleCode, str] = {
    "outcome-before-freeze": "was committed before the freeze",
    "order-lost": "came in one commit with the freeze, so their order is unknown",
    "outcome-unordered": "was committed on a branch that did not have the freeze",
    "outcome-on-other-branch": "is on an unmerged branch that does not have the freeze",
    "outcome-existed-earlier": (
        "was made an outcome by an amendment, but does not follow the freeze"
    ),
}


class Order:
    """The position of each commit in a history against the anchors of a registration.

    A commit is after the registration if it descends from any anchor. It is before or with it only
    by the anchors in `audited`, so that a copy on somebody's unmerged branch accuses no one.
    """

    def __init__(
        self, history: History, anchors: Collection[str], audited: Collection[str]
    ) -> None:
        self._anchors = anchors
        self._after = history.after(anchors)
        self._at_or_before = history.at_or_before(audited)

    def position(self, commit: str) -> Position:
        """Return where a commit stands."""
        if commit in self._after:
            return "after"
        if commit not in self._at_or_before:
            return "beside"
        return "with" if commit in self._anchors else "before"


def position_of_next_commit(*, is_frozen: bool, has_freeze: bool, replaces_event: bool) -> Position:
    """Return where the commit that git is about to make will stand.

    `is_frozen` says that some ref has the freeze, and `has_freeze` that the commit's parent does.
    `replaces_event` says that the commit takes the place of an event's own, as with `--amend`.
    """
    if not is_frozen:
        return "before"
    if not has_freeze:
        return "beside"
    return "with" if replaces_event else "after"


def fault_of(position: Position, *, is_audited: bool = True) -> RuleCode | None:
    """Return the finding for an outcome in this position, or None if it is in order.

    An outcome beside the freeze is fatal only in the audited history. On a branch that was never
    merged it is a doubt, which an amendment can declare.
    """
    if position == "before":
        return "outcome-before-freeze"
    if position == "with":
        return "order-lost"
    if position == "beside":
        return "outcome-unordered" if is_audited else "outcome-on-other-branch"
    return None


class EarlyOutcome(NamedTuple):
    """An outcome that exists while there is no freeze."""

    outcome: Introduction
    position: Position


def outcomes_against_a_new_freeze(timeline: Timeline) -> list[EarlyOutcome]:
    """Return where each outcome would stand if the study were frozen on top of the revision."""
    early = []
    for outcome in timeline.evidence.introductions:
        position: Position = "before" if outcome.commit in timeline.audited else "beside"
        early.append(EarlyOutcome(outcome, position))
    return early


def worst_position(order: Order, commits: Iterable[str]) -> tuple[Position, list[str]] | None:
    """Return the worst position among some commits, and those that are in it."""
    by_position: dict[Position, list[str]] = {}
    for commit in commits:
        by_position.setdefault(order.position(commit), []).append(commit)
    worst_first: tuple[Position, ...] = ("before", "with", "beside", "after")
    for position in worst_first:
        if position in by_position:
            return position, by_position[position]
    return None


def outcomes_follow_the_freeze(case: Case) -> Iterator[Finding]:
    """Report each outcome, on any ref, that does not strictly descend from the freeze."""
    timeline = case.timeline
    freeze = timeline.freeze
    if not freeze or not freeze.study or not freeze.anchors or case.history.damaged:
        return
    audited_anchors = {freeze.commit, *(freeze.anchors & timeline.audited)}
    order = Order(case.history, freeze.anchors, audited_anchors)
    certainly_before = case.history.at_or_before([freeze.commit])

    for commit, path, oid in timeline.outcomes_not_after(freeze):
        if case.history.shallow and commit not in certainly_before:
            continue  # its descent from the freeze may only be cut off
        position = order.position(commit)
        if commit == freeze.commit:  # `freeze` commits no outcome, so this one was there already
            position = "before"
        is_audited = commit in timeline.scope and timeline.holds(freeze)
        code = fault_of(position, is_audited=is_audited)
        assert code
        if not freeze.study.is_outcome(path):
            code = "outcome-existed-earlier"
        message = f"{path} {_WHAT_HAPPENED[code]} (commit {short(commit)})"
        yield finding(code, message, commit, path, content=oid)
