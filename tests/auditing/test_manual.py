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
    listing, *audits = commands("docs/auditing.md", "Audit any repository")
    assert "PREREGISTRATION.md" in repo.run("bash", "-c", listing, code=3).stdout
    for line in audits:
        assert repo.run("bash", "-c", line).stdout.startswith("protocol-first")
    repo.run("python", "-c", blocks("docs/auditing.md", "python")[0])


@needs("bash")
def test_the_reviewers_page(study_at):
    repo = study_at("collected")
    repo.write({"PROTOCOL.md": PROTOCOL + "More.\n"})
    prereg.Study(path=repo.path).amend("More")
    repo.run("bash", "-ec", "\n".join(commands("docs/reviewers.md")))
    assert "Amendment 1" in (repo.path.parent / "deposit/review.html").read_text()
    assert "Anonymous copy" in repo.read("blind-review.html")
