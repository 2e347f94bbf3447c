"""Finds the amendments that declare a rewrite of history, and what each lets a push remove."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property

from prereg.checkout.cases import case_of
from prereg.evidence.ledgers import Ledgers
from prereg.evidence.survey import Survey
from prereg.git.objects import Objects
from prereg.rules.case import Case
from prereg.rules.signatures import tags_are_signed_by_listed_keys


class Rewrites:
    """Those amendments among the remote's `refs` after a push, which creates those in `created`."""

    def __init__(self, objects: Objects, refs: Mapping[str, str], created: Collection[str]) -> None:
        self._objects = objects
        self._refs = refs
        self._created = created

    @property
    def is_declared(self) -> bool:
        """Return True if there is such an amendment, whenever it came."""
        return bool(self._cases)

    @property
    def is_arriving(self) -> bool:
        """Return True if such an amendment comes with the push."""
        return any(self._arrives(case) for case in self._cases)

    def keeps_tag(self, ref: str) -> bool:
        """Return True if a ledger keeps this tag, so that its ref may go."""
        for case in self._cases:
            for event in case.timeline.events:
                if event.tag and event.tag.is_kept and ref == f"refs/tags/{event.name}":
                    return True
        return False

    def answers_for(self, old: Case) -> bool:
        """Return True if the study at a ref may lose content.

        It may if its amendment comes with the push, or if the ref is left over from before one.
        """
        held = {event.fingerprint for event in old.timeline.events}
        last_change = old.history.commits[old.evidence.revision].committed
        for case in self._cases:
            amendment = case.timeline.events[-1]
            if case.evidence.id != old.evidence.id or amendment.fingerprint in held:
                continue
            if self._arrives(case) or last_change <= amendment.record.time:
                return True
        return False

    def _arrives(self, case: Case) -> bool:
        return f"refs/tags/{case.timeline.events[-1].name}" in self._created

    @cached_property
    def _cases(self) -> list[Case]:
        """Return the study as it stands at each of the amendments, if listed keys signed it."""
        cases = []
        for study, ledger in Ledgers(self._objects, self._refs, revision="").by_study.items():
            for event in ledger.events:
                if not event.declares_rewrite or not event.commit:
                    continue
                case = case_of(Survey(self._objects, self._refs, event.commit, [study]), study)
                if case.timeline.events and _is_signed_by_listed_keys(case):
                    cases.append(case)
        return cases


def _is_signed_by_listed_keys(case: Case) -> bool:
    """Return False also if that is only in doubt, since anyone can sign with `--new-signer`."""
    return not list(tags_are_signed_by_listed_keys(case))
