"""Finds the amendments that can change how rows are collected, and says which rows count."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.evidence import Event
from prereg.model.ledger import AMENDMENT
from prereg.model.repeats import Repeats
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.corrections import data_changes
from prereg.rules.prose import is_prose
from prereg.rules.weight import changes_of
from prereg.rules.wording import counted, listed, was

RECIPE = "docs/evaluations.md#a-bug-in-the-scorer"
_MOST_NAMED = 3
_COMMAND = "the collection's command"
_DOCUMENTS = (".pdf", ".docx", ".odt")


def changes_to_collection(case: Case) -> Iterator[tuple[Event, tuple[str, ...]]]:
    """Yield each amendment that changed a command or a file with which rows may be collected."""
    before = None
    for event in case.timeline.events:
        study = event.study
        if event.kind == AMENDMENT and study and before:
            phrases = {each.phrase for each in changes_of(case, event) if each.is_substantive}
            changed = []
            for path in event.manifest or ():
                if f"changed {path}" in phrases and _may_collect(study, path):
                    changed.append(path)
            if _command(before) and _command(before) != _command(study):
                changed.append(_COMMAND)
            if changed:
                yield event, tuple(changed)
        before = study or before


def notes_on_earlier_rows(case: Case, amendment: Event) -> Iterator[str]:
    """Yield what the author of a change must know before spending runs to make it count."""
    study = amendment.study
    has_rows = case.timeline.analysed_among(case.evidence.current)
    if not study or not study.retries or not has_rows or data_changes(case):
        return
    for event, changed in changes_to_collection(case):
        if event.fingerprint == amendment.fingerprint:
            yield (
                f"the rows so far are from before the change to {listed(changed, _MOST_NAMED)}, "
                f"and under [plan.rerun] a new run does not replace them; see {RECIPE}"
            )


def _command(study: StudyFile) -> tuple[str, ...]:
    return study.collection.command if study.collection else ()


def _may_collect(study: StudyFile, path: str) -> bool:
    """Return False for the analysis's own script and for prose. A .txt file is often a prompt."""
    name = path.removeprefix(f"{study.folder}/")
    if name in _command(study):
        return True
    if name in (*study.command, *study.prepare):
        return False
    is_for_readers = is_prose(study, path) or path.lower().endswith(_DOCUMENTS)
    return path.endswith(".txt") or not is_for_readers


def from_before_a_change(repeats: Repeats, rows: int | None) -> Iterator[str]:
    """Yield the clause that keeps a reader from assuming that a change reached the result."""
    older = repeats.counting_from_before
    if not older:
        return
    share = f"{older:,} of the rows that count {was(older)}"
    if older == rows:
        share = "every row that counts was"
    clause = f"{share} collected before the change to {listed(repeats.changed, _MOST_NAMED)}"
    if later := repeats.set_aside_from_after:
        clause += f", and {counted(later, 'repeated row')} from after it {was(later)} set aside"
    yield clause


def plain_repeats(repeats: Repeats) -> Iterator[str]:
    """Yield the rows that were set aside, unless the clause about a change tells of them."""
    if repeats.set_aside and not repeats.set_aside_from_after:
        yield set_aside(counted(repeats.set_aside, "further row"), repeats.set_aside)


def set_aside(rows: str, number: int) -> str:
    """Return a clause such as "2 rows repeat attempts that had succeeded, and do not count"."""
    if number == 1:
        return f"{rows} repeats an attempt that had succeeded, and does not count"
    return f"{rows} repeat attempts that had succeeded, and do not count"
