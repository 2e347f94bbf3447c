"""Reveals the mapping, puts that on record, and only then runs the analysis on true labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from prereg.blinding import custody, vault
from prereg.checkout import outcomes
from prereg.checkout.analysis_run import analysed, stage_run
from prereg.checkout.events import add_event, add_to_ledger, listed_key, resumed
from prereg.checkout.external import Progress, no_progress
from prereg.checkout.gate import gate
from prereg.checkout.opening import Access, open_here, own_identity
from prereg.checkout.sealing import refuse_unsealed_overlap, sealed_manifest
from prereg.checkout.timestamps import witnessed
from prereg.checkout.uncommitted import changed_report, some
from prereg.checkout.workspace import Workspace
from prereg.evidence.attestations import signed_release
from prereg.git.commits import new_commit
from prereg.model.blinding import Blinding
from prereg.model.errors import (
    PreregError,
    Refused,
    SetupError,
    Unavailable,
    UsageError,
    VaultError,
)
from prereg.model.evidence import Event
from prereg.model.ledger import MAPPING, SEAL, UNBLIND, ledger_path
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case

_AGAIN = "ask the custodian to release again"


def unblind(
    workspace: Workspace,
    confirm: Callable[[], bool],
    releases: Sequence[Path],
    access: Access,
    progress: Progress = no_progress,
) -> Step:
    with workspace.writing() as interrupted:
        case, study = gate(workspace)
        if not study.blinding:
            raise UsageError(f"study {study.id} is not blinded", "it is finished once it is sealed")
        step = resumed(workspace, interrupted) if interrupted else None
        if case.standing.is_blind:
            _require_sealed(workspace, case, study, progress)
            step = _reveal(workspace, case, study, study.blinding, confirm, releases, access)
            case, _ = gate(workspace)
        if case.timeline.events[-1].record.event == UNBLIND and (study.command or study.plan):
            try:
                step = _seal_final_analysis(workspace, case, study, progress)
            except PreregError as error:
                error.hint = (
                    "the mapping is revealed and on record; run `prereg unblind --yes` again, or, if the analysis "
                    'itself must change, `prereg amend -m "REASON"`, then analyze and seal'
                )
                raise
        if not step:
            return Step(study.id, f"study {study.id} is unblinded already")
        return witnessed(workspace, study, step._replace(next="prereg push"))


def _require_sealed(workspace: Workspace, case: Case, study: StudyFile, progress: Progress) -> None:
    if case.timeline.events[-1].record.event != SEAL:
        message = f"study {study.id} is not sealed, so the mapping stays closed"
        raise Refused(
            message,
            "write the report while blind, then run `prereg seal`",
            code="unblinded-before-seal",
        )
    refuse_unsealed_overlap(case)
    if edited := changed_report(workspace.repo, case.evidence, study):
        hint = 'undo that, or `prereg amend -m "REASON"` and seal again'
        raise Refused(
            f"the report has changed since the seal: {some(edited)}",
            hint,
            code="sealed-content-changed",
        )
    if (absent := outcomes.require_committed(workspace, case, study, progress)) and (
        study.command or study.plan
    ):
        raise Unavailable(
            f"the final analysis needs {some(absent)}", "unblind where those files are"
        )


def _reveal(
    workspace: Workspace,
    case: Case,
    study: StudyFile,
    blinding: Blinding,
    confirm: Callable[[], bool],
    releases: Sequence[Path],
    access: Access,
) -> Step:
    seal, key = case.timeline.events[-1], listed_key(workspace, case)
    commitment = seal.record.commitment
    if releases and not blinding.custodians:
        raise UsageError(f"study {study.id} has no custodians", "run it without --release")
    accepted = _accepted(releases, seal, blinding)
    if accepted:
        mapping_file = _restore(workspace, accepted, seal, blinding, access.identity)
    else:
        mapping_file, _ = open_here(workspace, blinding, commitment, access)
    if not confirm():
        raise Refused("the study stays blind", "run it again when you are ready")
    statements: dict[str, bytes] = {}
    for number, answer in enumerate(accepted.values(), 1):
        statements |= {
            f"releases/{number}.toml": answer.statement,
            f"releases/{number}.toml.sig": answer.signature,
        }
    with new_commit(workspace.repo, case.evidence.revision) as commit:
        add_to_ledger(workspace, commit, statements)
        commit.add_secret(ledger_path(study.id, MAPPING), mapping_file)
        manifest = seal.manifest or {}
        step = add_event(
            workspace,
            case,
            commit,
            study,
            UNBLIND,
            "reveal the mapping",
            manifest,
            key,
            {MAPPING: commitment},
        )
    return step._replace(
        summary=f"unblinded study {study.id}; the mapping is in {ledger_path(study.id, MAPPING)}"
    )


def _accepted(
    files: Sequence[Path], seal: Event, blinding: Blinding
) -> dict[Path, custody.ReleaseFile]:
    accepted = {}
    senders: dict[str, Path] = {}
    for file in files:
        answer = custody.read_release_file(file)
        stated = signed_release(answer.statement, answer.signature)
        if not stated:
            raise Refused(
                f"{file} is damaged: its signature does not fit its statement",
                _AGAIN,
                code="release-damaged",
            )
        if (stated.study, stated.commitment) != (seal.record.study, seal.record.commitment):
            raise Refused(
                f"{file} is a release for another study or draw, {stated.study}",
                "leave it out",
                code="release-foreign",
            )
        if stated.custodian not in blinding.custodians:
            raise Refused(
                f"{file} is signed by someone who is no custodian of this study",
                "leave it out",
                code="release-foreign",
            )
        if stated.seal != seal.fingerprint:
            raise Refused(
                f"{file} is for another seal than {seal.record.tag}", _AGAIN, code="release-stale"
            )
        if stated.custodian in senders:
            message = f"{senders[stated.custodian]} and {file} are from the same custodian"
            raise Refused(message, "each custodian counts once", code="release-repeated")
        accepted[file], senders[stated.custodian] = answer, file
    if len(accepted) < blinding.threshold:
        message = f"too few releases: {len(accepted)} given, and {blinding.threshold} custodian(s) must release"
        raise Refused(
            message,
            "ask them to run `prereg release`, and give each file with --release",
            code="release-too-few",
        )
    return accepted


def _restore(
    workspace: Workspace,
    accepted: dict[Path, custody.ReleaseFile],
    seal: Event,
    blinding: Blinding,
    key_file: Path | None,
) -> bytes:
    hint = "give the private key of one of the study's signers with --identity"
    identity = own_identity(workspace, key_file, seal.record.signers)
    if not identity or identity.public not in seal.record.signers:
        problem = f"{key_file} is not the key of one" if identity else "no such key file was found"
        raise SetupError(
            f"the shares are encrypted to the study's signers, and {problem}",
            hint,
            code="wrong-key",
        )
    shares = []
    for file, answer in accepted.items():
        try:
            shares.append(custody.open_share(answer.share, identity, "", ""))
        except VaultError:
            raise Refused(
                f"{file} is damaged: its share does not open", _AGAIN, code="release-damaged"
            ) from None
    sealed, key = custody.combine(shares[: blinding.threshold])
    return vault.open_vault(
        sealed,
        vault.vault_secret(key, "the restored key"),
        seal.record.commitment,
        "the restored vault",
    )


def _seal_final_analysis(
    workspace: Workspace, case: Case, study: StudyFile, progress: Progress
) -> Step:
    """One commit holds the output and its seal, so no commit shows a sealed study changed."""
    key, revealed = listed_key(workspace, case), case.timeline.events[-1]
    with analysed(workspace, case, study, progress) as run:
        if workspace.repo.head() != case.evidence.revision:
            case, _ = gate(workspace)
        with new_commit(workspace.repo, case.evidence.revision) as commit:
            stage_run(workspace, case, study, commit, run)
            manifest = sealed_manifest(workspace, case, study, commit)
            step = add_event(
                workspace,
                case,
                commit,
                study,
                SEAL,
                "seal the analysis of the true labels",
                manifest,
                key,
            )
    summary = f"unblinded study {study.id} as {revealed.record.tag}; {run.labels.folder(study)} is sealed as {step.tag}"
    return step._replace(summary=summary, files=tuple(run.outputs))
