"""Checks the files that an amendment says hold no data, such as a README among the outcomes."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.checkout.workspace import Workspace
from prereg.evidence.table_reader import TableReader
from prereg.git.objects import Objects
from prereg.git.spelling import composed
from prereg.model.errors import Refused, UsageError
from prereg.model.findings import Declaration
from prereg.model.history import Entry
from prereg.model.ledger import NOT_DATA
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case


def declare_not_data(
    workspace: Workspace, case: Case, study: StudyFile, paths: Sequence[str]
) -> list[Declaration]:
    """Return a declaration for each version of each of these files, so that a reviewer sees all."""
    declarations = []
    outcomes = {outcome.path for outcome in case.evidence.introductions}
    spelled_by_git = {composed(path): path for path in sorted(outcomes)}
    for typed in paths:
        path = typed if typed in outcomes else spelled_by_git.get(composed(typed), typed)
        oids = [outcome.oid for outcome in case.evidence.introductions if outcome.path == path]
        if not oids:
            hint = "give the path of a file that `prereg verify` names as an outcome"
            raise UsageError(f"{path} was never committed as an outcome of this study", hint)
        roles = study.roles(path)
        if roles:
            relative = path.removeprefix(study.folder + "/")
            hint = f'add "!{relative}" to `{roles[0]}` in {study.path}, then amend again'
            raise Refused(f"{path} is still listed in `{roles[0]}`", hint)
        _refuse_rows_of_the_plan(workspace, study, path, oids)
        for oid in dict.fromkeys(oids):
            declarations.append(Declaration(NOT_DATA, path, oid, f"{path} holds no data"))
    return declarations


def _refuse_rows_of_the_plan(
    workspace: Workspace, study: StudyFile, path: str, oids: Sequence[str]
) -> None:
    with Objects(workspace.repo) as objects:
        reader = TableReader(objects, study)
        for oid in oids:
            rows = reader.read({path: Entry(oid)}).get(path)
            if rows and reader.plan_columns and set(reader.plan_columns) <= rows.filled_columns:
                hint = "treat these data as seen, and register a new study on new outcomes"
                raise Refused(f"{path} has rows with all the plan's columns, so it is data", hint)
