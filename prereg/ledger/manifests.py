"""Writes and reads manifests, in the form that `sha256sum -c` checks."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping

from prereg.git.process import decode, encode

MAX_MANIFEST_BYTES = 2**27
# As in sha256sum, a line begins with a backslash if its path holds an escape.
_LINE = re.compile(r"(?P<escaped>\\?)(?P<digest>[0-9a-f]{64})  (?P<path>.+)")
_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r"})
_UNESCAPES = {r"\\": "\\", r"\n": "\n", r"\r": "\r"}
_UNSAFE_PART = re.compile(r"/\.{0,2}/|\0")  # an empty name, ".", "..", or a NUL


def sha256(data: bytes) -> str:
    """Return the SHA-256 digest in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def write_manifest(digests: Mapping[str, str]) -> bytes:
    """Return the manifest of these paths and digests, sorted by the bytes of each path."""
    lines = []
    for path in sorted(digests, key=encode):
        escaped = path.translate(_ESCAPES)
        marker = "" if escaped == path else "\\"
        lines.append(f"{marker}{digests[path]}  {escaped}\n")
    return encode("".join(lines))


def read_manifest(data: bytes) -> dict[str, str]:
    """Return the digest of each path in a manifest. Raise ValueError if it is malformed."""
    *lines, unfinished = decode(data).split("\n")
    if unfinished:
        raise ValueError("its last line is cut short")
    digests = {}
    for number, line in enumerate(lines, 1):
        parsed = _LINE.fullmatch(line)
        if not parsed:
            raise ValueError(f"line {number} is not a digest and a path")
        path = parsed["path"]
        if parsed["escaped"]:
            path = re.sub(r"\\[\\nr]", lambda escape: _UNESCAPES[escape[0]], path)
        if path in digests or _UNSAFE_PART.search(f"/{path}/"):
            raise ValueError(f"line {number} repeats a path, or names one outside the repository")
        digests[path] = parsed["digest"]
    return digests
