"""A lock that the system releases when its last holder dies.

The filelock library takes a fifth of the time that `run` and `allocate` may add just to load, so
it serves only where there is no `flock`: on Windows, and on some clusters' file systems.
"""

from __future__ import annotations

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl


@contextmanager
def locked(file: Path, *, waits: bool) -> Iterator[tuple[int, ...]]:
    """Hold the lock of a file. Unless it `waits`, raise BlockingIOError if another holds it.

    Yield the descriptors by which a child goes on holding it if this process is killed.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        if _took_flock(stream, waits=waits):
            try:
                yield (stream.fileno(),)
            finally:
                fcntl.flock(stream, fcntl.LOCK_UN)
            return

    from filelock import FileLock, Timeout

    lock = FileLock(file.with_name(f"{file.name}.portable"))
    try:
        lock.acquire(blocking=waits)
    except Timeout:
        raise BlockingIOError from None
    try:
        yield ()
    finally:
        lock.release()


def _took_flock(stream: BinaryIO, *, waits: bool) -> bool:
    if sys.platform == "win32":
        return False
    try:
        fcntl.flock(stream, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno != errno.ENOSYS:
            raise
        return False
    return True
