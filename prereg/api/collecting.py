"""The mapping, for a collection script that `prereg with-mapping` runs."""

from __future__ import annotations

import os
from functools import cache

from prereg.api.shared import typed_errors
from prereg.blinding.mapping import Key, read_key
from prereg.model.errors import UsageError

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
    descriptor = int(os.environ.pop(_DESCRIPTOR_VARIABLE))
    with os.fdopen(descriptor, "rb") as pipe:
        data = pipe.read()
    if not data:
        raise UsageError(
            "another process has read the mapping, which comes only once", "read it in one script"
        )
    return read_key(data)
