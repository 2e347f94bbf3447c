"""Checks what a user types about a unit, before it enters a ledger that nobody can edit."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from prereg.model.allocation import plain_form
from prereg.model.collection import Allocation
from prereg.model.errors import UsageError
from prereg.model.study_file import StudyFile

_LONGEST = 200
_EMAIL_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[A-Za-z]{2,}")


def checked_unit(unit: str) -> str:
    """Return a unit's id without the spaces around it."""
    if _EMAIL_ADDRESS.search(unit):
        message = "that looks like an email address, and the ledger would publish it"
        raise UsageError(message, "name the unit by the id that it has in the outcomes")
    return _checked_text(unit, "a unit")


def checked_reason(reason: str, study: StudyFile | None = None) -> str:
    """Return a reason, without the names of the conditions if a blind study is given."""
    if not reason.strip():
        raise UsageError("this needs a reason", 'give one with -m "REASON"; every auditor reads it')
    names: list[str] = []
    for blinded in study.blinding.columns if study and study.blinding else ():
        names += blinded.conditions
    for name in sorted(names, key=len, reverse=True):
        reason = re.sub(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", "[...]", reason)
    return reason.strip()


def checked_stratum(
    study: StudyFile, design: Allocation, given: Mapping[str, str]
) -> dict[str, str]:
    """Return one value for each of the design's strata, spelt as the study file spells it."""
    usage = " ".join(f"--stratum {column}=VALUE" for column in design.strata)
    columns = {column.casefold(): column for column in design.strata}
    stratum = {}
    for name, value in given.items():
        column = columns.get(name.strip().casefold())
        if column is None or column in stratum:
            hint = f"give {usage}" if usage else "leave --stratum out"
            raise UsageError(f"{name!r} is not a column of `strata`, or is given twice", hint)
        stratum[column] = _known_value(study, column, _checked_text(value, f"`{column}`"))
    if len(stratum) < len(design.strata):
        raise UsageError("each stratum has its own sequence", f"give {usage}")
    return {column: stratum[column] for column in design.strata}


def _checked_text(text: str, what: str) -> str:
    text = text.strip()
    if not text or len(text) > _LONGEST or not text.isprintable():
        hint = "give it as it stands in the outcomes"
        raise UsageError(f"{what} needs one line of at most {_LONGEST} characters", hint)
    return text


def _known_value(study: StudyFile, column: str, value: str) -> str:
    levels = _levels(study, column)
    for level in levels:
        if plain_form(level) == plain_form(value):
            return level
    if levels:
        raise UsageError(f"{value!r} is not a level of `{column}`", f"use one of {list(levels)}")
    return value


def _levels(study: StudyFile, column: str) -> Sequence[str]:
    """Return the values that the study file allows in a column, if it lists them."""
    for blinded in study.blinding.columns if study.blinding else ():
        if blinded.per == column:
            return blinded.strata
    columns = (study.plan or {}).get("columns", {})
    declared = columns.get(column)
    levels = declared.get("levels") if isinstance(declared, dict) else declared
    return [str(level) for level in levels] if isinstance(levels, list) else ()
