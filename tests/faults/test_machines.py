"""Full and closed streams, deep nesting, little memory, and file systems without locks."""

import errno
import fcntl
import os
import subprocess
import sys
from unittest import mock

import prereg
import pytest
from prereg.git.locks import locked
from tests.scenarios.builder import WITH_PLAN
from tests.support.hooked import EDIT
from tests.support.studies import RAW

pytestmark = pytest.mark.slow


def shell(repo, line, **options):
    done = repo.run("sh", "-c", line, **options)
    assert "Exception ignored" not in done.output
    return done


@pytest.mark.parametrize("redirection", ["<&-", ">&-", "2>&-", "2>/dev/full", "<&- >&- 2>&-"])
def test_the_exit_code_survives_a_stream_that_takes_nothing(study_at, redirection):
    repo = study_at("frozen")
    shell(repo, f"prereg verify {redirection}")
    assert shell(repo, f"prereg verify nowhere {redirection}", code=2).stdout == ""
    repo.write(EDIT)
    shell(repo, f"prereg amend -m Why {redirection}")
    assert "s1-amendment-1" in repo.git("tag")


def test_a_reader_that_has_left_changes_no_verdict(study_at):
    repo = study_at("frozen")
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = subprocess.run(["prereg", "verify"], cwd=repo.path, stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("command", ["--help", "verify", "verify nowhere --json"])
def test_a_full_standard_output(study_at, command):
    assert "No space left" in shell(study_at("frozen"), f"prereg {command} >/dev/full", code=2).stderr


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_a_masked_table_that_cannot_be_written_is_kept(study_at, redirection):
    repo = study_at("frozen", blinded=True)
    assert "nothing is lost" in shell(repo, f"prereg mask - --out - {redirection}", stdin=RAW, code=2).stderr
    assert len(repo.prereg("mask", "--resume", "--out", "-").stdout.splitlines()) == len(RAW.splitlines())


def test_masking_a_closed_standard_input(study_at):
    done = shell(study_at("frozen", blinded=True), "prereg mask - --out results/a.csv <&-", code=1)
    assert "standard input" in done.stderr


@pytest.mark.parametrize("depth", [600, 5000])
@pytest.mark.parametrize(("opening", "closing"), [('{"a":', "}"), ("[", "]")])
def test_deeply_nested_json(study_at, opening, closing, depth):
    repo = study_at("frozen", blinded=True)
    row = '{"condition":"control","d":' + opening * depth + "1" + closing * depth + "}\n"
    done = repo.prereg("mask", "-", "--out", "results/a.jsonl", stdin=row, code=None)
    assert done.returncode == 0 or ("nested too deeply" in done.stderr and "nothing is lost" in done.stderr)
    for rows in (row, row.replace("1", "2") * 2):
        repo.commit({"results/b.jsonl": rows})
    assert repo.json("verify", code=None)["verdict"] in ("failed", "incomplete")


@pytest.mark.parametrize("depth", [200, 400, 5000])
@pytest.mark.parametrize("form", ["array", "table", "key"])
def test_deeply_nested_toml(repo, form, depth):
    nested = {
        "array": "x = " + "[" * depth + "]" * depth,
        "table": "x = " + "{a = " * depth + "1" + "}" * depth,
        "key": "x" + ".a" * depth + " = 1",
    }
    repo.write({"s1.prereg.toml": f"{WITH_PLAN}{nested[form]}\n", "PROTOCOL.md": "A plan.\n", "analysis/a.py": ""})
    with pytest.raises(prereg.PreregError):
        prereg.Study(path=repo.path).freeze()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_checking_the_largest_design_with_too_little_memory(repo):
    study = WITH_PLAN.replace("{ min = 10, max = 80 }", "20_000_000")
    repo.write({"s1.prereg.toml": study, "PROTOCOL.md": "A plan.\n", "analysis/a.py": ""})
    done = shell(repo, "ulimit -v 1000000; prereg check --json", code=2, env={"OPENBLAS_NUM_THREADS": "1"})
    assert '"message": "there is not enough memory"' in done.stdout


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(study_at, number):
    repo = study_at("draft")
    study = prereg.Study(path=repo.path)
    with mock.patch.object(fcntl, "flock", side_effect=OSError(number, os.strerror(number))):
        study.freeze()
        repo.write(EDIT)
        with locked(repo.path / ".git/prereg/s1.lock", waits=False), pytest.raises(prereg.Refused) as refusal:
            study.amend("A reason")
        assert "s1.lock.portable" in refusal.value.hint
        assert study.amend("A reason").tag == "s1-amendment-1"


def test_without_locks_a_dead_holder_blocks_nobody(me, tmp_path):
    holder = (
        "import errno, fcntl, os, pathlib, sys\n"
        "from prereg.git.locks import locked\n"
        "def refuse(*_): raise OSError(errno.ENOLCK, 'No locks available')\n"
        "fcntl.flock = refuse\n"
        "with locked(pathlib.Path('lock'), waits=False): os._exit(7)\n"
    )
    for _ in range(2):
        me.run(sys.executable, "-c", holder, cwd=tmp_path, code=7)
