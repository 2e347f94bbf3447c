"""Checks what others vouch for: tag signatures, timestamp tokens and custodians' statements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from prereg.git.objects import Objects
from prereg.ledger import signatures, witnesses
from prereg.ledger.records import read_release
from prereg.ledger.roots import read_roots
from prereg.ledger.tags import read_tag
from prereg.model.evidence import Event, Trust
from prereg.model.history import Files
from prereg.model.ledger import UNBLIND, Release, ledger_path
from prereg.studyfile.key_text import public_keys

RELEASE_NAMESPACE = "prereg-release"
_MAX_STATEMENT_BYTES = 2**16


def with_signatures(
    objects: Objects, events: Sequence[Event], tag_objects: Mapping[str, bytes], trust: Trust
) -> list[Event]:
    """Return the events, each with the known keys that made its tag's signature."""
    keys = set(trust.known)
    keys.update(trust.pinned or ())
    for event in events:
        keys.update(event.record.signers)

    checked = []
    for event in events:
        if event.tag:
            signed = read_tag(tag_objects[event.tag.oid])
            check = partial(signatures.check, signed.payload, signed.signature, keys)
            signed_by, key_id = objects.session.once((event.tag.oid, frozenset(keys)), check)
            event = event._replace(tag=event.tag._replace(signed_by=signed_by, key_id=key_id))
        checked.append(event)
    return checked


def read_attestations(
    objects: Objects, events: Sequence[Event], ledger: Files
) -> tuple[dict[str, bytes], set[str]]:
    """Return the tokens and releases that the events have, by path, and the absent objects."""
    tokens = {}
    releases = {}
    for event in events:
        if event.tag:
            tokens.update({path: ledger[path].oid for path in _token_paths(event, ledger)})
        for path in _release_paths(event, ledger):
            releases[path] = ledger[path].oid
            releases[path + ".sig"] = ledger[path + ".sig"].oid

    blobs = objects.blobs(tokens.values(), witnesses.MAX_TOKEN_BYTES)
    blobs.update(objects.blobs(releases.values(), _MAX_STATEMENT_BYTES))
    wanted = tokens | releases
    files = {path: blobs[oid] for path, oid in wanted.items() if oid in blobs}
    return files, set(wanted.values()) - blobs.keys()


def with_tokens(
    event: Event,
    attestations: Mapping[str, bytes],
    tag_objects: Mapping[str, bytes],
    roots: Sequence[Path],
) -> Event:
    """Return the event with its timestamps, each checked against its tag and the trusted roots."""
    paths = _token_paths(event, attestations)
    if not paths or not event.tag:
        return event
    from prereg.ledger.tokens import check_token  # It loads the libraries for certificates.

    trusted = read_roots(roots)
    message = tag_objects[event.tag.oid]
    tokens = [check_token(path, attestations[path], message, trusted) for path in paths]
    return event._replace(tokens=tuple(tokens))


def signed_releases(
    events: Sequence[Event], attestations: Mapping[str, bytes]
) -> tuple[Release, ...]:
    """Return the statements attached to an unblinding that their custodians really signed."""
    releases = []
    for event in events:
        for path in _release_paths(event, attestations):
            release = signed_release(attestations[path], attestations[path + ".sig"])
            if release:
                releases.append(release)
    return tuple(releases)


def signed_release(statement: bytes, signature: bytes) -> Release | None:
    """Return the statement, if the custodian whom it names signed it."""
    try:
        release = read_release(statement)
        keys = public_keys(release.custodian)
        signers = signatures.check(statement, signature, keys, RELEASE_NAMESPACE).keys
    except ValueError:
        return None
    return release if signers and release.custodian in signers else None


def _token_paths(event: Event, files: Mapping[str, object]) -> list[str]:
    prefix = ledger_path(event.record.study, event.record.stem + ".")
    return [path for path in files if path.startswith(prefix) and path.endswith(".tsr")]


def _release_paths(event: Event, files: Mapping[str, object]) -> list[str]:
    """Return the statements that an unblinding attaches, and that are there with a signature."""
    if event.kind != UNBLIND:
        return []
    paths = []
    for name in event.record.attachments:
        path = ledger_path(event.record.study, name)
        if name.startswith("releases/") and path in files and path + ".sig" in files:
            paths.append(path)
    return paths
