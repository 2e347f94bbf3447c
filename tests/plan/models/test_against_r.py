"""Each model and kind of error gives what R gives, on R's own data sets."""

import json
import shutil
import subprocess
from typing import NamedTuple

import pytest
from tests.plan.models.support import plan_text
from tests.plan.support import results

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript")]

REFERENCE = r"""
for (name in c("survival", "sandwich", "MASS", "jsonlite")) {
  if (!suppressWarnings(require(name, character.only = TRUE, quietly = TRUE))) quit(status = 77)
}
answer <- function(case) {
  d <- as.data.frame(eval(parse(text = case$data)))
  d[] <- lapply(d, function(x) if (is.factor(x)) factor(x, ordered = FALSE) else x)
  f <- as.formula(case$formula)
  groups <- if (nzchar(case$cluster)) d[[case$cluster]]
  tight <- glm.control(epsilon = 1e-13, maxit = 100)
  refit <- function(start) glm(f, if (case$model == "poisson") poisson else binomial, d, start = start, control = tight)
  fit <- switch(case$model,
    linear = lm(f, d),
    cox = if (is.null(groups)) coxph(f, d, eps = 1e-11, iter.max = 100)
          else coxph(f, d, cluster = groups, eps = 1e-11, iter.max = 100),
    refit(replace(coef(refit(NULL)), is.na(coef(refit(NULL))), 0)))
  v <- vcov(fit)
  df <- if (case$model == "linear") fit$df.residual else Inf
  if (case$errors == "HC3") v <- vcovHC(fit, "HC3")
  if (!is.null(groups) && case$model != "cox") v <- vcovCL(fit, groups)
  if (!is.null(groups) && case$model == "linear") df <- length(unique(groups)) - 1
  own <- if (nzchar(case$pattern)) grep(case$pattern, names(coef(fit)), value = TRUE) else case$term
  b <- coef(fit)[own]
  f_value <- drop(b %*% solve(v[own, own], b)) / length(b)
  used <- d[unique(c(all.vars(f), if (!is.null(groups)) case$cluster))]
  list(csv = paste(capture.output(write.csv(used, row.names = FALSE, na = "")), collapse = "\n"),
       levels = lapply(used, function(x) I(as.character(levels(x)))), tested = length(b),
       n = if (case$model == "cox") fit$n else nobs(fit), estimate = unname(b[1]),
       error = sqrt(v[own[1], own[1]]), half = qt(0.975, df), p = pf(f_value, length(b), df, lower.tail = FALSE))
}
cat(toJSON(lapply(fromJSON(file("stdin"), simplifyVector = FALSE), answer), auto_unbox = TRUE, digits = NA))
"""


class Case(NamedTuple):
    data: str
    model: str
    formula: str
    term: str
    pattern: str = ""  # of R's names for the tested coefficients, if `term` is not one
    errors: str = ""
    cluster: str = ""
    method: str = "Wald"


CASES = [
    Case("anorexia", "linear", "Postwt ~ Treat + Prewt", "Treat", "^Treat"),
    Case("anorexia", "linear", "Postwt ~ Treat + Prewt", "Treat[FT]", "FT", "HC3"),
    Case("anorexia", "linear", "Postwt ~ Treat * Prewt", "Prewt:Treat", ":", "HC3"),
    Case("anorexia", "linear", "Postwt ~ Treat + offset(Prewt)", "TreatFT"),
    Case("anorexia", "linear", "I(Postwt - Prewt) ~ relevel(Treat, ref = 'Cont')", "Treat[CBT]", "CBT"),
    Case("ToothGrowth", "linear", "len ~ supp * factor(dose, levels = c(0.5, 1, 2))", "supp:dose", ":"),
    Case("ToothGrowth", "linear", "len ~ supp * dose", "suppVC"),
    Case("ToothGrowth", "linear", "len ~ supp / log2(dose)", "supp[VC]:log2(dose)", "VC:"),
    Case("warpbreaks", "linear", "sqrt(breaks) ~ tension + wool - 1", "tensionL"),
    Case("warpbreaks", "linear", "breaks ~ 0 + wool:tension", "woolB:tensionM"),
    Case("mtcars", "linear", "log(mpg) ~ scale(wt) + hp + I(hp^2) + factor(cyl)", "scale(wt)"),
    Case("mtcars", "linear", "mpg ~ (wt + hp + qsec)^2 - hp:qsec", "wt:hp"),
    Case("mtcars", "linear", "mpg ~ wt + I(2 * wt) + I(hp > 120)", "I(hp > 120)TRUE"),
    Case("mtcars", "linear", "mpg ~ 1", "(Intercept)"),
    Case("mtcars", "linear", "mpg ~ wt + hp", "hp", errors="HC3"),
    Case("infert", "logistic", "case ~ education + spontaneous", "education[12+ yrs]", "12"),
    Case("lung", "cox", "Surv(time, status) ~ factor(ph.ecog, levels = c(0, 1, 2, 3))", "ph.ecog[2]", "2$"),
    Case("npk", "linear", "yield ~ block + (N + P + K)^2", "N1:P1"),
    Case("longley", "linear", "Employed ~ GNP + Unemployed + Population + Year", "Year"),
    Case("airquality", "linear", "Ozone ~ Solar.R + Wind + Temp", "Wind", errors="HC3"),
    Case("ChickWeight", "linear", "weight ~ Time + Diet", "Diet2", cluster="Chick"),
    Case("ChickWeight", "linear", "weight ~ Time + Diet", "Time", cluster="Chick"),
    Case("ChickWeight", "linear", "weight ~ Time * Diet", "Time:Diet", ":", cluster="Chick", method="effective df"),
    Case("warpbreaks", "poisson", "breaks ~ wool", "woolB", cluster="tension", method="effective df"),
    Case("birthwt", "logistic", "low ~ smoke + age + lwt + factor(race)", "smoke"),
    Case("birthwt", "logistic", "low ~ smoke + age + lwt", "smoke", errors="HC3"),
    Case("infert", "logistic", "case ~ education + spontaneous + induced", "education", "^edu"),
    Case("mtcars", "logistic", "am ~ wt + hp", "wt"),
    Case("bacteria", "logistic", "y ~ ap + week", "ap", "^ap", cluster="ID"),
    Case("warpbreaks", "poisson", "breaks ~ wool + tension", "wool", "^wool"),
    Case("warpbreaks", "poisson", "breaks ~ wool * tension", "wool:tension", ":"),
    Case("warpbreaks", "poisson", "breaks ~ wool + tension", "woolB", errors="HC3"),
    Case("Insurance", "poisson", "Claims ~ District + Age + offset(log(Holders))", "District4"),
    Case("epil", "poisson", "y ~ trt + log(base) + period", "trt", "^trt", cluster="subject"),
    Case("lung", "cox", "Surv(time, status) ~ sex + age + ph.ecog", "sex"),
    Case("lung", "cox", "Surv(time, event = status == 2) ~ age + strata(sex) + offset(log(age))", "age"),
    Case("lung", "cox", "Surv(time, status) ~ sex", "sex", cluster="inst"),
    Case("veteran", "cox", "Surv(time, status) ~ trt + celltype + karno", "celltype", "^cell"),
    Case("aml", "cox", "Surv(time, status) ~ x", "x", "^x"),
    Case("diabetic", "cox", "Surv(time, status) ~ trt + age + strata(laser)", "trt", cluster="id"),
    Case("cgd", "cox", "Surv(tstart, tstop, status) ~ treat + age", "treat", "^treat", cluster="id"),
    Case("heart", "cox", "Surv(start, stop, event) ~ transplant + age", "transplant1"),
]


@pytest.fixture(scope="module")
def answers():
    cases = json.dumps([case._asdict() for case in CASES])
    done = subprocess.run(["Rscript", "--vanilla", "-e", REFERENCE], input=cases, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("needs R's survival, sandwich, MASS and jsonlite")
    assert done.returncode == 0, done.stderr
    return dict(zip(CASES, json.loads(done.stdout), strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.formula} {case.term} {case.errors}{case.cluster}")
def test_a_model_gives_what_r_gives(answers, case):
    r = answers[case]
    number = "{ type = 'number', optional = true }"
    columns = {name: json.dumps(levels) if levels else number for name, levels in r["levels"].items()}
    keys = {key: getattr(case, key) for key in ("model", "formula", "term", "errors", "cluster") if getattr(case, key)}
    result = results(plan_text(columns, **keys), r["csv"] + "\n")["H1"]

    assert result["test"], result["note"]
    assert (result["n"], result["test"]["coefficients"]) == (r["n"], r["tested"])
    assert result["test"]["wald_p"] == pytest.approx(r["p"], rel=1e-6, abs=0)
    assert result["test"]["method"] == case.method
    if case.method == "Wald":
        assert result["p"] == result["test"]["wald_p"]
    else:
        assert result["p"] > result["test"]["wald_p"]
    if r["tested"] == 1:
        half = r["half"] * r["error"]
        assert [result["estimate"], result["standard_error"]] == pytest.approx([r["estimate"], r["error"]], rel=1e-7)
        ends = [result["interval"]["low"], result["interval"]["high"]]
        if case.method == "Wald":
            assert ends == pytest.approx([r["estimate"] - half, r["estimate"] + half], rel=1e-7)
