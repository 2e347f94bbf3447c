"""Binds the outcomes, the code and the report."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.checkout import outcomes
from prereg.checkout.events import add_event, listed_key, resumed
from prereg.checkout.external import Progress, no_progress
from prereg.checkout.gate import gate, require_open
from prereg.checkout.runs import inputs_digest
from prereg.checkout.sealing import sealed_manifest
from prereg.checkout.timestamps import witnessed
from prereg.checkout.uncommitted import changed_report
from prereg.checkout.workspace import Workspace
from prereg.git.commits import new_commit
from prereg.model.errors import Refused
from prereg.model.evidence import Evidence
from prereg.model.ledger import SEAL, storable
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.standing import last_run


def seal(workspace: Workspace, progress: Progress = no_progress) -> Step:
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == SEAL:
            return resumed(workspace, interrupted)
        case, study = gate(workspace)
        require_open(case)
        key, evidence, blind = (
            listed_key(workspace, case),
            case.evidence,
            case.standing.is_blind,
        )
        absent = outcomes.require_committed(workspace, case, study, progress)
        held = list(filter(study.is_outcome, evidence.current))
        for pattern in (*study.outcomes.each(), *study.external.each()):
            if not any(map(pattern.matches, held)):
                hint = "commit those outcomes, or take the pattern out and amend"
                raise Refused(
                    f"no outcome matches {pattern.written[0]!r}", hint, code="no-outcomes"
                )
        with new_commit(workspace.repo, evidence.revision) as commit:
            commit.add_files(changed_report(workspace.repo, evidence, study))
            manifest = sealed_manifest(workspace, case, study, commit)
            _require_report(evidence, study, manifest, blind)
            step = add_event(workspace, case, commit, study, SEAL, "seal the report", manifest, key)
        step = step._replace(
            summary=f"sealed study {study.id} as {step.tag}",
            notes=(f"{len(absent)} external outcome(s) are bound, not checked here",)
            if absent
            else (),
            next="prereg push, then prereg unblind" if blind else "prereg push",
        )
        return witnessed(workspace, study, step)


def _require_report(
    evidence: Evidence, study: StudyFile, manifest: Mapping[str, str], blind: bool
) -> None:
    automated = bool(study.command or study.plan)
    report = [
        path
        for path in manifest
        if study.is_report(path) and not path.endswith(("/.gitkeep", "/.gitignore"))
    ]
    if not report:
        hint = "run `prereg analyze`" if automated else "write it there first"
        raise Refused(f"there is no report under {study.report}/", hint, code="no-report")
    if not automated:
        return
    if blind and (early := [path for path in report if path.startswith(f"{study.report}/final/")]):
        raise Refused(
            f"{early[0]} is where the analysis of the true labels will go",
            "move it elsewhere under the report",
        )
    receipt = last_run(evidence.receipts.values())
    inputs = {
        path: digest
        for path, digest in manifest.items()
        if study.is_frozen(path) or study.is_outcome(path)
    }
    if (
        not receipt
        or receipt.inputs != inputs_digest(inputs)
        or (receipt.labels == "dummy") != blind
    ):
        problem = (
            "the last analysis is not of the current protocol and outcomes"
            if receipt
            else "the analysis has not run"
        )
        raise Refused(problem, "run `prereg analyze`", code="analysis-stale")
    stored = {storable(path): digest for path, digest in manifest.items()}
    for path, digest in receipt.outputs.items():
        if stored.get(path) != digest:
            hint = "restore it, or run `prereg analyze` again; your own text belongs in a file beside it"
            raise Refused(f"{path} is not what the analysis wrote", hint, code="analysis-stale")
