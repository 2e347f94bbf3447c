"""Chooses among the files that are tied to a protocol, and says what else they could be."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, get_args

from prereg.audits import cues, names, worcs
from prereg.audits.contents import Content, read_contents
from prereg.audits.inventory import Inventory
from prereg.audits.names import Sign
from prereg.audits.outcome_files import (
    SMALLEST_BATCH,
    expects_results,
    files_read_by_analysis,
    find_outcome_files,
    paths_in_text,
    recorded_by_worcs,
    start_of_work,
)
from prereg.audits.protocols import Protocol

_SUREST_FIRST: tuple[Sign, ...] = get_args(Sign)
RESULTS: tuple[Sign, ...] = ("results", "output", "report")
_OBSERVED = "Their columns are those of participants' answers."
_MOST_CITED_TABLES = 2


class Pairing(NamedTuple):
    """The files that are taken for a protocol's outcomes."""

    outcomes: list[str]
    others: list[str]  # further files that could be its outcomes too
    reason: str
    doubt: str = ""  # why no order can be stated, whatever it is
    doubt_if_early: str = ""  # why outcomes that do not follow the protocol may not be its own


class PossibleOutcomes:
    """Every file that could be an outcome, with its sign and the step at which it came."""

    def __init__(self, inventory: Inventory, protocols: Sequence[Protocol]) -> None:
        self._inventory = inventory
        self.signs = find_outcome_files(inventory, protocols)
        self._contents = self._read_tables()
        self._sharpen_signs()
        self._start_of_work = start_of_work(inventory)
        self.arrival = {path: inventory.arrival(path) for path in self.signs}
        for path, step in recorded_by_worcs(inventory).items():
            self.signs[path] = "raw"
            self.arrival[path] = step

    def _read_tables(self) -> dict[str, Content]:
        """Return what the tables hold that are named neither as results nor as other work."""
        unclear = []
        for path, sign in self.signs.items():
            if sign not in RESULTS and not names.may_be_other_work(path):
                unclear.append(path)
        return read_contents(self._inventory, unclear)

    def _sharpen_signs(self) -> None:
        """Give a table whose name says nothing the sign of what it holds."""
        analysed = files_read_by_analysis(self._inventory)
        for path, content in self._contents.items():
            if self.signs[path] != "other":
                continue
            is_analysed = content == "numbers" and posixpath.basename(path) in analysed
            if content == "observations" or is_analysed:
                self.signs[path] = "data"
            elif content == "statistics":
                self.signs[path] = "report"

    def any_sure(self, files: Iterable[str]) -> bool:
        """Return True if any of the files is marked as results or as data."""
        return any(self.signs[path] != "other" for path in files)

    def surest_of(self, protocol: Protocol, files: list[str], reason: str) -> Pairing:
        """Return a pairing with those of the files that are most surely outcomes."""
        sign = min((self.signs[path] for path in files), key=_SUREST_FIRST.index)
        if sign in RESULTS and self._were_observed_first(protocol, files):
            observations = self._observations(protocol, files)
            return Pairing(observations, [], f"{reason} {_OBSERVED}")
        return self._with_sign(protocol, files, sign, reason)

    def _were_observed_first(self, protocol: Protocol, files: list[str]) -> bool:
        """Return True if participants' answers were all there by the time of the protocol.

        Results that come later were then computed from those, and cannot mend the order.
        """
        observations = self._observations(protocol, files)
        if not observations or cues.speaks_of_earlier_work(protocol):
            return False
        first = min(self.arrival[path] for path in observations)
        first_result = min(self.arrival[path] for path in files if self.signs[path] in RESULTS)
        data = [path for path in files if self.signs[path] in ("raw", "data")]
        last_data = max(self.arrival[path] for path in data)
        return first < first_result and last_data <= protocol.arrival

    def _with_sign(self, protocol: Protocol, files: list[str], sign: Sign, reason: str) -> Pairing:
        outcomes = [path for path in files if self.signs[path] == sign]
        others = [path for path in files if self.signs[path] != sign]
        if sign in RESULTS:
            doubt_if_early = self._doubt_of_results(protocol, outcomes, others)
            return Pairing(outcomes, self._without_inputs(others), reason, "", doubt_if_early)

        doubt = self._why_inputs(protocol, outcomes, sign)
        if doubt and any(self.signs[path] == "report" for path in others):
            return self._with_sign(protocol, files, "report", reason)
        if doubt:
            return Pairing(outcomes, others, reason, doubt)
        file_names = {posixpath.basename(path) for path in paths_in_text(protocol)}
        tables = [path for path in outcomes if names.is_table(path) or worcs.is_record(path)]
        if not tables or any(posixpath.basename(path) in file_names for path in tables):
            return Pairing(outcomes, others, reason, "", "these files could be the study's inputs")
        observed = [path for path in outcomes if not names.is_derived(path)] or outcomes
        return Pairing(outcomes, others, reason, "", self.later_outcome(protocol, observed))

    def _why_inputs(self, protocol: Protocol, data: list[str], sign: Sign) -> str:
        """Return why a study's data could be what it starts from, not what it finds, or ""."""
        if self._observations(protocol, data):
            return ""
        decisive = [path for path in data if self.arrival[path] <= protocol.arrival] or data
        if all(self._contents.get(path) in ("words", "labels") for path in decisive):
            return f"{decisive[0]} began with no numbers in it, so it could be an input"
        named = paths_in_text(protocol)
        names_results = any(names.is_output_folder(posixpath.dirname(path)) for path in named)
        if names_results or (sign == "data" and expects_results(self._inventory, protocol.home)):
            return "the study has a folder of results that is not in git, so these could be inputs"
        if sign == "data" and cues.runs_a_model(protocol):
            return "the protocol speaks of running a model, so these could be its inputs"
        return ""

    def _observations(self, protocol: Protocol, files: Iterable[str]) -> list[str]:
        """Return the tables of participants' answers, unless the study only reuses such tables."""
        if cues.runs_a_model(protocol) or cues.reuses_data(protocol):
            return []
        return [path for path in files if self._contents.get(path) == "observations"]

    def _doubt_of_results(self, protocol: Protocol, results: list[str], others: list[str]) -> str:
        """Return why results that do not follow a protocol could be those of other work, or ""."""
        if min(self.arrival[path] for path in results) < protocol.arrival:
            if cues.speaks_of_earlier_work(protocol):
                return "the protocol speaks of earlier work, and these could be that"
            if all(_is_loose_note(path) for path in results):
                return "these are notes, which could be about earlier work"
        early = [path for path in results if self.arrival[path] <= protocol.arrival]
        if early and all(cues.shows_figure(protocol, path) for path in early):
            return "the protocol shows these figures, so they could be part of the plan"
        cited = [path for path in early if self._contents.get(path) == "statistics"]
        if 0 < len(cited) == len(early) <= _MOST_CITED_TABLES:
            return f"the statistics in {cited[0]} could be taken from other studies"
        records = [path for path in others if names.is_table(path) or path.endswith(".jsonl")]
        return self.later_outcome(protocol, results + records)

    def _without_inputs(self, files: list[str]) -> list[str]:
        """Return the files without mere lists of names, and a few such as data/tasks.json."""
        inputs = set()
        for path in files:
            is_loose_data = self.signs[path] == "data" and not names.is_table(path)
            if is_loose_data or (self.signs[path] == "other" and path.endswith((".json", ".md"))):
                inputs.add(path)
        in_folder = Counter(posixpath.dirname(path) for path in inputs)
        few = {path for path in inputs if in_folder[posixpath.dirname(path)] < SMALLEST_BATCH}
        for path in files:
            never_changed = len(self._inventory.versions[path]) == 1  # so it gained no column
            if self._contents.get(path) == "labels" and never_changed:
                few.add(path)
        return [path for path in files if path not in few]

    def later_outcome(self, protocol: Protocol, files: Sequence[str]) -> str:
        """Return a doubt if other outcomes came after the protocol, which could be its own.

        A file that only continues an earlier series raises none. Nor does anything for a protocol
        that came with the repository's first work, unless it speaks of earlier work itself.
        """
        if protocol.arrival <= self._start_of_work and not cues.speaks_of_earlier_work(protocol):
            return ""
        early = [path for path in files if self.arrival[path] <= protocol.arrival]
        series = {names.series_of(path) for path in early} - {None}
        for path in files:
            is_new = self.arrival[path] > protocol.arrival and names.series_of(path) not in series
            # A report gains a section for each study, and worcs may have recorded mock data first.
            is_shared = path.endswith(".md") or worcs.is_record(path)
            last = self._inventory.step[self._inventory.versions[path][-1].commit]
            if is_new or (is_shared and last > protocol.arrival):
                return f"{path} was written after the protocol, so others could be earlier work"
        return ""


def _is_loose_note(path: str) -> bool:
    return path.endswith((".md", ".txt")) and not names.outcome_folder_of(path)
