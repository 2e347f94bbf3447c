"""Makes the staged files into a commit that no ref leads to, and puts it to the rules."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from prereg.checkout.cases import case_of
from prereg.evidence.survey import Survey
from prereg.git import staged
from prereg.git.objects import Objects
from prereg.guards.objections import new_findings
from prereg.model.findings import AMEND, Finding, finding
from prereg.model.history import Change, History
from prereg.model.study_file import in_ledger
from prereg.rules.wording import short


def findings_if_committed(
    objects: Objects,
    refs: Mapping[str, str],
    parents: list[str],
    changes: Sequence[Change],
    studies: Collection[str],
) -> list[Finding]:
    """Return what this commit would add to the findings on these studies, or on any ledger."""
    commit = staged.provisional_commit(objects.repo, parents)
    before = Survey(objects, refs, parents[0], studies, further_tips=parents)
    after = Survey(objects, refs, commit, studies, further_tips=parents)

    findings = []
    for study in studies:
        earlier = case_of(before, study)
        for new in new_findings(case_of(after, study), [earlier]):
            findings.append(_reworded(new, commit, is_merge=len(parents) > 1))

    reported = {new.path for new in findings if new.code == "ledger-changed"}
    hint = "only prereg writes there: `git restore --staged --worktree PATH`"
    for path in _foreign_ledger_files(changes, before.history):
        if path not in reported:
            message = f"{path} was not written by prereg"
            findings.append(finding("ledger-changed", message, path=path, hint=hint))
    return findings


def _foreign_ledger_files(changes: Sequence[Change], history: History) -> list[str]:
    """Return the staged files in any study's ledger that no commit has held there.

    The commits that prereg makes do not pass through the hooks. So an honest commit can only bring
    back a ledger file that exists already, as a merge, a squash or a repair does.
    """
    committed = set()
    for commit in history.commits.values():
        committed.update(commit.introduced())
    paths = []
    for path, _, new in changes:
        is_in_a_study = in_ledger(path) and path.count("/") > 1
        if is_in_a_study and new and (path, new) not in committed:
            paths.append(path)
    return paths


def _reworded(new: Finding, commit: str, *, is_merge: bool) -> Finding:
    """Return a finding as it is told before the commit exists, when the cure is not to make it."""
    message = new.message.replace(f"commit {short(commit)}", "this commit")
    undo = "run `git merge --abort`" if is_merge else "undo the change"
    if new.code == "protocol-changed" and is_merge:
        hint = f"{undo}, and declare it on the branch that made it: `{AMEND}`"
    elif new.code == "protocol-changed":
        hint = f"{undo}, or let prereg commit and declare it: `{AMEND}`"
    elif new.code == "sealed-content-changed":
        hint = f"{undo}; to make it, first reopen the study: `{AMEND}`"
    elif new.code == "outcome-unordered":
        hint = f"{undo}: merged, these outcomes would fail the study for good"
    else:
        hint = new.hint
    return new._replace(message=message, hint=hint)
