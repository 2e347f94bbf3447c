"""Finds models that do not suit the planned rows, or answer another question than they seem to."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from prereg.model.problems import Problem, ProblemCode, Severity
from prereg.plan.engine.grouping import Groups
from prereg.plan.models.design import design_of
from prereg.plan.models.events import tested_groups
from prereg.plan.models.simulation import ModelSimulation
from prereg.plan.spec.formula import Variable
from prereg.plan.spec.schema import Plan
from prereg.stats import NotEstimable

FEW_CLUSTERS = 20
_EVENTS_FOR_A_COEFFICIENT = 10
_LEAST_ROWS_FOR_A_COEFFICIENT = 5
_UNEQUAL = 1.25  # the size of the largest group, as a multiple of the smallest
_LOGARITHMS = ("log", "log2", "log10")


class _Checker:
    """Each method that yields problems checks one thing about one result."""

    def __init__(self, plan: Plan, name: str, simulation: ModelSimulation) -> None:
        self._plan = plan
        self._name = name
        self._hypothesis = plan.hypotheses[name]
        self._model = simulation.model
        self._rows = simulation.rows

    def _problem(
        self, code: ProblemCode, key: str, message: str, hint: str, *, is_sure: bool = False
    ) -> Problem:
        severity: Severity = "error" if is_sure and self._hypothesis.is_confirmatory else "warning"
        return self._plan.problem(code, ("hypotheses", self._name, key), message, hint, severity)

    def clusters(self) -> Iterator[Problem]:
        if self._rows.clusters is None:
            return
        clusters = Groups.of(self._rows.clusters).size
        if clusters < FEW_CLUSTERS:
            message = f"with {clusters} clusters, the clustered error of {self._name} is rough"
            hint = f"plan at least {FEW_CLUSTERS}, or test the clusters' means, with `unit`"
            yield self._problem("too-few-clusters", "cluster", message, hint)

    def events(self) -> Iterator[Problem]:
        model = self._model
        if model.kind not in ("logistic", "cox"):
            return
        rows = self._rows.size
        coefficients = self._count_coefficients()
        # Of a yes or no, the rarer answer counts.
        most_events = rows // 2 if model.kind == "logistic" else rows
        if most_events < _EVENTS_FOR_A_COEFFICIENT * coefficients:
            yield self._problem(
                "test-unsuited",
                "formula",
                f"{self._name} fits {coefficients:,} coefficients to at most {most_events:,} "
                "events, so its estimate is biased away from 0, or may not exist",
                "plan more rows or take terms out; for an id, use `cluster` instead of a term",
                is_sure=rows < _LEAST_ROWS_FOR_A_COEFFICIENT * coefficients,
            )

    def _count_coefficients(self) -> int:
        """Return the number of coefficients without the intercept, or 0 if there is no fit."""
        with suppress(NotEstimable):
            design = design_of(self._model, self._rows)
            if design:
                return int(design.matrix.shape[1]) - (not self._model.formula.terms[0].codings)
        return 0

    def errors(self) -> Iterator[Problem]:
        """Yield a problem where classical errors are doubtful, and are only there by default."""
        model = self._model
        if model.errors != "classical" or self._writes("errors"):
            return
        hint = 'write errors = "HC3"; or errors = "classical", if you mean to assume that'
        if model.kind == "poisson":
            message = f"{self._name} assumes that counts vary no more than Poisson's, as few do"
            yield self._problem("test-unsuited", "model", message, hint)
        if model.kind == "linear" and self._has_unequal_groups():
            message = f"{self._name} assumes that groups of unequal size vary alike"
            yield self._problem("test-unsuited", "model", message, hint, is_sure=True)

    def _writes(self, key: str) -> bool:
        """Return True if the hypothesis, or one that it is `like`, has the key."""
        hypotheses = self._plan.source.table["hypotheses"]
        assert isinstance(hypotheses, dict)
        written = hypotheses[self._name]
        while key not in written and "like" in written:
            written = hypotheses[written["like"]]
        return key in written

    def _has_unequal_groups(self) -> bool:
        if not set(self._model.tested_columns) <= set(self._plan.design.cells):
            return False
        sizes = tested_groups(self._model, self._rows).counts()
        return bool(sizes.max() > _UNEQUAL * sizes.min())

    def meaning(self) -> Iterator[Problem]:
        term = self._model.term
        for other in self._model.formula.terms:
            is_inside = term.variables and set(term.variables) < set(other.variables)
            rest = [each.name for each in other.variables if self._fixes_a_level(each)]
            if is_inside and rest:
                yield self._problem(
                    "test-unsuited",
                    "term",
                    f"beside {other.name}, {self._name} tests {term.name} only where "
                    f"{' and '.join(rest)} is at its first level or 0, and not on average",
                    "for the average effect, take the interaction out, or centre with scale()",
                )
                return

    def _fixes_a_level(self, variable: Variable) -> bool:
        """Return True for a variable outside the term whose 0 is not its mean."""
        is_centred = variable.transforms[-1:] == ("scale",)
        return variable not in self._model.term.variables and not is_centred

    def logarithms(self) -> Iterator[Problem]:
        for variable in self._model.formula.variables():
            tree = variable.expression.tree
            column = self._plan.contract.get(str(tree.value)) if tree.op == "name" else None
            if column is None or not variable.transforms:
                continue
            least = min(column.levels) if column.levels else column.min
            if variable.transforms[0] in _LOGARITHMS and least is not None and float(least) <= 0:
                message = f"one row with {tree.value} = 0 would leave {self._name} not estimable"
                hint = f"write log({tree.value} + 1), or raise the column's `min`"
                yield self._problem("never-estimable", "formula", message, hint)

    def looks(self) -> Iterator[Problem]:
        if not self._plan.looks:
            return
        if self._model.is_joint:
            message = f"the thresholds of looks do not hold for the joint test of {self._name}"
            hint = "name one coefficient in `term`, or take [plan.looks] out"
            yield self._problem("looks-unsuited", "term", message, hint, is_sure=True)
        elif self._model.kind == "cox":
            message = f"looks are spaced by rows, but {self._name} learns from events"
            hint = "enter a row only when its follow-up is complete"
            yield self._problem("looks-unsuited", "model", message, hint)


def check_model(plan: Plan, name: str, simulation: ModelSimulation) -> Iterator[Problem]:
    """Yield the problems of one result of the hypothesis with this name."""
    checker = _Checker(plan, name, simulation)
    yield from checker.looks()
    yield from checker.logarithms()
    yield from checker.meaning()
    rows = simulation.rows
    if rows.size and rows.are_finite():
        yield from checker.clusters()
        yield from checker.events()
        yield from checker.errors()
