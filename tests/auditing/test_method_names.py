"""A paper's methods name the test and the interval that the plan registers."""

import pytest
from prereg.review.methods import plan_in_words
from tests.plan.support import load

PLAN = """
[plan.columns]
id = "text"
arm = ["a", "b"]
x = "number"
y = "number"
hit = "boolean"

[plan.design]
total = 40

[plan.hypotheses.H1]
statement = "It works."
"""
GROUPS = "contrast.arm = { a = 1, b = -1 };"
PAIRS = GROUPS + 'within = "id";'
SHARE = 'outcome = "hit"; test = "proportion";'
Y = 'outcome = "y";'


@pytest.mark.parametrize(
    ("keys", "test", "interval"),
    [
        (SHARE + GROUPS, "Fisher's exact test", "Newcombe's"),
        (SHARE + GROUPS + "null = -0.1", "Farrington-Manning score test", "the score interval"),
        (SHARE + PAIRS, "McNemar's exact test", "the score interval"),
        (SHARE + PAIRS + "null = -0.1", "Tango score test", "the score interval"),
        (SHARE + "null = 0.5", "exact binomial test", "the Clopper-Pearson"),
        (Y + GROUPS + 'test = "t"', "Welch t test", "the t interval"),
        (Y + GROUPS + 'test = "t"; variance = "pooled"', "pooled-variance t test", "the t interval"),
        (Y + PAIRS + 'test = "t"', "paired t test", "the t interval"),
        (Y + 'test = "t"; interval = "bootstrap"', "one-sample t test", "the percentile bootstrap interval from 2,000"),
        (Y + PAIRS + 'test = "tost"; margin = 1', "two one-sided paired t tests", "the t interval"),
        (Y + GROUPS + 'test = "rank"', "Wilcoxon rank-sum test", "the Hodges-Lehmann"),
        (Y + PAIRS + 'test = "rank"', "Wilcoxon signed-rank test", "the Hodges-Lehmann"),
        (Y + PAIRS + 'test = "sign-flip"', "sign-flip test", "found by inverting"),
        (Y + GROUPS + 'test = "permutation"', "permutation test", "found by inverting"),
        (Y + 'test = "correlation"; with = "x"; method = "spearman"', "Spearman correlation test", "based on Fisher"),
        (Y + 'test = "correlation"; with = "x"; null = 0.3', "Fisher's z test", "based on Fisher"),
        ('model = "linear"; formula = "y ~ arm + x"; term = "arm"', "two-sided t test", "the Wald"),
        ('model = "logistic"; formula = "hit ~ arm + x"; term = "arm"', "Wald z test", "the Wald"),
    ],
)
def test_the_test_and_its_interval_are_named(keys, test, interval):
    words = plan_in_words(load(PLAN + keys.replace(";", "\n"))).tests["H1"]
    assert test in words and f"% interval is {interval}" in words
