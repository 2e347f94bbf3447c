"""A line on the terminal that says what is taking long, and for how long."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

_SECONDS_BETWEEN_DRAWS = 0.1


class Ticker:
    """Shows each step of `prereg.progress`, once the steps together have taken a while."""

    QUIET_SECONDS = 0.5

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._spent = 0.0
        self._is_showing = False

    @contextmanager
    def showing(self, words: str) -> Iterator[None]:
        """Show the words while the block runs, and leave the line empty."""
        if self._is_showing:  # The step is part of another.
            yield
            return
        self._is_showing = True
        began = time.monotonic() - self._spent
        is_done = threading.Event()
        # A thread draws, since the step may be waiting for git.
        drawer = threading.Thread(target=self._draw, args=(words, began, is_done), daemon=True)
        drawer.start()
        try:
            yield
        finally:
            is_done.set()
            drawer.join()
            self._is_showing = False
            self._spent = time.monotonic() - began

    def _draw(self, words: str, began: float, is_done: threading.Event) -> None:
        line = ""
        while not is_done.wait(_SECONDS_BETWEEN_DRAWS):
            seconds = time.monotonic() - began
            if seconds >= self.QUIET_SECONDS:
                line = f"{words} ({seconds:.1f} s)"
                self._write(f"\r{line}")
        if line:
            self._write(f"\r{' ' * len(line)}\r")

    def _write(self, text: str) -> None:
        with suppress(OSError):  # The terminal may have gone.
            self._stream.write(text)
            self._stream.flush()
