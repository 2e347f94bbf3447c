"""Writes and reads the signed tag that vouches for a record."""

from __future__ import annotations

import re
from typing import NamedTuple

from prereg.git.process import decode, encode

_SIGNATURE_START = re.compile(
    rb"^-----BEGIN (?:SSH SIGNATURE|PGP SIGNATURE|PGP MESSAGE|SIGNED MESSAGE)-----$", re.MULTILINE
)
_TAGGER_TIME = re.compile(r"> ([0-9]{1,18}) [+-][0-9]+$")
_FINGERPRINT_LINE = re.compile(r"^Prereg-Fingerprint: ([0-9a-f]{64})$", re.MULTILINE)


class TagObject(NamedTuple):
    name: str
    tagger: str  # the name and address, without the time
    time: int  # as the tagger states it; 0 if it is malformed
    fingerprint: str  # "" unless the message states exactly one
    payload: bytes  # everything that the signature covers
    signature: bytes


def tag_payload(name: str, commit: str, identity: str, summary: str, fingerprint: str) -> bytes:
    """Return a tag object that lacks only its signature, which is then appended to it."""
    header = f"object {commit}\ntype commit\ntag {name}\ntagger {identity}\n"
    return encode(f"{header}\n{summary}\n\nPrereg-Fingerprint: {fingerprint}\n")


def read_tag(data: bytes) -> TagObject:
    """Split a tag object into its parts. The signature is not checked here."""
    signature_start = len(data)
    for marker in _SIGNATURE_START.finditer(data):
        signature_start = marker.start()  # Git takes the last one too.
    payload = data[:signature_start]
    header, _, message = decode(payload).partition("\n\n")
    fingerprints = _FINGERPRINT_LINE.findall(message)
    tagger_line = _header_field(header, "tagger")
    tagger, *_time_and_zone = tagger_line.rsplit(" ", 2)
    time = _TAGGER_TIME.search(tagger_line)
    return TagObject(
        name=_header_field(header, "tag"),
        tagger=tagger,
        time=int(time[1]) if time else 0,
        fingerprint=fingerprints[0] if len(fingerprints) == 1 else "",
        payload=payload,
        signature=data[signature_start:],
    )


def _header_field(header: str, name: str) -> str:
    """Return the value on the first line that has this name, or "" if no line has."""
    for line in header.split("\n"):
        key, _, value = line.partition(" ")
        if key == name:
            return value
    return ""
