"""What a seal binds, and what must be sealed before a mapping is revealed."""

from __future__ import annotations

from prereg.checkout.workspace import Workspace
from prereg.git.commits import NewCommit
from prereg.model.errors import Refused
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.standing import standing_after
from prereg.rules.verdict import overlapping


def sealed_manifest(
    workspace: Workspace, case: Case, study: StudyFile, commit: NewCommit
) -> dict[str, str]:
    evidence = case.evidence
    report = {path: entry for path, entry in commit.files().items() if study.is_report(path)}
    for path, entry in report.items():
        if evidence.current.get(path) != entry:
            study.refuse_two_roles(path)
            if entry.is_link:
                raise Refused(
                    f"{path} is a link or a submodule, which binds nothing",
                    "put the real file there",
                )
    rest = {
        path: entry
        for path, entry in evidence.current.items()
        if not study.is_report(path) and (study.is_frozen(path) or evidence.is_outcome(path))
    }
    return workspace.digests(case, rest | report)


def refuse_unsealed_overlap(case: Case) -> None:
    """The mapping would unblind that study too."""
    for other in overlapping(case.evidence):
        if standing_after(case.evidence.others[other]).stage == "frozen":
            message = f"study {other} has the same outcomes, and is not sealed"
            raise Refused(
                message, f"`prereg seal --study {other}` must come first", code="overlap-unsealed"
            )
