"""A loaded plan: every choice, with its default filled in. Field names are the keys of the study file."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from prereg.model.blinding import Blinding
from prereg.model.problems import Problem
from prereg.plan.spec.expression import NUMBER, TEXT, TRUTH, Expression, Value
from prereg.plan.spec.section import Source

ALGORITHM = 1  # raised by any change that could alter a byte of a report
MAX_ROWS = 20_000_000
Names = tuple[str, ...]


class Column(NamedTuple):
    type: str  # text, number, integer or boolean
    levels: tuple[Value, ...] = ()
    min: Fraction | None = None
    max: Fraction | None = None
    optional: bool = False
    # How many different values, where they cannot be listed in advance.
    count: int | None = None  # type: ignore[assignment]
    per: Names = ()  # rows that agree in these columns must agree in this one

    @property
    def kind(self) -> str:
        return {"text": TEXT, "boolean": TRUTH}.get(self.type, NUMBER)

    def size(self) -> int | None:
        """How many values the column takes, if the plan says."""
        if self.levels or self.count:
            return len(self.levels) or self.count
        if self.type == "integer" and self.min is not None and self.max is not None:
            return int(self.max - self.min) + 1
        return 2 if self.type == "boolean" else None

    def value(self, text: str) -> Value:
        """The level that a blinded condition or attribute stands for."""
        if self.kind == TEXT:
            return unicodedata.normalize("NFC", text.strip())
        return Fraction(text) if self.kind == NUMBER else text == "true"

    def allows(self, value: Value) -> bool:
        if self.levels:
            return value in self.levels
        if not isinstance(value, Fraction):
            return True
        inside = (self.min is None or value >= self.min) and (self.max is None or value <= self.max)
        return inside and (self.type == "number" or value.denominator == 1)


class Part(NamedTuple):
    """One fully crossed block of the grid."""

    levels: Mapping[str, tuple[Value, ...]]  # a column not named here takes all its values
    total: int | None

    def sizes(self, cells: Names, contract: Mapping[str, Column]) -> list[int]:
        return [len(self.levels.get(name, ())) or contract[name].size() or 0 for name in cells]


class Design(NamedTuple):
    total: int
    cells: Names
    rows_per_cell: int
    unique: Names
    parts: Mapping[str, Part]


class Status(NamedTuple):
    column: str
    outcome: str
    measured: Names
    imputed: Mapping[str, Fraction]
    missing: Names


class Rule(NamedTuple):
    """A derived column or an exclusion. Summaries such as sum() run over rows that agree in `per`."""

    expression: Expression
    per: Names


class Rerun(NamedTuple):
    when: Expression
    per: Names
    attempt: str


class Term(NamedTuple):
    levels: tuple[Value, ...]  # pooled into one group
    weight: Fraction


Contrast = Mapping[str, tuple[Term, ...]]  # the weights of several columns multiply


class Hypothesis(NamedTuple):
    statement: str
    role: str
    elsewhere: str = ""
    outcome: Expression | None = None
    mean_of: Names = ()
    where: Expression | None = None
    separate: str = ""
    unit: Names = ()
    within: Names = ()
    cluster: str = ""
    contrast: Mapping[str, tuple[Term, ...]] = {}
    pairs: Mapping[str, tuple[Value, ...]] = {}
    curve: str = ""
    trials: str = ""
    fit: str = ""
    test: str = ""
    variance: str = ""
    alternative: str = ""
    margin: Fraction | None = None
    alpha: Fraction | None = None
    exact_up_to: int | None = None
    draws: int | None = None
    interval: str = ""
    level: Fraction | None = None
    replicates: int | None = None
    benefit: str = ""
    simple_effects: str = ""
    subgroups: Names = ()
    reversal: Fraction | None = None

    @property
    def compared(self) -> Names:
        return (*self.contrast, *self.pairs)

    @property
    def between(self) -> bool:
        """Whether it compares separate groups of units, rather than averaging one value for each unit."""
        return bool(self.compared) and not self.within


class Family(NamedTuple):
    method: str
    members: Names


class Variant(NamedTuple):
    """One result that a hypothesis registers: it has one for each level of `separate` and each of its `pairs`."""

    id: str
    hypothesis: str
    level: Value | None
    contrast: Contrast
    seed_parts: Names


class Plan(NamedTuple):
    source: Source
    blinding: Blinding | None
    files: Names
    seed: int
    contract: Mapping[str, Column]
    design: Design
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
    def columns(self) -> Names:
        """The columns of a table as it is collected, before the attributes of blinded conditions join it."""
        joined = {
            name
            for blinded in (self.blinding.columns if self.blinding else ())
            for name in blinded.attributes
        }
        return tuple(name for name in self.contract if name not in joined)

    def problem(
        self, code: str, path: Names, message: str, hint: str, error: bool = True
    ) -> Problem:
        return Problem(
            code,
            "error" if error else "warning",
            self.source.file,
            self.source.line(*path),
            message,
            hint,
        )

    def sources(self, expression: Expression) -> set[str]:
        """The columns that an expression depends on, through derived columns too."""
        names = set(expression.tree.names())
        for name, rule in reversed(list(self.derived.items())):
            if name in names:
                names.update(rule.expression.tree.names())
        return names

    def variants(self, name: str) -> list[Variant]:
        hypothesis = self.hypotheses[name]
        contrasts: list[tuple[Names, Contrast]] = [
            (
                (f"{show(a)} vs {show(b)}",),
                {column: (Term((a,), Fraction(1)), Term((b,), Fraction(-1)))},
            )
            for column, levels in hypothesis.pairs.items()
            for index, a in enumerate(levels)
            for b in levels[index + 1 :]
        ]
        found = []
        for level in self.contract[hypothesis.separate].levels if hypothesis.separate else (None,):
            shown = () if level is None else (show(level),)
            for pair, contrast in contrasts or [((), hypothesis.contrast)]:
                found.append(
                    Variant(
                        "/".join((name, *shown, *pair)),
                        name,
                        level,
                        contrast,
                        (*shown, name, *pair),
                    )
                )
        return found


def show(value: Value | None) -> str:
    """A level or threshold as text: a decimal where one is exact, otherwise a fraction."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Fraction) and 1 < value.denominator < 10**300 and abs(value) < 10**300:
        return repr(float(value)) if Fraction(repr(float(value))) == value else str(value)
    return "" if value is None else str(value)


def plain(value: Any) -> Any:
    """A part of a plan as TOML and JSON can hold it, without the keys that do not apply."""
    if isinstance(value, Expression):
        return value.text
    if isinstance(value, Fraction):
        return show(value)
    if hasattr(value, "_asdict"):
        return {
            key: plain(item)
            for key, item in value._asdict().items()
            if item not in (None, "", (), {})
        }
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, tuple | list) else value
