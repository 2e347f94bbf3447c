"""The checkpoint changes no answer. PREREG_TEST_SEEDS=N tries more lives."""

import os
from unittest import mock

import pytest
from prereg.checkout import quick_gate
from prereg.checkout.gate import gate, require_open
from prereg.checkout.gate_report import with_results
from prereg.model.errors import Refused
from prereg.rules.verdict import judge
from tests.checkpoint.lives import KINDS, Life

SEEDS = range(int(os.environ.get("PREREG_TEST_SEEDS", "1")))
OWN_RISKS = {
    "pilot": [Life.copy_pilot_rows],
    "script": [Life.edit_environment, Life.look],
    "runs": [Life.spoil_ledger, Life.correct],
}


def answer(question):
    try:
        return question()
    except Refused as refusal:
        return refusal.message, refusal.code, refusal.findings


def whole_pass(workspace):
    case, study = gate(workspace, collecting=True)
    require_open(case)
    collection = case.evidence.collection
    return case.evidence.revision, study.text, case.evidence.beacon.seed, len(collection.runs), collection.masked


def whole_report(workspace):
    case = gate(workspace, collecting=True).case
    return with_results(workspace, case) if judge(case).data.looks else judge(case)


def quick_pass(workspace):
    passed = quick_gate.quick_gate(workspace)
    return passed.head, passed.study.text, passed.note.seed, passed.note.runs, passed.note.masked


def compare(life):
    """Asks with the checkpoint and without. Gives whether the gate opened."""
    workspace = life.study._workspace()
    whole = workspace.inspect()
    with mock.patch.object(workspace, "inspect", return_value=whole):
        expected_pass = answer(lambda: whole_pass(workspace))
        expected_report = answer(lambda: whole_report(workspace))

    if life.chance.random() < 0.7:  # Each must also find the note as it left it itself.
        assert answer(lambda: quick_pass(workspace)) == expected_pass
    assert answer(life.study.gate) == expected_report

    recalled = workspace.recall()
    assert (recalled.history, recalled.content, recalled.exposures) == (whole.history, whole.content, whole.exposures)
    assert list(recalled.history.commits) == list(whole.history.commits)
    assert judge(recalled) == judge(whole)

    glance = workspace.glance()
    assert (glance.standing.stage, glance.evidence.draw) == (whole.standing.stage, whole.evidence.draw)
    outcomes = {path: entry for path, entry in whole.evidence.current.items() if whole.evidence.is_outcome(path)}
    assert outcomes.items() <= glance.evidence.current.items() <= whole.evidence.current.items()
    return hasattr(expected_report, "verdict")


def live(life, unusual):
    for step in unusual:
        life.chance.choice(Life.ORDINARY)(life)
        compare(life)
        saved = life.saved()
        print(step.__name__)
        step(life)
        is_open = compare(life)
        if is_open:
            life.chance.choice(Life.ORDINARY)(life)
            is_open = compare(life)
        if not is_open or step is Life.make_shallow or life.chance.random() < 0.6:
            life.restore(saved)
            compare(life)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_whatever_happens_the_answers_are_those_of_the_whole_history(repo, kind, seed):
    life = Life(repo, kind, f"{kind} {seed}")
    count = len(Life.UNUSUAL) if kind == "blinded" or len(SEEDS) > 1 else 6
    live(life, [*life.chance.sample(Life.UNUSUAL, count), *OWN_RISKS.get(kind, ())])
