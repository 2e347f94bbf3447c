"""What the first lines of a table suggest that it is, where its name says too little."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

from prereg.audits import names
from prereg.audits.inventory import Inventory

Content = Literal[
    "observations",  # participant_id,condition,rt
    "statistics",  # term,estimate,p_value, or a typeset table of numbers
    "numbers",  # many rows of measurements, under any header
    "words",  # no number, apart from the first column's
    "labels",  # country,iso_code
]

_SUFFIXES = (".csv", ".tsv", ".tex")
_LARGEST_TABLE_BYTES = 2**23
_START_BYTES = 2**16

_STATISTIC = re.compile(
    r"\b(p val(ue)?|pval(ue)?|p (adj|holm)|std err(or)?|conf low|(ci|hdi) (95 )?(lo|low|lower)"
    r"|lower (95 )?ci|cohens? d|odds ratio|hazard ratio|auroc|roc auc|macro f 1|rmse)\b"
)
_SURVEY_EXPORT = re.compile(r"\b(response id|prolific p?id)\b")
_PERSON = re.compile(r" (participant|subject|subj|respondent|patient|record)( id| nr| code)? ")
_RESPONSE = re.compile(r"\b(rt|reaction time|responses?|ratings?|scores?|accuracy|outcome)\b")
_AGE = re.compile(r"\bage\b")
_SEX = re.compile(r"\b(sex|gender)\b")
_DESIGN = re.compile(r"\b(power|nsims?|true effect)\b")
_LABEL = re.compile(
    r".* (id|name|url|doi|path|filename) | country (or area |code )?| (iso|fips|m 49) .*"
)
_ROW_OF_NUMBERS = re.compile(r"&[^&]{0,40}\d\.\d\d[^&]{0,40}&[^&]{0,40}\d\.\d\d")
_FEWEST_ROWS_OF_NUMBERS = 3
_NUMBER_CELL = re.compile(r'(?<![^,;\t])"?-?\d+(?:\.\d+)?"?(?![^,;\t])')
_FEWEST_NUMBERS_IN_ROW = 4  # A list of allocations has a number, a block and an arm.
_FEWEST_MEASURED_ROWS = 20


def read_contents(inventory: Inventory, paths: Iterable[str]) -> dict[str, Content]:
    """Return what the first version of each table holds, for those where that is clear."""
    oids = {}
    for path in paths:
        if names.suffix_of(path) in _SUFFIXES:
            oids[path] = inventory.versions[path][0].entry.oid
    sizes = inventory.objects.sizes(set(oids.values()))
    readable = [oid for oid, size in sizes.items() if size <= _LARGEST_TABLE_BYTES]
    typeset = {oid for path, oid in oids.items() if names.suffix_of(path) == ".tex"}

    held: dict[str, Content | None] = {}
    for oid, _, data in inventory.objects.read(readable, _LARGEST_TABLE_BYTES):
        start = data[:_START_BYTES].decode(errors="replace")
        held[oid] = _of_typeset_table(start) if oid in typeset else _of_delimited_table(start)
    return {path: content for path, oid in oids.items() if (content := held.get(oid))}


def _of_typeset_table(text: str) -> Content | None:
    rows = [line for line in text.splitlines() if _ROW_OF_NUMBERS.search(line)]
    is_whole_document = r"\documentclass" in text
    return "statistics" if len(rows) >= _FEWEST_ROWS_OF_NUMBERS and not is_whole_document else None


def _of_delimited_table(text: str) -> Content | None:
    header, *rows = text.strip().splitlines() or [""]
    if not any(re.search(r"\w", row) for row in rows):
        return None  # A form to be filled in later holds nothing yet.
    columns = [names.words_of(names.spaced(cell)) for cell in re.split(r"[,;\t]", header)]
    words = "|".join(columns)
    if _DESIGN.search(words) and not _SURVEY_EXPORT.search(words):
        return None  # A power analysis has statistics too.
    if _STATISTIC.search(words):
        return "statistics"

    # A list of trials or of allocations names participants too, but has none of their answers.
    has_people = any(_PERSON.fullmatch(column) for column in columns)
    has_answers = _RESPONSE.search(words) or (_AGE.search(words) and _SEX.search(words))
    if _SURVEY_EXPORT.search(words) or (has_people and has_answers):
        return "observations"
    if not has_people and all(_LABEL.fullmatch(column) for column in columns):
        return "labels"
    if not any(_NUMBER_CELL.search(row, pos=1) for row in rows) and len(columns) > 1:
        return "words"
    measured = [row for row in rows if len(_NUMBER_CELL.findall(row)) >= _FEWEST_NUMBERS_IN_ROW]
    return "numbers" if len(measured) >= _FEWEST_MEASURED_ROWS else None
