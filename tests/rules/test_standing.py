"""Answers of the rules that no audit of a study asks for."""

from types import SimpleNamespace

import pytest
from prereg.rules.order import worst_position
from prereg.rules.standing import standing_after


@pytest.mark.parametrize(
    ("labels", "inputs", "state"),
    [("open", "now", "current"), ("open", "before", "other-inputs"), ("dummy", "now", "other-labels")],
)
def test_a_run_is_current_only_with_todays_labels_and_inputs(labels, inputs, state):
    assert standing_after([]).state_of(SimpleNamespace(labels=labels, inputs=inputs), "now") == state


def test_no_commits_have_no_worst_position():
    assert worst_position(None, []) is None
