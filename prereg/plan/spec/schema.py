"""A loaded plan: every choice, with its default filled in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from prereg.model.blinding import Blinding
from prereg.model.problems import Problem, ProblemCode, Severity
from prereg.model.schedule import Schedule, rows_of_the_lost
from prereg.plan.spec.conventions import Conventions
from prereg.plan.spec.data_schema import NO_DESIGN, Contract, Design, Looks, Rerun, Rule, Status
from prereg.plan.spec.expression import Expression, Names, Value
from prereg.plan.spec.hypothesis import Family, Hypothesis, Role, Variant
from prereg.plan.spec.source import Source


class Course(NamedTuple):
    """What has happened to a sample, which its tables do not show."""

    looks: tuple[int, ...] = ()  # its size at each earlier look
    removed: int = 0  # rows that were collected, and are gone by a correction
    allocated: int = 0  # units
    lost: int = 0  # those of them that are on record as lost
    removed_as_expected: int = 0  # those of the removed rows that needed no amendment


class Size(NamedTuple):
    """How large a sample is."""

    rows: int  # without the attempts that a rerun replaced
    forfeited: int = 0  # planned rows that nobody may collect, since their cell failed twice

    def reaches(self, schedule: Schedule, course: Course) -> bool:
        """Return True if the plan asks for no more rows. Removed rows may be a lost unit's."""
        rows_lost = rows_of_the_lost(self.rows, course.allocated, course.lost)
        removed = course.removed - max(course.removed_as_expected - schedule.most_removed, 0)
        return self.rows + self.forfeited + max(removed, rows_lost) >= schedule.least


class Plan(Struct, frozen=True, kw_only=True):
    """The whole [plan] table, and the algorithm and conventions under which it runs."""

    source: Source
    blinding: Blinding | None
    algorithm: str
    conventions: Conventions
    prepare: Names = ()  # the command that makes the tables, if they are not the outcomes
    files: Names
    seed: int
    contract: Contract
    design: Design
    looks: Looks | None = None
    status: Status | None
    derived: Mapping[str, Rule]
    rerun: Rerun | None
    exclude: Mapping[str, Rule]
    hypotheses: Mapping[str, Hypothesis]
    families: Mapping[str, Family]
    criteria: Mapping[str, Expression] = {}
    gates: Mapping[str, Names] = {}
    decisions: Mapping[str, Expression] = {}

    @property
    def reads_tables(self) -> bool:
        """Whether the plan has rows. One that only judges a script's results needs none."""
        return self.design != NO_DESIGN

    @property
    def columns(self) -> Names:
        """The columns of a table as collected, before attributes of blinded conditions join it."""
        attributes: set[str] = set()
        if self.blinding:
            for blinded in self.blinding.columns:
                attributes.update(blinded.attributes)
        return tuple(name for name in self.contract if name not in attributes)

    @property
    def schedule(self) -> Schedule:
        """The planned size of the sample, and the sizes at which interim looks are registered."""
        design = self.design
        return Schedule(
            design.total, design.most or design.total, self.looks.at if self.looks else ()
        )

    @property
    def hidden_columns(self) -> Names:
        """The blinded columns and their attributes."""
        return tuple(self.blinding.hidden_columns) if self.blinding else ()

    @property
    def nesting(self) -> dict[str, Names]:
        """For each column whose ids start again, the columns that they lie inside."""
        return {name: column.inside for name, column in self.contract.items() if column.inside}

    @property
    def files_only_exclude(self) -> bool:
        """Whether `files` has patterns, and all of them are exclusions."""
        return bool(self.files) and all(pattern.startswith("!") for pattern in self.files)

    @property
    def ignores_files(self) -> bool:
        """Whether `files` holds only exclusions, under the convention that ignores such a list."""
        return self.files_only_exclude and self.conventions.files == "lone-exclusions-ignored"

    def problem(
        self,
        code: ProblemCode,
        key: Names,
        message: str,
        hint: str,
        severity: Severity = "error",
    ) -> Problem:
        """Return a problem that points at the line of a key under [plan]."""
        return Problem(
            code=code,
            severity=severity,
            file=self.source.file,
            line=self.source.line_of(("plan", *key)),
            message=message,
            hint=hint,
        )

    def sources(self, expression: Expression) -> set[str]:
        """Return the columns that an expression depends on, through derived columns too."""
        names = set(expression.tree.names())
        for name in reversed(list(self.derived)):
            if name in names:
                names.update(self.derived[name].expression.tree.names())
        return names

    def summarises(self, expression: Expression) -> bool:
        """Return True if an expression holds a summary, itself or through a derived column."""
        derived = self.sources(expression).intersection(self.derived)
        trees = [expression.tree, *(self.derived[name].expression.tree for name in derived)]
        return any(tree.has_summary() for tree in trees)

    def roles(self) -> dict[str, Role]:
        """Return the role of every result that the plan registers, by id and in order."""
        roles = {}
        for name, hypothesis in self.hypotheses.items():
            ids = [name] if hypothesis.elsewhere else [each.id for each in self.variants(name)]
            roles.update(dict.fromkeys(ids, hypothesis.role))
        return roles

    def variants(self, name: str) -> list[Variant]:
        """Return the results that a hypothesis registers."""
        estimand = self.hypotheses[name].estimand
        levels: tuple[Value | None, ...] = (None,)
        if estimand.separate:
            levels = self.contract[estimand.separate].levels
        comparisons = estimand.comparisons()
        variants = []
        for level in levels:
            for comparison in comparisons:
                variants.append(Variant(name, level, comparison))
        return variants
