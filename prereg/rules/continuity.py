"""No committed outcome is lost: each is still there, perhaps renamed or added to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prereg.model.evidence import APPENDED, INTERLEAVED, UNKNOWN, Growth
from prereg.model.findings import Finding, finding
from prereg.model.history import Change, Commit, Entry
from prereg.rules import succession
from prereg.rules.case import Case
from prereg.rules.succession import Fate, Succession, Version
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short

_FETCH_CONTENT = (
    "run `git lfs fetch --all` if it is in LFS, or else `git fetch --refetch --no-filter origin`"
)


class Step(NamedTuple):
    """The outcomes that left their paths between one commit and the next."""

    commit: str
    successions: list[Succession]
    is_plain: bool  # an ordinary commit, and neither a merge nor one left behind by a rebase


def outcomes_are_only_added_to(case: Case) -> Iterator[Finding]:
    """Report each version of an outcome that lives on in no later one.

    A plain commit answers for its own losses. A merge, a rebase or a commit under a seal may lose
    what another commit kept or brought back. Such a version is lost only if no line of heirs leads
    from it to the revision, or to a loss that is answered for already.
    """
    timeline = case.timeline
    collected = set()
    for outcome in case.evidence.introductions:
        if not timeline.is_under_seal(outcome.commit):
            collected.add(outcome.version)

    # 1. Decide the fate of each version, and report the losses of plain commits.
    settled = {(path, entry.oid) for path, entry in case.evidence.current.items()}
    forebears: dict[Version, list[Version]] = {}
    in_doubt: dict[Version, tuple[str, Fate]] = {}
    for step in successions_in(timeline):
        is_sealed = timeline.is_under_seal(step.commit)
        for fate in succession.fates(step.successions, case.content.growth, _keeping(step)):
            if fate.heir:
                forebears.setdefault(fate.heir, []).append(fate.version)
            if step.is_plain and not is_sealed:
                if not fate.heir:
                    settled.add(fate.version)
                    yield from _loss(case, step.commit, fate)
            elif is_sealed and _seal_answers_for(case, step.commit, fate.version):
                settled.add(fate.version)
            # To take back a change to a sealed study loses nothing that was collected.
            elif not is_sealed or fate.version in collected:
                in_doubt[fate.version] = (step.commit, fate)

    # 2. Whatever lives on in a settled version is settled too. The rest is lost.
    settled = _with_forebears(settled, forebears)
    for version, (commit, fate) in in_doubt.items():
        if version not in settled:
            yield from _loss(case, commit, fate)


def successions_in(timeline: Timeline) -> list[Step]:
    """Return every step after the freeze at which an outcome left its path, the oldest first."""
    if not timeline.history.whole:
        return []
    evidence = timeline.evidence
    now_at = {entry: path for path, entry in evidence.current.items()}
    steps = []
    for name, commit in timeline.commits_in_scope():
        if name not in timeline.after_freeze:
            continue
        for changes in commit.changes:
            if any(change.old for change in changes):
                found = succession.successions(evidence.versions, changes)
                steps.append(Step(name, found, is_plain=len(commit.parents) == 1))
        if name not in timeline.audited:
            steps += _steps_to_revision(timeline, name, commit, now_at)
    return steps


def versions_to_compare(steps: Iterable[Step]) -> tuple[tuple[str, str], ...]:
    """Return the pairs of objects whose growth this rule needs, the oldest first."""
    pairs = []
    for step in steps:
        pairs += succession.versions_to_compare(step.successions)
    return tuple(dict.fromkeys(pairs))


def objects_to_hash(timeline: Timeline, steps: Iterable[Step]) -> Iterator[str]:
    """Yield the objects whose digests this rule needs: those that left a sealed path."""
    for step in steps:
        if timeline.is_under_seal(step.commit):
            for (path, oid), _, _ in step.successions:
                if _sealed_digest(timeline, path):
                    yield oid


def _steps_to_revision(
    timeline: Timeline, name: str, commit: Commit, now_at: dict[Entry, str]
) -> Iterator[Step]:
    """Yield a step straight to the revision, from a commit that a rebase or a squash left behind."""
    evidence = timeline.evidence
    for path, entry in commit.introduced():
        changes = [Change(path, entry, evidence.current.get(path))]
        if path not in evidence.current and entry in now_at:
            changes.append(Change(now_at[entry], None, entry))
        yield Step(name, succession.successions(evidence.versions, changes), is_plain=False)


def _keeping(step: Step) -> tuple[Growth, ...]:
    """Return the kinds of growth that lose nothing. Where two sides meet, rows may interleave."""
    return succession.ONLY_APPENDING if step.is_plain else (APPENDED, INTERLEAVED)


def _with_forebears(settled: set[Version], forebears: dict[Version, list[Version]]) -> set[Version]:
    reached = set(settled)
    pending = list(settled)
    while pending:
        for forebear in forebears.get(pending.pop(), ()):
            if forebear not in reached:
                reached.add(forebear)
                pending.append(forebear)
    return reached


def _sealed_digest(timeline: Timeline, path: str) -> str:
    """Return the digest that binds a path while the study is sealed, or "" if none does."""
    last = timeline.last_event_in(timeline.evidence.revision)
    if last is None or not last.seals or last.manifest is None:
        return ""
    return last.manifest.get(path, "")


def _seal_answers_for(case: Case, commit: str, version: Version) -> bool:
    """Return True if the loss is a change to sealed content, which has a finding of its own."""
    path, oid = version
    digest = _sealed_digest(case.timeline, path)
    if digest and not case.content.differs(oid, digest):
        return True
    as_change_to_seal = finding("sealed-content-changed", "", commit, path, content=UNKNOWN)
    return case.declarations.cover(as_change_to_seal)


def _loss(case: Case, commit: str, fate: Fate) -> Iterator[Finding]:
    path, oid = fate.version
    what = "changed other than by appending" if fate.is_replaced else "removed"
    where = "in" if commit in case.timeline.audited else "in or after"
    message = f"{path} was {what} {where} commit {short(commit)}"
    lost = finding("outcome-rewritten", message, commit, path, content=oid)
    if not fate.is_unknown:
        yield lost
    elif not case.declarations.cover(lost):
        message = (
            f"{path} changed, and the content that would show whether it only grew is not here"
        )
        yield finding("history-shallow", message, commit, path, hint=_FETCH_CONTENT)
