"""Registers a study: commits its protocol and signs the first tag."""

from __future__ import annotations

from prereg.checkout import registering
from prereg.checkout.allocation_secret import secret_to_commit
from prereg.checkout.events import NewEvent, add_event, push_if_possible, resumed
from prereg.checkout.gate import refuse_on
from prereg.checkout.naming_rounds import stage_round, with_round_notes
from prereg.checkout.outcome_search import outcomes_in_sight, unaudited_tips
from prereg.checkout.registered_plan import registered_plan
from prereg.checkout.scripts.script_environment import untracked_notes
from prereg.checkout.timestamps import witnessed
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.commits import new_commit
from prereg.model.beacon import terms_of
from prereg.model.errors import Refused, VaultError
from prereg.model.findings import AMEND, finding
from prereg.model.ledger import FREEZE, Draw
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.checklist import open_findings
from prereg.rules.order import fault_of

_SEEN_DATA = (
    "if it is pilot or earlier data, list it under `inputs`, and exclude it from `outcomes` "
    'with a "!" pattern; a file that was never committed can be moved to another folder instead'
)
_NO_REMOTE = "there is no remote; to publish, run `git remote add origin URL` and `prereg push`"


def freeze(workspace: Workspace) -> Step:
    """Freeze the protocol in the work tree, unless an outcome exists anywhere on this machine."""
    with workspace.repo.session(), workspace.writing() as interrupted:
        if interrupted and interrupted.verb == FREEZE:
            return resumed(workspace, interrupted)
        study = workspace.study_file()
        case = workspace.inspect(study, unaudited_tips(workspace.repo))
        _require_sound_draft(case)
        step = witnessed(workspace, study, _register(workspace, case, study))
        return with_round_notes(workspace, step) if terms_of(study) else step


def _register(workspace: Workspace, case: Case, study: StudyFile) -> Step:
    """Check the protocol, then commit it with the first record and sign the tag."""
    with new_commit(workspace.repo, case.evidence.revision) as commit:
        protocol = registering.stage_protocol(workspace, case, commit, study)
        if study.external:  # Every clone then ignores the data, even one without the hooks.
            commit.add_files(worktree.new_or_modified(workspace.repo, [".gitignore"]))
        _refuse_outcomes(workspace, case, study)
        draw = _draw_for(case, study)
        plan, warnings = registered_plan(workspace, study, protocol.frozen)
        if draw:
            _require_vault(workspace, study, draw)
        follows = registering.followed(case, study)
        beacon = stage_round(workspace, case, commit, study)
        secret = secret_to_commit(workspace, case, study)
        signing = registering.new_signers(workspace, study)  # This comes last: it may make a key.
        event = NewEvent(
            kind=FREEZE,
            study=study,
            summary="freeze the protocol",
            manifest=protocol.manifest,
            key=signing.key,
            signers=signing.signers,
            plan=plan,
            follows=follows,
            allocation=secret.commitment,
            beacon=beacon,
            commitment=draw.commitment if draw else "",
        )
        step = add_event(workspace, case, commit, event)
    untracked = untracked_notes(workspace.repo, study)
    unshared = [] if workspace.repo.has_remote() else [_NO_REMOTE]
    return step._replace(
        summary=f"froze study {study.id} as {step.tag}",
        notes=(*warnings, *protocol.notes, *untracked, *secret.notes, *signing.notes, *unshared),
        next=push_if_possible(workspace),
    )


def _require_sound_draft(case: Case) -> None:
    """Refuse unless the study was never frozen, and its whole history can be read."""
    hint = f"to change it, run `{AMEND}`; a new study needs a new id"
    registering.require_never_frozen(case, hint)
    obstacles = [problem for problem in open_findings(case) if problem.code != "not-frozen"]
    refuse_on(obstacles, "the history cannot be checked")


def _refuse_outcomes(workspace: Workspace, case: Case, study: StudyFile) -> None:
    """Refuse with one finding for each outcome that exists already."""
    first_places: dict[str, str] = {}
    for sighting in outcomes_in_sight(workspace.repo, case.evidence):
        first_places.setdefault(sighting.path, sighting.place)

    code = fault_of("before")  # Whatever exists now, on any branch, comes before the freeze.
    assert code
    findings = []
    for path, place in first_places.items():
        message = f"{path} is an outcome, and exists {place}"
        findings.append(finding(code, message, path=path, hint=_SEEN_DATA))
    refuse_on(findings, f"study {study.id} cannot be frozen, because outcomes exist already")


def _draw_for(case: Case, study: StudyFile) -> Draw | None:
    """Return the codes that were drawn for the study's design, or None if it is not blinded."""
    if not study.blinding:
        return None
    draw = case.evidence.draw
    if not draw:
        message = f"study {study.id} is to be blinded, but has no codes yet"
        raise Refused(message, "run `prereg blind`", code="not-blinded")
    if draw.design != study.blinding.design():
        message = "[blinding] has changed since the codes were drawn"
        raise Refused(message, "run `prereg blind --redraw`", code="not-blinded")
    return draw


def _require_vault(workspace: Workspace, study: StudyFile, draw: Draw) -> None:
    """Refuse if the user has lost their mapping, which cannot be drawn again after the freeze."""
    assert study.blinding
    if study.blinding.custodians:
        return
    user, _ = workspace.repo.identity()
    if not user.startswith(draw.drawn_by):
        return  # A co-author who drew the codes holds the vault themselves.
    home = workspace.home
    for file in (home.vault(draw.commitment), home.vault_key(draw.commitment)):
        if not file.is_file():
            raise VaultError(
                f"the mapping that you drew is missing: there is no {file}",
                "restore it with `prereg key import BACKUP`, "
                "or draw new codes with `prereg blind --redraw`",
                code="vault-missing",
            )
