"""Finds, by their bytes, the versions of outcomes that live on in no later file.

Whether such a version really lost anything is for `corrections` to say, by its rows.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from prereg.model.evidence import APPENDED, INTERLEAVED, UNKNOWN, Content, Growth
from prereg.model.findings import finding
from prereg.model.history import Change, Commit, Entry
from prereg.model.rows import Departure
from prereg.rules import succession
from prereg.rules.branches import original_of
from prereg.rules.case import Case
from prereg.rules.once import once
from prereg.rules.succession import Fate, Succession, Version
from prereg.rules.timeline import Timeline

_APPENDING_OR_INTERLEAVING: tuple[Growth, ...] = (APPENDED, INTERLEAVED)


class Step(NamedTuple):
    """The outcomes that left their paths between one commit and the next."""

    commit: str
    start: str  # the commit that still had them
    changes: Sequence[Change]
    successions: list[Succession]
    is_plain: bool  # an ordinary commit, and neither a merge nor one left behind by a rebase

    def fates(self, content: Content) -> list[Fate]:
        """Return what became of each. Where two sides meet, their lines may interleave."""
        keeping = succession.ONLY_APPENDING if self.is_plain else _APPENDING_OR_INTERLEAVING
        return succession.fates(self.successions, content.growth, keeping)


class Loss(NamedTuple):
    """A version of an outcome whose bytes are the start of no later one."""

    step: Step
    fate: Fate
    breaks_seal: bool = False  # it is a change to sealed content, which has a finding of its own
    original: str = ""  # the commit that has the version, if that is only on another branch

    @property
    def departure(self) -> Departure:
        """Return the name under which the rows of this version are asked about."""
        return Departure(self.step.commit, *self.fate.version)


def losses(case: Case) -> Iterator[Loss]:
    """Yield each version of an outcome that lives on in no later one.

    A plain commit answers for its own losses. A merge, a rebase or a commit under a seal may lose
    what another commit kept or brought back. Such a version is lost only if no line of heirs leads
    from it to the revision, or to a loss that is answered for already.

    Say that a merge keeps our a.csv and drops theirs. Theirs is then "in doubt". It is "settled",
    and needs no finding, if a file of the revision grew from it on another line of history.
    A version counts as "collected" unless it first came under a seal.
    """
    timeline = case.timeline
    collected = set()
    for outcome in case.evidence.introductions:
        if not timeline.is_under_seal(outcome.commit):
            collected.add(outcome.version)

    # 1. Decide the fate of each version, and yield the losses of plain commits.
    settled = {(path, entry.oid) for path, entry in case.evidence.current.items()}
    forebears: dict[Version, list[Version]] = {}
    in_doubt: dict[Version, Loss] = {}
    for step in successions_in(timeline):
        is_sealed = timeline.is_under_seal(step.commit)
        for fate in step.fates(case.content):
            if fate.heir:
                forebears.setdefault(fate.heir, []).append(fate.version)
            if step.is_plain and not is_sealed:
                if not fate.heir:
                    settled.add(fate.version)
                    yield Loss(step, fate)
            elif is_sealed and _seal_answers_for(case, step.commit, fate.version):
                settled.add(fate.version)
                if not fate.heir and fate.version in collected:
                    yield Loss(step, fate, breaks_seal=True)
            # To take back a change to a sealed study loses nothing that was collected.
            elif not is_sealed or fate.version in collected:
                in_doubt[fate.version] = Loss(step, fate)

    # 2. Whatever lives on in a settled version is settled too. The rest is lost.
    settled = _with_forebears(settled, forebears)
    for version, loss in in_doubt.items():
        if version not in settled:
            yield loss

    # 3. The rows have told which tables of other branches were changed as they were merged.
    for commit, path, oid in case.rows.losses:
        original = original_of(timeline, path, oid)
        if original:
            step = Step(commit, original, (), [], is_plain=False)
            fate = Fate((path, oid), heir=None, is_replaced=True, is_unknown=False)
            yield Loss(step, fate, original=original)


@once
def successions_in(timeline: Timeline) -> list[Step]:
    """Return every step after the freeze at which an outcome left its path, the oldest first."""
    if not timeline.history.whole:
        return []
    evidence = timeline.evidence
    now_at = {entry: path for path, entry in evidence.current.items()}
    steps = []
    for name, commit in timeline.commits_in_scope():
        is_given_up = timeline.standing.is_withdrawn and timeline.is_after_the_end(name)
        if name not in timeline.after_freeze or is_given_up:
            continue
        for parent, changes in zip(commit.parents, commit.changes, strict=True):
            if any(change.old for change in changes):
                is_plain = len(commit.parents) == 1
                steps.append(_step(timeline, name, parent, changes, is_plain=is_plain))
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


def _step(
    timeline: Timeline, commit: str, start: str, changes: Sequence[Change], *, is_plain: bool
) -> Step:
    """Return a step, without the files that may change freely or that hold no data."""
    evidence = timeline.evidence
    study = timeline.study_in(commit)
    found = []
    for candidate in succession.successions(evidence.versions, changes):
        path = candidate.version[0]
        if path not in evidence.not_data and not (study and study.may_change(path)):
            found.append(candidate)
    return Step(commit, start, changes, found, is_plain)


def _steps_to_revision(
    timeline: Timeline, name: str, commit: Commit, now_at: dict[Entry, str]
) -> Iterator[Step]:
    """Yield the steps to the revision from a commit that a rebase or a squash left behind."""
    evidence = timeline.evidence
    for path, entry in commit.introduced():
        changes = [Change(path, entry, evidence.current.get(path))]
        if path not in evidence.current and entry in now_at:
            changes.append(Change(now_at[entry], None, entry))
        yield _step(timeline, name, name, changes, is_plain=False)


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
