"""Checks that the decision table gives exactly one answer in every case that the criteria allow."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np

from prereg.model.problems import Problem
from prereg.plan.engine.decisions import with_gates
from prereg.plan.engine.evaluate import Scope, evaluate
from prereg.plan.engine.vector import Vector
from prereg.plan.spec.expression import COMPARISONS, NUMBER, TEXT, TRUTH, Node, Value
from prereg.plan.spec.schema import Plan

MAX_CASES = 2**20


def threshold(node: Node) -> tuple[Node, Value] | None:
    """For a comparison with a constant: what is compared, and the constant."""
    for left, right in (node.args, node.args[::-1]) if node.op in COMPARISONS else ():
        if right.op in (NUMBER, TEXT):
            return left, right.value
    return None


def check_decisions(plan: Plan) -> Iterator[Problem]:
    asked = {name for when in plan.decisions.values() for name in when.tree.names()}
    gates = list(plan.gates)
    last = max(
        (index for index, gate in enumerate(gates) if gate in asked or not plan.decisions),
        default=-1,
    )
    used = [
        name
        for name in plan.criteria
        if name in asked or any(name in plan.gates[g] for g in gates[: last + 1])
    ]
    for name in plan.criteria.keys() - used:
        hint = "use it in [plan.decisions], directly or through a gate, or remove it"
        yield plan.problem(
            "criterion-unused",
            ("criteria", name),
            f"no decision depends on the criterion {name}",
            hint,
        )
    if not plan.decisions:
        return
    questions: dict[Node, set[Node]] = {}
    for criterion in plan.criteria.values():
        for leaf in _leaves(criterion.tree):
            questions.setdefault((threshold(leaf) or (leaf,))[0], set()).add(leaf)
    answers = [_answers(subject, sorted(leaves, key=repr)) for subject, leaves in questions.items()]
    if (count := math.prod(len(rows) for _, rows in answers)) > MAX_CASES:
        message = f"the criteria make {count:,} cases, too many to check the decisions against"
        yield plan.problem(
            "decisions-unchecked", ("decisions",), message, "use fewer criteria", False
        )
        return
    case, given = np.arange(count), dict[Node, Vector]()
    for leaves, rows in answers:
        given |= {
            leaf: Vector.of([row[i] for row in rows]).take(case % len(rows))
            for i, leaf in enumerate(leaves)
        }
        case = case // len(rows)
    truths = with_gates(
        plan,
        {name: evaluate(each.tree, Scope({}, given=given)) for name, each in plan.criteria.items()},
    )
    applies = {
        name: evaluate(when.tree, Scope(truths)).spread(count).true()
        for name, when in plan.decisions.items()
    }
    rows_that_apply = np.sum(list(applies.values()), axis=0)

    def example(row: int) -> str:
        return " and ".join(
            ("" if truths[name].spread(count).at(row) else "not ") + name
            for name in truths
            if name in asked
        )

    for row in np.flatnonzero(rows_that_apply == 0)[:1]:
        yield plan.problem(
            "decision-gap",
            ("decisions",),
            f"no decision applies when {example(row)}",
            "add one for it",
        )
    for row in np.flatnonzero(rows_that_apply > 1)[:1]:
        first, second, *_ = (name for name in applies if applies[name][row])
        message = f"both {first!r} and {second!r} apply when {example(row)}"
        yield plan.problem("decision-overlap", ("decisions", second), message, "narrow one of them")


def _leaves(node: Node) -> Iterator[Node]:
    if node.op in ("and", "or", "not", "any of"):
        for arg in node.args:
            yield from _leaves(arg)
    elif node.op != TRUTH:
        yield node


def _answers(subject: Node, leaves: list[Node]) -> tuple[list[Node], list[tuple[bool, ...]]]:
    """How questions about one quantity can come out together: p < 0.05 and p >= 0.05 cannot both hold."""
    limits = sorted(
        {found[1] for found in map(threshold, leaves) if found and isinstance(found[1], Fraction)}
    )
    if not limits or subject in leaves:
        return leaves, [(False,) * len(leaves), (True,) * len(leaves)]
    tried = Vector.of(
        [limits[0] - 1, *limits, *((a + b) / 2 for a, b in pairwise(limits)), limits[-1] + 1]
    )
    columns = [evaluate(leaf, Scope({}, given={subject: tried})).true().tolist() for leaf in leaves]
    return leaves, sorted(set(zip(*columns, strict=True)))
