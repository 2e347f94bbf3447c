"""The tests of shares, of ranks and of correlations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prereg.plan.spec.hypothesis import DirectedTest, Test

if TYPE_CHECKING:
    from prereg.stats import CorrelationMethod


class Proportion(DirectedTest, frozen=True):
    """A test of one share, or of the difference between two, paired or not."""

    name = "proportion"


class Rank(DirectedTest, frozen=True):
    """Wilcoxon's test of two groups, or of one value for each unit."""

    name = "rank"


class Correlation(DirectedTest, frozen=True, kw_only=True):
    """A test of the correlation between the outcome and the column that the key `with` names."""

    name = "correlation"
    method: CorrelationMethod
    with_column: str


def estimates_means(test: Test | None) -> bool:
    """Return True unless the test has an estimate of its own, which no means add up to."""
    return not isinstance(test, Rank | Correlation)
