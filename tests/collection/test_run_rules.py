"""What a fresh clone shows about runs, after honest and dishonest handling."""

import re

import prereg
import pytest
from prereg.api import running
from tests.support.runs import ALL, COLLECT, COLLECTION, PATHS, audited, found, frozen, run

pytestmark = pytest.mark.slow

KEYED = PATHS + 'key = ["id"]\n'


def codes(repo):
    return {finding.code for finding in audited(repo).findings}


def two_runs(repo, top=PATHS):
    study = frozen(repo, top=top)
    run(repo, f"row:{ALL}:2,5", "file:results/note.txt:one|")
    run(repo, f"row:{ALL}:1,6")
    return study


@pytest.mark.parametrize("top", [PATHS, KEYED], ids=["no key", "key"])
def test_edits_by_hand(repo, top):
    two_runs(repo, top)
    start = repo.git("rev-parse", "HEAD")
    rewritten = {"outcome-rewritten"}
    unrecorded = {"run-unrecorded"}
    for files, expected in [
        ({ALL: "id,score\n1,6\n2,5\n"}, set()),
        ({ALL: None, "results/new.tsv": "score\tid\n5.0\t2\n6.0\t1\n"}, set()),
        ({ALL: "id,score\n2,5\n1,7\n"}, rewritten),
        ({"results/note.txt": "two\n"}, rewritten),
        ({ALL: "id,score\n2,5\n1,6\n3,9\n"}, unrecorded),
        ({ALL: "id,score\n3,9\n1,6\n2,5\n"}, unrecorded),
        ({"results/copy.csv": "id,score\n2,5\n1,6\n"}, unrecorded),
        ({"results/other.csv": "a,b\n1,2\n"}, unrecorded),
        ({"results/note.txt": "one\nmore\n"}, unrecorded),
        ({ALL: None}, rewritten | unrecorded),
    ]:
        repo.commit(files)
        assert codes(repo) == expected, files
        repo.git("reset", "--hard", start)


@pytest.mark.parametrize("top", [PATHS, KEYED + 'corrections = "expected"\n'])
def test_values_that_no_run_wrote(repo, top):
    study = frozen(repo, top=top)
    run(repo, f"file:{ALL}:id,score,rating|1,5,|2,,|")
    repo.commit({ALL: "id,score,rating,rater\n1,5,3,A\n2,,4,\n"})
    report = audited(repo)
    assert report.verdict == "verified" and "3 values were entered outside the runs" in report.headline

    repo.commit({ALL: "id,score,rating,rater\n1,5,3,A\n2,9,4,\n"})
    run(repo, f"row:{ALL}:3,1,,")
    assert audited(repo).collection.values_entered == 4
    if "corrections" in top:
        assert found(repo) == []
    else:
        assert found(repo) == [f"run-unrecorded: {ALL} holds 1 value from no run on record"]
        study.amend("Scored by hand")
        assert (found(repo), audited(repo).verdict) == ([], "deviated")


def test_runs_after_a_correction_or_a_declaration_are_in_order(repo):
    study = two_runs(repo, KEYED)
    repo.commit({ALL: "id,score\n1,7\n2,5\n"})
    run(repo, f"row:{ALL}:3,1")
    assert codes(repo) == {"outcome-rewritten"}
    repo.commit({ALL: repo.read(ALL) + "4,4\n"})
    study.amend("Typed in")
    run(repo, f"row:{ALL}:5,1")
    assert (found(repo), audited(repo).verdict) == ([], "deviated")
    repo.commit({ALL: repo.read(ALL) + "6,4\n"})
    assert found(repo) == [f"run-unrecorded: {ALL} holds 1 row from no run on record"]


def test_a_run_on_another_branch_is_left_out_until_it_is_merged(repo):
    frozen(repo, "attempts = 1\n")
    repo.git("switch", "-c", "bad")
    bad = run(repo, "row:results/a.csv:1,0")
    repo.git("switch", "main")
    assert found(repo) == [f"run-unrecorded: run {bad.run} wrote results/a.csv, and is left out of this revision"]
    with pytest.raises(prereg.Refused, match="registered 1 run"):
        run(repo)
    repo.git("branch", "-D", "bad")
    run(repo, "row:results/b.csv:1,9")
    repo.git("merge", "--no-edit", bad.commit)
    assert found(repo) == ["too-many-runs: there were 2 runs, and 1 was registered"]
    repo.run("sh", "-c", audited(repo).findings[0].hint.split("`")[1])
    assert (found(repo), audited(repo).verdict) == ([], "deviated")


def test_more_attempts_take_an_amendment_that_is_after_outcomes(repo):
    study = frozen(repo, "attempts = 1\n")
    run(repo, "exit:1")
    repo.write({"s1.prereg.toml": repo.read("s1.prereg.toml").replace("attempts = 1", "attempts = 2")})
    study.amend("A retry")
    run(repo, f"row:{ALL}:1,5")
    report = audited(repo)
    assert (report.verdict, report.events[-1].timing) == ("deviated", "after-outcomes")


@pytest.mark.parametrize("how", ["squash", "rebase", "squash and drop"])
def test_a_squash_or_a_rebase(repo, how):
    frozen(repo)
    repo.git("switch", "-c", "work")
    run(repo, f"row:{ALL}:1,5")
    run(repo, f"row:{ALL}:2,6")
    repo.git("switch", "main")
    repo.commit({"notes.md": "Meanwhile.\n"})
    if how == "rebase":
        repo.git("rebase", "main", "work")
        repo.git("switch", "-C", "main")
    else:
        repo.git("merge", "--squash", "work")
        repo.commit({ALL: "id,score\n2,6\n"} if "drop" in how else {})
    repo.git("branch", "-D", "work")
    assert codes(repo) == ({"run-unrecorded"} if "drop" in how else set())


def test_outcomes_that_precede_their_start(repo):
    frozen(repo)
    start = repo.git("rev-parse", "HEAD")
    ran = run(repo, f"row:{ALL}:1,5")
    repo.git("reset", "--hard", start)
    repo.commit({ALL: "id,score\n1,5\n"})
    repo.git("checkout", ran.commit, ".prereg")
    repo.commit({})
    (finding,) = found(repo)
    assert "before the run that wrote it began" in finding


def test_outcomes_from_before_runs_were_recorded(repo):
    repo.write({"s1.prereg.toml": PATHS, "PROTOCOL.md": "Scores.\n", "collect.py": COLLECT})
    study = prereg.Study(path=repo.path)
    study.freeze()
    with pytest.raises(prereg.UsageError, match="does not record runs"):
        run(repo)
    repo.commit({ALL: "id,score\n1,5\n"})
    repo.write({"s1.prereg.toml": PATHS + COLLECTION})
    study.amend("Record runs")
    run(repo, f"row:{ALL}:2,6")
    assert found(repo) == []


def test_an_open_run_and_a_withdrawal(repo, monkeypatch):
    study = frozen(repo)
    monkeypatch.chdir(repo.path)
    with running.run(chdir=False):
        assert "(1 open)" in audited(repo).headline
    study.withdraw("Given up")
    assert found(repo) == []


def test_the_hook_refuses_an_outcome_from_no_run_and_its_hint_works(repo):
    two_runs(repo)
    prereg.install_hooks(repo.path)
    repo.stage({ALL: "id,score\n1,6\n2,5\n"})
    repo.git("commit", "-m", "Sort")
    repo.stage({ALL: "id,score\n1,6\n2,5\n3,9\n"})
    refusal = repo.run("git", "commit", "-m", "More", code=1).output
    _, commit, amend = re.findall("`(.*?)`", refusal)[:3]
    repo.run("sh", "-c", f"{commit} -m More && {amend}")
    assert audited(repo).verdict == "deviated"


@pytest.mark.parametrize("joining", ["--rebase", "--no-rebase"])
@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_two_clones_that_appended_to_one_file(repo, tmp_path, joining, earlier_runs):
    frozen(repo)
    rows = "id,score\n" + "0,4\n" * earlier_runs
    for _ in range(earlier_runs):
        run(repo, f"row:{ALL}:0,4")
    second = repo.person.clone(repo, tmp_path / "second")
    run(repo, f"row:{ALL}:1,5")
    run(second, f"row:{ALL}:2,6", f"row:{ALL}:3,7")
    second.git("pull", joining, code=1)
    assert "keeping the rows of both" in prereg.Study(path=second.path).status().todo
    second.stage({ALL: rows + "1,5\n2,6\n3,7\n"})
    second.git("rebase" if joining == "--rebase" else "merge", "--continue")
    assert found(second) == []
    second.commit({ALL: second.read(ALL) + "4,9\n"})
    assert found(second) == [f"run-unrecorded: {ALL} holds 1 row from no run on record"]


@pytest.mark.parametrize(("kept", "expected"), [("1,5\n2,6\n", set()), ("1,5\n", {"outcome-rewritten"})])
def test_a_conflict_that_was_committed_with_its_markers(repo, tmp_path, kept, expected):
    frozen(repo)
    second = repo.person.clone(repo, tmp_path / "second")
    run(repo, f"row:{ALL}:1,5")
    run(second, f"row:{ALL}:2,6")
    second.git("pull", "--no-rebase", code=1)
    second.git("commit", "--all", "-m", "Merge")
    assert "<<<<<<<" in second.read(ALL)
    second.commit({ALL: "id,score\n" + kept})
    assert codes(second) - {"run-unrecorded"} == expected
    assert bool(found(second)) == bool(expected)


def test_a_run_that_an_amendment_did_not_know_of_makes_it_after_outcomes(repo, tmp_path):
    study = frozen(repo)
    second = repo.person.clone(repo, tmp_path / "second")
    run(second)
    repo.write({"PROTOCOL.md": "Other scores.\n"})
    study.amend("Second thoughts")
    for _ in range(2):
        run(repo, f"file:{ALL}:id,score|1,5|")
    assert audited(repo).events[-1].timing == "before-outcomes"
    repo.git("pull", "--no-edit", second.path, "main")
    report = audited(repo)
    assert (report.findings, report.events[-1].timing) == ((), "after-outcomes")
    repo.write({"results/mine.csv": "id,score\n2,9\n"})
    assert "no run wrote results/mine.csv" in study.status().todo
