import subprocess
import sys
import time

from tests.support.studies import RAW


def start(repo, *args):
    command = [sys.executable, "-P", "-m", "prereg", *args]
    return subprocess.Popen(
        command, cwd=repo.path, env=repo.person.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def test_of_two_commands_one_wins_and_the_other_says_so(repo, tmp_path):
    script = f'touch {tmp_path}/running; while [ ! -e {tmp_path}/go ]; do sleep 0.05; done; touch "$PREREG_OUT/x"'
    study_file = 'protocol = ["run.sh"]\noutcomes = ["results/"]\n[analysis]\ncommand = ["sh", "run.sh"]\n'
    repo.write({"s1.prereg.toml": study_file, "run.sh": script})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW})
    with start(repo, "analyze") as first:
        try:
            while not (tmp_path / "running").exists() and first.poll() is None:
                time.sleep(0.02)
            repo.refuses("amend", "-m", "Meanwhile", finding="busy")
            repo.prereg("gate")
        finally:
            (tmp_path / "go").touch()
            first.communicate()
    assert first.returncode == 0
    assert repo.json("verify")["studies"][0]["analysis_runs"] == 1


def test_racing_freezes_make_one_freeze(study_at):
    repo = study_at("draft")
    outputs = [job.communicate()[0] for job in [start(repo, "freeze") for _ in range(6)]]
    assert sum("froze study" in output for output in outputs) == 1
    assert sum("another prereg command" in output or "frozen before" in output for output in outputs) == 5
    assert repo.json("verify")["verdict"] == "verified"


def test_two_hundred_gates_at_once_all_pass(study_at):
    repo = study_at("collected")
    jobs = [start(repo, "gate") for _ in range(200)]
    answers = {(job.communicate()[0].partition("\n")[0], job.returncode) for job in jobs}
    assert answers == {("s1: in order so far; go ahead", 0)}
