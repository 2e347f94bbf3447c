"""Enrols the participants FIRST to LAST with `prereg allocate`, and enters their visits.

The data are SYNTHETIC: nobody was enrolled and nothing was measured.
"""

import random
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

TABLE = Path("results/visits.csv")
HEADER = "participant,site,arm,baseline,week12"
EFFECT = {"usual_care": 0, "exercise": -18}
# With the people of this seed, no assignment crosses the threshold of the interim look.
SEED = 86
LEAVES_EARLY = "P17"
# The demo corrects this entry, whose last two digits were swapped.
MISTYPED_BASELINES = {"P03": 154}


class Participant(NamedTuple):
    """A person, with the pressure that they would have at week 12 under usual care."""

    id: str
    site: str
    baseline: int
    untreated: int


def participant(number: int) -> Participant:
    """Return the same person for the same number, whatever arm they will get."""
    chance = random.Random(f"{SEED}/{number}")
    baseline = 135 + round(30 * chance.random())
    change = round(18 * (chance.random() - 0.5))
    site = "north" if number % 2 else "south"
    return Participant(f"P{number:02}", site, baseline, baseline + change)


def allocate(person: Participant) -> str:
    """Return the person's arm, which is on record before anyone sees it."""
    command = ["prereg", "allocate", person.id, "--stratum", f"site={person.site}"]
    return subprocess.check_output(command, text=True).strip()


def enter(person: Participant, arm: str) -> None:
    """Add the person's row to the table."""
    if not TABLE.exists():
        TABLE.parent.mkdir(exist_ok=True)
        TABLE.write_text(f"{HEADER}\n")
    baseline = MISTYPED_BASELINES.get(person.id, person.baseline)
    week12 = person.untreated + EFFECT[arm]
    with TABLE.open("a") as table:
        print(person.id, person.site, arm, baseline, week12, sep=",", file=table)


def main() -> None:
    first, last = map(int, sys.argv[1:])
    for number in range(first, last + 1):
        person = participant(number)
        arm = allocate(person)
        if person.id != LEAVES_EARLY:
            enter(person, arm)


if __name__ == "__main__":
    main()
