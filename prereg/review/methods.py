"""Says in words what a hypothesis estimates, and how it is tested."""

from __future__ import annotations

from prereg.model.deposit import PlanInWords
from prereg.plan import Plan
from prereg.plan.spec.expression import show
from prereg.plan.spec.hypothesis import DirectedTest, Estimand, Hypothesis, Test, Tost
from prereg.plan.spec.hypothesis_tests import Correlation, Proportion, Rank
from prereg.plan.spec.model import Model, ModelKind
from prereg.plan.spec.model_test import JointTest
from prereg.review.method_names import name_of_interval, name_of_test
from prereg.rules.wording import listed

_COEFFICIENTS: dict[ModelKind, str] = {
    "linear": "coefficient",
    "logistic": "log odds ratio",
    "poisson": "log rate ratio",
    "cox": "log hazard ratio",
}
_MODELS: dict[ModelKind, str] = {
    "linear": "linear",
    "logistic": "logistic",
    "poisson": "Poisson",
    "cox": "Cox",
}
_SPENDING = {"obrien-fleming": "O'Brien-Fleming", "pocock": "Pocock"}


def scale_of(hypothesis: Hypothesis) -> str:
    """Return what is estimated. Hypotheses for which this is the same can share an axis."""
    if hypothesis.is_scripted:  # No two of these need share a unit.
        return f"what the script gives for “{hypothesis.statement}”"
    model = hypothesis.model
    if model:
        return f"{_COEFFICIENTS[model.kind]} of {model.tested_name} in {_model_in_words(model)}"

    estimand = hypothesis.estimand
    test = hypothesis.test
    outcome = f"mean of {', '.join(estimand.mean_of)}"
    if estimand.outcome:
        outcome = estimand.outcome.text
    if hypothesis.curve:
        return f"{hypothesis.curve.x} at which {outcome} is 50%"
    if isinstance(test, Correlation):
        return f"{test.method.capitalize()}'s correlation of {outcome} with {test.with_column}"
    if isinstance(test, Rank):
        return f"median shift in {outcome}" if estimand.compared else f"pseudomedian of {outcome}"
    if isinstance(test, Proportion):
        share = f"share of {outcome}"
        return f"difference in the {share}" if estimand.compared else share
    return f"contrast in {outcome}" if estimand.compared else f"mean of {outcome}"


def method_of(hypothesis: Hypothesis) -> str:
    """Return a phrase such as "Estimate: mean of score; t test (two-sided), alpha 0.05"."""
    if hypothesis.elsewhere:
        return f"Reported {hypothesis.elsewhere}"
    model = hypothesis.model
    if model and model.is_joint:
        method = f"Tested together: the coefficients of {model.tested_name}"
        method += f" in {_model_in_words(model)}"
    elif hypothesis.is_scripted:
        method = "Estimate: from the study's own script"
    else:
        method = f"Estimate: {scale_of(hypothesis)}{_direction(hypothesis.estimand)}"
    if model:
        method += f", with {_errors(model, hypothesis.estimand, 'errors')}"
    if hypothesis.test:
        method += f"; {_test_in_words(hypothesis, hypothesis.test)}"
    return method


def _errors(model: Model, estimand: Estimand, noun: str) -> str:
    """Return a phrase such as "HC3 errors" or "errors clustered by village"."""
    if estimand.cluster:
        return f"{noun} clustered by {estimand.cluster}"
    return f"{model.errors} {noun}"


def _direction(estimand: Estimand) -> str:
    """Return a phrase such as ", drug minus placebo" for a difference of two groups, else ""."""
    if not estimand.contrast or not estimand.is_difference:
        return ""
    (terms,) = estimand.contrast.values()
    ordered = sorted(terms, key=lambda term: term.weight, reverse=True)
    groups = ["|".join(map(show, term.levels)) for term in ordered]
    return f", {' minus '.join(groups)}"


def _model_in_words(model: Model) -> str:
    return f"the {_MODELS[model.kind]} model {model.formula.text}"


def _test_in_words(hypothesis: Hypothesis, test: Test) -> str:
    if isinstance(test, JointTest):
        return f"alpha {float(test.alpha):g}"
    has_no_name = test.name in ("model", "script")
    words = "tested" if has_no_name else name_of_test(hypothesis)
    if isinstance(test, DirectedTest):
        against = f" against {float(test.null):g}" if test.null or has_no_name else ""
        words += f"{against} ({test.alternative})"
    if isinstance(test, Tost):
        words += f" with a margin of {float(test.margin):g}"
    return f"{words}, alpha {float(test.alpha):g}"


def plan_in_words(plan: Plan | None) -> PlanInWords:
    """Return a plan's tests, adjustments, looks and exclusions, for a paper or a registry."""
    if plan is None:
        return PlanInWords()
    rules = []
    for family in plan.families.values():
        members = listed(family.members)
        rules.append(
            f"The p-values of {members} are adjusted by the {family.method.title()} method."
        )
    if plan.looks:
        sizes = listed([f"{rows:,}" for rows in plan.looks.at])
        spending = _SPENDING[plan.looks.spending]
        rules.append(f"Interim looks are planned at {sizes} rows, with {spending} alpha spending.")
        rules.append("The level of each tested result's interval is raised to match its threshold.")
    if plan.criteria:
        criteria = [f"{name} ({rule.text})" for name, rule in plan.criteria.items()]
        rules.append(f"The results are held to these criteria: {'; '.join(criteria)}.")
    exclusions = {}
    for name, rule in plan.exclude.items():
        per = f", for each {listed(rule.per)}" if rule.per else ""
        exclusions[name] = rule.expression.text + per
    tests = {name: _in_sentences(hypothesis) for name, hypothesis in plan.hypotheses.items()}
    rerun = ""
    if plan.rerun:
        limit = f"up to {plan.rerun.attempts} attempts" if plan.rerun.attempts else "one rerun"
        key = plan.rerun.per
        each = key[0] if len(key) == 1 else f"combination of {listed(key)}"
        rerun = f"An attempt fails where {plan.rerun.when.text}, and each {each} has {limit}."
    return PlanInWords(tests, tuple(rules), exclusions, rerun)


def _in_sentences(hypothesis: Hypothesis) -> str:
    """Return what is estimated, on which rows, and how it is tested."""
    if hypothesis.elsewhere:
        return f"It is reported {hypothesis.elsewhere}."
    model = hypothesis.model
    estimand = hypothesis.estimand
    if hypothesis.is_scripted:
        subject = "The estimate comes from the study's own script"
    elif model and model.is_joint:
        subject = f"It concerns the coefficients of {model.tested_name} in {_model_in_words(model)}"
    else:
        article = "" if isinstance(hypothesis.test, Correlation) else "the "
        subject = f"The estimate is {article}{scale_of(hypothesis)}"

    parts = [subject]
    if estimand.compared:
        parts.append(_comparison(estimand))
    if model:
        parts.append(f"with {_errors(model, estimand, 'standard errors')}")
    if estimand.where:
        parts.append(f"among rows where {estimand.where.text}")
    if estimand.unit:
        parts.append(f"with {listed(estimand.unit)} as the unit")
    if estimand.within:
        parts.append(f"compared within each {listed(estimand.within)}")
    if estimand.cluster and not model:
        parts.append(f"clustered by {estimand.cluster}")
    if estimand.separate:
        parts.append(f"separately for each {estimand.separate}")
    sentences = [f"{', '.join(parts)}.", _test_sentence(hypothesis)]
    interval = hypothesis.interval
    if interval and not hypothesis.is_scripted and not (model and model.is_joint):
        level = f"{float(100 * interval.level):g}%"
        sentences.append(f"Its {level} interval is {name_of_interval(interval)}.")
    return " ".join(sentences)


def _comparison(estimand: Estimand) -> str:
    """Return a phrase such as "by arm (drug minus placebo)", with any other weights in full."""
    if estimand.pairs:
        return f"for each pair of levels of {listed(estimand.compared)}"
    if estimand.is_difference:
        return f"by {estimand.compared[0]} ({_direction(estimand).removeprefix(', ')})"
    columns = []
    for column, terms in estimand.contrast.items():
        weights = [f"{'|'.join(map(show, term.levels))}: {term.weight}" for term in terms]
        columns.append(f"{column} ({', '.join(weights)})")
    return f"with the weights of {' times those of '.join(columns)}"


def _test_sentence(hypothesis: Hypothesis) -> str:
    test = hypothesis.test
    if test is None:
        return "It is not tested."
    alpha = f"at alpha = {float(test.alpha):g}"
    name = name_of_test(hypothesis)
    if isinstance(test, Tost):
        return (
            f"Equivalence within a margin of {float(test.margin):g} is tested by {name}, {alpha}."
        )
    if not isinstance(test, DirectedTest):
        return f"They are tested jointly by the {name}, {alpha}."
    null = f"{float(test.null):g}"
    if test.alternative == "two-sided":
        return f"It is compared with {null} by a two-sided {name}, {alpha}."
    return f"A one-sided {name} asks whether it is {test.alternative} than {null}, {alpha}."
