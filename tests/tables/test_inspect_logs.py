"""Logs that the real Inspect writes with its mock model, and archives that are not as it writes."""

import io
import json
import os
import shutil
import subprocess
import zipfile

import pytest
from prereg import tables
from prereg.model.errors import TableError

TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

@task
def quiz():
    samples = [Sample(id=n, input="Q", target="Default" if n == 2 else "zz") for n in (10, 2)]
    return Task(dataset=samples, scorer=includes(), epochs=2)
"""
HEADER = {"eval": {"task": "quiz", "model": "lab/big", "run_id": "r"}}


@pytest.mark.slow
@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_a_real_log(tmp_path, log_format):
    inspect = os.environ.get("PREREG_TEST_INSPECT") or shutil.which("inspect")
    if not inspect:
        pytest.skip("needs Inspect")
    (tmp_path / "quiz.py").write_text(TASK)
    options = ["--model", "mockllm/model", "--log-format", log_format, "--display", "none"]
    subprocess.run([inspect, "eval", "quiz.py", *options], cwd=tmp_path, check=True)
    (log,) = (tmp_path / "logs").iterdir()

    for name in (log.name, "-"):
        table = tables.read(log.read_bytes(), name, expect=["eval.model"])
        assert table.text("id") == ["2", "10", "2", "10"]
        assert table.text("epoch") == ["1", "1", "2", "2"]
        assert table.text("scores.includes.value") == ["C", "I", "C", "I"]
        assert table.text("eval.model") == ["mockllm/model"] * 4
        assert not any("mockllm" in column for column in table.columns)

    masked = table.changed({"eval.model": list("ABCD")})
    for name in ("a.jsonl", "a.csv"):
        back = tables.read(tables.write(masked, name, tells=lambda text: "mock" in text), name)
        assert back.text("eval.model") == list("ABCD")
        assert back.text("eval.task") == ["quiz"] * 4
        assert back.text("status") == ["success"] * 4


def archive(*members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        for name, value in members:
            zipped.writestr(name, json.dumps(value))
    return file.getvalue()


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_unfinished_log_with_a_sample_that_ran_twice():
    data = archive(
        ("_journal/start.json", HEADER),
        ("samples/a_epoch_1.json", {"id": "a", "epoch": 1, "x": 1}),
        ("samples/a_epoch_1.json", {"id": "a", "epoch": 1, "x": 2, "events": ["secret"]}),
    )
    table = tables.read(data, "a.eval", expect=["status"])
    assert (table.text("x"), table.text("status")) == (["2"], ["started"])
    assert table.where(0) == 'a.eval, sample "a", epoch 1'
    assert not table.has("events")
    assert "secret" in table.surroundings()
    with pytest.raises(TableError, match="cannot be written") as caught:
        tables.write(table, "b.eval")
    assert ".jsonl" in caught.value.hint


@pytest.mark.parametrize(
    "data",
    [
        b"text",
        archive(("header.json", HEADER))[:-9],
        archive(("other.json", {})),
        archive(("header.json", {})),
        archive(("header.json", HEADER), ("samples/1.json", [])),
    ],
    ids=range(5),
)
def test_anything_else_is_refused(data):
    with pytest.raises(TableError, match="is not a log of Inspect"):
        tables.read(data, "a.eval")
