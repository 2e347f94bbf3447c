"""Reads files that are to be shown to a person."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from prereg.evidence.gather import digests_of
from prereg.git.diffs import version
from prereg.git.objects import Objects, lfs_content
from prereg.model.changes import MAX_TEXT_BYTES, Version
from prereg.model.evidence import EXTERNAL, Evidence


def read_versions(objects: Objects, oids: Iterable[str]) -> dict[str, Version]:
    """By object name. One that is not here, is too long or is kept in LFS has no text."""
    found = {oid: Version(oid, None) for oid in oids}
    for oid, kind, data in objects.read(list(found), MAX_TEXT_BYTES):
        if kind == b"blob" and not lfs_content(data):
            found[oid] = version(oid, data)
    return found


def bound_versions(
    objects: Objects, evidence: Evidence, manifest: Mapping[str, str]
) -> dict[str, Version]:
    """The files of a manifest. Only content with the bound digest is taken, whatever a tag or a commit holds."""
    held = {
        files[path].oid for files in evidence.files.values() for path in manifest if path in files
    }
    stored = objects.contents(oid for oid in held if not oid.startswith(EXTERNAL))
    wanted = set(manifest.values())
    oids = {content.sha256: oid for oid, content in stored.items() if content.sha256 in wanted}
    texts = read_versions(objects, oids.values())
    return {
        path: Version(digest, texts[oids[digest]].text if digest in oids else None)
        for path, digest in manifest.items()
    }


def held_digests(objects: Objects, evidence: Evidence, paths: Iterable[str]) -> dict[str, str]:
    """Of these files at the audited revision."""
    return digests_of(objects, evidence, {path: evidence.current[path] for path in paths})


def held_versions(objects: Objects, evidence: Evidence, paths: Iterable[str]) -> dict[str, Version]:
    return bound_versions(objects, evidence, held_digests(objects, evidence, paths))
