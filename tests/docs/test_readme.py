import json
import re

from prereg.studyfile.parse import parse_study
from tests.support.docs import blocks, commands
from tests.support.people import ROOT

COLLECT = """\
print("task,repeat,condition,status,success")
for task in range(30):
    for repeat in (1, 2, 3):
        print(f"t{task},{repeat},baseline,ok,{int(task < 10)}\\nt{task},{repeat},candidate,ok,{int(task < 25)}")
"""


def test_a_real_study_and_its_check(repo, other, tmp_path):
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.write({"collect.py": COLLECT})
    for command in commands("README.md", "A real study"):
        repo.run("sh", "-c", command, env={"EDITOR": "sed -i s/TODO:.//"})
    assert json.loads(repo.read("report/final/report.json"))["hypotheses"][0]["estimate"] == 0.5

    reviewer = other("reviewer")
    verify, audit = (
        command.replace("URL", (tmp_path / "remote").as_uri())
        for command in commands("README.md", "Checking someone's study")
    )
    assert "p1: verified (unblinded)" in reviewer.run("sh", "-c", verify).stdout
    assert "p1-sealed-2" in (reviewer.home / "review.html").read_text()
    assert "PROTOCOL.md" in reviewer.run("sh", "-c", audit, code=None).stdout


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
