"""Searches all that a bundle would publish for keys, vaults and external data."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from prereg.git.bundles import trees_among
from prereg.git.lfs import lfs_content
from prereg.git.objects import HUGE, Objects
from prereg.git.process import encode
from prereg.guards.key_material import secret_in
from prereg.model.errors import Refused
from prereg.model.evidence import MIN_TELLING_BYTES
from prereg.model.ledger import MAPPING, UNBLIND, ledger_path
from prereg.rules.case import Case

_MAX_SEARCHED_BYTES = 2**30  # A larger file would not fit in memory.


class Gaps(NamedTuple):
    """What a bundle lacks, and what could not be searched in it."""

    has_only_digests: bool  # of external outcomes, or of files in LFS
    too_large: list[str]


def require_publishable(
    objects: Objects, cases: Sequence[Case], contents: Mapping[str, str]
) -> Gaps:
    """Refuse contents that hold a secret or external data. `contents` maps objects to paths."""
    external_objects = _committed_at_external_paths(cases)
    external_digests = _recorded_digests(cases)
    # A folder holds only names, and each of its versions repeats them all.
    skipped = _revealed_mappings(cases) | trees_among(objects.repo, contents)
    to_search = [oid for oid in contents if oid not in skipped]

    uses_lfs = False
    too_large = []
    for oid, kind, data in objects.read(to_search, _MAX_SEARCHED_BYTES):
        path = contents[oid]
        if lfs_content(data):
            uses_lfs = True
        elif oid in external_objects or _has_digest_among(data, external_digests):
            raise _unsafe("external data", path, oid)
        secret = secret_in(path, data) or secret_in("", encode(path))
        if secret:
            raise _unsafe(secret, path, oid)
        if kind == HUGE:
            too_large.append(path)

    has_pointers = any(case.content.pointers for case in cases)
    return Gaps(uses_lfs or has_pointers, too_large)


def _revealed_mappings(cases: Iterable[Case]) -> set[str]:
    """Return the object of each mapping that an unblinding has made public."""
    revealed = set()
    for case in cases:
        evidence = case.evidence
        path = ledger_path(evidence.id, MAPPING)
        for event in evidence.events:
            files = evidence.files.get(event.commit, {})
            if event.kind == UNBLIND and path in files:
                revealed.add(files[path].oid)
    return revealed


def _committed_at_external_paths(cases: Iterable[Case]) -> set[str]:
    """Return the outcomes at paths that any version of a study file keeps out of git."""
    committed = set()
    for case in cases:
        for outcome in case.evidence.introductions:
            if any(study.is_external(outcome.path) for study in case.evidence.versions):
                committed.add(outcome.oid)
    return committed


def _recorded_digests(cases: Iterable[Case]) -> set[str]:
    """Return the digest of each version of an external outcome that is long enough to tell."""
    versions = []
    for case in cases:
        for pointer in case.content.pointers.values():
            versions.append((pointer.sha256, pointer.size))
            versions.extend(pointer.extends.items())
    return {digest for digest, size in versions if size >= MIN_TELLING_BYTES}


def _has_digest_among(data: bytes, digests: set[str]) -> bool:
    if not digests:  # Most studies have no external outcome, and need nothing hashed.
        return False
    return hashlib.sha256(data).hexdigest() in digests


def _unsafe(what: str, path: str, oid: str) -> Refused:
    place = path or "a message"
    return Refused(
        f"the history holds {what}, in {place} (git object {oid[:10]}), "
        "and a deposit would publish it",
        f"`git log --all --find-object={oid}` shows where. If it is before a study's latest tag "
        "it cannot be taken out: deposit only the page, from `prereg verify --html FILE`",
        code="export-unsafe",
    )
