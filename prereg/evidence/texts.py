"""Reads files that are to be shown to a person."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from prereg.evidence.content import digests_of
from prereg.git.diffs import version
from prereg.git.lfs import lfs_content
from prereg.git.objects import Objects
from prereg.model.changes import MAX_TEXT_BYTES, Version
from prereg.model.evidence import EXTERNAL, Content, Evidence


def read_versions(objects: Objects, oids: Iterable[str]) -> dict[str, Version]:
    """Return each object as a version. One that is absent, too long or in LFS has no text."""
    versions = {oid: Version(oid, None) for oid in oids}
    for oid, kind, data in objects.read(list(versions), MAX_TEXT_BYTES):
        if kind == b"blob" and not lfs_content(data):
            versions[oid] = version(oid, data)
    return versions


def bound_versions(
    objects: Objects, evidence: Evidence, manifest: Mapping[str, str]
) -> dict[str, Version]:
    """Return the files of a manifest, by path."""
    stored_as = bound_objects(objects, evidence, manifest)
    stored = read_versions(objects, stored_as.values())

    versions = {}
    for path, digest in manifest.items():
        text = stored[stored_as[digest]].text if digest in stored_as else None
        versions[path] = Version(digest, text)
    return versions


def bound_objects(
    objects: Objects, evidence: Evidence, manifest: Mapping[str, str]
) -> dict[str, str]:
    """Return the object that holds each file of a manifest, by its digest.

    Only content with the bound digest is taken, whatever a tag or a commit holds.
    """
    candidates = set()
    for files in evidence.files.values():
        for path in manifest.keys() & files.keys():
            if not files[path].oid.startswith(EXTERNAL):
                candidates.add(files[path].oid)

    bound = set(manifest.values())
    stored_as = {}
    for oid, content in objects.digests(candidates).items():
        if content.sha256 in bound:
            stored_as[content.sha256] = oid
    return stored_as


def held_versions(
    objects: Objects, evidence: Evidence, content: Content, paths: Iterable[str]
) -> dict[str, Version]:
    """Return these files as they are at the audited revision."""
    files = {path: evidence.current[path] for path in paths}
    return bound_versions(objects, evidence, digests_of(objects, content, files))
