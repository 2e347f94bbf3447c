"""Patterns that take columns from a path."""

import pytest
from prereg.model.patterns import Patterns
from prereg.studyfile import plan_outline


@pytest.mark.parametrize(
    ("pattern", "path", "values"),
    [
        ("logs/{model}/*.jsonl", "study/Logs/Org__GPT/a.jsonl", {"model": "Org__GPT"}),
        ("logs/{model}/", "study/logs/a/deep/b.csv", {"model": "a"}),
        ("**/{model}/s_{task}_*.jsonl", "study/x/y/m/s_arc_easy_2026-03.jsonl", {"model": "m", "task": "arc_easy"}),
        ("../{model}-{task}.csv", "a-b-c.csv", {"model": "a-b", "task": "c"}),
        ("{other}/{model}.csv", "study/{other}/[a].csv", {"model": "[a]"}),
        ("{other}/{model}.csv", "study/x/a.csv", {}),
        ("run{model}.csv", "study/run.csv", {}),
    ],
)
def test_values_in_a_path(pattern, path, values):
    patterns = Patterns([pattern], "study", ignore_case=True, columns=["model", "task"])
    assert patterns.values_in(path) == values
    assert patterns.matches(path) == bool(values)


def test_columns_from_the_path_and_outer_columns_belong_to_the_key():
    columns = {"model": "text", "site": "text", "id": {"inside": "site"}}
    plan = {"files": ["{model}/*.csv"], "columns": columns, "design": {"unique": "id"}}
    assert plan_outline.key(plan) == ("id", "model", "site")
    assert plan_outline.required_columns(plan) == ("site", "id")
