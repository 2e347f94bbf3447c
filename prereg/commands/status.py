"""Where a study stands, what is owed, and what comes next."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.checkout.external import external_files
from prereg.checkout.published import unpushed_tags
from prereg.checkout.runs import analysis_inputs, inputs_digest
from prereg.checkout.uncommitted import changed_outcomes, changed_protocol, some
from prereg.checkout.workspace import Workspace
from prereg.guards import installation
from prereg.keystore.home import Home
from prereg.ledger.manifests import sha256
from prereg.model.ledger import SEAL, UNBLIND
from prereg.model.results import Status, StudyReport
from prereg.rules.case import Case
from prereg.rules.standing import last_run
from prereg.rules.verdict import judge
from prereg.rules.wording import short

_AMEND = 'prereg amend -m "REASON"'


def status(workspace: Workspace) -> Status:
    case = workspace.inspect()
    report = judge(case)
    if case.is_draft:
        report = report._replace(title=workspace.study_file().title)
    owed = tuple(_owed(workspace, case))
    step = _next(workspace, case, report)
    return Status(report, owed, *step)


def _next(workspace: Workspace, case: Case, report: StudyReport) -> tuple[str, bool]:
    repo, evidence = workspace.repo, case.evidence
    if [one.code for one in report.findings] == ["not-frozen"]:
        blinding, draw = workspace.study_file().blinding, evidence.draw
        if blinding and (not draw or draw.design != blinding.design()):
            return "prereg blind" + " --redraw" * bool(draw) + " --envelopes DIR" * bool(
                blinding.custodians
            ), True
        return "prereg freeze", False
    if report.findings:
        return (
            (_AMEND, False)
            if all(one.declarable for one in report.findings)
            else ("prereg verify", True)
        )
    last, study = case.timeline.events[-1].record.event, case.timeline.events[-1].study
    assert study
    automated = bool(study.command or study.plan)
    if changed_protocol(repo, evidence, study):
        return _AMEND, False
    if (last == SEAL and case.standing.is_blind) or (last == UNBLIND and automated):
        releases = study.blinding.threshold if study.blinding and last == SEAL else 0
        return "prereg unblind --yes" + " --release FILE" * releases, False
    if last in (SEAL, UNBLIND):
        return "prereg verify", True
    if any(path not in evidence.current for path in external_files(repo, study)):
        return "prereg record", False
    if changed_outcomes(repo, evidence, study):
        return "commit the outcomes", False
    if not any(map(study.is_outcome, evidence.current)):
        return "collect the outcomes" + (
            ", and pass them through `prereg mask`" if case.standing.is_blind else ""
        ), False
    if not automated:
        has_report = (repo.root / study.report).is_dir()
        return (
            "prereg seal"
            if has_report
            else f"write the report under {study.report}/, then `prereg seal`",
            False,
        )
    receipt = last_run(evidence.receipts.values())
    current = (
        receipt
        and (receipt.labels == "dummy") == case.standing.is_blind
        and receipt.inputs
        == inputs_digest(workspace.digests(case, analysis_inputs(study, evidence.current)))
    )
    return "prereg seal" if current else "prereg analyze", False


def _owed(workspace: Workspace, case: Case) -> Iterator[str]:
    if workspace.journal.exists():
        yield "a command was interrupted; run it again to complete it"
    if case.is_draft:
        from prereg.checkout.registered_plan import problems

        if found := problems(workspace, workspace.study_file()):
            yield f"look at {len(found)} open point(s) in the protocol or plan before freezing: `prereg check`"
    if not installation.are_installed(workspace.repo):
        yield "install the hooks in this clone: `prereg hooks install`"
    if tags := unpushed_tags(workspace, case):
        yield f"push {some(tags)}, which no remote is known to have: `prereg push`"
    if trunk := _trunk_without_freeze(workspace, case):
        yield f"merge the freeze into {trunk} before any outcome is committed"
    if original := _unpublished_original(workspace, case):
        yield f"push the branch that has commit {short(original)}: only it shows the order of what was squashed"
    if any(version.witnesses for version in case.evidence.versions):
        from prereg.checkout.timestamps import owed_tokens

        if tags := list(dict.fromkeys(event.record.tag for event, _ in owed_tokens(case))):
            yield f"get a timestamp for {some(tags)}: `prereg witness`"
    if _needs_backup(case):
        yield "back up this machine's key and vault: `prereg key export --out FILE`"


def _trunk_without_freeze(workspace: Workspace, case: Case) -> str:
    repo = workspace.repo
    if case.timeline.freeze not in case.timeline.events or not case.timeline.freeze:
        return ""
    refs = repo.refs()
    trunks = [
        ref
        for ref in ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")
        if ref in refs
    ]
    if any(
        refs[ref] == case.evidence.revision
        or repo.resolve(f"{ref}:{case.timeline.freeze.record.path}")
        for ref in trunks
    ):
        return ""
    return trunks[-1].removeprefix("refs/heads/").removeprefix("refs/remotes/") if trunks else ""


def _unpublished_original(workspace: Workspace, case: Case) -> str:
    """A commit on which the verdict rests, and which only a local branch keeps."""
    aside = case.timeline.scope - case.history.at_or_before(
        [case.evidence.revision, *(event.commit for event in case.timeline.events)]
    )
    last = aside - {parent for name in aside for parent in case.history.commits[name].parents}
    return next(
        (
            name
            for name in sorted(last)
            if not workspace.repo.ask("branch", "--remotes", "--contains", name)
        ),
        "",
    )


def _needs_backup(case: Case) -> bool:
    home, draw = Home(None), case.evidence.draw
    revealed = any(event.record.event == UNBLIND for event in case.timeline.events)
    files = [home.signing_key] * bool(case.timeline.events) + (
        [home.vault_key(draw.commitment)] if draw and not revealed else []
    )
    saved = home.backed_up.read_text().split() if home.backed_up.exists() else []
    return any(file.exists() and sha256(file.read_bytes()) not in saved for file in files)
