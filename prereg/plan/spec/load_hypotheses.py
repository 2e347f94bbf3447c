"""Loads [plan.hypotheses]. A key that would have no effect on its hypothesis is an error."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import get_args

from msgspec.structs import replace

from prereg.plan.spec.data_schema import Contract
from prereg.plan.spec.expression import Kinds
from prereg.plan.spec.hypothesis import Breakdowns, Hypothesis, Role
from prereg.plan.spec.hypothesis_tests import estimates_means
from prereg.plan.spec.load_estimand import load_curve, load_mean_of, load_outcome, with_comparison
from prereg.plan.spec.load_inference import load_interval, with_inference, with_script_test
from prereg.plan.spec.load_model import with_model
from prereg.plan.spec.plan_keys import Keys

_ROLES: tuple[Role, ...] = get_args(Role)

# The keys that some hypotheses take and others do not.
_CONDITIONAL_KEYS = (
    *("outcome", "mean_of", "where", "separate", "unit", "within", "cluster", "contrast", "pairs"),
    *("curve", "trials", "fit"),
    *("model", "formula", "term", "errors"),
    *("test", "variance", "alternative", "margin", "alpha", "exact_up_to", "draws", "benefit"),
    *("null", "with", "method", "leave_out"),
    *("interval", "level", "replicates"),
    *("simple_effects", "subgroups", "reversal"),
)


def load_hypotheses(
    plan: Keys, contract: Contract, kinds: Kinds, alpha: Fraction
) -> dict[str, Hypothesis]:
    """Return the hypotheses in the order in which they are written."""
    hypotheses: dict[str, Hypothesis] = {}
    written: dict[str, Mapping[str, object]] = {}
    for name, own in plan.named_tables("hypotheses").items():
        plan.table("hypotheses").require_identifier(name)
        inherited = dict(written.get(own.name("like", written), {}))
        inherited.pop("statement", None)
        written[name] = {**inherited, **own.raw}

        keys = Keys(written[name], own.path)
        keys.allow("like")
        hypotheses[name] = _load_hypothesis(keys, contract, kinds, hypotheses, alpha)
        _refuse_idle_keys(keys, own)
        keys.refuse_unknown()
    if not hypotheses:
        raise plan.wrong(
            "hypotheses", "is missing or empty; add a table such as [plan.hypotheses.H1]"
        )
    return hypotheses


def _load_hypothesis(
    keys: Keys,
    contract: Contract,
    kinds: Kinds,
    earlier: Mapping[str, Hypothesis],
    alpha: Fraction,
) -> Hypothesis:
    claim = Hypothesis(
        statement=keys.get("statement", str),
        role=keys.choice("role", _ROLES, "confirmatory"),
    )
    if "elsewhere" in keys.raw:
        elsewhere = keys.get("elsewhere", str)
        if not elsewhere.strip():
            raise keys.wrong("elsewhere", "must say where the result will be reported")
        return replace(claim, elsewhere=elsewhere)

    if keys.raw.get("test") == "script":
        return with_script_test(keys, claim, alpha)

    if "model" in keys.raw or "formula" in keys.raw:
        return with_model(keys, claim, contract, kinds, alpha)

    if "mean_of" in keys.raw:
        hypothesis = replace(claim, estimand=load_mean_of(keys, earlier))
        return with_inference(keys, hypothesis, kinds, alpha)

    estimand = load_outcome(keys, contract, kinds)
    if "curve" in keys.raw:
        curve = load_curve(keys, estimand, kinds)
        interval = load_interval(keys, ("bootstrap", "none"), default_level=1 - alpha)
        return replace(claim, estimand=estimand, curve=curve, interval=interval)

    estimand = with_comparison(keys, estimand, contract, kinds)
    hypothesis = with_inference(keys, replace(claim, estimand=estimand), kinds, alpha)
    if not estimates_means(hypothesis.test):
        return hypothesis
    return replace(hypothesis, breakdowns=_load_breakdowns(keys, kinds))


def _load_breakdowns(keys: Keys, kinds: Kinds) -> Breakdowns:
    simple_effects = keys.name("simple_effects", kinds)
    subgroups = keys.names("subgroups", kinds)
    reversal = None
    if subgroups and "reversal" in keys.raw:
        reversal = keys.size_of_effect("reversal", "the size at which a change of sign counts")
    return Breakdowns(simple_effects, subgroups, reversal)


def _refuse_idle_keys(keys: Keys, own: Keys) -> None:
    for key in keys.unread():
        if key not in _CONDITIONAL_KEYS:
            continue
        why = "has no effect given the hypothesis's other keys"
        if key not in own.raw:
            why = f"comes from `like`, and {why}"
        if key == "cluster":
            why += "; with this test, name the cluster in `unit` or first in `within`"
        raise keys.wrong(key, why)
