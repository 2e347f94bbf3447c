"""Prints the study's table as CSV. The data are SYNTHETIC: no model played and no engine judged a move."""

import csv
import random
import sys
from itertools import product

CONDITIONS = {"neither": (0, 0), "board_only": (1, 0), "list_only": (0, 1), "board_and_list": (1, 1)}
ORDERS = ("board-first", "legal-first")
A, B = "synthetic/model-a", "synthetic/model-b"
# How much each panel lowers regret, in each order. The second model's list effect changes sign with the order.
BOARD = {A: (0.12, 0.12), B: (-0.10, -0.10)}
LIST = {A: (0.16, -0.01), B: (0.05, -0.05)}
BOTH = {A: 0.02, B: 0.0}
FAILURES = {
    (A, 3, 0, "neither"): "illegal",
    (A, 11, 1, "list_only"): "provider_failure",
    (B, 6, 1, "board_only"): "malformed",
    (B, 6, 1, "board_and_list"): "refused",
    (B, 14, 0, "neither"): "provider_failure",
}


def main() -> None:
    draw = random.Random(20260807).random
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["model", "game", "position", "order", "condition", "route", "status", "regret"])
    for model, position, order in product((A, B), range(16), (0, 1)):
        difficulty = 0.40 + 0.20 * draw()
        route = "fallback" if position % 5 == 2 else "direct"
        for condition in sorted(CONDITIONS, key=lambda _: draw()):  # in a fixed order, rows would give the codes away
            board, legal = CONDITIONS[condition]
            gain = board * BOARD[model][order] + legal * LIST[model][order] + board * legal * BOTH[model]
            regret = f"{difficulty - gain + 0.08 * (draw() - 0.5):.3f}"
            status = FAILURES.get((model, position, order, condition), "ok")
            place = [f"game-{position // 2 + 1}", f"position-{position + 1:02}", ORDERS[order]]
            table.writerow([model, *place, condition, route, status, regret if status == "ok" else ""])


if __name__ == "__main__":
    main()
