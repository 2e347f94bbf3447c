"""Compares the files of a commit with what an event's manifest binds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from prereg.model.evidence import Content, Event, versions_of
from prereg.model.history import Files
from prereg.model.study_file import StudyFile, is_unread_litter
from prereg.rules.timeline import Timeline


class Difference(NamedTuple):
    """A path at which a commit departs from a manifest."""

    path: str
    oid: str  # what the commit has there; "" for nothing
    how: Literal["missing", "new", "changed"]


class Comparison(NamedTuple):
    """A manifest, and the files that ought to match it."""

    manifest: Mapping[str, str]
    held: Mapping[str, str]  # the object at each path that the manifest must cover

    def objects_to_hash(self) -> list[str]:
        """Return the objects whose digests `differences` needs."""
        return [oid for path, oid in self.held.items() if path in self.manifest]

    def differences(self, content: Content) -> list[Difference]:
        """Return each path at which the files depart from the manifest, sorted."""
        differences = []
        for path in sorted(self.held.keys() | self.manifest.keys()):
            if path not in self.held:
                differences.append(Difference(path, "", "missing"))
            elif path not in self.manifest:
                differences.append(Difference(path, self.held[path], "new"))
            elif content.differs(self.held[path], self.manifest[path]):
                differences.append(Difference(path, self.held[path], "changed"))
        return differences


def compare(timeline: Timeline, event: Event, files: Files) -> Comparison:
    """Set these files beside an event's manifest. A record that is unreadable binds nothing.

    Every event binds the frozen files. A seal or an unblinding also binds the report, and the
    outcomes under every version of the study file so far. A link binds nothing.
    """
    study = event.study
    if event.manifest is None or study is None:
        return Comparison({}, {})
    versions = versions_of(timeline.events_until(event))

    def is_sealed(path: str) -> bool:
        return study.is_report(path) or any(version.is_outcome(path) for version in versions)

    held = {}
    for path, entry in files.items():
        is_bound = study.is_frozen(path) or (event.seals and is_sealed(path))
        if is_bound and not entry.is_link:
            held[path] = entry.oid
    return Comparison(without_litter(study, event.manifest), without_litter(study, held))


def without_litter(study: StudyFile, files: Mapping[str, str]) -> dict[str, str]:
    """Return the files without those, such as `.DS_Store`, on which no result can depend."""
    kept = {}
    for path, content in files.items():
        if not is_unread_litter(path) or study.is_frozen(path):
            kept[path] = content
    return kept
