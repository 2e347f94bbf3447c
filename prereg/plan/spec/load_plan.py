"""Turns the [plan] table into a Plan, or says which key is wrong and on which line."""

from __future__ import annotations

import posixpath
from fractions import Fraction

from msgspec.structs import replace

from prereg.model.blinding import Blinding
from prereg.model.errors import StudyFileError
from prereg.model.patterns import resolve
from prereg.plan.spec import conventions
from prereg.plan.spec.choices import current_algorithm
from prereg.plan.spec.data_schema import NO_DESIGN, Column, Contract, Rerun, Rule
from prereg.plan.spec.expression import Kind, Kinds, Names
from prereg.plan.spec.load_columns import load_contract, load_status, number_columns
from prereg.plan.spec.load_decisions import load_families, with_decisions
from prereg.plan.spec.load_design import load_design, load_looks
from prereg.plan.spec.load_hypotheses import load_hypotheses
from prereg.plan.spec.plan_keys import Keys, WrongKey
from prereg.plan.spec.schema import Plan
from prereg.plan.spec.source import Source

_DEFAULT_ALPHA = Fraction(1, 20)
_ATTEMPTS = (Fraction(1), Fraction(2))
_MOST_ATTEMPTS = 100
_KEYS_ABOUT_ROWS = ("columns", "design", "files", "prepare", "looks", "derived", "exclude")


def load_plan(source: Source, blinding: Blinding | None) -> Plan:
    """Return the plan under today's conventions, or raise StudyFileError."""
    try:
        return _load(Keys(source.table, ("plan",)), source, blinding)
    except WrongKey as error:
        raise StudyFileError(
            f"{source.file}, line {source.line_of(error.path)}: {error}",
            "mend the plan; docs/plan.md lists its keys",
        ) from None


def _load(keys: Keys, source: Source, blinding: Blinding | None) -> Plan:
    files = _load_files(keys, posixpath.dirname(source.file))
    seed = keys.whole("seed", 0, 2**63 - 1, default=0)
    alpha = keys.share("alpha", _DEFAULT_ALPHA)

    only_scripts = _has_only_script_results(keys)
    contract = load_contract(keys, blinding) if keys.has("columns") or not only_scripts else {}
    status = None
    if keys.has("status"):
        status = load_status(keys.table("status"), contract)
        contract[status.column] = Column("text", tuple(name for name, _ in status.policies()))
        contract[status.outcome] = replace(contract[status.outcome], optional=True)
    design = NO_DESIGN
    if any(map(keys.has, _KEYS_ABOUT_ROWS)):
        design = load_design(keys.table("design", required=True), contract)

    kinds = {name: column.kind for name, column in contract.items()}
    derived = _load_derived(keys.table("derived"), kinds)
    rerun = None
    if keys.has("rerun"):
        rerun = _load_rerun(keys.table("rerun"), contract, kinds)
        if not rerun.attempts:
            contract[rerun.attempt] = Column("integer", _ATTEMPTS, per=contract[rerun.attempt].per)
    exclusions = keys.table("exclude")
    exclude = {name: _load_rule(exclusions, name, "when", kinds) for name in exclusions.raw}

    hypotheses = load_hypotheses(keys, contract, kinds, alpha)
    plan = Plan(
        source=source,
        blinding=blinding,
        algorithm=current_algorithm(),
        conventions=conventions.CURRENT,
        prepare=keys.texts("prepare", required="prepare" in keys.raw),
        files=files,
        seed=seed,
        contract=contract,
        design=design,
        looks=load_looks(keys.table("looks"), design) if keys.has("looks") else None,
        status=status,
        derived=derived,
        rerun=rerun,
        exclude=exclude,
        hypotheses=hypotheses,
        families=load_families(keys, hypotheses),
    )
    plan = with_decisions(keys, plan)
    keys.refuse_unknown()
    return plan


def _has_only_script_results(keys: Keys) -> bool:
    """Return True if the study's command gives some results, and the plan computes none."""
    written = keys.named_tables("hypotheses").values()
    tests = [each.raw.get("test") for each in written if "elsewhere" not in each.raw]
    # A hypothesis with no `test` of its own takes that of an earlier one, through `like`.
    return set(map(str, filter(None, tests))) == {"script"}


def _load_files(keys: Keys, folder: str) -> Names:
    patterns = keys.texts("files")
    for pattern in patterns:
        try:
            resolve(folder, pattern.removeprefix("!"))
        except ValueError as error:
            raise keys.wrong("files", f"holds {pattern!r}, which {error}") from None
    return patterns


def _load_derived(table: Keys, kinds: dict[str, Kind]) -> dict[str, Rule]:
    """Return the derived columns, and add each to `kinds` so that what follows can use it."""
    derived = {}
    for name in table.raw:
        if name in kinds or "`" in name:
            raise table.wrong(name, "is the name of a column already, or holds a backtick")
        derived[name] = _load_rule(table, name, "value", kinds)
        kinds[name] = derived[name].expression.kind
    return derived


def _load_rule(table: Keys, name: str, key: str, kinds: Kinds) -> Rule:
    """Return a rule that is written as an expression, or as a table with `key` and `per`."""
    read = Keys.condition if key == "when" else Keys.expression
    if not isinstance(table.raw[name], dict):
        return Rule(read(table, name, kinds, summaries=True), per=())
    keys = table.table(name)
    per = keys.names("per", kinds)
    expression = read(keys, key, kinds, summaries=True)
    keys.refuse_unknown()
    return Rule(expression, per)


def _load_rerun(keys: Keys, contract: Contract, kinds: Kinds) -> Rerun:
    attempts = keys.whole("attempts", 2, _MOST_ATTEMPTS, default=0) or None
    attempt = keys.name(
        "attempt", contract if attempts else number_columns(contract), required=True
    )
    when = keys.condition("when", kinds, summaries=True)
    per = keys.names("per", contract)
    keys.refuse_unknown()
    if not per or attempt in per:
        raise keys.wrong(
            "per", "must list the columns that identify what is rerun, without the attempt"
        )
    return Rerun(when, per, attempt, attempts)
