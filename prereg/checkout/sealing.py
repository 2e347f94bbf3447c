"""What a seal binds, and what must be sealed before a mapping is revealed."""

from __future__ import annotations

from prereg.checkout.workspace import Workspace
from prereg.git.commits import NewCommit
from prereg.model.errors import Refused
from prereg.model.ledger import stage
from prereg.model.study_file import StudyFile
from prereg.rules.summary import overlapping
from prereg.rules.timeline import Timeline


def sealed_manifest(
    workspace: Workspace, timeline: Timeline, study: StudyFile, commit: NewCommit
) -> dict[str, str]:
    evidence = timeline.evidence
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
    return workspace.digests(timeline, rest | report)


def refuse_unsealed_overlap(timeline: Timeline) -> None:
    """The mapping would unblind that study too."""
    for other in overlapping(timeline):
        if stage([event.record.event for event in timeline.evidence.others[other]]) == "frozen":
            message = f"study {other} has the same outcomes, and is not sealed"
            raise Refused(
                message, f"`prereg seal --study {other}` must come first", code="overlap-unsealed"
            )
