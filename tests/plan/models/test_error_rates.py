"""Each model rejects a true null about as often as its alpha says, also where R's Wald test does not."""

from functools import partial

import numpy as np
import pytest
from msgspec.structs import replace
from prereg.plan.engine.result import Result
from prereg.plan.models.measure import measure_rows
from prereg.plan.models.rows import ModelRows
from prereg.stats import NotEstimable
from tests.plan.models.support import plan_text
from tests.plan.support import load

pytestmark = pytest.mark.slow

DRAWS = 400
LIMIT = 0.075


def arms(*sizes):
    return np.repeat(np.arange(len(sizes), dtype=float), sizes)


def outcome(model, rate, predictor, chance):
    """Returns the response and the time."""
    size = len(predictor)
    ratios = np.exp(predictor)
    if model == "linear" and rate is None:
        return predictor + chance.normal(size=size), None
    if model == "poisson":
        return chance.poisson(rate * ratios).astype(float), None
    waits = chance.exponential(size=size) / ratios
    end = -np.log1p(-rate)
    return (waits < end).astype(float), np.ceil(10 * np.minimum(waits, end) / end)


def independent(sizes, rate, model, chance):
    arm = arms(*sizes)
    return arm, None, *outcome(model, rate, np.zeros(len(arm)), chance)


def unequal_spread(sizes, model, chance):
    arm = arms(*sizes)
    return arm, None, chance.normal(size=len(arm)) * np.where(arm, 3, 1), None


def overdispersed(sizes, model, chance):
    arm = arms(*sizes)
    return arm, None, *outcome(model, 3, 0.6 * chance.normal(size=len(arm)), chance)


def clustered(counts, sizes, rate, model, chance):
    cluster = np.repeat(np.arange(sum(counts)), np.resize(sizes, sum(counts)))
    shared = 0.5 * chance.normal(size=sum(counts))[cluster]
    return arms(*counts)[cluster], cluster, *outcome(model, rate, shared, chance)


def rejections(model, errors, draw, draws=DRAWS):
    """Returns the share of draws that the reported test rejects, and that of R's Wald test."""
    chance = np.random.RandomState(1)  # its streams never change
    levels = list("abc")[: int(draw(model, chance)[0].max()) + 1]
    columns = {"arm": str(levels), "y": '"number"', "t": '"number"', "g": '"text"'}
    formula = "Surv(t, y) ~ arm" if model == "cox" else "y ~ arm"
    keys = {"cluster": "g"} if errors == "clustered" else {"errors": errors}
    hypothesis = load(plan_text(columns, model=model, formula=formula, term="arm", **keys)).hypotheses["H1"]
    hypothesis = replace(hypothesis, interval=None)
    parsed = hypothesis.model.formula
    ours = wald = 0
    for _ in range(draws):
        arm, cluster, response, time = draw(model, chance)
        values = {parsed.predictors()[0]: arm, **dict.fromkeys(parsed.times, time)}
        result = Result("H1", "H1", hypothesis)
        try:
            measure_rows(result, ModelRows(values, response, cluster))
        except NotEstimable:
            continue
        ours += result.p < 0.05
        wald += result.figures.wald_p < 0.05
    return ours / draws, wald / draws


ORDINARY = {
    "linear": ("linear", "classical", partial(independent, (10, 10, 10), None)),
    "linear, HC3": ("linear", "HC3", partial(unequal_spread, (60, 15))),
    "linear, clusters": ("linear", "clustered", partial(clustered, (20, 20), (2, 5, 12), None)),
    "logistic": ("logistic", "classical", partial(independent, (60, 60), 0.4)),
    "logistic, rare": ("logistic", "classical", partial(independent, (200, 20), 0.05)),
    "logistic, rare, HC3": ("logistic", "HC3", partial(independent, (200, 20), 0.05)),
    "poisson": ("poisson", "classical", partial(independent, (30, 30, 10), 2)),
    "poisson, HC3": ("poisson", "HC3", partial(overdispersed, (80, 25))),
    "cox": ("cox", "classical", partial(independent, (80, 40), 0.6)),
}
HARD = {
    "linear, very rare": ("linear", "classical", partial(independent, (1000, 10), 0.012)),
    "linear, rare, HC3": ("linear", "HC3", partial(independent, (200, 20), 0.05)),
    "linear, 6 clusters": ("linear", "clustered", partial(clustered, (3, 3), (10,), None)),
    "linear, 3 treated clusters": ("linear", "clustered", partial(clustered, (27, 3), (4, 8, 16), None)),
    "linear, joint, 12 clusters": ("linear", "clustered", partial(clustered, (4, 4, 4), (10,), None)),
    "logistic, 10 clusters": ("logistic", "clustered", partial(clustered, (5, 5), (20, 40), 0.4)),
    "logistic, very rare": ("logistic", "classical", partial(independent, (1000, 10), 0.012)),
    "poisson, very rare": ("poisson", "classical", partial(independent, (1000, 10), 0.012)),
    "poisson, 10 clusters": ("poisson", "clustered", partial(clustered, (5, 5), (10,), 2)),
    "poisson, 12 clusters": ("poisson", "clustered", partial(clustered, (6, 6), (10,), 2)),
    "cox, very rare": ("cox", "classical", partial(independent, (500, 5), 0.025)),
    "cox, 10 clusters": ("cox", "clustered", partial(clustered, (5, 5), (12,), 0.6)),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_a_model_holds_its_error_rate(name):
    ours, _ = rejections(*ORDINARY[name])
    assert 0.01 <= ours <= LIMIT


@pytest.mark.parametrize("name", HARD)
def test_it_holds_where_the_wald_test_does_not(name):
    ours, wald = rejections(*HARD[name])
    assert ours <= LIMIT
    assert ours < wald
