"""The tests of shares, of ranks and of correlations."""

from __future__ import annotations

from typing import Literal

from prereg.plan.spec.hypothesis import DirectedTest

CorrelationMethod = Literal["pearson", "spearman"]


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
