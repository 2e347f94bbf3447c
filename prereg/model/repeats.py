"""Which of a study's rows count, where some were collected twice or under an earlier protocol."""

from typing import NamedTuple


class Repeats(NamedTuple):
    """The rows that the retry rule sets aside, and those that predate a change to frozen code."""

    set_aside: int = 0  # the rows that came after an attempt that had succeeded
    changed: tuple[str, ...] = ()  # what an amendment changed once rows had been collected
    counting_from_before: int = 0  # the rows of the sample that were collected before that change
    set_aside_from_after: int = 0  # the rows that were collected after it, and are set aside
