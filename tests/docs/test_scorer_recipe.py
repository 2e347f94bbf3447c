"""The manual's comparison of two prompts, and its way to mend a scorer, with the real Inspect."""

import json

import pytest
from tests.support.docs import blocks, commands
from tests.support.people import needs
from tests.support.runs import audited

PAGE = "docs/evaluations.md"
TASK = """\
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.solver import solver
from scoring import final

@task
def quiz(prompt="direct"):
    return Task(json_dataset("items.jsonl"), solver=pretend(prompt), scorer=final())

@solver
def pretend(prompt):
    async def solve(state, generate):
        text = state.target.text if state.sample_id < 8 else "0"
        if prompt == "steps" and state.sample_id >= 8:
            text = state.target.text + "."
        state.output = ModelOutput.from_content("mockllm/model", text)
        return state
    return solve
"""
SCORER = """\
from inspect_ai.scorer import Score, accuracy, scorer

@scorer(metrics=[accuracy()])
def final():
    async def score(state, target):
        return Score(value="C" if state.output.completion == target.text else "I")
    return score
"""


@pytest.mark.slow
@needs("inspect")
def test_scoring_again_gives_the_mended_result_beside_the_first(repo):
    items = "".join(json.dumps({"id": n, "input": "?", "target": str(n + 1)}) + "\n" for n in range(20))
    study = blocks(PAGE, "toml", "Comparing prompts")[0]
    files = {"PROTOCOL.md": "Steps help.\n", "task.py": TASK, "scoring.py": SCORER, "items.jsonl": items}
    repo.write({"s1.prereg.toml": study, **files})
    repo.prereg("hooks", "install")
    for command in commands(PAGE, "Comparing prompts"):
        repo.run("sh", "-c", command)

    repo.write({"scoring.py": SCORER.replace("completion ==", 'completion.rstrip(".") ==')})
    for command in commands(PAGE, "A bug in the scorer"):
        repo.run("sh", "-ec", command)
    repo.prereg("seal")

    report = audited(repo)
    (result,) = report.results
    assert (report.verdict, report.data.cells_changed) == ("deviated", 12)
    assert (result.estimate, result.before_corrections.estimate) == (0.6, 0)
    assert "collected before" not in report.headline
