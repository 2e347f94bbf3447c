"""Searches all that a bundle would publish for keys, vaults and external data."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from prereg.checkout.uncommitted import some
from prereg.git.lfs import lfs_content
from prereg.git.objects import HUGE, Objects
from prereg.guards.key_material import secret_in
from prereg.model.errors import Refused
from prereg.model.evidence import MIN_TELLING_BYTES
from prereg.model.ledger import MAPPING, UNBLIND, ledger_path
from prereg.rules.case import Case

_MAX_SEARCHED_BYTES = 2**30  # A larger file would not fit in memory.


def require_publishable(
    objects: Objects, cases: Sequence[Case], contents: Mapping[str, str]
) -> list[str]:
    """Refuse contents that hold a secret or external data. `contents` maps objects to paths.

    Return notes on what the contents hold only as a digest, and on what could not be searched.
    """
    external_objects = _committed_at_external_paths(cases)
    external_digests = _recorded_digests(cases)
    to_search = contents.keys() - _revealed_mappings(cases)

    uses_lfs = False
    too_large = []
    for oid, kind, data in objects.read(to_search, _MAX_SEARCHED_BYTES):
        path = contents[oid]
        if lfs_content(data):
            uses_lfs = True
        elif oid in external_objects or _has_digest_among(data, external_digests):
            raise _unsafe("external data", path, oid)
        secret = secret_in(path, data)
        if secret:
            raise _unsafe(secret, path, oid)
        if kind == HUGE:
            too_large.append(path)

    notes = []
    if uses_lfs or any(case.content.pointers for case in cases):
        notes.append("external outcomes and files in git LFS are in it only as digests")
    if too_large:
        notes.append(f"too large to search for keys: {some(too_large)}")
    return notes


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
        "and a bundle would publish it",
        f"`git log --all --find-object={oid}` shows where. If it is before a study's latest tag "
        "it cannot be taken out: deposit only the page, from `prereg verify --html FILE`",
        code="export-unsafe",
    )
