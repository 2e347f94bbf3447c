"""What was frozen stays as frozen, and what was sealed as sealed."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, zip_longest

from prereg.model.evidence import EXTERNAL, Event
from prereg.model.findings import Finding, finding
from prereg.model.history import Files
from prereg.model.ledger import AMENDMENT, SEAL, UNBLIND, pointer_path
from prereg.rules.timeline import Timeline, restore_command, short, tagged_commit


def _how(event: Event, path: str, oid: str) -> str:
    return "missing" if not oid else "changed" if path in (event.manifest or {}) else "new"


def _frozen_files(timeline: Timeline) -> dict[str, Files]:
    """Each commit's files that any version of the study freezes. Commits that change none share one mapping."""
    evidence = timeline.evidence
    if not timeline.history.whole:
        return {evidence.revision: evidence.current} if evidence.revision in evidence.files else {}
    states: dict[str, Files] = {}
    for name, commit in timeline.commits_in_scope():
        state = states[commit.parents[0]] if commit.parents else {}
        if changes := {path: new for path, _, new in commit.changes[0] if evidence.is_frozen(path)}:
            state = {path: entry for path, entry in {**state, **changes}.items() if entry}
        states[name] = state
    return states | {evidence.revision: evidence.current}


def protocol_is_unchanged(timeline: Timeline) -> Iterator[Finding]:
    in_force = {
        event.fingerprint: timeline.registration(event) for event in timeline.evidence.events
    }
    compared: dict[tuple[int, int], set[tuple[int, str, str]]] = {}
    drift: dict[str, set[tuple[int, str, str]]] = {}
    for name, files in _frozen_files(timeline).items():
        if name not in timeline.latest:
            continue
        event = in_force[timeline.latest[name].fingerprint]
        number = event.record.number
        if (number, id(files)) not in compared:
            compared[number, id(files)] = {
                (number, *pair) for pair in timeline.differences(event, files).items()
            }
        drift[name] = compared[number, id(files)]
        inherited = [drift.get(parent, set()) for parent in timeline.history.commits[name].parents]
        for _, path, oid in sorted(drift[name].difference(*inherited)):
            message = f"{path} is {_how(event, path, oid)} in commit {short(name)}, compared with {event.record.tag}"
            yield finding("protocol-changed", message, name, path, content=oid, since=number)


def amendments_list_their_changes(timeline: Timeline) -> Iterator[Finding]:
    """An amendment's commit matches its own manifest, so what it changes must be read against the one before."""
    for before, amendment in pairwise(timeline.events):
        commit, earlier = tagged_commit(amendment), timeline.registration(before)
        if amendment.record.event == AMENDMENT and commit in timeline.evidence.files:
            for path, oid in timeline.differences(earlier, timeline.evidence.files[commit]).items():
                message = f"{path} is {_how(earlier, path, oid)} in {amendment.record.tag}, which does not declare it"
                yield finding(
                    "protocol-changed",
                    message,
                    commit,
                    path,
                    content=oid,
                    since=earlier.record.number,
                )


def sealed_content_is_unchanged(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    for event, following in zip_longest(timeline.events, timeline.events[1:]):
        if event.record.event not in (SEAL, UNBLIND) or not event.study:
            continue
        if following and following.record.event == SEAL:
            yield from _sealed_again(event, following)
            continue
        commit = tagged_commit(following) if following else evidence.revision
        if commit not in evidence.files:
            continue
        amended = [
            one.study
            for one in (event, following)
            if following and following.record.event == AMENDMENT
        ]
        for path, oid in timeline.differences(event, evidence.files[commit]).items():
            if not any(study and study.is_frozen(path) for study in amended):
                message = f"{path} is {_how(event, path, oid)}, compared with {event.record.tag}"
                is_pointer = oid.startswith(EXTERNAL) or (not oid and event.study.is_external(path))
                restore = restore_command(
                    event, pointer_path(evidence.id, path) if is_pointer else path
                )
                hint = 'declare it: `prereg amend -m "REASON"`'
                hint = hint if following else f"run `{restore}`, then commit; or {hint}"
                yield finding(
                    "sealed-content-changed",
                    message,
                    commit,
                    path,
                    content=oid,
                    since=event.record.number,
                    hint=hint,
                )


def _sealed_again(before: Event, seal: Event) -> Iterator[Finding]:
    if before.record.event == UNBLIND:
        assert before.study
        if before.manifest is None or seal.manifest is None:
            return
        added = {path for path, _ in seal.manifest.items() - before.manifest.items()}
        final = before.study.report + "/final/"
        if before.manifest.items() <= seal.manifest.items() and all(
            path.startswith(final) for path in added
        ):
            return
    message = f"{seal.record.tag} seals the study again after {before.record.tag}, with no amendment between them"
    hint = 'declare it: `prereg amend -m "REASON"`'
    commit, record = min(seal.anchors), seal.record
    yield finding(
        "sealed-content-changed", message, commit, record.path, since=record.number, hint=hint
    )
