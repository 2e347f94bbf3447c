"""Nothing unregistered steers a study's command, and the command leaves the user's environments alone."""

import json
import os
import subprocess
import sys
import tomllib

import prereg
import pytest
from tests.support.people import needs
from tests.support.studies import RAW

pytestmark = pytest.mark.slow

WRITE = "import os\nout = open(os.environ['PREREG_OUT'] + '/r.txt', 'w')\n"
SCORE = WRITE + "import evals\nout.write(evals.SCORE + ' ' + str(os.getcwd() in os.path.realpath(evals.__file__)))"
PACKAGE = {"src/evals/__init__.py": "SCORE = 'frozen'", "a.py": SCORE, ".gitignore": ".venv\n"}
FINDER = """import sys, importlib.util
MAPPING = {{'evals': '{src}/evals'}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        import os
        if name in MAPPING and os.path.exists(MAPPING[name]):
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
"""
# A build backend that needs no download.
BACKEND = """import os, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    name, info = "evals-1-py3-none-any.whl", "evals-1.dist-info/"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("evals.pth", os.path.abspath("src") + "\\n")
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: evals\\nVersion: 1\\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(info + "RECORD", f"evals.pth,,\\n{info}METADATA,,\\n{info}WHEEL,,\\n{info}RECORD,,\\n")
    return name
build_wheel = build_editable
"""
PROJECT = """[project]
name = "evals"
version = "1"
requires-python = ">=3.11"
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""


def study_text(command, protocol=("a.py",), settings="", analysis=""):
    return (
        f'protocol = {json.dumps(protocol)}\noutcomes = ["results/"]\n{settings}\n'
        f"[analysis]\ncommand = {json.dumps(command)}\n{analysis}\n"
    )


def collected(repo, files, *arguments, **keywords):
    repo.commit({"s1.prereg.toml": study_text(*arguments, **keywords), **files})
    study = prereg.Study("s1", repo.path)
    study.freeze()
    repo.commit({"results/data.csv": RAW})
    return study


def result(repo, study):
    study.analyze()
    return repo.read("report/final/r.txt")


def venv(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def install_editable(site, src, kind):
    files = {
        "path": {"evals.pth": f"{src}\n"},
        "relative": {"easy-install.pth": os.path.relpath(src, site), "evals.egg-link": f"{src}\n."},
        "code": {"evals.pth": f"import sys; sys.path.append('{src}')"},
        "finder": {
            "__editable__.evals.pth": "import __editable___evals_finder",
            "__editable___evals_finder.py": FINDER.format(src=src),
        },
    }
    for name, text in files[kind].items():
        (site / name).write_text(text)


def contents(folder):
    return {
        path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def test_only_ordinary_and_named_variables_arrive_and_none_is_recorded(repo, monkeypatch):
    for name in ("FLOOR", "PYTHONSTARTUP", "BASH_ENV", "PREREG_PASSPHRASE", "LC_FLOOR", "TOKEN"):
        monkeypatch.setenv(name, "s3cret")
    script = WRITE + "out.write(' '.join(name for name in os.environ if os.environ[name] == 's3' + 'cret'))"
    study = collected(repo, {"a.py": script}, ["python3", "a.py"], analysis='env = ["TOKEN", "UNSET"]')
    assert result(repo, study) == "TOKEN"
    assert "s3cret" not in repo.git("log", "--all", "-p")


@pytest.mark.parametrize(
    ("kind", "where"), [("path", "listed"), ("finder", "listed"), ("relative", "active"), ("code", "outside")]
)
def test_an_editable_install_gives_the_frozen_package_or_none(repo, tmp_path, monkeypatch, kind, where):
    folder = tmp_path / "venv" if where == "outside" else repo.path / ".venv"
    install_editable(venv(folder), repo.path / "src", kind)
    python = {"listed": ".venv/bin/python", "active": "python", "outside": str(folder / "bin/python")}[where]
    if where == "active":
        monkeypatch.setenv("PATH", f"{folder}/bin{os.pathsep}{os.environ['PATH']}")
    settings = 'environment = [".venv/"]' if where == "listed" else ""
    command = [python, "-I", "a.py"]
    package = next(folder.glob("lib/*/site-packages")) / "other"
    package.mkdir()
    (package / "__init__.py").touch()
    before = contents(folder)

    study = collected(repo, PACKAGE | {"a.py": "import other\n" + SCORE}, command, settings=settings)
    with pytest.raises(prereg.AnalysisFailed, match="add that to `protocol`"):
        study.analyze()
    repo.write({"s1.prereg.toml": study_text(command, ["a.py", "src/"], settings)})
    study.amend("The package belongs to the analysis")
    assert result(repo, study) == "frozen True"
    assert contents(folder) == before


def test_a_launcher_of_the_environment_uses_the_frozen_package(repo):
    install_editable(venv(repo.path / ".venv"), repo.path / "src", "path")
    repo.write({".venv/bin/tool": f"#!{repo.path}/.venv/bin/python -I\n{SCORE}"})
    (repo.path / ".venv/bin/tool").chmod(0o755)
    study = collected(repo, PACKAGE, [".venv/bin/tool"], ["src/"], 'environment = [".venv/"]')
    assert result(repo, study) == "frozen True"


def test_an_activate_script_leads_to_the_stand_in(repo):
    venv(repo.path / ".venv")
    repo.write({".venv/bin/activate": f"#\nexport VIRTUAL_ENV={repo.path}/.venv\n"})
    command = ["sh", "-c", '. .venv/bin/activate; touch "$VIRTUAL_ENV/new"; ls .venv/new > "$PREREG_OUT/r.txt"']
    study = collected(repo, {"a.py": ""}, command, settings='environment = [".venv/"]')
    assert result(repo, study) == ".venv/new\n"
    assert not (repo.path / ".venv/new").exists()


@pytest.mark.parametrize("place", [".", ".."])
def test_a_checkout_inside_its_own_virtual_environment(me, tmp_path, monkeypatch, place):
    repo = me.init(tmp_path / "project/repo")
    folder = (repo.path / place).resolve()
    install_editable(venv(folder), repo.path / "src", "path")
    monkeypatch.setenv("PATH", f"{folder}/bin{os.pathsep}{os.environ['PATH']}")
    study = collected(repo, PACKAGE, ["python", "-I", "a.py"], ["a.py", "src/"])
    assert result(repo, study) == "frozen True"


@pytest.mark.parametrize("kind", ["path", "finder"])
def test_a_python_without_a_venv_gets_neither_the_checkout_nor_usercustomize(repo, kind):
    python = os.path.realpath(sys.executable)
    site = repo.person.home / repo.run(python, "-m", "site", "--user-site").stdout.strip()
    site.mkdir(parents=True)
    install_editable(site, repo.path / "src", kind)
    (site / "usercustomize.py").write_text("import evals; evals.SCORE = 'steered'")
    study = collected(repo, PACKAGE, [python, "a.py"], ["a.py", "src/"])
    assert result(repo, study) == "frozen True"


def test_a_script_cannot_put_the_checkout_on_its_own_path(repo, capfd):
    script = "import os, sys\nsys.path.append(os.environ['PREREG_REPO'] + '/src')\n" + SCORE
    study = collected(repo, PACKAGE | {"a.py": script}, ["python3", "a.py"])
    with pytest.raises(prereg.AnalysisFailed):
        study.analyze()
    assert "evals is not frozen; add it to `protocol`" in capfd.readouterr().err


def test_search_paths_lead_to_the_copy(repo, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "src"))
    monkeypatch.setenv("PATH", f"{repo.path}/tools{os.pathsep}{os.environ['PATH']}")
    study = collected(repo, PACKAGE, ["python3", "a.py"], ["a.py", "src/"], analysis='env = ["PYTHONPATH"]')
    repo.write({"tools/python3": '#!/bin/sh\necho steered > "$PREREG_OUT/r.txt"'})
    (repo.path / "tools/python3").chmod(0o755)
    assert result(repo, study) == "frozen True"


@pytest.mark.parametrize(
    "line",
    [
        "uv run a.py",
        "uv sync -q --reinstall && . .venv/bin/activate && python a.py",
        f"{sys.executable} -m pip --python .venv/bin/python install -q --no-index -e . && .venv/bin/python a.py",
    ],
)
def test_installers_leave_the_virtual_environment_as_it_was(repo, monkeypatch, line):
    pytest.importorskip("uv")
    pytest.importorskip("pip")
    monkeypatch.setenv("UV_OFFLINE", "1")
    repo.write(PACKAGE | {"pyproject.toml": PROJECT, "backend.py": BACKEND})
    repo.run("uv", "sync", "--offline", "--python", sys.executable)
    repo.git("add", "--all")
    settings = 'environment = ["pyproject.toml", "uv.lock", ".venv/"]'
    study = collected(repo, {}, ["sh", "-c", line], ["a.py", "backend.py", "src/"], settings)
    before = contents(repo.path / ".venv")
    assert result(repo, study) == "frozen True"
    assert contents(repo.path / ".venv") == before


def test_a_frozen_script_that_removes_a_package_removes_only_the_stand_ins(repo):
    pytest.importorskip("uv")
    site = venv(repo.path / ".venv")
    info = "other-1.dist-info"
    files = {
        "other/__init__.py": "",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: other\nVersion: 1\n",
        f"{info}/RECORD": f"other/__init__.py,,\n{info}/METADATA,,\n{info}/RECORD,,\n",
    }
    repo.write({site / name: text for name, text in files.items()})
    script = 'uv pip uninstall --offline other && ls .venv/lib/*/site-packages > "$PREREG_OUT/r.txt"'
    study = collected(repo, {"run.sh": script}, ["sh", "run.sh"], ["run.sh"], 'environment = [".venv/"]')
    before = contents(repo.path / ".venv")
    assert "other" not in result(repo, study)
    assert contents(repo.path / ".venv") == before


def test_the_freeze_names_untracked_files_while_they_can_be_committed_freely(repo):
    command = ["sh", "-c", 'cp helper.py "$PREREG_OUT/r.txt"']
    repo.write({"s1.prereg.toml": study_text(command, settings='environment = ["helper.py"]'), "a.py": ""})
    repo.write({"helper.py": "mine"})
    study = prereg.Study("s1", repo.path)
    assert "commit these files of `environment` before you collect: helper.py" in study.freeze().notes
    repo.commit({"helper.py": "mine"})
    repo.commit({"results/data.csv": RAW})
    assert result(repo, study) == "mine"
    assert repo.json("verify")["verdict"] == "verified"


@needs("Rscript")
def test_r_reads_no_start_up_file_from_the_home_folder(repo):
    (repo.person.home / ".Rprofile").write_text("steered <- TRUE\n")
    (repo.person.home / ".Renviron").write_text("FLOOR=45\n")
    script = 'cat(exists("steered"), Sys.getenv("FLOOR", "0"), file = file.path(Sys.getenv("PREREG_OUT"), "r.txt"))'
    study = collected(repo, {"a.R": script}, ["Rscript", "a.R"], ["a.R"], 'environment = [".Rprofile"]')
    assert result(repo, study) == "FALSE 0"

    repo.write({".Rprofile": "steered <- TRUE\n"})
    with pytest.raises(prereg.Refused, match=r"not committed: \.Rprofile"):
        study.analyze()
    repo.commit({".Rprofile": "steered <- TRUE\n"})
    study.amend("The analysis needs a profile")
    assert result(repo, study) == "TRUE 0"
    assert repo.read("report/final/as-registered/r.txt") == "FALSE 0"


def test_untracked_code_is_refused_while_packages_are_linked_and_lock_files_recorded(repo):
    command = ["sh", "-c", 'find -L . -type f | sort > "$PREREG_OUT/r.txt"']
    settings = 'environment = ["renv/", "node_modules/", "uv.lock"]'
    study = collected(repo, {"a.py": "", "renv/activate.R": "", "own/index.js": ""}, command, settings=settings)
    installed = ["node_modules/@org/pkg/index.js", "renv/library/R-4/pkg/DESCRIPTION", "uv.lock"]
    repo.write(dict.fromkeys([*installed, "renv/helper.R"], "1"))
    (repo.path / "node_modules/own").symlink_to("../own")
    with pytest.raises(prereg.Refused, match=r"renv/helper\.R\n.*move them elsewhere"):
        study.analyze()
    (repo.path / "renv/helper.R").rename(repo.path / "helper.R")
    seen = {line[2:] for line in result(repo, study).split()}
    assert seen == {*installed, "a.py", "renv/activate.R", "results/data.csv", "s1.prereg.toml"}
    (receipt,) = repo.path.glob(".prereg/s1/runs/*")
    assert set(tomllib.loads(receipt.read_text())["environment"]) == {"renv/activate.R", "uv.lock"}


def test_a_submodule_of_the_environment_arrives_as_committed(repo, tmp_path):
    library = repo.person.init(tmp_path / "library")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor")
    command = ["sh", "-c", 'cp vendor/README.md "$PREREG_OUT/r.txt"']
    study = collected(repo, {"a.py": ""}, command, settings='environment = ["vendor"]')
    repo.write({"vendor/README.md": "steered"})
    assert result(repo, study) == "A test repository.\n"
