"""Hands an open file down to a child process, by a number that both can name.

On Windows a child inherits the system's handles, and not the descriptors that stand for them.
"""

from __future__ import annotations

import os
import sys

if sys.platform == "win32":
    import msvcrt


def handed_down(descriptor: int) -> int:
    """Let a child that starts with `close_fds=False` inherit a file, and return its number."""
    os.set_inheritable(descriptor, True)
    if sys.platform == "win32":
        return msvcrt.get_osfhandle(descriptor)
    return descriptor


def inherited(number: int) -> int:
    """Return a descriptor for reading the file that the parent handed down by this number."""
    if sys.platform == "win32":
        return msvcrt.open_osfhandle(number, os.O_RDONLY)
    return number
