"""A refusal or a note names its true cause."""

import pytest
from prereg.model.errors import StudyFileError
from tests.plan.models.support import fitted, plan_text
from tests.plan.support import load

COLUMNS = {"arm": '["a", "b"]', "x": '"number"', "y": '"number"', "b": '"boolean"'}


def weights(size):
    return {"contrast.arm.a": -size, "contrast.arm.b": size}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"outcome": "y", "test": "rank", **weights(2)}, "the weights 1 and -1"),
        ({"outcome": "b", "test": "proportion", **weights(2)}, "the weights 1 and -1"),
        ({"outcome": "y", "test": "correlation", "with": "x", "null": 5}, "is a correlation, so"),
        ({"model": "linear", "formula": "y ~ x + I(!b)", "term": "x"}, "write `not` for !"),
        ({"model": "linear", "formula": "y ~ x + I(b & x > 1)", "term": "x"}, "write `and` for &"),
    ],
)
def test_a_refusal_names_its_cause(keys, words):
    with pytest.raises(StudyFileError, match=words):
        load(plan_text(COLUMNS, **keys))


def test_a_significant_rank_estimate_of_0_is_explained():
    ratings = [2] * 25 + [3] * 70 + [4] * 5 + [2] * 5 + [3] * 70 + [4] * 25
    result = fitted({"arm": ["a"] * 100 + ["b"] * 100, "y": ratings}, outcome="y", test="rank", **weights(1))
    assert (result["estimate"], result["label"]) == (0, "positive")
    assert "the ranks give the direction" in result["note"]
