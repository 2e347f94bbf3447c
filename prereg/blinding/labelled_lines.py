"""Recognises a log whose lines give the arms of a study's rows, as "ran t07 control tokens=761".

Lines with as many values are read as a table without a header. Its fields are matched with the
outcomes' columns by their values. Prose, code and simulations do not agree with the outcomes beyond
chance, and a schedule of all items in all conditions tells no row's arm.
"""

from __future__ import annotations

import math
import random
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from prereg.blinding.needles import ESCAPE, for_name, is_distinctive
from prereg.blinding.raw_tables import Kinship, by_columns, surest
from prereg.model.blinding import HIDDEN_CELL, BlindedColumn, Blinding
from prereg.model.study_file import StudyFile
from prereg.tables.rows import Rows, value_of
from prereg.tables.table import fold

OTHER_TEXT_BYTES = 2**18  # a larger file is searched only if it is named like a log or a table

_FEWEST_LINES = 8
_MOST_LINES = 20_000
_LONGEST_LINE = 2000  # characters
_MOST_VALUES = 40  # in one line
_LEAST_AGREEMENT = 0.9
_LEAST_SCORE = 5  # standard deviations above chance
_LOG_NAME = re.compile(r"(?i)(?:[./]|^)(?:logs?|out|err|stdout|stderr|output|md)(?:[./]|$)")
_COLOUR = re.compile(rf"{ESCAPE}\[[0-9;]*m")
_TOKEN = re.compile(r"-?[^\W_]+(?:[._-][^\W_]+)*")
_HAS_DIGIT = re.compile(r"\d").search
_IS_HIDDEN = re.compile(HIDDEN_CELL).fullmatch
_WORDS_FOR_AN_ID = frozenset({"id", "participant", "subject", "patient"})


class Line(NamedTuple):
    """A line that names one condition."""

    condition: str
    tokens: list[str]  # all else that it says, in lower case


class Field(NamedTuple):
    """The values at one place in many lines."""

    word: str  # that most often comes before the value
    values: list[str]


class Log(NamedTuple):
    """Lines that have the same number of values."""

    conditions: list[str]
    fields: list[Field]
    is_regular: bool  # many of the lines have the same words, which prose has not


class Match(NamedTuple):
    """A field of a log, and the column of the outcomes that it may repeat."""

    column: str
    field: Field
    own_values: list[str]
    overlap: float  # the share of all their different values that both have

    @property
    def is_named(self) -> bool:
        """Return True if the lines call the field by the column's name."""
        return self.field.word == self.column


def may_be_a_log(path: str) -> bool:
    """Return True for a path such as run.log, run.log.1 or logs/monday."""
    return bool(_LOG_NAME.search(path))


def labelled_lines(text: str, blinding: Blinding) -> list[list[Line]]:
    """Return, for each blinded column that has many, the lines that name one of its conditions."""
    lowered = _COLOUR.sub("", text).lower()
    found = [list(islice(_naming_one(lowered, each), _MOST_LINES)) for each in blinding.columns]
    return [lines for lines in found if len(lines) >= _FEWEST_LINES]


def _naming_one(text: str, blinded: BlindedColumn) -> Iterator[Line]:
    # The longest name comes first, so that "drug_high" is not also taken for "drug".
    names = sorted(filter(is_distinctive, blinded.conditions), key=len, reverse=True)
    needles = [(name, each) for name in names for each in for_name(name) if each.word in text]
    for whole_line in text.splitlines() if needles else ():
        line = whole_line[:_LONGEST_LINE]
        named = set()
        for name, needle in needles:
            line, count = needle.regex.subn(" ", line)
            if count:
                named.add(name)
        if len(named) == 1:
            yield Line(named.pop(), _TOKEN.findall(line))


def kinship_of_lines(lines: Sequence[Line], outcomes: Sequence[Rows], study: StudyFile) -> Kinship:
    """Return how surely these lines tell the arms of some of the outcomes' rows."""
    assert study.blinding
    ids = set(map(fold, (*study.key, *study.blinding.grouping_columns)))
    found: list[Kinship] = []
    for group in by_columns(outcomes):
        columns = _shown_columns(group, study.blinding)
        words_that_are_ids = set()
        for column in ids.intersection(columns):
            words_that_are_ids.update(columns[column])
        for log in _logs(lines, words_that_are_ids):
            found.append(_kinship(log, _matches(log, columns, ids), ids))
    return surest(found)


def _shown_columns(outcomes: Sequence[Rows], blinding: Blinding) -> dict[str, list[str]]:
    """Return the values of each column that varies, and that `mask` left in view."""
    blinded = set(map(fold, blinding.hidden_columns))
    columns = {}
    for column in outcomes[0].columns:
        values = []
        for rows in outcomes:
            values += ["" if _IS_HIDDEN(cell) else cell.lower() for cell in rows.values(column)]
        if column not in blinded and len(set(values) - {""}) > 1:
            columns[column] = values
    return columns


def _logs(lines: Sequence[Line], ids: Collection[str]) -> Iterator[Log]:
    """Yield the lines in groups. A value is a token with a digit, or one of the outcomes' ids."""
    groups: dict[int, list[tuple[Line, list[int]]]] = {}
    for line in lines:
        places = [at for at, token in enumerate(line.tokens) if _HAS_DIGIT(token) or token in ids]
        groups.setdefault(len(places), []).append((line, places))

    for count, group in groups.items():
        if not 0 < count <= _MOST_VALUES or len(group) < _FEWEST_LINES:
            continue
        fields = []
        for number in range(count):
            words = Counter(["", *line.tokens][places[number]] for line, places in group)
            values = [value_of(line.tokens[places[number]]) for line, places in group]
            fields.append(Field(words.most_common(1)[0][0], values))
        wordings = Counter(_wording(line, places) for line, places in group)
        is_regular = max(wordings.values()) >= _FEWEST_LINES
        yield Log([line.condition for line, _ in group], fields, is_regular)


def _wording(line: Line, places: Sequence[int]) -> str:
    return " ".join(token for at, token in enumerate(line.tokens) if at not in places)


def _matches(log: Log, columns: dict[str, list[str]], ids: Collection[str]) -> list[Match]:
    """Pair fields with columns, each at most once. Ids come first, then what varies most."""
    candidates = []
    for column, own_values in columns.items():
        own = set(own_values)
        for field in log.fields:
            logged = set(field.values)
            shared = len(own & logged)
            match = Match(column, field, own_values, shared / len(own | logged))
            if match.is_named or (shared > 1 and 2 * shared >= min(len(own), len(logged))):
                candidates.append(match)

    chosen: list[Match] = []
    for match in sorted(candidates, key=lambda each: (each.is_named, each.overlap), reverse=True):
        if not any(match.column == each.column or match.field is each.field for each in chosen):
            chosen.append(match)
    return sorted(chosen, key=lambda each: (each.column not in ids, -len(set(each.own_values))))


def _kinship(log: Log, matches: Sequence[Match], ids: Collection[str]) -> Kinship:
    # 1. Take in one field after the other, as long as the lines still agree with the rows.
    agreeing: list[Match] = []
    has_measures = False
    contradicts = False
    for match in matches:
        before = _agreement(agreeing) if agreeing else _most_in_common(match, ids)
        after = _agreement([*agreeing, match])
        if after < max(_FEWEST_LINES, _LEAST_AGREEMENT * before):
            is_measure = match.column not in ids and (match.is_named or match.overlap > 1 / 2)
            contradicts = contradicts or is_measure
            continue
        if agreeing and match.column not in ids and not _is_balanced(match.own_values):
            has_measures = has_measures or _beats_chance(agreeing, match, before)
        agreeing.append(match)

    # 2. Judge what they share.
    if not agreeing or _is_schedule(log, agreeing):
        return ""
    if has_measures:
        return "rows"
    first = agreeing[0]
    if contradicts or not log.is_regular:
        return ""
    if first.column in ids:
        is_called_an_id = first.is_named or first.field.word in _WORDS_FOR_AN_ID
        are_counts = all(map(str.isdecimal, first.field.values)) and not _are_scattered(first)
        return "ids" if is_called_an_id or not are_counts else ""
    is_same_sample = first.is_named and sorted(first.field.values) == sorted(first.own_values)
    is_varied = len(set(first.own_values)) > 2 and not _is_balanced(first.own_values)
    are_codes = not any(value[:1] in "-0123456789" for value in first.field.values)
    return "ids" if are_codes or _are_scattered(first) or (is_same_sample and is_varied) else ""


def _most_in_common(match: Match, ids: Collection[str]) -> int:
    """Return how many lines must agree in the first field. Ids may be only some of the study's."""
    if match.column in ids:
        return 0
    return min(len(match.field.values), sum(map(bool, match.own_values)))


def _agreement(matches: Sequence[Match]) -> int:
    """Return how many lines have a row of their own with the same values."""
    lines = Counter(zip(*[match.field.values for match in matches], strict=True))
    rows = Counter(zip(*[match.own_values for match in matches], strict=True))
    return (lines & rows).total()


def _with_values(match: Match, values: list[str]) -> Match:
    return match._replace(field=match.field._replace(values=values))


def _beats_chance(agreeing: Sequence[Match], match: Match, trials: int) -> bool:
    """Return True if a further field agrees far better than it does in a shuffled order."""
    values = match.field.values
    shuffled = random.Random(0).sample(values, len(values))
    chance = (_agreement([*agreeing, _with_values(match, shuffled)]) + 1 / 2) / (trials + 1)
    excess = _agreement([*agreeing, match]) - chance * trials
    return excess > _LEAST_SCORE * math.sqrt(trials * chance * (1 - chance))


def _are_scattered(match: Match) -> bool:
    """Return True if the values seldom recur, and would not agree with another last digit."""
    values = match.field.values
    next_digit = str.maketrans("0123456789", "1234567890")
    nudged = [value[:-1] + value[-1:].translate(next_digit) for value in values]
    is_sparse = 2 * _agreement([_with_values(match, nudged)]) < _agreement([match])
    return is_sparse and 2 * len(set(values)) > len(values)


def _is_balanced(values: Sequence[str]) -> bool:
    """Return True if each value recurs equally often, as those of a design do."""
    counts = set(Counter(values).values())
    return len(counts) == 1 and counts != {1}


def _is_schedule(log: Log, matches: Sequence[Match]) -> bool:
    """Return True if fewer than a few items are listed with one condition alone."""
    conditions: dict[tuple[str, ...], set[str]] = {}
    items = zip(*[match.field.values for match in matches], strict=True)
    for item, condition in zip(items, log.conditions, strict=True):
        conditions.setdefault(item, set()).add(condition)
    if len(matches) == 1 and matches[0].is_named and not _is_balanced(matches[0].own_values):
        return False  # This is a measurement, whose values recur in every arm.
    return sum(len(named) == 1 for named in conditions.values()) < _FEWEST_LINES
