"""Loads what a hypothesis estimates: its outcome and rows, and its contrast or curve."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import get_args

from msgspec.structs import replace

from prereg.plan.spec.data_schema import Contract
from prereg.plan.spec.expression import NUMBER, TEXT, Kind, Kinds, Value
from prereg.plan.spec.expression_kinds import undeclared
from prereg.plan.spec.hypothesis import (
    Contrast,
    Curve,
    Estimand,
    Fit,
    Hypothesis,
    Permutation,
    Term,
    levels_of,
)
from prereg.plan.spec.load_columns import load_level, load_levels
from prereg.plan.spec.plan_keys import Keys, has_repeats

MAX_GROUPS = 64
MAX_RESULTS = 1000
_FITS: tuple[Fit, ...] = get_args(Fit)


def load_outcome(keys: Keys, contract: Contract, kinds: Kinds) -> Estimand:
    """Return an estimand that has only its outcome, `where` and `separate`."""
    outcome = keys.expression("outcome", kinds)
    if outcome.kind == TEXT:
        raise keys.wrong(
            "outcome", "is text; give a number, or a condition such as answer == 'yes' for a share"
        )
    return replace(load_rows(keys, contract, kinds), outcome=outcome)


def load_rows(keys: Keys, contract: Contract, kinds: Kinds) -> Estimand:
    """Return an estimand that has only `where` and `separate`."""
    where = keys.condition("where", kinds) if keys.has("where") else None
    separate = keys.name("separate", kinds)
    if not 1 <= _count_splits(separate, contract) <= MAX_RESULTS:
        raise keys.wrong(
            "separate", f"must name a column with listed levels, {MAX_RESULTS} at most"
        )
    return Estimand(where=where, separate=separate)


def _count_splits(separate: str, contract: Contract) -> int:
    if not separate:
        return 1
    return len(contract[separate].levels) if separate in contract else 0


def load_curve(keys: Keys, estimand: Estimand, kinds: Kinds) -> Curve:
    """Return the curve that is fitted to the estimand's outcome."""
    numbers = [name for name in kinds if kinds[name] == NUMBER]
    curve = Curve(
        x=keys.name("curve", numbers),
        trials=keys.name("trials", numbers),
        fit=keys.choice("fit", _FITS, "mle"),
    )
    if estimand.outcome and estimand.outcome.kind == NUMBER and not curve.trials:
        raise keys.wrong(
            "outcome", "of a curve must be a condition such as x == 1, or a count with `trials`"
        )
    return curve


def with_comparison(keys: Keys, estimand: Estimand, contract: Contract, kinds: Kinds) -> Estimand:
    """Return the estimand with its units, and with its contrast or pairs."""
    unit = keys.names("unit", kinds)
    within = keys.names("within", kinds)
    estimand = replace(estimand, unit=unit, within=within)
    if len(within) > 1 and keys.choice("leave_out", ("group", "unit"), "group") == "unit":
        estimand = replace(estimand, leave_out="unit")
    if "pairs" in keys.raw:
        key = "pairs"
        splits = _count_splits(estimand.separate, contract)
        estimand = replace(estimand, pairs=_load_pairs(keys, kinds, splits))
    else:
        key = "contrast"
        estimand = replace(estimand, contrast=_load_contrast(keys, contract, kinds))
    for name in estimand.compared:
        if name in (*unit, *within, estimand.separate):
            raise keys.wrong(key, f"compares {name!r}, which also groups the rows")
    return estimand


def _kind_of_key(table: Keys, name: str, kinds: Kinds) -> Kind:
    if name not in kinds:
        raise table.wrong(name, undeclared(name, kinds))
    return kinds[name]


def _load_pairs(keys: Keys, kinds: Kinds, splits: int) -> dict[str, tuple[Value, ...]]:
    table = keys.table("pairs")
    pairs = {}
    results = 0
    for name in table.raw:
        pairs[name] = load_levels(table, name, _kind_of_key(table, name, kinds))
        results += math.comb(len(pairs[name]), 2) * splits
    if len(pairs) != 1 or not 1 <= results <= MAX_RESULTS:
        raise keys.wrong(
            "pairs", f"must give one column two or more levels, for {MAX_RESULTS} pairs at most"
        )
    return pairs


def _load_contrast(keys: Keys, contract: Contract, kinds: Kinds) -> Contrast:
    columns = keys.table("contrast")
    contrast = {}
    for name in columns.raw:
        kind = _kind_of_key(columns, name, kinds)
        if not isinstance(columns.raw[name], dict):
            raise columns.wrong(
                name, "must give each level a weight, as in { treatment = 1, control = -1 }"
            )
        listed = contract[name].levels if name in contract else ()
        weights = columns.table(name)
        terms = tuple(_load_term(weights, key, kind, listed) for key in weights.raw)
        if has_repeats(levels_of(terms)) or not any(term.weight for term in terms):
            raise columns.wrong(
                name, "must name each level once, and give at least one a weight other than 0"
            )
        contrast[name] = terms
    if math.prod(map(len, contrast.values())) > MAX_GROUPS:
        raise keys.wrong("contrast", f"weighs more than {MAX_GROUPS} groups")
    return contrast


def _load_term(weights: Keys, key: str, kind: Kind, listed: tuple[Value, ...]) -> Term:
    """Return one weighted group. A key "a|b" pools two levels, unless it is a level itself."""
    weight = weights.raw[key]
    if isinstance(weight, dict):
        raise weights.wrong(
            key, 'is followed by a dot; put such a level in quotes, as in "0.5" = 1'
        )
    pooled = [key] if key in listed else key.split("|")
    levels = tuple(load_level(weights, key, text.strip(), kind) for text in pooled)
    return Term(levels, weights.exact(key, weight))


def load_mean_of(keys: Keys, earlier: Mapping[str, Hypothesis]) -> Estimand:
    """Return the mean of earlier hypotheses, which one shuffle must be able to test."""
    names = keys.names("mean_of", earlier)
    members = [earlier[name] for name in names]
    shuffles = set()
    for member in members:
        estimand = member.estimand
        rows = estimand.where.tree if estimand.where else None
        for column, terms in estimand.contrast.items():
            levels = frozenset(levels_of(terms))
            shuffles.add((rows, estimand.unit, estimand.within, column, levels))
    if len(shuffles) != 1 or not all(map(_is_one_permutation, members)):
        raise keys.wrong(
            "mean_of",
            "must list permutation tests with the same `where`, `unit`, `within` and levels, "
            "and no `separate` or `pairs`",
        )

    # The members hold the weights. Here each level only needs a group of its own.
    first = members[0].estimand
    ((column, terms),) = first.contrast.items()
    groups = tuple(Term((level,), Fraction(0)) for level in levels_of(terms))
    return Estimand(
        mean_of=names,
        where=first.where,
        unit=first.unit,
        within=first.within,
        contrast={column: groups},
    )


def _is_one_permutation(member: Hypothesis) -> bool:
    estimand = member.estimand
    if estimand.separate or estimand.pairs or estimand.mean_of:
        return False
    return isinstance(member.test, Permutation)
