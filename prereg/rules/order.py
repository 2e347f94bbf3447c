"""The order rule: every outcome comes after the freeze, and is new when it comes."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.evidence import Event
from prereg.model.findings import Finding, finding
from prereg.rules.timeline import Timeline, short, tagged_commit

DAY = 24 * 60 * 60


def outcomes_follow_the_freeze(timeline: Timeline) -> Iterator[Finding]:
    freeze, history = timeline.freeze, timeline.history
    if not freeze or not freeze.study or not freeze.anchors or history.damaged:
        return
    original = tagged_commit(freeze)
    before = history.at_or_before([original, *(freeze.anchors & timeline.audited)])
    certainly_before = history.at_or_before([original])
    for commit, path, oid in timeline.in_order(freeze)[1]:
        if history.shallow and commit not in certainly_before:
            continue
        if not freeze.study.is_outcome(path):
            code, what = (
                "outcome-existed-earlier",
                "was made an outcome by an amendment, but does not follow the freeze",
            )
        elif commit in before and (commit == original or commit not in freeze.anchors):
            code, what = "outcome-before-freeze", "was committed before the freeze"
        elif commit in before:
            code, what = (
                "order-lost",
                "came in one commit with the freeze, so their order is unknown",
            )
        elif commit in timeline.scope and freeze in timeline.events:
            code, what = (
                "outcome-unordered",
                "was committed on a branch that did not have the freeze",
            )
        else:
            code, what = (
                "outcome-on-other-branch",
                "is on an unmerged branch that does not have the freeze",
            )
        yield finding(code, f"{path} {what} (commit {short(commit)})", commit, path, content=oid)


def outcomes_are_new(timeline: Timeline) -> Iterator[Finding]:
    if timeline.freeze and timeline.history.whole:
        yield from signs_of_earlier_outcomes(timeline, timeline.freeze)


def signs_of_earlier_outcomes(timeline: Timeline, event: Event) -> Iterator[Finding]:
    """Of outcomes that follow an event by ancestry, those whose content or date says that they came first."""
    evidence, tag = timeline.evidence, event.record.tag
    # A fast clock at the event must not make every later commit look early.
    made_at = min(
        [event.record.time, *(token.time for token in event.tokens if token.state == "trusted")]
    )
    unreported = {oid for oid, number in evidence.earlier.items() if number <= event.record.number}
    for commit, path, oid in timeline.in_order(event)[0]:
        if commit not in timeline.scope:
            continue
        if oid in unreported and evidence.digests[oid] not in timeline.frozen_digests:
            unreported.remove(oid)
            message = f"the content of {path} was already in the repository before {tag}"
            yield finding("outcome-existed-earlier", message, commit, path, content=oid)
        _, authored, _, committed = timeline.history.commits[commit]
        # A slow clock makes both of a commit's times early. A rebase leaves one on either side of the event.
        if made_at - authored > DAY or authored < made_at <= committed:
            days = (made_at - authored) // DAY
            when = (
                f"is dated {days} day(s) before it"
                if days
                else "was begun before it, and made again afterwards"
            )
            message = f"{path} follows {tag}, but commit {short(commit)} {when}"
            yield finding("outcome-dated-earlier", message, commit, path, content=oid)


def paths_are_transparent(timeline: Timeline) -> Iterator[Finding]:
    """A link that could hide outcomes counts at any time; one that could hide other files, from the freeze on."""
    evidence = timeline.evidence
    if not timeline.history.whole:
        return
    held = {pair for files in evidence.files.values() for pair in files.items() if pair[1].is_link}
    for name, commit in timeline.commits_in_scope():
        for path, entry in commit.introduced():
            if not entry.is_link:
                continue
            is_bound = name in timeline.latest or (path, entry) in held
            if evidence.hides_outcomes(path) or (
                is_bound and any(one.hides_files(path) for one in evidence.versions)
            ):
                message = f"{path} is a symbolic link or a submodule, so what lies behind it cannot be checked"
                yield finding("path-opaque", message, name, path, content=entry.oid)
