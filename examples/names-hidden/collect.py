"""Prints a table as CSV. The data are SYNTHETIC: no model ran.

collect.py run FOLDER   under `prereg with-mapping`: writes each session's menu, and prints the
                        tasks with their labels
collect.py              tasks with the crews' names, as if every menu listed them in order
collect.py shown        the earlier run

It imports prereg. If you installed that with pipx, see "Importing prereg" in docs/recipes.md.
"""

import csv
import os
import random
import sys
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from statistics import mean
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
OTHER_CREWS = CREWS[2:]
LABELS = ("crew-a", "crew-b", "crew-c", "crew-d", "crew-e", "crew-f", "crew-g")
COMPLEXITIES = ("simple", "moderate", "hard")
REASONS = (
    "It suits this kind of work.",
    "I trust my own provider.",
    "It is cheap and quick.",
    "To spread the load.",
    "It was next.",
)
TASKS = 20
# How many tasks of each feature went to north while the names were shown.
EARLIER_TO_NORTH = {
    "north-2": (17, 16, 17, 16, 8),
    "north-1": (7, 6, 7, 6, 6),
    "east-2": (8, 7, 9, 8, 4),
    "east-1": (7, 9, 8, 8, 4),
    "south-1": (9, 8, 7, 8, 4),
    "west-1": (8, 8, 9, 8, 4),
}


class Attempt(NamedTuple):
    tasks: int
    finished: bool


class Session(NamedTuple):
    number: int
    planner: str
    feature: str


USUAL_ATTEMPTS = [Attempt(tasks=TASKS, finished=True)]
# With names hidden, these planners needed a second attempt at these features.
REPEATED_ATTEMPTS = {
    ("west-1", "docs"): [Attempt(tasks=6, finished=False), Attempt(tasks=TASKS, finished=True)],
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


def shuffled(items: Iterable, chance: random.Random) -> list:
    """Return the items in a random order, which a seed fixes in every version of Python."""
    return sorted(items, key=lambda _: chance.random())


def sessions() -> Iterator[Session]:
    """Yield a session for each planner and feature. Their numbers are no secret."""
    pairs = shuffled(product(PLANNERS, FEATURES), random.Random(17))
    for number, (planner, feature) in enumerate(pairs, start=1):
        yield Session(number, planner, feature)


def task_row(session: Session, task: int) -> dict:
    """Return the row of a task that went as planned with names hidden, without its crew."""
    return {
        "names": "hidden",
        "session": f"s{session.number:02}",
        "planner": session.planner,
        "feature": session.feature,
        "attempt": 1,
        "finished": True,
        "leaked": False,
        "task": task,
        "complexity": COMPLEXITIES[task % len(COMPLEXITIES)],
        "on_menu": True,
    }


def earlier_run() -> Iterator[dict]:
    """Yield the tasks of the run with names shown, which recorded only each crew's provider."""
    chance = random.Random(16)
    for session in sessions():
        to_north = EARLIER_TO_NORTH[session.planner][FEATURES.index(session.feature)]
        crews = shuffled(NORTH_CREWS * TASKS, chance)[:to_north]
        crews += shuffled(OTHER_CREWS * TASKS, chance)[to_north:TASKS]
        for task, crew in enumerate(shuffled(crews, chance), start=1):
            row = task_row(session, task)
            row["names"] = "shown"
            row["session"] = f"e{session.number:02}"
            row["provider"] = provider_of(crew)
            yield row


def hidden_tasks(chance: random.Random) -> Iterator[dict]:
    """Yield the tasks of planners that spread them evenly, with the true name of each crew."""
    for session in sessions():
        attempts = REPEATED_ATTEMPTS.get((session.planner, session.feature), USUAL_ATTEMPTS)
        for number, attempt in enumerate(attempts, start=1):
            crews = shuffled(CREWS * 3, chance)[: attempt.tasks]
            for task, crew in enumerate(crews, start=1):
                row = task_row(session, task)
                row["attempt"] = number
                row["finished"] = attempt.finished
                row["on_menu"] = (session.number * TASKS + task) % 97 != 0
                row["crew"] = crew
                row["reason"] = REASONS[(session.number + task) % len(REASONS)]
                yield row


def share_for_north(rows: list[dict], planners: tuple[str, ...]) -> float:
    """Return the share of these planners' valid tasks that went to north."""
    valid = [row for row in rows if row["finished"] and row["on_menu"]]
    return mean(row["crew"] in NORTH_CREWS for row in valid if row["planner"] in planners)


def hidden_run(chance: random.Random) -> list[dict]:
    """Return a run in which north-2 is not ahead by luck, so that the demo always ends alike."""
    while True:
        rows = list(hidden_tasks(chance))
        lead = share_for_north(rows, PLANNERS[:1]) - share_for_north(rows, PLANNERS[2:])
        if lead < -0.005:
            return rows


def add_labels(rows: list[dict], menus: Path) -> None:
    """Write each session's menu, and put its labels in place of the crews' names."""
    mapping = prereg.mapping()
    for session in sorted({row["session"] for row in rows}):
        labels = {crew: mapping.code(crew, stratum=session) for crew in CREWS}
        write_menu(menus / session, labels)
    for row in rows:
        row["crew"] = mapping.code(row["crew"], stratum=row["session"])
        row["menu_position"] = LABELS.index(row["crew"]) + 1


def main() -> None:
    # A seed in this frozen file would let anyone replay the crews, and so read off the mappings.
    # So the system supplies one, unless a test sets SYNTHETIC_SEED.
    chance = random.Random(os.environ.get("SYNTHETIC_SEED"))
    match sys.argv[1:]:
        case ["shown"]:
            rows = list(earlier_run())
        case ["run", folder]:
            rows = hidden_run(chance)
            add_labels(rows, menus=Path(folder))
        case []:
            rows = hidden_run(chance)
            for row in rows:
                row["menu_position"] = CREWS.index(row["crew"]) + 1
        case _:
            sys.exit(__doc__)
    table = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    table.writeheader()
    table.writerows(rows)


if __name__ == "__main__":
    main()
