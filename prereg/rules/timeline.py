"""Where each commit stands in relation to a study's events. Every rule reads this."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from functools import cached_property

from prereg.model.evidence import Event, Evidence, Introduction, versions_of
from prereg.model.findings import Finding
from prereg.model.history import Commit, Files
from prereg.model.ledger import AMENDMENT, FREEZE, SEAL, UNBLIND, ledger_path, storable


class Timeline:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.history = history = evidence.history
        self.audited = history.at_or_before([evidence.revision])
        self.events = [event for event in evidence.events if event.anchors & self.audited]
        self.freeze = next(
            (event for event in evidence.events if event.record.event == FREEZE), None
        )
        self.anchors = self.freeze.anchors if self.freeze else frozenset()
        self.after_freeze = history.after(self.anchors)
        # One bit for each event, so that two passes over history place every commit against all of them.
        self._bit = {
            event.fingerprint: 1 << position for position, event in enumerate(evidence.events)
        }
        self._anchored: dict[str, int] = {}
        for event in evidence.events:
            for name in event.anchors:
                self._anchored[name] = self._anchored.get(name, 0) | self._bit[event.fingerprint]
        self._behind = history.marks_behind(self._anchored)

    @cached_property
    def _ahead(self) -> dict[str, int]:
        return self.history.marks_ahead(self._anchored)

    def follows(self, commit: str, event: Event) -> bool:
        """Whether it strictly descends from an anchor of the event."""
        return bool(self._behind.get(commit, 0) & self._bit[event.fingerprint])

    def precedes(self, commit: str, event: Event) -> bool:
        """Whether it is an anchor of the event, or an ancestor of one."""
        return bool(self._ahead.get(commit, 0) & self._bit[event.fingerprint])

    @cached_property
    def latest(self) -> dict[str, Event]:
        """For each commit from the freeze on, the last event that it holds."""
        held = ((name, bits | self._anchored.get(name, 0)) for name, bits in self._behind.items())
        return {name: self.evidence.events[bits.bit_length() - 1] for name, bits in held if bits}

    def seal_over(self, commit: str) -> Event | None:
        """The seal or unblinding that was in force when this commit was made."""
        bits = self._behind[commit]
        event = self.evidence.events[bits.bit_length() - 1] if bits else None
        return event if event and event.record.event in (SEAL, UNBLIND) else None

    def in_order(self, event: Event) -> tuple[list[Introduction], list[Introduction]]:
        """The introductions that come after an event, and those that cannot be shown to.

        One in a squash commit is in neither list if the commits that were squashed still show it after the event.
        """
        ordered: list[Introduction] = []
        rest: list[Introduction] = []
        for one in self.evidence.introductions:
            (ordered if self.follows(one.commit, event) else rest).append(one)
        excused = self._originals(event, ordered)[1]
        return ordered, [one for one in rest if one not in excused]

    def _originals(
        self, event: Event, ordered: list[Introduction]
    ) -> tuple[list[str], set[Introduction]]:
        """Commits that show in order what squash commits bring with the event, and the introductions so shown."""
        squashes = event.anchors - {tagged_commit(event)}
        squashed = [one for one in self.evidence.introductions if one.commit in squashes]
        later = self.history.after(
            one.commit for one in squashed
        )  # moving a file away and back proves nothing
        shown = {(one.path, one.oid) for one in ordered if one.commit not in later}
        excused = {one for one in squashed if (one.path, one.oid) in shown}
        wanted = {(one.path, one.oid) for one in excused if one.commit in self.audited}
        return [
            one.commit
            for one in ordered
            if (one.path, one.oid) in wanted and one.commit not in later
        ], excused

    @cached_property
    def scope(self) -> set[str]:
        """The audited history, and the original commits that it relies on after a rebase or a squash."""
        ordered = [one for one in self.evidence.introductions if one.commit in self.after_freeze]
        originals = self._originals(self.freeze, ordered)[0] if self.freeze else []
        return self.history.at_or_before(
            [self.evidence.revision, *map(tagged_commit, self.events), *originals]
        )

    def commits_in_scope(self) -> Iterator[tuple[str, Commit]]:
        return (
            (name, commit) for name, commit in self.history.commits.items() if name in self.scope
        )

    @cached_property
    def added_to_ledger(self) -> list[tuple[str, str, str]]:
        """Each commit that creates a ledger file, with the file's name and object. Pointers count as outcomes."""
        folder, found = ledger_path(self.evidence.id), []
        for name, commit in self.history.commits.items():
            created = [
                {
                    (path, new.oid)
                    for path, old, new in changes
                    if new and not old and path.startswith(folder)
                }
                for changes in commit.changes
            ]
            found += [
                (name, path.removeprefix(folder), oid)
                for path, oid in sorted(set.intersection(*created))
            ]
        return [one for one in found if not one[1].startswith("external/")]

    def registration(self, event: Event) -> Event:
        """The freeze or amendment whose protocol is in force at an event."""
        earlier = [one for one in self.evidence.events if one.record.number <= event.record.number]
        return next(
            (one for one in reversed(earlier) if one.record.event in (FREEZE, AMENDMENT)), event
        )

    @cached_property
    def frozen_digests(self) -> set[str]:
        registrations = (one for one in self.events if one.record.event in (FREEZE, AMENDMENT))
        return {digest for event in registrations for digest in (event.manifest or {}).values()}

    def binds(self, event: Event) -> Callable[[str], bool]:
        """Which paths an event's manifest must cover."""
        study = event.study
        assert study
        if event.record.event in (FREEZE, AMENDMENT):
            return study.is_frozen
        versions = versions_of(
            one for one in self.evidence.events if one.record.number <= event.record.number
        )
        return lambda path: (
            study.is_frozen(path)
            or study.is_report(path)
            or any(version.is_outcome(path) for version in versions)
        )

    def differences(self, event: Event, files: Files) -> dict[str, str]:
        """Each path at which these files depart from an event's manifest, with the object that is there instead."""
        if event.manifest is None or event.study is None:
            return {}
        binds = self.binds(event)
        held = {
            path: entry.oid for path, entry in files.items() if not entry.is_link and binds(path)
        }
        return {
            path: held.get(path, "")
            for path in sorted(held.keys() | event.manifest.keys())
            if path not in held
            or path not in event.manifest
            or self.evidence.differs(held[path], event.manifest[path])
        }

    @cached_property
    def _declared(self) -> dict[tuple[str, str], list[tuple[Event, str]]]:
        found: dict[tuple[str, str], list[tuple[Event, str]]] = {}
        for event in self.events:
            for one in event.record.declares if event.record.event == AMENDMENT else ():
                found.setdefault((one.code, one.path), []).append((event, one.content))
        return found

    def is_declared(self, finding: Finding) -> bool:
        """Whether an amendment lists it, and either follows its commit or names its very content from aside."""
        return finding.declarable and any(
            amendment.record.number > finding.since
            and not self.follows(finding.commit, amendment)
            and (self.precedes(finding.commit, amendment) or content == finding.content)
            for amendment, content in self._declared.get((finding.code, storable(finding.path)), ())
        )


def tagged_commit(event: Event) -> str:
    """The commit on which the event was made, or "" if its tag is missing or elsewhere."""
    tag = event.tag
    return tag.commit if tag and tag.parents == (event.record.parent,) else ""


def restore_command(source: Event | str, path: str) -> str:
    """Brings a path back as an event or a commit has it. Both may be a stranger's text, so both are quoted."""
    if isinstance(source, Event):
        source = (
            source.record.tag if tagged_commit(source) else short(min(source.anchors, default=""))
        )
    return shlex.join(
        ["git", "restore", f"--source={source}", "--staged", "--worktree", f":(top,literal){path}"]
    )


def short(commit: str) -> str:
    return commit[:10]
