"""Loads what a plan concludes from its results: families, criteria, gates and decisions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import get_args

from msgspec.structs import replace

from prereg.plan.spec.expression import CURVE, SUMMARIES, TRUTH, Expression, Kind, Names, Node
from prereg.plan.spec.hypothesis import Adjustment, Family, Hypothesis, result_fields
from prereg.plan.spec.plan_keys import Keys
from prereg.plan.spec.schema import Plan

_ADJUSTMENTS: tuple[Adjustment, ...] = get_args(Adjustment)


def load_families(plan: Keys, hypotheses: Mapping[str, Hypothesis]) -> dict[str, Family]:
    """Return the families, each of which holds tested hypotheses with one alpha."""
    families = {}
    # The tested hypotheses that are in no family yet.
    free_alphas = {name: each.test.alpha for name, each in hypotheses.items() if each.test}
    for name, keys in plan.named_tables("families").items():
        method = keys.choice("method", _ADJUSTMENTS)
        members = keys.names("members", hypotheses)
        keys.refuse_unknown()
        if not members or not set(members) <= free_alphas.keys():
            raise keys.wrong(
                "members", "must list hypotheses that have a test and are in no other family"
            )
        alphas = set()
        for member in members:
            alphas.add(free_alphas.pop(member))
        if len(alphas) > 1:
            raise keys.wrong("members", "must share one `alpha`, which is the family's error rate")
        families[name] = Family(method, members)
    return families


def with_decisions(keys: Keys, plan: Plan) -> Plan:
    """Return the plan with its criteria, gates and decisions."""
    criteria = _load_criteria(keys.table("criteria"), plan)
    gates = _load_gates(keys.table("gates"), criteria)
    kinds: dict[str, Kind] = dict.fromkeys((*criteria, *gates), TRUTH)
    table = keys.table("decisions")
    decisions = {name: table.condition(name, kinds) for name in table.raw}
    return replace(plan, criteria=criteria, gates=gates, decisions=decisions)


def _load_criteria(table: Keys, plan: Plan) -> dict[str, Expression]:
    kinds: dict[str, Kind] = {}
    plural: dict[str, str] = {}  # a name such as "H1.p" that has several values -> "H1"
    for name, hypothesis in plan.hypotheses.items():
        result_ids = [variant.id for variant in plan.variants(name)]
        for field, kind in result_fields(hypothesis).items():
            for owner in (name, *result_ids):
                kinds[f"{owner}.{field}"] = kind
            if len(result_ids) > 1:
                plural[f"{name}.{field}"] = name
        if hypothesis.curve:
            for result_id in result_ids:
                kinds[result_id] = CURVE

    criteria = {}
    for name in table.raw:
        criteria[name] = table.condition(name, kinds, summaries=True)
        table.require_identifier(name)
        unsummarised = _unsummarised(criteria[name].tree, plural)
        if unsummarised:
            used = min(unsummarised)
            raise table.wrong(
                name,
                f"uses {used}, which has several results; use all() or any(), "
                f"or name one: `{plan.variants(used)[0].id}.estimate`",
            )
    return criteria


def _unsummarised(node: Node, plural: Mapping[str, str]) -> set[str]:
    """Return the hypotheses with several results that no summary has made one value of."""
    if node.op == "name":
        name = str(node.value)
        return {plural[name]} if name in plural else set()
    hypotheses = set()
    for arg in node.args:
        hypotheses |= _unsummarised(arg, plural)
    if node.op in SUMMARIES and len(hypotheses) <= 1:
        return set()
    return hypotheses


def _load_gates(table: Keys, criteria: Mapping[str, Expression]) -> dict[str, Names]:
    gates = {}
    for name in table.raw:
        table.require_identifier(name)
        gates[name] = table.names(name, criteria)
    for name, members in gates.items():
        if name in criteria or not members:
            raise table.wrong(name, "must list criteria, and not share its name with one")
    return gates
