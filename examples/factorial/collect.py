"""Prints the study's table as CSV.

The data are SYNTHETIC: no model played and no engine judged a move.
"""

import csv
import os
import random
import sys
from collections.abc import Iterator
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
    MODEL_A: {"board-first": 0.16, "legal-first": -0.02},
    MODEL_B: {"board-first": 0.05, "legal-first": -0.05},
}
# The list helps the second model in every other game, and hinders it in the rest.
LIST_SWING = {MODEL_A: 0.0, MODEL_B: 0.04}
EXTRA_GAIN_OF_BOTH = {MODEL_A: 0.02, MODEL_B: 0.0}
# The statuses of the four trials of a model, position (counted from 0) and order, if any failed.
# They belong to no condition, or a status would give its row's condition away.
FAILURES = {
    (MODEL_A, 3, "legal-first"): ("illegal", "illegal", "wrong_action", "illegal"),
    (MODEL_A, 11, "legal-first"): ("ok", "provider_failure", "ok", "ok"),
    (MODEL_B, 6, "legal-first"): ("malformed", "refused", "malformed", "refused"),
    (MODEL_B, 14, "board-first"): ("ok", "ok", "provider_failure", "ok"),
}
NO_FAILURE = ("ok", "ok", "ok", "ok")


def gain(model: str, game: int, order: str, condition: str) -> float:
    """Return how much the condition's panels lower the model's regret."""
    shows_board, shows_list = PANELS[condition]
    total = 0.0
    if shows_board:
        total += BOARD_GAIN[model]
    if shows_list:
        total += LIST_GAIN[model][order]
        total += LIST_SWING[model] * (-1) ** game
    if shows_board and shows_list:
        total += EXTRA_GAIN_OF_BOTH[model]
    return total


def cells(chance: random.Random) -> Iterator[dict[str, str]]:
    """Yield the row of each cell."""
    for model, position, order in product((MODEL_A, MODEL_B), range(POSITIONS), ORDERS):
        game = position // 2 + 1
        difficulty = 0.40 + 0.20 * chance.random()
        # In a fixed order, the rows would give their conditions away.
        conditions = sorted(PANELS, key=lambda _: chance.random())
        statuses = FAILURES.get((model, position, order), NO_FAILURE)
        for condition, status in zip(conditions, statuses, strict=True):
            noise = 0.08 * (chance.random() - 0.5)
            regret = difficulty - gain(model, game, order, condition) + noise
            yield {
                "model": model,
                "game": f"game-{game}",
                "position": f"position-{position + 1:02}",
                "order": order,
                "condition": condition,
                "route": "fallback" if position % 5 == 2 else "direct",
                "status": status,
                "regret": f"{regret:.3f}" if status == "ok" else "",
            }


def main() -> None:
    # A seed in this frozen file would let anyone replay the assignment. So the system supplies one,
    # unless a test sets SYNTHETIC_SEED.
    chance = random.Random(os.environ.get("SYNTHETIC_SEED"))
    table = csv.DictWriter(sys.stdout, COLUMNS, lineterminator="\n")
    table.writeheader()
    table.writerows(cells(chance))


if __name__ == "__main__":
    main()
