"""Registers a study: commits its protocol and signs the first tag."""

from __future__ import annotations

from prereg.checkout import registering
from prereg.checkout.events import add_event, resumed
from prereg.checkout.external import external_files
from prereg.checkout.gate import refuse_on
from prereg.checkout.registered_plan import registered_plan
from prereg.checkout.registering import require_never_frozen
from prereg.checkout.timestamps import witnessed
from prereg.checkout.uncommitted import outcomes_on_disk
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.commits import new_commit
from prereg.git.repository import Repository
from prereg.model.errors import Refused, VaultError
from prereg.model.findings import finding
from prereg.model.ledger import FREEZE
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules import open_findings
from prereg.rules.case import Case
from prereg.rules.wording import short

_SEEN_DATA = 'if it is pilot or earlier data, exclude it from `outcomes` with a "!" pattern, and list it under `inputs`'


def freeze(workspace: Workspace) -> Step:
    repo = workspace.repo
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == FREEZE:
            return resumed(workspace, interrupted)
        study = workspace.study_file()
        checkouts = [Repository(path) for path in repo.work_trees()[1:]]
        case = workspace.inspect(study, _other_tips(repo, checkouts))
        require_never_frozen(
            case, 'to change it, run `prereg amend -m "REASON"`; a new study needs a new id'
        )
        refuse_on(
            [one for one in open_findings(case) if one.code != "not-frozen"],
            "the history cannot be checked",
        )
        with new_commit(repo, case.evidence.revision) as commit:
            _, frozen = registering.stage_protocol(workspace, case, commit, study)
            _refuse_outcomes(case, study, [repo, *checkouts])
            commitment = _commitment(case, study)
            plan, warnings = registered_plan(workspace, study)
            _require_vault(workspace, case, study)
            follows = registering.followed(case, study)
            manifest = workspace.digests(case, frozen)
            key, signers, notes = registering.new_signers(workspace, study)
            step = add_event(
                workspace, case, commit, study, FREEZE, "freeze the protocol", manifest, key,
                signers=signers, commitment=commitment, plan=plan, follows=follows,
            )  # fmt: skip
        summary = f"froze study {study.id} as {step.tag}"
        return witnessed(
            workspace,
            study,
            step._replace(summary=summary, notes=(*warnings, *notes), next="prereg push"),
        )


def _other_tips(repo: Repository, checkouts: list[Repository]) -> set[str]:
    """What an auditor may never see, but the researcher has."""
    refs = [oid for ref, oid in repo.refs().items() if not ref.startswith("refs/notes/")]
    return {*repo.stashes(), *refs, *(checkout.head() for checkout in checkouts)} - {""}


def _refuse_outcomes(case: Case, study: StudyFile, checkouts: list[Repository]) -> None:
    places = {
        one.path: f"in commit {short(one.commit)}" for one in reversed(case.evidence.introductions)
    }
    for checkout in checkouts:
        where = "" if checkout is checkouts[0] else f" of {checkout.root}"
        for path in (*outcomes_on_disk(checkout.root, study), *external_files(checkout, study)):
            places.setdefault(path, f"in the work tree{where}")
        for path in filter(study.is_outcome, worktree.index_entries(checkout)):
            places.setdefault(path, f"in the index{where}")
    findings = [
        finding(
            "outcome-before-freeze",
            f"{path} is an outcome, and exists {where}",
            path=path,
            hint=_SEEN_DATA,
        )
        for path, where in places.items()
    ]
    refuse_on(findings, f"study {study.id} cannot be frozen, because outcomes exist already")


def _commitment(case: Case, study: StudyFile) -> str:
    draw = case.evidence.draw
    if not study.blinding:
        return ""
    if not draw:
        raise Refused(
            f"study {study.id} is to be blinded, but has no codes yet",
            "run `prereg blind`",
            code="not-blinded",
        )
    if draw.design != study.blinding.design():
        raise Refused(
            "[blinding] has changed since the codes were drawn",
            "run `prereg blind --redraw`",
            code="not-blinded",
        )
    return draw.commitment


def _require_vault(workspace: Workspace, case: Case, study: StudyFile) -> None:
    """After the freeze, lost codes cannot be drawn again. A co-author who drew them holds the vault themselves."""
    draw = case.evidence.draw
    if (
        draw
        and study.blinding
        and not study.blinding.custodians
        and workspace.repo.identity()[0].startswith(draw.drawn_by)
    ):
        for file in (
            workspace.home.vault(draw.commitment),
            workspace.home.vault_key(draw.commitment),
        ):
            if not file.is_file():
                hint = "restore it with `prereg key import BACKUP`, or draw new codes with `prereg blind --redraw`"
                raise VaultError(
                    f"the mapping that you drew is missing: there is no {file}",
                    hint,
                    code="vault-missing",
                )
