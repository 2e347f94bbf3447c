"""Reads files that are to be shown to a person."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from prereg.documents import MAX_DOCUMENT_BYTES, document_text, is_document
from prereg.evidence.content import digests_of
from prereg.git.diffs import version
from prereg.git.lfs import lfs_content
from prereg.git.objects import HUGE, Objects
from prereg.model.changes import MAX_TEXT_BYTES, Version
from prereg.model.evidence import EXTERNAL, Content, Evidence


def read_versions(objects: Objects, oids: Iterable[str]) -> dict[str, Version]:
    """Return each object as a version. One that is absent, too long or in LFS has no text."""
    versions = {oid: Version(oid, None) for oid in oids}
    for oid, kind, data in objects.read(list(versions), MAX_TEXT_BYTES):
        if kind == b"blob" and not lfs_content(data):
            versions[oid] = version(oid, data)
    return versions


def read_documents(objects: Objects, files: Iterable[tuple[str, str]]) -> dict[str, Version]:
    """Return the Word files, PDFs and notebooks among these paths and objects, by object.

    Their text is for a person to read, and helps `audit` to find a study. No edit is judged by it.
    """
    paths = {oid: path for path, oid in files if is_document(path)}
    versions = {}
    for oid, kind, data in objects.read(list(paths), MAX_DOCUMENT_BYTES):
        if kind == HUGE:
            versions[oid] = Version(oid, None, "this document is too large to show as text")
        elif kind == b"blob" and not lfs_content(data):
            versions[oid] = Version(oid, *document_text(paths[oid], data))
    return versions


def bound_versions(
    objects: Objects, evidence: Evidence, manifest: Mapping[str, str]
) -> dict[str, Version]:
    """Return the files of a manifest, by path."""
    stored_as = bound_objects(objects, evidence, manifest)
    oids = {path: stored_as[digest] for path, digest in manifest.items() if digest in stored_as}
    documents = read_documents(objects, oids.items())
    others = read_versions(objects, [oid for path, oid in oids.items() if not is_document(path)])

    versions = {}
    for path, digest in manifest.items():
        stored = documents if is_document(path) else others
        found = stored.get(oids.get(path, ""), Version(digest, None))
        versions[path] = found._replace(digest=digest)
    return versions


def bound_objects(
    objects: Objects, evidence: Evidence, manifest: Mapping[str, str]
) -> dict[str, str]:
    """Return the object that holds each file of a manifest, by its digest.

    Only content with the bound digest is taken, whatever a tag or a commit holds.
    """
    trees = list(evidence.files.values())
    for run in evidence.runs:  # What an earlier analysis wrote may be in no tagged commit.
        if manifest.items() & run.receipt.outputs.items():
            trees.append(evidence.history.files_at(run.commit))

    candidates = set()
    for files in trees:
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
