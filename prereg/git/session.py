"""What one piece of work asks git only once, and the programs that it keeps running."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class Session:
    """Values that are made once. It holds no ref and no file, since those change under us."""

    def __init__(self) -> None:
        self.cleanup = ExitStack()
        self.users = 0
        self._values: dict[Hashable, Any] = {}

    def once(self, name: Hashable, make: Callable[[], _Value]) -> _Value:
        """Return the value of this name, which is made when it is first asked for."""
        if name not in self._values:
            self._values[name] = make()
        value: _Value = self._values[name]
        return value

    def forget(self, name: Hashable) -> None:
        """Drop a value, so that it is made again."""
        self._values.pop(name, None)


class Sessions:
    """The open sessions of one repository. Each thread and each forked process has its own."""

    def __init__(self) -> None:
        self._open: dict[tuple[int, int], Session] = {}

    def current(self) -> Session | None:
        """Return the caller's open session, or None if there is none."""
        return self._open.get(_caller())

    @contextmanager
    def joined(self) -> Iterator[Session]:
        """Give the caller's open session, or a new one. It ends when its last user leaves."""
        caller = _caller()
        session = self._open.setdefault(caller, Session())
        session.users += 1
        try:
            yield session
        finally:
            session.users -= 1
            if not session.users:
                del self._open[caller]
                session.cleanup.close()


def _caller() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()
