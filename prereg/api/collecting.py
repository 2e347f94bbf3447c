"""What a collection script asks for: the mapping and the seed."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path

from prereg.api.shared import PathLike, typed_errors
from prereg.blinding.mapping import Key, read_key
from prereg.collection.seeds import SEED_VARIABLE, named_seed
from prereg.git.descriptors import inherited
from prereg.model.errors import Refused, UsageError

_DESCRIPTOR_VARIABLE = "PREREG_MAPPING_FD"


@cache
@typed_errors()
def mapping() -> Key:
    """Return the mapping that `prereg with-mapping` handed to this script.

    `mapping().code("control")` gives a code, and `mapping().condition(code)` gives its meaning.
    """
    if not os.environ.get(_DESCRIPTOR_VARIABLE, "").isdigit():
        raise UsageError(
            "no mapping was handed to this script", "run it as `prereg with-mapping -- COMMAND`"
        )
    descriptor = inherited(int(os.environ.pop(_DESCRIPTOR_VARIABLE)))
    with os.fdopen(descriptor, "rb") as pipe:
        data = pipe.read()
    if not data:
        raise UsageError(
            "another process has read the mapping, which comes only once", "read it in one script"
        )
    return read_key(data)


def seed(name: str = "", *, study: str | None = None, path: PathLike | None = None) -> int:
    """Return a number below 2**32 that follows from the study's seed and from `name`.

    Give each purpose its own name, as in `random.Random(prereg.seed("items"))`. In a script that
    prereg runs, the seed comes from $PREREG_SEED. Elsewhere it comes from the checkout, and this
    waits for the beacon's round if need be.
    """
    handed = handed_seed(study) if path is None else None
    return named_seed(handed or seed_in_checkout(study, path or "."), name)


def handed_seed(study: str | None) -> str | None:
    """Return the seed that prereg gave this script, or None if it is to come from the checkout."""
    if study not in (None, os.environ.get("PREREG_STUDY")):
        return None
    handed = os.environ.get(SEED_VARIABLE, "")
    if handed and not re.fullmatch("[0-9a-f]{64}", handed):
        message = f"${SEED_VARIABLE} does not hold a study's seed"
        raise UsageError(message, "unset it; prereg sets it for the commands that it runs")
    if not handed and "PREREG_REPO" in os.environ:  # This is a copy, in which nothing commits.
        message = "the study has no seed yet"
        raise Refused(message, "once it is frozen, run `prereg seed`", code="beacon-unavailable")
    return handed or None


@typed_errors()
def seed_in_checkout(study: str | None, path: PathLike, *, offline: bool = False) -> str:
    """Return the seed of a study in a checkout, as 64 hexadecimal digits."""
    # A script that is handed its seed need not load these.
    from prereg.checkout.seed import study_seed
    from prereg.checkout.workspace import Workspace
    from prereg.git.repository import Repository

    workspace = Workspace(Repository(Path(path)), study, offline=offline)
    return study_seed(workspace, workspace.inspect())
