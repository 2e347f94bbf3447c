"""How far the evidence on a study goes."""

from typing import Literal, NamedTuple

# "proved" by the evidence, "stated" by the authors, or "no": not so, or nothing speaks for it.
Level = Literal["proved", "stated", "no"]


class Assurance(NamedTuple):
    """What a reader can rely on, whatever the verdict."""

    order: Level = "no"  # the freeze precedes every outcome in the history
    time: Level = "no"  # the frozen protocol existed by a certain time
    after_freeze: Level = "no"  # the data were collected after the freeze
    all_runs: Level = "no"  # every run of the collection is on record
    blind: Level = "no"  # the conditions stayed hidden until the analysis was sealed
    results: Level = "no"  # the results are those that the registered analysis gives


class Answer(NamedTuple):
    """One entry of the assurance, with a sentence that says what it means here, and why."""

    level: Level
    reason: str
