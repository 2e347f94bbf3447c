"""Prints the study's table as CSV. The data are SYNTHETIC: no network was trained."""

import csv
import random
import sys
from itertools import product

BENCHMARKS = ("hbar", "scan", "cogs", "pcfg-set")
CHANCE_OF_ESCAPE = {0: 0.02, 0.015: 0.2, 0.02: 0.8, 0.025: 1, 0.03: 1, 0.5: 1}  # by penalty
# Each run has a benchmark, an architecture, a penalty and the index of its seed.
RUNS = [
    *product(BENCHMARKS, ["transformer-2l"], CHANCE_OF_ESCAPE, range(30)),
    *product(BENCHMARKS, ["transformer-4l", "gru"], [0, 0.025, 0.5], range(10)),
]
# The cells that differ in the runs that went wrong, by the run's position in RUNS.
FAULTS = {
    200: {"loss": "NaN", "accuracy": "NaN"},
    333: {"stalled_steps": 640},
    801: {"crashed": "true", "loss": "", "accuracy": ""},
}

draw = random.Random(20260823).random


def train(benchmark: str, architecture: str, penalty: float, seed_index: int) -> dict:
    """Return the row of one run."""
    escaped = draw() < CHANCE_OF_ESCAPE[penalty]
    accuracy = 0.94 + 0.05 * draw() if escaped else 0.25 + 0.2 * draw()
    row = {
        "benchmark": benchmark,
        "architecture": architecture,
        "lambda": penalty,
        "seed_index": seed_index,
        "seed": seed_index * 42 + 7,
        "crashed": "false",
        "checksum_ok": "true",
        "stalled_steps": int(200 * draw()),
        "loss": f"{0.01 + 0.04 * draw():.4f}",
        "accuracy": f"{accuracy:.4f}",
        "accuracy_at_1000": "",
        "accuracy_late_onset": "",
    }
    is_branched = benchmark == "hbar" and architecture == "transformer-2l" and penalty == 0
    if is_branched:
        row["accuracy_at_1000"] = f"{accuracy * 0.9:.4f}"
        row["accuracy_late_onset"] = f"{0.897 + 0.09 * draw():.4f}"
    return row


def main() -> None:
    rows = [train(*run) for run in RUNS]
    for position, cells in FAULTS.items():
        rows[position].update(cells)
    table = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    table.writeheader()
    table.writerows(rows)


if __name__ == "__main__":
    main()
