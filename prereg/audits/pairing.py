"""Pairs each protocol with its own outcomes, and says when that is only a guess.

Three things tie outcomes to a protocol:

1. A label. PREREG_study2.md has results/study2/, and study2/PREREG.md has it too.
2. The folder. A protocol has the outcomes in its study's folder, if no other could claim them.
3. A promise. The protocol's first text names a path at which there was no outcome yet.

`certainty.py` then tests whether the answer depends on which files are taken.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, get_args

from prereg.audits import appended, names, worcs
from prereg.audits.inventory import Inventory
from prereg.audits.names import Sign
from prereg.audits.outcome_files import (
    SMALLEST_BATCH,
    expects_results,
    files_named,
    find_outcome_files,
    folders_above,
    home_among,
    paths_in_text,
    recorded_by_worcs,
)
from prereg.audits.protocols import Protocol

_SUREST_FIRST: tuple[Sign, ...] = get_args(Sign)
_RESULTS: tuple[Sign, ...] = ("results", "output")
_SETS_ITSELF_APART = re.compile(
    r"\b(next|future|fresh) (corpus|data|sample|runs?|study|experiment)"
    r"|\b(earlier|previous|prior|exploratory) (results|runs)",
    re.IGNORECASE,
)
_LATER_NUMBER = re.compile(r" (?:[2-9]|1\d)[a-z]? ")


class Pairing(NamedTuple):
    """The files that are taken for a protocol's outcomes."""

    outcomes: list[str]
    others: list[str]  # further files that could be its outcomes too
    reason: str
    doubt: str = ""  # why no order can be stated, whatever it is
    doubt_if_early: str = ""  # why outcomes that do not follow the protocol may not be its own


class Pairer:
    """Shares out a repository's possible outcomes among its protocols."""

    def __init__(self, inventory: Inventory, protocols: Sequence[Protocol]) -> None:
        self._inventory = inventory
        self.signs = find_outcome_files(inventory, protocols)
        self._arrival = {path: inventory.arrival(path) for path in self.signs}
        for path, step in recorded_by_worcs(inventory).items():
            self.signs[path] = "raw"
            self._arrival[path] = step

        self._protocols_in: dict[str, list[Protocol]] = defaultdict(list)
        for protocol in protocols:
            self._protocols_in[protocol.home].append(protocol)
        self._files_in: dict[str | None, list[str]] = defaultdict(list)
        self._beside: dict[str, list[str]] = defaultdict(list)  # by the parent of "results/"
        for path in self.signs:
            self._files_in[home_among(self._protocols_in, path)].append(path)
            outcome_folder = names.outcome_folder_of(path)
            if outcome_folder:
                self._beside[next(folders_above(outcome_folder))].append(path)

        self._labelled = self._share_by_label(protocols)
        self._has_label = {path for files in self._labelled.values() for path in files}
        self._promised = {each.path: self._promised_by(each) for each in protocols}
        self._promises = Counter(path for files in self._promised.values() for path in files)

    def pairings(self, protocol: Protocol) -> Iterator[Pairing]:
        """Yield one or two ways to pair a protocol, the one to prefer first."""
        labelled = self._labelled.get(protocol.path)
        if labelled:
            reason = "Their paths carry the name of the protocol or of its folder."
            yield self._surest_of(protocol, labelled, reason)
        else:
            yield self._by_folder(protocol)
        promised = [path for path in self._promised[protocol.path] if self._promises[path] == 1]
        if promised and not labelled:
            yield self._by_promise(protocol, promised)

    def _share_by_label(self, protocols: Iterable[Protocol]) -> dict[str, list[str]]:
        """Return, by protocol, the outcomes that carry its label. The longest label wins."""
        owners: dict[str, list[Protocol]] = defaultdict(list)
        for protocol in protocols:
            label = names.label_of(names.stem_of(protocol.path))
            if not label and not self._files_in[protocol.home]:
                label = names.label_of(posixpath.basename(protocol.home.rstrip("/")))
            if re.search("[a-z]", label):  # A bare number is in too many names.
                owners[label].append(protocol)
        lengths = sorted({len(label.split()) for label in owners}, reverse=True)

        labelled = defaultdict(list)
        for home, paths in self._files_in.items():
            for path in paths:
                for phrase in _phrases(path.removeprefix(home or ""), lengths):
                    near = [each for each in owners.get(phrase, ()) if _may_reach(each, home)]
                    if near:
                        if len(near) == 1:
                            labelled[near[0].path].append(path)
                        break
        return {path: files for path, files in labelled.items() if self._any_sure(files)}

    def _any_sure(self, files: Iterable[str]) -> bool:
        return any(self.signs[path] != "other" for path in files)

    def _promised_by(self, protocol: Protocol) -> list[str]:
        """Return the outcomes at the paths that a protocol named when none was there yet."""
        promised = set()
        for files in files_named(self._inventory, protocol, self.signs):
            if all(self._arrival[path] >= protocol.arrival for path in files):
                promised.update(files)
        for path in list(promised):
            if not _may_reach(protocol, home_among(self._protocols_in, path)):
                promised.remove(path)
        return sorted(promised) if self._any_sure(promised) else []

    def _unlabelled_in(self, home: str) -> list[str]:
        return [path for path in self._files_in[home] if path not in self._has_label]

    def _by_folder(self, protocol: Protocol) -> Pairing:
        files = self._unlabelled_in(protocol.home)
        if not self._any_sure(files):
            return self._without_own_outcomes(protocol, files)
        where = f"the protocol's own folder, {protocol.home}" if protocol.home else "the repository"
        reason = f"They are in {where}, and no other protocol has a better claim to them."
        pairing = self._surest_of(protocol, files, reason)

        first = min(self._arrival[path] for path in pairing.outcomes)
        rivals = []
        for other in self._protocols_in[protocol.home]:
            if other.path not in self._labelled and _is_rival(other, protocol, first):
                rivals.append(other)
        if protocol.removal is not None and protocol.removal < first:
            return pairing._replace(doubt="the protocol was deleted before they came")
        if rivals:
            return pairing._replace(doubt=f"they could belong to {rivals[0].path} instead")
        if _LATER_NUMBER.search(names.label_of(names.stem_of(protocol.path))):
            doubt = "the protocol's name has a number, so they could be an earlier study's"
            return pairing._replace(doubt_if_early=doubt)
        return pairing

    def _without_own_outcomes(self, protocol: Protocol, files: list[str]) -> Pairing:
        """Return the pairing for a protocol with nothing in its folder that is named an outcome."""
        if protocol.gained_results:
            return Pairing([], files, "")
        for home, protocols in self._protocols_in.items():
            is_inside = home != protocol.home and home.startswith(protocol.home)
            if is_inside and self._any_sure(self._files_in[home]):
                original = protocols[0]
                reason = f"They are those of {original.path}, which has had the same text."
                pairing = self._surest_of(protocol, self._files_in[home], reason)
                if len(protocols) == 1 and protocol.versions[0] in original.versions:
                    return pairing
                return pairing._replace(doubt=f"they could belong to {original.path} instead")

        if files:
            return Pairing(files, [], "", "nothing says that these files are outcomes")
        for folder in folders_above(protocol.home):
            outside = [path for path in self._beside[folder] if path not in self._has_label]
            if outside:
                doubt = "they lie outside the protocol's folder, and it does not name them"
                return self._surest_of(protocol, outside, "")._replace(doubt=doubt)
        if appended.results_titles(protocol.versions[0]):
            return Pairing([], [], "", "its first text has a section that may hold results")
        return Pairing([], [], "Nothing in the study's folder is named like an outcome.")

    def _by_promise(self, protocol: Protocol, promised: list[str]) -> Pairing:
        reason = "The protocol named these paths when it was first committed."
        pairing = self._surest_of(protocol, promised, reason)
        # Naming its results sets a protocol apart from earlier work, but not from its raw data.
        names_results = self.signs[pairing.outcomes[0]] in _RESULTS
        others = list(pairing.others)
        for path in self._unlabelled_in(protocol.home):
            if self._promises[path]:
                continue
            is_later = self._arrival[path] > protocol.arrival
            if is_later or self.signs[path] == "raw" or not names_results:
                others.append(path)
        # A path that came with the protocol may be earlier work, unless it bears its name.
        own_words = set(names.label_of(names.stem_of(protocol.path)).split())
        words = {word for path in promised for word in names.words_of(names.stem_of(path)).split()}
        if any(word.isalpha() for word in own_words & words):
            return pairing._replace(others=others)
        doubt = self._later_outcome(protocol, pairing.outcomes + others)
        return pairing._replace(others=others, doubt_if_early=doubt)

    def _surest_of(self, protocol: Protocol, files: list[str], reason: str) -> Pairing:
        """Return a pairing with those of the files that are most surely outcomes."""
        sign = min((self.signs[path] for path in files), key=_SUREST_FIRST.index)
        outcomes = [path for path in files if self.signs[path] == sign]
        others = [path for path in files if self.signs[path] != sign]
        if sign in _RESULTS:
            doubt_if_early = self._doubt_of_results(protocol, outcomes, others)
            return Pairing(outcomes, self._without_inputs(others), reason, "", doubt_if_early)

        named = paths_in_text(protocol)
        names_results = any(names.is_output_folder(posixpath.dirname(path)) for path in named)
        if names_results or (sign == "data" and expects_results(self._inventory, protocol.home)):
            doubt = "the study has a folder of results that is not in git, so these could be inputs"
            return Pairing(outcomes, others, reason, doubt)
        file_names = {posixpath.basename(path) for path in named}
        tables = [path for path in outcomes if names.is_table(path) or worcs.is_record(path)]
        if not tables or any(posixpath.basename(path) in file_names for path in tables):
            return Pairing(outcomes, others, reason, "", "they could be the study's inputs")
        return Pairing(outcomes, others, reason, "", self._later_outcome(protocol, outcomes))

    def _doubt_of_results(self, protocol: Protocol, results: list[str], others: list[str]) -> str:
        """Return why results that do not follow a protocol could be those of other work, or ""."""
        if min(self._arrival[path] for path in results) < protocol.arrival:
            if _SETS_ITSELF_APART.search(protocol.versions[0].text or ""):
                return "the protocol speaks of earlier work, and these could be that"
            if all(_is_loose_note(path) for path in results):
                return "these are notes, which could be about earlier work"
        records = [path for path in others if names.is_table(path) or path.endswith(".jsonl")]
        return self._later_outcome(protocol, results + records)

    def _without_inputs(self, files: list[str]) -> list[str]:
        """Return the files without a few such as data/tasks.json, from which results are made."""
        inputs = set()
        for path in files:
            is_loose_data = self.signs[path] == "data" and not names.is_table(path)
            if is_loose_data or (self.signs[path] == "other" and path.endswith((".json", ".md"))):
                inputs.add(path)
        in_folder = Counter(posixpath.dirname(path) for path in inputs)
        few = {path for path in inputs if in_folder[posixpath.dirname(path)] < SMALLEST_BATCH}
        return [path for path in files if path not in few]

    def _later_outcome(self, protocol: Protocol, files: Sequence[str]) -> str:
        """Return a doubt if other outcomes came after the protocol, which could be its own.

        A file that only continues an earlier series raises none. Nor does anything for a protocol
        that came with the repository's first commit, since that follows no earlier work.
        """
        if protocol.arrival == 0:
            return ""
        early = [path for path in files if self._arrival[path] <= protocol.arrival]
        series = {names.series_of(path) for path in early} - {None}
        for path in files:
            is_new = self._arrival[path] > protocol.arrival and names.series_of(path) not in series
            # A report gains a section for each study, and worcs may have recorded mock data first.
            is_shared = path.endswith(".md") or worcs.is_record(path)
            last = self._inventory.step[self._inventory.versions[path][-1].commit]
            if is_new or (is_shared and last > protocol.arrival):
                return f"{path} was written after the protocol, so others could be earlier work"
        return ""


def _is_loose_note(path: str) -> bool:
    return path.endswith((".md", ".txt")) and not names.outcome_folder_of(path)


def _phrases(path: str, lengths: Iterable[int]) -> Iterator[str]:
    """Yield each run of a path's words that has one of these lengths, written as a label is."""
    words = names.words_of(path).split()
    for length in lengths:
        for start in range(len(words) - length + 1):
            yield f" {' '.join(words[start : start + length])} "


def _may_reach(protocol: Protocol, home: str | None) -> bool:
    """Return True unless this is the folder of some study that the protocol is no part of."""
    return home is None or protocol.home.startswith(home)


def _is_rival(other: Protocol, protocol: Protocol, first_outcome: int) -> bool:
    """Return True if the outcomes that began at this step could be another protocol's."""
    if other is protocol:
        return False
    if protocol.arrival >= first_outcome:
        return other.arrival <= protocol.arrival
    was_there = other.arrival < first_outcome <= (other.removal or first_outcome)
    return was_there and _subject(other) != _subject(protocol)


def _subject(protocol: Protocol) -> str:
    """Return the label that all versions of a protocol share, such as PREREG_v1 and PREREG_v2."""
    return names.label_of(names.stem_of(protocol.path), with_version=False)
