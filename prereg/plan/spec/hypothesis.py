"""A hypothesis and its parts. Field names are the keys of the study file.

A new kind of test needs a subclass of `Test`, an entry in `load_inference._TESTS`, a branch in
`engine.inference`, and a type for its figures in `report.result_schema`.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations
from typing import ClassVar, Literal, NamedTuple

from msgspec import Struct

from prereg.plan.spec.expression import NUMBER, TRUTH, Expression, Kind, Names, Value, show
from prereg.plan.spec.model import Model

Role = Literal["confirmatory", "exploratory"]
TestName = Literal[
    "t", "tost", "sign-flip", "permutation", "proportion", "rank", "correlation", "script", "model"
]
Alternative = Literal["two-sided", "greater", "less"]
Benefit = Literal["positive", "negative", ""]
Variance = Literal["welch", "pooled"]
IntervalMethod = Literal[
    "inverted",
    "t",
    "bootstrap",
    "newcombe",
    "clopper-pearson",
    "score",
    "hodges-lehmann",
    "fisher-z",
    "script",
    "model",
]
LeaveOut = Literal["unit"]
Fit = Literal["mle", "least-squares"]
Label = Literal[
    "benefit",
    "harm",
    "positive",
    "negative",
    "different",
    "null",
    "equivalent",
    "not shown equivalent",
    "estimated",
    "not estimable",
    "not reached",
    "undecided",
    "reported elsewhere",
]


class Term(Struct, frozen=True):
    """Levels that are pooled into one group, and the group's weight in a contrast."""

    levels: tuple[Value, ...]
    weight: Fraction


Contrast = Mapping[str, tuple[Term, ...]]  # the weights of several columns multiply


def levels_of(terms: tuple[Term, ...]) -> list[Value]:
    """Return the levels of all the terms, in order."""
    levels: list[Value] = []
    for term in terms:
        levels.extend(term.levels)
    return levels


class Comparison(NamedTuple):
    """One contrast of a hypothesis. It has a name, such as "a vs b", if it comes from `pairs`."""

    name: str
    contrast: Contrast


class Estimand(Struct, frozen=True, kw_only=True):
    """What is estimated, and from which rows."""

    outcome: Expression | None = None  # None for `mean_of`, whose members have the outcomes
    mean_of: Names = ()
    where: Expression | None = None
    separate: str = ""
    unit: Names = ()
    within: Names = ()
    leave_out: LeaveOut | None = None  # with several `within` columns, if not the innermost group
    cluster: str = ""
    contrast: Contrast = {}
    pairs: Mapping[str, tuple[Value, ...]] = {}

    @property
    def compared(self) -> Names:
        """The columns whose levels are compared."""
        return (*self.contrast, *self.pairs)

    @property
    def between(self) -> bool:
        """Whether separate groups of units are compared, and not one value a unit averaged."""
        return bool(self.compared) and not self.within

    @property
    def is_difference(self) -> bool:
        """Whether each result is the mean of one group minus that of another."""
        if self.pairs:
            return True
        if len(self.contrast) != 1:
            return False
        (terms,) = self.contrast.values()
        return sorted(term.weight for term in terms) == [-1, 1]

    @property
    def independent_unit(self) -> Names:
        """The columns that identify what counts as independent. With none, each row does."""
        return self.within[:1] or self.unit

    def comparisons(self) -> list[Comparison]:
        """Return the one contrast, or one difference for each pair of levels."""
        if not self.pairs:
            return [Comparison("", self.contrast)]
        ((column, levels),) = self.pairs.items()
        comparisons = []
        for first, second in combinations(levels, 2):
            terms = (Term((first,), Fraction(1)), Term((second,), Fraction(-1)))
            comparisons.append(Comparison(f"{show(first)} vs {show(second)}", {column: terms}))
        return comparisons


class Curve(Struct, frozen=True):
    """A logistic curve over the column `x`, whose midpoint is the estimate."""

    x: str
    trials: str
    fit: Fit


class Test(Struct, frozen=True):
    """What every test has. Each kind of test is a subclass that holds its own keys."""

    name: ClassVar[TestName]
    alpha: Fraction

    def label(self, *, significant: bool, positive: bool) -> Label:
        """Return the label of a result, given whether it lies above the value tested."""
        raise NotImplementedError

    def labels(self) -> list[Label]:
        """Return each label that a result can get from this test."""
        labels = [
            self.label(significant=True, positive=True),
            self.label(significant=True, positive=False),
            self.label(significant=False, positive=True),
        ]
        return list(dict.fromkeys(labels))


class DirectedTest(Test, frozen=True):
    """A test against the value `null`, whose significant results lie above or below it."""

    alternative: Alternative
    benefit: Benefit
    null: Fraction = Fraction(0)

    def label(self, *, significant: bool, positive: bool) -> Label:
        if not significant:
            return "null"
        if self.alternative != "two-sided":
            positive = self.alternative == "greater"
        sign: Label = "positive" if positive else "negative"
        if not self.benefit:
            return sign
        return "benefit" if sign == self.benefit else "harm"

    @property
    def sides(self) -> Literal[1, 2]:
        """On how many sides of `null` the test can reject."""
        return 2 if self.alternative == "two-sided" else 1

    @property
    def directions(self) -> tuple[Label, Label]:
        """The two labels of a significant result, which criteria can ask for by name."""
        return ("benefit", "harm") if self.benefit else ("positive", "negative")


class TTest(DirectedTest, frozen=True):
    """A t test of one mean, or of a contrast between the means of groups."""

    name = "t"


class ScriptTest(DirectedTest, frozen=True):
    """A test that the study's own command makes. The plan only judges the numbers that it gives."""

    name = "script"


class Tost(Test, frozen=True):
    """Two one-sided t tests that the estimate lies within a margin of zero."""

    name = "tost"
    margin: Fraction

    def label(self, *, significant: bool, positive: bool) -> Label:
        return "equivalent" if significant else "not shown equivalent"


class RandomizationTest(DirectedTest, frozen=True, kw_only=True):
    """A test that counts all arrangements of the data, or random draws if they are too many."""

    exact_up_to: int
    draws: int


class SignFlip(RandomizationTest, frozen=True):
    """A test that flips the sign of each cluster. `exact_up_to` counts clusters."""

    name = "sign-flip"


class Permutation(RandomizationTest, frozen=True):
    """A test that shuffles the groups' labels. `exact_up_to` counts arrangements."""

    name = "permutation"


class Interval(Struct, frozen=True):
    """The interval around the estimate."""

    method: IntervalMethod
    level: Fraction
    replicates: int | None = None  # of a bootstrap


class Breakdowns(Struct, frozen=True):
    """The columns by which the estimate is broken down beside the main result."""

    simple_effects: str = ""
    subgroups: Names = ()
    reversal: Fraction | None = None


class Hypothesis(Struct, frozen=True, kw_only=True):
    """A claim and its analysis. One that is reported `elsewhere` has no analysis here."""

    statement: str
    role: Role
    elsewhere: str = ""
    estimand: Estimand = Estimand()
    curve: Curve | None = None
    model: Model | None = None
    test: Test | None = None
    variance: Variance | None = None  # of separate groups, for a t test and a t interval alike
    interval: Interval | None = None
    breakdowns: Breakdowns = Breakdowns()

    @property
    def is_confirmatory(self) -> bool:
        """Whether the claim is confirmatory, and so is held to every check."""
        return self.role == "confirmatory"

    @property
    def is_scripted(self) -> bool:
        """Whether its numbers come from the study's own command."""
        return isinstance(self.test, ScriptTest)

    @property
    def is_computed(self) -> bool:
        """Whether the engine computes its numbers from the plan's tables."""
        return not self.elsewhere and not self.is_scripted


class Variant(NamedTuple):
    """One result of a hypothesis, which has one for each level of `separate` and each pair."""

    hypothesis: str
    level: Value | None
    comparison: Comparison

    @property
    def id(self) -> str:
        """The result's name, such as "H1/model-a/x vs y"."""
        return "/".join((self.hypothesis, *self._level_part, *self._pair_part))

    @property
    def seed_parts(self) -> Names:
        """What sets the result's random streams apart. The order is part of the format."""
        return (*self._level_part, self.hypothesis, *self._pair_part)

    @property
    def _level_part(self) -> Names:
        return () if self.level is None else (show(self.level),)

    @property
    def _pair_part(self) -> Names:
        return (self.comparison.name,) if self.comparison.name else ()


Adjustment = Literal["holm", "bonferroni", "benjamini-hochberg", "benjamini-yekutieli"]


class Family(Struct, frozen=True):
    """Hypotheses whose p-values are adjusted together."""

    method: Adjustment
    members: Names

    @property
    def controls_discovery_rate(self) -> bool:
        """Whether alpha bounds the share of false discoveries, and not the chance of any."""
        return self.method in ("benjamini-hochberg", "benjamini-yekutieli")


def result_fields(hypothesis: Hypothesis) -> dict[str, Kind]:
    """Return what a criterion can ask of a result of this hypothesis, with the kind of each."""
    if hypothesis.elsewhere:
        return {}
    fields: dict[str, Kind] = {"estimate": NUMBER, "n": NUMBER}
    if hypothesis.model and hypothesis.model.is_joint:
        del fields["estimate"]
    if hypothesis.interval:
        fields.update(low=NUMBER, high=NUMBER)
    if hypothesis.test:
        fields.update(p=NUMBER, adjusted_p=NUMBER, significant=TRUTH)
    if isinstance(hypothesis.test, DirectedTest):
        fields.update(dict.fromkeys(hypothesis.test.directions, TRUTH))
    if hypothesis.curve:
        fields.update(slope=NUMBER, midpoint=NUMBER, aic=NUMBER)
    return fields
