"""Finds where a plan would merge two things if their ids start again at each site."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from prereg.plan.spec.expression import Names
from prereg.plan.spec.schema import Plan

# No key of a plan tells a place, where each person is once, from a session, which all attend.
# These are the words for places, from the smallest to the largest.
_PLACES = (
    "class(room)?|ward|cohort",
    "site|cent(er|re)|clinic|hospital|school|lab|village",
    "city|region",
    "country",
)


class PossibleMerge(NamedTuple):
    """A grouping by an id that takes no notice of a place."""

    key: Names  # the hypothesis or rule, under [plan]
    identifier: str
    place: str

    @property
    def hint(self) -> str:
        """The two ways to say what the ids mean."""
        return (
            f"if they are different ones, give the column {self.identifier} the key "
            f'inside = "{self.place}"; if they are the same, give it a `count`'
        )


class _Grouping(NamedTuple):
    key: Names
    columns: Names
    heeded: set[str]  # further columns that keep its rows apart


def is_place(column: str) -> bool:
    """Return True if a column's name says that it holds sites, schools or the like."""
    return _size_of_place(column) > 0


def _size_of_place(column: str) -> int:
    """Return 1 for the smallest kind of place, more for larger ones, and 0 for no place."""
    for size, words in enumerate(_PLACES, 1):
        if re.search(rf"(^|[\W_])({words})(_?(id|name|code|no))?$", column, re.IGNORECASE):
            return size
    return 0


def possible_merges(plan: Plan) -> Iterator[PossibleMerge]:
    """Yield each id that a hypothesis or rule groups by, with each larger place that it ignores."""
    for key, columns, heeded in _groupings(plan):
        ids = [name for name in columns if _is_uncounted_id(plan, name)]
        ignored = [name for name in plan.contract if name not in columns and name not in heeded]
        for identifier, place in product(ids, ignored):
            if _size_of_place(place) > _size_of_place(identifier):
                yield PossibleMerge(key, identifier, place)


def _groupings(plan: Plan) -> Iterator[_Grouping]:
    for name, hypothesis in plan.hypotheses.items():
        estimand = hypothesis.estimand
        heeded = {*estimand.within, *estimand.compared, estimand.separate}
        if estimand.where:
            heeded.update(estimand.where.tree.names())
        columns = (*estimand.independent_unit, estimand.cluster)
        yield _Grouping(("hypotheses", name), columns, heeded)
    for table, rules in (("derived", plan.derived), ("exclude", plan.exclude)):
        for name, rule in rules.items():
            yield _Grouping((table, name), rule.per, set())
    if plan.rerun:
        yield _Grouping(("rerun",), plan.rerun.per, set())


def _is_uncounted_id(plan: Plan, name: str) -> bool:
    column = plan.contract.get(name)
    if column is None or plan.design.unique == (name,):
        return False
    return not (column.size() or column.inside)
