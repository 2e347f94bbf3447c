"""Shares, ranks, correlations, contrasts and false discovery rates agree with real R."""

import pytest
from prereg import stats
from prereg.stats import Pairs, Share
from pytest import approx
from tests.support import r

ALTERNATIVES = ("two-sided", "greater", "less")
PRELUDE = """
sides <- function(f) lapply(c("two.sided", "greater", "less"), function(alternative) {
  found <- f(alternative)
  list(p = found$p.value, estimate = unname(found$estimate[1]), ends = as.character(found$conf.int),
       statistic = unname(found$statistic))
})
"""


def ends(expected, **tolerance):
    return approx([float(end) for end in expected["ends"]], **tolerance)


def test_one_share():
    cases = r.evaluate(
        PRELUDE
        + """
        counts <- list(c(20, 20, 0.9), c(0, 30, 0.1), c(sum(mtcars$am), 32, 0.5), c(682, 925, 0.75),
                       c(sum(Titanic[, , , "Yes"]), sum(Titanic), 0.3), c(3, 1e6, 1e-5), c(501000, 1e6, 0.5))
        lapply(counts, function(x) list(x = x, found = sides(function(a) binom.test(x[1], x[2], x[3], a))))
        """
    )
    for case in cases:
        successes, trials, null = case["x"]
        for alternative, expected in zip(ALTERNATIVES, case["found"], strict=True):
            found = stats.one_share(Share(successes, trials), null=null, alternative=alternative)
            assert found.p == approx(expected["p"], rel=1e-9, abs=0)
            assert [found.low, found.high] == ends(expected, rel=1e-9, abs=0)


def test_two_shares():
    cases = r.evaluate(
        PRELUDE
        + """
        tables <- c(lapply(1:6, function(i) t(UCBAdmissions[, , i])), list(
          apply(Titanic, c(2, 4), sum), unclass(table(mtcars$am, mtcars$vs)), rbind(c(0, 20), c(10, 190)),
          rbind(c(30, 0), c(29, 1)), rbind(c(0, 5), c(0, 9)), rbind(c(250700, 249300), c(250000, 250000))))
        wilson <- function(row) prop.test(row[1], sum(row), correct = FALSE)$conf.int - row[1] / sum(row)
        lapply(tables, function(x) {
          a <- wilson(x[1, ]); b <- wilson(x[2, ])
          difference <- x[1, 1] / sum(x[1, ]) - x[2, 1] / sum(x[2, ])
          list(x = matrix(x, 2), found = sides(function(a) fisher.test(x, alternative = a, conf.int = FALSE)),
               ends = difference + c(-sqrt(a[1]^2 + b[2]^2), sqrt(a[2]^2 + b[1]^2)))
        })
        """
    )
    for case in cases:
        shares = [Share(row[0], sum(row)) for row in case["x"]]
        for alternative, expected in zip(ALTERNATIVES, case["found"], strict=True):
            found = stats.share_contrast(shares, alternative=alternative)
            assert found.p == approx(expected["p"], rel=1e-8, abs=0)
        found = stats.share_contrast(shares)
        assert [found.low, found.high] == ends(case, abs=1e-10)


def test_score_tests_against_a_numerical_maximum_of_the_likelihood():
    expected = r.evaluate(
        """
        best <- function(f, range) optimize(f, range, maximum = TRUE, tol = 1e-12)$maximum
        groups <- function(d) {
          p <- best(function(p) dbinom(89, 108, p + d, log = TRUE) + dbinom(17, 25, p, log = TRUE),
                    c(max(0, -d), min(1, 1 - d)))
          sqrt((p + d) * (1 - p - d) / 108 + p * (1 - p) / 25)
        }
        pairs <- function(d) {
          q <- best(function(q) dmultinom(c(86, 150, 1364), prob = c(q + d, q, 1 - 2 * q - d), log = TRUE),
                    c(max(0, -d), (1 - d) / 2))
          sqrt((2 * q + d - d^2) / 1600)
        }
        score <- function(error, estimate, step) {
          end <- function(s) uniroot(function(d) s * (d - estimate) - step / 2 - qnorm(0.975) * error(d),
                                     sort(c(estimate, s * 0.9)), tol = 1e-12)$root
          c(2 * pnorm(-(abs(estimate + 0.05) - step / 2) / error(-0.05)), end(-1), end(1))
        }
        list(groups = score(groups, 89 / 108 - 17 / 25, 1 / 25), pairs = score(pairs, -64 / 1600, 1 / 1600),
             mcnemar = binom.test(86, 236)$p.value)
        """
    )
    groups = stats.share_contrast([Share(89, 108), Share(17, 25)], null=-0.05)
    assert [groups.p, groups.low, groups.high] == approx(expected["groups"], rel=1e-6)
    pairs = stats.paired_shares(Pairs(86, 150, 1600), null=-0.05)
    assert [pairs.p, pairs.low, pairs.high] == approx(expected["pairs"], rel=1e-6)
    assert stats.paired_shares(Pairs(86, 150, 1600)).p == approx(expected["mcnemar"], rel=1e-9)


def test_rank_tests():
    cases = r.evaluate(
        PRELUDE
        + """
        by <- function(x, g, mu = 0) c(unname(split(x, g))[1:2], mu)
        samples <- list(
          by(chickwts$weight, chickwts$feed), by(chickwts$weight, chickwts$feed, 100.5),
          by(ToothGrowth$len, ToothGrowth$supp), by(mtcars$mpg, mtcars$am, -2),
          by(iris$Sepal.Width, iris$Species), by(warpbreaks$breaks, warpbreaks$wool),
          list(as.numeric(islands[c(1:3, 8:12)]), NULL, 100), list(as.numeric(precip), NULL, 35),
          list(round(sleep$extra[11:20] - sleep$extra[1:10], 1) * 10, NULL, 0), list(women$weight, NULL, 130))
        lapply(samples, function(s) list(a = s[[1]], b = as.numeric(s[[2]]), null = s[[3]],
          found = sides(function(a) wilcox.test(s[[1]], s[[2]], a, s[[3]], conf.int = TRUE,
                                                digits.rank = 10, tol.root = 1e-9))))
        """
    )
    methods = set()
    for case in cases:
        for alternative, expected in zip(ALTERNATIVES, case["found"], strict=True):
            keys = {"null": case["null"], "alternative": alternative}
            found = stats.rank_sum(case["a"], case["b"], **keys) if case["b"] else stats.signed_rank(case["a"], **keys)
            methods.add(found.method)
            assert (found.p, found.statistic) == (approx(expected["p"], rel=1e-9), expected["statistic"])
            assert [found.low, found.high] == ends(expected, abs=1e-6)
            # With ties R takes any root, which may lie anywhere between the two middle values.
            assert found.estimate == approx(expected["estimate"], abs=1e-6 if "exact" in found.method else 0.05)
    assert methods == {"rank-sum", "exact rank-sum", "signed-rank", "exact signed-rank"}


def test_correlations():
    cases = r.evaluate(
        PRELUDE
        + """
        pairs <- list(mtcars[c("mpg", "wt")], cars, swiss[c("Fertility", "Agriculture")], faithful,
                      longley[c("GNP", "Armed.Forces")], longley[1:9, c("GNP", "Unemployed")],
                      as.data.frame(state.x77)[c("Population", "Income")])
        lapply(pairs, function(d) list(x = d[[1]], y = d[[2]],
          pearson = sides(function(a) cor.test(d[[1]], d[[2]], alternative = a)),
          spearman = sides(function(a) cor.test(d[[1]], d[[2]], alternative = a, method = "spearman"))))
        """
    )
    for case in cases:
        for method in ("pearson", "spearman"):
            for alternative, expected in zip(ALTERNATIVES, case[method], strict=True):
                found = stats.correlation(case["x"], case["y"], method=method, alternative=alternative)
                assert [found.p, found.estimate] == approx([expected["p"], expected["estimate"]], rel=1e-9, abs=0)
                if method == "pearson":
                    assert [found.low, found.high] == ends(expected, rel=1e-9)


def test_an_interaction():
    expected = r.evaluate(
        """
        plants <- aggregate(uptake ~ Plant + Type + Treatment, CO2, mean)[-1, ]
        fit <- lm(uptake ~ Type * Treatment, plants)
        cells <- unname(split(plants$uptake, list(plants$Type, plants$Treatment)))
        parts <- sapply(cells, var) / lengths(cells)
        df <- sum(parts)^2 / sum(parts^2 / (lengths(cells) - 1))
        list(cells = cells, pooled = c(coef(summary(fit))[4, c(1, 4)], confint(fit)[4, ]),
             welch = c(df, 2 * pt(-abs(coef(fit)[4]) / sqrt(sum(parts)), df)))
        """
    )
    pooled = stats.t_contrast(expected["cells"], [1, -1, -1, 1], method="pooled")
    assert [pooled.estimate, pooled.p, pooled.low, pooled.high] == approx(expected["pooled"], rel=1e-9)
    welch = stats.t_contrast(expected["cells"], [1, -1, -1, 1])
    assert [welch.df, welch.p] == approx(expected["welch"], rel=1e-9)


@pytest.mark.parametrize(("method", "name"), [("benjamini-hochberg", "BH"), ("benjamini-yekutieli", "BY")])
def test_false_discovery_rates(method, name):
    expected = r.evaluate(
        """
        p <- sapply(mtcars[-7], function(x) cor.test(x, mtcars$qsec)$p.value)
        p <- c(p, p[2], 1)
        list(p = p, BH = p.adjust(p, "BH"), BY = p.adjust(p, "BY"))
        """
    )
    assert stats.adjust(expected["p"], method=method) == approx(expected[name], rel=1e-12)
