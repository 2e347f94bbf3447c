"""The factorial example at any size, on synthetic data, and the same analysis in pandas and scipy.

As a script, it is that rival: it takes a table, and prints JSON.
"""

import json
import sys
from pathlib import Path

STUDY = Path(__file__).parents[2] / "examples/factorial/factorial.prereg.toml"
MODELS = ("synthetic/model-a", "synthetic/model-b")
ORDERS = ("board-first", "legal-first")
CONDITIONS = {"neither": (0, 0), "board_only": (1, 0), "list_only": (0, 1), "board_and_list": (1, 1)}
EFFECTS = {"board_main_effect": [0.5, -0.5, 0.5, -0.5], "list_main_effect": [0.5, 0.5, -0.5, -0.5]}


def shape(rows):
    """Positions and games. A position has 16 rows."""
    return rows // 16, min(rows // 32, 1000)


def make_table(rows):
    """CSV with true condition names. `rows` is a multiple of 16, from 256."""
    import random
    from itertools import product

    draw, (positions, games) = random.Random(rows).random, shape(rows)
    lines = ["model,game,position,order,condition,route,status,regret"]
    for model, position, order in product(MODELS, range(positions), ORDERS):
        start = f"{model},game-{position % games},position-{position},{order}"
        route = "fallback" if position % 5 == 2 else "direct"
        for condition, (board, legal) in CONDITIONS.items():
            chance, regret = draw(), 0.4 + 0.3 * draw() - board * (0.1 if model == MODELS[0] else -0.1) - legal * 0.002
            result = "illegal," if chance < 0.01 else "provider_failure," if chance < 0.02 else f"ok,{regret:.4f}"
            lines.append(f"{start},{condition},{route},{result}")
    return ("\n".join(lines) + "\n").encode()


def study_text(rows, *, blinded=True):
    """The example's study file for that table. Without blinding, the attributes are derived from the condition."""
    positions, games = shape(rows)
    text = STUDY.read_text().replace("count = 16 ", f"count = {positions} ").replace("count = 8,", f"count = {games},")
    text = text.replace("total = 256", f"total = {rows}")
    if blinded:
        return text
    text = text[: text.index("[blinding]")] + text[text.index("[plan]") :]
    return text.replace("[plan.columns]\n", f"[plan.columns]\ncondition = {json.dumps(list(CONDITIONS))}\n") + (
        "\n[plan.derived]\n"
        "board = \"if(condition in ['board_only', 'board_and_list'], 'visible', 'masked')\"\n"
        "list = \"if(condition in ['list_only', 'board_and_list'], 'visible', 'masked')\"\n"
    )


def with_plan(path):
    import tomllib

    from prereg import plan, tables

    table = tables.read(Path(path).read_bytes(), "results.csv")
    text = study_text(len(table), blinded=False)
    loaded = plan.load(tomllib.loads(text)["plan"], source=text, file=STUDY.name, blinding=None)
    report = json.loads(plan.run(loaded, [table], title="", labels="open")["report.json"])
    return {result["id"]: result for result in report["hypotheses"]}


def with_pandas(path):
    """Written for speed: one pivot, then resampling of cluster sums. It gives the interaction no interval."""
    import numpy as np
    import pandas as pd
    from scipy import stats

    labels = ["model", "game", "position", "order", "condition", "route", "status"]
    data = pd.read_csv(path, dtype=dict.fromkeys(labels, "category"))
    key = ["model", "position", "order", "condition"]
    assert len(data) == 16 * data.position.nunique() and not data.duplicated(key).any()
    assert set(data.condition.cat.categories) == set(CONDITIONS) and set(data.order.cat.categories) == set(ORDERS)
    assert ((data.status == "ok") == data.regret.between(0, 1)).all()
    assert (data.groupby("position", observed=True).game.nunique() == 1).all()
    data["scored"] = data.regret.where(data.status.isin(["ok", "provider_failure"]), 1.0)
    wide = data.set_index(key)[["regret", "scored"]].unstack(["order", "condition"])
    places = data.groupby(["model", "position"], observed=True)[["game", "route"]].first()
    columns, found = pd.MultiIndex.from_product([ORDERS, CONDITIONS]), {}
    for model in MODELS:
        measured, scored = (
            wide.loc[model][name][columns].to_numpy().reshape(-1, 2, 4) for name in ("regret", "scored")
        )
        complete = ~np.isnan(scored).any(axis=(1, 2))
        place = places.loc[model][complete]
        for name, weights in {**EFFECTS, "interaction": [-1, 1, 1, -1]}.items():
            weights = np.array(weights)
            by_order = scored[complete] @ weights
            effects = pd.Series(by_order.mean(axis=1), place.index)
            sums, sizes = effects.groupby(place.game, observed=True).agg(["sum", "size"]).to_numpy().T
            draws = np.inf if len(sums) <= 16 else 20_000
            options = {"permutation_type": "samples", "n_resamples": draws, "vectorized": True, "batch": 2000, "rng": 1}
            test = stats.permutation_test([sums], lambda x, axis: abs(x.sum(axis)), alternative="greater", **options)
            ends = [np.where(np.isnan(scored), (weights * side > 0) * 1.0, scored) @ weights for side in (-1, 1)]
            result = {"estimate": effects.mean(), "p": test.pvalue, "bounds": [end.mean() for end in ends]}
            result["success_only"] = np.nanmean((measured @ weights).mean(axis=1))
            if name in EFFECTS:
                options = {"paired": True, "n_resamples": 2000, "method": "percentile", "batch": 500, "rng": 1}
                drawn = stats.bootstrap([sums, sizes], lambda s, n, axis: s.sum(axis) / n.sum(axis), **options)
                result["interval"] = list(drawn.confidence_interval)
                means = scored[complete].mean(axis=(0, 1))
                result["simple_effects"] = (means[weights > 0] - means[weights < 0]).tolist()
                result["by_order"] = by_order.mean(axis=0).tolist()
                result["by_route"] = effects.groupby(place.route, observed=True).mean().tolist()
            found[f"{name}/{model}"] = result
    family, highest = sorted((name for name in found if "main" in name), key=lambda name: found[name]["p"]), 0
    for rank, name in enumerate(family):
        found[name]["adjusted_p"] = highest = min(1, max(highest, found[name]["p"] * (len(family) - rank)))
    return found


if __name__ == "__main__":
    print(json.dumps(with_pandas(sys.argv[1])))
