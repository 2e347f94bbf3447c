"""Writes a plan's choices as a record holds them, and holds a plan to recorded choices."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict

from prereg import stats
from prereg.plan.spec import conventions
from prereg.plan.spec.conventions import FIRST_ALGORITHM, Conventions
from prereg.plan.spec.data_schema import Rule
from prereg.plan.spec.hypothesis_choices import hypothesis_choices
from prereg.plan.spec.plain_choices import Choices, applicable
from prereg.plan.spec.schema import Plan


class UnknownRules(ValueError):
    """A record names an algorithm or a convention that this release does not have."""


class Rules(NamedTuple):
    """The algorithm and the conventions that a record names."""

    algorithm: str
    conventions: Conventions


def current_algorithm() -> str:
    """Return the version that new records get: that of the plan, then that of the statistics."""
    return f"{conventions.ALGORITHM}.{stats.ALGORITHM}"


def choices_of(plan: Plan) -> Choices:
    """Return every choice of a plan with its default filled in, as TOML can hold it."""
    hypotheses = {name: hypothesis_choices(each) for name, each in plan.hypotheses.items()}
    # Where order is a choice, a list keeps it whatever a writer does with keys.
    derived = [_listed(name, rule) for name, rule in plan.derived.items()]
    exclude = [_listed(name, rule) for name, rule in plan.exclude.items()]
    gates = [{"id": name, "criteria": members} for name, members in plan.gates.items()]
    return applicable(
        {
            "algorithm": plan.algorithm,
            "prepare": plan.prepare,
            "files": plan.files,
            "seed": plan.seed,
            "design": plan.design if plan.reads_tables else None,
            "looks": plan.looks,
            "status": plan.status,
            "derived": derived,
            "rerun": plan.rerun,
            "exclude": exclude,
            "hypotheses": hypotheses,
            "families": plan.families,
            "criteria": plan.criteria,
            "gates": gates,
            "decisions": plan.decisions,
            "columns": plan.contract,
            "conventions": plan.conventions,
        }
    )


def _listed(name: str, rule: Rule) -> Choices:
    return {"id": name, **applicable(asdict(rule))}


def recorded_rules(recorded: Mapping[str, object]) -> Rules:
    """Return the rules that recorded choices name, or raise UnknownRules with their name."""
    algorithm = str(recorded.get("algorithm"))
    if not _can_follow(algorithm):
        raise UnknownRules(f"algorithm {algorithm}")
    if algorithm == FIRST_ALGORITHM:
        return Rules(algorithm, Conventions())
    try:
        return Rules(algorithm, msgspec.convert(recorded.get("conventions", {}), Conventions))
    except msgspec.ValidationError as error:
        raise UnknownRules(f"a convention that this release lacks ({error})") from None


def _can_follow(algorithm: str) -> bool:
    """Return True if neither part of a version is newer than that of this release."""
    match = re.fullmatch(r"([1-9][0-9]{0,8})\.([1-9][0-9]{0,8})", algorithm)
    if not match:
        return False
    return int(match[1]) <= conventions.ALGORITHM and int(match[2]) <= stats.ALGORITHM


def agrees_with_record(plan: Plan, recorded: Mapping[str, object]) -> bool:
    """Return True if a plan makes the choices that a record holds, the rules aside.

    The record may lack a key that the study file does not write, since a later release can add a
    key whose default is the earlier behaviour:

        recorded {test = "t"}, resolved {test = "t", trim = 0}, written {test = "t"}: agrees
        the same, but the study file writes trim = 0:                        does not agree
    """
    resolved = choices_of(plan)
    recorded = dict(recorded)
    for key in Rules._fields:
        recorded[key] = resolved[key]
    return _agrees(recorded, resolved, plan.source.table)


def _agrees(recorded: object, resolved: object, written: object) -> bool:
    if isinstance(recorded, dict) and isinstance(resolved, dict):
        return _tables_agree(recorded, resolved, written)
    if isinstance(recorded, list) and isinstance(resolved, list):
        return _lists_agree(recorded, resolved, written)
    return recorded == resolved


def _tables_agree(recorded: Choices, resolved: Choices, written: object) -> bool:
    if not recorded.keys() <= resolved.keys():
        return False
    written_keys = written if isinstance(written, Mapping) else {}
    for key, value in resolved.items():
        if key in recorded:
            if not _agrees(recorded[key], value, written_keys.get(key)):
                return False
        elif key in written_keys:
            return False
    return True


def _lists_agree(recorded: list[object], resolved: list[object], written: object) -> bool:
    if len(recorded) != len(resolved):
        return False
    # The study file writes rules and gates as a table by name, in the order of the list.
    entries = list(written.values()) if isinstance(written, Mapping) else []
    for position, item in enumerate(resolved):
        entry = entries[position] if position < len(entries) else None
        if not _agrees(recorded[position], item, entry):
            return False
    return True
