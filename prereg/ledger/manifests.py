"""Manifests, in the form that `sha256sum -c` reads."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping

from prereg.git.process import decode, encode

MAX_MANIFEST_BYTES = 2**27
_LINE = re.compile(r"(\\?)([0-9a-f]{64})  (.+)")
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}
_TRANSLATION = str.maketrans(_ESCAPES)
_OUTSIDE = re.compile(r"/\.{0,2}/|\0")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write_manifest(digests: Mapping[str, str]) -> bytes:
    lines = []
    for path in sorted(digests, key=encode):
        escaped = path.translate(_TRANSLATION)
        lines.append(("" if escaped == path else "\\") + f"{digests[path]}  {escaped}\n")
    return encode("".join(lines))


def read_manifest(data: bytes) -> dict[str, str]:
    *lines, rest = decode(data).split("\n")
    if rest:
        raise ValueError("its last line is cut short")
    plain = {escaped: char for char, escaped in _ESCAPES.items()}
    digests = {}
    for number, line in enumerate(lines, 1):
        parsed = _LINE.fullmatch(line)
        if not parsed:
            raise ValueError(f"line {number} is not a digest and a path")
        path = (
            re.sub(r"\\[\\nr]", lambda found: plain[found[0]], parsed[3])
            if parsed[1]
            else parsed[3]
        )
        if path in digests or _OUTSIDE.search(f"/{path}/"):
            raise ValueError(f"line {number} repeats a path, or names one outside the repository")
        digests[path] = parsed[2]
    return digests
