"""The commit graph, as the commits themselves state it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from sys import intern
from typing import NamedTuple

from prereg.git.folders import Watch
from prereg.git.objects import GitObject, ObjectAltered, Objects
from prereg.git.trees import MAX_DEPTH, NO_TREE, Pair, differences
from prereg.model.errors import Refused
from prereg.model.history import Change, Commit, History

# The refs that count for the order rule. Stashes and notes stay on their author's machine.
AUDITED_REFS = ("refs/heads/", "refs/remotes/", "refs/tags/")

_SHORT_HISTORY = 100  # commits; reading these one by one is quicker than starting two processes
_TREE_AND_PARENTS = re.compile(
    rb"tree (?P<tree>[0-9a-f]{40,64}+)\n"
    rb"(?:parent (?P<first>[0-9a-f]{40,64}+)\n)?"
    rb"(?P<others>(?:parent [0-9a-f]{40,64}\n)*+)"
)
_TIMES = re.compile(rb"(?:author .*> (\d{1,11}) .*\n(?:committer .*> (\d{1,11}) )?)?")
_TAG_TARGET = re.compile(rb"object ([0-9a-f]{40,64})\n")


class Node(NamedTuple):
    """A commit's place in the graph."""

    tree: str
    parents: tuple[str, ...]


class Target(NamedTuple):
    """Where a ref leads, once its tags are followed."""

    commit: str  # "" if it leads to a tree or a blob
    node: Node | None = None  # None too if the object that it leads to is not here
    tag: bytes = b""  # the annotated tag that it names, if it does

    @property
    def is_absent(self) -> bool:
        """Return True if the ref leads to an object that is not here, which `commit` names."""
        return bool(self.commit) and self.node is None


class KnownHistory(NamedTuple):
    """What earlier readings found under one watch. It holds every ancestor of its commits."""

    nodes: dict[str, Node]
    changes: dict[Pair, tuple[Change, ...]]  # for those of the commits that have any
    times: dict[str, tuple[int, int]]


def peel(objects: Objects, oids: Collection[str], depth: int = 0) -> dict[str, Target]:
    """Return where each of these objects leads."""
    if depth > MAX_DEPTH:
        message = f"the repository has tags of tags, more than {MAX_DEPTH} deep"
        raise Refused(message, "no real study does; distrust it")
    targets = {oid: Target(oid) for oid in oids}
    tags = {}
    tagged = {}
    for oid, kind, data in objects.read(list(targets)):
        stated = _TAG_TARGET.match(data)
        if kind == b"commit":
            targets[oid] = Target(oid, _node(oid, kind, data))
        elif kind == b"tag" and stated:
            tags[oid] = data
            tagged[oid] = stated[1].decode()
        else:
            targets[oid] = Target("")
    if tagged:
        further = peel(objects, set(tagged.values()), depth + 1)
        for oid, inner in tagged.items():
            targets[oid] = further[inner]._replace(tag=tags[oid])
    return targets


def commits_behind(objects: Objects, oids: Collection[str]) -> list[str]:
    """Return the commits that these objects lead to, sorted. Some may not be here."""
    targets = peel(objects, oids).values()
    return sorted({target.commit for target in targets if target.commit})


def audited_tips(refs: Mapping[str, str]) -> set[str]:
    """Return the objects named by the refs that count for the order rule."""
    return {oid for ref, oid in refs.items() if ref.startswith(AUDITED_REFS)}


def read_graph(objects: Objects, tips: Iterable[str]) -> dict[str, Node]:
    """Return every commit that the tips reach and the repository has, parents first."""
    tips = list(dict.fromkeys(tips))
    nodes: dict[str, Node] = {}
    wanted = tips
    while wanted:
        # Git stops at a commit that the `shallow` file lists, even if its parents are here. So its
        # list only spares us asking for a long history commit by commit.
        found = _nodes_of(objects.read(wanted))
        if len(nodes) > _SHORT_HISTORY and found:
            found |= _nodes_of(objects.ancestors(found))
        nodes.update(found)
        wanted = list(_parents_outside(found.values(), nodes))
    return _parents_first(nodes, tips)


def extend_graph(objects: Objects, tips: list[str], known: KnownHistory) -> dict[str, Node]:
    """Return what `read_graph` would, and read only the commits that are not known."""
    if not known.nodes:
        return read_graph(objects, tips)
    nodes = dict(known.nodes)
    wanted = {tip for tip in tips if tip not in nodes}
    while wanted:
        found = {oid: _node(oid, kind, data) for oid, kind, data in objects.read(wanted)}
        nodes.update(found)
        wanted = _parents_outside(found.values(), nodes)
    return _parents_first(nodes, tips)


def read_history(
    objects: Objects,
    graph: Mapping[str, Node],
    watch: Watch,
    keep: Collection[str],
    known: KnownHistory | None = None,
) -> History:
    """Return what each commit did to the watched paths.

    A commit that did nothing to them is left out, unless it joins two lines of history or is in
    `keep`. Its children then name its nearest remaining ancestor as their parent. What is `known`
    is not read again, and a history that is whole is added to it.
    """
    known = known or KnownHistory({}, {}, {})
    unread = [node for name, node in graph.items() if name not in known.nodes]
    compared = differences(objects, _pairs_of_trees(graph, unread), watch)
    changes_of = known.changes | compared.changes

    commits: dict[str, Commit] = {}
    stand_in: dict[str, str] = {}
    is_shallow = False
    for name, (tree, stated_parents) in graph.items():
        # By far the most common case comes first: one parent, and nothing watched has changed.
        if len(stated_parents) == 1 and name not in keep:
            parent = stated_parents[0]
            if parent in graph and (graph[parent].tree, tree) not in changes_of:
                stand_in[name] = stand_in[parent]
                continue

        present = [parent for parent in stated_parents if parent in graph]
        if len(present) < len(stated_parents):
            is_shallow = True
        old_trees = [graph[parent].tree for parent in present] or [NO_TREE]
        changes = tuple([changes_of.get((old_tree, tree), ()) for old_tree in old_trees])
        parents = tuple([stand_in[parent] for parent in present])
        if len(set(parents)) == 1 and not changes[0] and name not in keep:
            stand_in[name] = parents[0]
        else:
            stand_in[name] = name
            commits[name] = Commit(parents, changes)

    _add_times(objects, commits, known.times)
    history = History(commits, len(graph), is_shallow, frozenset(compared.absent))
    if history.whole and unread:
        known.nodes.update(graph)
        known.changes.update(compared.changes)
    return history


def read_times(objects: Objects, commits: Collection[str]) -> Iterator[tuple[str, int, int]]:
    """Yield each commit with the times at which it says that it was authored and committed."""
    for name, kind, data in objects.read(commits):
        stated = _TIMES.match(data, _header(name, kind, data).end())
        assert stated  # every part of the pattern is optional
        yield name, int(stated[1] or 0), int(stated[2] or 0)


def _header(oid: str, kind: bytes, data: bytes) -> re.Match[bytes]:
    """Return the lines of a commit that name its tree and its parents."""
    header = _TREE_AND_PARENTS.match(data)
    if kind != b"commit" or not header:
        raise ObjectAltered(f"git object {oid} stands where a commit should")
    return header


def _node(oid: str, kind: bytes, data: bytes) -> Node:
    tree, first, others = _header(oid, kind, data).groups()
    # Names are interned, since each is held both as a commit and as a parent.
    parents: tuple[str, ...] = (intern(first.decode()),) if first else ()
    if others:
        parents += tuple(others.decode().split()[1::2])  # parent NAME parent NAME ...
    return Node(tree.decode(), parents)


def _nodes_of(commits: Iterable[GitObject]) -> dict[str, Node]:
    return {intern(oid): _node(oid, kind, data) for oid, kind, data in commits}


def _parents_outside(children: Iterable[Node], nodes: Mapping[str, Node]) -> set[str]:
    outside = set()
    for child in children:
        for parent in child.parents:
            if parent not in nodes:
                outside.add(parent)
    return outside


def _parents_first(nodes: Mapping[str, Node], tips: list[str]) -> dict[str, Node]:
    """Return the commits that the tips reach, each after all its parents."""
    ordered: dict[str, Node] = {}
    stack = [tip for tip in reversed(tips) if tip in nodes]
    while stack:
        node = nodes[stack[-1]]
        for parent in node.parents:
            if parent not in ordered and parent in nodes:
                stack.append(parent)
                break
        else:
            ordered[stack.pop()] = node
    return ordered


def _pairs_of_trees(graph: Mapping[str, Node], commits: list[Node]) -> list[Pair]:
    """Return each commit's tree with each parent's, newest first, as packs are quick to read so.

    A commit whose parent is not here, or that has none, is compared with nothing.
    """
    pairs = []
    for tree, parents in reversed(commits):
        if not parents:
            pairs.append((NO_TREE, tree))
        for parent in parents:
            pairs.append((graph[parent].tree if parent in graph else NO_TREE, tree))
    return pairs


def _add_times(
    objects: Objects, commits: dict[str, Commit], times: dict[str, tuple[int, int]]
) -> None:
    """Fill in the commits' times. Few commits are kept, so reading those again costs little."""
    undated = [name for name in commits if name not in times]
    for name, authored, committed in read_times(objects, undated):
        times[name] = (authored, committed)
    for name, commit in commits.items():
        commits[name] = Commit(commit.parents, commit.changes, *times[name])
