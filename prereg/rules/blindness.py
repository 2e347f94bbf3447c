"""Until the blind analysis was sealed, nothing showed the true labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from prereg.model.evidence import Event, Evidence
from prereg.model.exposure import ExposureKind, Unblinding
from prereg.model.findings import Finding, finding
from prereg.model.ledger import SEAL, UNBLIND, WITHDRAWAL
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.standing import standing_after
from prereg.rules.wording import short

_SHOWS: Mapping[ExposureKind, str] = {
    "outcome": "the outcome {path} holds true labels",
    "path": "the name of the outcome {path} tells its condition",
    "table": "{path} holds true labels, and appears to list the study's own rows",
    "mapping": "{path} holds the mapping",
    "vault": "{path} holds the key to a vault that is committed too",
    "message": "the message tells a condition",
}


def conditions_stayed_hidden(case: Case) -> Iterator[Finding]:
    """Report true labels or the mapping in history, and an unblinding that was undone."""
    for kind, commit, path, content in case.exposures.found:
        message = f"in commit {short(commit)}, before the seal, {_SHOWS[kind].format(path=path)}"
        yield finding("blinding-broken", message, commit, path, content=content)

    # To undo an unblinding gains nothing while the seal that it followed stands.
    end = end_of_secrecy(case.evidence)
    for undone in undone_unblindings(case.evidence):
        if not end or end.fingerprint != undone.seal:
            message = "the study was unblinded, and that was then taken out of history"
            yield finding("blinding-broken", message, undone.commit, undone.path)


def end_of_secrecy(evidence: Evidence) -> Event | None:
    """Return the event after which true labels can change nothing, or None while they could.

    That is the last blind seal, or a withdrawal. An amendment after a blind seal reopens the study.
    """
    events = evidence.events
    for before, event in pairwise(events):
        if event.kind == UNBLIND:
            return before
        if event.kind == WITHDRAWAL:
            return before if before.kind == SEAL else event
    return events[-1] if events and events[-1].kind == SEAL else None


def undone_unblindings(evidence: Evidence) -> list[Unblinding]:
    """Return the unblindings that were noted, and that no ref holds."""
    held = {event.fingerprint for event in evidence.events}
    return [noted for noted in evidence.unblindings if noted.fingerprint not in held]


def is_broken(case: Case, findings: Iterable[Finding]) -> bool:
    """Return True if the study cannot be called blind, whether or not it has declared that."""
    codes: set[str] = {found.code for found in findings}
    for event in case.evidence.events:
        codes.update(declared.code for declared in event.record.declares)
    return not codes.isdisjoint({"blinding-broken", "unblinded-before-seal"})


def is_spared(path: str, versions: Sequence[StudyFile], others: Iterable[StudyFile]) -> bool:
    """Return True if names are expected here: in a frozen file, a dummy report or another study."""
    for study in versions:
        if study.is_frozen(path) or path.startswith(f"{study.report}/blinded/"):
            return True
    is_in_own_report = any(study.is_report(path) for study in versions)
    for other in others:
        roles = other.roles(path)
        is_analysis = path.startswith((f"{other.report}/blinded/", f"{other.report}/final/"))
        if is_analysis or (roles and not is_in_own_report):
            return True
    return False


def open_studies(chains: Iterable[Sequence[Event]]) -> list[StudyFile]:
    """Return the study files of those studies whose tables may have true labels."""
    standings = [standing_after(events) for events in chains]
    return [standing.study for standing in standings if standing.study and not standing.is_blind]
