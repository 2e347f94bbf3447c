"""How a study was blinded, and how far that hid its conditions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prereg.model.findings import Finding
from prereg.model.ledger import ONE_ARM
from prereg.model.public_keys import ssh_fingerprint
from prereg.model.results import BlindingReport, StudyReport
from prereg.rules.blindness import is_broken, undone_unblindings
from prereg.rules.case import Case
from prereg.rules.reveal import valid_releases
from prereg.rules.wording import counted, listed, was

_MOST_NAMED = 3


def blinding_report(case: Case, findings: Sequence[Finding]) -> BlindingReport | None:
    """Return the report on a study with these open findings, or None if it is not blinded."""
    timeline = case.timeline
    draw = case.evidence.draw
    study = timeline.freeze.study if timeline.freeze else None
    if not draw or not study or not study.blinding:
        return None
    blinding = study.blinding
    custodians = tuple(ssh_fingerprint(key) for key in blinding.custodians)
    operator = ssh_fingerprint(blinding.operator) if blinding.operator else ""

    summary = f"self-held: {draw.drawn_by} drew the mapping and could open it at any time"
    if custodians:
        summary = (
            f"any {blinding.threshold} of {len(custodians)} custodians together could open the "
            f"mapping; {draw.drawn_by} drew it, and could have seen it then"
        )
    if operator:
        summary += f"; so could the operator, {operator}, at any time"

    has_fixed_codes = any(blinded.codes for blinded in blinding.columns)
    shares_by_design = has_fixed_codes or not draw.has_row_codes
    return BlindingReport(
        custody="custodians" if custodians else "self-held",
        summary=summary,
        commitment=draw.commitment,
        drawn_by=draw.drawn_by,
        custodians=custodians,
        threshold=blinding.threshold,
        operator=operator,
        released_by=tuple(ssh_fingerprint(key) for key in valid_releases(case.evidence)),
        vault_uses=timeline.count_in_ledger("uses/") + _uses_by_allocate(case),
        broken=is_broken(case, findings),
        undone_unblindings=len(undone_unblindings(case.evidence)),
        shared_codes=shares_by_design or case.exposures.has_shared_codes,
        one_arm_batches=timeline.count_in_ledger(f"uses/{ONE_ARM}"),
        unsearched=case.exposures.unsearched,
    )


def headline_remarks(report: StudyReport) -> Iterator[str]:
    """Yield the limits of a blinding that always belong in the headline."""
    if not report.blinding:
        return
    undone = report.blinding.undone_unblindings
    if undone:
        yield f"{counted(undone, 'unblinding')} {was(undone)} undone, and taken out of history"
    unsearched = report.blinding.unsearched
    if unsearched:
        files = f"{listed(unsearched, _MOST_NAMED)} {was(len(unsearched))}"
        yield f"{files} left out of the search for leaks, and could tell the conditions"


def shared_codes(report: StudyReport) -> Iterator[str]:
    """Yield what shared codes, or batches of one condition, gave away."""
    if report.blinding and report.blinding.shared_codes:
        yield (
            "the rows of one condition share a code, so anyone with a clone, or with the data, "
            "could compare the groups before the unblinding"
        )
    elif report.blinding and report.blinding.one_arm_batches:
        yield (
            "a batch of rows that all have one condition was masked by itself, so anyone with "
            "such batches could compare the groups before the unblinding"
        )


def _uses_by_allocate(case: Case) -> int:
    """Count the files of assignments for which the vault was opened."""
    allocation = case.evidence.allocation
    sequences = {series.number for series in allocation.series if series.uses_mapping}
    return sum(filed.batch.sequence in sequences for filed in allocation.batches)
