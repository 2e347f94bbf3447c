"""All that a rule is given: the timeline, and the content that was read for it."""

from __future__ import annotations

from prereg.model.evidence import Content
from prereg.model.exposure import Exposures
from prereg.model.findings import FETCH_OBJECTS, Finding, finding
from prereg.model.ledger import RECORD_NAME
from prereg.model.rows import RowAnswers
from prereg.rules.declarations import Declarations
from prereg.rules.timeline import Timeline

_NO_ROWS = RowAnswers()
_NO_EXPOSURES = Exposures()


class Case:
    """One study at one revision, ready to be judged. Nothing in it changes once it is made."""

    def __init__(
        self,
        timeline: Timeline,
        content: Content,
        rows: RowAnswers = _NO_ROWS,
        exposures: Exposures = _NO_EXPOSURES,
    ) -> None:
        self.timeline = timeline
        self.evidence = timeline.evidence
        self.history = timeline.history
        self.content = content
        self.rows = rows
        self.exposures = exposures
        self.declarations = Declarations(timeline)
        self.standing = timeline.standing
        # What could not be read, and why.
        self.defects = (*self.evidence.defects, *content.defects, *self._absent_objects())

    @property
    def is_draft(self) -> bool:
        """Return True if there is no sign of a freeze, not even an unreadable one."""
        return not self.evidence.events and not self.defects

    @property
    def lacks_a_record(self) -> bool:
        """Return True if a record was not fetched or is too new, so its words are unknown here."""
        for defect in self.defects:
            name = defect.path.rpartition("/")[2]
            if defect.verdict == "incomplete" and RECORD_NAME.fullmatch(name):
                return True
        return False

    def _absent_objects(self) -> list[Finding]:
        absent = (
            self.evidence.absent | self.content.absent | self.rows.absent | self.exposures.absent
        )
        is_explained = self.history.shallow and not self.history.damaged
        if not absent or is_explained:
            return []
        message = f"{len(absent)} git object(s) that the check needs are not here"
        return [finding("history-shallow", message, hint=FETCH_OBJECTS)]
