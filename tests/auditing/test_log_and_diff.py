import prereg
import pytest
from tests.support import runs
from tests.support.studies import PROTOCOL, STUDY_FILE


def kinds(diff):
    return {one.path: one.kind for one in diff.files}


def test_the_log_puts_runs_and_outcomes_between_the_events(study_at):
    repo = study_at("unblinded")
    (entries,) = repo.json("log")["timelines"]
    assert [(one["title"], one["detail"]) for one in entries] == [
        ("Protocol frozen", ""),
        ("First outcome", "committed"),
        ("Analysis 1", "on dummy labels"),
        ("Sealed", ""),
        ("Unblinded", ""),
        ("Analysis 2", "on true labels"),
        ("Results sealed", ""),
    ]
    assert {one["time_source"] for one in entries} == {"author-stated"}


def test_the_order_of_the_log_is_not_that_of_the_dates(study_at):
    repo = study_at("frozen")
    repo.commit({"results/a.csv": "a\n"}, env={"GIT_AUTHOR_DATE": "2001-01-01T00:00:00Z"})
    assert [one.kind for one in prereg.log(repo.path).timelines[0]] == ["freeze", "outcomes"]
    repo.git("switch", "--quiet", "--create", "side", "s1-preregistered~")
    repo.commit({"results/b.csv": "b\n"}, env={"GIT_AUTHOR_DATE": "2090-01-01T00:00:00Z"})
    repo.git("switch", "--quiet", "main")
    repo.git("merge", "--no-verify", "-m", "Merge", "side")
    lines = repo.prereg("log").stdout.splitlines()
    assert lines[0].startswith("s1: failed") and "not after the freeze" in lines[2] and "open findings" in lines[-1]


def test_phases_read_as_one_timeline(study_at, tmp_path):
    repo = study_at("sealed")
    for name, follows in (("b", 'follows = "s1"\n'), ("a", 'follows = "b"\n'), ("z", "")):
        text = follows + 'protocol = ["PROTOCOL.md"]\noutcomes = ["out/"]\n'
        repo.commit({f"{name}/{name}.prereg.toml": text, f"{name}/PROTOCOL.md": f"Phase {name}.\n"})
        prereg.Study(name, repo.path).freeze()
    phases, alone = prereg.log(repo.path).timelines
    assert [(one.tag, one.detail) for one in phases if one.tag] == [
        ("s1-preregistered", ""),
        ("s1-sealed", ""),
        ("b-preregistered", "follows s1-sealed"),
        ("a-preregistered", "follows b-preregistered"),
    ]
    assert [one.study for one in alone] == ["z"]
    assert prereg.log(repo.path, study="a").timelines == (phases,)
    repo.commit({"b/PROTOCOL.md": "Edited.\n"})
    assert prereg.verify(repo.path, study="a", html=tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert page.count('class="timeline"') == 1
    assert page.index("Phase s1: verified") < page.index("Phase b: failed") < page.index("Phase a: this study")
    assert "b/PROTOCOL.md" in kinds(prereg.diff("b-preregistered", "a-preregistered", path=repo.path))


def test_the_work_tree_against_the_registered_protocol(study_at):
    repo = study_at("collected")
    repo.git("config", "core.autocrlf", "true")
    repo.write({"PROTOCOL.md": PROTOCOL.replace("\n", "\r\n"), "results/more.csv": "a\n"})
    assert prereg.diff(path=repo.path).files == ()
    repo.commit({"analysis/helper.py": "x = 1\n", "notes.md": "Notes.\n"})
    repo.write({"PROTOCOL.md": PROTOCOL.replace("raises", "lowers\x1b[2J"), "analysis/run.py": None})
    repo.write({"s1.prereg.toml": STUDY_FILE.replace('"analysis/"', '"analysis/", "notes.md"')})
    before = repo.state()
    assert kinds(prereg.diff(path=repo.path)) == {
        "PROTOCOL.md": "rewrite",
        "analysis/helper.py": "new",
        "analysis/run.py": "removed",
        "notes.md": "new",
        "s1.prereg.toml": "rewrite",
    }
    assert "-The treatment raises the score.\n+The treatment lowers\\x1b[2J the score.\n" in repo.prereg("diff").stdout
    assert repo.state() == before
    repo.write({"s1.prereg.toml": "not toml"})
    assert kinds(prereg.diff(path=repo.path))["s1.prereg.toml"] == "rewrite"


def test_between_events(study_at):
    repo = study_at("sealed")
    study = prereg.Study(path=repo.path)
    repo.write({"PROTOCOL.md": PROTOCOL + "More.\n"})
    amendment = study.amend("More")
    repo.commit({"results/more.csv": "id,condition,score\n900,control,1\n"})
    study.analyze()
    study.seal()
    assert prereg.diff(path=repo.path) == ("s1-amendment-1", "the work tree", ())
    assert prereg.diff("freeze", "sealed", path=repo.path).files == ()
    assert kinds(prereg.diff("s1-preregistered", amendment.fingerprint[:8], path=repo.path)) == {
        "PROTOCOL.md": "addition"
    }
    assert kinds(prereg.diff("amendment-1", "freeze", path=repo.path)) == {"PROTOCOL.md": "rewrite"}
    sealed = [one["path"] for one in repo.json("diff", "sealed", "sealed-2")["files"]]
    assert sealed == ["PROTOCOL.md", "report/final/effect.txt", "results/more.csv"]
    with pytest.raises(prereg.UsageError, match="s1-preregistered, s1-sealed, s1-amendment-1"):
        prereg.diff("amendment-2", path=repo.path)


def test_a_draft(study_at):
    repo = study_at("draft")
    repo.refuses("diff", finding="not-frozen")
    assert "draft" in repo.prereg("log").stdout


@pytest.mark.slow
def test_the_log_has_a_line_for_each_stretch_of_collection_runs(repo):
    study = runs.frozen(repo, '[analysis]\ncommand = ["sh", "-c", "echo 1 > $PREREG_OUT/one.txt"]\n')
    runs.run(repo, f"row:{runs.ALL}:a,1")
    runs.run(repo, "exit:1")
    study.analyze()
    runs.run(repo, f"row:{runs.ALL}:b,2")
    study.amend("One more.")
    runs.run(repo, f"row:{runs.ALL}:c,3")
    (entries,) = repo.json("log")["timelines"]
    titles = ["2 collection runs", "Analysis 1", "Collection run 3", "Amendment 1", "Collection run 4"]
    assert [entry["title"] for entry in entries[2:]] == titles
    assert entries[2]["detail"] == "1 succeeded, 1 failed"
