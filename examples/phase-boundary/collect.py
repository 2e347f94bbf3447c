"""Prints the study's table as CSV. The data are SYNTHETIC: no network was trained."""

import csv
import random
import sys
from itertools import product
from typing import NamedTuple

BENCHMARKS = ("hbar", "scan", "cogs", "pcfg-set")
SMALL = "transformer-2l"
MATRIX_PENALTIES = (0, 0.015, 0.02, 0.025, 0.03, 0.5)
FURTHER_PENALTIES = (0.01, 0.018, 0.022, 0.028, 0.05, 0.1)
BRANCH_POINTS = (250, 500, 1000, 1500, 2000, 3000)
SEEDS = range(30)
# By penalty. With a larger one, every run escapes.
CHANCE_OF_ESCAPE = {0: 0.02, 0.01: 0.05, 0.015: 0.2, 0.018: 0.5, 0.02: 0.8, 0.022: 0.9}
# About how many steps a run that escapes takes to master each operator.
LATENCIES = {"latency_fixed": 400, "latency_mult": 550, "latency_add": 700}


class Run(NamedTuple):
    kind: str
    onset: int
    benchmark: str
    architecture: str
    penalty: float
    seed_index: int


RUNS = [
    *product(["standard"], [0], BENCHMARKS, [SMALL], MATRIX_PENALTIES, SEEDS),
    *product(["standard"], [0], ["hbar"], [SMALL], FURTHER_PENALTIES, SEEDS),
    *product(["branch"], BRANCH_POINTS, ["hbar"], [SMALL], [0.05], SEEDS),
    *product(["extended"], [0], ["hbar"], [SMALL], [0], SEEDS),
    *product(["standard"], [0], BENCHMARKS, ["transformer-4l", "gru"], [0, 0.025, 0.5], range(10)),
]
# The cells that differ in the runs that went wrong, by the run's position in RUNS.
FAULTS = {
    200: {"loss": "NaN", "accuracy": "NaN"},
    333: {"stalled_steps": 640},
    1191: {"crashed": "true", "loss": "", "accuracy": ""},
}

# Nothing in this study is blinded, so its seed may be public.
draw = random.Random(20260823).random


def train(run: Run) -> dict:
    """Return the row of one run."""
    escaped = draw() < CHANCE_OF_ESCAPE.get(run.penalty, 1)
    accuracy = 0.94 + 0.05 * draw() if escaped else 0.25 + 0.2 * draw()
    row = {
        "run": run.kind,
        "onset": run.onset,
        "benchmark": run.benchmark,
        "architecture": run.architecture,
        "lambda": run.penalty,
        "seed_index": run.seed_index,
        "seed": run.seed_index * 42 + 7,
        "crashed": "false",
        "checksum_ok": "true",
        "stalled_steps": int(200 * draw()),
        "loss": f"{0.01 + 0.04 * draw():.4f}",
        "accuracy": f"{accuracy:.4f}",
        "accuracy_at_onset": "",
    }
    if run.kind == "branch":
        row["accuracy_at_onset"] = f"{0.25 + 0.2 * draw():.4f}"
    has_latencies = escaped and run.benchmark == "hbar"
    for column, steps in LATENCIES.items():
        row[column] = run.onset + steps + int(200 * draw()) if has_latencies else ""
    return row


def main() -> None:
    rows = [train(Run(*run)) for run in RUNS]
    for position, cells in FAULTS.items():
        rows[position].update(cells)
    table = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    table.writeheader()
    table.writerows(rows)


if __name__ == "__main__":
    main()
