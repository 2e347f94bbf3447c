"""Runs the commands that the two pages show."""

import prereg
from tests.support.docs import blocks, commands
from tests.support.people import needs
from tests.support.studies import PROTOCOL


@needs("bash")
def test_the_auditors_page(study_at, me, tmp_path):
    study = study_at("sealed")
    fingerprint = prereg.verify(study.path).studies[0].fingerprint
    (study.path / "authors.pub").write_text(study.prereg("key", "show").stdout)
    for line in commands("docs/auditing.md", "Verify a study"):
        line = line.replace("FINGERPRINT", fingerprint).replace("URL", study.path.as_uri())
        assert "s1: verified" in study.run("bash", "-c", line).stdout

    repo = me.init(tmp_path / "plain")
    repo.commit({"PREREGISTRATION.md": PROTOCOL})
    repo.git("tag", "prereg-v1")
    repo.commit({"results/a.csv": "a\n"})
    (bare,) = commands("docs/auditing.md", "Audit any repository")
    repo.run("bash", "-c", bare.replace("URL", repo.path.as_uri()))
    for line in commands("docs/auditing.md", "Name the files yourself"):
        assert repo.run("bash", "-c", line).stdout.startswith("protocol-first")
    repo.run("python", "-c", blocks("docs/auditing.md", "python")[0])


def test_the_auditors_page_shows_what_is_printed(repo):
    for path in ("memory/PREREGISTRATION.md", "memory/results/a.csv", "sleep/PREREGISTRATION.md", "sleep/scores.csv"):
        repo.commit({path: path})
    url = repo.path.as_uri()
    printed = repo.prereg("audit", url, code=3).stdout.replace(url, "URL")
    for part in blocks("docs/auditing.md", "text")[0].split("...\n"):
        assert part in printed


@needs("bash")
def test_the_reviewers_page(study_at):
    repo = study_at("collected")
    repo.write({"PROTOCOL.md": PROTOCOL + "More.\n"})
    prereg.Study(path=repo.path).amend("More")
    script = "\n".join(commands("docs/reviewers.md")).replace("REPOSITORY", repo.path.as_uri())
    script = script.replace("FINGERPRINT", prereg.verify(repo.path).studies[0].latest)
    printed = repo.run("bash", "-ec", f"cd ..\n{script}").stdout
    assert "Amendment 1" in (repo.path.parent / "review.html").read_text()
    assert "Protocol frozen" in printed and "+More." in printed
