"""What breaks no rule, and could still change how a reader takes the results."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from prereg.model.evidence import Event, Evidence, Introduction, Token
from prereg.rules.case import Case
from prereg.rules.environment import environment_notes
from prereg.rules.novelty import copies_of_protocol_files
from prereg.rules.reveal import valid_releases
from prereg.rules.seals import moved_on
from prereg.rules.signatures import validity_notes
from prereg.rules.timeline import Timeline

CLOCK_SLACK = 15 * 60  # seconds
_NOT_USED = {
    "untrusted": (
        "does not lead to a trusted root, so it counts only for an auditor who trusts that "
        "authority and gives its root with --tsa-root"
    ),
    "unsound": "does not verify, by its signature or its certificates, and was not used",
}


def notes_on(case: Case) -> Iterator[str]:
    """Yield the notes on a study. None of them changes its verdict."""
    for event in case.timeline.events:
        yield from _timestamp_notes(case.timeline, event)
    yield from validity_notes(case)
    if case.history.whole:
        yield from _outcome_notes(case)
    yield from _link_notes(case.timeline)
    yield from environment_notes(case)
    if case.rows.unsearched:
        yield (
            f"{len(case.rows.unsearched)} table(s) from before the freeze, such as "
            f"{case.rows.unsearched[0]}, were not searched, since they or the outcomes are too "
            "large, or are in LFS and not fetched"
        )
    if case.exposures.mentions:
        yield (
            f"{len(case.exposures.mentions)} outcome file(s), such as "
            f"{case.exposures.mentions[0]}, held a condition's name or a leak pattern before the "
            "seal, which may or may not tell an arm"
        )
    changed = [difference.path for difference in moved_on(case)]
    if changed:
        yield f"since the study was finished, these frozen files have changed: {', '.join(changed)}"

    releases = valid_releases(case.evidence).values()
    early = [release for release in releases if release.first_seal != release.seal]
    if early:
        yield f"{len(early)} custodian(s) had already released their share for an earlier seal"


def first_outcome(evidence: Evidence) -> Introduction | None:
    """Return the outcome with the earliest date, as its author stated it."""
    commits = evidence.history.commits
    introductions = evidence.introductions
    return min(introductions, key=lambda outcome: commits[outcome.commit].authored, default=None)


def _timestamp_notes(timeline: Timeline, event: Event) -> Iterator[str]:
    if not event.witness:
        for token in event.tokens:
            if token.state in _NOT_USED:
                yield unused_token_note(event, token)
    if _was_witnessed_late(timeline, event):
        yield f"{event.name} was witnessed only after outcomes were committed"


def unused_token_note(event: Event, token: Token) -> str:
    """Return why a token that is for this event's tag does not show its time."""
    source = f"said to be from {token.authority}"
    return f"the timestamp of {event.name}, {source}, {_NOT_USED[token.state]}"


def _was_witnessed_late(timeline: Timeline, event: Event) -> bool:
    """Return True if an event came before all outcomes, but its timestamp cannot show that."""
    history = timeline.history
    token = event.witness
    first = first_outcome(timeline.evidence)
    if not token or not first or not history.whole or timeline.outcomes_not_after(event):
        return False
    if token.time > history.commits[first.commit].authored + CLOCK_SLACK:
        return True
    after_outcomes = history.after(outcome.commit for outcome in timeline.evidence.introductions)
    for addition in timeline.added_to_ledger:
        if token.path.endswith("/" + addition.name) and addition.commit not in after_outcomes:
            return False
    return True


def _outcome_notes(case: Case) -> Iterator[str]:
    timeline = case.timeline
    ordered = timeline.outcomes_after(timeline.freeze) if timeline.freeze else []
    in_scope = [outcome for outcome in ordered if outcome.commit in timeline.scope]

    versions = {outcome.version for outcome in in_scope}
    unmerged = [outcome for outcome in ordered if outcome.version not in versions]
    yield from _remark(unmerged, "have content only on branches that were not merged")

    gone = [outcome for outcome in in_scope if outcome.path not in case.evidence.current]
    yield from _remark(gone, "have been renamed or removed")

    # A follow-up's pointer to an external outcome shows that it exists, and changes nothing.
    changed: set[tuple[str, str]] = set()
    for name, commit in case.history.commits.items():
        if timeline.is_under_seal(name):
            changed.update((name, change.path) for change in commit.changes[0])
    under_seal = [outcome for outcome in in_scope if (outcome.commit, outcome.path) in changed]
    yield from _remark(under_seal, "were changed while the study was sealed")

    frozen = copies_of_protocol_files(case)
    copies = [outcome for outcome in in_scope if outcome.oid in frozen]
    yield from _remark(copies, "are copies of frozen files")


def _remark(outcomes: Iterable[Introduction], what: str) -> Iterator[str]:
    paths = {outcome.path for outcome in outcomes}
    if paths:
        yield f"{len(paths)} outcome file(s), such as {min(paths)}, {what}"


def _link_notes(timeline: Timeline) -> Iterator[str]:
    links = set()
    for event in timeline.events:
        for declared in event.record.declares:
            if declared.code == "path-opaque":
                links.add(declared.path)
    for path in sorted(links):
        yield f"{path} was declared to be a link or a submodule; nothing behind it was checked"
