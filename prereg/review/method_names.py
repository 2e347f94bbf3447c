"""Names a plan's tests and intervals as a paper would."""

from __future__ import annotations

from prereg.plan.spec.hypothesis import Estimand, Hypothesis, Interval, IntervalMethod, Tost
from prereg.plan.spec.hypothesis_tests import Correlation, Proportion, Rank
from prereg.plan.spec.load_inference import interval_of_shares
from prereg.plan.spec.model import Model

_PLAIN_TESTS = {"sign-flip": "sign-flip test", "permutation": "permutation test", "script": "test"}
_INTERVALS: dict[IntervalMethod, str] = {
    "inverted": "found by inverting the test",
    "t": "the t interval",
    "bootstrap": "the percentile bootstrap interval",
    "newcombe": "Newcombe's hybrid score interval",
    "clopper-pearson": "the Clopper-Pearson interval",
    "score": "the score interval",
    "hodges-lehmann": "the Hodges-Lehmann interval",
    "fisher-z": "based on Fisher's z",
    "script": "the script's own",
    "model": "the Wald interval",
}


def name_of_test(hypothesis: Hypothesis) -> str:
    """Return the name of the registered test, such as "Fisher's exact test"."""
    test = hypothesis.test
    assert test
    estimand = hypothesis.estimand
    if hypothesis.model:
        return _of_model(hypothesis.model)
    if isinstance(test, Proportion):
        return _of_shares(estimand, test)
    if isinstance(test, Rank):
        return "Wilcoxon rank-sum test" if estimand.between else "Wilcoxon signed-rank test"
    if isinstance(test, Correlation):
        return "Fisher's z test" if test.null else f"{test.method.capitalize()} correlation test"
    if isinstance(test, Tost):
        return f"two one-sided {_kind_of_t(hypothesis)} t tests"
    return _PLAIN_TESTS.get(test.name) or f"{_kind_of_t(hypothesis)} t test"


def name_of_interval(interval: Interval) -> str:
    """Return the words that complete "Its interval is"."""
    name = _INTERVALS[interval.method]
    return f"{name} from {interval.replicates:,} replicates" if interval.replicates else name


def _kind_of_t(hypothesis: Hypothesis) -> str:
    if hypothesis.estimand.between:
        return "pooled-variance" if hypothesis.variance == "pooled" else "Welch"
    return "paired" if hypothesis.estimand.compared else "one-sample"


def _of_shares(estimand: Estimand, test: Proportion) -> str:
    interval = interval_of_shares(estimand, test.null)
    if interval == "clopper-pearson":
        return "exact binomial test"
    if interval == "newcombe":
        return "Fisher's exact test"
    if estimand.between:
        return "Farrington-Manning score test with a continuity correction"
    return "Tango score test with a continuity correction" if test.null else "McNemar's exact test"


def _of_model(model: Model) -> str:
    if model.kind == "linear":
        return "F test" if model.is_joint else "t test"
    return "Wald chi-squared test" if model.is_joint else "Wald z test"
