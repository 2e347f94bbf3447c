"""Declares a change, for every auditor to see."""

from __future__ import annotations

from prereg.checkout import registering
from prereg.checkout.events import add_event, listed_key, resumed
from prereg.checkout.external import external_files
from prereg.checkout.gate import refuse_on
from prereg.checkout.registered_plan import registered_plan
from prereg.checkout.timestamps import witnessed
from prereg.checkout.uncommitted import outcomes_on_disk
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.commits import new_commit
from prereg.git.repository import Repository
from prereg.model.errors import StudyFileError, UsageError
from prereg.model.findings import Declaration, finding
from prereg.model.ledger import AMENDMENT
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules import open_findings
from prereg.rules.case import Case
from prereg.rules.timing import timing_after

# With one of these open, the next link of the chain cannot be made safely.
_BROKEN_CHAIN = (
    "not-frozen", "ledger-changed", "signature-invalid", "signature-unchecked", "tag-moved", "tag-missing",
    "revision-behind", "history-shallow", "format-unknown",
)  # fmt: skip


def amend(
    workspace: Workspace, reason: str, *, dry_run: bool = False, new_signer: bool = False
) -> Step:
    repo = workspace.repo
    if not reason.strip() and not dry_run:
        raise UsageError(
            "an amendment needs a reason", 'give one with -m "REASON"; every auditor reads it'
        )
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == AMENDMENT:
            return resumed(workspace, interrupted)
        study = workspace.study_file()
        case = workspace.inspect(study)
        findings = open_findings(case)
        refuse_on(
            [one for one in findings if one.code in _BROKEN_CHAIN],
            f"study {study.id} cannot be amended yet",
        )
        last = case.timeline.events[-1]
        assert last.study
        _refuse_new_blinding(last.study, study)
        with new_commit(repo, case.evidence.revision) as commit:
            paths, frozen = registering.stage_protocol(workspace, case, commit, study)
            declared = [one for one in findings if one.declarable]
            listed = {one.path for one in declared if one.code == "protocol-changed"}
            for path in sorted(set(paths) - listed):
                content = frozen[path].oid if path in frozen else ""
                message = f"{path} is changed by this amendment"
                declared.append(finding("protocol-changed", message, path=path, content=content))
            existed = _outcomes_exist(workspace, case, study)
            plan, notes = registered_plan(workspace, study)
            notes += [
                f"still open: {one.message} [{one.code}]" for one in findings if not one.declarable
            ]
            when = timing_after(case.timeline.events, existed).replace("-", " ")
            if dry_run:
                summary = f"would declare {len(declared)} change(s), {when}; nothing was written"
                return Step(
                    study.id,
                    summary,
                    files=tuple(paths),
                    declared=tuple(declared),
                    notes=tuple(notes),
                )
            if new_signer:
                key, signers, made = registering.new_signers(workspace, study)
                notes += made
            else:
                key = listed_key(workspace, case)
                signers = registering.checked_signers(study, _kept_signers(case, last.study))
            manifest = workspace.digests(case, frozen)
            step = add_event(
                workspace, case, commit, study, AMENDMENT, "amend the study", manifest, key,
                signers=signers, plan=plan, reason=reason.strip(), outcomes_existed=existed, new_signer=new_signer,
                follows=registering.followed(case, study),
                declares=tuple(Declaration(one.code, one.path, one.content, one.message) for one in declared),
            )  # fmt: skip
        step = step._replace(
            summary=f"amended study {study.id} as {step.tag}, {when}",
            files=tuple(paths),
            declared=tuple(declared),
            notes=tuple(notes),
            next="prereg push",
        )
        return witnessed(workspace, study, step)


def _outcomes_exist(workspace: Workspace, case: Case, study: StudyFile) -> bool:
    """Also where no auditor can look: on disk, in an index, in a stash, on a detached HEAD or behind a link."""
    repo, evidence = workspace.repo, case.evidence
    hidden = (
        entry.is_link and evidence.hides_outcomes(path) for path, entry in evidence.current.items()
    )
    if evidence.introductions or any(hidden) or external_files(repo, study):
        return True
    tips = set(repo.stashes())
    for checkout in (repo, *map(Repository, repo.work_trees()[1:])):
        on_disk = (outcomes_on_disk(checkout.root, version) for version in evidence.versions)
        if any(on_disk) or any(map(evidence.is_outcome, worktree.index_entries(checkout))):
            return True
        tips.add(checkout.head())
    tips -= {"", *case.history.commits}
    return bool(tips and workspace.inspect(study, tips).evidence.introductions)


def _kept_signers(case: Case, before: StudyFile) -> list[str]:
    """Those who are signers by having frozen the study. The rest come and go with `signers`."""
    return [key for key in case.timeline.events[-1].record.signers if key not in before.signers]


def _refuse_new_blinding(before: StudyFile, after: StudyFile) -> None:
    if (before.blinding and before.blinding.design()) != (
        after.blinding and after.blinding.design()
    ):
        raise StudyFileError(
            f"{after.path}: `blinding` was fixed when the codes were drawn",
            "undo that change; only `within`, `unit`, attributes and the leak settings can be amended",
        )
