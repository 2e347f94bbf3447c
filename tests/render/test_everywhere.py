"""What a reviewer must know of a real study reaches the terminal, the JSON, the page and the deposit."""

import csv
import json

import prereg
import pytest
from prereg.render import change_text, json_output, text
from tests.render.support import PLAN, STUDY, TABLE, Page, analysed, page_of
from tests.support.studies import PROTOCOL, RAW, SCRIPT

pytestmark = pytest.mark.slow


def deposit_of(repo, **options):
    """Maps each file of a new deposit to its text."""
    out = repo.path.parent / "deposit"
    prereg.export(out, path=repo.path, **options)
    with (out / "deviations.csv").open(encoding="utf-8-sig", newline="") as table:
        cells = [cell for row in csv.reader(table) for cell in row]
    return {
        "page": Page((out / "review.html").read_text()).text,
        "methods": (out / "methods.txt").read_text(),
        "deviations": " ".join(cells),
    }


def lacking(facts, texts):
    return [(name, fact) for name, said in texts.items() for fact in facts if fact not in said]


def test_a_typo_and_a_switched_outcome_read_differently(repo):
    study = analysed(repo, blinded=True)
    rows = [line.split(",") for line in repo.read("results/data.csv").splitlines()]
    rows[1][2] = str(int(rows[1][2]) + 1)  # Masking shuffles the rows, so any score may be here.
    repo.commit({"results/data.csv": "".join(",".join(row) + "\n" for row in rows)})
    assert repo.json("gate")["ok"] and "note: results/data.csv had 1 cell changed" in repo.prereg("gate").stdout
    study.amend("A typo")
    study.analyze()
    study.seal()
    study.unblind()
    assert study.verify().studies[0].headline == (
        "The protocol is as registered; 1 of 200 cells (in score) was corrected while blind."
    )
    repo.write({"s1.prereg.toml": repo.read("s1.prereg.toml").replace('outcome = "score"', 'outcome = "id"')})
    study.amend("Clarify")
    study.analyze()
    study.seal()
    headline = study.verify().studies[0].headline
    assert headline.startswith("The outcome for raise was changed after the result was known;")
    assert "as registered p = " in headline and "as reported p = 0.791" in headline


def test_the_deposit_leaves_out_nothing_that_the_page_says(repo):
    study = analysed(repo)
    study.seal()
    repo.write({"s1.prereg.toml": STUDY + PLAN.replace('outcome = "score"', 'outcome = "id"')})
    study.amend("Clarify the outcome")
    repo.commit({"results/data.csv": TABLE.replace("\n0,control,0,", "\n0,control,9,")})
    study.amend("Mend a cell")
    study.analyze()
    study.seal()
    repo.commit({"v2.prereg.toml": 'protocol = ["PROTOCOL.md"]\noutcomes = ["more/"]\nreport = "r2"\n'})
    prereg.Study("v2", repo.path).freeze()
    prereg.Study("v2", repo.path).withdraw("No funds")
    repo.commit({"PROTOCOL.md": PROTOCOL + "For the next study.\n"})

    verification = prereg.verify(repo.path, study="s1")
    (report,) = verification.studies
    registered = report.results[0].as_registered
    everywhere = [
        report.headline, "as registered", f"{registered.p:.4g}", f"{report.results[0].p:.4g}", "before corrections",
        "as sealed by s1-sealed", "v2 (withdrawn; shares protocol)", "substantive", "changed raise", "Mend a cell",
    ]  # fmt: skip
    in_deposit = [
        "1 of 200 cells (in score) was changed after the result was known",
        "40 rows, of 40 planned", "too_high", "score > 500",
        "The treatment raises the score.", "these frozen files have changed: PROTOCOL.md",
        "computed again from the outcomes",
        "registers no blinding", "rival freeze", "author-stated", "First outcome", report.events[0].key,
        *(event.fingerprint for event in report.events),
    ]  # fmt: skip
    texts = deposit_of(repo, study="s1")
    assert lacking(everywhere + in_deposit, texts) == []
    assert "For the next study" not in texts["page"]
    terminal = {
        "verify": "\n".join(text.verification_lines(verification)),
        "log": "\n".join(change_text.log_lines(prereg.log(repo.path, study="s1"))),
    }
    assert study.report().results == study.status().study.results == report.results
    assert lacking(everywhere, terminal) == []

    (fields,) = json.loads(json_output.dumps(json_output.verification_fields(verification), 0))["studies"]
    assert (fields["headline"], fields["finished"]) == (report.headline, True)
    assert fields["related"] == [{"id": "v2", "stage": "withdrawn", "shares": ["protocol"]}]
    assert {"rows": 40, "cells_changed": 1, "rows_removed": 0, "seen_before_freeze": 0}.items() <= fields[
        "data"
    ].items()
    assert fields["amendments"][0]["weight"] == "substantive"
    assert fields["amendments"][0]["changes"] == [
        "changed raise",
        "reopened the study, and its outcomes or its report then changed",
    ]
    assert fields["results"][0]["as_registered"]["p"] == registered.p


def test_a_changed_script_shows_what_it_gave_before(study_at):
    repo = study_at("sealed")
    study = prereg.Study(path=repo.path)
    repo.write({"analysis/run.py": SCRIPT.replace(":.4f", "+ 5:.4f")})
    study.amend("Add the offset")
    study.analyze()
    study.seal()
    assert "is in report/final/as-registered/effect.txt" in study.report().headline
    facts = ["105.0000", "100.0000", "report/final/as-registered/effect.txt", "As sealed by s1-sealed"]
    assert lacking(facts, deposit_of(repo)) == []


def test_an_unfinished_study_is_never_announced_as_verified(study_at):
    repo = study_at("collected")
    said = {name: repo.prereg(name).stdout for name in ("verify", "status", "gate", "log")} | deposit_of(repo)
    assert lacking(["In order so far; the study still lacks an analysis and a seal."], said) == []
    assert [name for name in said if "verified" in said[name].lower()] == []
    (fields,) = repo.json("status")["studies"]
    assert (fields["verdict"], fields["finished"]) == ("verified", False)


def test_a_withdrawal_is_in_the_log_and_the_deposit(study_at):
    repo = study_at("analysed")
    prereg.Study(path=repo.path).withdraw("It did not work")
    said = {"log": repo.prereg("log").stdout} | deposit_of(repo)
    assert lacking(['withdrawn after the result was known ("It did not work")', "Withdrawn"], said) == []
    assert [name for name in said if "verified" in said[name].lower()] == []


def test_a_file_that_is_said_to_hold_no_data_is_shown(study_at):
    repo = study_at("draft")
    repo.git("switch", "--quiet", "--create", "docs")
    repo.commit({"results/README.txt": "Data go here, says researcher.\n"})
    repo.git("switch", "--quiet", "main")
    commit = repo.git("rev-parse", "docs").strip()
    repo.git("branch", "--delete", "--force", "docs")
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.git("merge", "--no-verify", "-m", "Merge", commit)
    repo.write({"s1.prereg.toml": repo.read("s1.prereg.toml").replace("!results/pilot/", "!results/README.txt")})
    repo.prereg("amend", "-m", "No data", "--not-data", "results/README.txt")
    assert lacking(["Data go here, says researcher.", "no data in results/README.txt"], deposit_of(repo)) == []
    assert "researcher" not in page_of(repo, anonymous=True).html


def test_the_anonymous_headline_names_nobody(study_at):
    repo = study_at("collected")
    study = prereg.Study(path=repo.path)
    repo.commit({"results/researcher.csv": RAW})
    repo.commit({"results/researcher.csv": None})
    study.amend("Drop a file")
    study.withdraw("x " * 97 + "researcher left")
    assert "resear" in study.report().headline and "resear" in study.report().amendments[0].changes[0]
    page = page_of(repo, anonymous=True)
    assert "resear" not in page.html


def test_a_deposit_of_an_earlier_revision(study_at, me, tmp_path):
    repo = study_at("sealed")
    repo.git("branch", "exported-revision", "s1-preregistered")
    repo.commit({"results/data.csv": RAW.replace("100", "900")})
    assert prereg.verify(repo.path).verdict == "failed"
    repo.prereg("export", "--rev", "s1-sealed", "--out", tmp_path / "out")
    (here,) = prereg.verify(repo.path, rev="s1-sealed").studies
    (bundled,) = prereg.verify(tmp_path / "out/study.bundle").studies
    assert (bundled.revision, bundled.verdict, bundled.headline) == (here.revision, "verified", here.headline)
    assert me.clone(tmp_path / "out/study.bundle", tmp_path / "clone").read("results/data.csv") == RAW
    command = (tmp_path / "out/methods.txt").read_text().rpartition("run: ")[2]
    assert "s1: verified" in me.run("sh", "-c", command, cwd=tmp_path / "out").stdout
    with pytest.raises(prereg.UsageError, match="no revision"):
        prereg.export(tmp_path / "none", path=repo.path, rev="nonsense")


def test_an_edited_rename_says_both(repo, tmp_path):
    words = "".join(f"Line {n}.\n" for n in range(20))
    repo.commit({"plan/a.md": words})
    repo.commit({"results/a.csv": "a\n"})
    repo.commit({"plan/a.md": None, "plan/b.md": words.replace("Line 3", "Row 3")})
    arguments = ("--protocol", "plan", "--outcomes", "results", "--diff", "--html", tmp_path / "a.html")
    assert repo.prereg("audit", *arguments, code=1).stdout.count("rewrite, renamed from plan/a.md") == 2
    assert "rewrite, renamed from plan/a.md" in Page((tmp_path / "a.html").read_text()).text
