"""Every file that a repository ever held, from one walk that serves all its studies."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable

from prereg.audits.history import NewFile, Reading, reading_of
from prereg.audits.moves import unedited_moves
from prereg.audits.roles import Roles
from prereg.git.graph import Node
from prereg.git.objects import Objects
from prereg.model.history import Change, Commit, History


class Inventory:
    """The files of a revision's history, and each study's own part of that history.

    A commit's `step` is its place in a list that has parents first. Steps help to choose a
    study's files. They never decide an order, which is the business of the rules.
    """

    def __init__(
        self, objects: Objects, graph: dict[str, Node], history: History, revision: str
    ) -> None:
        self.objects = objects
        self.graph = graph
        self.history = history
        self.revision = revision
        self.scope = history.at_or_before([revision])
        self.step = {name: step for step, name in enumerate(history.commits)}
        self.current = history.files_at(revision) if history.commits else {}

        self.versions: dict[str, list[NewFile]] = {}  # by path, the earliest first
        self.moved_from: dict[str, str] = {}
        self._changes: dict[str, list[tuple[str, int, Change]]] = {}  # with commit and parent
        self._commits_with: dict[str, list[str]] = {}  # by object
        for name, commit in history.commits.items():
            self._index(name, commit)
        self._paths = sorted(self._changes)
        self._line_of = _lines(history)
        self._line_starts = set(self._line_of.values())

    def _index(self, name: str, commit: Commit) -> None:
        for parent, changes in enumerate(commit.changes):
            for change in changes:
                self._changes.setdefault(change.path, []).append((name, parent, change))
        if name not in self.scope:
            return
        for path, entry in commit.introduced():
            self.versions.setdefault(path, []).append(NewFile(name, path, entry))
            self._commits_with.setdefault(entry.oid, []).append(name)
        if len(commit.parents) == 1:
            self.moved_from.update(unedited_moves(commit.changes[0]))

    def under(self, start: str) -> list[str]:
        """Return the paths that begin with this text, on any ref."""
        first = bisect_left(self._paths, start)
        return self._paths[first : bisect_left(self._paths, start + "\U0010ffff")]

    def paths_of(self, path: str) -> list[str]:
        """Return a path, and then those from which its file was moved unedited."""
        paths = [path]
        while paths[-1] in self.moved_from and self.moved_from[paths[-1]] not in paths:
            paths.append(self.moved_from[paths[-1]])
        return paths

    def arrival(self, path: str) -> int:
        """Return the step at which a file first came, at this path or at an earlier one."""
        return min(self.step[self.versions[each][0].commit] for each in self.paths_of(path))

    def first_step_with(self, oid: str) -> int:
        """Return the step at which some content first came, at any path."""
        return self.step[self._commits_with[oid][0]]

    def commits_that_add_or_remove(self, path: str) -> list[str]:
        """Return the commits of the revision's history in which a path comes or goes."""
        commits = []
        for name, parent, change in self._changes[path]:
            if parent == 0 and name in self.scope and not (change.old and change.new):
                commits.append(name)
        return commits

    def sizes_of_earlier_content(
        self, anchors: Collection[str], oids: Iterable[str]
    ) -> dict[str, int]:
        """Return the size of each of these objects that the anchors' history holds."""
        last = max(self.step[anchor] for anchor in anchors)
        suspects = [oid for oid in oids if self.first_step_with(oid) <= last]
        earlier = self.history.at_or_before(anchors) if suspects else set()
        found = [oid for oid in suspects if not earlier.isdisjoint(self._commits_with[oid])]
        return self.objects.sizes(found)

    def reading(self, roles: Roles, paths: Iterable[str], tagged: str) -> Reading:
        """Return what a walk that watched only these paths would have read."""
        keep = {self.revision, tagged} - {""}
        history = self._narrowed(paths, keep)
        return reading_of(self.graph, history, roles, revision=self.revision, tagged=tagged)

    def _narrowed(self, paths: Iterable[str], keep: set[str]) -> History:
        """Return the history of some paths. Its cost does not grow with other commits on a line."""
        changes: dict[str, list[list[Change]]] = {}
        for path in sorted(paths):
            for name, parent, change in self._changes[path]:
                if name not in changes:
                    changes[name] = [[] for _ in self.history.commits[name].changes]
                changes[name][parent].append(change)

        commits = {}
        latest: dict[str, str] = {}  # for each line, the nearest commit that was kept
        for name in sorted(self._line_starts | keep | changes.keys(), key=self.step.__getitem__):
            commit = self.history.commits[name]
            parents = tuple(latest[self._line_of[parent]] for parent in commit.parents)
            own = changes.get(name) or [[] for _ in commit.changes]
            if len(set(parents)) == 1 and not own[0] and name not in keep:
                latest[self._line_of[name]] = parents[0]
            else:
                latest[self._line_of[name]] = name
                commits[name] = commit._replace(parents=parents, changes=tuple(map(tuple, own)))
        return self.history._replace(commits=commits)


def _lines(history: History) -> dict[str, str]:
    """Return, for each commit, the start of its line: a run of commits with no fork or merge."""
    children: Counter[str] = Counter()
    for commit in history.commits.values():
        children.update(commit.parents)
    line_of: dict[str, str] = {}
    for name, commit in history.commits.items():
        continues = len(commit.parents) == 1 and children[commit.parents[0]] == 1
        line_of[name] = line_of[commit.parents[0]] if continues else name
    return line_of
