"""Recognises the protocols in a repository, deleted ones included."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from prereg.audits import appended, names
from prereg.audits.history import NewFile
from prereg.audits.inventory import Inventory
from prereg.audits.judging import has_content
from prereg.audits.moves import protocol_moves
from prereg.evidence.texts import read_documents, read_versions
from prereg.model.changes import Version

_SPEAKS_OF_A_STUDY = re.compile(
    r"pre-?regist|hypothes[ie]s|sample size|analysis plan|primary (outcome|endpoint|analysis)"
    r"|we (expect|predict|compare)|estimand|confirmatory|meta-analys[ei]s|"
    r"statistical (model|test|method|analys[ei]s)",
    re.IGNORECASE,
)
_NOT_KNOWN_AS_A_PLAN = "neither its name nor its text says that it is the plan of a study"
_UNFILLED = re.compile(r"enter your response here", re.IGNORECASE)
_MOST_UNFILLED = 5  # A real form leaves a few optional questions unanswered.


class Protocol(NamedTuple):
    """One document, under all the paths that it has had."""

    paths: tuple[str, ...]  # the latest first
    versions: tuple[Version, ...]  # those with content, the earliest first
    commits: tuple[str, ...]  # of each version
    arrival: int  # the step of the first
    removal: int | None  # the step at which it was deleted for good
    doubt: str = ""  # why it may not be one study's protocol

    @property
    def path(self) -> str:
        """The path that it has, or had last."""
        return self.paths[0]

    @property
    def name(self) -> str:
        """The latest of its file names that calls it a protocol, without the suffix."""
        return names.stem_of(next(filter(names.may_be_protocol, self.paths)))

    @property
    def first_text(self) -> str:
        """The text of its first version, or "" if that cannot be read."""
        return self.versions[0].text or ""

    @property
    def home(self) -> str:
        """The folder of its study, which stays where it was if the protocol is archived."""
        in_use = [path for path in self.paths if not names.is_archived(path)]
        return names.home_of(in_use[0] if in_use else self.path)

    @property
    def gained_results(self) -> bool:
        """True if a later version has a section of results that the first one lacks."""
        if names.suffix_of(self.path) != ".md":
            return False  # In R Markdown, such a section is the code of the planned analysis.
        planned = appended.results_titles(self.versions[0])
        return any(appended.results_titles(later) - planned for later in self.versions[1:])


def is_blank_form(version: Version) -> bool:
    """Return True for a template, such as those of worcs, with many questions unanswered."""
    return len(_UNFILLED.findall(version.text or "")) > _MOST_UNFILLED


def find_protocols(inventory: Inventory) -> list[Protocol]:
    """Return one protocol for each study, in the order of their paths."""
    named = [path for path in inventory.versions if names.may_be_protocol(path)]
    moves = _follow(inventory, named)
    moved_away = {old for _, old, _ in moves}
    lineages = _lineages(inventory, named, moves)

    files = {paths: _versions_at(inventory, paths) for paths in lineages}
    oids = [file.entry.oid for versions in files.values() for file in versions]
    texts = read_versions(inventory.objects, oids)
    protocols = []
    for paths in lineages:
        written = [file for file in files[paths] if has_content(texts[file.entry.oid])]
        if not written:
            continue
        versions = tuple(texts[file.entry.oid] for file in written)
        commits = tuple(file.commit for file in written)
        doubt = ""
        if len(paths) > 1 and sum(path in inventory.current for path in paths) > 1:
            doubt = f"after a move, another file took the path {min(moved_away & set(paths))}"
        arrival = inventory.step[commits[0]]
        removal = _removal(inventory, paths)
        protocols.append(Protocol(paths, versions, commits, arrival, removal, doubt))

    # A Word file or a PDF is slow to read, so the names thin them out first.
    protocols = _without_renderings(_without_lesser(protocols, _is_registration))
    protocols = [_with_text_of_documents(inventory, protocol) for protocol in protocols]
    return sorted(_likeliest(protocols), key=lambda each: each.path)


def _follow(inventory: Inventory, named: Iterable[str]) -> list[tuple[int, str, str]]:
    """Return the step, the old path and the new path of each move that these files took."""
    known = set(named)
    pending = set(known)
    moves = set()
    while pending:
        commits = set()
        for path in pending:
            commits.update(inventory.commits_that_add_or_remove(path))
        found = set()
        for name in commits:
            changes = inventory.history.commits[name].changes
            if len(changes) > 1:
                continue  # A merge repeats the moves of its branch.
            for new, old in protocol_moves(
                inventory.objects, changes[0], pending.__contains__
            ).items():
                moves.add((inventory.step[name], old, new))
                found.update([old, new])
        pending = found - known
        known |= found
    return sorted(moves)


def _lineages(
    inventory: Inventory, named: Iterable[str], moves: Iterable[tuple[int, str, str]]
) -> list[tuple[str, ...]]:
    """Return the paths of each document, the latest first."""
    lineage_of: dict[str, tuple[str, ...]] = {path: (path,) for path in named}
    for _, old, new in moves:
        joined = (new, *lineage_of.get(old, (old,)), *lineage_of.get(new, ()))
        paths = tuple(dict.fromkeys(joined))
        lineage_of.update(dict.fromkeys(paths, paths))
    return list(dict.fromkeys(lineage_of.values()))


def _versions_at(inventory: Inventory, paths: Iterable[str]) -> list[NewFile]:
    files = [file for path in paths for file in inventory.versions[path]]
    return sorted(files, key=lambda file: inventory.step[file.commit])


def _removal(inventory: Inventory, paths: tuple[str, ...]) -> int | None:
    if any(path in inventory.current for path in paths):
        return None
    commits = [name for path in paths for name in inventory.commits_that_add_or_remove(path)]
    return max(inventory.step[name] for name in commits)


def _with_text_of_documents(inventory: Inventory, protocol: Protocol) -> Protocol:
    """Return the protocol with the text of those versions that are Word files or PDFs."""
    files = [(file.path, file.entry.oid) for file in _versions_at(inventory, protocol.paths)]
    documents = read_documents(inventory.objects, files)
    versions = tuple(documents.get(version.digest, version) for version in protocol.versions)
    return protocol._replace(versions=versions)


def _is_registration(protocol: Protocol) -> bool:
    return any(names.says_registration(path) for path in protocol.paths)


def _is_plan_of_a_study(protocol: Protocol) -> bool:
    if any(names.says_study_plan(path) for path in protocol.paths):
        return True
    return bool(_SPEAKS_OF_A_STUDY.search(protocol.versions[-1].text or ""))


def _likeliest(protocols: list[Protocol]) -> list[Protocol]:
    """Return those that are known to be a study's plan, or else all of them with a doubt."""
    plans = [each for each in protocols if _is_plan_of_a_study(each)]
    if not plans:
        return [each._replace(doubt=_NOT_KNOWN_AS_A_PLAN) for each in protocols]
    if any(_is_registration(each) for each in plans):
        plans = [each for each in plans if not _is_readme(each)]
    return _without_lesser(plans, _is_analysis_plan)


def _is_readme(protocol: Protocol) -> bool:
    return names.stem_of(protocol.path) == "readme" and not _is_registration(protocol)


def _is_analysis_plan(protocol: Protocol) -> bool:
    return any(map(names.says_study_or_analysis_plan, protocol.paths))


def _without_lesser(
    protocols: list[Protocol], is_greater: Callable[[Protocol], bool]
) -> list[Protocol]:
    """Return the protocols without those that share a study's folder with a greater one."""
    homes = {each.home for each in protocols if is_greater(each)}
    return [each for each in protocols if is_greater(each) or each.home not in homes]


def _without_renderings(protocols: Iterable[Protocol]) -> list[Protocol]:
    """Return one of each set such as plan.Rmd and plan.pdf: the earliest, or else the source.

    If that one was deleted, then the one that outlived it is kept too.
    """
    chosen = []
    lasting: set[tuple[str, str]] = set()
    seen: set[tuple[str, str]] = set()
    for protocol in sorted(protocols, key=_earliest_source_first):
        stems = {re.sub(r"[\W_]", "", names.stem_of(path)) for path in protocol.paths}
        own = {(protocol.home, stem) for stem in stems}
        is_here = protocol.removal is None
        if own.isdisjoint(seen) or (is_here and own.isdisjoint(lasting)):
            chosen.append(protocol)
        seen |= own
        if is_here:
            lasting |= own
    return chosen


def _earliest_source_first(protocol: Protocol) -> tuple[int, int, str]:
    suffixes = (*names.DOCUMENT_SUFFIXES, names.suffix_of(protocol.path))
    rank = suffixes.index(names.suffix_of(protocol.path))
    return protocol.arrival, rank, posixpath.basename(protocol.path)
