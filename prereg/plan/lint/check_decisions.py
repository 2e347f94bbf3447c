"""Checks that the decision table gives exactly one answer in every case that the criteria allow."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from prereg.model.problems import Problem
from prereg.plan.engine.decisions import truths_of
from prereg.plan.engine.evaluate import Scope, evaluate
from prereg.plan.engine.vector import Vector
from prereg.plan.lint.criteria_use import fields_in
from prereg.plan.spec.expression import TRUTH, Node
from prereg.plan.spec.schema import Plan

MAX_CASES = 2**20

# What a result's label answers, if it is not significant, or is so in one direction or the other.
_ANSWERS_OF_A_LABEL = {
    "significant": (False, True, True),
    "benefit": (False, True, False),
    "harm": (False, False, True),
    "positive": (False, True, False),
    "negative": (False, False, True),
}


class _Topic(NamedTuple):
    """The questions that criteria ask about one quantity, and each way to answer them together."""

    questions: list[Node]
    answers: list[tuple[bool, ...]]


def check_decisions(plan: Plan) -> Iterator[Problem]:
    """Yield the unused criteria, a case with no decision, and a case with two."""
    asked: set[str] = set()
    for when in plan.decisions.values():
        asked.update(when.tree.names())
    for name in plan.criteria.keys() - _used_criteria(plan, asked):
        if _is_exploratory(plan, plan.criteria[name].tree):
            continue
        message = f"no decision depends on the criterion {name}"
        hint = "use it in [plan.decisions], directly or through a gate, or remove it"
        yield plan.problem("criterion-unused", ("criteria", name), message, hint)
    if not plan.decisions:
        return

    topics = _topics(plan)
    cases = math.prod(len(topic.answers) for topic in topics)
    if cases > MAX_CASES:
        message = f"the criteria make {cases:,} cases, too many to check the decisions against"
        hint = "use fewer criteria"
        yield plan.problem("decisions-unchecked", ("decisions",), message, hint, "warning")
        return
    truths = truths_of(plan, Scope({}, given=_every_case(topics, cases)))
    shown = {name: truth.spread(cases) for name, truth in truths.items() if name in asked}
    yield from _check_cases(plan, shown, cases)


def _used_criteria(plan: Plan, asked: set[str]) -> set[str]:
    """Return what the decisions ask for, with the criteria of each gate up to the last of those."""
    used = set(asked)
    so_far: set[str] = set()
    for gate, criteria in plan.gates.items():
        so_far.update(criteria)
        if gate in asked or not plan.decisions:
            used |= so_far
    return used


def _is_exploratory(plan: Plan, criterion: Node) -> bool:
    """Return True if a criterion judges results, and all of them are exploratory."""
    names = set(criterion.names())
    judged = []
    for name, hypothesis in plan.hypotheses.items():
        calls_its_curve = any(variant.id in names for variant in plan.variants(name))
        if calls_its_curve or any(fields_in(plan, criterion, name)):
            judged.append(hypothesis)
    return bool(judged) and not any(hypothesis.is_confirmatory for hypothesis in judged)


def _check_cases(plan: Plan, truths: Mapping[str, Vector], cases: int) -> Iterator[Problem]:
    applies = {}
    for name, when in plan.decisions.items():
        applies[name] = evaluate(when.tree, Scope(truths)).spread(cases).true()
    applying = np.sum(list(applies.values()), axis=0)

    gaps = np.flatnonzero(applying == 0)
    if gaps.size:
        message = f"no decision applies when {_describe(truths, int(gaps[0]))}"
        yield plan.problem("decision-gap", ("decisions",), message, "add one for it")
    overlaps = np.flatnonzero(applying > 1)
    if overlaps.size:
        case = int(overlaps[0])
        first, second, *_ = (name for name in applies if applies[name][case])
        message = f"both {first!r} and {second!r} apply when {_describe(truths, case)}"
        yield plan.problem("decision-overlap", ("decisions", second), message, "narrow one of them")


def _describe(truths: Mapping[str, Vector], case: int) -> str:
    states = []
    for name, truth in truths.items():
        states.append(name if truth.truth_at(case) else f"not {name}")
    return " and ".join(states)


def _every_case(topics: Sequence[_Topic], cases: int) -> dict[Node, Vector]:
    """Return each question's answer in every combination of the topics' answers."""
    given = {}
    remaining = np.arange(cases)
    for topic in topics:
        remaining, choice = np.divmod(remaining, len(topic.answers))
        for position, question in enumerate(topic.questions):
            answers = [answer[position] for answer in topic.answers]
            given[question] = Vector.of(answers).take(choice)
    return given


def _topics(plan: Plan) -> list[_Topic]:
    by_subject: dict[Node, set[Node]] = {}
    by_result: dict[str, set[Node]] = {}
    for criterion in plan.criteria.values():
        for question in _questions(criterion.tree):
            result, _, field = str(question.value).rpartition(".")
            if question.op == "name" and field in _ANSWERS_OF_A_LABEL:
                by_result.setdefault(result, set()).add(question)
                continue
            threshold = question.threshold()
            subject = threshold.subject if threshold else question
            by_subject.setdefault(subject, set()).add(question)
    topics = [_topic(subject, sorted(each, key=repr)) for subject, each in by_subject.items()]
    return topics + [_topic_of_label(sorted(each, key=repr)) for each in by_result.values()]


def _topic_of_label(questions: list[Node]) -> _Topic:
    """Return how questions about one label can come out: no benefit is also a harm."""
    fields = [str(question.value).rpartition(".")[2] for question in questions]
    columns = [_ANSWERS_OF_A_LABEL[field] for field in fields]
    return _Topic(questions, sorted(set(zip(*columns, strict=True))))


def _questions(node: Node) -> Iterator[Node]:
    """Yield the conditions that a criterion joins with `and`, `or` and `not`."""
    if node.op in ("and", "or", "not", "any of"):
        for arg in node.args:
            yield from _questions(arg)
    elif node.op != TRUTH:
        yield node


def _topic(subject: Node, questions: list[Node]) -> _Topic:
    """Return how questions can come out together: p < 0.05 and p >= 0.05 cannot both hold."""
    constants = set()
    for question in questions:
        threshold = question.threshold()
        if threshold and isinstance(threshold.constant, Fraction):
            constants.add(threshold.constant)
    if not constants or subject in questions:
        return _Topic(questions, [(False,) * len(questions), (True,) * len(questions)])

    limits = sorted(constants)
    between = [(lower + upper) / 2 for lower, upper in pairwise(limits)]
    tried = Vector.of([limits[0] - 1, *limits, *between, limits[-1] + 1])
    scope = Scope({}, given={subject: tried})
    columns = [evaluate(question, scope).true().tolist() for question in questions]
    return _Topic(questions, sorted(set(zip(*columns, strict=True))))
