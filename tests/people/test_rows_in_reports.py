"""Rows of external data do not enter git through a report, and summaries do."""

import hashlib
import io
import json
import pickle
import shutil
import subprocess

import openpyxl
import prereg
import pytest
from prereg import tables
from prereg.checkout.outside_git.repeated_rows import ExternalRows
from prereg.model.errors import Refused
from prereg.studyfile.parse import parse_study
from tests.support.documents import paragraph, pdf, word

COMMENT = "my sister fell ill last winter and never recovered"
PEOPLE = {
    "id": [f"R_{n}x" for n in range(60)],
    "number": [str(n + 1) for n in range(60)],
    "arm": ["control", "treatment"] * 30,
    "score": [str(n % 7) for n in range(60)],
    "comment": [COMMENT, *[f"fine {n}" for n in range(59)]],
}
DATA = tables.write(tables.from_columns("data.csv", PEOPLE))
PATHS = 'protocol = ["run.py"]\noutcomes = ["results/"]\nexternal = ["results/"]\n'
PLAN = """
[analysis]
command = ["python3", "-S", "run.py"]
[plan.columns]
id = "text"
score = "number"
[plan.design]
unique = "id"
total = 60
[plan.exclude]
low = "score < 1"
[plan.hypotheses.H1]
statement = "It helps."
test = "script"
benefit = "positive"
"""
SCRIPT = """\
import json, os, shutil
data = os.path.abspath("results/data.csv")
os.chdir(os.environ["PREREG_OUT"])
shutil.copy(data, "cleaned.csv")
first = open(data).readlines()[1].split(",")[0]
open(f"fit_{first}.png", "w").write("picture")
open("means.csv", "w").write("arm,mean\\ncontrol,2.9\\ntreatment,3.1\\n")
json.dump([{"id": "H1", "estimate": 0.2, "p": 0.01, "n": 60, "outliers": [first]}], open("results.json", "w"))
"""


def objection(name, data, settings="", people=PEOPLE):
    study = parse_study("s.prereg.toml", (PATHS + settings).encode())
    rows = ExternalRows(study, [tables.from_columns("data.csv", people)])
    return rows.objection_to(name, data.encode() if isinstance(data, str) else data)


def two_sheets():
    book = openpyxl.Workbook()
    book.active.append(["arm", "mean"])
    book.active.append(["control", 2.9])
    book.create_sheet().append([17, "control"])
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl", "xlsx", "parquet"])
def test_rows_are_found_in_each_format_and_a_summary_passes(suffix):
    def written(**columns):
        return f"a.{suffix}", tables.write(tables.from_columns(f"a.{suffix}", columns))

    assert "repeats" in objection(*written(number=["4", "17"], why=["late", "late"]))
    assert "repeats" in objection(*written(arm=["control"] * 2, score=["1", "6"]))
    assert "quotes" in objection(*written(who=["R_7x"]))
    assert "long" in objection(*written(residual=[f"0.{n}" for n in range(30)]))
    assert objection(*written(arm=["control", "treatment"], score=["2.9", "3.1"], n=["30", "30"])) == ""


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("log.txt", "Left out R_7x.", "quotes"),
        ("a.tex", r"R\_7x & 3", "quotes"),
        ("a.html", f"<q>{COMMENT.title()}</q>", "quotes"),
        ("a.txt", "".join(f'"{n}" "control" 3\n' for n in range(40)), "long"),
        ("a.json", json.dumps({"fit": {"residuals": [0.5] * 60}, "n": 60}), "long"),
        ("broken.csv", "a,b\nR_7x\n1,2,3\n", "quotes"),
        ("model.pkl", pickle.dumps([0.5]), "cannot be searched"),
        ("a.xlsx", two_sheets(), "cannot be searched"),
        ("plots/R_7x.png", b"\0", "named after"),
        pytest.param("a.pdf", pdf("Outlier: R_7x"), "quotes", marks=pytest.mark.slow),
        pytest.param("a.docx", word(paragraph(COMMENT)), "quotes", marks=pytest.mark.slow),
        ("figure.png", b"\0", ""),
        ("model.txt", "t = 1.5, df = 58, p = 1e-05\ncontrol 2.9\ntreatment 3.1\n", ""),
        ("summary.json", '{"n": 60, "arm": "control", "means": [2.9, 3.1]}', ""),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_other_files(name, data, words):
    found = objection(name, data)
    assert words in found and bool(found) == bool(words)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_what_r_saves(tmp_path):
    (tmp_path / "data.csv").write_bytes(DATA)
    code = """
        d <- read.csv("data.csv"); means <- aggregate(cbind(mean = score) ~ arm, d, mean)
        saveRDS(d[1:2, ], "rows.rds"); saveRDS(lm(score ~ arm, d), "model.rds"); saveRDS(means, "means.rds")
        save(d, means, file = "all.RData"); write.csv(d[1:3, c("arm", "score")], "few.csv")
        if (requireNamespace("haven")) { haven::write_sav(d[1:2, ], "a.sav"); haven::write_dta(d[1:2, ], "a.dta") }
    """
    subprocess.run(
        ["Rscript", "--vanilla", "-e", " ".join(code.replace("\n", ";").split())[1:]], cwd=tmp_path, check=True
    )
    files = [file for file in tmp_path.iterdir() if file.is_file()]
    assert [file.name for file in files if not objection(file.name, file.read_bytes())] == ["means.rds"]


def test_a_row_for_each_person_of_a_long_table_is_found():
    trials = {"who": [str(n // 100) for n in range(2000)], "trial": [str(n % 100) for n in range(2000)]}
    means = "person,mean\n" + "".join(f"{n},0.{n}\n" for n in range(20))
    assert "long" in objection("means.csv", means, 'key = ["who", "trial"]\n', trials)


def test_a_table_is_public_only_if_all_its_columns_are():
    assert objection("a.csv", DATA, f"public_columns = {json.dumps(list(PEOPLE))}\n") == ""
    assert objection("a.csv", DATA, 'public_columns = ["id", "number", "arm", "score"]\n')


def frozen(repo, text=PATHS + PLAN):
    repo.write({"s1.prereg.toml": text, "run.py": SCRIPT, ".gitignore": "/results/\n"})
    study = prereg.Study("s1", repo.path)
    study.freeze()
    return study


@pytest.mark.slow
def test_a_study_goes_on_without_its_rows_in_git(repo):
    study = frozen(repo)
    assert repo.git("status", "--short") == ""  # .gitignore went in with the freeze
    repo.write({"../pilot/data.csv": DATA.decode()})
    foreseen = "\n".join(study.preflight(data=repo.path.parent / "pilot").pilot.notes)
    assert "cleaned.csv stays out of git" in foreseen and "n = 60 for H1" in foreseen and "only 51 rows" in foreseen

    repo.write({"results/data.csv": DATA.decode()})
    study.record()
    notes = "\n".join(study.analyze().notes)
    assert "cleaned.csv stays out of git" in notes and "n = 60 for H1" in notes
    kept = repo.path / ".git/prereg/withheld/s1/final"
    assert (kept / "cleaned.csv").read_bytes() == DATA and "R_0x" in (kept / "results.json").read_text()
    assert hashlib.sha256(DATA).hexdigest() in repo.read("report/final/cleaned.csv.sha256")
    assert "treatment,3.1" in repo.read("report/final/means.csv")
    assert "The script counts more than the rows" in repo.read("report/final/report.md")

    repo.write({"report/by-hand.csv": DATA.decode()})
    with pytest.raises(Refused, match=r"by-hand\.csv repeats rows"):
        study.seal()
    (repo.path / "report/by-hand.csv").unlink()
    study.seal()
    report = study.verify(reproduce=True).studies[0]
    assert (report.verdict, report.results[0].estimate) == ("verified", 0.2)
    repo.prereg("export", "--out", "../deposit")
    for name in ("methods.txt", "review.html"):
        text = repo.read(f"../deposit/{name}")
        assert "exclusions were not applied for H1" in text and "n for H1 is 60, which is more than the 51" in text
        assert "R_0x" not in text and "excluded 9 rows" not in text
    objects = repo.git("cat-file", "--batch-all-objects", "--batch")
    assert "R_0x" not in objects and "sister" not in objects


@pytest.mark.slow
def test_cells_that_the_unblinding_restores_stay_out_too(repo):
    blinding = '[blinding]\ncolumn = "arm"\nconditions = ["control", "treatment"]\nhide = ["comment"]\n'
    quote = 'open("quote.txt", "w").write(max((line.split(",")[-1] for line in open(data)), key=len))\n'
    repo.write({"s1.prereg.toml": PATHS + blinding + PLAN, "run.py": SCRIPT + quote, "../raw.csv": DATA.decode()})
    for command in ("blind", "freeze", "mask ../raw.csv --out results/data.csv", "record", "analyze", "seal"):
        repo.prereg(*command.split())
    assert "final/quote.txt" in repo.prereg("unblind", "--yes").output
    assert COMMENT in repo.read(".git/prereg/withheld/s1/final/quote.txt")
    assert "sister" not in repo.git("cat-file", "--batch-all-objects", "--batch")
    assert repo.json("verify")["verdict"] == "verified"


@pytest.mark.slow
def test_to_publish_the_rows_later_is_no_deviation(repo):
    study = frozen(repo)
    repo.write({"results/data.csv": DATA.decode()})
    study.record()
    study.analyze()
    repo.write({"s1.prereg.toml": f"public_columns = {json.dumps(list(PEOPLE))}\n{PATHS}{PLAN}"})
    study.amend("They agreed")
    study.analyze()
    study.seal()
    assert "R_0x" in repo.git("show", "HEAD:report/final/cleaned.csv")
    assert study.verify().studies[0].verdict == "verified"


@pytest.mark.slow
def test_a_plan_may_not_list_the_units_of_external_data(repo):
    breakdown = '[plan.hypotheses.H2]\nstatement = "S."\noutcome = "score"\ntest = "t"\nsubgroups = "id"\n'
    with pytest.raises(Refused, match="would list each id"):
        frozen(repo, PATHS + PLAN + breakdown)


@pytest.mark.slow
def test_a_pilot_names_the_script_that_is_not_frozen(repo):
    text = PATHS.replace("run.py", "README.md") + PLAN
    repo.write({"s1.prereg.toml": text, "run.py": SCRIPT, "../data.csv": DATA.decode()})
    assert "add it to `protocol`" in repo.prereg("preflight", "--data", "../data.csv", code=None).output
