"""The loose files, the methods and the registration say what the record says."""

import prereg
import pytest
from tests.render.support import PLAN, STUDY, TABLE, analysed
from tests.support.docs import commands
from tests.support.documents import paragraph, word
from tests.support.people import needs
from tests.support.studies import PROTOCOL

pytestmark = pytest.mark.slow


def methods_of(repo, out):
    prereg.export(out, path=repo.path)
    return (out / "methods.txt").read_text().partition("The record in detail")[0]


def lacking(sentences, text):
    return [sentence for sentence in sentences if sentence not in text]


def test_the_methods_of_a_deviated_study(repo, tmp_path):
    study = analysed(repo)
    plan = PLAN.replace('test = "t"', 'test = "t"\nalternative = "greater"').replace(
        "total = 40", "total = { min = 30, max = 40 }"
    )
    plan = plan.replace('"score > 500"', '"score > 80", high = "score > 79"').partition("[plan.hypotheses.dose]")[0]
    repo.write({"s1.prereg.toml": STUDY + plan, "PROTOCOL.md": PROTOCOL + "Later.\n"})
    study.amend("It looked better")
    study.analyze()
    sentences = [
        "The plan was amended after outcomes existed, and is described here as amended.",
        "by condition (treatment minus control). A one-sided Welch t test asks whether it is greater than 0",
        "raise was changed after outcomes existed, with the result known.",
        "t test (two-sided)",
        'Hypothesis dose (exploratory) stated: "More cures more." dose was dropped after',
        "We planned 40 rows of data, and amended that to 30-40. We collected 40 rows.",
        'The rule "too_high" (score > 80) excluded 4 rows. The rule "high" (score > 79) excluded 4 rows.',
        "A row is counted under the first rule that it meets. That left 32 rows.",
        "The confirmatory results rest on: raise, n = 32 (rows).",
        "The verdict of prereg is 'deviated'.",
        'The reason was: "It looked better."',
    ]
    out = tmp_path / "out"
    assert lacking(sentences, methods_of(repo, out)) == []
    assert (out / "protocol-as-frozen/PROTOCOL.md").read_text() == PROTOCOL
    assert (out / "protocol/PROTOCOL.md").read_text() == PROTOCOL + "Later.\n"
    assert (out / "report/final/report.md").read_text() == repo.read("report/final/report.md")


def test_replaced_attempts_are_not_counted_as_collected(repo, tmp_path):
    plan = PLAN.replace('id = "integer"', 'id = "integer"\ntry = "integer"').replace(', unique = ["id"]', "")
    rerun = '[plan.rerun]\nper = "id"\nattempt = "try"\nwhen = "score < 0"\n'
    header, first, *rows = TABLE.splitlines()
    table = [f"{header},try", "0,control,-1,1,True,1", f"{first},2", *(f"{row},1" for row in rows)]
    repo.commit({"s1.prereg.toml": STUDY + plan + rerun, "PROTOCOL.md": PROTOCOL})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.commit({"results/data.csv": "\n".join(table) + "\n"})
    study.analyze()
    sentences = [
        "We collected 40 rows. An attempt fails where score < 0, and each id has one rerun.",
        'is among the collected rows. We left out 1 row as "replaced by a rerun".',
    ]
    assert lacking(sentences, methods_of(repo, tmp_path / "out")) == []


def test_a_registration_has_the_frozen_text_and_a_command_that_checks_it(repo, tmp_path):
    protocol = word(paragraph("H1: Naps help."))
    study_file = '# Uncomment me.\nprotocol = ["P.docx"]\ninputs = ["pilot.csv"]\noutcomes = ["results/"]\n'
    repo.commit({"s1.prereg.toml": study_file, "P.docx": protocol, "pilot.csv": "a\n4711\n"})
    repo.refuses("export", "--registration", finding="not-frozen")
    fingerprint = prereg.Study(path=repo.path).freeze().fingerprint
    repo.write({"P.docx": word(paragraph("H1: Naps harm."))})
    said = repo.prereg("export", "--registration")
    sentences = [f"Fingerprint: {fingerprint}", "H1: Naps help.", "no outcome of the study", "seen before the freeze"]
    assert lacking(sentences, said.stdout) == []
    assert "harm" not in said.stdout and "a\n4711" not in said.stdout and "registry =" in said.stderr
    assert "Uncomment" not in said.stdout and '"results/"' in said.stdout
    command = said.stdout.partition("run: ")[2].splitlines()[0].replace("REPOSITORY", ".")
    assert "in order so far" in repo.run(*command.split()).stdout

    prereg.export(tmp_path / "out", path=repo.path)
    assert (tmp_path / "out/protocol/P.docx").read_bytes() == protocol
    assert not (tmp_path / "out/protocol/pilot.csv").exists()


def test_a_deposit_that_is_committed_adds_no_study(study_at):
    repo = study_at("frozen")
    repo.prereg("export", "--out", "deposit")
    repo.git("add", "deposit")
    repo.git("commit", "-m", "Keep the deposit")
    repo.write({"PROTOCOL.md": PROTOCOL + "More.\n"})
    repo.prereg("amend", "-m", "More")
    assert [study.verdict for study in prereg.verify(repo.path).studies] == ["verified"]


@needs("bash")
def test_the_commands_of_the_manual(study_at):
    repo = study_at("sealed")
    said = repo.run("bash", "-ec", "\n".join(commands("docs/deposit.md"))).stdout
    assert "s1: verified" in said and "Fingerprint: " in said
    assert "can only be checked later" in (repo.path.parent / "blind-review/methods.txt").read_text()
