"""Reports of the examples. A change to a number or label in a golden file needs a new convention id."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from prereg import plan, tables
from prereg.blinding.dummy_labels import with_dummy_labels
from prereg.studyfile.parse import parse_study
from tests.plan.support import EXAMPLES, ROOT, TWO_ARMS, collected, csv, edited, load, problems, results, run, study

GOLDEN = Path(__file__).parent / "golden"


def outputs(name):
    preflight = json.dumps(plan.run_preflight(load(study(name)), effect=0.5, simulations=3).as_dict(), indent=1)
    return {**run(study(name), *collected(name)), "preflight.json": preflight.encode() + b"\n"}


@pytest.mark.parametrize("name", EXAMPLES)
def test_golden(name):
    for file, content in outputs(name).items():
        assert content == (GOLDEN / f"{name}.{file}").read_bytes().replace(b"\r\n", b"\n")


def test_golden_without_cpu_features():
    features = np._core._multiarray_umath.__cpu_dispatch__ if hasattr(np, "_core") else []
    environment = {**os.environ, "NPY_DISABLE_CPU_FEATURES": " ".join(features), "PYTHONHASHSEED": "7"}
    code = "from tests.plan.test_reports import *\nfor name in EXAMPLES: test_golden(name)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=environment).returncode == 0


@pytest.mark.parametrize("name", EXAMPLES)
def test_order_of_rows_and_files_changes_no_byte(name):
    draw, files = random.Random(6), []
    for data in collected(name):
        header, *rows = data.splitlines()
        draw.shuffle(rows)
        files += ["\n".join([header, *rows[start::3]]) for start in range(3)]
    draw.shuffle(files)
    text = study(name).replace("exact_up_to = 16", "exact_up_to = 4")
    assert run(text, *files) == run(text, *collected(name))


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_are_sound(name):
    assert parse_study(f"{EXAMPLES[name]}.prereg.toml", study(name).encode()).plan
    assert plan.check(None, {"PROTOCOL.md": (ROOT / "examples" / name / "PROTOCOL.md").read_text()}) == []
    assert problems(study(name), "error") == []
    reported = {result["hypothesis"] for result in results(study(name), *collected(name)).values()}
    assert reported == set(load(study(name)).hypotheses)


def test_the_factorial_example_disagrees_with_itself():
    found = list(results(study("factorial"), *collected("factorial")).values())[:4]
    assert [result["label"] for result in found] == ["benefit", "harm", "benefit", "null"]
    by_order = [result["subgroups"][0] for result in found[2:]]
    assert all(split["estimates"][0]["estimate"] > 0 > split["estimates"][1]["estimate"] for split in by_order)
    assert [split["material_reversal"] for split in by_order] == [False, True]
    assert all(result["bounds"][0] < result["bounds"][1] for result in found)


def test_the_earlier_run_is_what_its_script_prints():
    script = ROOT / "examples/names-hidden/collect.py"
    assert subprocess.check_output([sys.executable, script, "shown"], text=True) == collected("names-hidden")[1]


@pytest.mark.parametrize("name", ["factorial", "names-hidden"])
def test_the_plan_runs_on_dummy_labels_and_says_so_first(name):
    loaded, read = load(study(name)), [tables.read(data.encode(), f"{len(data)}.csv") for data in collected(name)]
    codes = {blinded.column: blinded.conditions for blinded in loaded.blinding.columns}
    found = plan.run(loaded, with_dummy_labels(read, loaded.blinding, codes, 1), title="", labels="dummy")
    assert "MEAN NOTHING" in found["report.md"].decode()[:100]
    assert "MEAN NOTHING" in json.loads(found["report.json"])["warning"]


@pytest.mark.parametrize("text", ["<img src=x> [a](b) | *c* _d_ `e` &amp; ~~f~~", "# a", "12. b", "- c", "---", "> d"])
def test_users_text_stays_text(text):
    rows = [(n, ("control", "treatment")[n % 2], n * n) for n in range(6)]
    found = run(edited(TWO_ARMS, "The treatment raises the score.", text), csv("participant,arm,score", rows))
    page = MarkdownIt().enable(["table", "strikethrough"]).render(found["report.md"].decode())
    assert f"<p>{text.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')}</p>" in page


if __name__ == "__main__":
    for example in EXAMPLES:
        for file_name, data in outputs(example).items():
            (GOLDEN / f"{example}.{file_name}").write_bytes(data)
