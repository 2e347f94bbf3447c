"""Says where a study stands, what is owed, and what comes next."""

from __future__ import annotations

from collections.abc import Iterator

from prereg import progress
from prereg.checkout.collecting.unfinished import has_unpushed_runs, run_chores
from prereg.checkout.masks.kept_input import owed_inputs
from prereg.checkout.next_step import next_step
from prereg.checkout.published import unpushed_tags
from prereg.checkout.results.recompute import recompute
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Workspace
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.guards import installation
from prereg.keystore.home import Home
from prereg.ledger.manifests import sha256
from prereg.model.results import Status
from prereg.rules.beacon import chain_is_trusted, with_default_chains
from prereg.rules.case import Case
from prereg.rules.verdict import judge
from prereg.rules.wording import short

_TRUNKS = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")


def status(workspace: Workspace) -> Status:
    """Return the study's report, with the chores that are owed and the one step that is next."""
    case = with_default_chains(workspace.recall())
    with Objects(workspace.repo) as objects:
        report = judge(case, recompute(objects, case, demand_data=False))
    if case.is_draft:
        report = report._replace(title=workspace.study_file().title)
    for_auditors = list(chain_is_trusted(case))
    for_authors = [found for found in report.findings if found not in for_auditors]
    with progress.step("looking at the outcomes"):
        step = next_step(workspace, case, for_authors)
    return Status(
        study=report,
        owed=tuple(chore for chore in _owed(workspace, case) if chore != step.todo),
        next=workspace.for_this_study(step.command),
        undoable=step.undoable,
        todo=step.todo,
    )


def _owed(workspace: Workspace, case: Case) -> Iterator[str]:
    """Yield the chores that do not change the verdict here, but should not be forgotten."""
    if workspace.journal.exists():
        yield "a command was interrupted; run it again to complete it"
    for chore in run_chores(workspace, case):
        yield chore.words
    if has_unpushed_runs(workspace, case):
        yield "push the end of a run: `prereg push`"
    for kept in owed_inputs(workspace.repo.root):
        yield f"mask the piped input that was kept: `{kept.resume_command}`"
    if count := _open_points(workspace, case):
        check = workspace.for_this_study("prereg check")
        yield f"look at {count} open point(s) in the protocol or plan before freezing: `{check}`"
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
        yield f"get a timestamp for {some(tags)}: `{workspace.for_this_study('prereg witness')}`"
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
    allocation = case.evidence.allocation
    for series in allocation.series:
        if not series.uses_mapping and series.commitment not in allocation.revealed:
            needed.append(home.vault_key(series.commitment))
    backed_up = home.backed_up.read_text().split() if home.backed_up.exists() else []
    here = [file for file in needed if file.exists()]
    return any(sha256(file.read_bytes()) not in backed_up for file in here)
