import json
import re
import runpy

import pytest
from prereg.studyfile.parse import parse_study
from tests.support.docs import blocks, commands
from tests.support.people import ROOT
from tests.support.tutorial import follow

COLLECT = """\
print("task,repeat,condition,status,success")
for task in range(30):
    for repeat in (1, 2, 3):
        print(f"t{task},{repeat},baseline,ok,{int(task < 10)}\\nt{task},{repeat},candidate,ok,{int(task < 25)}")
"""


@pytest.mark.slow
def test_the_readme_shows_what_its_commands_print(repo):
    pictured = runpy.run_path(ROOT / "docs/page_picture.py")
    repo.write({"PROTOCOL.md": pictured["PROTOCOL"], "../recall.csv": pictured["synthetic_table"]()})
    follow("README.md", {"you": repo.person}, repo.path)
    assert "its test should be one-sided" in repo.read("../review.html")


@pytest.mark.slow
def test_a_blinded_study_and_its_check(repo, other, tmp_path):
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.write({"collect.py": COLLECT})
    for command in commands("docs/how-it-works.md", "With blinding"):
        repo.run("sh", "-c", command, env={"EDITOR": "sed -i s/TODO:.//"})
    assert json.loads(repo.read("report/final/report.json"))["hypotheses"][0]["estimate"] == 0.5

    reviewer = other("reviewer")
    (verify,) = commands("docs/how-it-works.md", "The four verdicts")
    verify = verify.replace("URL", (tmp_path / "remote").as_uri())
    assert "p1: verified (unblinded)" in reviewer.run("sh", "-c", verify).stdout
    assert "p1-sealed-2" in (reviewer.home / "review.html").read_text()


@pytest.mark.slow
def test_a_study_that_cites_a_registry_stays_verified(study_at):
    repo = study_at("frozen")
    register, cite, anonymise = commands("docs/comparison.md")
    repo.run("sh", "-c", register)
    (entry,) = blocks("docs/comparison.md", "toml")
    repo.write({"s1.prereg.toml": entry + repo.read("s1.prereg.toml")})
    repo.run("sh", "-c", f"{cite} && {anonymise}")
    (study,) = repo.json("verify")["studies"]
    assert study["fingerprint"] in repo.read("../registration/registration.txt")
    assert (study["verdict"], study["amendments"][0]["weight"]) == ("verified", "housekeeping")


def test_the_study_file_page_shows_a_valid_file():
    study = parse_study("s1.prereg.toml", blocks("docs/study-file.md", "toml")[0].encode())
    assert (study.is_external("results/private/a"), study.is_outcome("results/pilot/a")) == (True, False)


def test_every_link_leads_somewhere_and_every_page_is_listed():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    for page in pages:
        assert page.name == "README.md" or f"docs/{page.name}" in pages[0].read_text(), page
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / (target or page.name)
            assert file.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.+)$", file.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], (
                    page,
                    anchor,
                )
