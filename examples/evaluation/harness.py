"""Puts the drawn items to both models, and writes their scores.

The data are SYNTHETIC: no model is asked, and `--stage-outage` only feigns an outage.
"""

import csv
import os
import random
import sys
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

ACCURACY = {"synthetic/small": 0.25, "synthetic/large": 0.95}
REQUESTS_BEFORE_THE_OUTAGE = 50


def read_table(path: str) -> list[dict[str, str]]:
    """Return the rows of a CSV file."""
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def ask(model: str, item: dict[str, str], chance: random.Random) -> str:
    """Return a model's answer, which is right or off by ten."""
    if chance.random() < ACCURACY[model]:
        return item["answer"]
    return str(int(item["answer"]) + 10)


def main() -> None:
    run = os.environ["PREREG_RUN"]
    has_outage = "--stage-outage" in sys.argv
    # The time orders the attempts. With a number, the author could choose which came first.
    started = datetime.now(UTC).isoformat(timespec="microseconds")
    pool = {item["item"]: item for item in read_table("items.csv")}
    drawn = [row["item"] for row in read_table(os.environ["PREREG_ALLOCATION"])]
    chance = random.Random(os.environ["PREREG_SEED"] + run)

    # Each run has a file of its own, so that no run replaces what another wrote.
    scores = Path("results", f"{run}.csv")
    scores.parent.mkdir(exist_ok=True)
    unanswered = 0
    with scores.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["item", "model", "started", "correct"])
        for request, (name, model) in enumerate(product(drawn, ACCURACY)):
            if has_outage and request >= REQUESTS_BEFORE_THE_OUTAGE:
                unanswered += 1
                table.writerow([name, model, started, ""])
                continue
            is_correct = ask(model, pool[name], chance) == pool[name]["answer"]
            table.writerow([name, model, started, int(is_correct)])

    if unanswered:
        sys.exit(f"the provider is down: {unanswered} requests got no answer")
    print(f"both models answered {len(drawn)} items")


if __name__ == "__main__":
    main()
