"""Says where a study stands, what is owed, and what comes next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from prereg.checkout.external import unrecorded_files
from prereg.checkout.outcomes import committed_outcomes
from prereg.checkout.published import unpushed_tags
from prereg.checkout.runs import last_run_of
from prereg.checkout.uncommitted import changed_outcomes, changed_protocol, some
from prereg.checkout.workspace import Workspace
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.guards import installation
from prereg.keystore.home import Home
from prereg.ledger.manifests import sha256
from prereg.model.findings import AMEND, Finding
from prereg.model.ledger import Draw
from prereg.model.results import Status
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.verdict import judge
from prereg.rules.wording import short

_TRUNKS = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")


class _NextStep(NamedTuple):
    action: str
    undoable: bool = False


_VERIFY = _NextStep("prereg verify", undoable=True)


def status(workspace: Workspace) -> Status:
    """Return the study's report, with the chores that are owed and the one step that is next."""
    case = workspace.inspect()
    report = judge(case)
    if case.is_draft:
        report = report._replace(title=workspace.study_file().title)
    owed = tuple(_owed(workspace, case))
    step = _next_step(workspace, case, report.findings)
    return Status(study=report, owed=owed, next=step.action, undoable=step.undoable)


def _next_step(workspace: Workspace, case: Case, findings: tuple[Finding, ...]) -> _NextStep:
    codes = [problem.code for problem in findings]
    if codes == ["not-frozen"]:
        return _next_for_draft(workspace.study_file(), case.evidence.draw)
    if findings:
        can_declare_all = all(problem.declarable for problem in findings)
        return _NextStep(AMEND) if can_declare_all else _VERIFY

    standing = case.standing
    study = standing.study
    assert study  # Otherwise there would be a finding.
    if changed_protocol(workspace.repo, case.evidence, study):
        return _NextStep(AMEND)
    if standing.awaits_unblinding:
        releases = study.blinding.threshold if study.blinding else 0
        return _NextStep("prereg unblind --yes" + " --release FILE" * releases)
    if standing.owes_final_analysis:
        return _NextStep("prereg unblind --yes")
    if standing.is_sealed:
        return _VERIFY
    return _NextStep(_next_while_open(workspace.repo, case, study))


def _next_for_draft(study: StudyFile, draw: Draw | None) -> _NextStep:
    blinding = study.blinding
    if not blinding or (draw and draw.design == blinding.design()):
        return _NextStep("prereg freeze")
    command = "prereg blind"
    if draw:
        command += " --redraw"
    if blinding.custodians:
        command += " --envelopes DIR"
    return _NextStep(command, undoable=True)


def _next_while_open(repo: Repository, case: Case, study: StudyFile) -> str:
    """Return the first thing that is missing between the freeze and the seal."""
    evidence = case.evidence
    if unrecorded_files(repo, evidence, study):
        return "prereg record"
    if changed_outcomes(repo, evidence, study):
        return "commit the outcomes"
    if not committed_outcomes(evidence, study):
        if case.standing.is_blind:
            return "collect the outcomes, and pass them through `prereg mask`"
        return "collect the outcomes"
    if study.has_analysis:
        with Objects(repo) as objects:
            run = last_run_of(objects, case, study)
        if run.state != "current":
            return "prereg analyze"
    elif not (repo.root / study.report).is_dir():
        return f"write the report under {study.report}/, then `prereg seal`"
    return "prereg seal"


def _owed(workspace: Workspace, case: Case) -> Iterator[str]:
    """Yield the chores that do not change the verdict here, but should not be forgotten."""
    if workspace.journal.exists():
        yield "a command was interrupted; run it again to complete it"
    if count := _open_points(workspace, case):
        yield (
            f"look at {count} open point(s) in the protocol or plan before freezing: `prereg check`"
        )
    if not installation.are_installed(workspace.repo):
        yield "install the hooks in this clone: `prereg hooks install`"
    if tags := unpushed_tags(workspace, case):
        yield f"push {some(tags)}, which no remote is known to have: `prereg push`"
    if trunk := _trunk_without_freeze(workspace.repo, case):
        yield f"merge the freeze into {trunk} before any outcome is committed"
    if original := _unpublished_original(workspace.repo, case):
        yield (
            f"push the branch that has commit {short(original)}: "
            "only it shows the order of what was squashed"
        )
    if tags := _unwitnessed_tags(case):
        yield f"get a timestamp for {some(tags)}: `prereg witness`"
    if _needs_backup(case):
        yield "back up this machine's key and vault: `prereg key export --out FILE`"


def _open_points(workspace: Workspace, case: Case) -> int:
    """Return how many problems `prereg check` would report in a draft."""
    if not case.is_draft:
        return 0
    from prereg.checkout.registered_plan import problems  # It loads the whole plan engine.

    return len(problems(workspace, workspace.study_file()))


def _unwitnessed_tags(case: Case) -> list[str]:
    study = case.standing.study
    if not study or not study.witnesses:
        return []
    from prereg.checkout.timestamps import owed_tokens  # It loads all that signs and commits.

    names = [owed.event.name for owed in owed_tokens(case)]
    return list(dict.fromkeys(names))


def _trunk_without_freeze(repo: Repository, case: Case) -> str:
    """Return the name of the trunk if this branch has the freeze and no trunk does, or else ""."""
    freeze = case.timeline.freeze
    if not freeze or not case.timeline.holds(freeze):
        return ""
    refs = repo.refs()
    trunks = [ref for ref in _TRUNKS if ref in refs]
    if not trunks:
        return ""
    for ref in trunks:
        if refs[ref] == case.evidence.revision or repo.resolve(f"{ref}:{freeze.record.path}"):
            return ""
    return trunks[-1].removeprefix("refs/heads/").removeprefix("refs/remotes/")


def _unpublished_original(repo: Repository, case: Case) -> str:
    """Return a commit on which the verdict rests and which only a local branch keeps, or ""."""
    event_commits = [event.commit for event in case.timeline.events]
    pushed_with_study = case.history.at_or_before([case.evidence.revision, *event_commits])
    originals = case.timeline.scope - pushed_with_study
    tips = set(originals)
    for commit in originals:
        tips.difference_update(case.history.commits[commit].parents)
    for commit in sorted(tips):
        if not repo.is_reachable_from(commit, "refs/remotes/"):
            return commit
    return ""


def _needs_backup(case: Case) -> bool:
    """Return True if this machine holds a key that the study needs and that no backup has."""
    home = Home(None)
    draw = case.evidence.draw
    needed = []
    if case.standing.last:
        needed.append(home.signing_key)
    if draw and not case.standing.is_revealed:
        needed.append(home.vault_key(draw.commitment))
    backed_up = home.backed_up.read_text().split() if home.backed_up.exists() else []
    here = [file for file in needed if file.exists()]
    return any(sha256(file.read_bytes()) not in backed_up for file in here)
