"""Which findings the amendments have declared."""

from __future__ import annotations

from prereg.model.evidence import Event
from prereg.model.findings import Finding
from prereg.model.ledger import AMENDMENT, storable
from prereg.rules.timeline import Timeline


class Declarations:
    """What the amendments in the audited history list, by code and path."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._listed: dict[tuple[str, str], list[tuple[Event, str]]] = {}
        for event in timeline.events:
            if event.kind == AMENDMENT:
                for code, path, content, _ in event.record.declares:
                    self._listed.setdefault((code, path), []).append((event, content))

    def cover(self, finding: Finding) -> bool:
        """Return True if an amendment that came after the finding lists its code and path.

        The amendment must descend from the finding's commit. If the commit is on another branch,
        the amendment must name its very content.
        """
        if not finding.declarable:
            return False
        timeline = self._timeline
        for amendment, content in self._listed.get((finding.code, storable(finding.path)), ()):
            if amendment.record.number <= finding.since:
                continue
            if timeline.follows(finding.commit, amendment):
                continue
            if timeline.precedes(finding.commit, amendment) or content == finding.content:
                return True
        return False
