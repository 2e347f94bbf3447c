"""Pairs each protocol with its own outcomes, and says when that is only a guess.

Three things tie outcomes to a protocol:

1. A label. PREREG_study2.md has results/study2/, and study2/PREREG.md has it too.
2. The folder. A protocol has the outcomes in its study's folder, if no other could claim them.
3. The text. The protocol's first text names their path, and no other protocol's does.

`certainty.py` then tests whether the answer depends on which files are taken.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from prereg.audits import appended, names
from prereg.audits.choosing import RESULTS, Pairing, PossibleOutcomes
from prereg.audits.inventory import Inventory
from prereg.audits.outcome_files import (
    files_named,
    folders_above,
    home_among,
)
from prereg.audits.protocols import Protocol

_LATER_NUMBER = re.compile(r" (?:[2-9]|1\d)[a-z]? ")
_NUMBERED = "the protocol's name has a number, so these files could be an earlier study's"


class _Named(NamedTuple):
    """The possible outcomes at the paths that a protocol's first text names."""

    all: set[str]
    promised: set[str]  # those at a path that held none before the protocol


class Pairer:
    """Shares out a repository's possible outcomes among its protocols."""

    def __init__(
        self, inventory: Inventory, protocols: Sequence[Protocol], files: PossibleOutcomes
    ) -> None:
        self._inventory = inventory
        self._files = files

        self._protocols_in: dict[str, list[Protocol]] = defaultdict(list)
        for protocol in protocols:
            self._protocols_in[protocol.home].append(protocol)
        self._files_in: dict[str | None, list[str]] = defaultdict(list)
        self._beside: dict[str, list[str]] = defaultdict(list)  # by the parent of "results/"
        self._home = {path: home_among(self._protocols_in, path) for path in self._files.signs}
        for path, home in self._home.items():
            self._files_in[home].append(path)
            outcome_folder = names.outcome_folder_of(path)
            if outcome_folder:
                self._beside[next(folders_above(outcome_folder))].append(path)

        self._labelled = self._share_by_label(protocols)
        self._has_label = {path for files in self._labelled.values() for path in files}
        self._named = {each.path: self._named_by(each) for each in protocols}
        self._mentions = Counter(path for named in self._named.values() for path in named.all)

    def pairings(self, protocol: Protocol) -> list[Pairing]:
        """Return one or two ways to pair a protocol, the one to prefer first."""
        labelled = self._labelled.get(protocol.path)
        if labelled:
            return [self._by_label(protocol, labelled)]
        by_text = self._by_text(protocol)
        if by_text is None:
            return [self._by_folder(protocol)]
        if len(self._protocols_in[protocol.home]) > 1:
            return [by_text, self._by_folder(protocol)]
        return [self._by_folder(protocol), by_text]

    def _share_by_label(self, protocols: Iterable[Protocol]) -> dict[str, list[str]]:
        """Return, by protocol, the outcomes that carry its label. The longest label wins."""
        owners: dict[str, list[Protocol]] = defaultdict(list)
        for protocol in protocols:
            label = names.label_of(protocol.name)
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
                    if near and _is_version_of_file(phrase, path):
                        continue
                    if near:
                        if len(near) == 1:
                            labelled[near[0].path].append(path)
                        break
        return {path: files for path, files in labelled.items() if self._files.any_sure(files)}

    def _by_label(self, protocol: Protocol, labelled: list[str]) -> Pairing:
        reason = "Their paths carry the name of the protocol or of its folder."
        pairing = self._files.surest_of(protocol, labelled, reason)
        if not all(_is_same_study(each, protocol) for each in self._protocols_in[protocol.home]):
            return pairing
        # The label of a folder's only study, such as a trial's acronym, may not be on all data.
        signs = ("raw",) if self._files.signs[pairing.outcomes[0]] in RESULTS else ("raw", "data")
        files = self._unlabelled_in(protocol.home)
        data = [path for path in files if self._files.signs[path] in signs]
        return pairing._replace(others=pairing.others + data)

    def _named_by(self, protocol: Protocol) -> _Named:
        named = _Named(set(), set())
        for files in files_named(self._inventory, protocol, self._files.signs):
            within_reach = [path for path in files if _may_reach(protocol, self._home[path])]
            named.all.update(within_reach)
            if all(self._files.arrival[path] >= protocol.arrival for path in files):
                named.promised.update(within_reach)
        return named

    def _is_anothers(self, protocol: Protocol, path: str) -> bool:
        """Return True if some other protocol names a path, and this one does not."""
        return self._mentions[path] > 0 and path not in self._named[protocol.path].all

    def _unlabelled_in(self, home: str) -> list[str]:
        return [path for path in self._files_in[home] if path not in self._has_label]

    def _by_folder(self, protocol: Protocol) -> Pairing:
        files = self._unlabelled_in(protocol.home)
        if not self._files.any_sure(files):
            return self._without_own_outcomes(protocol, files)
        where = f"{protocol.home} is the study's own folder"
        if not protocol.home:
            where = "no other protocol has a better claim to them"
        reason = f"Their names or columns mark them as results or data, and {where}."
        pairing = self._files.surest_of(protocol, files, reason)

        first = min(self._files.arrival[path] for path in pairing.outcomes)
        rivals = []
        for other in self._protocols_in[protocol.home]:
            has_its_own = other.path in self._labelled and not _is_same_study(other, protocol)
            if not has_its_own and _is_rival(other, protocol, first):
                rivals.append(other)
        if protocol.removal is not None and protocol.removal < first:
            return pairing._replace(doubt="the protocol was deleted before these files came")
        if rivals:
            return pairing._replace(doubt=f"these files could belong to {rivals[0].path} instead")
        if all(self._is_anothers(protocol, path) for path in pairing.outcomes):
            return pairing._replace(
                doubt="another protocol names these files, and this one does not"
            )
        if _has_later_number(protocol):
            return pairing._replace(doubt_if_early=_NUMBERED)
        return pairing

    def _without_own_outcomes(self, protocol: Protocol, files: list[str]) -> Pairing:
        """Return the pairing for a protocol with nothing in its folder that is named an outcome."""
        if protocol.gained_results:
            return Pairing([], files, "")
        for home, protocols in self._protocols_in.items():
            is_inside = home != protocol.home and home.startswith(protocol.home)
            if is_inside and self._files.any_sure(self._files_in[home]):
                original = protocols[0]
                reason = f"They are those of {original.path}, which has had the same text."
                pairing = self._files.surest_of(protocol, self._files_in[home], reason)
                if len(protocols) == 1 and protocol.versions[0] in original.versions:
                    return pairing
                return pairing._replace(
                    doubt=f"these files could belong to {original.path} instead"
                )

        if files:
            return Pairing(files, [], "", "nothing says that these files are outcomes")
        for folder in folders_above(protocol.home):
            outside = [path for path in self._beside[folder] if path not in self._has_label]
            if outside:
                doubt = "these files lie outside the protocol's folder, and it does not name them"
                return self._files.surest_of(protocol, outside, "")._replace(doubt=doubt)
        if appended.results_titles(protocol.versions[0]):
            return Pairing([], [], "", "its first text has a section that may hold results")
        return Pairing([], [], "Nothing in the study's folder is named like an outcome.")

    def _by_text(self, protocol: Protocol) -> Pairing | None:
        """Return the pairing with the outcomes that only this protocol names, if there are any."""
        named = self._named[protocol.path]
        own = sorted(path for path in named.all if self._mentions[path] == 1)
        own = [path for path in own if path not in self._has_label]
        promised = [path for path in own if path in named.promised]
        files = promised if self._files.any_sure(promised) else own
        if not self._files.any_sure(files):
            return None
        pairing = self._files.surest_of(
            protocol, files, "The protocol's first text names their paths."
        )

        # Naming its results sets a protocol apart from earlier work, but not from its raw data.
        names_results = self._files.signs[pairing.outcomes[0]] in RESULTS
        others = set(pairing.others)
        others.update(path for path in own if self._files.signs[path] in (*RESULTS, "raw"))
        for path in self._unlabelled_in(protocol.home):
            could_be_own = (
                self._files.signs[path] == "raw" or self._files.arrival[path] > protocol.arrival
            )
            if not self._mentions[path] and (could_be_own or not names_results):
                others.add(path)
        pairing = pairing._replace(others=sorted(others.difference(pairing.outcomes)))
        doubt_if_early = pairing.doubt_if_early or self._doubt_of_citation(protocol, pairing)
        return pairing._replace(doubt_if_early=doubt_if_early)

    def _doubt_of_citation(self, protocol: Protocol, pairing: Pairing) -> str:
        """Return why the outcomes that a protocol names may only be cited from other work."""
        first = min(self._files.arrival[path] for path in pairing.outcomes)
        for other in self._protocols_in.get(self._home[pairing.outcomes[0]] or "", ()):
            has_its_own = other.path in self._labelled or self._named[other.path].promised
            if other.arrival <= first < protocol.arrival and not has_its_own:
                return f"these files could belong to {other.path} instead"
        own_words = set(names.label_of(protocol.name).split())
        for path in pairing.outcomes:
            shared = own_words.intersection(names.words_of(names.stem_of(path)).split())
            if first == protocol.arrival and any(word.isalpha() for word in shared):
                return ""  # They came with the protocol, and bear its name.
        if first < protocol.arrival and _has_later_number(protocol):
            return _NUMBERED
        return self._files.later_outcome(protocol, pairing.outcomes + pairing.others)


def _has_later_number(protocol: Protocol) -> bool:
    """Return True for PREREG_study2.md, unless it is in a folder of its own such as study2/."""
    number = _LATER_NUMBER.search(names.label_of(protocol.name))
    return number is not None and number[0] not in names.words_of(protocol.home)


def _phrases(path: str, lengths: Iterable[int]) -> Iterator[str]:
    """Yield each run of a path's words that has one of these lengths, written as a label is."""
    words = names.words_of(path).split()
    for length in lengths:
        for start in range(len(words) - length + 1):
            yield f" {' '.join(words[start : start + length])} "


def _is_version_of_file(label: str, path: str) -> bool:
    """Return True for the "v2" of stats_v2.json, which need not be that of PREREG_v2.md."""
    is_version = re.fullmatch(r" v( \d+)+ ", label) is not None
    return is_version and label not in names.words_of(posixpath.dirname(path))


def _may_reach(protocol: Protocol, home: str | None) -> bool:
    """Return True unless this is the folder of some study that the protocol is no part of."""
    return home is None or protocol.home.startswith(home)


def _is_same_study(one: Protocol, other: Protocol) -> bool:
    """Return True for a plan and its second version, or for prereg.qmd and prereg_smith.pdf."""
    shorter, longer = sorted([names.subject_of(one.name), names.subject_of(other.name)], key=len)
    if shorter == longer:
        return True
    formats_differ = names.suffix_of(one.path) != names.suffix_of(other.path)
    return formats_differ and not shorter and not names.names_a_study(longer)


def _is_rival(other: Protocol, protocol: Protocol, first_outcome: int) -> bool:
    """Return True if the outcomes that began at this step could be another protocol's."""
    if other is protocol:
        return False
    is_same_study = _is_same_study(other, protocol)
    if protocol.arrival >= first_outcome:
        came_together = other.arrival == protocol.arrival
        return other.arrival < protocol.arrival or (came_together and not is_same_study)
    was_there = other.arrival < first_outcome <= (other.removal or first_outcome)
    return was_there and not is_same_study
