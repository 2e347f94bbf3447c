"""The order rule: every outcome comes after the freeze, and is new when it comes."""

from __future__ import annotations

from collections.abc import Iterator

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
            code, what = "order-lost", "came in one commit with the freeze, so their order is unknown"
        elif commit in timeline.scope and freeze in timeline.events:
            code, what = "outcome-unordered", "was committed on a branch that did not have the freeze"
        else:
            code, what = "outcome-on-other-branch", "is on an unmerged branch that does not have the freeze"
        yield finding(code, f"{path} {what} (commit {short(commit)})", commit, path, content=oid)


def outcomes_are_new(timeline: Timeline) -> Iterator[Finding]:
    freeze, evidence = timeline.freeze, timeline.evidence
    if not freeze or not timeline.history.whole:
        return
    # A wrong clock at the freeze must not make every later commit look early.
    frozen_at = min([freeze.record.time, *(token.time for token in freeze.tokens if token.state == "trusted")])
    registered = {
        digest for event in timeline.events for digest in (timeline.registration(event).manifest or {}).values()
    }
    seen = set()
    for commit, path, oid in timeline.in_order(freeze)[0]:
        if commit not in timeline.scope:
            continue
        if oid in evidence.earlier and oid not in seen and evidence.digests[oid] not in registered:
            seen.add(oid)
            message = f"the content of {path} was already in the repository before the freeze"
            yield finding("outcome-existed-earlier", message, commit, path, content=oid)
        if (early := frozen_at - timeline.history.commits[commit].authored) > DAY:
            message = (
                f"{path} follows the freeze, but commit {short(commit)} is dated {early / DAY:.0f} day(s) before it"
            )
            yield finding("outcome-dated-earlier", message, commit, path, content=oid)


def paths_are_transparent(timeline: Timeline) -> Iterator[Finding]:
    if not timeline.history.whole:
        return
    versions, current = timeline.evidence.versions, timeline.evidence.current
    for name, commit in timeline.commits_in_scope():
        for path, entry in commit.introduced():
            if entry.is_link and (
                any(version.hides_outcomes(path) for version in versions)
                or (
                    (name in timeline.latest or current.get(path) == entry)
                    and any(version.hides_files(path) for version in versions)
                )
            ):
                message = f"{path} is a symbolic link or a submodule, so what lies behind it cannot be checked"
                yield finding("path-opaque", message, name, path, content=entry.oid)
