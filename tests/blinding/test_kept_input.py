"""Whatever stops `mask`, every row that came through a pipe can be had again."""

import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from itertools import count

import prereg
import pytest
from tests.blinding.masked_studies import commit_results, mask, stored
from tests.blinding.support import PREREG, api
from tests.faults.test_interruptions import run_forked
from tests.support.studies import RAW, STUDY_FILE

pytestmark = pytest.mark.slow
OUT = "results/data.csv"


@pytest.fixture
def repo(study_at):
    return study_at("frozen", blinded=True)


@pytest.fixture
def pipe(repo, monkeypatch):
    """Masks text as if it came through a pipe, in this process."""
    monkeypatch.chdir(repo.path)

    def run(text, out=OUT, **options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return api(repo).mask("-", out, **options)

    return run


def owed(repo):
    return [chore for chore in api(repo).status().owed if "--resume" in chore]


def recovered(repo, kept=()):
    file = repo.path.parent / "recovered.csv"
    file.unlink(missing_ok=True)
    api(repo).mask(kept, file, resume=True, raw=True)
    assert file.stat().st_mode & 0o077 == 0
    return file.read_text()


def scores(text):
    return sorted(line.rpartition(",")[2] for line in text.splitlines())


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (RAW + "200,placebo,1\n", {}, "'placebo'"),
        (RAW + '200,"control\n', {}, "line 202"),
        (RAW.replace("condition", "arm"), {}, "no column 'condition'"),
        (RAW, {"drop": ["absent"]}, "no column 'absent'"),
        (RAW, {"out": ""}, "needs a place"),
        (RAW, {"out": "PROTOCOL.md"}, "would overwrite"),
        (RAW, {"out": "PROTOCOL.md/a.csv"}, "PROTOCOL.md"),
        (RAW, {"out": "results/a.sav"}, "cannot be written"),
        (RAW, {"out": "analysis"}, "analysis"),
    ],
    ids=range(9),
)
def test_each_refusal_keeps_the_input(repo, pipe, me, text, options, words):
    with pytest.raises(prereg.PreregError, match=words) as caught:
        pipe(text, **options)
    assert "nothing is lost" in caught.value.hint
    (copy,) = (me.secrets / "kept").glob("*.owed")
    assert b"control" not in copy.read_bytes()
    assert str(copy) in owed(repo)[0]
    assert repo.git("status", "--porcelain") == ""
    assert recovered(repo) == text
    assert owed(repo) == []


def test_the_hint_works_once_the_vault_is_back(repo, me, tmp_path):
    shutil.move(me.secrets / "vaults", tmp_path / "vaults")
    line = f"{shlex.join(PREREG)} mask <(cat) --out data.csv"
    repo.write({"results/.keep": ""})
    refusal = repo.run("bash", "-c", line, stdin=RAW, code=None, cwd=repo.path / "results")
    assert refusal.returncode and "vault is missing" in refusal.stderr
    shutil.move(tmp_path / "vaults", me.secrets / "vaults")
    repo.run("sh", "-c", re.search(r"`(prereg mask --resume [^`]*)`", refusal.stderr)[1])
    assert scores(repo.read(OUT)) == scores(RAW)
    assert [file.name for file in (me.secrets / "kept").glob("2*")] == []


@pytest.mark.parametrize("where", ["no repository", "no study", "two studies"])
def test_no_study_is_needed_to_keep_or_recover_input(repo, me, tmp_path, where):
    folder = tmp_path / "elsewhere"
    if where == "no repository":
        folder.mkdir()
    elif where == "no study":
        me.init(folder)
    else:
        folder = repo.path
        repo.commit({"s2.prereg.toml": STUDY_FILE.replace("results/", "more/")})
    assert "nothing is lost" in repo.prereg("mask", "-", "--out", repo.path / OUT, stdin=RAW, code=2, cwd=folder).stderr
    if where == "two studies":
        repo.prereg("mask", "--resume", "--study", "s1")
        assert scores(repo.read(OUT)) == scores(RAW)
    else:
        assert repo.prereg("mask", "--resume", "--raw", "--out", "-", cwd=folder).stdout == RAW


def test_raw_input_goes_only_to_a_new_file_outside_the_repository(repo, pipe):
    with pytest.raises(prereg.UsageError):
        pipe(RAW, out="")
    repo.write({"../taken.csv": "mine"})
    for out in ("raw.csv", "../taken.csv", ""):
        with pytest.raises(prereg.UsageError) as caught:
            api(repo).mask(out=out, resume=True, raw=True)
        assert "new file outside" in caught.value.hint
    assert (recovered(repo), repo.read("../taken.csv")) == (RAW, "mine")


def test_a_second_collection_does_not_overwrite_the_first(repo, pipe):
    pipe(RAW)
    with pytest.raises(prereg.Refused, match="would overwrite"):
        pipe("id,condition,score\nx,control,7\n")
    api(repo).mask(out="results/more.csv", resume=True)
    assert (len(stored(repo)), len(stored(repo, "results/more.csv")), owed(repo)) == (200, 1, [])


def test_another_run_with_the_same_result_settles_nothing(repo, pipe):
    run = "condition,score\ncontrol,1\n"
    with pytest.raises(prereg.TableError):
        pipe(run, "results/1.csv", drop=["absent"])
    assert "1 more piped input" in pipe(run, "results/2.csv").notes[-1]
    assert len(owed(repo)) == 1
    pipe(run, "results/1.csv")
    assert owed(repo) == []


def test_input_is_kept_where_the_home_folder_cannot_be_written(repo, pipe, me):
    (me.secrets / "kept").write_text("in the way")
    with pytest.raises(prereg.TableError) as caught:
        pipe(RAW + "200,placebo,1\n")
    assert recovered(repo, re.search(r"--resume ([^`]*)`", caught.value.hint)[1]) == RAW + "200,placebo,1\n"


def test_a_kill_during_the_collection_keeps_the_rows_so_far(repo, me):
    with subprocess.Popen([*PREREG, "mask", "-", "--out", OUT], stdin=subprocess.PIPE, cwd=repo.path) as child:
        child.stdin.write(RAW.encode())
        child.stdin.flush()
        deadline = time.monotonic() + 60
        while not any(copy.read_bytes().count(b"\n") > 1 for copy in me.secrets.glob("kept/*.owed")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        child.kill()
    api(repo).mask(resume=True)
    assert scores(repo.read(OUT)) == scores(RAW)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_a_fault_at_each_step_loses_no_row(repo, tmp_path, tmp_path_factory, monkeypatch, fault):
    mask(repo, RAW, "../warm.csv")  # so that the forked commands need not load the libraries
    start = shutil.copytree(tmp_path, tmp_path_factory.mktemp("start"), symlinks=True, dirs_exist_ok=True)
    for step in count(1):
        with (tmp_path / "raw.csv").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            status, reached = run_forked(repo, ["mask", "-", "--out", OUT], fault, step)
            was_read = os.lseek(stdin.fileno(), 0, os.SEEK_CUR) > 0
        if not reached:
            break
        assert status == -signal.SIGKILL if fault == "kill" else status in (0, 2), step
        assert {file.name for file in repo.path.glob("results/*")} <= {"data.csv"}, step
        if not was_read:
            mask(repo, RAW)
        elif status and owed(repo):
            api(repo).mask(resume=True)
        assert scores(repo.read(OUT)) == scores(RAW), step

        mask(repo, RAW, "../again.csv")
        uses = len(list(repo.person.secrets.glob("uses/*/[!.]*")))
        assert api(repo).report().blinding.vault_uses == uses, step
        assert repo.git("status", "--porcelain", "-uall") == f"?? {OUT}", step
        assert not (repo.path / ".git/prereg/s1.journal").exists(), step
        shutil.rmtree(tmp_path)
        shutil.copytree(start, tmp_path, symlinks=True)
    assert (status, step > 8) == (0, True)


def test_a_locked_index_delays_the_note_of_a_use_and_nothing_else(repo, monkeypatch):
    """An editor's `git status` holds that lock."""
    monkeypatch.setattr("prereg.checkout.opening._SECONDS_TO_WAIT", 0.3)
    (repo.path / ".git/index.lock").touch()
    mask(repo, RAW)
    assert len(stored(repo)) == 200
    (repo.path / ".git/index.lock").unlink()
    monkeypatch.undo()
    mask(repo, RAW)
    commit_results(repo)
    assert (api(repo).report().blinding.vault_uses, repo.git("status", "--porcelain")) == (2, "")
    assert not (repo.path / ".git/prereg/s1.journal").exists()
