"""A study's plan: loading it, checking it before it is registered, and holding it to its record."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from prereg import plan as plans
from prereg.checkout.allocating.problems import allocation_problems
from prereg.checkout.uncommitted import pathspecs
from prereg.checkout.unregistered_files import unregistered_files
from prereg.checkout.workspace import Workspace
from prereg.documents import MAX_DOCUMENT_BYTES, Extract, document_text, is_document
from prereg.git import worktree
from prereg.git.spelling import file_at
from prereg.model.errors import Refused, Unavailable
from prereg.model.evidence import Event
from prereg.model.findings import Finding
from prereg.model.ledger import Record
from prereg.model.problems import Problem
from prereg.model.study_file import StudyFile, is_table
from prereg.plan import Plan
from prereg.plan.lint.prose import unwritten_hypotheses
from prereg.plan.lint.prose_files import SNIFFED_BYTES, may_be_prose, starts_as_prose
from prereg.plan.models.libraries import libraries_of
from prereg.plan.spec.conventions import CURRENT

if TYPE_CHECKING:
    from prereg.plan.spec.choices import Rules

# A longer file is data, whatever it is called.
_MAX_PROSE_BYTES = 16 * 2**20


def load_plan(study: StudyFile) -> Plan | None:
    """Return the study's plan under today's conventions, or None if it has no plan."""
    if study.plan is None:
        return None
    return plans.load(study.plan, source=study.text, file=study.path, blinding=study.blinding)


def problems(workspace: Workspace, study: StudyFile) -> list[Problem]:
    """Return what the plan and the prose of the protocol leave open, errors first."""
    visible = worktree.visible_files(workspace.repo, *pathspecs([study.protocol]))
    return _problems_among(workspace, study, visible)


def _problems_among(
    workspace: Workspace, study: StudyFile, files: Iterable[str], *, freezing: bool = False
) -> list[Problem]:
    plan = load_plan(study)
    protocol = [path for path in files if study.protocol.matches(path)]
    prose = {}
    unread = []
    for path in protocol:
        file = file_at(workspace.repo.root, path)
        if is_document(path) and file.is_file():
            text, remark = _document_in(file)
            prose[path] = text or ""
            if text is None:
                hint = "reviewers will not see it on the page; freeze a copy with text beside it"
                unread.append(Problem("text-unreadable", "warning", path, 1, remark, hint))
        elif _is_prose(file):
            prose[path] = file.read_text(encoding="utf-8-sig", errors="replace")
    found = plans.check(plan, prose) + unread + unregistered_files(workspace.repo, study, protocol)
    if freezing:
        found[:0] = unwritten_hypotheses(plan, prose)
    if plan:
        found[:0] = [*_frozen_tables_read(plan, study, protocol), *_scripts_lacking(plan, study)]
    found[:0] = allocation_problems(workspace.repo.root, study)
    return allowing_registered(workspace, study, found)


def allowing_registered(
    workspace: Workspace, study: StudyFile, found: list[Problem]
) -> list[Problem]:
    """Return the problems, with a warning for each error that the registered plan has too.

    An earlier release may have frozen what this one refuses. To demand another analysis in every
    amendment would force a deviation on that study.
    """
    if not any(problem.severity == "error" for problem in found):
        return found
    registered = workspace.inspect(study).standing.study
    if registered is None:
        return found
    known = {(each.code, each.message) for each in plans.check(load_plan(registered), {})}
    allowed = []
    for problem in found:
        if problem.severity == "error" and (problem.code, problem.message) in known:
            hint = f"it is registered so, and may stay; to change it, {problem.hint}"
            allowed.append(problem._replace(severity="warning", hint=hint))
        else:
            allowed.append(problem)
    return sorted(allowed, key=lambda problem: problem.severity)


def _scripts_lacking(plan: Plan, study: StudyFile) -> Iterator[Problem]:
    for name, hypothesis in plan.hypotheses.items():
        if hypothesis.is_scripted and not study.command:
            message = f'{name} has test = "script", but the study has no [analysis] command'
            hint = 'add one, as in command = ["Rscript", "analysis.R"]'
            yield plan.problem("never-estimable", ("hypotheses", name, "test"), message, hint)


def _frozen_tables_read(plan: Plan, study: StudyFile, protocol: list[str]) -> list[Problem]:
    """Return an error for each file of the protocol that the plan would read as data."""
    if study.prepare:
        return []
    found = []
    for path in protocol:
        if is_table(path) and study.plan_files.matches(path) and not study.inputs.matches(path):
            message = f"the plan reads {path} as data, which is part of the protocol"
            hint = (
                "data from before the freeze belong under `inputs`: move it there from "
                '`protocol`, or exclude it from `files` with a "!" pattern'
            )
            found.append(plan.problem("reads-frozen-file", ("files",), message, hint))
    return found


def _document_in(file: Path) -> Extract:
    with file.open("rb") as stream:
        return document_text(file.name, stream.read(MAX_DOCUMENT_BYTES + 1))


def _is_prose(file: Path) -> bool:
    if not may_be_prose(file.name) or not file.is_file():
        return False
    with file.open("rb") as stream:
        head = stream.read(SNIFFED_BYTES)
    return starts_as_prose(head) and file.stat().st_size <= _MAX_PROSE_BYTES


def refuse_errors(study: StudyFile, found: list[Problem]) -> None:
    """Raise Refused if any of the problems is an error."""
    errors = []
    for problem in found:
        if problem.severity == "error":
            errors.append(Finding(problem.code, _located(problem), problem.hint, path=problem.file))
    if errors:
        message = f"the plan of study {study.id} leaves its result open"
        raise Refused(message, code=errors[0].code, findings=errors)


def _located(problem: Problem) -> str:
    return f"{problem.file}:{problem.line}: {problem.message}"


def registered_plan(
    workspace: Workspace, study: StudyFile, frozen: Iterable[str], before: Event | None = None
) -> tuple[dict[str, object], list[str]]:
    """Return what a record holds about the plan, and the warnings for the user.

    `frozen` are the paths that it freezes. `before` is the registration that an amendment replaces.

    Raises Refused if the plan has an error, or fails its preflight.
    """
    found = _problems_among(workspace, study, frozen, freezing=before is None)
    refuse_errors(study, found)
    warnings = [f"{_located(problem)} [{problem.code}]" for problem in found]
    plan = load_plan(study)
    if plan is None:
        return {}, warnings
    if before and before.study and before.study.plan:
        plan = _with_conventions_of(plan, before.study, before.record)
    preflight = plans.run_preflight(plan)
    if not preflight.passed:
        raise Refused(
            "the plan fails on synthetic data",
            "`prereg preflight` shows where",
            code="preflight-failed",
        )
    choices = plans.resolved(plan)
    return {"choices": choices, "preflight": preflight.as_dict(), **libraries_of(plan)}, warnings


def _with_conventions_of(plan: Plan, before: StudyFile, record: Record) -> Plan:
    """Return the plan under the conventions of a record, but for those whose own key changed."""
    conventions = _recorded_rules(record).conventions
    if plan.files != before.plan_files.written:
        conventions = replace(conventions, files=plan.conventions.files)
    if before.plan and plan.source.table.get("exclude") != before.plan.get("exclude"):
        conventions = replace(conventions, contract=plan.conventions.contract)
    return replace(plan, conventions=conventions)


def _recorded_rules(record: Record) -> Rules:
    from prereg.plan.spec import choices  # loads numpy

    recorded = record.plan.get("choices")
    if not isinstance(recorded, dict):
        return choices.Rules(choices.current_algorithm(), CURRENT)
    try:
        return choices.recorded_rules(recorded)
    except choices.UnknownRules as unknown:
        message = f"{record.tag} registered the plan under {unknown}"
        raise Unavailable(message, "upgrade prereg") from None


def plan_as_registered(study: StudyFile, record: Record) -> Plan:
    """Return the study's plan under the algorithm and conventions that its record holds.

    Raises Unavailable if this release does not have them, and Refused if the record holds other
    choices than the plan makes.
    """
    from prereg.plan.spec import choices  # loads numpy

    mismatch = Refused(
        f"the choices in {record.path} are not those of its plan", "amend, to record them anew"
    )
    recorded = record.plan.get("choices")
    if not isinstance(recorded, dict):
        raise mismatch

    # This comes before the plan is loaded, since a newer release's plan may have unknown keys.
    rules = _recorded_rules(record)

    plan = load_plan(study)
    if plan is None or not choices.agrees_with_record(plan, recorded):
        raise mismatch
    return replace(plan, algorithm=rules.algorithm, conventions=rules.conventions)
