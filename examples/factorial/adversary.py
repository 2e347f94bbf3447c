"""Runs the plan on tables whose answers are known, and fails if an answer is wrong.

The tables are SYNTHETIC, and are not the study's data.
It imports prereg. If you installed that with pipx, see "Importing prereg" in docs/recipes.md.
"""

import json
import random
import sys
from pathlib import Path

from collect import COLUMNS, MODEL_A, MODEL_B, PANELS, cells

from prereg import TableError, plan, tables
from prereg.studyfile.parse import parse_study

STUDY_FILE = Path(__file__).with_name("factorial.prereg.toml")
STUDY = parse_study(STUDY_FILE.name, STUDY_FILE.read_bytes())
PLAN = plan.load(
    STUDY.plan, source=STUDY_FILE.read_text(), file=STUDY_FILE.name, blinding=STUDY.blinding
)
BOARD_OF_A = f"board_main_effect/{MODEL_A}"

Rows = list[dict[str, str]]


def results(rows: Rows) -> dict[str, dict]:
    """Return the plan's results for these rows, by their ids."""
    lines = [",".join([*COLUMNS, "board", "list"])]
    for row in rows:
        panels = ["visible" if shown else "masked" for shown in PANELS[row["condition"]]]
        lines.append(",".join([*row.values(), *panels]))
    table = tables.read("\n".join(lines).encode(), "fixture.csv")
    files = plan.run(PLAN, [table], title="Fixture", labels="open")
    return {result["id"]: result for result in json.loads(files["report.json"])["hypotheses"]}


def refusal(rows: Rows) -> str | None:
    """Return the code with which the plan refuses these rows, if it does."""
    try:
        results(rows)
    except TableError as error:
        return error.code
    return None


def noisy() -> Rows:
    """Return a table like the study's, with a seed of its own."""
    return list(cells(random.Random(0)))


def exact(board_first: float = 0.1, legal_first: float = 0.1) -> Rows:
    """Return a table without noise or failures, in which the board gains so much in each order."""
    gains = {"board-first": board_first, "legal-first": legal_first}
    rows = noisy()
    for row in rows:
        shows_board, _ = PANELS[row["condition"]]
        regret = 0.5 - gains[row["order"]] if shows_board else 0.5
        row.update(status="ok", regret=f"{regret:.3f}")
    return rows


def board_effect_after(**changes: str) -> dict:
    """Return the first model's board effect in an exact table, with one masked cell changed."""
    rows = exact()
    next(row for row in rows if row["condition"] == "neither").update(changes)
    return results(rows)[BOARD_OF_A]


def positive_main_effects() -> bool:
    found = results(noisy())
    return found[BOARD_OF_A]["label"] == found[f"list_main_effect/{MODEL_A}"]["label"] == "benefit"


def null_effect() -> bool:
    return results(noisy())[f"list_main_effect/{MODEL_B}"]["label"] == "null"


def adverse_effect() -> bool:
    return results(noisy())[f"board_main_effect/{MODEL_B}"]["label"] == "harm"


def interaction() -> bool:
    rows = exact()
    for row in rows:
        if row["condition"] == "board_and_list":
            row["regret"] = "0.35"
    found = results(rows)[f"interaction/{MODEL_A}"]
    return found["estimate"] == 0.05 and found["label"] == "positive"


def failed_action() -> bool:
    # The regret of 0.5 becomes 1 in one of 64 pairs, which adds 0.5 / 64 to the gain of 0.1.
    return board_effect_after(status="illegal", regret="")["estimate"] == 0.1078125


def provider_missing() -> bool:
    found = board_effect_after(status="provider_failure", regret="")
    return found["n"] == 15 and found["bounds"] == [0.0921875, 0.1078125]


def route_drift() -> bool:
    found = board_effect_after(route="fallback")
    _, by_route = found["subgroups"]
    return found["n"] == 16 and sum(route["n"] for route in by_route["estimates"]) == 15


def duplicated_row() -> bool:
    rows = noisy()
    return refusal([*rows, rows[0]]) == "duplicate-cell"


def incomplete_grid() -> bool:
    return refusal(noisy()[1:]) == "missing-cell"


def one_cluster() -> bool:
    return refusal([row | {"game": "game-1"} for row in noisy()]) == "single-cluster"


def material_reversal() -> bool:
    large, _ = results(exact(0.02, -0.04))[BOARD_OF_A]["subgroups"]
    small, _ = results(exact(0.001, -0.04))[BOARD_OF_A]["subgroups"]
    return large["material_reversal"] and not small["material_reversal"]


CHECKS = (
    positive_main_effects,
    null_effect,
    adverse_effect,
    interaction,
    failed_action,
    provider_missing,
    route_drift,
    duplicated_row,
    incomplete_grid,
    one_cluster,
    material_reversal,
)


def main() -> None:
    failed = [check.__name__ for check in CHECKS if not check()]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")
    names = ", ".join(check.__name__ for check in CHECKS)
    print(f"{len(CHECKS)} checks passed on synthetic tables: {names}")


if __name__ == "__main__":
    main()
