"""Finds plans that would run, and answer another question than the one that they ask."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.problems import Problem
from prereg.plan.engine.layout import Layout
from prereg.plan.lint.criteria_use import fields_in
from prereg.plan.lint.rewriting import OTHER_KEYS_OUT, model_lines
from prereg.plan.preflight.yes_no import yes_no
from prereg.plan.spec.expression import TEXT, Node
from prereg.plan.spec.hypothesis import (
    DirectedTest,
    Estimand,
    Hypothesis,
    Permutation,
    RandomizationTest,
)
from prereg.plan.spec.restarting_ids import possible_merges
from prereg.plan.spec.schema import Plan

_UNDIRECTED = {"significant", "p", "adjusted_p"}
_DIRECTED = {"estimate", "low", "high", "benefit", "harm"}
_FEW_LEVELS = 10
_TOO_FEW_IN_ANY_CASE = 4


def check_interactions(plan: Plan) -> Iterator[Problem]:
    """Yield a problem for each interaction that is tested by shuffling the raw values."""
    for name, hypothesis in plan.hypotheses.items():
        estimand = hypothesis.estimand
        if not isinstance(hypothesis.test, Permutation) or not _is_interaction(estimand):
            continue
        if estimand.within:
            hint = f'write test = "sign-flip"; {OTHER_KEYS_OUT}'
        elif yes_no(plan, estimand.outcome) and not estimand.unit:
            hint = model_lines(plan, hypothesis, "logistic")
        else:
            hint = f'write test = "t", which is a Welch contrast; {OTHER_KEYS_OUT}'
        message = (
            f"{name} is an interaction, and a permutation takes the main effects for noise, "
            "so its p is wrong"
        )
        yield plan.problem("test-unsuited", ("hypotheses", name, "test"), message, hint)


def _is_interaction(estimand: Estimand) -> bool:
    """Return True for a difference of differences, over two columns or four levels of one."""
    differences = 0
    for terms in estimand.contrast.values():
        weights = sorted(term.weight for term in terms if term.weight)
        if weights == [-1, -1, 1, 1]:
            return True
        if weights and sum(weights) == 0:
            differences += 1
    return differences > 1


def check_directions(plan: Plan) -> Iterator[Problem]:
    """Yield a problem for each criterion that cannot tell a benefit from a harm."""
    for name, hypothesis in plan.hypotheses.items():
        test = hypothesis.test
        if (
            not isinstance(test, DirectedTest)
            or test.alternative != "two-sided"
            or not test.benefit
        ):
            continue
        asked = {}
        for criterion, rule in plan.criteria.items():
            asked[criterion] = set(fields_in(plan, _without_sizes(rule.tree), name))
        if any(fields & _DIRECTED for fields in asked.values()):
            continue
        for criterion, fields in asked.items():
            if fields & _UNDIRECTED:
                yield plan.problem(
                    "direction-ignored",
                    ("criteria", criterion),
                    f"{criterion} comes out the same for a significant harm of {name} "
                    "as for a benefit",
                    f"ask for {name}.benefit; if either direction counts, "
                    f"ask for {name}.benefit or {name}.harm",
                )


def _without_sizes(node: Node) -> Node:
    """Return the tree without what stands inside `abs`, which has lost its sign."""
    if node.op == "abs":
        return node._replace(args=())
    return node._replace(args=tuple(map(_without_sizes, node.args)))


def check_restarting_ids(plan: Plan) -> Iterator[Problem]:
    """Yield a problem where `unique` needs a place to tell ids apart, and a grouping ignores it."""
    reported = set()
    for merge in possible_merges(plan):
        if {merge.identifier, merge.place} <= set(plan.design.unique) and merge.key not in reported:
            reported.add(merge.key)
            message = (
                f"`unique` lets one {merge.identifier} occur in each {merge.place}, "
                f"and {merge.key[-1]} would merge them into one"
            )
            yield plan.problem("ids-may-restart", merge.key, message, merge.hint)


def check_within(plan: Plan, layout: Layout) -> Iterator[Problem]:
    """Yield a problem where `within` names a factor to adjust for, whose levels become the sample.

    A sign-flip or a permutation has no degrees of freedom to lose, and its reach is checked apart.
    """
    name = layout.variant.hypothesis
    hypothesis = plan.hypotheses[name]
    estimand = hypothesis.estimand
    if not (estimand.within and estimand.compared) or not _rests_on_spread(hypothesis):
        return
    factor = estimand.within[0]
    column = plan.contract.get(factor)
    units = layout.stages[-1].size
    is_pooled = len(layout.labels) > units * len(layout.weights)
    if column is None or not column.size() or not is_pooled or units >= _FEW_LEVELS:
        return

    has_separate_groups = not set(estimand.compared) & set(plan.design.unique)
    if column.count:
        is_adjustment = has_separate_groups and units < _TOO_FEW_IN_ANY_CASE
    else:
        is_adjustment = has_separate_groups or column.kind == TEXT
    if not is_adjustment:
        return

    if len(estimand.within) > 1:
        hint = f"put the column that names the units first in `within`, before {factor}"
    elif not has_separate_groups:
        hint = "name in `within` the column whose values are measured in each group"
    else:
        model = "logistic" if yes_no(plan, estimand.outcome) else "linear"
        hint = f"to adjust for {factor}, {model_lines(plan, hypothesis, model, [factor])}"
    if not column.count:
        hint += f"; if the values of {factor} are themselves the sample, give their `count` instead"
    message = f"`within` makes the {units} values of {factor} the whole sample of {name}"
    yield plan.problem("within-too-few", ("hypotheses", name, "within"), message, hint)


def _rests_on_spread(hypothesis: Hypothesis) -> bool:
    if hypothesis.test:
        return not isinstance(hypothesis.test, RandomizationTest)
    return hypothesis.interval is not None
