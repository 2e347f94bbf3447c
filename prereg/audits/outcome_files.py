"""Finds the files that could be outcomes, and the ones that a protocol's text names."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase

from prereg.audits import names, worcs
from prereg.audits.inventory import Inventory
from prereg.audits.names import Sign
from prereg.audits.protocols import Protocol
from prereg.evidence.texts import read_versions

_PATH_IN_TEXT = re.compile(r"[\w./*<>{}-]+")
_VARIABLE_PART = re.compile(r"<[^>]*>|\{[^}]*\}")
SMALLEST_BATCH = 10  # files
_RESULTS_FOLDER = re.compile(r"(?<![\w/])/?(results|outputs|runs)/|^/?results$", re.MULTILINE)
_READS_A_TABLE = re.compile(
    r"""\b(?:f?read|import|insheet)[^\n]{0,200}?["'/]([^"'/\n]{1,200}\.[ct]sv)["']"""
)
_MEASUREMENT = re.compile(r"\d\.\d|\d%|\d/\d")


def find_outcome_files(inventory: Inventory, protocols: Collection[Protocol]) -> dict[str, Sign]:
    """Return each file that could be an outcome, under its last path, with how sure that is."""
    taken = {path for protocol in protocols for path in protocol.paths}
    moved_away = set(inventory.moved_from.values()) - inventory.current.keys()
    homes = {protocol.home for protocol in protocols}
    batches = {path: _batch_of(inventory, path) for path in inventory.versions}
    batch_sizes = Counter(batches.values())
    signs: dict[str, Sign] = {}
    for path in inventory.versions:
        if path in taken or names.may_be_protocol(path):
            continue
        # The name of a study's own folder, such as "pilot_study/", says nothing about a file.
        home = home_among(homes, path) or ""
        within_home = path.removeprefix(home)
        if names.is_output_folder(home):
            within_home = f"results/{within_home}"
        sign = names.sign_of(within_home, in_batch=batch_sizes[batches[path]] >= SMALLEST_BATCH)
        if sign:
            signs[path] = sign
    for path in (*_empty_reports(inventory, signs), *_made_from_stimuli(inventory, signs)):
        signs[path] = "other"

    followed = {old for path in signs.keys() - moved_away for old in inventory.paths_of(path)[1:]}
    superseded = followed & moved_away
    return {path: sign for path, sign in signs.items() if path not in superseded}


def _batch_of(inventory: Inventory, path: str) -> tuple[str, str, str]:
    return inventory.versions[path][0].commit, posixpath.dirname(path), names.suffix_of(path)


def start_of_work(inventory: Inventory) -> int:
    """Return the first step that brings more than a README, a licence and git's files."""
    work = [path for path in inventory.versions if not names.is_boilerplate(path)]
    return min((inventory.step[inventory.versions[path][0].commit] for path in work), default=0)


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that hold a path, the nearest first: "a/b/", "a/" and "" for "a/b/c"."""
    folder = path.rstrip("/")
    while folder:
        folder = posixpath.dirname(folder)
        yield f"{folder}/" if folder else ""


def home_among(homes: Collection[str], path: str) -> str | None:
    """Return the nearest of these folders that holds a path, or None if none does."""
    return next((folder for folder in folders_above(path) if folder in homes), None)


def recorded_by_worcs(inventory: Inventory) -> dict[str, int]:
    """Return the data files with a checksum in a worcs project, each with its step of arrival.

    The record itself stands for data that were not committed by then.
    """
    records = []
    for path, versions in inventory.versions.items():
        if worcs.is_record(path):
            records += versions
    arrivals: dict[str, int] = {}
    for record, paths in worcs.recorded_data(inventory.objects, records).items():
        step = inventory.step[record.commit]
        for path in paths:
            if path in inventory.versions and inventory.arrival(path) <= step:
                arrivals[path] = inventory.arrival(path)
            else:
                arrivals.setdefault(record.path, step)
    return arrivals


def expects_results(inventory: Inventory, home: str) -> bool:
    """Return True if a study's README or .gitignore speaks of a folder such as "results/"."""
    oids = []
    for path in (f"{home}README.md", f"{home}.gitignore", ".gitignore"):
        if path in inventory.current:
            oids.append(inventory.current[path].oid)
    texts = read_versions(inventory.objects, oids)
    return any(_RESULTS_FOLDER.search(version.text or "") for version in texts.values())


def files_read_by_analysis(inventory: Inventory) -> set[str]:
    """Return the names, without folders, of the tables that a script in R or Stata reads."""
    scripts = filter(names.is_analysis_script, inventory.current)
    oids = [inventory.current[path].oid for path in scripts]
    read = set()
    for script in read_versions(inventory.objects, oids).values():
        read.update(_READS_A_TABLE.findall(script.text or ""))
    return read


def _empty_reports(inventory: Inventory, paths: Collection[str]) -> list[str]:
    """Return the files such as RESULTS.md that began with no measurement in them."""
    first = {path: inventory.versions[path][0].entry.oid for path in paths if path.endswith(".md")}
    texts = read_versions(inventory.objects, first.values())
    return [path for path, oid in first.items() if not _MEASUREMENT.search(texts[oid].text or "")]


def _made_from_stimuli(inventory: Inventory, paths: Collection[str]) -> list[str]:
    """Return the files of each folder in which many bear a stimulus's name, as transcripts do."""
    stimuli = {names.stem_of(path) for path in inventory.versions if names.is_stimulus(path)}
    namesakes = Counter(posixpath.dirname(path) for path in paths if names.stem_of(path) in stimuli)
    return [path for path in paths if namesakes[posixpath.dirname(path)] >= SMALLEST_BATCH]


def paths_in_text(protocol: Protocol) -> set[str]:
    """Return what reads like a path in a protocol's first text, with "*" for "<run>" or "{run}"."""
    paths = set()
    for word in _PATH_IN_TEXT.findall(protocol.first_text):
        path = _VARIABLE_PART.sub("*", word.rstrip(".")).removeprefix("**").removesuffix("**")
        if "/" in path.lstrip("/") or names.sign_of(path):
            paths.add(path)
    return paths


def files_named(
    inventory: Inventory, protocol: Protocol, signs: Mapping[str, Sign]
) -> Iterator[list[str]]:
    """Yield the possible outcomes at each path that a protocol's first text names.

    A path is read from the protocol's folder, or else from its study's, or else from the root.
    """
    starts = dict.fromkeys([posixpath.dirname(protocol.paths[-1]), protocol.home, ""])
    for written in sorted(paths_in_text(protocol)):
        for start in starts:
            pattern = posixpath.normpath(posixpath.join(start, written))
            fixed, _, _ = pattern.partition("*")
            if not names.sign_of(pattern) and not names.outcome_folder_of(f"{fixed}/"):
                continue  # The name of a whole project's folder does not point at outcomes.
            files = [path for path in inventory.under(fixed) if path in signs]
            files = [path for path in files if _is_at(path, pattern)]
            if files:
                yield files
                break


def _is_at(path: str, pattern: str) -> bool:
    if "*" not in pattern:
        return path == pattern or path.startswith(f"{pattern}/")
    return fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")
