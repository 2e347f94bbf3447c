"""Where each commit stands in relation to a study's events. It is all worked out from ancestry."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from prereg.model.evidence import Event, Evidence, Introduction
from prereg.model.history import Commit, Files
from prereg.model.ledger import FREEZE, WITHDRAWAL, ledger_path
from prereg.model.study_file import StudyFile
from prereg.rules.standing import Standing, standing_after


class Addition(NamedTuple):
    """A commit that creates a file in the study's ledger."""

    commit: str
    name: str  # the file's name inside the study's ledger folder
    oid: str


class Timeline:
    """A study's evidence, with every commit placed against every event.

    Three sets of commits recur in the rules:

    - `history` has every commit on any ref.
    - `audited` has those that the audited revision descends from.
    - `scope` adds the originals that the audited history relies on after a rebase or a squash.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.history = evidence.history
        self.audited = self.history.at_or_before([evidence.revision])
        # The events in the audited history. `evidence.events` also has those on other refs.
        self.events = [event for event in evidence.events if self.holds(event)]
        self.standing = standing_after(self.events)
        self.freeze = next((event for event in evidence.events if event.kind == FREEZE), None)
        self.after_freeze = self.history.after(self.freeze.anchors if self.freeze else ())

        # Each event gets one bit, so that two passes over history place all commits against all.
        self._bit: dict[str, int] = {}
        self._anchored: dict[str, int] = {}
        for position, event in enumerate(evidence.events):
            bit = 1 << position
            self._bit[event.fingerprint] = bit
            for anchor in event.anchors:
                self._anchored[anchor] = self._anchored.get(anchor, 0) | bit
        self._behind = self.history.marks_behind(self._anchored)

    def holds(self, event: Event) -> bool:
        """Return True if the event is in the audited history."""
        return not event.anchors.isdisjoint(self.audited)

    def follows(self, commit: str, event: Event) -> bool:
        """Return True if the commit strictly descends from an anchor of the event."""
        return bool(self._behind.get(commit, 0) & self._bit[event.fingerprint])

    def precedes(self, commit: str, event: Event) -> bool:
        """Return True if the commit is an anchor of the event, or an ancestor of one."""
        return bool(self._ahead.get(commit, 0) & self._bit[event.fingerprint])

    def last_event_in(self, commit: str) -> Event | None:
        """Return the last event that a commit holds, counting one that the commit itself adds."""
        return self._last_of(self._behind.get(commit, 0) | self._anchored.get(commit, 0))

    def is_under_seal(self, commit: str) -> bool:
        """Return True if the study was sealed when this commit was made."""
        event = self._last_of(self._behind[commit])
        return event is not None and event.seals

    def study_in(self, commit: str) -> StudyFile | None:
        """Return the study file that is in force in a commit."""
        event = self.last_event_in(commit)
        return event.study if event else None

    def is_after_the_end(self, commit: str) -> bool:
        """Return True if a commit is later work, for which a finished study need not answer.

        That is any commit outside the history of a finishing seal or a withdrawal, until an
        amendment reopens the study.
        """
        for end, reopening in self._endings:
            is_reopened = reopening and (
                commit in reopening.anchors or self.follows(commit, reopening)
            )
            if not self.precedes(commit, end) and not is_reopened:
                return True
        return False

    @cached_property
    def final_files(self) -> Files:
        """Return the files on which the results rest: those at the end, or else the revision's."""
        last = self.standing.last
        if last and self.standing.has_ended and last.commit in self.evidence.files:
            return self.evidence.files[last.commit]
        return self.evidence.current

    def analysed_among(self, files: Files) -> Files:
        """Return those of the files on which the results may depend, by the study file in force."""
        if not self.evidence.versions:
            return {}
        return {path: entry for path, entry in files.items() if self._is_analysed(path)}

    @cached_property
    def _is_analysed(self) -> Callable[[str], bool]:
        return cache(self.evidence.versions[-1].analyses)

    def events_until(self, event: Event) -> list[Event]:
        """Return the chain up to this event, and including it."""
        number = event.record.number
        return [other for other in self.evidence.events if other.record.number <= number]

    def standing_at(self, event: Event) -> Standing:
        """Return where the study stood just after an event."""
        return standing_after(self.events_until(event))

    def registration(self, event: Event) -> Event:
        """Return the freeze or amendment whose protocol is in force at an event."""
        registrations = [other for other in self.events_until(event) if other.registers]
        return registrations[-1] if registrations else event

    def outcomes_after(self, event: Event) -> list[Introduction]:
        """Return the introductions that strictly descend from an event."""
        introductions = self.evidence.introductions
        return [outcome for outcome in introductions if self.follows(outcome.commit, event)]

    def outcomes_not_after(self, event: Event) -> list[Introduction]:
        """Return the introductions that cannot be shown to come after an event.

        One in a squash commit is left out while the squashed commits still show it in order.
        So is a later copy of one that is in order, on a branch such as gh-pages.
        """
        excused = self._squashed_in_order(event)
        commits = self.history.commits
        first_dated: dict[str, int] = {}
        for commit, _, oid in self.outcomes_after(event):
            authored = max(commits[commit].authored, event.record.time)
            first_dated[oid] = min(authored, first_dated.get(oid, authored))

        unordered = []
        for outcome in self.evidence.introductions:
            if self.follows(outcome.commit, event) or outcome in excused:
                continue
            original = first_dated.get(outcome.oid)
            is_later = original is not None and original <= commits[outcome.commit].authored
            if not is_later or outcome.commit in self.scope:
                unordered.append(outcome)
        return unordered

    @cached_property
    def scope(self) -> set[str]:
        """Return the audited history, with the original commits that it relies on."""
        tips = [self.evidence.revision]
        tips += [event.commit for event in self.events]
        squashed = self._squashed_in_order(self.freeze) if self.freeze else {}
        for outcome, originals in squashed.items():
            if outcome.commit in self.audited:
                tips += originals
        return self.history.at_or_before(tips)

    def commits_in_scope(self) -> Iterator[tuple[str, Commit]]:
        """Yield each commit in `scope` with its name, parents first."""
        for name, commit in self.history.commits.items():
            if name in self.scope:
                yield name, commit

    @cached_property
    def added_to_ledger(self) -> list[Addition]:
        """Return each creation of a ledger file, on any ref. Pointers count as outcomes instead."""
        folder = ledger_path(self.evidence.id)
        additions = []
        for name, commit in self.history.commits.items():
            for path, oid in sorted(_created_under(folder, commit)):
                if not path.startswith(folder + "external/"):
                    additions.append(Addition(name, path.removeprefix(folder), oid))
        return additions

    def count_in_ledger(self, folder: str) -> int:
        """Count a folder's files on every ref, so that a run on an unmerged branch counts too."""
        names = {addition.name for addition in self.added_to_ledger}
        return sum(name.startswith(folder) for name in names)

    @cached_property
    def _endings(self) -> list[tuple[Event, Event | None]]:
        """Return each event at which the study ended, with the one that took it up again."""
        endings = []
        for count, event in enumerate(self.events, 1):
            if not event.registers and standing_after(self.events[:count]).has_ended:
                later = [other for other in self.events[count:] if other.kind != WITHDRAWAL]
                endings.append((event, later[0] if later else None))
        return endings

    @cached_property
    def _ahead(self) -> dict[str, int]:
        return self.history.marks_ahead(self._anchored)

    def _last_of(self, bits: int) -> Event | None:
        return self.evidence.events[bits.bit_length() - 1] if bits else None

    def _squashed_in_order(self, event: Event) -> dict[Introduction, list[str]]:
        """Return each outcome squashed with an event, with the commits that still show it in order.

            freeze --- data      the original branch, which some ref still keeps
            squash               one commit with both, on the trunk

        Here `data` shows that the outcome in `squash` came after the freeze.
        """
        copies = event.anchors - {event.commit}
        squashed = [outcome for outcome in self.evidence.introductions if outcome.commit in copies]
        if not squashed:
            return {}
        # To move a file away and back again after the squash proves nothing.
        after_squash = self.history.after(outcome.commit for outcome in squashed)
        originals: dict[tuple[str, str], list[str]] = {}
        for outcome in self.outcomes_after(event):
            if outcome.commit not in after_squash:
                originals.setdefault(outcome.version, []).append(outcome.commit)
        shown = [outcome for outcome in squashed if outcome.version in originals]
        return {outcome: originals[outcome.version] for outcome in shown}


def _created_under(folder: str, commit: Commit) -> set[tuple[str, str]]:
    """Return the path and object of each file in a folder that none of the parents has."""
    against_each_parent = []
    for changes in commit.changes:
        created = set()
        for path, old, new in changes:
            if new and not old and path.startswith(folder):
                created.add((path, new.oid))
        against_each_parent.append(created)
    return set.intersection(*against_each_parent)
