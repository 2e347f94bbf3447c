"""What would keep a study from allocating, found while the study file can still change."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from prereg.model.errors import TableError
from prereg.model.problems import Problem
from prereg.model.study_file import StudyFile


def allocation_problems(root: Path, study: StudyFile) -> Iterator[Problem]:
    """Yield an error for each thing that `allocate` would need, and the study does not give it."""
    design = study.allocation
    if not design:
        return
    blinding = study.blinding
    if blinding and blinding.custodians and not blinding.operator:
        message = "`allocate` must open the vault, and only the custodians could"
        yield _error(study, message, "name an `operator` in [blinding], and draw the codes again")
    for blinded in blinding.columns if blinding else ():
        has_codes_by_stratum = blinded.column == design.column and blinded.codes and blinded.per
        if has_codes_by_stratum and blinded.per not in design.strata:
            message = f"a unit's code depends on its `{blinded.per}`, which `allocate` is not told"
            yield _error(study, message, f"add {blinded.per!r} to `strata`")

    if study.plan_reads_outcomes:
        known = [*study.declared_columns, *(blinding.hidden_columns if blinding else ())]
        for column in filter(None, (design.unit, design.column)):
            if column.casefold() not in map(str.casefold, known):
                message = f"the plan has no column `{column}`, so its rows cannot be checked"
                yield _error(study, message, "add it to [plan.columns]")

    if design.pool and not (root / design.pool).is_file():
        if not study.is_external(design.pool):
            yield _error(study, f"there is no {design.pool}", "put the pool there")
    elif design.pool:
        from prereg.checkout.allocating.pool import read_pool

        try:
            read_pool(design, (root / design.pool).read_bytes())
        except TableError as error:
            yield _error(study, error.message, error.hint)


def _error(study: StudyFile, message: str, hint: str) -> Problem:
    line = study.text.partition("[allocation]")[0].count("\n") + 1
    return Problem("design-impossible", "error", study.path, line, message, hint)
