"""No committed outcome is lost: each is still there, perhaps renamed or added to."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.evidence import APPENDED, INTERLEAVED, UNKNOWN
from prereg.model.findings import Finding, finding
from prereg.model.history import Change
from prereg.rules.timeline import Timeline, short

_Version = tuple[str, str]  # path, object
_FEW = 20  # up to this many new files, each may be the renamed and extended form of a removed one
_FETCH_CONTENT = "fetch its versions: `git lfs fetch --all`, or clone again without --filter"


def _losses(timeline: Timeline) -> Iterator[tuple[str, bool, list[tuple[_Version, list[_Version]]]]]:
    """For each commit and parent: whether it merges, and each version that left its path, with its possible heirs."""
    is_outcome = timeline.evidence.is_outcome
    for name, commit in timeline.commits_in_scope():
        if name in timeline.after_freeze:
            for changes in commit.changes:
                if any(change.old for change in changes):
                    yield name, len(commit.parents) > 1, _heirs([one for one in changes if is_outcome(one.path)])


def _heirs(changes: list[Change]) -> list[tuple[_Version, list[_Version]]]:
    added = [(path, new.oid) for path, old, new in changes if new and not old]
    alike: dict[str, list[_Version]] = {}
    for path, oid in added:
        alike.setdefault(oid, []).append((path, oid))
        alike.setdefault("/" + path.rpartition("/")[2], []).append((path, oid))
    found = []
    for path, old, new in changes:
        if old:
            heirs = [(path, new.oid)] if new else []
            if alike.get(old.oid):
                heirs.append(alike[old.oid].pop())
            elif not new:
                heirs += added if len(added) <= _FEW else alike.get("/" + path.rpartition("/")[2], [])[:_FEW]
            found.append(((path, old.oid), heirs))
    return found


def _left_behind(timeline: Timeline) -> Iterator[tuple[str, _Version, list[_Version]]]:
    """Versions in original commits that a rebase or squash took out of the audited history."""
    current = timeline.evidence.current
    for name, commit in timeline.commits_in_scope():
        if name in timeline.after_freeze and name not in timeline.audited:
            for path, entry in commit.introduced():
                if timeline.evidence.is_outcome(path):
                    yield name, (path, entry.oid), [(path, current[path].oid)] if path in current else []


def outcomes_are_only_added_to(timeline: Timeline) -> Iterator[Finding]:
    if not timeline.history.whole:
        return
    growth = timeline.evidence.growth
    forebears: dict[_Version, list[_Version]] = {}
    accounted_for = {(path, entry.oid) for path, entry in timeline.evidence.current.items()}
    in_doubt: dict[_Version, tuple[str, list[_Version]]] = {}

    def is_continued(version: _Version, heirs: list[_Version], ways: tuple[str, ...], taken: set[_Version]) -> bool:
        for heir in heirs:
            if heir not in taken and (heir[1] == version[1] or growth[version[1], heir[1]] in ways):
                taken.add(heir)  # two files cannot both live on in one
                forebears.setdefault(heir, []).append(version)
                return True
        return False

    for name, version, heirs in _left_behind(timeline):
        is_continued(version, heirs, (APPENDED, INTERLEAVED), set())
        in_doubt[version] = name, heirs
    for name, merges, losses in _losses(timeline):
        taken: set[_Version] = set()
        for version, heirs in losses:
            continued = is_continued(version, heirs, (APPENDED, INTERLEAVED) if merges else (APPENDED,), taken)
            if merges:  # the other side may have dealt with it already
                in_doubt[version] = name, heirs
            elif not continued:
                accounted_for.add(version)
                if not timeline.is_sealed_at(name):  # from then on, the seal is what counts
                    yield from _loss(timeline, name, version, heirs)

    pending = list(accounted_for)
    while pending:
        earlier = set(forebears.pop(pending.pop(), ())) - accounted_for
        accounted_for |= earlier
        pending += earlier
    for version, (name, heirs) in in_doubt.items():
        if version not in accounted_for:
            yield from _loss(timeline, name, version, heirs)


def _loss(timeline: Timeline, commit: str, version: _Version, heirs: list[_Version]) -> Iterator[Finding]:
    path, oid = version
    what = "changed other than by appending" if heirs and heirs[0][0] == path else "removed"
    where = "in" if commit in timeline.audited else "after"
    lost = finding("outcome-rewritten", f"{path} was {what} {where} commit {short(commit)}", commit, path, content=oid)
    if not any(new != oid and timeline.evidence.growth[oid, new] == UNKNOWN for _, new in heirs):
        yield lost
    elif not timeline.is_declared(lost):
        message = f"{path} changed, and the content that would show whether it only grew is not here"
        yield finding("history-shallow", message, commit, path, hint=_FETCH_CONTENT)
