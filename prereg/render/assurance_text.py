"""The assurance and the collection of a study, in words that every kind of report shares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from prereg.model.assurance import Level
from prereg.model.collection import QUICKNET
from prereg.model.collection_runs import RunReport, RunState
from prereg.model.results import StudyReport
from prereg.rules.wording import counted, listed, utc, was

_QUESTIONS = {
    "order": "Was the protocol recorded before the outcomes?",
    "time": "Did the protocol exist by its date?",
    "after_freeze": "Were the data collected after the freeze?",
    "all_runs": "Is every run of the collection on record?",
    "blind": "Did the conditions stay hidden until the seal?",
    "results": "Do the results follow from the data?",
}
_LEVELS: dict[Level, str] = {"proved": "proved", "stated": "authors' word", "no": "no"}
_ENDINGS: dict[RunState, str] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "killed": "killed",
    "open": "with no end on record",
}
_MOST_NAMED = 4


class Entry(NamedTuple):
    """One line of the checklist."""

    name: str  # as in JSON
    question: str
    level: Level
    answer: str  # the level, for a reader
    reason: str


def checklist(study: StudyReport) -> Iterator[Entry]:
    """Yield each entry of the assurance."""
    for name, level in study.assurance._asdict().items():
        yield Entry(name, _QUESTIONS[name], level, _LEVELS[level], study.assurance_reasons[name])


def collection_facts(study: StudyReport) -> Iterator[tuple[str, str]]:
    """Yield a label and a phrase for each fact about how the data were collected."""
    yield from (("beacon", statement) for statement in beacon_statements(study))
    yield from (("allocation", statement) for statement in allocation_statements(study))
    if study.code_breaks:
        yield "code breaks", listed([note.unit for note in study.code_breaks], _MOST_NAMED)
    yield from (("runs", statement) for statement in run_statements(study))


def ending(run: RunReport) -> str:
    """Return how a run ended, as in "failed (exit status 2)"."""
    status = f" (exit status {run.exit_status})" if run.exit_status else ""
    return _ENDINGS[run.state] + status


def beacon_statements(study: StudyReport) -> Iterator[str]:
    """Yield where the study's seed comes from, and whether it could be known in advance."""
    beacon = study.beacon
    if not beacon:
        return
    chain = "quicknet" if beacon.chain == QUICKNET else f"the chain {beacon.chain[:16]}"
    due = f", due {utc(beacon.due)}" if beacon.due else ""
    state = "its signature holds" if beacon.is_sound else "no signature of it was confirmed"
    yield f"round {beacon.round} of {chain}{due}; {state}"
    yield f"{'a' if beacon.witnessed_before else 'no'} trusted timestamp precedes the round"
    if beacon.redraws:
        yield f"{counted(beacon.redraws, 'amendment')} named a new round"
    if beacon.later_amendments:
        yield f"not shown to precede the round: {listed(beacon.later_amendments, _MOST_NAMED)}"


def run_statements(study: StudyReport) -> Iterator[str]:
    """Yield how many runs there were, and how they ended."""
    collection = study.collection
    if not collection:
        return
    summary = f"{counted(len(collection.runs), 'run')} on record"
    if collection.attempts:
        summary += f", of at most {collection.attempts:,} registered"
    states = Counter(run.state for run in collection.runs)
    endings = [f"{states[state]:,} {words}" for state, words in _ENDINGS.items() if states[state]]
    yield f"{summary}: {listed(endings)}" if endings else summary


def allocation_statements(study: StudyReport) -> Iterator[str]:
    """Yield how the units were allocated, and how much of that was checked."""
    allocation = study.allocation
    if not allocation:
        return
    lost = f", {len(allocation.lost):,} lost" if allocation.lost else ""
    yield f"{allocation.method}; {counted(allocation.allocated, 'unit')} allocated{lost}"
    if not allocation.is_recomputed:
        yield "the draw was not computed again"
    elif allocation.rows_were_checked:
        yield "the draw was computed again, and the rows were checked against it"
    else:
        yield "the draw was computed again, but the rows were not checked against it"
    if allocation.kit_lists:
        lists = f"{counted(allocation.kit_lists, 'kit list')} {was(allocation.kit_lists)}"
        yield f"{lists} written out, so whoever holds one knew coming assignments"
