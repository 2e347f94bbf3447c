import json
import os
import sys
import venv
from pathlib import Path

import pytest
from tests.support.docs import blocks, commands
from tests.support.people import needs
from tests.support.studies import EFFECT, RAW

pytestmark = pytest.mark.slow

PAGE = "docs/recipes.md"
COLLECT = "import sys; print('seed'); print(sys.argv[1])"

JUPYTER = {"jupyter": "jupyter_core.command", "jupyter-execute": "nbclient.cli"}


@pytest.fixture(scope="module")
def own_environment(tmp_path_factory):
    """An analysis's environment, with all of our packages but prereg. Of that it has only the command, as with pipx."""
    folder = tmp_path_factory.mktemp("own")
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for package in Path(pytest.__file__).parents[1].iterdir():
        if "prereg" not in package.name and package.suffix != ".pth":
            (packages / package.name).symlink_to(package)
    for name, module in JUPYTER.items():
        (folder / "bin" / name).write_text(f"#!{folder}/bin/python3\nfrom {module} import main\nmain()\n")
        (folder / "bin" / name).chmod(0o755)
    (folder / "bin/prereg").symlink_to(Path(sys.executable).with_name("prereg"))
    return folder


@pytest.fixture(autouse=True)
def as_with_pipx(me, own_environment):
    me.env["PATH"] = os.pathsep.join([str(own_environment / "bin"), me.env["PATH"]])
    me.env["VIRTUAL_ENV"] = str(own_environment)


def test_python_with_the_command_alone(repo):
    script = blocks(PAGE, "python", "Python")[0] + (
        "import importlib.util, os, pathlib\n"
        "assert importlib.util.find_spec('prereg') is None\n"
        "seed = subprocess.check_output(['prereg', 'seed', 'items'], text=True)\n"
        "file = pathlib.Path(os.environ.get('PREREG_OUT', 'results'), 'seed.txt')\n"
        "file.parent.mkdir(exist_ok=True)\n"
        "file.write_text(seed)\n"
    )
    study = 'protocol = ["work.py"]\noutcomes = ["results/"]\n'
    for table in ("collection", "analysis"):
        study += f'[{table}]\ncommand = ["python3", "work.py"]\n'
    repo.write({"s1.prereg.toml": study, "work.py": script})
    assert "is not frozen yet" in repo.run("sh", "-c", "python3 work.py 2>&1 | head -n 1").stdout
    repo.prereg("freeze")
    repo.prereg("run")
    repo.prereg("analyze")
    assert repo.read("results/seed.txt") == repo.read("report/final/seed.txt") == repo.prereg("seed", "items").stdout


@needs("make")
def test_make(study_at):
    repo = study_at("draft")
    repo.write({"Makefile": blocks(PAGE, "make", "Make")[0], "collect.py": COLLECT})
    (command,) = commands(PAGE, "Make")
    repo.run("sh", "-c", command, code=2)
    assert not (repo.path / "results").exists()
    repo.prereg("freeze")
    repo.run("sh", "-c", command)
    assert repo.read("results/run-2.csv") == "seed\n2\n"
    assert "collect.py" not in repo.run("sh", "-c", command).stdout


@needs("Rscript")
def test_r(repo):
    gate, analysis = blocks(PAGE, "r", "R")
    (study,) = blocks(PAGE, "toml", "R")
    repo.write({"s1.prereg.toml": study, "PROTOCOL.md": "Means.\n", "analysis.R": gate + analysis, "gate.R": gate})
    assert "gate is shut" in repo.run("Rscript", "gate.R", code=1).output
    repo.prereg("freeze")
    assert repo.run("Rscript", "gate.R").stdout == ""
    repo.commit({"results/data.csv": RAW})
    repo.prereg("analyze")
    assert repo.read("report/final/effect.txt") == f"{EFFECT}\n"


@needs("Rscript")
def test_a_mixed_model(repo, other, tmp_path):
    if repo.run("Rscript", "-e", "library(lme4)", code=None).returncode:
        pytest.skip("needs lme4")
    heading = "A mixed model"
    (study,) = blocks(PAGE, "toml", heading)
    (script,) = blocks(PAGE, "r", heading)
    repo.write({"s1.prereg.toml": study, "analysis.R": script, "PROTOCOL.md": "Short sleep.\n"})
    repo.prereg("freeze")
    trials = repo.run("Rscript", "-e", "write.csv(lme4::sleepstudy, row.names = FALSE)").stdout
    repo.commit({"results/trials.csv": trials})
    for command in commands(PAGE, heading):
        repo.run("sh", "-c", command)

    clone = other("reviewer").clone(repo.path, tmp_path / "clone")
    (report,) = clone.json("verify", "--strict")["studies"]
    (result,) = report["results"]
    assert (report["verdict"], result["label"], result["n"]) == ("verified", "positive", 180)
    assert result["estimate"] == pytest.approx(10.46729, rel=1e-5)
    assert result["p"] == pytest.approx(1.226e-06, rel=1e-2)
    assert json.loads(clone.read("report/final/report.json"))["decision"] == "shorten the shifts"


def test_the_scripts_page(repo):
    page = "docs/scripts.md"
    files = {"s1.prereg.toml": blocks(page, "toml")[0], "analysis.py": blocks(page, "python")[0]}
    repo.write(files | {"PROTOCOL.md": "Count the rows.\n", "src/scoring.py": "", "uv.lock": ""})
    repo.git("add", "uv.lock")
    repo.commit({})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW})
    repo.prereg("analyze")
    assert repo.read("report/final/rows.txt") == "200\n"


def test_a_notebook(repo):
    pytest.importorskip("nbclient")
    sources = [blocks(PAGE, "python", "Notebooks")[0], "print(len(open('results/data.csv').readlines()))"]
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "cells": [cell | {"source": text} for text in sources],
        "metadata": {},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    (study,) = blocks(PAGE, "toml", "Notebooks")
    repo.write({"s1.prereg.toml": study, "PROTOCOL.md": "Rows.\n", "analysis.ipynb": json.dumps(notebook)})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW})
    repo.prereg("analyze")
    assert json.loads(repo.read("report/final/analysis.ipynb"))["cells"][1]["outputs"][0]["text"] == ["201\n"]


def test_the_slurm_script_as_one_of_its_jobs(study_at):
    """Slurm itself needs a cluster; this is the script as it would start it."""
    repo = study_at("draft")
    repo.write({"job.sh": blocks(PAGE, "sh", "Slurm")[0], "collect.py": COLLECT})
    repo.run("sh", "job.sh", env={"SLURM_ARRAY_TASK_ID": "7"}, code=1)
    repo.prereg("freeze")
    repo.run("sh", "job.sh", env={"SLURM_ARRAY_TASK_ID": "7"})
    assert repo.read("results/run-7.csv") == "seed\n7\n"


def test_phases(study_at):
    repo = study_at("sealed")
    repo.write({"s2.prereg.toml": blocks(PAGE, "toml", "Phases")[0], "PRODUCTION.md": "The next phase.\n"})
    log = [repo.run("sh", "-c", command).stdout for command in commands(PAGE, "Phases")][-1]
    assert log.index("s1-preregistered") < log.index("s1-sealed") < log.index("s2-preregistered")
    repo.commit({"production/data.csv": "id,condition,score\n901,control,4\n902,treatment,7\n"})
    first, second = repo.json("verify", "--strict")["studies"]
    assert second["follows"] == "s1"
    assert first["latest"] in repo.read(".prereg/s2/001-freeze.toml")


def test_the_python_page(study_at):
    repo = study_at("collected")
    fingerprint, verdict, refusal = repo.run(
        sys.executable, "-c", blocks("docs/python.md", "python")[0]
    ).stdout.splitlines()
    assert (fingerprint, verdict) == (repo.json("verify")["studies"][0]["latest"], "s1 verified As registered.")
    assert refusal.startswith("sealed ")
