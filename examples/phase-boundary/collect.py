"""Prints the study's table as CSV. The data are SYNTHETIC: no network was trained."""

import csv
import random
import sys
from itertools import product

BENCHMARKS = ("hbar", "scan", "cogs", "pcfg-set")
CHANCE_OF_ESCAPE = {0: 0.02, 0.015: 0.2, 0.02: 0.8, 0.025: 1, 0.03: 1, 0.5: 1}
RUNS = [
    *product(BENCHMARKS, ["transformer-2l"], CHANCE_OF_ESCAPE, range(30)),
    *product(BENCHMARKS, ["transformer-4l", "gru"], [0, 0.025, 0.5], range(10)),
]
FAULTS = {
    200: {"loss": "NaN", "accuracy": "NaN"},
    333: {"stalled_steps": 640},
    801: {"crashed": "true", "loss": "", "accuracy": ""},
}


def main() -> None:
    draw = random.Random(20260823).random
    rows = []
    for number, (benchmark, architecture, penalty, index) in enumerate(RUNS):
        accuracy = 0.94 + 0.05 * draw() if draw() < CHANCE_OF_ESCAPE[penalty] else 0.25 + 0.2 * draw()
        branched = (benchmark, architecture, penalty) == ("hbar", "transformer-2l", 0)
        row = {"benchmark": benchmark, "architecture": architecture, "lambda": penalty, "seed_index": index}
        row |= {"seed": index * 42 + 7, "crashed": "false", "checksum_ok": "true", "stalled_steps": int(200 * draw())}
        row |= {"loss": f"{0.01 + 0.04 * draw():.4f}", "accuracy": f"{accuracy:.4f}"}
        row["accuracy_at_1000"] = f"{accuracy * 0.9:.4f}" if branched else ""
        row["accuracy_late_onset"] = f"{0.897 + 0.09 * draw():.4f}" if branched else ""
        rows.append(row | FAULTS.get(number, {}))
    table = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    table.writeheader()
    table.writerows(rows)


if __name__ == "__main__":
    main()
