"""Checks what others vouch for: tag signatures, timestamp tokens and custodians' statements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from prereg.evidence.ledgers import Ledger
from prereg.git.objects import Objects
from prereg.git.threads import side_by_side
from prereg.ledger import signatures, witnesses
from prereg.ledger.records import read_release
from prereg.ledger.tags import read_tag
from prereg.model.evidence import Event, Trust
from prereg.model.history import Files
from prereg.model.ledger import UNBLIND, Release, ledger_path
from prereg.studyfile.key_text import public_keys

RELEASE_NAMESPACE = "prereg-release"
_MAX_STATEMENT_BYTES = 2**16


def with_signatures(
    ledger: Ledger, tag_objects: Mapping[str, bytes], trust: Trust
) -> tuple[Event, ...]:
    keys = (
        {key for event in ledger.events for key in event.record.signers}
        | trust.known
        | (trust.pinned or set())
    )

    def checked(event: Event) -> Event:
        if not event.tag:
            return event
        tag = read_tag(tag_objects[event.tag.oid])
        signed_by, key_id = signatures.check(tag.payload, tag.signature, keys)
        return event._replace(tag=event.tag._replace(signed_by=signed_by, key_id=key_id))

    return tuple(side_by_side(checked, ledger.events))


def with_tokens(
    objects: Objects,
    event: Event,
    ledger: Files,
    tag_objects: Mapping[str, bytes],
    roots: Sequence[Path],
) -> Event:
    prefix = ledger_path(event.record.study, event.record.stem + ".")
    paths = {
        path: entry.oid
        for path, entry in ledger.items()
        if path.startswith(prefix) and path.endswith(".tsr")
    }
    if not paths or not event.tag:
        return event
    blobs, trusted = (
        objects.blobs(paths.values(), witnesses.MAX_TOKEN_BYTES),
        witnesses.read_roots(roots),
    )
    message = tag_objects[event.tag.oid]
    tokens = [
        witnesses.check_token(path, blobs[oid], message, trusted)
        for path, oid in paths.items()
        if oid in blobs
    ]
    return event._replace(tokens=tuple(tokens))


def signed_release(statement: bytes, signature: bytes) -> Release | None:
    try:
        release = read_release(statement)
        signed = signatures.check(
            statement, signature, public_keys(release.custodian), RELEASE_NAMESPACE
        ).keys
    except ValueError:
        return None
    return release if signed and release.custodian in signed else None


def signed_releases(objects: Objects, events: Sequence[Event], files: Files) -> tuple[Release, ...]:
    found = []
    for record in (event.record for event in events if event.record.event == UNBLIND):
        for name in record.attachments:
            path = ledger_path(record.study, name)
            if name.startswith("releases/") and path in files and path + ".sig" in files:
                oids = files[path].oid, files[path + ".sig"].oid
                blobs = objects.blobs(oids, _MAX_STATEMENT_BYTES)
                found.append(signed_release(*(blobs.get(oid, b"") for oid in oids)))
    return tuple(filter(None, found))
