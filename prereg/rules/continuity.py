"""No committed outcome is lost: each is still there, perhaps renamed or added to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prereg.model.evidence import APPENDED, INTERLEAVED, UNKNOWN, Evidence
from prereg.model.findings import Finding, finding
from prereg.model.history import Change
from prereg.model.ledger import SEAL, UNBLIND
from prereg.rules.timeline import Timeline, short

_Version = tuple[str, str]  # path, object
_FEW = 20  # up to this many new files, each may be the renamed and extended form of a removed one
_FETCH_CONTENT = (
    "run `git lfs fetch --all` if it is in LFS, or else `git fetch --refetch --no-filter origin`"
)


class _Departure(NamedTuple):
    """A version that left its path."""

    commit: str
    version: _Version
    heir: _Version | None  # in which it lives on
    replaced: bool  # something else is at its path
    unknown: bool  # content that might show an heir is not here


def outcomes_are_only_added_to(timeline: Timeline) -> Iterator[Finding]:
    """A plain commit answers for its own losses.

    A merge, a rebase or a commit under a seal may lose what another commit kept or brought back. Such a version is
    lost only if no line of heirs leads from it to the revision, or to a loss that is answered for already.
    """
    if not timeline.history.whole:
        return
    evidence = timeline.evidence
    collected = {
        (path, oid)
        for commit, path, oid in evidence.introductions
        if not timeline.seal_over(commit)
    }
    settled = {(path, entry.oid) for path, entry in evidence.current.items()}
    forebears: dict[_Version, list[_Version]] = {}
    in_doubt: dict[_Version, _Departure] = {}
    for gone, is_plain in _departures(timeline):
        is_sealed = timeline.seal_over(gone.commit) is not None
        if gone.heir:
            forebears.setdefault(gone.heir, []).append(gone.version)
        if is_plain and not is_sealed:
            if not gone.heir:
                settled.add(gone.version)
                yield from _loss(timeline, gone)
        elif is_sealed and _seal_answers_for(timeline, gone):
            settled.add(gone.version)
        elif (
            not is_sealed or gone.version in collected
        ):  # taking back a change to a sealed study loses nothing
            in_doubt[gone.version] = gone

    pending = list(settled)
    while pending:
        earlier = set(forebears.pop(pending.pop(), ())) - settled
        settled |= earlier
        pending += earlier
    for version, gone in in_doubt.items():
        if version not in settled:
            yield from _loss(timeline, gone)


def _seal_answers_for(timeline: Timeline, gone: _Departure) -> bool:
    """Whether the loss is a change to sealed content, open or declared."""
    (path, oid), last = gone.version, timeline.latest.get(timeline.evidence.revision)
    digest = (
        (last.manifest or {}).get(path) if last and last.record.event in (SEAL, UNBLIND) else None
    )
    if digest and not timeline.evidence.differs(oid, digest):
        return True
    return timeline.is_declared(
        finding("sealed-content-changed", "", gone.commit, path, content=UNKNOWN)
    )


def _departures(timeline: Timeline) -> Iterator[tuple[_Departure, bool]]:
    """Each with whether a plain commit made it. Elsewhere, rows from two sides may interleave."""
    evidence, current = timeline.evidence, timeline.evidence.current
    now_at = {entry: path for path, entry in current.items()}
    for name, commit in timeline.commits_in_scope():
        if name not in timeline.after_freeze:
            continue
        is_plain = len(commit.parents) == 1
        for changes in commit.changes:
            if any(change.old for change in changes):
                yield from ((gone, is_plain) for gone in _traced(evidence, name, changes, is_plain))
        if name not in timeline.audited:  # a rebase or a squash left this commit behind
            for path, entry in commit.introduced():
                moved = (
                    [Change(now_at[entry], None, entry)]
                    if entry in now_at and path not in current
                    else []
                )
                for gone in _traced(
                    evidence, name, [Change(path, entry, current.get(path)), *moved], False
                ):
                    yield gone, False


def _traced(
    evidence: Evidence, commit: str, changes: Sequence[Change], is_plain: bool
) -> Iterator[_Departure]:
    changes = [change for change in changes if evidence.is_outcome(change.path)]
    added = [(path, new.oid) for path, old, new in changes if new and not old and not new.is_link]
    by_object: dict[str, list[_Version]] = {}
    by_name: dict[str, list[_Version]] = {}
    for path, oid in added:
        by_object.setdefault(oid, []).append((path, oid))
        by_name.setdefault(path.rpartition("/")[2], []).append((path, oid))
    ways = (APPENDED,) if is_plain else (APPENDED, INTERLEAVED)
    taken: set[_Version] = set()  # two files cannot both live on in one
    for path, old, new in changes:
        if not old or old.is_link:
            continue
        heirs = [(path, new.oid)] if new and not new.is_link else []
        if by_object.get(old.oid):
            heirs.append(by_object[old.oid].pop())
        elif not new:
            heirs += (
                added if len(added) <= _FEW else by_name.get(path.rpartition("/")[2], [])[:_FEW]
            )
        # To move a file out of the patterns in force is to hide it from the analysis.
        is_analysed = evidence.versions[-1].is_outcome
        heirs = [one for one in heirs if is_analysed(one[0]) or not is_analysed(path)]
        growth = {
            one: APPENDED if one[1] == old.oid else evidence.growth[old.oid, one[1]]
            for one in heirs
        }
        heir = next((one for one in heirs if growth[one] in ways and one not in taken), None)
        taken.update([heir] if heir else ())
        yield _Departure(commit, (path, old.oid), heir, new is not None, UNKNOWN in growth.values())


def _loss(timeline: Timeline, gone: _Departure) -> Iterator[Finding]:
    commit, (path, oid) = gone.commit, gone.version
    what = "changed other than by appending" if gone.replaced else "removed"
    where = "in" if commit in timeline.audited else "in or after"
    lost = finding(
        "outcome-rewritten",
        f"{path} was {what} {where} commit {short(commit)}",
        commit,
        path,
        content=oid,
    )
    if not gone.unknown:
        yield lost
    elif not timeline.is_declared(lost):
        message = (
            f"{path} changed, and the content that would show whether it only grew is not here"
        )
        yield finding("history-shallow", message, commit, path, hint=_FETCH_CONTENT)
