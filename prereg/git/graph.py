"""The commit graph as the commits themselves state it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from sys import intern
from typing import NamedTuple

from prereg.git.objects import ObjectAltered, Objects
from prereg.git.trees import MAX_DEPTH, Watch, differences
from prereg.model.errors import Refused
from prereg.model.history import Commit, History

_COMMIT = re.compile(rb"tree [0-9a-f]{40,64}\n(?:parent [0-9a-f]{40,64}\n)*+")
_TIMES = re.compile(rb"(?:author .*> (\d{1,11}) .*\n(?:committer .*> (\d{1,11}) )?)?")
_TAG_TARGET = re.compile(rb"object ([0-9a-f]{40,64})\n")


class Node(NamedTuple):
    tree: str
    parents: tuple[str, ...]


class Target(NamedTuple):
    """Where a ref leads."""

    commit: str  # "" if it leads to a tree or a blob
    tag: bytes = b""  # the annotated tag that it names, if it does


def _head(oid: str, kind: bytes, data: bytes) -> bytes:
    """A commit's tree and parent lines."""
    parsed = _COMMIT.match(data)
    if kind != b"commit" or not parsed:
        raise ObjectAltered(f"git object {oid} stands where a commit should")
    return parsed[0]


def _node(oid: str, kind: bytes, data: bytes) -> Node:
    """Names are interned, since each is held both as a commit and as a parent."""
    words = _head(oid, kind, data).decode().split()
    parents = (intern(words[3]),) if len(words) == 4 else tuple(map(intern, words[3::2]))
    return tuple.__new__(Node, (words[1], parents))


def _with_times(objects: Objects, commits: dict[str, Commit]) -> dict[str, Commit]:
    """Few commits need them, so those few are read again."""
    for name, kind, data in objects.read(list(commits)):
        stated = _TIMES.match(data, len(_head(name, kind, data)))
        assert stated
        parents, _, changes, _ = commits[name]
        commits[name] = Commit(parents, int(stated[1] or 0), changes, int(stated[2] or 0))
    return commits


def peel(
    objects: Objects, oids: Collection[str], nodes: dict[str, Node], depth: int = 0
) -> dict[str, Target]:
    """Follow tags to commits, which are added to `nodes`. A missing object stands for itself."""
    targets = {oid: Target(oid) for oid in oids}
    tagged = {}
    for oid, kind, data in objects.read(targets):
        if kind == b"commit":
            nodes[oid] = _node(oid, kind, data)
        elif kind == b"tag" and (target := _TAG_TARGET.match(data)):
            tagged[oid] = target[1].decode(), data
        else:
            targets[oid] = Target("")
    if depth > MAX_DEPTH:
        raise Refused(
            f"the repository has tags of tags, more than {MAX_DEPTH} deep",
            "no real study does; distrust it",
        )
    inner = (
        peel(objects, {target for target, _ in tagged.values()}, nodes, depth + 1) if tagged else {}
    )
    return targets | {
        oid: Target(inner[target].commit, data) for oid, (target, data) in tagged.items()
    }


def read_graph(objects: Objects, tips: Iterable[str]) -> dict[str, Node]:
    """Every commit that the tips reach and the repository has, parents before children."""
    tips = wanted = list(dict.fromkeys(tips))
    nodes: dict[str, Node] = {}
    while wanted:
        for oid, kind, data in objects.ancestors(wanted):
            nodes[intern(oid)] = _node(oid, kind, data)
        stated = {
            name
            for _, parents in (("", tips), *nodes.values())
            for name in parents
            if name not in nodes
        }
        unlisted = {oid: _node(oid, kind, data) for oid, kind, data in objects.read(stated)}
        nodes |= unlisted
        wanted = [
            parent for node in unlisted.values() for parent in node.parents if parent not in nodes
        ]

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


def read_history(
    objects: Objects, graph: Mapping[str, Node], watch: Watch, keep: Collection[str]
) -> History:
    """What each commit did to the watched paths. Commits in `keep` stay even if they did nothing."""
    missing_before, objects.missing = objects.missing, set()
    trees = {name: node.tree for name, node in graph.items()}
    # Newest first, the order in which packs are quick to read. A commit without parents here is compared with nothing.
    nodes = reversed(list(graph.values()))
    found = differences(
        objects,
        [(trees.get(one, ""), tree) for tree, parents in nodes for one in parents or ("",)],
        watch,
    )

    damaged = bool(objects.missing)
    objects.missing |= missing_before

    commits: dict[str, Commit] = {}
    stand_in: dict[str, str] = {}
    shallow = False
    for name, (tree, parents) in graph.items():
        if (
            len(parents) == 1
            and parents[0] in trees
            and (trees[parents[0]], tree) not in found
            and name not in keep
        ):
            stand_in[name] = stand_in[parents[0]]  # by far the most common case
            continue
        present = [parent for parent in parents if parent in trees]
        shallow = shallow or len(present) < len(parents)
        changes = tuple(
            [found.get((trees.get(parent, ""), tree), ()) for parent in present or ("",)]
        )
        kept = tuple([stand_in[parent] for parent in present])
        if len(set(kept)) == 1 and not changes[0] and name not in keep:
            stand_in[name] = kept[0]
        else:
            stand_in[name], commits[name] = name, Commit(kept, 0, changes)
    return History(_with_times(objects, commits), len(graph), shallow, damaged)
