"""Declares a change, for every auditor to see."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from prereg.checkout import registering, rewritten_history
from prereg.checkout.allocation_secret import secret_to_commit
from prereg.checkout.events import (
    NewEvent,
    add_event,
    listed_key,
    listed_signers,
    push_if_possible,
    resumed,
)
from prereg.checkout.gate import require_whole_chain
from prereg.checkout.naming_rounds import replaces_seed, stage_round, with_round_notes
from prereg.checkout.not_data import declare_not_data
from prereg.checkout.outcome_search import search_outcomes
from prereg.checkout.published import require_published_runs
from prereg.checkout.registered_plan import registered_plan
from prereg.checkout.registering import Signing, StagedProtocol
from prereg.checkout.results.recompute import recompute
from prereg.checkout.timestamps import witnessed
from prereg.checkout.workspace import Workspace
from prereg.git.commits import NewCommit, new_commit
from prereg.git.objects import Objects
from prereg.model.errors import Refused, StudyFileError, UsageError
from prereg.model.findings import Declaration, Finding, finding
from prereg.model.ledger import AMENDMENT
from prereg.model.results import AFTER_EMPTY_RUNS, Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.checklist import open_findings
from prereg.rules.enrolment import was_enrolling
from prereg.rules.repeats import notes_on_earlier_rows
from prereg.rules.seals import moved_on
from prereg.rules.timing import follows_empty_runs, timing_after, timing_of, was_masked
from prereg.rules.weight import changes_of, weight_of

Confirm = Callable[[Step], bool]  # it is shown what would be declared


class Request(NamedTuple):
    """What the author says in an amendment, besides the changes in the work tree."""

    reason: str
    dry_run: bool = False
    new_signer: bool = False
    not_data: Sequence[str] = ()  # paths from the repository's root
    rewritten_history: bool = False
    redraw: bool = False  # name a new round of the beacon


class _Amendment(NamedTuple):
    """An amendment that is checked and staged, but not signed."""

    study: StudyFile
    protocol: StagedProtocol
    declared: tuple[Finding, ...]
    not_data: list[Declaration]
    outcomes_existed: bool
    replaces_seed: bool
    plan: dict[str, object]
    notes: tuple[str, ...]
    left_open: tuple[Finding, ...]  # what it cannot declare


def amend(workspace: Workspace, request: Request, confirm: Confirm) -> Step:
    """Register the protocol in the work tree, and declare every finding that can be declared."""
    if not request.reason.strip() and not request.dry_run:
        hint = 'give one with -m "REASON"; every auditor reads it'
        raise UsageError("an amendment needs a reason", hint)
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == AMENDMENT:
            return resumed(workspace, interrupted)
        study = workspace.study_file()
        case = workspace.inspect(study)
        if not request.rewritten_history:
            require_published_runs(workspace, case)

        # 1. After a rewrite of history, mend the chain. Only then can the rest be judged.
        if request.rewritten_history:
            kept = rewritten_history.files_to_keep(workspace, case)
            summary = f"would keep {len(kept)} file(s) of the earlier history in the ledger"
            if request.dry_run:
                return Step(study.id, f"{summary}; nothing was written", files=tuple(kept))
            rewritten_history.keep(workspace, case, kept)
            case = workspace.inspect(study)

        # 2. Stage the protocol, show what will be declared, and sign.
        with new_commit(workspace.repo, case.evidence.revision) as commit:
            amendment = _prepare(workspace, case, commit, study, request)
            preview = _preview(case, amendment)
            if request.dry_run:
                return preview._replace(summary=f"{preview.summary}; nothing was written")
            if _repeats_the_last(case, amendment, request):
                return witnessed(workspace, study, _signed_already(workspace, case))
            if not confirm(preview):
                raise Refused("nothing was declared", "run it again when you are ready")
            step = _sign(workspace, case, commit, amendment, request)
        step = witnessed(workspace, study, _as_judged(workspace, step, amendment.left_open))
        return with_round_notes(workspace, step) if amendment.replaces_seed else step


def _prepare(
    workspace: Workspace, case: Case, commit: NewCommit, study: StudyFile, request: Request
) -> _Amendment:
    """Stage the changed protocol, and work out what the amendment will say."""
    _refuse_new_blinding(require_whole_chain(case, "amended"), study)
    protocol = registering.stage_protocol(workspace, case, commit, study)
    not_data = declare_not_data(workspace, case, study, request.not_data)
    before = case.timeline.registration(case.timeline.events[-1])
    plan, warnings = registered_plan(workspace, study, protocol.frozen, before)

    findings = [found for found in open_findings(case) if found.path not in request.not_data]
    with Objects(workspace.repo) as objects:
        findings += recompute(objects, case, demand_data=False).findings
    if request.rewritten_history:
        findings.append(finding("history-rewritten", "history was rewritten before this amendment"))
    notes = [*warnings, *protocol.notes]
    # A run without an end may still be at work, and `prereg run --finish` can always end it.
    open_runs = {run.id for run in case.evidence.collection.runs if not run.end}
    under_way = [found for found in findings if found.content in open_runs]
    findings = [found for found in findings if found not in under_way]
    undeclared = [found for found in findings if not found.declarable]

    sightings = search_outcomes(workspace, case, study)
    has_outcomes = any(sighting.path not in request.not_data for sighting in sightings)
    has_runs = bool(case.evidence.collection.runs)
    outcomes_existed = has_outcomes or has_runs or was_masked(case) or was_enrolling(case)
    is_redraw = replaces_seed(case, study, redraw=request.redraw, has_outcomes=outcomes_existed)
    if is_redraw:
        notes.append("this amendment replaces the study's seed")
    return _Amendment(
        study=study,
        protocol=protocol,
        declared=_to_declare(case, findings, protocol),
        not_data=not_data,
        outcomes_existed=outcomes_existed,
        replaces_seed=is_redraw,
        plan=plan,
        notes=tuple(notes),
        left_open=(*undeclared, *under_way),
    )


def _refuse_new_blinding(before: StudyFile, after: StudyFile) -> None:
    design_before = before.blinding.design() if before.blinding else None
    design_after = after.blinding.design() if after.blinding else None
    if design_before != design_after:
        raise StudyFileError(
            f"{after.path}: `blinding` was fixed when the codes were drawn",
            "undo that change; "
            "only `within`, `unit`, attributes and the leak settings can be amended",
        )


def _to_declare(
    case: Case, findings: Sequence[Finding], protocol: StagedProtocol
) -> tuple[Finding, ...]:
    """Return the open findings that can be declared, and one for each file that changes now.

    To reopen a finished study is also to adopt what became of its frozen files since.
    """
    declared = [problem for problem in findings if problem.declarable]
    listed = {problem.path for problem in declared if problem.code == "protocol-changed"}
    changed = {*protocol.changed, *(difference.path for difference in moved_on(case))}
    for path in sorted(changed - listed):
        content = protocol.frozen[path].oid if path in protocol.frozen else ""
        message = f"{path} is changed by this amendment"
        declared.append(finding("protocol-changed", message, path=path, content=content))
    return tuple(declared)


def _repeats_the_last(case: Case, amendment: _Amendment, request: Request) -> bool:
    """Return True if the last event is this amendment, as when `amend` died at its very end."""
    last = case.timeline.events[-1]
    has_same_reason = last.kind == AMENDMENT and last.record.reason == request.reason.strip()
    asks_for_more = request.new_signer or request.rewritten_history or request.redraw
    has_news = amendment.declared or not set(amendment.not_data) <= set(last.record.declares)
    return has_same_reason and not asks_for_more and not has_news


def _signed_already(workspace: Workspace, case: Case) -> Step:
    last = case.timeline.events[-1]
    return Step(
        study=case.evidence.id,
        summary=f"{last.record.tag} has this reason, and nothing changed since; nothing was signed",
        tag=last.record.tag,
        fingerprint=last.fingerprint,
        next=push_if_possible(workspace),
    )


def _preview(case: Case, amendment: _Amendment) -> Step:
    timing = timing_after(case.timeline.events, amendment.outcomes_existed).replace("-", " ")
    count = len(amendment.declared) + len(amendment.not_data)
    return Step(
        study=amendment.study.id,
        summary=f"would declare {count} change(s), {timing}",
        files=tuple(amendment.protocol.changed),
        declared=amendment.declared,
        notes=(*_not_data_notes(amendment), *amendment.notes, *_still_open(amendment.left_open)),
    )


def _still_open(findings: Sequence[Finding]) -> list[str]:
    return [f"still open: {found.message} [{found.code}]" for found in findings]


def _not_data_notes(amendment: _Amendment) -> list[str]:
    paths = sorted({declared.path for declared in amendment.not_data})
    return [f"{path} is declared to hold no data, and reviewers are shown it" for path in paths]


def _sign(
    workspace: Workspace, case: Case, commit: NewCommit, amendment: _Amendment, request: Request
) -> Step:
    """Add the amendment to the ledger, with its signed tag."""
    study = amendment.study
    beacon = stage_round(workspace, case, commit, study) if amendment.replaces_seed else None
    if request.new_signer:
        signing = registering.new_signers(workspace, study)
    else:
        signing = _present_signers(workspace, case, study)
    secret = secret_to_commit(workspace, case, study)
    declarations = [_as_declaration(problem) for problem in amendment.declared]
    event = NewEvent(
        kind=AMENDMENT,
        study=study,
        summary="amend the study",
        manifest=amendment.protocol.manifest,
        key=signing.key,
        signers=signing.signers,
        plan=amendment.plan,
        allocation=secret.commitment,
        follows=registering.followed(case, study),
        beacon=beacon,
        reason=request.reason.strip(),
        declares=(*declarations, *amendment.not_data),
        outcomes_existed=amendment.outcomes_existed,
        new_signer=request.new_signer,
    )
    step = add_event(workspace, case, commit, event)
    return step._replace(
        files=tuple(amendment.protocol.changed),
        declared=amendment.declared,
        notes=(*_not_data_notes(amendment), *amendment.notes, *secret.notes, *signing.notes),
        next=push_if_possible(workspace),
    )


def _as_judged(workspace: Workspace, step: Step, left_open: Sequence[Finding]) -> Step:
    """Return the step with the timing, the weight and the findings that an auditor will see."""
    case = workspace.inspect()
    event = next(event for event in case.evidence.events if event.fingerprint == step.fingerprint)
    timing = timing_of(case, event).replace("-", " ")
    if follows_empty_runs(case, event):
        timing = AFTER_EMPTY_RUNS
    weight = weight_of(changes_of(case, event))
    # A key that signs an amendment vouches for the keys before it, which can close that finding.
    doubted = {found.message for found in open_findings(case) if found.code == "signer-changed"}
    remaining = [
        found for found in left_open if found.code != "signer-changed" or found.message in doubted
    ]
    return step._replace(
        summary=f"amended study {step.study} as {step.tag}, {timing}; {weight}",
        notes=(*step.notes, *notes_on_earlier_rows(case, event), *_still_open(remaining)),
    )


def _present_signers(workspace: Workspace, case: Case, study: StudyFile) -> Signing:
    """Return the user's listed key, and the signers after the amendment.

    Whoever is a signer by having frozen the study stays. The rest come and go with `signers`.
    """
    key = listed_key(workspace, case)
    named_before = case.standing.study.signers if case.standing.study else ()
    kept = [signer for signer in listed_signers(case) if signer not in named_before]
    signing = Signing(key, registering.checked_signers(study, kept))
    if set(signing.signers) != set(listed_signers(case)) and not case.standing.is_revealed:
        registering.require_key_for_shares(workspace, study, signing)
    return signing


def _as_declaration(problem: Finding) -> Declaration:
    return Declaration(
        code=problem.code, path=problem.path, content=problem.content, message=problem.message
    )
