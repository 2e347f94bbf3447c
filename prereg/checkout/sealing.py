"""What a seal binds, and what must be sealed before a mapping is revealed."""

from __future__ import annotations

from prereg.checkout.gate import refuse_on
from prereg.checkout.results.recompute import recompute
from prereg.checkout.runs import is_overtaken
from prereg.checkout.workspace import Workspace
from prereg.git.commits import NewCommit
from prereg.git.objects import Objects
from prereg.model.errors import Refused
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.related import overlapping
from prereg.rules.standing import last_run, standing_after


def sealed_manifest(
    workspace: Workspace, case: Case, study: StudyFile, commit: NewCommit
) -> dict[str, str]:
    """Return the digests of the revision's frozen files and outcomes, and the commit's report."""
    evidence = case.evidence
    bound = {}
    for path, entry in evidence.current.items():
        if study.is_report(path):
            continue
        if study.is_frozen(path) or evidence.is_outcome(path):
            bound[path] = entry

    for path, entry in commit.files().items():
        if not study.is_report(path):
            continue
        bound[path] = entry
        if evidence.current.get(path) == entry:
            continue
        study.refuse_two_roles(path)
        if entry.is_link:
            message = f"{path} is a link or a submodule, which binds nothing"
            raise Refused(message, "put the real file there")
    return workspace.digests(case, bound)


def refuse_unsound_results(workspace: Workspace, case: Case, study: StudyFile) -> None:
    """Refuse unless the plan gives the committed reports, and its sample may be sealed."""
    if not study.plan:
        return
    receipt = last_run(case.evidence.receipts.values())
    if receipt and case.standing.is_open and is_overtaken(case, study, receipt):
        message = "the last analysis is out of date, since the ledger has changed after it"
        raise Refused(message, "run `prereg analyze`", code="analysis-stale")
    with Objects(workspace.repo) as objects:
        recomputed = recompute(objects, case, demand_data=False, sealing=True)
    refuse_on(recomputed.findings, f"the results of study {study.id} cannot be sealed")


def refuse_unsealed_overlap(case: Case) -> None:
    """Refuse while a study of the same outcomes is not sealed: the mapping would unblind it too."""
    for other in overlapping(case.evidence):
        if standing_after(case.evidence.others[other]).stage == "frozen":
            raise Refused(
                f"study {other} has the same outcomes, and is not sealed",
                f"`prereg seal --study {other}` must come first",
                code="overlap-unsealed",
            )
