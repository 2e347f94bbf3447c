"""Loads the test and the interval of a hypothesis, offering only those that suit its estimand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from prereg import stats
from prereg.plan.spec.expression import NUMBER, TRUTH, Kinds
from prereg.plan.spec.hypothesis import (
    Alternative,
    Benefit,
    DirectedTest,
    Estimand,
    Hypothesis,
    Interval,
    IntervalMethod,
    Permutation,
    RandomizationTest,
    ScriptTest,
    SignFlip,
    Test,
    Tost,
    TTest,
    Variance,
)
from prereg.plan.spec.hypothesis_tests import Correlation, Proportion, Rank
from prereg.plan.spec.plan_keys import Keys

IntervalChoice = IntervalMethod | Literal["none"]

_ALTERNATIVES: tuple[Alternative, ...] = get_args(Alternative)
_BENEFITS: tuple[Benefit, ...] = ("positive", "negative")
_VARIANCES: tuple[Variance, ...] = get_args(Variance)
_CORRELATIONS: tuple[stats.CorrelationMethod, ...] = get_args(stats.CorrelationMethod)

_DEFAULT_DRAWS = 20_000
_DEFAULT_EXACT_CLUSTERS = 16
_DEFAULT_EXACT_ARRANGEMENTS = 200_000
_DEFAULT_REPLICATES = 2000


def _has_t_statistic(estimand: Estimand) -> bool:
    return not estimand.mean_of


def _is_mean_or_difference(estimand: Estimand) -> bool:
    """Return True if the estimate is one mean, or the difference between two."""
    return not estimand.mean_of and (estimand.is_difference or not estimand.between)


def _has_one_value_a_unit(estimand: Estimand) -> bool:
    return not estimand.mean_of and not estimand.between


def _can_be_counted(estimand: Estimand) -> bool:
    """Return True if the estimate is one share, or the difference between two, paired or not."""
    return len(estimand.within) <= 1 and (estimand.is_difference or not estimand.compared)


def _compares_nothing(estimand: Estimand) -> bool:
    return not estimand.compared and not estimand.within


def _can_shuffle(estimand: Estimand) -> bool:
    return bool(estimand.compared) and len(estimand.within) <= 1


def load_direction(keys: Keys) -> tuple[Alternative, Benefit]:
    """Return the side that is tested, and the side that is a benefit."""
    alternative: Alternative = keys.choice("alternative", _ALTERNATIVES, "two-sided")
    benefit: Benefit = keys.choice("benefit", _BENEFITS, "")
    return alternative, benefit


def _load_t(keys: Keys, alpha: Fraction) -> TTest:
    return TTest(alpha, *load_direction(keys))


def _load_tost(keys: Keys, alpha: Fraction) -> Tost:
    if alpha >= Fraction(1, 2):
        raise keys.wrong("alpha", "must be below 0.5")
    return Tost(alpha, keys.size_of_effect("margin", "the largest difference that counts as none"))


def _load_sign_flip(keys: Keys, alpha: Fraction) -> SignFlip:
    direction = load_direction(keys)
    return SignFlip(alpha, *direction, exact_up_to=_DEFAULT_EXACT_CLUSTERS, draws=_DEFAULT_DRAWS)


def _load_permutation(keys: Keys, alpha: Fraction) -> Permutation:
    direction = load_direction(keys)
    return Permutation(
        alpha, *direction, exact_up_to=_DEFAULT_EXACT_ARRANGEMENTS, draws=_DEFAULT_DRAWS
    )


def _load_proportion(keys: Keys, alpha: Fraction) -> Proportion:
    return Proportion(alpha, *load_direction(keys))


def _load_rank(keys: Keys, alpha: Fraction) -> Rank:
    return Rank(alpha, *load_direction(keys))


def _load_correlation(keys: Keys, alpha: Fraction) -> Correlation:
    method = keys.choice("method", _CORRELATIONS, "pearson")
    column = keys.get("with", str)
    return Correlation(alpha, *load_direction(keys), method=method, with_column=column)


def _require_numbers(keys: Keys, kinds: Kinds) -> None:
    """Raise unless `with` names a declared column that can be correlated."""
    if kinds[keys.name("with", kinds)] not in (NUMBER, TRUTH):
        raise keys.wrong("with", "is text; name a number, or compare its levels in a `contrast`")


def _with_null(keys: Keys, test: DirectedTest, estimand: Estimand) -> DirectedTest:
    """Return the test with the value that it tests, where it can test one other than 0."""
    if isinstance(test, Permutation) and not estimand.is_difference:
        return test
    null = keys.number("null") or Fraction(0)
    if isinstance(test, Proportion) and not estimand.compared and not 0 < null < 1:
        raise keys.wrong("null", "must give the share to test against, between 0 and 1, as in 0.5")
    if isinstance(test, Proportion) and not -1 < null < 1:
        raise keys.wrong("null", "must lie between -1 and 1; write 5 points as 0.05")
    if isinstance(test, Correlation) and not -1 < null < 1:
        raise keys.wrong("null", "is a correlation, so it must lie between -1 and 1")
    return replace(test, null=null)


class _TestKind(NamedTuple):
    suits: Callable[[Estimand], bool]
    load: Callable[[Keys, Fraction], Test]
    # For a test that cannot honour clusters, `unit` makes one observation of each cluster.
    takes_clusters: bool = False


_TESTS: dict[str, _TestKind] = {
    TTest.name: _TestKind(_has_t_statistic, _load_t),
    Tost.name: _TestKind(_is_mean_or_difference, _load_tost),
    SignFlip.name: _TestKind(_has_one_value_a_unit, _load_sign_flip, takes_clusters=True),
    Permutation.name: _TestKind(_can_shuffle, _load_permutation),
    Proportion.name: _TestKind(_can_be_counted, _load_proportion),
    Rank.name: _TestKind(_is_mean_or_difference, _load_rank),
    Correlation.name: _TestKind(_compares_nothing, _load_correlation),
}


def with_inference(keys: Keys, hypothesis: Hypothesis, kinds: Kinds, alpha: Fraction) -> Hypothesis:
    """Return the hypothesis with its test, clusters and interval. `alpha` is the plan's."""
    estimand = hypothesis.estimand
    offered = [name for name, kind in _TESTS.items() if kind.suits(estimand)]
    if not estimand.mean_of:
        offered.append("none")
    _refuse_other_weights(keys, estimand, offered)
    kind = _TESTS.get(keys.choice("test", offered))
    if kind is None or kind.takes_clusters:
        estimand = replace(estimand, cluster=keys.name("cluster", kinds))

    test = None
    if kind:
        alpha = keys.share("alpha", alpha)
        test = kind.load(keys, alpha)
    if isinstance(test, DirectedTest):
        test = _with_null(keys, test, estimand)
    if isinstance(test, Correlation):
        _require_numbers(keys, kinds)
    default_level = 1 - 2 * alpha if isinstance(test, Tost) else 1 - alpha
    interval = load_interval(keys, _intervals_for(estimand, test), default_level)
    method = interval.method if interval else None

    variance: Variance | None = None
    if estimand.between and (isinstance(test, TTest | Tost) or method == "t"):
        variance = keys.choice("variance", _VARIANCES, "welch")
    if isinstance(test, RandomizationTest):
        test = _with_amount_of_work(keys, test, inverted=method == "inverted")
    return replace(hypothesis, estimand=estimand, test=test, variance=variance, interval=interval)


def _refuse_other_weights(keys: Keys, estimand: Estimand, offered: list[str]) -> None:
    """Raise if the test that is written needs a plain difference, and the contrast is none."""
    written = keys.raw.get("test")
    needs_difference = written in (Rank.name, Tost.name, Proportion.name)
    has_other_weights = bool(estimand.contrast) and not estimand.is_difference
    if needs_difference and has_other_weights and written not in offered:
        raise keys.wrong(
            "test",
            f"is {written!r}, which compares two groups with the weights 1 and -1; "
            f"write those in `contrast`, or choose from {', '.join(offered)}",
        )


def with_script_test(keys: Keys, claim: Hypothesis, alpha: Fraction) -> Hypothesis:
    """Return a hypothesis whose numbers the study's own command gives. `alpha` is the plan's."""
    keys.allow("test")
    alpha = keys.share("alpha", alpha)
    test = _with_null(keys, ScriptTest(alpha, *load_direction(keys)), claim.estimand)
    return replace(claim, test=test, interval=Interval("script", keys.share("level", 1 - alpha)))


def _intervals_for(estimand: Estimand, test: Test | None) -> list[IntervalChoice]:
    """Return the intervals that can go with a test, the default first."""
    if isinstance(test, Proportion):
        return [interval_of_shares(estimand, test.null), "none"]
    if isinstance(test, Rank):
        return ["hodges-lehmann", "none"]
    if isinstance(test, Correlation):
        return ["fisher-z", "none"]
    is_t_test = isinstance(test, TTest | Tost)
    is_permutation = isinstance(test, Permutation)
    offered: list[IntervalChoice] = []
    if isinstance(test, SignFlip) or (is_permutation and estimand.is_difference):
        offered.append("inverted")
    if is_t_test:
        offered.append("t")
    offered.append("none")
    if _is_mean_or_difference(estimand) and not (is_permutation and estimand.within):
        offered.append("bootstrap")
    if _has_t_statistic(estimand) and not is_t_test and not estimand.cluster:
        offered.append("t")
    return offered


def interval_of_shares(estimand: Estimand, null: Fraction) -> IntervalMethod:
    """Return the interval that goes with a test of shares against `null`."""
    if not estimand.compared:
        return "clopper-pearson"
    if estimand.between and estimand.is_difference and not null:
        return "newcombe"
    return "score"


def load_interval(
    keys: Keys, offered: Sequence[IntervalChoice], default_level: Fraction
) -> Interval | None:
    """Return the chosen interval, which by default is the first one offered."""
    method = keys.choice("interval", offered, offered[0])
    if method == "none":
        return None
    level = keys.share("level", default_level)
    if method != "bootstrap":
        return Interval(method, level)
    replicates = keys.whole("replicates", 100, stats.MAX_REPLICATES, default=_DEFAULT_REPLICATES)
    return Interval(method, level, replicates)


def _with_amount_of_work(keys: Keys, test: RandomizationTest, *, inverted: bool) -> Test:
    """Return the test with its `exact_up_to` and `draws`, which an inverted interval limits."""
    most_draws = stats.MAX_INTERVAL_ARRANGEMENTS if inverted else stats.MAX_DRAWS
    if isinstance(test, SignFlip):
        most_exact = most_draws.bit_length() - 1 if inverted else stats.MAX_EXACT_CLUSTERS
    else:
        most_exact = most_draws if inverted else 10**18
    return replace(
        test,
        exact_up_to=keys.whole("exact_up_to", 0, most_exact, default=test.exact_up_to),
        draws=keys.whole("draws", 1, most_draws, default=test.draws),
    )
