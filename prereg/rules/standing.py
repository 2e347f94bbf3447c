"""Where a study stands after some events. Every command, hook and report asks here."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from prereg.model.evidence import Event
from prereg.model.ledger import SEAL, UNBLIND, WITHDRAWAL, Receipt
from prereg.model.stages import LabelKind, Stage
from prereg.model.study_file import StudyFile

# Whether the last analysis is the one that the study would get now, and if not, why not.
RunState = Literal["never-run", "other-labels", "other-inputs", "current"]


class Standing(NamedTuple):
    """How far a study has come."""

    last: Event | None  # None for a draft
    study: StudyFile | None  # the study file in force, if there is one and it could be read
    is_blinded: bool  # the freeze committed to a mapping
    is_revealed: bool  # an unblinding has made that mapping public

    @property
    def stage(self) -> Stage:
        """Return the one word for where the study stands."""
        if not self.last:
            return "draft"
        if self.is_withdrawn:
            return "withdrawn"
        if self.is_revealed:
            return "unblinded"
        return "sealed" if self.last.kind == SEAL else "frozen"

    @property
    def is_blind(self) -> bool:
        """Return True while the meaning of the codes must stay hidden."""
        return self.is_blinded and not self.is_revealed

    @property
    def is_open(self) -> bool:
        """Return True if outcomes may be added: the last event is a freeze or an amendment."""
        return self.last is not None and self.last.registers

    @property
    def is_sealed(self) -> bool:
        """Return True if only an amendment can reopen the study."""
        return self.last is not None and self.last.seals

    @property
    def awaits_unblinding(self) -> bool:
        """Return True if the blind report is sealed, so that the mapping may be revealed."""
        return self.is_blind and self.stage == "sealed"

    @property
    def owes_final_analysis(self) -> bool:
        """Return True if the mapping is out, and the analysis of true labels is not sealed yet."""
        just_revealed = self.last is not None and self.last.kind == UNBLIND
        return just_revealed and self.study is not None and self.study.has_analysis

    @property
    def is_finished(self) -> bool:
        """Return True if the results are sealed, with true labels."""
        return self.is_sealed and not self.is_blind and not self.owes_final_analysis

    @property
    def is_withdrawn(self) -> bool:
        """Return True if the authors have given the study up. No event can follow that."""
        return self.last is not None and self.last.kind == WITHDRAWAL

    @property
    def has_ended(self) -> bool:
        """Return True if the study is judged as it stood at its last event."""
        return self.is_finished or self.is_withdrawn

    @property
    def labels(self) -> LabelKind:
        """Return what an analysis may now see in the blinded columns."""
        if not self.is_blinded:
            return "open"
        return "true" if self.is_revealed else "dummy"

    def state_of(self, run: Receipt, inputs: str) -> RunState:
        """Return whether a run is current. `inputs` is the digest of what one would read now."""
        if run.labels != self.labels:
            return "other-labels"
        return "current" if run.inputs == inputs else "other-inputs"


def standing_after(events: Sequence[Event]) -> Standing:
    """Return where a study stands once these events, from its freeze on, have happened."""
    if not events:
        return Standing(last=None, study=None, is_blinded=False, is_revealed=False)
    binding = [event for event in events if event.kind != WITHDRAWAL]
    return Standing(
        last=events[-1],
        study=binding[-1].study if binding else None,
        is_blinded=bool(events[0].record.commitment),
        is_revealed=any(event.kind == UNBLIND for event in events),
    )


def last_run(receipts: Iterable[Receipt]) -> Receipt | None:
    """Return the latest of these runs. Co-authors can each make one with the same number."""
    return max(receipts, key=lambda receipt: (receipt.number, receipt.time), default=None)
