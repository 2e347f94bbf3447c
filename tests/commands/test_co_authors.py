"""Two people who share a remote, and slips that must not end in a false statement or a leak."""

import time

import pytest
from tests.support.hooked import NOTES, bare_remote, blocked, on_branch
from tests.support.studies import BLINDING, RAW, STUDY_FILE, draft_files

ONLINE = {"PREREG_OFFLINE": ""}  # the study has no witnesses, and its remote is a folder
LATE = {"results/late.csv": "id,condition,score\n900,control,1\n"}


@pytest.fixture
def second(repo, other, tmp_path):
    """The second author's checkout of a study with outcomes, which both authors may sign."""
    person = other("second")
    key = person.run("prereg", "key", "show").stdout.strip()
    repo.write(draft_files() | {"s1.prereg.toml": f'signers = ["{key}"]\n{STUDY_FILE}'})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW})
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.prereg("push")
    clone = person.clone(tmp_path / "remote", tmp_path / "second-clone")
    clone.prereg("hooks", "install")
    return clone


@pytest.fixture
def overtaken(repo, second):
    """The second author's checkout, after the first has published an amendment that it lacks."""
    repo.write({"PROTOCOL.md": "Amended by the first author.\n"})
    repo.prereg("amend", "-m", "First")
    repo.prereg("push")
    return second


def follow(checkout, refusal):
    checkout.run("sh", "-c", refusal["error"]["hint"].split("`")[1])


def test_an_event_waits_for_the_remotes_newer_one(overtaken):
    follow(overtaken, overtaken.refuses("amend", "-m", "Second", finding="revision-behind", env=ONLINE))
    assert overtaken.json("amend", "-m", "Second", env=ONLINE)["tag"] == "s1-amendment-2"
    overtaken.prereg("push")


@pytest.mark.parametrize("fetched", [False, True])
@pytest.mark.parametrize("steps", [[["analyze"], ["seal"]], [["amend", "-m", "Second"]]])
def test_the_loser_of_a_race_is_told_how_to_withdraw(overtaken, tmp_path, steps, fetched):
    overtaken.write({"analysis/mine.py": "# Mine\n"} if len(steps) == 1 else {"report/mine.md": "Mine\n"})
    for step in steps:
        overtaken.prereg(*step)
    if fetched:
        overtaken.git("fetch", code=None)
    follow(overtaken, overtaken.refuses("push", finding="revision-behind"))
    for step in steps:
        overtaken.prereg(*step)
    overtaken.prereg("push")
    assert "mine." in overtaken.git("ls-files")
    (study,) = overtaken.json("verify", tmp_path / "remote")["studies"]
    assert (study["verdict"], study["analysis_runs"]) == ("deviated", 2 * (len(steps) - 1))


def run_hint(checkout, said):
    """Runs the first command of the first hint."""
    checkout.run("sh", "-c", said.partition("hint: ")[2].split("`")[1])


@pytest.mark.slow
@pytest.mark.parametrize("hooks", [True, False], ids=["hooks", "no hooks"])
@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_an_amendment_that_meets_a_seal_in_a_pull(repo, second, tmp_path, how, hooks):
    for command in ("analyze", "seal", "push"):
        repo.prereg(command)
    second.write({"PROTOCOL.md": "A typo is fixed.\n"})
    second.prereg("amend", "-m", "A typo")
    second.commit(NOTES)
    if hooks:
        pulled = second.run("git", "pull", how, code=None)
        assert pulled.returncode and "ledger-forked" in pulled.output
        run_hint(second, pulled.output)
    else:
        second.prereg("hooks", "uninstall")
        second.git("pull", how)
        assert "take-back" in second.refuses("push", finding="ledger-changed")["error"]["hint"]
        assert second.json("status")["studies"][0]["next"] == "prereg take-back"
        run_hint(second, second.prereg("verify", code=1).output)
    assert second.read("PROTOCOL.md") == "A typo is fixed.\n" and second.read("notes.txt")
    assert second.json("amend", "-m", "A typo")["tag"] == "s1-amendment-1"
    for command in ("analyze", "seal", "push"):
        second.prereg(command)
    (study,) = second.json("verify", tmp_path / "remote")["studies"]
    assert (study["verdict"], study["finished"], study["analysis_runs"]) == ("deviated", True, 2)


@pytest.mark.slow
@pytest.mark.parametrize("hooks", [True, False], ids=["hooks", "no hooks"])
@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_an_unpublished_seal_makes_way_for_late_outcomes(repo, second, tmp_path, how, hooks):
    repo.commit(LATE)
    repo.git("push")
    second.write({"report/paper.md": "Mine\n"})
    for command in ("analyze", "seal"):
        second.prereg(command)
    if hooks:
        pulled = second.run("git", "pull", how, code=None)
        assert pulled.returncode and "sealed-content-changed" in pulled.output
        run_hint(second, pulled.output)
    else:
        second.prereg("hooks", "uninstall")
        second.git("pull", how)
        (found, *_) = [
            each for each in second.json("verify", code=1)["findings"] if each["code"] == "sealed-content-changed"
        ]
        assert "git restore" not in found["hint"]
        second.run("sh", "-c", found["hint"].split("`")[3])
    second.refuses("analyze", finding="data-after-look")
    second.prereg("amend", "-m", "Late outcomes")
    second.prereg("analyze")
    assert second.json("seal")["tag"] == "s1-sealed"
    second.prereg("push")
    (study,) = second.json("verify", tmp_path / "remote")["studies"]
    assert (study["finished"], study["outcomes"], study["analysis_runs"]) == (True, 2, 2)
    assert second.read("report/paper.md") == "Mine\n"


@pytest.mark.slow
def test_late_outcomes_are_declared_once_the_seal_is_published(repo, second, tmp_path):
    for command in ("analyze", "seal", "push"):
        repo.prereg(command)
    repo.refuses("take-back", finding="refused")
    second.commit(LATE)
    said = second.run("git", "pull", "--no-rebase").output
    second.run("sh", "-c", said.partition("keep it, and declare it: ")[2].split("`")[1])
    for command in ("analyze", "seal", "push"):
        second.prereg(command)
    (study,) = second.json("verify", tmp_path / "remote")["studies"]
    assert (study["verdict"], study["outcomes"]) == ("deviated", 2)


@pytest.mark.slow
def test_a_published_seal_is_reopened_before_late_outcomes_are_merged(study_at):
    study = study_at("sealed")
    bare_remote(study)
    study.prereg("push")
    on_branch(study, "late", "s1-sealed~2", LATE)
    assert "prereg amend" in blocked(study, "sealed-content-changed", "rebase", "late")
    run_hint(study, blocked(study, "sealed-content-changed", "merge", "late"))
    study.git("merge", "late")
    (report,) = study.json("verify")["studies"]
    assert (report["verdict"], report["outcomes"]) == ("deviated", 2)


@pytest.mark.slow
def test_taking_back_keeps_outcomes_runs_and_the_edit_that_they_used(overtaken):
    overtaken.write({"analysis/mine.py": "# Mine\n"})
    overtaken.prereg("amend", "-m", "Second")
    overtaken.commit(LATE)
    overtaken.prereg("analyze")
    overtaken.commit({".prereg/s1/001-freeze.other.tsr": "A timestamp of the freeze.\n"})
    before = set(overtaken.git("ls-files").split())
    head = overtaken.git("rev-parse", "HEAD")
    overtaken.prereg("take-back")
    lost = before - set(overtaken.git("ls-files").split())
    assert lost == {".prereg/s1/002-amendment.toml", ".prereg/s1/002-amendment.sha256"}
    assert overtaken.git("status", "--porcelain") == "" and overtaken.git("tag") == "s1-preregistered"
    assert overtaken.git("rev-list", "--count", "HEAD") == overtaken.git("rev-list", "--count", head)
    assert head in overtaken.git("for-each-ref", "refs/prereg/")


def test_outcomes_declared_as_earlier_are_in_the_headline(repo, tmp_path):
    repo.commit(
        draft_files() | {"s1.prereg.toml": STUDY_FILE.replace('["results/"', '["result/"'), "results/a.csv": RAW}
    )
    repo.prereg("freeze")
    repo.write({"s1.prereg.toml": STUDY_FILE})
    repo.prereg("amend", "-m", "A typo")
    repo.prereg("export", "--out", tmp_path / "out")
    texts = [file.read_text() for file in (tmp_path / "out").iterdir() if file.suffix in (".txt", ".html")]
    for said in (repo.prereg("verify").stdout, *texts):
        assert "1 outcome file existed, or may have, before the freeze" in said
        assert "before any outcome was committed" not in said
    assert len(texts) == 2


def test_private_data_stays_out_under_any_name_and_is_masked_before_it_is_recorded(repo):
    study_file = f'external = ["results/"]\n{STUDY_FILE}{BLINDING}'
    repo.commit(draft_files() | {"s1.prereg.toml": study_file, ".gitignore": "results/\n"})
    for command in (["hooks", "install"], ["blind"], ["freeze"]):
        repo.prereg(*command)
    repo.write({"results/data.csv": RAW})
    repo.refuses("record", finding="blinding-leak")
    repo.prereg("mask", "results/data.csv", "--out", "results/data.csv")
    repo.prereg("record")
    for name in ("first.md", "second.md"):  # by the second, the hook's quick path is in use
        repo.stage({name: RAW[:100]})
        repo.git("commit", "-m", "Notes")
    repo.stage({"a copy.txt": repo.read("results/data.csv")})
    assert "external-staged: a copy.txt" in repo.run("git", "commit", "-m", "Oops", code=1).output


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_an_amendment_after_unpushed_outcomes_is_late_however_they_are_pulled(study_at, tmp_path, how):
    repo = study_at("frozen")
    collector = repo.person.clone(repo, tmp_path / "collector")
    minute = {n: {"GIT_AUTHOR_DATE": f"{int(time.time()) + 60 * n} +0000"} for n in (1, 2, 3)}
    at = {n: date | {"GIT_COMMITTER_DATE": date["GIT_AUTHOR_DATE"]} for n, date in minute.items()}
    collector.commit({"results/data.csv": RAW}, env=at[1])
    repo.prereg("amend", "-m", "Unaware of those data", env=at[2])
    collector.git("pull", how, env={"GIT_COMMITTER_DATE": at[3]["GIT_COMMITTER_DATE"]})
    assert collector.json("verify")["studies"][0]["amendments"][0]["timing"] == "after-outcomes"


def test_the_author_is_told_when_only_their_own_branch_shows_the_order(repo, tmp_path):
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.git("switch", "--quiet", "-c", "work")
    repo.write(draft_files())
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW})
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--squash", "work")
    repo.commit({})
    repo.prereg("push")
    assert "order-lost" in repo.prereg("verify", tmp_path / "remote", code=3).stdout
    assert "push the branch" in repo.prereg("status").stdout
    repo.git("push", "origin", "work")
    assert "push the branch" not in repo.prereg("status").stdout
    repo.prereg("verify", tmp_path / "remote")
