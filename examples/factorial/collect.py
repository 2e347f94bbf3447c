"""Prints the study's table as CSV.

The data are SYNTHETIC: no model played and no engine judged a move.
"""

import csv
import random
import sys
from itertools import product

COLUMNS = ["model", "game", "position", "order", "condition", "route", "status", "regret"]
MODEL_A = "synthetic/model-a"
MODEL_B = "synthetic/model-b"
POSITIONS = 16
ORDERS = ("board-first", "legal-first")
# Whether each condition shows the board, and whether it shows the list of legal moves.
PANELS = {
    "neither": (False, False),
    "board_only": (True, False),
    "list_only": (False, True),
    "board_and_list": (True, True),
}
# How much each panel lowers regret. The second model's list effect changes sign with the order.
BOARD_GAIN = {MODEL_A: 0.12, MODEL_B: -0.10}
LIST_GAIN = {
    MODEL_A: {"board-first": 0.16, "legal-first": -0.01},
    MODEL_B: {"board-first": 0.05, "legal-first": -0.05},
}
EXTRA_GAIN_OF_BOTH = {MODEL_A: 0.02, MODEL_B: 0.0}
# The status of each trial that failed, by model, position (counted from 0), order and condition.
FAILURES = {
    (MODEL_A, 3, "board-first", "neither"): "illegal",
    (MODEL_A, 11, "legal-first", "list_only"): "provider_failure",
    (MODEL_B, 6, "legal-first", "board_only"): "malformed",
    (MODEL_B, 6, "legal-first", "board_and_list"): "refused",
    (MODEL_B, 14, "board-first", "neither"): "provider_failure",
}


def gain(model: str, order: str, condition: str) -> float:
    """Return how much the condition's panels lower the model's regret."""
    shows_board, shows_list = PANELS[condition]
    total = 0.0
    if shows_board:
        total += BOARD_GAIN[model]
    if shows_list:
        total += LIST_GAIN[model][order]
    if shows_board and shows_list:
        total += EXTRA_GAIN_OF_BOTH[model]
    return total


def main() -> None:
    draw = random.Random(20260807).random
    table = csv.DictWriter(sys.stdout, COLUMNS, lineterminator="\n")
    table.writeheader()
    for model, position, order in product((MODEL_A, MODEL_B), range(POSITIONS), ORDERS):
        difficulty = 0.40 + 0.20 * draw()
        # In a fixed order, the rows would give the codes away.
        conditions = sorted(PANELS, key=lambda _: draw())
        for condition in conditions:
            noise = 0.08 * (draw() - 0.5)
            regret = difficulty - gain(model, order, condition) + noise
            status = FAILURES.get((model, position, order, condition), "ok")
            row = {
                "model": model,
                "game": f"game-{position // 2 + 1}",
                "position": f"position-{position + 1:02}",
                "order": order,
                "condition": condition,
                "route": "fallback" if position % 5 == 2 else "direct",
                "status": status,
                "regret": f"{regret:.3f}" if status == "ok" else "",
            }
            table.writerow(row)


if __name__ == "__main__":
    main()
