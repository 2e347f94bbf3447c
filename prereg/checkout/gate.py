"""Whether work that depends on the registration may go ahead."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from prereg.checkout.uncommitted import changed_protocol
from prereg.checkout.workspace import Glance, Workspace
from prereg.model.errors import Refused
from prereg.model.findings import AMEND, DECLARE, Finding, RuleCode, finding
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.seals import moved_on
from prereg.rules.wording import revision_of

_BROKEN_CHAIN: tuple[RuleCode, ...] = (
    "not-frozen",
    "ledger-changed",
    "signature-invalid",
    "signature-unchecked",
    "tag-moved",
    "tag-missing",
    "revision-behind",
    "history-shallow",
    "format-unknown",
)


class Passed(NamedTuple):
    """A study that has passed the gate, with the study file in force."""

    case: Case
    study: StudyFile


def refuse_on(findings: Sequence[Finding], message: str) -> None:
    """Refuse with these findings, if there are any."""
    if findings:
        raise Refused(message, code=findings[0].code, findings=findings)


def gate(
    workspace: Workspace, *, collecting: bool = False, replacing_report: bool = False
) -> Passed:
    """Read the whole history, and refuse unless `let_through` passes the study."""
    case = workspace.inspect()
    return let_through(workspace, case, collecting=collecting, replacing_report=replacing_report)


def let_through(
    workspace: Workspace, case: Case, *, collecting: bool = False, replacing_report: bool = False
) -> Passed:
    """Refuse unless the study is frozen and sound, and its protocol is the registered one.

    For `collecting`, a finding that only concerns changed data is no reason to refuse. One
    amendment at the end can declare them all. For `replacing_report`, nor is an unsealed report
    that differs from its receipt, or a broken blinding while the run would see dummy labels.
    """
    if case.is_draft:
        workspace.study_file()  # a malformed one is the better thing to report
    problem = "does not verify" if case.evidence.events else "is not frozen yet"
    _refuse_withdrawn(case)
    findings = _open_findings(case)
    if collecting:
        findings = tuple(found for found in findings if found.stops_collection)
    if replacing_report and case.standing.is_open:
        replaced = ("report-differs", case.evidence.revision)
        findings = tuple(found for found in findings if (found.code, found.commit) != replaced)
    if replacing_report and case.standing.is_blind:
        findings = tuple(found for found in findings if found.code != "blinding-broken")
    refuse_on(findings, f"study {workspace.id} {problem}")
    study = case.standing.study
    assert study  # or there would have been a finding

    edits = []
    for path in changed_protocol(workspace.repo, case.evidence, study):
        message = f"{path} in the work tree is not as registered"
        hint = f"undo the change, or {DECLARE}"
        edits.append(finding("protocol-changed", message, path=path, hint=hint))
    if case.standing.last and case.standing.is_finished:
        switch = f"git switch --detach {revision_of(case.standing.last)}"
        hint = f"to work with the study as it was sealed, run `{switch}`"
        for path, _, how in moved_on(case):
            message = f"{path} is {how} since the study was finished"
            edits.append(finding("protocol-changed", message, path=path, hint=hint))
    refuse_on(edits, f"the protocol of study {study.id} has changed")
    return Passed(case, study)


def require_whole_chain(case: Case, action: str) -> StudyFile:
    """Return the study file in force, or refuse if no next link can safely join the chain."""
    _refuse_withdrawn(case)
    breaks = [found for found in _open_findings(case) if found.code in _BROKEN_CHAIN]
    refuse_on(breaks, f"study {case.evidence.id} cannot be {action} yet")
    study = case.standing.study
    assert study  # or the chain would be broken
    return study


def _open_findings(case: Case) -> tuple[Finding, ...]:
    from prereg.rules.checklist import open_findings  # It loads every rule.

    return open_findings(case)


def _refuse_withdrawn(case: Case) -> None:
    if case.standing.is_withdrawn:
        hint = "register a new study, under a new id"
        raise Refused(f"study {case.evidence.id} was withdrawn", hint, code="withdrawn")


def require_open(case: Case | Glance) -> None:
    """Refuse if the study is sealed."""
    standing = case.standing
    if standing.owes_final_analysis:
        message = "the unblinding has not finished its analysis"
        raise Refused(message, "run `prereg unblind --yes`", code="sealed")
    if standing.last and standing.is_sealed:
        message = f"study {case.evidence.id} is sealed, by {standing.last.name}"
        raise Refused(message, f"to reopen it, declare why: `{AMEND}`", code="sealed")
