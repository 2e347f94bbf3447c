"""Runs that fail, and runs that repeat earlier ones: what the author and the reviewer are told."""

import prereg
import pytest
from prereg.model.errors import Refused
from tests.support import runs

pytestmark = pytest.mark.slow

PLAN = """\
[plan.columns]
arm = ["a", "b"]
id = { count = 6 }
try = "integer"
score = { type = "number", optional = true }
[plan.design]
cells = ["arm", "id"]
total = 12
[plan.rerun]
per = ["arm", "id"]
attempt = "try"
attempts = 3
when = "missing(score)"
[plan.hypotheses.H1]
statement = "b is higher."
outcome = "score"
contrast.arm = { b = 1, a = -1 }
within = "id"
test = "sign-flip"
benefit = "positive"
"""
HEADER = "arm,id,try,score"
MENDED = {"collect.py": runs.COLLECT + "# mended\n"}


def collect(repo, arm, attempt, score, ids=range(6), *more):
    rows = "".join(f"|{arm},{n},{attempt},{score}" for n in ids)
    return runs.run(repo, f"file:results/{arm}{attempt}.csv:{HEADER}{rows}|", *more)


def analysed_and_mended(repo):
    study = runs.frozen(repo, PLAN)
    collect(repo, "a", 1, 1)
    collect(repo, "b", 1, 2)
    study.analyze()
    repo.write(MENDED)
    return study, study.amend("Mend the scores")


def refusal(step):
    with pytest.raises(Refused) as caught:
        step()
    return caught.value


@pytest.mark.parametrize(("left_out", "estimate"), [("b1", 4), ("b2", 1)])
def test_a_whole_run_after_a_mend_is_not_set_aside_until_a_signer_chooses(repo, left_out, estimate):
    study, amendment = analysed_and_mended(repo)
    assert "a new run does not replace them" in " ".join(amendment.notes)
    assert "6 of the 6 rows in results/b2.csv repeat attempts" in " ".join(collect(repo, "b", 2, 5).notes)
    study.amend("More data")

    error = refusal(study.analyze)
    assert error.code == "rerun-unused" and "results/b2.csv from after the change to collect.py" in error.message
    assert 'files = ["!results/b1.csv"]' in error.hint
    assert (study.status().next, error.message in study.status().todo) == ("", True)
    assert refusal(study.seal).code == "analysis-stale"

    plan = f'[plan]\nfiles = ["!results/{left_out}.csv"]\n[plan.columns]'
    repo.write({"s1.prereg.toml": repo.read("s1.prereg.toml").replace("[plan.columns]", plan)})
    study.amend("Choose")
    study.analyze()
    study.seal()
    report = runs.audited(repo)
    assert (report.results[0].estimate, report.results[0].as_registered.estimate) == (estimate, 1)
    share = "6 of the rows that count were" if left_out == "b1" else "every row that counts was"
    assert f"{share} collected before the change to collect.py" in report.headline.lower()


def test_a_mend_that_reached_no_row_is_said_to_have_reached_none(repo):
    study, _ = analysed_and_mended(repo)
    study.analyze()
    assert runs.audited(repo).headline.startswith(
        "Every row that counts was collected before the change to collect.py;"
    )


def test_a_new_command_is_a_change_to_the_collection_and_a_new_analysis_is_not(repo):
    repo.write({"check.py": "import os\nopen(os.environ['PREREG_OUT'] + '/check.txt', 'w').write('ok')\n"})
    top = runs.PATHS.replace('"collect.py"', '"collect.py", "check.py"')
    study = runs.frozen(repo, '[analysis]\ncommand = ["python3", "check.py"]\n' + PLAN, top)
    collect(repo, "a", 1, 1)
    repo.write({"check.py": repo.read("check.py") + "# mended\n"})
    assert "a new run does not replace them" not in " ".join(study.amend("Mend the check").notes)
    repo.write(
        {"s1.prereg.toml": repo.read("s1.prereg.toml").replace('"python3", "collect', '"python3", "-u", "collect')}
    )
    assert "before the change to the collection's command" in " ".join(study.amend("Unbuffered").notes)


def test_rows_of_two_versions_in_one_file_are_told_apart(repo, monkeypatch):
    monkeypatch.setenv("HEADER", HEADER)
    study = runs.frozen(repo, PLAN)

    def append(arms, attempt):
        runs.run(repo, *[f"row:{runs.ALL}:{arm},{n},{attempt},{n % 2}" for arm in arms for n in range(6)])

    append("a", 1)
    repo.write(MENDED)
    study.amend("Mend the crash")
    append("a", 2)
    assert "remove the other rows" in refusal(study.analyze).hint
    append("b", 2)
    told = "6 of the rows that count were collected before the change to collect.py, and 6 repeated rows from after it"
    assert told in study.status().todo
    study.analyze()
    assert told in runs.audited(repo).headline


def test_after_a_crash_the_way_on_is_another_run(repo):
    study = runs.frozen(repo, "attempts = 4\n" + PLAN)
    collect(repo, "a", 1, 1)
    collect(repo, "a", 2, 1)
    failed = collect(repo, "b", 1, 2, range(2), "exit:1")
    assert study.status().todo.startswith("8 of 12 rows; 6 further rows repeat attempts that had succeeded")
    for words in (study.status().todo, refusal(study.analyze).hint):
        assert f"run {failed.run}" in words and "`prereg run` (1 of 4 runs left)" in words
        assert "correct the table" not in words

    collect(repo, "b", 2, 2)
    study.analyze()
    study.seal()
    headline = runs.audited(repo).headline
    assert headline.startswith("As registered; 8 further rows repeat attempts that had succeeded, and do not count;")


def test_an_amendment_after_a_run_that_wrote_nothing(repo, tmp_path):
    study = runs.frozen(repo, "publish = true\nattempts = 1\n")
    repo.git("init", "--bare", "--initial-branch", repo.git("branch", "--show-current").strip(), tmp_path / "hub.git")
    repo.git("remote", "add", "origin", tmp_path / "hub.git")
    study.push()
    agent = repo.person.clone(tmp_path / "hub.git", tmp_path / "agent")
    assert "add that to `protocol`" in " ".join(runs.run(agent, "import:scoring").notes)
    agent.write({"items.csv": "id\n1\n"})
    todo = prereg.Study(path=agent.path).status().todo
    assert "no registered run is left" in todo and "items.csv" not in todo

    repo.write(MENDED)
    assert "git pull" in refusal(lambda: study.amend("Mend")).hint
    repo.git("pull", "--no-rebase", "--autostash")
    assert "after a run that wrote no outcome" in study.amend("Mend").summary
    report = runs.audited(repo)
    assert (report.verdict, report.events[-1].timing) == ("deviated", "after-outcomes")
    assert report.headline.startswith("After a run that wrote no outcome, the authors changed collect.py")


def test_check_and_freeze_name_the_files_that_the_code_would_lack(repo):
    code = 'import csv, scoring\nfrom lib import text\n# "old.csv"\nopen("items.jsonl")\nDATA / "keys.csv"\n'
    others = ["scoring.py", "lib/text.py", "items.jsonl", "data/keys.csv", "old.csv", "other/csv.py"]
    repo.write({"s1.prereg.toml": runs.PATHS + runs.COLLECTION, "PROTOCOL.md": "Scores.\n", "collect.py": code})
    repo.write(dict.fromkeys(others, "\n"))
    study = prereg.Study(path=repo.path)
    found = [(problem.line, problem.message.split()[0]) for problem in study.check()]
    assert found == [(1, "scoring.py"), (2, "lib/text.py"), (4, "items.jsonl"), (5, "data/keys.csv")]
    assert sum("[file-unregistered]" in note for note in study.freeze().notes) == 4


def test_repeats_are_found_while_the_study_is_blind(repo):
    blinding = '[blinding]\ncolumn = "arm"\nconditions = ["placebo", "verum"]\n'
    plan = PLAN.replace('"a", "b"', '"placebo", "verum"').replace("b = 1, a = -1", "verum = 1, placebo = -1")
    study = runs.frozen(repo, blinding + 'within = ["id"]\n' + plan)

    def collect_both(attempt):
        rows = "".join(f"|{arm},{n},{attempt},{n % 3}" for arm in ("placebo", "verum") for n in range(6))
        return runs.run(repo, f"file:results/{attempt}.csv:{HEADER}{rows}|")

    collect_both(1)
    repo.write(MENDED)
    study.amend("Mend the scores")
    assert "12 of the 12 rows" in " ".join(collect_both(2).notes)
    assert refusal(study.analyze).code == "rerun-unused"
