"""Prints a table as CSV. The data are SYNTHETIC: no model ran.

collect.py run FOLDER   under `prereg with-mapping`: writes each session's menu, and prints the
                        tasks with their labels
collect.py              the same tasks with the crews' names, as the unblinded analysis sees them
collect.py shown        the earlier run
"""

import csv
import random
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import prereg

PLANNERS = ("north-2", "north-1", "east-2", "east-1", "south-1", "west-1")
FEATURES = ("cache", "docs", "explorer", "import", "sync")
CREWS = (
    "north_large",
    "north_small",
    "east_large",
    "east_medium",
    "east_small",
    "south_large",
    "west_large",
)
NORTH_CREWS = CREWS[:2]
REASONS = ("It suits this kind of work.", "It is cheap and quick.", "To spread the load.")


class Attempt(NamedTuple):
    tasks: int
    finished: bool


class Session(NamedTuple):
    number: int
    planner: str
    feature: str


USUAL_ATTEMPTS = [Attempt(tasks=20, finished=True)]
# With names hidden, these planners needed a second attempt at these features.
REPEATED_ATTEMPTS = {
    ("west-1", "docs"): [Attempt(tasks=6, finished=False), Attempt(tasks=20, finished=True)],
    ("east-1", "sync"): [Attempt(tasks=8, finished=True), Attempt(tasks=3, finished=False)],
}


def provider_of(crew: str) -> str:
    return crew.partition("_")[0]


def write_menu(folder: Path, labels: dict[str, str]) -> None:
    """Write what the planner sees: the provider behind each label, and no model's name."""
    lines = []
    for crew, label in labels.items():
        lines.append(f"{label}: runs a model by {provider_of(crew)}\n")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "menu.txt").write_text("".join(sorted(lines)))


def tasks_of(session: Session, hidden: bool, chance: random.Random) -> Iterator[dict]:
    """Yield a row for each task that the session files, with the true name of its crew."""
    attempts = USUAL_ATTEMPTS
    if hidden:
        attempts = REPEATED_ATTEMPTS.get((session.planner, session.feature), USUAL_ATTEMPTS)
    prefix = "s" if hidden else "e"
    # While it could see their names, one planner favoured the crews of its own provider.
    is_partial = not hidden and session.planner == "north-2"
    for attempt_number, attempt in enumerate(attempts, start=1):
        for task in range(1, attempt.tasks + 1):
            crews = CREWS
            if is_partial and chance.random() < 0.6:
                crews = NORTH_CREWS
            on_menu = chance.random() > 0.01
            crew = crews[int(chance.random() * len(crews))]
            yield {
                "names": "hidden" if hidden else "shown",
                "session": f"{prefix}{session.number:02}",
                "planner": session.planner,
                "feature": session.feature,
                "attempt": attempt_number,
                "finished": attempt.finished,
                "leaked": False,
                "task": task,
                "on_menu": on_menu,
                "crew": crew,
            }


def sessions_in_order(chance: random.Random) -> Iterator[Session]:
    """Yield a session for each planner and feature, in a random order."""
    pairs = sorted(product(PLANNERS, FEATURES), key=lambda _: chance.random())
    for number, (planner, feature) in enumerate(pairs, start=1):
        yield Session(number, planner, feature)


def earlier_run() -> Iterator[dict]:
    """Yield the tasks of the run with names shown, which recorded only each crew's provider."""
    chance = random.Random(16)
    for session in sessions_in_order(chance):
        for row in tasks_of(session, hidden=False, chance=chance):
            row["provider"] = provider_of(row.pop("crew"))
            yield row


def hidden_run(menus: Path | None) -> Iterator[dict]:
    """Yield the tasks of the run with names hidden. With `menus`, crews go by their labels."""
    chance = random.Random(17)
    for session in sessions_in_order(chance):
        rows = tasks_of(session, hidden=True, chance=chance)
        if menus is None:
            yield from rows
            continue
        stratum = f"s{session.number:02}"
        labels = {crew: prereg.mapping().code(crew, stratum=stratum) for crew in CREWS}
        write_menu(menus / stratum, labels)
        for row in rows:
            row["crew"] = labels[row["crew"]]
            row["reason"] = REASONS[(session.number + row["task"]) % len(REASONS)]
            yield row


def main() -> None:
    match sys.argv[1:]:
        case ["shown"]:
            rows = list(earlier_run())
        case ["run", folder]:
            rows = list(hidden_run(menus=Path(folder)))
        case []:
            rows = list(hidden_run(menus=None))
        case _:
            sys.exit(__doc__)
    table = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    table.writeheader()
    table.writerows(rows)


if __name__ == "__main__":
    main()
