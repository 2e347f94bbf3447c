import hashlib
import json
import re

import prereg
import pytest
from prereg.model.review import Curve
from prereg.render import figures
from prereg.render.page import public_name
from tests.render.support import PLAN, STUDY, Page, analysed, page_of
from tests.support.authority import Authority, serving
from tests.support.people import needs
from tests.support.studies import PROTOCOL, STUDY_FILE


def test_a_deviated_study_from_top_to_bottom(repo):
    study = analysed(repo)
    amended = PLAN.partition("[plan.hypotheses.dose]")[0].replace('test = "t"', 'test = "t"\nalternative = "greater"')
    first = page_of(repo)
    assert "Observed shares by dose, and the fitted curve" in first.text
    repo.write({"PROTOCOL.md": PROTOCOL.replace("raises", "doubles"), "s1.prereg.toml": STUDY + amended})
    study.amend("We saw the direction")
    assert "changed after the latest analysis" in page_of(repo).text and "77" not in page_of(repo).inside("b")
    study.analyze()
    study.seal()
    page = page_of(repo)
    assert page.inside("h2") == [
        "Hypotheses and results",
        "Changes after the freeze",
        "What is proved, and what is not",
        "Timeline",
        "Sample, exclusions and analysis runs",
        "The protocol as frozen",
        "Who signed, and who could unblind",
        "Fingerprints, and how to check",
    ]
    assert "Deviated 1 substantive amendment" in page.text and "We saw the direction" in page.inside("blockquote")
    assert re.search(
        r"As registered raise .*?two-sided.*? positive 77 \[.*?"
        r"As reported changed after outcomes, by s1-amendment-1 raise .*?greater.*? positive 77 \[",
        page.text,
    )
    assert re.search("More cures more.*?As registered.*?As reported dropped after outcomes", page.text)
    assert "raises" in page.inside("del") and "doubles" in page.inside("ins")
    assert "rows planned 40 rows collected 40 rows analysed 40 outcome file 1 analysis runs 2" in page.text
    assert "too_high score > 500 0" in page.text and "computed again from the outcomes" in page.text
    assert "\n" + PROTOCOL in page.inside("pre")

    zero, point = (float(page.of_class(name)[0][key][:-1]) for name, key in (("zero", "x1"), ("point", "cx")))
    ticks = dict(re.findall(r'class="tick" x="([\d.]+)%"[^>]*>(\d+)<', page.html))
    assert len(ticks) > 2
    assert [77 * (float(x) - zero) / (point - zero) for x in ticks] == pytest.approx(
        list(map(int, ticks.values())), abs=0.1
    )
    command = page.inside("pre")[-1].replace("REPOSITORY", ".")
    assert study.report().latest in command and "s1: deviated" in repo.run("sh", "-c", command).stdout


def test_dummy_numbers_are_never_results(repo):
    study = analysed(repo, blinded=True)
    study.seal()
    page = page_of(repo)
    assert "still blind" in page.text and "The treatment raises the score." in page.inside("h3")
    assert not page.of_class("result") and not page.of_class("curve")
    study.unblind()
    assert "77" in page_of(repo).inside("b")


def test_a_commands_output_is_shown_only_from_true_labels(study_at):
    repo = study_at("sealed", blinded=True)
    assert repo.read("report/blinded/effect.txt").strip() not in page_of(repo).text
    prereg.Study(path=repo.path).unblind()
    assert "report/final/effect.txt 1 line 100.0000" in page_of(repo).text


def test_the_report_is_not_taken_on_trust(repo):
    analysed(repo)
    path, (receipt,) = "report/final/report.json", repo.path.glob(".prereg/s1/runs/*")
    honest, stated = repo.read(path), receipt.read_text()

    def forged(text, *, with_receipt=True):
        old, new = (hashlib.sha256(one.encode()).hexdigest() for one in (honest, text))
        repo.commit({path: text, str(receipt): stated.replace(old, new) if with_receipt else stated})
        return page_of(repo)

    def with_result(**fields):
        report = json.loads(honest)
        report["hypotheses"][0] |= fields
        return json.dumps(report)

    assert "not what the registered analysis gave" in forged(with_result(estimate=5), with_receipt=False).text
    wrong = [{"estimate": '"><script>'}, {"estimate": float("nan")}, {"hypothesis": "new"}, {"curve": 1}, {"label": []}]
    for text in ("[" * 10**5, honest.replace('"open"', '"dummy"'), *(with_result(**fields) for fields in wrong)):
        page = forged(text)
        assert "cannot be read as a report" in page.text and not page.of_class("result")
    page = forged(with_result(statement="Something else.", interval={"low": None, "high": 1e99, "level": 0.9}))
    assert "Something else" not in page.text and "[−∞, 1e+99]" in page.text


def test_a_failed_study_shows_the_undeclared_change(study_at, tmp_path):
    repo = study_at("analysed")
    repo.commit({"PROTOCOL.md": PROTOCOL.replace("raises", "lowers")})
    repo.prereg("verify", "--html", tmp_path / "new/page.html", code=1)
    page = Page((tmp_path / "new/page.html").read_text())
    assert page.of_class("failed") and not page.of_class("verified") and "As registered" not in page.text
    assert "lowers" in page.inside("ins") and "\n" + PROTOCOL in page.inside("pre")


def test_damaged_or_absent_evidence_still_gives_a_page(study_at, me, tmp_path):
    assert "no study" in page_of(me.init(tmp_path / "empty")).text
    repo = study_at("sealed")
    assert page_of(me.clone(repo.path.as_uri(), tmp_path / "shallow", "--depth=1")).of_class("incomplete")
    assert page_of(me.clone(repo, tmp_path / "untagged", "--no-tags")).of_class("incomplete")
    repo.git("tag", "--delete", "s1-preregistered", "s1-sealed")
    repo.commit({".prereg/s1/001-freeze.sha256": "junk"})
    assert page_of(repo).of_class("failed")
    repo.commit({".prereg/s1/001-freeze.toml": "junk"})
    assert page_of(repo).of_class("failed")


@needs("openssl")
def test_only_a_trusted_token_makes_a_time_witnessed(study_at, tmp_path, monkeypatch):
    repo = study_at("draft")
    with serving(Authority(tmp_path / "authority")) as authority:
        repo.commit({"s1.prereg.toml": f'witnesses = ["{authority.url}"]\n' + STUDY_FILE})
        monkeypatch.delenv("PREREG_OFFLINE")
        prereg.Study(path=repo.path).freeze()
    assert not page_of(repo).of_class("witnessed")
    page = page_of(repo, tsa_roots=[authority.root])
    assert len(page.of_class("witnessed")) == 1 and "--tsa-root ROOT" in page.text


def test_an_anonymous_page(study_at, other, tmp_path):
    repo, key = study_at("collected", blinded=True), other("second").ssh_key()[1]
    repo.git("remote", "add", "origin", "git@example.invalid:somelab/study.git")
    text = PROTOCOL + "By Placeholder Name, at https://example.invalid/somelab/study/issues, in /home/login/data.\n"
    repo.write({"PROTOCOL.md": text, "s1.prereg.toml": f'signers = ["{key}"]\n' + repo.read("s1.prereg.toml")})
    prereg.Study(path=repo.path).amend(f"researcher (second@example.invalid) mended {repo.path}/x")
    traces = ["researcher", "example.invalid", "somelab", "/home/login", "SHA256:", key.split()[1], str(tmp_path)]
    named, page = page_of(repo), page_of(repo, anonymous=True)
    assert [trace for trace in traces if trace in named.html] == traces
    assert [trace for trace in traces if trace in page.html] == []
    assert "Placeholder Name" in page.text and "Names inside the protocol remain" in page.text


def test_the_page_of_an_audit(repo, tmp_path):
    repo.commit({"PREREG.md": PROTOCOL})
    repo.git("tag", "--annotate", "-m", "Plan", "v1")
    repo.commit({"results/a.csv": "a\n"})
    repo.commit({"PREREG.md": PROTOCOL.replace("raises", "lowers")}, "Take the change from somelab")
    file, paths = tmp_path / "audit.html", ("--protocol", "PREREG.md", "--outcomes", "results", "--tag", "v1")
    repo.prereg("audit", *paths, "--html", file, code=1)
    page = Page(file.read_text())
    assert re.search("Protocol tagged.*First outcome.*Edit 1 after outcomes", page.text)
    assert "lowers" in page.inside("ins") and "somelab" in page.text and "researcher" in page.text
    assert "edited 1 time" in repo.run("sh", "-c", page.inside("pre")[-1].replace("REPOSITORY", "."), code=1).stdout
    repo.prereg("audit", *paths, "--html", file, "--anonymous", code=1)
    assert not re.search("somelab|researcher", file.read_text())


def test_the_page_overwrites_only_a_page(study_at):
    repo = study_at("frozen")
    with pytest.raises(prereg.UsageError, match="is not a page"):
        prereg.verify(repo.path, html=repo.path / "PROTOCOL.md")
    (repo.path / "link.html").symlink_to("PROTOCOL.md")
    prereg.verify(repo.path, html=repo.path / "link.html")
    assert repo.read("PROTOCOL.md") == PROTOCOL and "In order so far" in repo.read("link.html")


def test_no_credential_or_local_path_names_the_repository(tmp_path):
    assert public_name("https://me:token@example.invalid/a.git?key=1") == "https://example.invalid/a.git"
    assert {public_name(one) for one in (tmp_path, tmp_path.as_uri(), "me@example.invalid:a.git")} == {"REPOSITORY"}


@pytest.mark.parametrize("values", [[0], [5], [-3, -3], [0.1, 0.1000001], [-9e99, 9e99], [0, 5e-324], [0.016, 0.019]])
def test_an_axis_holds_its_values_and_a_few_ticks(values):
    axis = figures.axis(values)
    assert all(0 < axis.at(value) < 100 for value in values) and 2 <= len(axis.ticks) <= 6


def test_the_curve_crosses_a_half_at_its_midpoint():
    plot = figures.curve_plot(Curve("x", ((1, 0, 5), (2, 2, 5), (3, 5, 5), (900, 5, 5)), slope=2, midpoint=2))
    heights = dict(pair.split(",") for pair in plot.line.split())
    assert plot.axis.at(2) == 50 and heights["50.0"] == "50.00" and plot.beyond == [(900, 5, 5)]
    assert heights["100.0"] == "8.84"  # 100 / (1 + exp(2 * 7/6)), counted from the top
