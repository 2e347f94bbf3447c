"""Finds what the criteria ask of each hypothesis."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.plan.spec.expression import Node
from prereg.plan.spec.schema import Plan


def fields_in(plan: Plan, tree: Node, hypothesis: str) -> Iterator[str]:
    """Yield the fields of a hypothesis's results that a tree uses, such as "p" for `H1/a.p`."""
    owners = {hypothesis, *(variant.id for variant in plan.variants(hypothesis))}
    for name in tree.names():
        owner, _, field = name.rpartition(".")
        if owner in owners:
            yield field


def fields_asked(plan: Plan, hypothesis: str) -> set[str]:
    """Return the fields of a hypothesis's results that any criterion uses."""
    fields: set[str] = set()
    for criterion in plan.criteria.values():
        fields.update(fields_in(plan, criterion.tree, hypothesis))
    return fields
