"""The same script runs twice: on dummy labels before the seal, and on true ones after it."""

import csv
import os
import random
from collections import defaultdict
from pathlib import Path

SHUFFLES = 2000

# Each team's reviews. Times are in tenths of a minute, so that ties are exact.
conditions = defaultdict(list)
times = defaultdict(list)
for file in sorted(Path("results").glob("*.csv")):
    for row in csv.DictReader(file.read_text().splitlines()):
        conditions[row["team"]].append(row["condition"])
        times[row["team"]].append(round(10 * float(row["minutes"])))


def contrast(assigned):
    """Return the total time with the checklist minus that without, given each team's conditions."""
    total = 0
    for team in assigned:
        for condition, time in zip(assigned[team], times[team], strict=True):
            total += time if condition == "checklist" else -time
    return total


observed = contrast(conditions)

# The test shuffles the conditions within each team, and counts contrasts as low as the real one.
chance = random.Random(1)
as_low = 0
for _ in range(SHUFFLES):
    shuffled = {}
    for team, labels in conditions.items():
        shuffled[team] = chance.sample(labels, len(labels))
    if contrast(shuffled) <= observed:
        as_low += 1
p = (as_low + 1) / (SHUFFLES + 1)

reviews_per_arm = sum(map(len, times.values())) / 2
minutes = observed / 10 / reviews_per_arm
result = f"Synthetic data. Checklist minus control: {minutes:+.2f} minutes, p = {p:.4f}\n"
Path(os.environ["PREREG_OUT"], "result.txt").write_text(result)
