"""Tells which branches of a push need an audit of their own.

Most branches of `git push --all` hold only other work, on top of a commit that is published or
that another pushed branch holds. They show no study in a new state. What their commits hold at
other paths, such as true labels, is found in the audit of any branch with the same ledger.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from prereg.evidence.ledgers import study_of_record
from prereg.evidence.survey import Survey
from prereg.model.history import Change
from prereg.model.study_file import in_ledger


class Update(NamedTuple):
    """What a push does to one ref of the remote."""

    ref: str
    old: str  # "" if the ref is new
    new: str  # "" if it is deleted


class _State(NamedTuple):
    """The last commits, along first parents, that changed something of the studies."""

    files: str  # any of their files
    ledger: str  # a record, or another file at the top of a ledger


class PushedBranches:
    """The branches of one push, in a survey of the remote as it would be afterwards."""

    def __init__(self, survey: Survey, published_tips: Iterable[str]) -> None:
        self._graph = survey.graph
        # The survey watches only the paths of the records that it has read.
        is_complete = survey.history.whole and _knows_every_record(survey)
        self._states = _states_of(survey) if is_complete else {}
        self._published: set[str] = set()
        self._add_history(self._published, published_tips)

    def adds_only_other_work(self, update: Update) -> bool:
        """Return True if a branch loses no commit, and has the studies as they are published."""
        return self._is_covered(update, self._published)

    def to_audit(self, first: Update, others: Sequence[Update]) -> list[Update]:
        """Return the first branch, and those of the others whose audit could show more."""
        if not self._states:
            return [first, *others]
        position = {commit: number for number, commit in enumerate(self._graph)}
        descendants_first = sorted(others, key=lambda update: -position.get(update.new, 0))
        chosen = []
        covered = set(self._published)
        ledgers = set()
        for update in (first, *descendants_first):
            state = self._states.get(update.new)
            if state and state.ledger in ledgers and self._is_covered(update, covered):
                continue
            chosen.append(update)
            self._add_history(covered, [update.new])
            if state:
                ledgers.add(state.ledger)
        return chosen

    def _is_covered(self, update: Update, covered: set[str]) -> bool:
        state = self._states.get(update.new)
        if not state:
            return False
        if not update.old:
            return state.files in covered
        return state == self._states.get(update.old) and self._extends(update, state.files)

    def _extends(self, update: Update, base: str) -> bool:
        """Return True if the old tip is among the first parents from the new one to the base."""
        commit = update.new
        while commit not in (update.old, base):
            commit = self._graph[commit].parents[0]
        return commit == update.old

    def _add_history(self, reached: set[str], tips: Iterable[str]) -> None:
        waiting = list(tips)
        while waiting:
            commit = waiting.pop()
            if commit in self._graph and commit not in reached:
                reached.add(commit)
                waiting += self._graph[commit].parents


def _states_of(survey: Survey) -> Mapping[str, _State]:
    states: dict[str, _State] = {}
    for name, node in survey.graph.items():  # Parents come before their children.
        commit = survey.history.commits.get(name)
        changes = commit.changes[0] if commit else ()
        joins_lines = commit is not None and len(set(commit.parents)) > 1
        if not node.parents or any(map(_is_at_top_of_ledger, changes)):
            states[name] = _State(files=name, ledger=name)
        elif changes or joins_lines:
            states[name] = states[node.parents[0]]._replace(files=name)
        else:
            states[name] = states[node.parents[0]]
    return states


def _is_at_top_of_ledger(change: Change) -> bool:
    return in_ledger(change.path) and change.path.count("/") == 2


def _knows_every_record(survey: Survey) -> bool:
    known: set[str] = set()
    for ledger in survey.ledgers.by_study.values():
        known.update(event.blob for event in ledger.events if event.study or not event.registers)
    for commit in survey.history.commits.values():
        for path, _, new in commit.changes[0]:
            if new and study_of_record(path) and new.oid not in known:
                return False
    return True
