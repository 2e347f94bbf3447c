"""`prereg run` loses nothing, whatever its command does and however it ends."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import prereg
import pytest
from prereg.api import running
from prereg.checkout.workspace import Workspace
from tests.support.runs import ALL, PATHS, audited, found, frozen, run
from tests.support.studies import BLINDING

pytestmark = pytest.mark.slow


def begin(repo, *orders):
    words = [sys.executable, "-P", "-m", "prereg", "run", "--", *orders]
    return subprocess.Popen(words, cwd=repo.path, stdout=subprocess.PIPE, text=True, start_new_session=True)


def test_output_and_status_are_the_commands_and_a_failed_run_keeps_all(repo, me):
    frozen(repo)
    orders = [f"row:{ALL}:1,5", "file:log.txt:oops", "say:PREREG_SEED", "say:UNLISTED", "exit:7"]
    done = repo.prereg("run", "--", *orders, code=7, env={"UNLISTED": "x", "PREREG_HOME": str(me.home / "no-key")})
    seed, unlisted = done.stdout.split()
    assert (len(seed), unlisted) == (64, "None")
    assert repo.read(ALL) == "id,score\n1,5\n"
    assert [file.read_text() for file in me.home.glob("no-key/runs/kept/*/log.txt")] == ["oops"]
    assert repo.git("status", "--porcelain") == ""
    report = audited(repo)
    assert report.verdict == "verified"
    assert "1 run was recorded (1 failed)" in report.headline


def test_later_runs_do_not_read_the_history_until_something_changes(repo, monkeypatch):
    frozen(repo)
    run(repo, f"row:{ALL}:0,1")  # The first data start the search for earlier ones.
    run(repo, f"row:{ALL}:1,5")
    with monkeypatch.context() as patch:
        patch.delattr(Workspace, "inspect")
        run(repo, f"row:{ALL}:2,6")
    assert repo.read(ALL) == "id,score\n0,1\n1,5\n2,6\n"
    repo.write({"collect.py": "pass"})
    with pytest.raises(prereg.Refused, match="has changed"):
        run(repo)
    repo.git("checkout", "collect.py")
    repo.git("tag", "-d", "s1-preregistered")
    with pytest.raises(prereg.Refused, match="does not verify"):
        run(repo)


def test_only_frozen_code_takes_part_even_if_the_copy_was_edited(repo, me):
    frozen(repo)
    repo.write({"helper.py": ""})
    assert run(repo, "import:helper").exit_status == 1
    (script,) = me.secrets.glob("runs/*/0/study/collect.py")
    script.write_text("raise SystemExit(9)")
    assert run(repo).exit_status == 0


def test_an_overwritten_outcome_goes_beside_the_earlier_one(repo):
    frozen(repo)
    run(repo, f"file:{ALL}:id,score|1,5|")
    second = run(repo, f"file:{ALL}:id,score|1,9|")
    assert second.files == (f"results/all.{second.run}.csv",)
    assert (repo.read(ALL), repo.read(second.files[0])) == ("id,score\n1,5\n", "id,score\n1,9\n")
    assert run(repo, f"file:{ALL}:score,id|6,2|5.0,1|").files == (ALL,)
    assert found(repo) == []


def test_with_one_named_outcome_it_goes_below_or_waits_for_an_amendment(repo):
    study = frozen(repo, top=PATHS.replace("results/", ALL))
    run(repo, f"file:{ALL}:id,score|1,5")
    run(repo, f"file:{ALL}:id,score|1,9|")
    assert repo.read(ALL) == "id,score\n1,5\n1,9\n"
    with pytest.raises(prereg.Refused, match="would overwrite"):
        run(repo, f"file:{ALL}:other,columns|1,9|")
    repo.write({"s1.prereg.toml": repo.read("s1.prereg.toml").replace(ALL, "results/")})
    study.amend("More files")
    assert repo.read(running.finish_runs(path=repo.path).files[0]) == "other,columns\n1,9\n"


def test_a_refused_end_is_completed_by_the_next_step(repo):
    study = frozen(repo)
    run(repo, f"row:{ALL}:1,5")
    repo.write({ALL: "id,score\n1,5\n99,99\n"})
    with pytest.raises(prereg.Refused, match="not committed"):
        run(repo, f"row:{ALL}:2,6")
    assert repo.read(ALL).endswith("99,99\n")
    repo.git("checkout", ALL)
    repo.run("sh", "-c", study.status().next)
    assert repo.read(ALL) == "id,score\n1,5\n2,6\n"
    assert [each.state for each in audited(repo).collection.runs] == ["succeeded"] * 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_command_and_the_end_is_recorded(repo, number):
    frozen(repo)
    with begin(repo, f"row:{ALL}:1,5", "wait:/never") as process:
        process.stdout.readline()
        process.send_signal(number)
    assert process.returncode == 128 + number
    assert repo.read(ALL) == "id,score\n1,5\n"
    assert "(1 killed)" in audited(repo).headline


def test_a_run_killed_with_prereg_is_open_until_it_is_finished(repo, tmp_path):
    study = frozen(repo)
    with begin(repo, f"row:{ALL}:1,5", "wait:/never") as process:
        process.stdout.readline()
        process.kill()
        process.wait()
        with pytest.raises(prereg.Refused, match="still at work"):
            running.finish_runs(path=repo.path)
        os.killpg(process.pid, signal.SIGKILL)
        process.stdout.read()
    time.sleep(0.1)
    run(repo, f"row:{ALL}:2,6")
    (finding,) = audited(repo).findings
    assert (finding.code, finding.verdict) == ("run-unrecorded", "incomplete")

    elsewhere = repo.person.clone(repo, tmp_path / "elsewhere")
    elsewhere.run("sh", "-c", finding.hint.split("`")[3], env={"PREREG_HOME": str(tmp_path / "other-home")})
    assert "(1 killed)" in audited(elsewhere).headline

    status = study.status()
    assert status.next == "prereg run --finish" and status.todo not in status.owed
    repo.prereg("run", "--finish")
    repo.git("pull", "--no-edit", elsewhere.path, "main")
    assert repo.read(ALL) == "id,score\n2,6\n1,5\n"
    report = audited(repo)
    assert report.verdict == "verified"
    assert "2 runs were recorded (1 killed)" in report.headline


def test_parallel_runs_share_one_file(repo, tmp_path):
    frozen(repo)
    for first in (0, 3):
        go = tmp_path / f"go-{first}"
        processes = [begin(repo, f"row:{ALL}:{first + n},5", f"wait:{go}") for n in range(3)]
        for process in processes:
            process.stdout.readline()
        go.touch()
        for process in processes:
            process.communicate()
            assert process.returncode == 0
    assert sorted(repo.read(ALL).split()) == [*(f"{n},5" for n in range(6)), "id,score"]
    assert found(repo) == []


def test_published_runs_of_two_clones_need_no_merge_and_survive_a_reset(repo, me, tmp_path):
    frozen(repo, "publish = true\nattempts = 3\n")
    with pytest.raises(prereg.Refused, match="where to push"):
        run(repo, f"row:{ALL}:0,0")
    me.run("git", "init", "--bare", tmp_path / "hub")
    repo.git("remote", "add", "origin", tmp_path / "hub")
    prereg.install_hooks(repo.path)
    before = repo.git("rev-parse", "HEAD")
    with begin(repo, f"row:{ALL}:1,5", f"wait:{tmp_path}/go") as process:
        process.stdout.readline()
        second = me.clone(tmp_path / "hub", tmp_path / "second")
        assert [each.state for each in audited(second).collection.runs] == ["open"]
        run(second, f"row:{ALL}:2,6")
        (tmp_path / "go").touch()
    assert repo.read(ALL) == "id,score\n2,6\n1,5\n"
    repo.git("reset", "--hard", before)
    run(repo, f"row:{ALL}:3,7")
    assert repo.read(ALL) == "id,score\n2,6\n1,5\n3,7\n"
    with pytest.raises(prereg.Refused, match="has had 3"):
        run(second)
    assert audited(second).collection.is_published
    assert found(second) == []


def test_a_start_that_is_not_pushed_begins_nothing_and_an_unpushed_end_is_owed(repo, me, tmp_path):
    study = frozen(repo, "publish = true\n")
    hub = tmp_path / "hub"
    me.run("git", "init", "--bare", hub)
    repo.git("remote", "add", "origin", hub)
    hook = hub / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    before = repo.state()
    with pytest.raises(prereg.Refused, match="did not take"):
        run(repo, f"file:{tmp_path}/began:x")
    assert repo.state() == before
    assert not (tmp_path / "began").exists()

    hook.write_text(f"#!/bin/sh\ntest ! -e {tmp_path}/down\n")
    ran = run(repo, f"row:{ALL}:1,5", f"file:{tmp_path}/down:x")
    assert "not pushed" in ran.notes[0]
    assert any("end of a run" in chore for chore in study.status().owed)
    (tmp_path / "down").unlink()
    repo.run("sh", "-c", ran.notes[0].split("`")[1])
    assert not any("end of a run" in chore for chore in study.status().owed)


def test_a_blind_study_gets_codes_only(repo, monkeypatch):
    frozen(repo, BLINDING)
    monkeypatch.setenv("HEADER", "id,condition,score")
    run(repo, f"row:{ALL}:1,control,5", f"row:{ALL}:2,treatment,5")
    run(repo, f"row:{ALL}:3,treatment,6", f"row:{ALL}:4,control,6")
    assert len(repo.read(ALL).splitlines()) == 5
    with pytest.raises(prereg.Refused, match="could be read"):
        run(repo, "file:results/log.txt:unit 1 had the treatment")
    assert "treatment" not in repo.git("log", "-p", "s1-preregistered..")
    assert [finding.split(":")[0] for finding in found(repo)] == ["run-unrecorded"]


@pytest.mark.parametrize(
    ("name", "text", "end", "torn"),
    [
        ("a.csv", "id,score|1,5|2", "exit:1", "2"),
        ("a.csv", "id,score|1,5|2,1", "kill", "2,1"),
        ("a.csv", "id,score|1,5|2,1", "exit:1", ""),
        ("a.jsonl", '{"id": 1}|{"id', "exit:1", '{"id'),
        ("a.jsonl", '{"id": 1}|{"id": 2}', "kill", ""),
    ],
)
def test_half_a_row_of_a_run_that_died_is_kept_out_of_the_data(repo, me, name, text, end, torn):
    frozen(repo)
    run(repo, f"file:results/{name}:{text}", end)
    assert repo.read(f"results/{name}") == text.replace("|", "\n").removesuffix(torn)
    assert "".join(file.read_text() for file in me.secrets.glob("runs/kept/*/results/*")) == torn
    assert found(repo) == []


def test_half_a_row_makes_nobody_open_a_blind_table(repo):
    frozen(repo, BLINDING)
    run(repo, f"file:{ALL}:id,condition,score|1,control,5|2,treatment,6|3,trea", "exit:1")
    assert len(repo.read(ALL).splitlines()) == 3 and "trea" not in repo.read(ALL)
    assert found(repo) == []


def test_a_run_that_calls_prereg_means_its_own_study(repo, monkeypatch):
    frozen(repo)
    repo.write({"s2.prereg.toml": 'protocol = ["OTHER.md"]\noutcomes = ["other/"]\n'})
    monkeypatch.setenv("PREREG_STUDY", "s1")
    assert prereg.Study(path=repo.path).id == "s1"


def test_an_external_table_of_runs_may_be_saved_again(repo):
    study = frozen(repo, top=PATHS + 'external = ["results/"]\n')
    run(repo, f"row:{ALL}:1,5")
    run(repo, f"row:{ALL}:2,6")
    repo.write({ALL: "id;score\r\n2;6\r\n1;5\r\n"})
    assert not study.record().notes
    assert found(repo) == []


def test_peoples_details_stay_out_of_a_file_that_runs_append_to(repo, monkeypatch):
    frozen(repo)
    monkeypatch.setenv("HEADER", "id,email,score")
    run(repo, f"row:{ALL}:1,ann@example.org,5")
    run(repo, f"row:{ALL}:2,bob@example.org,6")
    assert repo.read(ALL) == "id,score\n1,5\n2,6\n"
    assert "@example.org" not in repo.git("log", "-p")
    assert found(repo) == []


def test_external_outcomes_become_pointers(repo):
    study = frozen(repo, top=PATHS + 'external = ["results/"]\n'.replace("results/", "results/*"))
    run(repo, f"row:{ALL}:1,5", "file:results/a.bin:one")
    second = run(repo, f"row:{ALL}:2,6", "file:results/a.bin:two")
    assert repo.read(ALL) == "id,score\n1,5\n2,6\n"
    assert (repo.read("results/a.bin"), repo.read(f"results/a.{second.run}.bin")) == ("one", "two")
    assert repo.git("ls-files", "results") == ""
    assert found(repo) == []
    repo.write({ALL: repo.read(ALL) + "3,9\n"})
    study.record()
    assert found(repo) == [f"run-unrecorded: {ALL} holds data from no run on record"]


def test_a_block_of_python_is_a_run(repo, monkeypatch):
    frozen(repo)
    monkeypatch.chdir(repo.path)
    with running.run() as one:
        Path(ALL).write_text("id,score\n1,5\n")
        assert os.environ["PREREG_SEED"] == one.seed
    with pytest.raises(ZeroDivisionError), running.run():
        repo.write({ALL: "id,score\n1,5\n2,6\n"})
        raise ZeroDivisionError
    assert repo.git("show", f"HEAD:{ALL}") == "id,score\n1,5\n2,6"
    report = audited(repo)
    assert report.verdict == "verified"
    assert "2 runs were recorded (1 failed); 2 runs did not use the frozen command" in report.headline

    repo.write({"loose.py": "from prereg.api.running import run\nwith run(): pass\n"})
    done = subprocess.run([sys.executable, "loose.py"], capture_output=True, text=True)
    assert "has loaded loose.py" in done.stderr


def test_a_command_that_cannot_start_costs_no_attempt(repo):
    study = frozen(repo, top=PATHS.replace(', "collect.py"', ""))
    with pytest.raises(prereg.Refused, match="not frozen, so no run began"):
        run(repo)
    assert study.report().collection.runs == ()


def test_a_package_that_is_installed_between_two_runs_is_found(repo, me, tmp_path, monkeypatch):
    frozen(repo)
    me.run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    assert run(repo, "import:late").exit_status == 1
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "late.py").write_text("")
    assert [run(repo, "import:late").exit_status for _ in range(2)] == [0, 0]


def test_rows_that_blind_runs_appended_get_their_true_labels_back(repo, monkeypatch, tmp_path):
    study = frozen(repo, BLINDING)
    monkeypatch.setenv("HEADER", "id,condition,score")
    rows = [f"{unit},{'treatment' if unit % 2 else 'control'},{unit * 7 % 11}" for unit in range(36)]
    for first in (0, 12, 24):
        run(repo, *(f"row:{ALL}:{row}" for row in rows[first : first + 12]))
    repo.write({"report/report.md": "Done.\n"})
    study.seal()
    study.unblind()
    study.unmask(tmp_path / "true")
    (table,) = (tmp_path / "true").rglob("*.csv")
    assert sorted(table.read_text().split()) == sorted(["id,condition,score", *rows])
    assert audited(repo).verdict == "verified"


def test_an_amendment_does_not_declare_a_run_that_is_still_at_work(repo):
    study = frozen(repo)
    with begin(repo, f"row:{ALL}:1,5", "wait:/never") as process:
        process.stdout.readline()
        repo.write({"s1.prereg.toml": 'title = "A better title"\n' + repo.read("s1.prereg.toml")})
        step = study.amend("Add a title")
        process.terminate()
        process.stdout.read()
    assert [found.code for found in step.declared] == ["protocol-changed"]
    assert any("has no end" in note for note in step.notes)
    assert audited(repo).verdict == "verified"
