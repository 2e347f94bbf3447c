"""Turns the [plan] table of a study file into a Plan, or says which key is wrong and on which line."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from prereg.model.blinding import Blinding
from prereg.model.errors import StudyFileError
from prereg.model.patterns import resolve
from prereg.plan.spec.expression import CURVE, NUMBER, SUMMARIES, TRUTH, Expression, Node
from prereg.plan.spec.load_data import load_contract, load_design, load_status
from prereg.plan.spec.load_hypothesis import load_hypothesis
from prereg.plan.spec.schema import Column, Family, Hypothesis, Plan, Rerun, Rule
from prereg.plan.spec.section import Keys, Source, WrongKey

_RESERVED = ("and", "or", "not", "in", "true", "false")


def load_plan(raw: Mapping[str, Any], source: Source, blinding: Blinding | None) -> Plan:
    try:
        return _load(Keys(raw, ("plan",)), source, blinding)
    except WrongKey as error:
        raise StudyFileError(
            f"{source.file}, line {source.find(error.path)}: {error}",
            "mend the plan; docs/plan.md lists its keys",
        ) from None


def _load(keys: Keys, source: Source, blinding: Blinding | None) -> Plan:
    files, seed = keys.texts("files"), keys.whole("seed", 0, 2**63 - 1, 0)
    for pattern in files:
        try:
            resolve(source.file.rpartition("/")[0], pattern.removeprefix("!"))
        except ValueError as error:
            raise keys.wrong("files", f"holds {pattern!r}, which {error}") from None
    alpha = keys.share("alpha", Fraction(1, 20))
    contract = load_contract(keys, blinding)
    status = load_status(keys.table("status"), contract) if keys.has("status") else None
    if status:
        contract[status.column] = Column(
            "text", (*status.measured, *status.imputed, *status.missing)
        )
        contract[status.outcome] = contract[status.outcome]._replace(optional=True)
    design = load_design(keys.table("design", required=True), contract)
    kinds = {name: column.kind for name, column in contract.items()}
    derived, table = {}, keys.table("derived")
    for name in table.raw:
        if name in kinds or "`" in name:
            raise table.wrong(name, "is the name of a column already, or holds a backtick")
        derived[name] = _rule(table, name, "value", kinds)
        kinds[name] = derived[name].expression.kind
    rerun = _rerun(keys.table("rerun"), contract, kinds) if keys.has("rerun") else None
    table = keys.table("exclude")
    exclude = {name: _rule(table, name, "when", kinds) for name in table.raw}
    hypotheses = _hypotheses(keys, contract, kinds, alpha)
    families = _families(keys, hypotheses)
    plan = Plan(
        source,
        blinding,
        files,
        seed,
        contract,
        design,
        status,
        derived,
        rerun,
        exclude,
        hypotheses,
        families,
    )
    criteria = _criteria(keys.table("criteria"), plan)
    table = keys.table("gates")
    gates = {_identifier(table, name): table.names(name, criteria) for name in table.raw}
    for name in (name for name in gates if name in criteria or not gates[name]):
        raise table.wrong(name, "must list criteria, and not share its name with one")
    table = keys.table("decisions")
    decisions = {
        name: table.condition(name, dict.fromkeys((*criteria, *gates), TRUTH)) for name in table.raw
    }
    keys.refuse_unknown()
    return plan._replace(criteria=criteria, gates=gates, decisions=decisions)


def _identifier(table: Keys, name: str) -> str:
    if not re.fullmatch(r"[^\W\d]\w*", name) or name in _RESERVED:
        raise table.wrong(
            name,
            "must be a name that an expression can use: letters, digits and _, starting with a letter",
        )
    return name


def _rule(table: Keys, name: str, key: str, kinds: Mapping[str, str]) -> Rule:
    read = Keys.condition if key == "when" else Keys.expression
    if not isinstance(table.raw[name], dict):
        return Rule(read(table, name, kinds), ())
    keys = table.table(name)
    per = keys.names("per", kinds)
    rule = Rule(read(keys, key, kinds, summaries=bool(per)), per)
    keys.refuse_unknown()
    return rule


def _rerun(keys: Keys, contract: dict[str, Column], kinds: Mapping[str, str]) -> Rerun:
    attempt = keys.name(
        "attempt", [name for name in contract if kinds[name] == NUMBER], required=True
    )
    rerun = Rerun(
        keys.condition("when", kinds, summaries=True), keys.names("per", contract), attempt
    )
    keys.refuse_unknown()
    if not rerun.per or attempt in rerun.per:
        raise keys.wrong(
            "per", "must list the columns that identify what is rerun, without the attempt"
        )
    contract[attempt] = Column("integer", (Fraction(1), Fraction(2)), per=contract[attempt].per)
    return rerun


def _hypotheses(
    keys: Keys, contract: Mapping[str, Column], kinds: Mapping[str, str], alpha: Fraction
) -> dict[str, Hypothesis]:
    found: dict[str, Hypothesis] = {}
    written: dict[str, Mapping[str, Any]] = {}
    for name, own in keys.each("hypotheses").items():
        _identifier(keys.table("hypotheses"), name)
        inherited = written.get(own.name("like", written), {})
        written[name] = {
            **{key: value for key, value in inherited.items() if key != "statement"},
            **own.raw,
        }
        merged = Keys(written[name], own.path)
        merged.has("like")
        found[name] = load_hypothesis(merged, contract, kinds, found, alpha)
        for key in (key for key in merged.unread() if key in Hypothesis._fields):
            origin = "" if key in own.raw else "comes from `like`, and "
            advice = (
                "; with this test, name the cluster in `unit` or first in `within`"
                if key == "cluster"
                else ""
            )
            raise merged.wrong(
                key, f"{origin}has no effect given the hypothesis's other keys{advice}"
            )
        merged.refuse_unknown()
    if not found:
        raise keys.wrong(
            "hypotheses", "is missing or empty; add a table such as [plan.hypotheses.H1]"
        )
    return found


def _families(keys: Keys, hypotheses: Mapping[str, Hypothesis]) -> dict[str, Family]:
    families: dict[str, Family] = {}
    for name, table in keys.each("families").items():
        family = Family(
            table.choice("method", ("holm", "bonferroni")), table.names("members", hypotheses)
        )
        table.refuse_unknown()
        taken = {member for other in families.values() for member in other.members}
        if not family.members or any(
            member in taken or hypotheses[member].alpha is None for member in family.members
        ):
            raise table.wrong(
                "members", "must list hypotheses that have a test and are in no other family"
            )
        if len({hypotheses[member].alpha for member in family.members}) > 1:
            raise table.wrong("members", "must share one `alpha`, which is the family's error rate")
        families[name] = family
    return families


def result_fields(hypothesis: Hypothesis) -> dict[str, str]:
    """What a criterion can ask of one result, and the kind of each."""
    if hypothesis.elsewhere:
        return {}
    numbers = ["estimate", "n"]
    numbers += ["low", "high"] if hypothesis.level else []
    numbers += ["p", "adjusted_p"] if hypothesis.alpha else []
    numbers += ["slope", "midpoint", "aic"] if hypothesis.curve else []
    return {
        **dict.fromkeys(numbers, NUMBER),
        **({"significant": TRUTH} if hypothesis.alpha else {}),
    }


def _criteria(table: Keys, plan: Plan) -> dict[str, Expression]:
    kinds, several = {}, {}
    for name, hypothesis in plan.hypotheses.items():
        ids = [variant.id for variant in plan.variants(name)]
        for field, kind in result_fields(hypothesis).items():
            kinds.update({f"{each}.{field}": kind for each in (name, *ids)})
            several.update({f"{name}.{field}": name} if len(ids) > 1 else {})
        kinds.update(dict.fromkeys(ids if hypothesis.curve else (), CURVE))

    def spread(node: Node) -> set[str]:
        """The hypotheses with several results that no summary has yet made one value of."""
        if node.op == "name":
            return {several[name] for name in node.names() if name in several}
        inner = {name for arg in node.args for name in spread(arg)}
        return set() if node.op in SUMMARIES and len(inner) <= 1 else inner

    criteria = {}
    for name in table.raw:
        criteria[_identifier(table, name)] = table.condition(name, kinds, summaries=True)
        for used in sorted(spread(criteria[name].tree)):
            one = f"`{plan.variants(used)[0].id}.estimate`"
            raise table.wrong(
                name,
                f"uses {used}, which has several results; use all() or any(), or name one: {one}",
            )
    return criteria
