"""Reads a repository without a ledger into plain values. Nothing here judges them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from prereg.audits import names
from prereg.audits.moves import protocol_moves
from prereg.audits.roles import Roles
from prereg.git.folders import Watch
from prereg.git.graph import Node, audited_tips, commits_behind, peel, read_graph, read_history
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.git.revisions import chosen_revision
from prereg.git.trees import differences
from prereg.model.audit import Moment
from prereg.model.errors import UsageError
from prereg.model.history import Entry, History
from prereg.model.ledger import iso_time


class NewFile(NamedTuple):
    """Content that a commit holds at a watched path, where none of its parents does."""

    commit: str
    path: str
    entry: Entry


class Reading(NamedTuple):
    """One pass over every ref. Only the history of the revision and of the tag is judged."""

    roles: Roles
    revision: str
    tagged: str  # the commit of the tag that the auditor named, or ""
    graph: Mapping[str, Node]
    history: History
    scope: set[str]  # the commits that are judged
    files: list[NewFile]  # those in `scope`, parents first
    files_elsewhere: list[NewFile]


def folder_in(repo: Repository, source: str) -> str:
    """Return the folder that was named, from the root. Paths are relative to it, as for git."""
    if not repo.has_work_tree:
        return ""
    folder = Path(source).resolve().relative_to(repo.root).as_posix()
    return "" if folder == "." else folder


def commit_of(objects: Objects, refs: Mapping[str, str], rev: str) -> str:
    """Return the commit that the auditor means by --rev."""
    named = chosen_revision(objects.repo, refs, rev)
    commit = peel(objects, [named])[named].commit if named else ""
    if not commit:
        raise UsageError(f"{rev!r} is not a commit", "name a branch, a tag or a commit with --rev")
    return commit


def read_all_refs(
    objects: Objects, refs: Mapping[str, str], tips: Iterable[str]
) -> dict[str, Node]:
    """Return the commits that these tips or any branch or tag reaches, parents first."""
    return read_graph(objects, [*tips, *commits_behind(objects, audited_tips(refs))])


def walk(objects: Objects, graph: Mapping[str, Node], watch: Watch, tips: list[str]) -> History:
    """Return what each commit did to the watched paths, or nothing if a tip is not in this copy."""
    if all(tip in graph for tip in tips):
        return read_history(objects, graph, watch, tips)
    return History({}, shallow=True)


def read_repository(
    objects: Objects, refs: Mapping[str, str], roles: Roles, *, revision: str, tagged: str
) -> Reading:
    """Return what each commit on any ref did to the protocol and to the outcomes.

    The protocol is followed to the paths that it was moved from or to.
    """
    tips = [revision, tagged] if tagged else [revision]
    graph = read_all_refs(objects, refs, tips)
    while True:
        history = walk(objects, graph, roles.watch, tips)
        reading = reading_of(graph, history, roles, revision=revision, tagged=tagged)
        further = _further_paths_of_protocol(objects, reading)
        if not further:
            return reading
        roles = roles.with_protocol_at(further)


def _further_paths_of_protocol(objects: Objects, reading: Reading) -> set[str]:
    """Return the paths without a role from which, or to which, a commit moved the protocol."""
    protocol = reading.roles.protocol
    graph = reading.graph
    pairs = []
    for name in reading.scope:
        parents = graph[name].parents
        if len(parents) != 1 or parents[0] not in graph:
            continue
        for path, old, new in reading.history.commits[name].changes[0]:
            if not (old and new) and protocol.matches(path):
                pairs.append((graph[parents[0]].tree, graph[name].tree))
                break

    paths: set[str] = set()
    for changes in differences(objects, pairs, names.is_visible).changes.values():
        for move in protocol_moves(objects, changes, protocol.matches).items():
            paths.update(move)
    further = set()
    for path in paths:
        has_role = protocol.matches(path) or reading.roles.is_outcome(path)
        if not has_role and not protocol.excludes(path):
            further.add(path)
    return further


def reading_of(
    graph: Mapping[str, Node], history: History, roles: Roles, *, revision: str, tagged: str
) -> Reading:
    """Return a history with its files sorted into those that are judged and the others."""
    scope = history.at_or_before([revision, tagged])
    files = []
    files_elsewhere = []
    for name, commit in history.commits.items():
        for path, entry in commit.introduced():
            if name in scope:
                files.append(NewFile(name, path, entry))
            else:
                files_elsewhere.append(NewFile(name, path, entry))
    return Reading(
        roles=roles,
        revision=revision,
        tagged=tagged,
        graph=graph,
        history=history,
        scope=scope,
        files=files,
        files_elsewhere=files_elsewhere,
    )


def count_commits(graph: Mapping[str, Node], revision: str) -> int:
    """Return how many commits of the revision's history are in this copy."""
    reached = {revision}
    for name in reversed(list(graph)):  # Children come before their parents.
        if name in reached:
            reached.update(graph[name].parents)
    return len(reached & graph.keys())


def read_moments(objects: Objects, history: History, commits: Collection[str]) -> dict[str, Moment]:
    """Return the stated time and the subject of each of these commits."""
    moments = {}
    for name, _, data in objects.read(commits):
        _, _, message = data.partition(b"\n\n")
        subject, _, _ = message.partition(b"\n")
        time = iso_time(history.commits[name].authored)
        moments[name] = Moment(name, time, subject.decode(errors="replace"))
    return moments


def sizes_of_earlier_content(
    objects: Objects, anchors: Iterable[str], oids: Iterable[str]
) -> dict[str, int] | None:
    """Return the size of each of these objects that the anchors' history holds, at any path.

    Return None if a commit or a tree of that history is missing.
    """
    earlier = objects.search_blobs(anchors).among(oids)
    if earlier is None:
        return None
    return objects.sizes(sorted(earlier))
