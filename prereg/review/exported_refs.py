"""Chooses the refs of a deposit, so that it hides no outcome and shows no unrelated work."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from prereg.evidence.ledgers import study_of_tag
from prereg.git.graph import AUDITED_REFS, Node, audited_tips, peel, read_graph
from prereg.git.objects import Objects
from prereg.rules.case import Case


class ExportedRefs(NamedTuple):
    """What a bundle holds of a repository's refs."""

    included: dict[str, str]  # the object of each ref, by its full name in the bundle
    branch: str  # the one among them that is the bundle's HEAD
    left_out: list[str]  # the short names of the refs whose commits the bundle lacks


def refs_to_export(objects: Objects, revision: str, cases: Iterable[Case]) -> ExportedRefs:
    """Return HEAD, the studies' tags, and each ref with an unmerged commit that touches a study."""
    refs = objects.repo.refs()
    targets = peel(objects, audited_tips(refs))
    tips = [target.commit for target in targets.values() if target.commit]
    graph = read_graph(objects, [revision, *tips])
    merged = set(read_graph(objects, [revision]))
    relevant = _with_descendants(_commits_that_touch(cases) - merged, graph)

    branch = objects.repo.branch()
    if refs.get(branch) != revision:
        branch = "refs/heads/exported-revision"
        while branch in refs:  # as in a clone of an earlier deposit
            branch += "-new"
    included = {branch: revision}
    left_out = []
    for ref, oid in refs.items():
        if not ref.startswith(AUDITED_REFS):
            continue
        commit = targets[oid].commit
        is_alias = ref.endswith("/HEAD")
        if study_of_tag(ref) or (commit in relevant and not is_alias):
            # A clone of a bundle would drop remote-tracking branches.
            included[ref.replace("refs/remotes/", "refs/heads/remotes/", 1)] = oid
        elif commit not in relevant and commit not in merged:
            left_out.append(ref.split("/", 2)[2])
    return ExportedRefs(included, branch, left_out)


def _commits_that_touch(cases: Iterable[Case]) -> set[str]:
    """Return the commits that differ from each of their parents in some file of a study."""
    touching = set()
    for case in cases:
        for name, commit in case.history.commits.items():
            if all(commit.changes):
                touching.add(name)
    return touching


def _with_descendants(commits: Iterable[str], graph: Mapping[str, Node]) -> set[str]:
    reached = set(commits)
    for name, node in graph.items():  # Parents come before their children.
        if not reached.isdisjoint(node.parents):
            reached.add(name)
    return reached
