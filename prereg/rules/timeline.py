"""Where each commit stands in relation to a study's events. Every rule reads this."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

from prereg.model.evidence import Event, Evidence, Introduction
from prereg.model.findings import Finding
from prereg.model.history import Commit, Files
from prereg.model.records import AMENDMENT, FREEZE, SEAL, UNBLIND, Declaration, ledger_path, storable


class Timeline:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.history = history = evidence.history
        self.audited = history.at_or_before([evidence.revision])
        self.events = [event for event in evidence.events if event.anchors & self.audited]
        self.freeze = next((event for event in evidence.events if event.record.event == FREEZE), None)
        self.anchors = self.freeze.anchors if self.freeze else frozenset()
        self.after_freeze = history.after(self.anchors)

    def in_order(self, event: Event) -> tuple[list[Introduction], list[Introduction]]:
        """The introductions that come after an event, and those that cannot be shown to.

        A squash commit that brings the event and an outcome together is in neither list if some other commit
        still shows that outcome after the event.
        """
        after = self.after_freeze if event is self.freeze else self.history.after(event.anchors)
        ordered = [one for one in self.evidence.introductions if one.commit in after]
        shown = {(one.path, one.oid) for one in ordered}
        squashes = event.anchors - {tagged_commit(event)}
        return ordered, [
            one
            for one in self.evidence.introductions
            if one.commit not in after and not (one.commit in squashes and (one.path, one.oid) in shown)
        ]

    @cached_property
    def scope(self) -> set[str]:
        """The audited history, and the original commits that it relies on after a rebase or a squash."""
        introductions = self.evidence.introductions
        squashes = self.anchors & self.audited
        squashed = {(one.path, one.oid) for one in introductions if one.commit in squashes}
        originals = [
            one.commit for one in introductions if one.commit in self.after_freeze and (one.path, one.oid) in squashed
        ]
        return self.history.at_or_before([self.evidence.revision, *map(tagged_commit, self.events), *originals])

    def commits_in_scope(self) -> Iterator[tuple[str, Commit]]:
        return ((name, commit) for name, commit in self.history.commits.items() if name in self.scope)

    @cached_property
    def latest(self) -> dict[str, Event]:
        """For each commit from the freeze on, the last event that it holds."""
        return {name: event for event in self.evidence.events for name in self.history.at_or_after(event.anchors)}

    @cached_property
    def added_to_ledger(self) -> list[tuple[str, str, str]]:
        """Each commit that creates a ledger file, with the file's name and object. Pointers count as outcomes."""
        folder, found = ledger_path(self.evidence.id), []
        for name, commit in self.history.commits.items():
            created = [
                {(path, new.oid) for path, old, new in changes if new and not old and path.startswith(folder)}
                for changes in commit.changes
            ]
            found += [(name, path.removeprefix(folder), oid) for path, oid in sorted(set.intersection(*created))]
        return [one for one in found if not one[1].startswith("external/")]

    def is_sealed_at(self, commit: str) -> bool:
        return commit in self.latest and self.latest[commit].record.event in (SEAL, UNBLIND)

    def registration(self, event: Event) -> Event:
        """The freeze or amendment whose protocol is in force at an event."""
        earlier = [one for one in self.evidence.events if one.record.number <= event.record.number]
        return next((one for one in reversed(earlier) if one.record.event in (FREEZE, AMENDMENT)), event)

    def binds(self, event: Event) -> Callable[[str], bool]:
        """Which paths an event's manifest must cover."""
        study = event.study
        assert study
        if event.record.event in (FREEZE, AMENDMENT):
            return study.is_frozen
        versions = [one.study for one in self.evidence.events if one.study and one.record.number <= event.record.number]
        return lambda path: (
            study.is_frozen(path) or study.is_report(path) or any(version.is_outcome(path) for version in versions)
        )

    def differences(self, event: Event, files: Files) -> dict[str, str]:
        """Each path at which these files depart from an event's manifest, with the object that is there instead."""
        if event.manifest is None or event.study is None:
            return {}
        binds = self.binds(event)
        held = {path: entry.oid for path, entry in files.items() if not entry.is_link and binds(path)}
        return {
            path: held.get(path, "")
            for path in sorted(held.keys() | event.manifest.keys())
            if path not in held or path not in event.manifest or self.evidence.differs(held[path], event.manifest[path])
        }

    @cached_property
    def _declared(self) -> dict[tuple[str, str], list[tuple[int, Declaration, set[str], set[str]]]]:
        found: dict[tuple[str, str], list[tuple[int, Declaration, set[str], set[str]]]] = {}
        for event in self.events:
            if event.record.event == AMENDMENT and event.record.declares:
                before, after = self.history.at_or_before(event.anchors), self.history.after(event.anchors)
                for one in event.record.declares:
                    found.setdefault((one.code, one.path), []).append((event.record.number, one, before, after))
        return found

    def is_declared(self, finding: Finding) -> bool:
        """Whether an amendment lists it, and either follows its commit or names its very content from aside."""
        return finding.declarable and any(
            number > finding.since
            and finding.commit not in after
            and (finding.commit in before or declared.content == finding.content)
            for number, declared, before, after in self._declared.get((finding.code, storable(finding.path)), ())
        )


def tagged_commit(event: Event) -> str:
    """The commit on which the event was made, or "" if its tag is missing or elsewhere."""
    tag = event.tag
    return tag.commit if tag and tag.parents == (event.record.parent,) else ""


def short(commit: str) -> str:
    return commit[:10]
