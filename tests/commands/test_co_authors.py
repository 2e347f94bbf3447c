"""Two people who share a remote, and slips that must not end in a false statement or a leak."""

import time

import pytest
from tests.support.studies import BLINDING, RAW, STUDY_FILE, draft_files

ONLINE = {"PREREG_OFFLINE": ""}  # the study has no witnesses, and its remote is a folder


@pytest.fixture
def overtaken(repo, other, tmp_path):
    """The second author's checkout, after the first has published an amendment that it lacks."""
    second = other("second")
    key = second.run("prereg", "key", "show").stdout.strip()
    repo.write(draft_files() | {"s1.prereg.toml": f'signers = ["{key}"]\n{STUDY_FILE}'})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW})
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.prereg("push")
    clone = second.clone(tmp_path / "remote", tmp_path / "second-clone")
    clone.prereg("hooks", "install")
    repo.write({"PROTOCOL.md": "Amended by the first author.\n"})
    repo.prereg("amend", "-m", "First")
    repo.prereg("push")
    return clone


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
    assert overtaken.json("verify", tmp_path / "remote")["verdict"] == "deviated"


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
