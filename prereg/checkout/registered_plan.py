"""A study's plan: loading it, checking it before it is registered, and holding it to its record."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, cast

from prereg import plan as plans
from prereg.checkout.uncommitted import pathspecs
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.model.errors import Refused, Unavailable
from prereg.model.findings import Finding
from prereg.model.ledger import Record
from prereg.model.study_file import StudyFile

if TYPE_CHECKING:
    from prereg.plan import Plan, Problem


_PROSE = (".md", ".txt", ".rst", ".tex", ".rmd", ".qmd", ".org", ".adoc", ".markdown")


def load_plan(study: StudyFile) -> Plan | None:
    if study.plan is None:
        return None
    return plans.load(study.plan, source=study.text, file=study.path, blinding=study.blinding)


def problems(workspace: Workspace, study: StudyFile) -> list[Problem]:
    root = workspace.repo.root
    prose = {
        path: (root / path).read_text(encoding="utf-8-sig", errors="replace")
        for path in worktree.visible_files(workspace.repo, *pathspecs([study.protocol]))
        if study.protocol.matches(path)
        and path.lower().endswith(_PROSE)
        and (root / path).is_file()
    }
    return plans.check(load_plan(study), prose)


def refuse_errors(study: StudyFile, found: list[Problem]) -> None:
    errors = [one for one in found if one.severity == "error"]
    if errors:
        findings = [
            Finding(
                cast(Any, one.code),
                f"{one.file}:{one.line}: {one.message}",
                one.hint,
                path=one.file,
            )
            for one in errors
        ]
        raise Refused(
            f"the plan of study {study.id} leaves its result open",
            code=errors[0].code,
            findings=findings,
        )


def registered_plan(workspace: Workspace, study: StudyFile) -> tuple[dict[str, Any], list[str]]:
    """What a record holds about the plan, and the warnings for the user."""
    found = problems(workspace, study)
    refuse_errors(study, found)
    warnings = [f"{one.file}:{one.line}: {one.message} [{one.code}]" for one in found]
    plan = load_plan(study)
    if plan is None:
        return {}, warnings
    trial = plans.run_preflight(plan)
    if not trial.passed:
        raise Refused(
            "the plan fails on synthetic data",
            "`prereg preflight` shows where",
            code="preflight-failed",
        )
    return {"choices": plans.resolved(plan), "preflight": trial.as_dict()}, warnings


def plan_as_registered(study: StudyFile, record: Record) -> Plan:
    """Refuses to compute anything under other choices than those that the record holds."""
    plan, registered = load_plan(study), record.plan.get("choices")
    assert plan
    choices = json.loads(json.dumps(plans.resolved(plan)))
    algorithm = (
        registered.get("algorithm") if isinstance(registered, dict) else choices["algorithm"]
    )
    if algorithm != choices["algorithm"]:
        raise Unavailable(
            f"{record.tag} registered the plan under algorithm {algorithm}", "upgrade prereg"
        )
    if registered != choices:
        raise Refused(
            f"the choices in {record.path} are not those of its plan", "amend, to record them anew"
        )
    return plan
