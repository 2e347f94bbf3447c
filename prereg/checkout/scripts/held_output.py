"""Holds back what a command prints during a look, until that look is on record.

Otherwise a run that prints its result and then fails, is interrupted or is refused its commit
would be a look without a receipt.
"""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from prereg.model.errors import AnalysisFailed

STDERR = 2  # A command's output goes there, which leaves standard output to prereg's own.


@contextmanager
def held_output(*, is_look: bool) -> Iterator[int]:
    """Yield a file descriptor for standard output, which is shown once the block has succeeded."""
    if not is_look:
        yield STDERR
        return
    with tempfile.TemporaryFile(buffering=0) as held:
        try:
            yield held.fileno()
        except AnalysisFailed as error:
            if os.fstat(held.fileno()).st_size:
                error.hint += "; its standard output is not shown, since it may hold the result"
            raise
        held.seek(0)
        with os.fdopen(STDERR, "wb", closefd=False) as shown:
            shutil.copyfileobj(held, shown)
