"""The signed tag that vouches for a record."""

from __future__ import annotations

import re
from typing import NamedTuple

from prereg.git.process import decode, encode

_SIGNATURE = re.compile(
    rb"^-----BEGIN (?:SSH SIGNATURE|PGP SIGNATURE|PGP MESSAGE|SIGNED MESSAGE)-----$", re.MULTILINE
)


class TagObject(NamedTuple):
    name: str
    tagger: str
    fingerprint: str  # "" unless the message states exactly one
    payload: bytes
    signature: bytes


def tag_payload(name: str, commit: str, identity: str, summary: str, fingerprint: str) -> bytes:
    header = f"object {commit}\ntype commit\ntag {name}\ntagger {identity}\n"
    return encode(f"{header}\n{summary}\n\nPrereg-Fingerprint: {fingerprint}\n")


def read_tag(data: bytes) -> TagObject:
    start = max(
        (found.start() for found in _SIGNATURE.finditer(data)), default=len(data)
    )  # the last, as git has it
    header, _, message = decode(data[:start]).partition("\n\n")
    fields = dict(line.partition(" ")[::2] for line in reversed(header.split("\n")))
    stated = re.findall(r"^Prereg-Fingerprint: ([0-9a-f]{64})$", message, re.MULTILINE)
    tagger = fields.get("tagger", "").rsplit(" ", 2)[0]
    return TagObject(
        fields.get("tag", ""),
        tagger,
        stated[0] if len(stated) == 1 else "",
        data[:start],
        data[start:],
    )
