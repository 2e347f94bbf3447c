"""Prints the study's table as CSV, or with `shown` that of the earlier run. The data are SYNTHETIC: no model ran."""

import csv
import random
import sys
from itertools import product

PLANNERS = ("north-2", "north-1", "east-2", "east-1", "south-1", "west-1")
FEATURES = ("cache", "docs", "explorer", "import", "sync")
CREWS = ("north_large", "north_small", "east_large", "east_medium", "east_small", "south_large", "west_large")
# Tasks filed and whether the session finished, for each attempt. The other sessions file 20 at the first attempt.
ATTEMPTS = {("west-1", "docs"): [(6, False), (20, True)], ("east-1", "sync"): [(8, True), (3, False)]}


def main(names: str) -> None:
    draw = random.Random(17 if names == "hidden" else 16).random
    hidden = names == "hidden"
    table = csv.writer(sys.stdout, lineterminator="\n")
    columns = ["names", "session", "planner", "feature", "attempt", "finished", "leaked", "task", "on_menu"]
    table.writerow([*columns, "crew" if hidden else "provider"])
    sessions = sorted(product(PLANNERS, FEATURES), key=lambda _: draw())
    for number, (planner, feature) in enumerate(sessions, 1):
        attempts = ATTEMPTS.get((planner, feature), [(20, True)]) if hidden else [(20, True)]
        for attempt, (tasks, finished) in enumerate(attempts, 1):
            for task in range(1, tasks + 1):
                drawn_to_names = not hidden and planner == "north-2" and draw() < 0.6
                on_menu = draw() > 0.01
                crew = CREWS[int(draw() * (2 if drawn_to_names else len(CREWS)))]
                session = [names, f"{'s' if hidden else 'e'}{number:02}", planner, feature, attempt, finished, False]
                table.writerow([*session, task, on_menu, crew if hidden else crew.partition("_")[0]])


if __name__ == "__main__":
    main("shown" if sys.argv[1:] == ["shown"] else "hidden")
