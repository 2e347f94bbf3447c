"""A lock that the system releases when its last holder dies.

The filelock library takes a fifth of the time that `run` and `allocate` may add just to load, so
it serves only where there is no `flock`: on Windows, and on some clusters' file systems. On those
the lock is a file that names its holder, and only the holder's own host can see that it has died.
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

_NO_LOCKS_HERE = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
_SECONDS_TO_WAIT = 600  # for a lock that is only a file, whose holder may have died elsewhere
_MAY_BE_STALE = "a command holds this lock; delete the file if none is running on any machine"


@contextmanager
def locked(file: Path, *, waits: bool) -> Iterator[tuple[int, ...]]:
    """Hold the lock of a file. Unless it `waits`, raise BlockingIOError if another holds it.

    Yield the descriptors by which a child goes on holding it if this process is killed.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        if sys.platform != "win32" and _took_flock(stream, waits=waits):
            try:
                yield (stream.fileno(),)
            finally:
                fcntl.flock(stream, fcntl.LOCK_UN)
            return

    with _locked_by_library(file.with_name(f"{file.name}.portable"), waits=waits):
        yield ()


def _took_flock(stream: BinaryIO, *, waits: bool) -> bool:
    """Take the lock and return True, or return False if the file system has no locks."""
    if sys.platform != "win32":
        try:
            fcntl.flock(stream, fcntl.LOCK_EX if waits else fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except OSError as error:
            if error.errno not in _NO_LOCKS_HERE:
                raise
    return False


@contextmanager
def _locked_by_library(file: Path, *, waits: bool) -> Iterator[None]:
    from filelock import FileLock, SoftFileLock, Timeout

    is_native = sys.platform == "win32"
    lock = FileLock(file) if is_native else SoftFileLock(file)
    patience = -1 if is_native else _SECONDS_TO_WAIT
    try:
        lock.acquire(timeout=patience if waits else 0)
    except Timeout:
        if is_native:
            raise BlockingIOError from None
        raise BlockingIOError(errno.EAGAIN, _MAY_BE_STALE, str(file)) from None
    try:
        yield
    finally:
        lock.release()
