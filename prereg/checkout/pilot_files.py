"""Reads the files of a pilot as the analysis would read the outcomes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from prereg import tables
from prereg.blinding.labels import columns_needed, condition_positions, with_conditions
from prereg.checkout.outcome_search import search_outcomes
from prereg.checkout.recorded_output import scripted_ids
from prereg.checkout.scripts.pilot import PilotRun, as_outcomes, prepared_pilot, script_on_pilot
from prereg.checkout.workspace import Workspace
from prereg.model.errors import AnalysisFailed, Refused, TableError, UsageError
from prereg.model.path_columns import as_columns
from prereg.model.problems import Pilot
from prereg.model.study_file import StudyFile
from prereg.plan import Plan
from prereg.plan.preflight.pilot_rows import try_pilot
from prereg.plan.report.remarks import more_than_left
from prereg.tables import Table


class _PilotFile(NamedTuple):
    file: Path
    given: Path  # the file itself, or the folder that holds it

    @property
    def name(self) -> str:
        """The path from the folder that was given, or the bare name of a file that was."""
        if self.file == self.given:
            return self.file.name
        return self.file.relative_to(self.given).as_posix()


def pilot_of(workspace: Workspace, study: StudyFile, plan: Plan, paths: Sequence[Path]) -> Pilot:
    """Return how pilot files fit the plan. It writes nothing, and opens no vault."""
    notes = _require_no_outcomes(workspace, study)
    files = _files_in(paths)
    chosen = _read_by_plan(study, files) if study.plan_reads_outcomes else files

    pilot = Pilot()
    try:
        if plan.reads_tables:
            pilot = try_pilot(plan, _tables(workspace, study, plan, chosen))
        if scripted_ids(plan) or (study.command and study.external):
            run = script_on_pilot(workspace.repo, study, plan, _as_outcomes(study, files))
            notes = (*notes, *_notes_on_script(run, pilot))
    except (TableError, AnalysisFailed) as error:
        pilot = pilot._replace(mismatches=(*pilot.mismatches, error.message))
    return pilot._replace(files=tuple(str(each.file) for each in chosen), notes=notes)


def _notes_on_script(run: PilotRun, pilot: Pilot) -> Iterator[str]:
    if run.sizes:
        yield "your script ran, and wrote a result for each of its hypotheses"
    left = pilot.rows - sum(pilot.excluded.values())
    for name, n in run.sizes.items():
        if pilot.rows and n > left:
            yield more_than_left(name, n, left)
    yield from run.notes


def _files_in(paths: Sequence[Path]) -> list[_PilotFile]:
    found: dict[Path, _PilotFile] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"there is no {path}", "give --data a pilot's file or folder")
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.is_file() and not is_hidden:
                found.setdefault(file.resolve(), _PilotFile(file, path))
    if not found:
        raise UsageError(f"there is no file in {paths[0]}", "give --data a pilot's file or folder")
    return list(found.values())


def _require_no_outcomes(workspace: Workspace, study: StudyFile) -> tuple[str, ...]:
    """Refuse once a frozen study has outcomes, since any file could be a copy of them.

    For a draft, return a note that a file among the outcomes stops the freeze.
    """
    case = workspace.inspect(study)
    outcome = next(search_outcomes(workspace, case, study), None)
    if outcome is None:
        return ()
    if case.is_draft:
        return (f"{outcome.path} is among the `outcomes`, and must leave them before the freeze",)
    raise Refused(
        f"the time for a pilot of study {study.id} is over: {outcome.path} is an outcome",
        "outcomes are analysed on record, by `prereg analyze`",
        code="not-a-pilot",
    )


def _place(study: StudyFile, file: Path) -> str:
    """Return the outcome path, with the shortest end of the file's own, that the plan would read.

    With `files = ["logs/{model}/*.jsonl"]`, pilot/small/a.jsonl stands for logs/small/a.jsonl.
    """
    parts = file.absolute().parts[1:]
    for start in reversed(range(len(parts))):
        try:
            (path,) = as_outcomes(study, {"/".join(parts[start:]): b""})
        except UsageError:
            continue
        if study.plan_reads(path):
            return path
    return ""


def _read_by_plan(study: StudyFile, files: Sequence[_PilotFile]) -> list[_PilotFile]:
    """Return the files that were named, and the tables in folders that the plan would read.

    If no name fits the study's patterns, the pilot is named its own way, and every table counts.
    """
    fitting = [each for each in files if each.file == each.given or _place(study, each.file)]
    chosen = fitting or [each for each in files if tables.is_table(each.file.name)]
    if not chosen:
        hint = "docs/tables.md lists the formats"
        raise UsageError(f"there is no table in {files[0].given}", hint)
    return chosen


def _as_outcomes(study: StudyFile, files: Sequence[_PilotFile]) -> dict[str, bytes]:
    """Return the files as a study's own command would find them."""
    contents = {each.name: each.file.read_bytes() for each in files}
    if len(contents) < len(files):
        raise UsageError("two pilot files have one name", "give --data the folder that holds both")
    if study.blinding:
        needed = columns_needed(study.blinding)
        names = [name for name in contents if tables.is_table(name)]
        read = [tables.read(contents[name], name, expect=needed) for name in names]
        for name, before, after in zip(names, read, _named(study, read), strict=True):
            if after is not before:
                contents[name] = tables.write(after, keep_layout=True)
    return as_outcomes(study, contents)


def _tables(
    workspace: Workspace, study: StudyFile, plan: Plan, files: Sequence[_PilotFile]
) -> list[Table]:
    if study.prepare:
        return prepared_pilot(workspace.repo, study, plan, _as_outcomes(study, files))
    in_file = [name for name in plan.columns if name not in study.plan_files.columns]
    in_file += columns_needed(study.blinding) if study.blinding else []
    read = []
    for each in files:
        table = tables.read(each.file.read_bytes(), each.file.as_posix(), expect=in_file)
        from_path = study.plan_files.values_in(_place(study, each.file))
        read.append(table.changed(as_columns(from_path, len(table))) if from_path else table)
    return _named(study, read)


def _named(study: StudyFile, pilot: Sequence[Table]) -> list[Table]:
    """Return the tables as they would be after masking and unblinding, with the attributes."""
    named = list(pilot)
    if not study.blinding:
        return named
    for name in columns_needed(study.blinding):
        if named and not any(table.has(name) for table in named):
            named[0].require_column(name)
    for blinded in study.blinding.columns:
        for number, table in enumerate(named):
            if table.has(blinded.column):
                named[number] = with_conditions(table, blinded, condition_positions(table, blinded))
    return named
