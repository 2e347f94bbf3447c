"""Prints a table as CSV. The data are SYNTHETIC: no model ran.

collect.py run FOLDER   under `prereg with-mapping`: writes each session's menu, and prints the tasks with their labels
collect.py              the same tasks with the crews' names, as the unblinded analysis sees them
collect.py shown        the earlier run
"""

import csv
import random
import sys
from itertools import product
from pathlib import Path

PLANNERS = ("north-2", "north-1", "east-2", "east-1", "south-1", "west-1")
FEATURES = ("cache", "docs", "explorer", "import", "sync")
CREWS = ("north_large", "north_small", "east_large", "east_medium", "east_small", "south_large", "west_large")
# Tasks filed and whether the session finished, for each attempt. The other sessions file 20 at the first attempt.
ATTEMPTS = {("west-1", "docs"): [(6, False), (20, True)], ("east-1", "sync"): [(8, True), (3, False)]}
REASONS = ("It suits this kind of work.", "It is cheap and quick.", "To spread the load.")


def write_menu(folder: Path, labels: dict[str, str]) -> None:
    """What the planner sees: the provider behind each label, and no model's name."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = sorted(f"{label}: runs a model by {crew.partition('_')[0]}\n" for crew, label in labels.items())
    (folder / "menu.txt").write_text("".join(lines))


def main(names: str, menus: Path | None = None) -> None:
    draw = random.Random(17 if names == "hidden" else 16).random
    hidden = names == "hidden"
    table = csv.writer(sys.stdout, lineterminator="\n")
    columns = ["names", "session", "planner", "feature", "attempt", "finished", "leaked", "task", "on_menu"]
    table.writerow([*columns, "crew" if hidden else "provider", *(["reason"] if menus else [])])
    sessions = sorted(product(PLANNERS, FEATURES), key=lambda _: draw())
    for number, (planner, feature) in enumerate(sessions, 1):
        labels = {crew: crew if hidden else crew.partition("_")[0] for crew in CREWS}
        if menus:
            import prereg

            labels = {crew: prereg.mapping().code(crew, stratum=f"s{number:02}") for crew in CREWS}
            write_menu(menus / f"s{number:02}", labels)
        attempts = ATTEMPTS.get((planner, feature), [(20, True)]) if hidden else [(20, True)]
        for attempt, (tasks, finished) in enumerate(attempts, 1):
            for task in range(1, tasks + 1):
                drawn_to_names = not hidden and planner == "north-2" and draw() < 0.6
                on_menu = draw() > 0.01
                crew = CREWS[int(draw() * (2 if drawn_to_names else len(CREWS)))]
                session = [names, f"{'s' if hidden else 'e'}{number:02}", planner, feature, attempt, finished, False]
                reason = [REASONS[(number + task) % len(REASONS)]] if menus else []
                table.writerow([*session, task, on_menu, labels[crew], *reason])


if __name__ == "__main__":
    main("shown" if sys.argv[1:] == ["shown"] else "hidden", Path(sys.argv[2]) if sys.argv[1:2] == ["run"] else None)
