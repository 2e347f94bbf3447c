"""Declares a change, for every auditor to see."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from prereg.checkout import registering
from prereg.checkout.events import NewEvent, add_event, listed_key, listed_signers, resumed
from prereg.checkout.gate import refuse_on
from prereg.checkout.outcome_search import search_outcomes
from prereg.checkout.registered_plan import registered_plan
from prereg.checkout.registering import Signing, StagedProtocol
from prereg.checkout.timestamps import witnessed
from prereg.checkout.workspace import Workspace
from prereg.git.commits import NewCommit, new_commit
from prereg.model.errors import StudyFileError, UsageError
from prereg.model.findings import Declaration, Finding, RuleCode, finding
from prereg.model.ledger import AMENDMENT
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.checklist import open_findings
from prereg.rules.timing import timing_after

# With one of these open, the next link of the chain cannot be made safely.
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


class _Amendment(NamedTuple):
    """An amendment that is checked and staged, but not signed."""

    study: StudyFile
    protocol: StagedProtocol
    declared: tuple[Finding, ...]
    outcomes_existed: bool
    timing: str  # in words, such as "before outcomes"
    plan: dict[str, object]
    notes: tuple[str, ...]


def amend(
    workspace: Workspace, reason: str, *, dry_run: bool = False, new_signer: bool = False
) -> Step:
    """Register the protocol in the work tree, and declare every finding that can be declared."""
    reason = reason.strip()
    if not reason and not dry_run:
        hint = 'give one with -m "REASON"; every auditor reads it'
        raise UsageError("an amendment needs a reason", hint)
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == AMENDMENT:
            return resumed(workspace, interrupted)
        study = workspace.study_file()
        case = workspace.inspect(study)
        with new_commit(workspace.repo, case.evidence.revision) as commit:
            amendment = _prepare(workspace, case, commit, study)
            if dry_run:
                return _preview(amendment)
            step = _sign(workspace, case, commit, amendment, reason, new_signer=new_signer)
        return witnessed(workspace, study, step)


def _prepare(workspace: Workspace, case: Case, commit: NewCommit, study: StudyFile) -> _Amendment:
    """Stage the changed protocol, and work out what the amendment will say."""
    findings = open_findings(case)
    breaks = [problem for problem in findings if problem.code in _BROKEN_CHAIN]
    refuse_on(breaks, f"study {study.id} cannot be amended yet")
    _refuse_new_blinding(_in_force(case), study)

    protocol = registering.stage_protocol(workspace, case, commit, study)
    first_outcome = next(search_outcomes(workspace, case, study), None)
    outcomes_existed = first_outcome is not None
    plan, warnings = registered_plan(workspace, study)
    notes = list(warnings)
    for problem in findings:
        if not problem.declarable:
            notes.append(f"still open: {problem.message} [{problem.code}]")
    return _Amendment(
        study=study,
        protocol=protocol,
        declared=_to_declare(findings, protocol),
        outcomes_existed=outcomes_existed,
        timing=timing_after(case.timeline.events, outcomes_existed).replace("-", " "),
        plan=plan,
        notes=tuple(notes),
    )


def _in_force(case: Case) -> StudyFile:
    study = case.standing.study
    assert study  # Otherwise the chain would be broken.
    return study


def _refuse_new_blinding(before: StudyFile, after: StudyFile) -> None:
    design_before = before.blinding.design() if before.blinding else None
    design_after = after.blinding.design() if after.blinding else None
    if design_before != design_after:
        raise StudyFileError(
            f"{after.path}: `blinding` was fixed when the codes were drawn",
            "undo that change; "
            "only `within`, `unit`, attributes and the leak settings can be amended",
        )


def _to_declare(findings: Sequence[Finding], protocol: StagedProtocol) -> tuple[Finding, ...]:
    """Return the open findings that can be declared, and one for each file that changes now."""
    declared = [problem for problem in findings if problem.declarable]
    listed = {problem.path for problem in declared if problem.code == "protocol-changed"}
    for path in protocol.changed:
        if path in listed:
            continue
        content = protocol.frozen[path].oid if path in protocol.frozen else ""
        message = f"{path} is changed by this amendment"
        declared.append(finding("protocol-changed", message, path=path, content=content))
    return tuple(declared)


def _preview(amendment: _Amendment) -> Step:
    count = len(amendment.declared)
    return Step(
        study=amendment.study.id,
        summary=f"would declare {count} change(s), {amendment.timing}; nothing was written",
        files=tuple(amendment.protocol.changed),
        declared=amendment.declared,
        notes=amendment.notes,
    )


def _sign(
    workspace: Workspace,
    case: Case,
    commit: NewCommit,
    amendment: _Amendment,
    reason: str,
    *,
    new_signer: bool,
) -> Step:
    """Add the amendment to the ledger, with its signed tag."""
    study = amendment.study
    if new_signer:
        signing = registering.new_signers(workspace, study)
    else:
        signing = _present_signers(workspace, case, study)
    event = NewEvent(
        kind=AMENDMENT,
        study=study,
        summary="amend the study",
        manifest=workspace.digests(case, amendment.protocol.frozen),
        key=signing.key,
        signers=signing.signers,
        plan=amendment.plan,
        follows=registering.followed(case, study),
        reason=reason,
        declares=tuple(_as_declaration(problem) for problem in amendment.declared),
        outcomes_existed=amendment.outcomes_existed,
        new_signer=new_signer,
    )
    step = add_event(workspace, case, commit, event)
    return step._replace(
        summary=f"amended study {study.id} as {step.tag}, {amendment.timing}",
        files=tuple(amendment.protocol.changed),
        declared=amendment.declared,
        notes=(*amendment.notes, *signing.notes),
        next="prereg push",
    )


def _present_signers(workspace: Workspace, case: Case, study: StudyFile) -> Signing:
    """Return the user's listed key, and the signers after the amendment.

    Whoever is a signer by having frozen the study stays. The rest come and go with `signers`.
    """
    key = listed_key(workspace, case)
    named_before = _in_force(case).signers
    kept = [signer for signer in listed_signers(case) if signer not in named_before]
    return Signing(key, registering.checked_signers(study, kept))


def _as_declaration(problem: Finding) -> Declaration:
    return Declaration(
        code=problem.code, path=problem.path, content=problem.content, message=problem.message
    )
