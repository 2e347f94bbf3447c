"""Finds a run's rows again where a rebase has taken away the version that the run committed.

    base --- ours        two clones each append to one file
    base --- theirs --- ours'     after the rebase, no commit has the file as our run left it

The end of a run states the size and the digest of what it added, so those bytes can be found.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from itertools import chain

from prereg.git.objects import Objects
from prereg.model.run_files import DELIMITED, Output, first_line

_MOST_BYTES_HASHED = 2**30  # for one version


def restored(
    objects: Objects, outputs: Mapping[str, Output], oid: str, later: bytes
) -> bytes | None:
    """Return the rows of an absent version, if a later one has all that its runs added.

    `outputs` are those of all runs, by the objects that they made.
    """
    steps: list[Output] = []
    base = None
    while base is None:
        output = outputs.get(oid)
        if not output or not output.added or len(steps) > len(outputs):
            return None
        steps.append(output)
        oid = output.before
        if oid:
            base = objects.blobs([oid]).get(oid)
        else:
            base = first_line(later) if output.path.lower().endswith(DELIMITED) else b""

    pieces = [base if not base or base.endswith(b"\n") else base + b"\n"]
    position = 0
    budget = _MOST_BYTES_HASHED
    for output in reversed(steps):
        line_ends = (match.end() for match in re.compile(b"\n").finditer(later, position))
        for start in chain([position], line_ends):
            budget -= output.added_size + 1
            piece = later[start : start + output.added_size]
            if budget < 0 or hashlib.sha256(piece).hexdigest() == output.added:
                break
        else:
            return None
        if budget < 0:
            return None
        pieces.append(piece)
        position = start + len(piece)
    return b"".join(pieces)
