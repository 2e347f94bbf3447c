"""Makes the staged files into a commit that no ref leads to, and puts it to the rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from prereg.checkout.cases import case_of
from prereg.checkout.checkpoint import Checkpoint
from prereg.evidence.survey import Survey
from prereg.git import staged
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.guards.joining import has_unpublished_seal, how_to_seal_again
from prereg.guards.new_findings import new_findings
from prereg.guards.objections import KEEP_OUT, Objections, as_warning
from prereg.model.findings import AMEND, DECLARE, Finding, finding
from prereg.model.history import Change, History
from prereg.model.study_file import in_ledger
from prereg.rules.case import Case
from prereg.rules.wording import short

# These block besides every failure.
_BLOCKING = ("order-lost", "outcome-on-other-branch", "format-unknown", "blinding-broken")
_ABORT = "git merge --abort"
_SEVERAL = "@several"  # names the checkpoint of a commit that concerns no single study


def objections_if_committed(
    objects: Objects,
    refs: Mapping[str, str],
    parents: list[str],
    changes: Sequence[Change],
    studies: Sequence[str],
) -> Objections:
    """Return what this commit would add to the findings on these studies, or on any ledger."""
    commit = staged.provisional_commit(objects.repo, parents)
    with Checkpoint(objects.repo, studies[0] if len(studies) == 1 else _SEVERAL) as memory:
        before = Survey(objects, refs, parents[0], studies, further_tips=parents, memory=memory)
        after = Survey(objects, refs, commit, studies, further_tips=parents, memory=memory)
        cases = [(case_of(before, study), case_of(after, study)) for study in studies]
    is_merge = len(parents) > 1

    blocking = []
    warnings = []
    for earlier, later in cases:
        for new in new_findings(later, [earlier]):
            message = new.message.replace(f"commit {short(commit)}", "this commit")
            hint = _hint(objects.repo, earlier, new, is_merge=is_merge)
            told = new._replace(message=message, hint=hint)
            if _blocks(earlier, new, is_merge=is_merge):
                blocking.append(told)
            if new.declarable or new.code == "tag-missing":
                warnings.append(as_warning(told))

    reported = {new.path for new in blocking if new.code == "ledger-changed"}
    hint = "only prereg writes there: unstage it, and move it out of the ledger"
    for path in _foreign_ledger_files(changes, before.history):
        if path not in reported:
            message = f"{path} was not written by prereg"
            blocking.append(finding("ledger-changed", message, path=path, hint=hint))
    return Objections(blocking, warnings)


def _blocks(earlier: Case, new: Finding, *, is_merge: bool) -> bool:
    """Return True if the commit must not be made. `earlier` is the study at HEAD."""
    if is_merge and _meets_their_seal(earlier, new):
        return False
    if new.code == "run-unrecorded":  # A merge may bring a run that is still at work.
        return not is_merge and not in_ledger(new.path)
    return new.verdict == "failed" or new.code in _BLOCKING


def _meets_their_seal(earlier: Case, new: Finding) -> bool:
    """Return True if the finding is a change to a seal that HEAD does not have yet.

    No amendment can declare it before that seal is merged, so to block would leave no way on.
    """
    return new.code == "sealed-content-changed" and new.since > len(earlier.timeline.events)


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


def _hint(repo: Repository, earlier: Case, new: Finding, *, is_merge: bool) -> str:
    """Return the hint as it is told before the commit exists, when the cure is not to make it."""
    undo = f"run `{_ABORT}`" if is_merge else "undo the change"
    if new.code == "protocol-changed" and is_merge:
        return f"{undo}, and declare it on the branch that made it: `{AMEND}`"
    if new.code == "protocol-changed":
        return f"{undo}, or let prereg commit and declare it: `{AMEND}`"
    if new.code == "sealed-content-changed" and is_merge:
        return _hint_for_merge_into_seal(repo, earlier, new)
    if new.code == "sealed-content-changed":
        return f"unstage it; to commit it, first reopen the study: `{AMEND}`"
    if new.code == "outcome-unordered":
        return f"{undo}: merged, these outcomes would fail the study for good"
    if new.code == "blinding-broken":
        return KEEP_OUT
    if new.code == "run-unrecorded" and not is_merge and not in_ledger(new.path):
        return (
            "unstage it, and collect with `prereg run`; if it must be kept, "
            f"run `git commit --no-verify`, and {DECLARE}"
        )
    if new.code == "report-differs":
        return "leave that file as the analysis wrote it, and put your own text in another"
    if new.hint == DECLARE:
        return f"if you keep this, {DECLARE}"
    return new.hint


def _hint_for_merge_into_seal(repo: Repository, earlier: Case, new: Finding) -> str:
    if _meets_their_seal(earlier, new):
        return f"keep it, and {DECLARE}"
    if has_unpublished_seal(repo, earlier.timeline):
        return how_to_seal_again(earlier.evidence.id, first_step=_ABORT)
    return f"reopen the study: `{_ABORT} && {AMEND}`; then merge again"
