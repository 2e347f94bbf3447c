"""Lets work that can take long say what it is doing. Only the command line listens."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

Listener = Callable[[str], AbstractContextManager[object]]
listener: ContextVar[Listener] = ContextVar("listener", default=nullcontext)


def step(words: str) -> AbstractContextManager[object]:
    """Return a block during which these words may be shown. It must print nothing itself."""
    return listener.get()(words)
