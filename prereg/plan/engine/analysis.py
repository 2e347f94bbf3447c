"""Runs a plan from its tables to its report."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from prereg.model.errors import TableError
from prereg.model.stages import LabelKind
from prereg.plan.engine.conclusions import conclude, withhold_if_too_few
from prereg.plan.engine.decisions import decide
from prereg.plan.engine.diagnostics import add_diagnostics
from prereg.plan.engine.exclusions import arms_of, count_by_arm
from prereg.plan.engine.frame import MEND, Frame
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.measurement import measure
from prereg.plan.engine.read_frame import read_frame
from prereg.plan.engine.result import Result
from prereg.plan.engine.scripted import scripted_result
from prereg.plan.engine.selection import Selection, select
from prereg.plan.engine.thresholds import Thresholds
from prereg.plan.engine.vector import Mask, Vector, count, known_in_all
from prereg.plan.models.rows import complete_rows
from prereg.plan.report.report_schema import FORMAT, ArmCount, Report, Sample
from prereg.plan.script_results import ScriptResult, ScriptResults
from prereg.plan.spec.hypothesis import Estimand
from prereg.plan.spec.schema import Course, Plan, Size
from prereg.tables import Table

_DUMMY_WARNING = (
    "DUMMY LABELS: THESE NUMBERS MEAN NOTHING. The study is still blind, so conditions were given "
    "to the rows at random. This report shows only that the registered analysis runs."
)


class Analysed(NamedTuple):
    """A report, the size of its sample, and how many rows of each result come from `inputs`."""

    report: Report
    size: Size
    rows_from_inputs: Mapping[str, int]
    kept_by_arm: Sequence[ArmCount]  # the rows that no rule excluded
    read_by_arm: Sequence[ArmCount]
    missing_by_arm: Mapping[str, Sequence[ArmCount]]  # for each result, its rows without a value


class Analysis:
    """A plan on its tables. The size of the sample is known before any result is computed."""

    def __init__(self, plan: Plan, outcomes: Sequence[Table], inputs: Sequence[Table] = ()) -> None:
        """Hold the rows to the contract, or raise TableError, and apply reruns and exclusions."""
        self._plan = plan
        tables = sorted([*outcomes, *inputs], key=lambda table: table.name)
        self._frame = read_frame(plan, tables) if plan.reads_tables else Frame({}, 0, [])
        is_input = [table in inputs for table in tables]
        self._from_inputs = np.repeat(is_input, [len(table) for table in tables])
        with _refusing_overflow(self._frame):
            self._selection = select(plan, self._frame) if plan.reads_tables else _no_rows()
        self.size = Size(self._selection.sample.actual, self._selection.forfeited)

    def kept_cells(self, column: str) -> set[str] | None:
        """Return a column's values in the rows that no rule excludes, or None if it is absent."""
        tables = self._frame.tables
        if not tables or not all(table.has(column) for table in tables):
            return None
        cells = [cell for table in tables for cell in table.text(column)]
        return {cell for cell, kept in zip(cells, self._selection.kept, strict=True) if kept}

    def run(
        self,
        *,
        title: str,
        labels: LabelKind,
        course: Course,
        from_script: ScriptResults | None = None,
    ) -> Analysed:
        """Return the results. A hypothesis that `from_script` lacks is not estimable."""
        plan = self._plan
        selection = self._selection
        sample = selection.sample

        # 1. With interim looks, work out what this one may spend.
        thresholds = Thresholds(plan, self.size, course) if plan.looks else None
        if thresholds:
            plan = thresholds.with_repeated_intervals()
        if thresholds and not thresholds.is_final:
            sample = replace(sample, departures=[])  # it is meant to be short
        elif self._is_short_only_by_losses(course):
            sample = replace(sample, departures=sample.departures[1:])  # The first is of its size.

        with _refusing_overflow(self._frame):
            # 2. Estimate and test each hypothesis.
            results: list[Result] = []
            for name, hypothesis in self._plan.hypotheses.items():
                if hypothesis.is_scripted:
                    given = (from_script or {}).get(name, ScriptResult())
                    results.append(scripted_result(name, hypothesis, given))
                else:
                    results.extend(self._results_of(plan, name, results))

            # 3. Adjust within families, and give the labels.
            if thresholds:
                thresholds.apply(results)
            conclude(plan, results)
            withhold_if_too_few(plan, results)

            # 4. Go through the criteria, the gates and the decision table.
            decisions = decide(plan, results)

        report = Report(
            format=FORMAT,
            algorithm=plan.algorithm,
            title=title,
            labels=labels,
            warning=_DUMMY_WARNING if labels == "dummy" else None,
            sample=sample,
            look=thresholds.state(results) if thresholds else UNSET,
            exclusions=selection.exclusions,
            statuses=selection.statuses,
            hypotheses=[result.reported() for result in results],
            criteria=decisions.criteria,
            gates=decisions.gates,
            decisions=decisions.rows,
            decision=decisions.chosen,
        )
        return Analysed(
            report=report,
            size=self.size,
            rows_from_inputs={result.id: result.rows_from_inputs for result in results},
            kept_by_arm=count_by_arm(self._frame, arms_of(plan), selection.kept),
            read_by_arm=count_by_arm(self._frame, arms_of(plan), np.ones_like(selection.kept)),
            missing_by_arm={result.id: result.missing_by_arm for result in results},
        )

    def _is_short_only_by_losses(self, course: Course) -> bool:
        """Return True if the units that are on record as lost would complete the sample."""
        if not course.lost or not self._plan.reads_tables:
            return False
        schedule = self._plan.schedule
        return self.size.rows < schedule.least and self.size.reaches(schedule, course)

    def _results_of(self, plan: Plan, name: str, earlier: Sequence[Result]) -> list[Result]:
        frame = self._frame
        hypothesis = plan.hypotheses[name]
        if hypothesis.elsewhere:
            return [Result(name, name, hypothesis, note=hypothesis.elsewhere)]

        picked = _picked_rows(hypothesis.estimand, frame, self._selection.kept)
        outcomes = []
        for member in hypothesis.estimand.mean_of or (name,):
            expression = plan.hypotheses[member].estimand.outcome
            assert expression
            outcomes.append(frame.value(expression))

        results = []
        for variant in plan.variants(name):
            layout = Layout(frame, hypothesis.estimand, variant, picked, plan.conventions)
            own_outcomes = [outcome.take(layout.rows).whole() for outcome in outcomes]
            result, estimate = measure(plan, layout, own_outcomes, earlier)
            if estimate:
                add_diagnostics(plan, layout, own_outcomes[0], estimate, result)
            complete = known_in_all(own_outcomes)
            if hypothesis.model and result.missing_rows:
                complete = complete & complete_rows(hypothesis.model, layout)[1]
            used = self._from_inputs[layout.rows] & complete
            result.rows_from_inputs = min(count(used), result.rows)
            missing = frame.mask_of(layout.rows[~complete])
            result.missing_by_arm = count_by_arm(frame, arms_of(plan), missing)
            results.append(result)
        return results


def _no_rows() -> Selection:
    """Return the selection of a plan that reads no tables."""
    sample = Sample(planned=0, read=0, actual=0, analysed=0, departures=[])
    return Selection(kept=np.zeros(0, bool), sample=sample, exclusions=[], statuses=[], forfeited=0)


@contextmanager
def _refusing_overflow(frame: Frame) -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise TableError(
            f"{frame.files()}: an expression of the plan gives a number that is too large "
            "to work with",
            "look for a wild value in the table; " + MEND,
        ) from None


def _picked_rows(estimand: Estimand, frame: Frame, kept: Mask) -> Vector:
    """Return whether each row is to be used. An excluded row is known not to be."""
    if estimand.where is None:
        return Vector.complete(kept)
    where = frame.value(estimand.where)
    return Vector(kept & where.true(), where.known | ~kept)
