"""Works out the one thing to do next in a study.

A step's command can be run as it stands, and changes the study if it succeeds. So a program that
follows the commands comes to an end. Whatever takes a person is said in words, with no command.
"""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from prereg.checkout import published
from prereg.checkout.collecting.runs_left import how_to_collect
from prereg.checkout.collecting.unfinished import run_chores
from prereg.checkout.events import may_sign
from prereg.checkout.outcome_search import search_outcomes
from prereg.checkout.outside_git.external import changed_files, unrecorded_files
from prereg.checkout.runs import last_run_of
from prereg.checkout.uncommitted import changed_outcomes, changed_protocol, some
from prereg.checkout.workspace import Workspace
from prereg.git import remotes, worktree
from prereg.git.objects import Objects
from prereg.model.findings import AMEND, Finding
from prereg.model.ledger import SEAL
from prereg.model.study_file import StudyFile, in_ledger, is_table
from prereg.rules.case import Case
from prereg.rules.looks import true_runs

_FIRST_LOOK = (
    "this is the first look at the result, and cannot be undone: "
    "outcomes that arrive or change afterwards must be declared"
)


class NextStep(NamedTuple):
    """A command to run, or what a person must do first, or both."""

    command: str = ""
    todo: str = ""
    undoable: bool = False


def next_step(workspace: Workspace, case: Case, findings: Sequence[Finding]) -> NextStep:
    """Return the next step, given all that `verify` finds."""
    if operation := workspace.repo.operation_in_progress():
        return NextStep(todo=_how_to_finish(operation))
    if published.holds_both_rivals(case):
        return _after_fork(workspace, case)
    if case.standing.has_ended:
        return NextStep(todo=findings[0].hint if findings else "")
    if [found.code for found in findings] == ["not-frozen"]:
        return _for_draft(workspace, case)

    step = _for_registered(workspace, case, findings)
    signs = step.command.startswith((AMEND, "prereg seal", "prereg unblind"))
    if signs and not may_sign(workspace, case):
        return NextStep(todo=f"a signer of the study must run `{step.command}`; you have no key")
    return step


def _how_to_finish(operation: str) -> str:
    return (
        f"a {operation} is in progress, and the study is judged without it; resolve any conflict, "
        f"keeping the rows of both sides, then `git add` those files and run "
        f"`git {operation} --continue`"
    )


def _after_fork(workspace: Workspace, case: Case) -> NextStep:
    ours = published.unpublished_events(workspace.repo, case, remote_tags={})
    if ours and all(published.can_be_taken_back(event) for event in ours):
        todo = f"{published.names_of(ours)} must make way for a co-author's event"
        return NextStep("prereg take-back", todo, undoable=True)
    return NextStep(todo="two rival records are in this history; agree with the other author")


def _for_draft(workspace: Workspace, case: Case) -> NextStep:
    from prereg.checkout.registered_plan import problems  # It loads the whole plan engine.

    study = workspace.study_file()
    if any(problem.severity == "error" for problem in problems(workspace, study)):
        return NextStep(todo="mend the errors that `prereg check` lists, then freeze")
    early = next(search_outcomes(workspace, workspace.inspect(study), study), None)
    if early:
        return NextStep(
            todo=f"{early.path} exists {early.place}, which stops a freeze; "
            'if it is pilot data, exclude it from `outcomes` with "!PATH"'
        )

    blinding = study.blinding
    draw = case.evidence.draw
    if not blinding or (draw and draw.design == blinding.design()):
        return NextStep("prereg freeze")
    command = "prereg blind --redraw" if draw else "prereg blind"
    if blinding.custodians:
        todo = f"choose a folder for the custodians' envelopes, and run `{command} --envelopes DIR`"
        return NextStep(todo=todo)
    return NextStep(command, undoable=True)


def _for_registered(workspace: Workspace, case: Case, findings: Sequence[Finding]) -> NextStep:
    standing = case.standing
    study = standing.study

    # 1. Mend what no amendment can declare.
    undeclarable = [found for found in findings if not found.declarable]
    if undeclarable or not study:
        return _repair(workspace, case, undeclarable)

    # 2. Declare what stops the work. Changed data can wait for the end of the collection.
    if not standing.is_open and findings:
        return _declare_after_seal(workspace, case, findings)
    if any(found.stops_collection for found in findings):
        return NextStep(AMEND)
    if changed_protocol(workspace.repo, case.evidence, study):
        return NextStep(AMEND, "the protocol in the work tree is not the registered one")

    # 3. Go on with the study.
    chores = run_chores(workspace, case) if standing.is_open else []
    if chores:
        chore = max(chores, key=lambda chore: chore.command)
        return NextStep(chore.command, chore.words)
    if standing.is_open:
        return _while_open(workspace, case, study, findings)
    if standing.owes_final_analysis:
        return NextStep("prereg unblind --yes")
    if study.blinding and study.blinding.custodians:
        command = "prereg unblind --yes" + " --release FILE" * study.blinding.threshold
        return NextStep(todo=f"ask the custodians for their releases, and run `{command}`")
    return NextStep("prereg unblind --yes", _FIRST_LOOK)


def _repair(workspace: Workspace, case: Case, findings: Sequence[Finding]) -> NextStep:
    """Return the command that mends one of the findings for certain, or else the first hint."""
    repo = workspace.repo
    remote = remotes.default_remote(repo)
    codes = {found.code for found in findings}
    if "history-shallow" in codes and case.history.shallow and remote:
        branches = f"+refs/heads/*:refs/remotes/{remote}/*"
        return NextStep(
            shlex.join(["git", "fetch", "--unshallow", remote, branches]), undoable=True
        )

    tags = published.tags_to_fetch(workspace, case) if "tag-missing" in codes else []
    if tags:
        refspecs = [f"refs/tags/{name}:refs/tags/{name}" for name in tags]
        return NextStep(shlex.join(["git", "fetch", remote, *refspecs]), undoable=True)

    for found in reversed(findings):
        is_ahead = found.code == "revision-behind" and found.commit
        if is_ahead and repo.is_ancestor(case.evidence.revision, found.commit):
            return NextStep(f"git merge --ff-only {found.commit}", undoable=True)

    places = {(found.code, found.commit) for found in findings}
    if case.standing.is_open and places == {("report-differs", case.evidence.revision)}:
        return NextStep("prereg analyze", "this replaces the report that was edited")
    return NextStep(todo=findings[0].hint if findings else "")


def _declare_after_seal(workspace: Workspace, case: Case, findings: Sequence[Finding]) -> NextStep:
    """Return the step for a study whose blind seal, or unblinding, was followed by a finding."""
    last = case.timeline.events[-1]
    is_late = all(case.evidence.is_outcome(found.path) for found in findings)
    is_unpublished = last in published.unpublished_events(workspace.repo, case, remote_tags={})
    if is_late and is_unpublished and last.kind == SEAL:
        return NextStep(todo=findings[0].hint)  # there are two ways, and the author must choose
    return NextStep(AMEND)


def _while_open(
    workspace: Workspace, case: Case, study: StudyFile, findings: Sequence[Finding]
) -> NextStep:
    """Return the first thing that is missing between the freeze and the seal."""
    repo = workspace.repo

    # 1. Put the outcomes on record.
    if unrecorded_files(repo, case.evidence, study) or changed_files(repo, case.evidence, study):
        return NextStep("prereg record")
    uncommitted = changed_outcomes(repo, case.evidence, study)
    if uncommitted and study.records_runs:
        return NextStep(
            todo=f"no run wrote {some(uncommitted)} as it is now; commit it if it is a "
            "correction, or else move it away and collect with `prereg run`"
        )
    if uncommitted:
        return NextStep(todo=_how_to_commit(workspace, uncommitted))
    has_data = any(study.is_data(path) for path in case.evidence.current)
    if not has_data:
        return NextStep(todo=_how_to_begin(workspace, case, study))

    # 2. Wait until the plan allows a look.
    remark = "" if true_runs(case.timeline) or case.standing.is_blind else _FIRST_LOOK
    is_final = True
    if study.schedule:
        from prereg.checkout.sample.sample_progress import progress_of  # It loads the plan engine.

        progress = progress_of(repo, case, study)
        is_final = progress.is_final and not (study.prepare and study.schedule.interim)
        if findings and not progress.is_final:
            later = f"one amendment can declare the findings before the next analysis: `{AMEND}`"
            return NextStep(todo=f"{progress.words}; {later}")
        if not progress.may_look:
            return NextStep(todo=progress.words)
        if progress.is_final:
            remark = f"{progress.words}; {remark}" if remark else progress.words
        else:
            remark = f"{progress.words}; a look cannot be undone"
    if findings:
        return NextStep(AMEND, "if the collection is complete, declare the findings")
    if case.evidence.allocation.series and is_final:
        from prereg.checkout.results.allocated_rows import awaited_units  # It reads tables.

        if awaited := awaited_units(repo, case).words:
            return NextStep(todo=awaited)

    # 3. Analyse, and seal.
    if study.has_analysis:
        with Objects(repo) as objects:
            run = last_run_of(objects, case, study)
        if run.state != "current":
            return NextStep("prereg analyze", remark)
    return _seal(workspace, case, study)


def _how_to_commit(workspace: Workspace, outcomes: list[str]) -> str:
    """Return what to do about uncommitted outcomes, which a line in .gitignore may keep out."""
    visible = worktree.visible_files(workspace.repo)
    root = workspace.repo.root
    ignored = [path for path in outcomes if path not in visible and (root / path).exists()]
    if not ignored:
        return f"commit the outcomes: {some(outcomes)}"
    return (
        f"git ignores the outcomes {some(ignored)}; if they may be published, take their line out "
        "of .gitignore and commit them; if not, list them under `external` and amend"
    )


def _how_to_begin(workspace: Workspace, case: Case, study: StudyFile) -> str:
    """Return what to do while no outcome is committed, which may be due to a mistyped pattern."""
    patterns: list[str] = []
    for pattern in (*study.outcomes.each(), *study.external.each()):
        if pattern.written[0] not in patterns:
            patterns.append(pattern.written[0])
    if study.records_runs:  # A run writes in its own copy, so no table here can be its data.
        return f"{how_to_collect(case, study)}; no committed file matches {some(patterns)} yet"
    todo = "collect the outcomes"
    if case.standing.is_blind:
        todo += ", and pass them through `prereg mask`"
    todo += f"; no committed file matches {some(patterns)} yet"

    strays = []
    for path in worktree.visible_files(workspace.repo):
        if is_table(path) and not in_ledger(path) and not study.roles(path):
            strays.append(path)
    if strays:
        todo += f"; if the data are in {some(strays)}, correct `outcomes` and amend"
    return todo


def _seal(workspace: Workspace, case: Case, study: StudyFile) -> NextStep:
    for pattern in (*study.outcomes.each(), *study.external.each()):
        if not any(pattern.matches(path) for path in case.evidence.current):
            return NextStep(
                todo=f"no outcome matches {pattern.written[0]}; "
                "commit those outcomes, or take the pattern out and amend"
            )
    if not study.has_analysis:
        files = worktree.visible_files(workspace.repo, f":(top,literal){study.report}")
        if all(path.endswith(("/.gitkeep", "/.gitignore")) for path in files):
            return NextStep(todo=f"write the report under {study.report}/, then `prereg seal`")
    return NextStep("prereg seal")
