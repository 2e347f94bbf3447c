"""Loads one hypothesis. A key that would have no effect on it is an unknown key."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction

from prereg.plan.spec.expression import NUMBER, TEXT, unknown
from prereg.plan.spec.load_data import level, levels
from prereg.plan.spec.schema import Column, Contrast, Hypothesis, Term
from prereg.plan.spec.section import Keys
from prereg.stats import MAX_DRAWS, MAX_EXACT_CLUSTERS, MAX_INTERVAL_ARRANGEMENTS, MAX_REPLICATES

MAX_GROUPS = 64
MAX_RESULTS = 1000


def load_hypothesis(
    keys: Keys,
    contract: Mapping[str, Column],
    kinds: Mapping[str, str],
    earlier: Mapping[str, Hypothesis],
    alpha: Fraction,
) -> Hypothesis:
    found = Hypothesis(
        keys.get("statement", str),
        keys.choice("role", ("confirmatory", "exploratory"), "confirmatory"),
    )
    if "elsewhere" in keys.raw:
        if not keys.get("elsewhere", str).strip():
            raise keys.wrong("elsewhere", "must say where the result will be reported")
        return found._replace(elsewhere=keys.raw["elsewhere"])
    if "mean_of" in keys.raw:
        return _inference(keys, _mean_of(keys, found, earlier), kinds, alpha)
    found = found._replace(
        outcome=keys.expression("outcome", kinds),
        where=keys.condition("where", kinds) if keys.has("where") else None,
        separate=keys.name("separate", kinds),
    )
    if found.outcome and found.outcome.kind == TEXT:
        raise keys.wrong(
            "outcome", "is text; give a number, or a condition such as answer == 'yes' for a share"
        )
    splits = len(contract.get(found.separate, Column("text")).levels) if found.separate else 1
    if not 1 <= splits <= MAX_RESULTS:
        raise keys.wrong(
            "separate", f"must name a column with listed levels, {MAX_RESULTS} at most"
        )
    if "curve" in keys.raw:
        numbers = [name for name in kinds if kinds[name] == NUMBER]
        found = found._replace(
            curve=keys.name("curve", numbers),
            trials=keys.name("trials", numbers),
            fit=keys.choice("fit", ("mle", "least-squares"), "mle"),
        )
        if found.outcome and found.outcome.kind == NUMBER and not found.trials:
            raise keys.wrong(
                "outcome", "of a curve must be a condition such as x == 1, or a count with `trials`"
            )
        return _interval(keys, found, ["bootstrap", "none"], alpha)
    found = found._replace(unit=keys.names("unit", kinds), within=keys.names("within", kinds))
    if "pairs" in keys.raw:
        table = keys.table("pairs")
        pairs = {name: levels(table, name, _kind(table, name, kinds)) for name in table.raw}
        if len(pairs) != 1 or not all(
            1 <= math.comb(len(each), 2) * splits <= MAX_RESULTS for each in pairs.values()
        ):
            raise keys.wrong(
                "pairs", f"must give one column two or more levels, for {MAX_RESULTS} pairs at most"
            )
        found = found._replace(pairs=pairs)
    else:
        found = found._replace(contrast=_contrast(keys, contract, kinds))
    for name in found.compared:
        if name in (*found.unit, *found.within, found.separate):
            raise keys.wrong(
                "pairs" if found.pairs else "contrast",
                f"compares {name!r}, which also groups the rows",
            )
    found = found._replace(
        simple_effects=keys.name("simple_effects", kinds), subgroups=keys.names("subgroups", kinds)
    )
    if found.subgroups:
        found = found._replace(
            reversal=_positive(keys, "reversal", "the size at which a change of sign counts")
        )
    return _inference(keys, found, kinds, alpha)


def _kind(table: Keys, name: str, kinds: Mapping[str, str]) -> str:
    if name not in kinds:
        raise table.wrong(name, unknown(name, list(kinds)))
    return kinds[name]


def _positive(keys: Keys, key: str, meaning: str) -> Fraction:
    value = keys.number(key)
    if value is None or value <= 0:
        raise keys.wrong(key, f"must be a positive number: {meaning}, in the outcome's unit")
    return value


def _contrast(keys: Keys, contract: Mapping[str, Column], kinds: Mapping[str, str]) -> Contrast:
    columns, contrast = keys.table("contrast"), {}
    for name in columns.raw:
        kind = _kind(columns, name, kinds)
        if not isinstance(columns.raw[name], dict):
            raise columns.wrong(
                name, "must give each level a weight, as in { treatment = 1, control = -1 }"
            )
        table, terms = columns.table(name), []
        for written, weight in table.raw.items():
            if isinstance(weight, dict):
                raise table.wrong(
                    written, 'is followed by a dot; put such a level in quotes, as in "0.5" = 1'
                )
            pooled = (
                [written]
                if name in contract and written in contract[name].levels
                else written.split("|")
            )
            found = tuple(level(table, written, text.strip(), kind) for text in pooled)
            terms.append(Term(found, table.exact(written, weight)))
        named = [value for term in terms for value in term.levels]
        if len(set(named)) < len(named) or not any(term.weight for term in terms):
            raise columns.wrong(
                name, "must name each level once, and give at least one a weight other than 0"
            )
        contrast[name] = tuple(terms)
    if math.prod(map(len, contrast.values())) > MAX_GROUPS:
        raise keys.wrong("contrast", f"weighs more than {MAX_GROUPS} groups")
    return contrast


def _mean_of(keys: Keys, found: Hypothesis, earlier: Mapping[str, Hypothesis]) -> Hypothesis:
    names = keys.names("mean_of", earlier)
    members = [earlier[name] for name in names]
    shapes = {
        (
            m.where and m.where.tree,
            m.unit,
            m.within,
            column,
            frozenset(v for term in terms for v in term.levels),
        )
        for m in members
        for column, terms in m.contrast.items()
    }
    if len(shapes) != 1 or any(
        m.separate or m.pairs or m.mean_of or m.test != "permutation" for m in members
    ):
        raise keys.wrong(
            "mean_of",
            "must list permutation tests with the same `where`, `unit`, `within` and levels, and no `separate` "
            "or `pairs`",
        )
    first = members[0]
    each = {
        column: tuple(Term((value,), Fraction(0)) for term in terms for value in term.levels)
        for column, terms in first.contrast.items()
    }
    return found._replace(
        mean_of=names, where=first.where, unit=first.unit, within=first.within, contrast=each
    )


def _inference(
    keys: Keys, found: Hypothesis, kinds: Mapping[str, str], alpha: Fraction
) -> Hypothesis:
    weights = [sorted(term.weight for term in terms) for terms in found.contrast.values()]
    two_groups = bool(found.pairs) or weights == [[-1, 1]]
    by_t = (two_groups or not found.between) and not found.mean_of
    usable = {
        "t": by_t,
        "tost": by_t,
        "sign-flip": not found.between and not found.mean_of,
        "permutation": bool(found.compared) and len(found.within) <= 1,
        "none": not found.mean_of,
    }
    test = keys.choice("test", [name for name in usable if usable[name]])
    # Only these two can honour clusters. For the others, `unit` makes one observation of each cluster.
    cluster = keys.name("cluster", kinds) if test in ("sign-flip", "none") else ""
    found = found._replace(
        test=test, cluster=cluster, alpha=None if test == "none" else keys.share("alpha", alpha)
    )
    if test == "tost":
        if found.alpha and found.alpha >= Fraction(1, 2):
            raise keys.wrong("alpha", "must be below 0.5")
        found = found._replace(
            margin=_positive(keys, "margin", "the largest difference that counts as none")
        )
    elif test != "none":
        found = found._replace(
            alternative=keys.choice("alternative", ("two-sided", "greater", "less"), "two-sided"),
            benefit=keys.choice("benefit", ("positive", "negative"), ""),
        )
    offered = {
        "inverted": test == "sign-flip" or (test == "permutation" and two_groups),
        "t": test in ("t", "tost"),
        "none": True,
        "bootstrap": by_t and not (test == "permutation" and found.within),
    }
    intervals = [name for name in offered if offered[name]] + (
        ["t"] if by_t and not (cluster or offered["t"]) else []
    )
    found = _interval(keys, found, intervals, found.alpha or alpha)
    if found.between and (test in ("t", "tost") or found.interval == "t"):
        found = found._replace(variance=keys.choice("variance", ("welch", "pooled"), "welch"))
    if test in ("sign-flip", "permutation"):
        inverted, most = found.interval == "inverted", MAX_INTERVAL_ARRANGEMENTS
        if test == "sign-flip":
            boundary = keys.whole(
                "exact_up_to", 0, most.bit_length() - 1 if inverted else MAX_EXACT_CLUSTERS, 16
            )
        else:
            boundary = keys.whole("exact_up_to", 0, most if inverted else 10**18, 200_000)
        found = found._replace(
            exact_up_to=boundary,
            draws=keys.whole("draws", 1, most if inverted else MAX_DRAWS, 20_000),
        )
    return found


def _interval(keys: Keys, found: Hypothesis, choices: list[str], alpha: Fraction) -> Hypothesis:
    found = found._replace(interval=keys.choice("interval", choices, choices[0]))
    if found.interval != "none":
        found = found._replace(
            level=keys.share("level", 1 - (2 if found.test == "tost" else 1) * alpha)
        )
    if found.interval == "bootstrap":
        found = found._replace(replicates=keys.whole("replicates", 100, MAX_REPLICATES, 2000))
    return found
