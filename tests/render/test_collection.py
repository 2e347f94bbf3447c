"""A trial's beacon, allocation, code breaks and runs, as a reviewer is shown them."""

import prereg
import pytest
from prereg.model.collection_runs import RunReport, RunsReport
from prereg.render import text
from prereg.rules import verdict
from tests.render.support import STUDY, analysed, page_of
from tests.render.test_browser import MARKUP
from tests.render.test_everywhere import deposit_of, lacking
from tests.support import authority, relay, runs
from tests.support.people import needs
from tests.support.studies import PROTOCOL

pytestmark = pytest.mark.slow

TRIAL = """
[blinding]
column = "arm"
conditions = ["placebo", "drug"]

[allocation]
unit = "id"
blocks = [4]

[plan]
columns = { id = "text", score = "number" }
design = { unique = "id", total = { min = 10, max = 12 } }
exclude = { implausible = "score > 900" }

[plan.hypotheses.H1]
statement = "The drug raises the score."
outcome = "score"
contrast.arm = { drug = 1, placebo = -1 }
test = "t"
"""


def collected_trial(repo, head=""):
    """Of twelve units, P0 is lost, the code of P1 is broken, and P2 has a row that is excluded."""
    repo.commit({"s1.prereg.toml": STUDY + head + TRIAL, "PROTOCOL.md": PROTOCOL})
    study = prereg.Study(path=repo.path)
    study.blind()
    study.freeze()
    codes = [study.allocate(f"P{n}").assignment for n in range(12)]
    study.record_loss("P0", f"Left, says researcher {MARKUP}")
    study.break_code("P1", "A rash, seen by researcher")
    rows = [f"P{n},{codes[n]},{999 if n == 2 else n * 7 % 11}\n" for n in range(1, 12)]
    repo.commit({"results/data.csv": "id,arm,score\n" + "".join(rows)})
    study.analyze()
    study.seal()
    return study


def test_the_flow_is_by_arm_only_after_the_unblinding(repo):
    study = collected_trial(repo)
    blind = page_of(repo)
    assert blind.of_class("arm") == [] and "12 units 12 allocated 1 lost Left, says" in blind.text
    assert "script" not in {tag for tag, _ in blind.elements} and MARKUP in blind.text
    assert "researcher" not in page_of(repo, anonymous=True).html

    study.unblind()
    report = study.report()
    (lost,) = report.allocation.lost
    texts = deposit_of(repo)
    assert f"{lost.arm} 6 allocated 1 lost Left, says" in texts["page"]
    for arm in report.allocation.flow:
        assert arm.lost + arm.excluded + arm.analysed == 6
        assert f"{arm.excluded} excluded {arm.analysed} analysed" in texts["page"]
        assert f"{arm.arm}: 6 allocated, {arm.lost} lost" in texts["methods"]
    assert lacking(["A rash, seen by researcher", "12 units allocated, 1 lost", "code of 1 unit"], texts) == []
    assert report.assurance.after_freeze == "stated"


@needs("openssl")
def test_the_data_are_proved_later_only_for_a_reader_who_trusts_both_keys(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PREREG_OFFLINE", "0")  # The authority and the relay are both on loopback.
    with (
        relay.serving(relay.Relay(tmp_path / "relay")) as beacon,
        authority.serving(authority.Authority(tmp_path / "authority")) as witness,
    ):
        study = collected_trial(repo, f'witnesses = ["{witness.url}"]\n' + beacon.table(wait=8))
        trust = {"beacon_info": [beacon.info_file], "tsa_roots": [witness.root]}
        assert prereg.verify(repo.path, **trust).studies[0].assurance.after_freeze == "stated"
        study.unblind()

    verification = prereg.verify(repo.path, **trust)
    assert verification.studies[0].assurance == ("proved", "proved", "proved", "no", "stated", "proved")
    texts = {"page": page_of(repo, **trust).text, "terminal": "\n".join(text.verification_lines(verification))}
    assert lacking(["its signature holds", "trusted timestamp precedes the round"], texts) == []
    for name, files in trust.items():
        assert prereg.verify(repo.path, **{name: files}).studies[0].assurance.after_freeze == "stated"


def add_remote(repo):
    hub = repo.path.with_name("hub")
    repo.person.run("git", "init", "--bare", hub)
    repo.git("remote", "add", "origin", hub)


def test_published_runs_are_proved_until_an_outcome_comes_from_none(repo):
    runs.frozen(repo, "publish = true\n")
    add_remote(repo)
    failed = runs.run(repo, f"row:{runs.ALL}:1,5", "exit:3")
    runs.run(repo, f"row:{runs.ALL}:2,6")
    assert runs.audited(repo).assurance.all_runs == "proved"
    assert lacking([failed.run, "exit:3", "failed (exit status 3)"], {"page": page_of(repo).text}) == []
    repo.commit({"results/more.csv": "id,score\n3,7\n"})
    assert runs.audited(repo).assurance.all_runs == "no"


def test_runs_that_were_recorded_only_after_outcomes_existed_prove_nothing(repo):
    repo.commit({"s1.prereg.toml": runs.PATHS, "PROTOCOL.md": PROTOCOL, "collect.py": runs.COLLECT})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.commit({"results/best.csv": "id,score\n1,9\n"})
    repo.write({"s1.prereg.toml": runs.PATHS + runs.COLLECTION + "publish = true\n"})
    study.amend("Record the runs")
    add_remote(repo)
    runs.run(repo, f"row:{runs.ALL}:2,6")
    assert runs.audited(repo).assurance.all_runs == "stated"


def test_five_thousand_runs_are_folded_and_their_failures_are_not(repo, monkeypatch):
    analysed(repo)
    run = RunReport("", "2026-01-01T12:00:00Z", ("--host", "our-lab.example"), "succeeded", 0, 1)
    many = [run._replace(id=f"r{n}") for n in range(5000)]
    many[77] = many[77]._replace(state="failed", exit_status=2, arguments=(MARKUP,))
    monkeypatch.setattr(verdict, "runs_report", lambda case: RunsReport(tuple(many), 0, False))
    page = page_of(repo)
    assert "5,000 runs on record: 4,999 succeeded and 1 failed" in page.text
    assert ["open" in part for part in page.of_class("list")] == [True] + [False] * 10
    assert "failed (exit status 2)" in page.text and "r4999" in page.text and len(page.html) < 1_000_000
    assert "script" not in {tag for tag, _ in page.elements}
    assert "our-lab" not in page_of(repo, anonymous=True).html
