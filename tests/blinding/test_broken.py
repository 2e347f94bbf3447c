"""`verify` finds true labels and the mapping in history, and accuses nothing else."""

import gzip
import json
import time

import prereg
import pytest
from prereg.blinding import vault
from prereg.model.errors import Refused
from prereg.render.json_output import plain_data
from tests.blinding.support import api, frozen, with_codes
from tests.support.docs import blocks, commands
from tests.support.studies import BLINDING, RAW, STUDY_FILE

pytestmark = pytest.mark.slow

LATER = {name: f"{int(time.time()) + 3600} +0000" for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")}
SIMULATED = "id,condition,score\n" + "".join(
    f"{row:03},{'treatment' if row % 3 else 'control'},{row * 5 % 11}\n" for row in range(200)
)
ALLOCATION = "".join(line.rpartition(",")[0] + "\n" for line in RAW.splitlines())
GRID = "id,condition\n" + "".join(f"{row:03},control\n{row:03},treatment\n" for row in range(200))


def report_on(repo):
    (report,) = prereg.verify(repo.path).studies
    return report


def broken(repo):
    """The paths of the findings, which must all be blinding-broken."""
    report = report_on(repo)
    assert {finding.code for finding in report.findings} <= {"blinding-broken"}, report.findings
    assert report.blinding.broken == bool(report.findings)
    return [finding.path for finding in report.findings]


def secrets_of(repo):
    """The vault, its key and the mapping."""
    (file,) = (repo.person.secrets / "vaults").glob("*.age")
    key = file.with_suffix(".key").read_bytes()
    return file.read_bytes(), key, vault.open_vault(file.read_bytes(), vault.vault_secret(key, ""), file.stem, "")


def page_of(repo, tmp_path):
    repo.prereg("verify", "--html", tmp_path / "page.html", code=None)
    return " ".join((tmp_path / "page.html").read_text().split())


@pytest.fixture
def collected(study_at):
    """A study whose outcomes keep their ids in the open, which `mask` would hide here."""
    repo = study_at("frozen", blinded=True)
    repo.commit({"results/data.csv": with_codes(repo)})
    return repo


def test_true_labels_are_found_at_any_path_even_if_deleted(collected):
    strays = {
        "raw.csv": RAW,
        "old/raw.csv.gz": gzip.compress(RAW.encode()),
        "report/renamed.tsv": RAW.replace("condition", "group").replace(",", "\t"),
        "results/pilot/same.csv": RAW + "\n",
        "allocation.txt": ALLOCATION,
    }
    collected.commit(strays)
    collected.commit(dict.fromkeys(strays))
    outcomes = {
        "results/more.csv": "id,condition,score\n201,Control,3\n",
        "results/run.json": '{"group": "treatment", "score": 3}',
        "results/run.log": "start\n\x1b[1mcondition\x1b[0m: \x1b[32mcontrol\x1b[0m\n",
        "results/control/7.txt": "7\n",
    }
    collected.git("switch", "-qc", "side")
    collected.commit(outcomes)
    collected.git("switch", "-q", "main")
    assert sorted(broken(collected)) == sorted([*strays, *outcomes])


def test_a_raw_batch_is_found_although_mask_hid_its_ids_and_its_order(study_at):
    repo = study_at("frozen", blinded=True)
    for start in (0, 100):
        raw = "id,condition,score\n" + "".join(
            f"{start + row},{'treatment' if row < 30 else 'control'},{(start + row * row) % 23}\n" for row in range(60)
        )
        repo.commit({f"results/{start}.csv": repo.prereg("mask", "-", "--out", "-", stdin=raw).stdout})
    repo.commit({"raw.csv": raw, "simulated.csv": SIMULATED})
    assert broken(repo) == ["raw.csv"]


def test_other_files_that_name_the_conditions_are_not_accused(collected):
    api(collected).analyze()
    collected.commit(
        {
            "NOTES.md": "The condition: control or treatment. We lost control of the room.\n",
            "power/simulated.csv": SIMULATED,
            "results/pilot/ids.csv": ALLOCATION,
            "grid.csv": GRID,
            "prompts.csv": "condition,text\ncontrol,Hello\ntreatment,Good day\n",
            "results/reply.txt": "I felt in control.\n",
        },
        "Add control and treatment data after quality control",
    )
    collected.commit({"docs/git.md": "Notes\n"}, "Describe the control group")
    assert broken(collected) == []
    assert "such as results/reply.txt, held a condition's name" in report_on(collected).notes[-1]


def test_the_mapping_is_found_in_any_layout_and_in_a_vault_with_its_key(collected):
    encrypted, key, mapping = secrets_of(collected)
    compact = json.dumps(json.loads(mapping))
    collected.commit({"other.json": json.dumps(json.loads(mapping) | {"table": {}}), "a.key": key})
    assert broken(collected) == []
    code = api(collected).codes()["condition"][0]
    collected.commit({"key.json": mapping, "x.log": f"opened {compact}\n", "b.bin": encrypted})
    collected.commit({"todo.md": f"{code} = control\n"}, f"Note that {code} is control")
    assert sorted(broken(collected)) == ["", "a.key", "key.json", "todo.md", "x.log"]


def test_a_declared_break_is_never_called_blind(collected, tmp_path):
    study = api(collected)
    collected.commit({"raw.csv": RAW, "results/b.txt": "1\n"}, "Add the control runs")
    assert broken(collected) == ["", "raw.csv"]
    assert "true labels could be known before the seal" in report_on(collected).headline
    study.gate()
    study.analyze()
    with pytest.raises(Refused) as refusal:
        study.seal()
    assert refusal.value.code == "blinding-broken"

    collected.commit({"results/data.csv": collected.read("results/data.csv").replace(",106\n", ",107\n", 1)})
    study.amend("We committed the raw table")
    report = report_on(collected)
    assert (report.verdict, report.blinding.broken) == ("deviated", True)
    assert report.headline.startswith("The blinding was broken before the seal")
    page = page_of(collected, tmp_path)
    assert "The blinding was broken" in page
    assert not any(words in page for words in ("still blind", "while blind", "was blind"))

    study.analyze()
    study.seal()
    study.unblind()
    assert (report_on(collected).verdict, report_on(collected).finished) == ("deviated", True)


def test_a_break_that_is_declared_before_any_outcome_still_deviates(study_at):
    repo = study_at("frozen", blinded=True)
    repo.commit({"key.json": secrets_of(repo)[2]})
    api(repo).amend("The mapping got out")
    assert report_on(repo).verdict == "deviated"


def test_true_labels_after_the_blind_seal_count_only_if_the_study_is_reopened(study_at):
    repo = study_at("sealed", blinded=True)
    repo.commit({"raw.csv": RAW})
    assert broken(repo) == []
    api(repo).amend("One more look at the script")
    assert broken(repo) == ["raw.csv"]


def test_a_finished_study_may_publish_its_labels_anywhere(study_at):
    repo = study_at("unblinded")
    repo.commit({"shared/data.csv": RAW}, "Publish the control rows")
    repo.git("switch", "-q", "--orphan", "gh-pages")
    repo.commit({"data.csv": RAW + "\n", "key.json": secrets_of(repo)[2]}, env=LATER)
    repo.git("switch", "-q", "main")
    assert report_on(repo).verdict == "verified"


@pytest.mark.parametrize("ending", ["frozen", "sealed"])
def test_a_withdrawn_study_may_publish_its_labels(study_at, ending):
    repo = study_at(ending, blinded=True)
    api(repo).withdraw("No funds")
    repo.commit({"raw.csv": RAW})
    assert broken(repo) == []


def test_inputs_and_another_study_s_files_are_not_accused(repo):
    second = STUDY_FILE.replace("results/", "second/").replace("[analysis]", 'report = "report2"\n[analysis]')
    frozen(repo, files={"earlier.csv": SIMULATED}, top='inputs = ["earlier.csv"]\n')
    repo.commit({"s2.prereg.toml": second})
    prereg.Study("s2", path=repo.path).freeze()
    repo.commit({"second/data.csv": RAW, "copy.csv": SIMULATED})
    reports = prereg.verify(repo.path).studies
    assert [report.findings for report in reports] == [(), ()]


def test_without_outcomes_in_git_a_table_like_the_data_is_a_doubt_that_can_be_answered(study_at):
    repo = study_at("frozen", blinded=True)
    repo.commit({"power.csv": SIMULATED})
    assert broken(repo) == ["power.csv"]
    repo.write({"s1.prereg.toml": STUDY_FILE + BLINDING + 'leak_exclude = ["power.csv"]\n'})
    api(repo).amend("It is a simulation")
    assert broken(repo) == []
    assert report_on(repo).blinding.unsearched == ("power.csv",)


def test_a_later_exclusion_hides_no_true_labels(collected):
    collected.commit({"raw.csv": RAW, "results/b.csv": "id,condition,score\n201,control,3\n"})
    collected.write({"s1.prereg.toml": STUDY_FILE + BLINDING + 'leak_exclude = ["raw.csv", "results/b.csv"]\n'})
    api(collected).amend("Nothing to see")
    assert report_on(collected).verdict == "deviated"
    assert report_on(collected).blinding.broken


def test_a_missing_object_never_passes(collected):
    collected.commit({"notes/raw.csv": RAW})
    for name in ("HEAD:notes/raw.csv", "HEAD:notes"):
        oid = collected.git("rev-parse", name)
        (collected.path / ".git/objects" / oid[:2] / oid[2:]).unlink()
        report = prereg.verify(collected.path, study="s1").studies[0]
        assert [finding.code for finding in report.findings] == ["history-shallow"]


def test_a_binary_outcome_needs_to_be_listed_and_the_reports_say_so(collected, tmp_path):
    study = api(collected)
    collected.stage({"results/fit.pkl": gzip.compress(b"anything")})
    assert "cannot be searched" in collected.run("git", "commit", "-m", "Fit", code=1).output
    collected.commit({})
    for step in (study.leakcheck, study.analyze, study.seal):
        with pytest.raises(Refused) as refusal:
            step()
        assert "leak_exclude" in refusal.value.findings[0].hint

    collected.write({"s1.prereg.toml": STUDY_FILE + BLINDING + 'leak_exclude = ["results/*.pkl"]\n'})
    study.amend("The fit holds no condition")
    study.analyze()
    study.seal()
    report = report_on(collected)
    assert (report.verdict, report.blinding.unsearched) == ("verified", ("results/fit.pkl",))
    assert "results/fit.pkl was left out of the search for leaks" in report.headline


def test_reports_say_what_shared_codes_give_away(study_at, tmp_path):
    repo = study_at("frozen", blinded=True)
    repo.commit({"results/rows.csv": repo.prereg("mask", "-", "--out", "-", stdin=RAW).stdout})
    assert report_on(repo).blinding.shared_codes is False
    assert "could compare the groups" not in page_of(repo, tmp_path)
    repo.commit({"results/data.csv": with_codes(repo)})
    assert plain_data(report_on(repo))["blinding"]["shared_codes"] is True
    assert "could compare the groups" in " ".join(repo.prereg("verify").stdout.split())
    assert "could compare the groups" in page_of(repo, tmp_path)
    repo.commit({"results/data.csv": with_codes(repo).replace(",106\n", ",107\n", 1)})
    assert "while blind; the rows of one condition share a code" in report_on(repo).headline


def undo_unblinding(repo, to):
    api(repo).unblind()
    repo.git("reset", "-q", "--hard", to)
    repo.git("tag", "-d", *repo.git("tag", "--no-merged").split())


def test_an_unblinding_that_was_undone_is_put_on_record(study_at, other, tmp_path):
    repo = study_at("sealed", blinded=True)
    repo.git("init", "-q", "--bare", tmp_path / "origin.git")
    repo.git("remote", "add", "origin", tmp_path / "origin.git")
    undo_unblinding(repo, to="HEAD~3")
    study = api(repo)
    with pytest.raises(Refused) as refusal:
        study.seal()
    assert refusal.value.code == "blinding-broken"

    study.push()
    clone = other("reviewer").clone(tmp_path / "origin.git", tmp_path / "clone")
    assert len(broken(clone)) == 1
    study.amend("We looked, and reset the branch")
    study.analyze()
    study.seal()
    study.unblind()
    report = report_on(repo)
    assert (report.verdict, report.blinding.undone_unblindings) == ("deviated", 1)
    assert "1 unblinding was undone" in report.headline


def test_an_unblinding_that_is_made_again_under_the_same_seal_is_only_counted(study_at, tmp_path):
    repo = study_at("sealed", blinded=True)
    undo_unblinding(repo, to="s1-sealed")
    repo.commit({"NOTES.md": "A co-author's note\n"})
    api(repo).unblind()
    report = report_on(repo)
    assert (report.verdict, report.blinding.undone_unblindings, report.blinding.broken) == ("verified", 1, False)


def test_an_ordinary_unblinding_leaves_no_note(study_at):
    repo = study_at("unblinded")
    api(repo).amend("A typo")
    assert "undone" not in repo.git("ls-files")


def test_the_commands_and_settings_in_the_manual(repo):
    frozen(repo, BLINDING + blocks("docs/leaks.md", "toml")[0])
    repo.write({"../sessions/docs/a.md": "control", "results/figures/control.png": b"\0"})
    for line in commands("docs/leaks.md"):
        assert "no leak" in repo.run("sh", "-c", line).stdout
