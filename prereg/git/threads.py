"""Work that mostly waits for another program, or hashes, done side by side."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like `map`. Importing `concurrent.futures` would cost a small audit more than this saves."""
    pending = list(enumerate(items))[::-1]
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def drain() -> None:
        while not failures:
            try:
                position, item = pending.pop()
            except IndexError:
                return
            try:
                results[position] = work(item)
            except BaseException as failure:
                failures.append(failure)

    others = [
        threading.Thread(target=drain, daemon=True)
        for _ in range(min(len(pending), os.cpu_count() or 1, 8) - 1)
    ]
    for thread in others:
        thread.start()
    drain()
    for thread in others:
        thread.join()
    if failures:
        raise failures[0]
    return [results[position] for position in range(len(results))]


def both(first: Callable[[], Item], second: Callable[[], Result]) -> tuple[Item, Result]:
    done: list[Any] = side_by_side(lambda work: work(), (first, second))
    return done[0], done[1]
