"""The logs of evaluation harnesses, from the freeze to a verified clone."""

import json
import random
import re

import prereg
import pytest
from tests.plan.support import ROOT, edited
from tests.support.people import needs

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/evaluations.md").read_text(encoding="utf-8")
(LM_EVAL,) = [block for block in re.findall(r"```toml\n(.*?)```", PAGE, re.S) if "{model}" in block]
SMALL = "results/org__small/samples_arc_easy_2026-03-01T09-30-00.123456.jsonl"
LARGE = "results/org__large/samples_arc_easy_2026-03-01T09-45-00.654321.jsonl"
ITEMS = 60


def scores(share):
    draw = random.Random(share)
    return [float(draw.random() < share) for _ in range(ITEMS)]


def samples(share):
    """The lines of `lm_eval --log_samples`, which do not name the model."""
    lines = []
    for number, score in enumerate(scores(share)):
        sample = {
            "doc_id": number,
            "doc": {"question": f"Question {number}?", "choices": {"text": ["a", "b"], "label": ["A", "B"]}},
            "target": "0",
            "arguments": {"gen_args_0": {"arg_0": f"Question {number}?", "arg_1": " a"}},
            "resps": [[["-1.5", "False"]], [["-2.5", "False"]]],
            "filtered_resps": [["-1.5", "False"], ["-2.5", "False"]],
            "filter": "none",
            "metrics": ["acc"],
            "doc_hash": f"{number:064x}",
            "acc": score,
        }
        lines.append(json.dumps(sample) + "\n")
    return "".join(lines)


def frozen(repo, head=""):
    text = head + edited(LM_EVAL, "count = 2376", f"count = {ITEMS}", "4752", str(2 * ITEMS))
    repo.commit({"arc.prereg.toml": text, "PROTOCOL.md": "# Protocol\n"})
    repo.prereg("freeze")


def collect(repo):
    summary = {"results/org__small/results_2026-03-01T09-30-00.123456.json": '{"results": {"arc_easy": {}}}'}
    repo.commit({SMALL: samples(0.4), LARGE: samples(0.8), **summary})


def verified(repo):
    return repo.json("verify", code=None)["studies"][0]


def codes(study):
    return {finding["code"] for finding in study["findings"]}


@pytest.mark.parametrize("head", ["", 'key = ["doc_id"]\n'])
def test_the_samples_of_lm_eval_reach_a_verified_clone(repo, other, head):
    frozen(repo, head)
    collect(repo)
    repo.commit({SMALL: None, "results/org__small/samples_arc_easy_renamed.jsonl": samples(0.4)})
    repo.prereg("analyze")
    repo.prereg("seal")
    study = verified(other("reviewer").clone(repo, repo.path.parent / "clone"))
    assert (study["verdict"], study["headline"]) == ("verified", "As registered.")
    assert study["results"][0]["estimate"] == pytest.approx((sum(scores(0.8)) - sum(scores(0.4))) / ITEMS)


def moved(path, model):
    return re.sub("org__[a-z]+", model, path)


@pytest.mark.parametrize(
    "change",
    [
        {SMALL: None, LARGE: None, moved(SMALL, "org__large"): samples(0.4), moved(LARGE, "org__small"): samples(0.8)},
        {SMALL: samples(0.8), LARGE: samples(0.4)},
        {SMALL: None, moved(SMALL, "org__other"): samples(0.4)},
    ],
    ids=["folders swapped", "contents swapped", "moved"],
)
def test_to_move_a_file_to_another_model_changes_the_data(repo, change):
    frozen(repo)
    collect(repo)
    repo.commit(change)
    study = verified(repo)
    assert codes(study) == {"outcome-rewritten"}
    assert study["data"]["cells_changed"] > 0


def test_a_pilot_of_one_model_is_found_among_the_outcomes(repo):
    repo.commit({"pilot/samples.jsonl": samples(0.4).replace('"none"', '"pilot"')})
    frozen(repo)
    collect(repo)
    repo.prereg("analyze", code=None)
    assert "outcome-existed-earlier" in codes(verified(repo))


TASK = """
import os
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import match
from inspect_ai.solver import solver

@solver
def answer():
    async def solve(state, generate):
        is_candidate = str(state.model).endswith("candidate")
        is_right = state.epoch <= (state.sample_id % 3 + 2 * is_candidate)

        def reply(*_):
            if os.environ.get("OUTAGE") and is_candidate and (state.sample_id, state.epoch) == (3, 4):
                raise RuntimeError("503: the provider is overloaded")
            output = ModelOutput.from_content("mockllm", "yes" if is_right else "no")
            output.usage = ModelUsage()  # Otherwise Inspect downloads a tokenizer to count with.
            return output

        state.output = await get_model(str(state.model), custom_outputs=reply, memoize=False).generate("?")
        return state
    return solve

@task
def quiz():
    return Task([Sample(f"Question {n}?", target="yes", id=n) for n in range(1, 10)], solver=answer(), scorer=match())
"""


def from_template(repo, name, *edits):
    prereg.init("study", path=repo.path, template=name)
    text = re.sub(r"witnesses = .*\n", "", repo.read("study.prereg.toml").replace("TODO: ", ""))
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    repo.commit({"study.prereg.toml": text, "PROTOCOL.md": "# Protocol\n"})


@needs("inspect")
@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_a_provider_error_and_a_retry_of_inspect_reach_a_verified_clone(repo, other, log_format):
    repo.commit({"task.py": TASK, ".gitignore": "__pycache__\n"})
    from_template(repo, "ml-eval", "provider/", "mockllm/", "count = 100", "count = 9", "total = 1000", "total = 90")
    repo.prereg("freeze")
    options = ["--display", "none", "--log-dir", "results"]
    run = ["task.py", "--epochs", "5", "--model", "mockllm/baseline,mockllm/candidate", "--log-format", log_format]
    repo.run("inspect", "eval", *run, *options, env={"OUTAGE": "1"}, code=None)
    repo.git("add", "results")
    repo.commit({})
    assert "run it again" in repo.prereg("analyze", code=None).output

    listing = repo.run("inspect", "log", "list", "--log-dir", "results", "--status", "error").stdout
    (failed,) = listing.split()
    repo.run("inspect", "eval-retry", failed, *options)
    repo.git("add", "results")
    repo.commit({})
    repo.prereg("analyze")
    repo.prereg("seal")

    study = verified(other("reviewer").clone(repo, repo.path.parent / "clone"))
    assert (study["verdict"], study["finished"], study["data"]["rows"]) == ("verified", True, 90)
    # The baseline is right in 0, 1 or 2 of an item's 5 epochs, and the candidate in 2 more.
    estimates = [result["estimate"] for result in study["results"]]
    assert estimates == pytest.approx([0.4, (0.9 + 1 + 1 - 0.6 - 0.9) / 3, 0.2, 0.6])
    replaced, never, repeated = json.loads(repo.read("report/final/report.json"))["exclusions"]
    assert (replaced["rows"] > 0, never["rows"], repeated["rows"] > 0) == (True, 0, True)
