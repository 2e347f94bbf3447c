"""Finds what two co-authors did at the same time, and a merge or a rebase must not simply join."""

from __future__ import annotations

from prereg.checkout.published import take_back_and_pull
from prereg.evidence.ledgers import study_of_record
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.findings import Finding, finding
from prereg.model.ledger import SEAL, UNBLIND
from prereg.model.study_file import LEDGER
from prereg.rules.timeline import Timeline


def rival_events(objects: Objects, ours: str, theirs: str, first_step: str = "") -> list[Finding]:
    """Return a finding for each study to which both sides have added a different event.

    `first_step` is the command that ends what git has begun, if one is needed.
    """
    our_records = _records_at(objects.repo, ours)
    their_records = _records_at(objects.repo, theirs)
    findings = []
    for study, records in our_records.items():
        only_ours = sorted(records - their_records.get(study, set()))
        only_theirs = sorted(their_records.get(study, set()) - records)
        if not only_ours or not only_theirs:
            continue
        if _had_record(objects.repo, ours, theirs, only_ours[0][0]):
            continue  # one side has edited it, which the rules report
        path, _ = only_ours[0]
        their_path, _ = only_theirs[0]
        message = f"{path} here and {their_path} on the other side cannot both be the next record"
        command = _take_back(study, first_step)
        hint = f"take yours back, which keeps all your work: `{command}`; then do that step again"
        findings.append(finding("ledger-forked", message, path=path, hint=hint))
    return findings


def _had_record(repo: Repository, ours: str, theirs: str, path: str) -> bool:
    """Return True if the two sides had a record at this path before they parted."""
    return repo.any_holds([repo.merge_base(ours, theirs)], path)


def _records_at(repo: Repository, commit: str) -> dict[str, set[tuple[str, str]]]:
    """Return, by study, the path and the object of each record that a commit holds."""
    records: dict[str, set[tuple[str, str]]] = {}
    for path, oid in repo.files_under(commit, LEDGER).items():
        study = study_of_record(path)
        if study:
            records.setdefault(study, set()).add((path, oid))
    return records


def has_unpublished_seal(repo: Repository, timeline: Timeline) -> bool:
    """Return True if the last event is a seal that no remote's branch is known to have."""
    if len(timeline.events) < 2:
        return False
    last = timeline.events[-1]
    if last.kind != SEAL or timeline.events[-2].kind == UNBLIND:  # which binds the outcomes too
        return False
    return not any(repo.is_reachable_from(anchor, "refs/remotes/") for anchor in last.anchors)


def how_to_seal_again(study: str, first_step: str = "") -> str:
    """Return the hint for an unpublished seal that a co-author's outcomes have overtaken."""
    command = _take_back(study, first_step)
    return f"your seal was never pushed, so take it back: `{command}`; then seal again"


def _take_back(study: str, first_step: str) -> str:
    command = take_back_and_pull(study)
    return f"{first_step} && {command}" if first_step else command
