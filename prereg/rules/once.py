"""Spares the rules a second pass over a long history for what several of them ask."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

Subject = TypeVar("Subject")
Answer = TypeVar("Answer")


def once(question: Callable[[Subject], Answer]) -> Callable[[Subject], Answer]:
    """Keep a function's answer for as long as its timeline or case lives. Neither ever changes."""
    answers: WeakKeyDictionary[Subject, Answer] = WeakKeyDictionary()

    @wraps(question)
    def remembering(subject: Subject) -> Answer:
        if subject not in answers:
            answers[subject] = question(subject)
        return answers[subject]

    return remembering
