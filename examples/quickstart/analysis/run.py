"""The same script runs twice: on dummy labels before the seal, and on true ones after it."""

import csv
import os
import random
from pathlib import Path

SHUFFLES = 2000

teams = {}
for file in sorted(Path("results").glob("*.csv")):
    for row in csv.DictReader(file.read_text().splitlines()):
        signs, minutes = teams.setdefault(row["team"], ([], []))
        signs.append(1 if row["condition"] == "checklist" else -1)
        minutes.append(round(10 * float(row["minutes"])))


def contrast(arrange):
    """In tenths of a minute, so that ties are exact."""
    return sum(sign * time for signs, times in teams.values() for sign, time in zip(arrange(signs), times, strict=True))


observed, shuffler = contrast(list), random.Random(1)
as_low = sum(contrast(lambda signs: shuffler.sample(signs, len(signs))) <= observed for _ in range(SHUFFLES))
per_arm = sum(len(signs) for signs, _ in teams.values()) / 2
Path(os.environ["PREREG_OUT"], "result.txt").write_text(
    f"Synthetic data. Checklist minus control: {observed / 10 / per_arm:+.2f} minutes, "
    f"p = {(as_low + 1) / (SHUFFLES + 1):.4f}\n"
)
