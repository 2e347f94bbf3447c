"""External tables are compared as rows, by `record`, with a memory outside the repository."""

import json
import random
import re
import shutil

import prereg
import pytest
from prereg.evidence.table_reader import TableReader
from prereg.studyfile.parse import parse_study
from tests.blinding.support import acting_as, api, everything_visible, frozen
from tests.support.people import needs
from tests.support.studies import STUDY_FILE

pytestmark = pytest.mark.slow

EXTERNAL = 'external = ["results/"]\n'
KEY = 'key = ["id"]\n'
DATA = "results/data.csv"
ROWS = [f"person{row},{'treatment' if row % 2 else 'control'},{row * 7 % 31}" for row in range(120)]


def table(rows):
    return "\n".join(["id,condition,score", *rows, ""])


def corrected(rows):
    return [rows[0] + "9", *rows[1:]]


def begun(repo, top=KEY, rows=ROWS[:80]):
    study = frozen(repo, "", {".gitignore": "/results\n"}, EXTERNAL + top)
    recorded(repo, {DATA: table(rows)})
    return study


def recorded(repo, files, **options):
    repo.write(files)
    return " ".join(api(repo).record(**options).notes)


def outcome(study):
    """The findings' codes, the cells changed and the rows removed."""
    report = study.verify().studies[0]
    return [found.code for found in report.findings], report.data.cells_changed, report.data.rows_removed


CLEAN = ([], 0, 0)


def pointed(repo):
    return sorted(file.stem for file in (repo.path / ".prereg/s1/external/results").iterdir())


def memory(repo):
    return repo.person.home.rglob("rows/*/*")


@pytest.mark.parametrize("key", [KEY, ""])
def test_harmless_exports_need_no_amendment(repo, key):
    study = begun(repo, key, [*ROWS[:39], "person39,treatment,"])
    as_json = "".join(json.dumps(dict(zip(["id", "condition", "score"], row.split(",")))) + "\n" for row in ROWS)  # noqa: B905
    for files in (
        {DATA: table(ROWS[:60])},  # a blank filled
        {DATA: table(ROWS[:70])},
        {DATA: table(ROWS[:80])},
        {DATA: table(ROWS[::-1]).replace(",", ";")},
        {DATA: None, "results/a.csv": table(ROWS[:50]), "results/b.csv": table(ROWS[50:])},
        {"results/a.csv": table(ROWS), "results/b.csv": None},
        {"results/a.csv": None, "results/all.jsonl": as_json},
    ):
        assert recorded(repo, files) == ""
        assert outcome(study) == CLEAN
    assert pointed(repo) == ["all.jsonl"] and study.verify().verdict == "verified"


def test_changes_are_counted_as_the_authors_own(repo):
    study = begun(repo)
    recorded(repo, {DATA: table(ROWS[:100])})
    note = recorded(repo, {DATA: table(corrected(ROWS[:98]) + ROWS[100:])})
    assert "1 cell changed and 2 rows removed; declare" in note
    assert outcome(study) == (["outcome-rewritten"], 1, 2)
    assert "author's own count" in study.report().findings[0].message
    study.amend("Two withdrew, and one score was mistyped.")
    assert outcome(study) == ([], 1, 2) and study.verify().verdict == "deviated"


def test_expected_corrections_cover_a_removed_file(repo):
    study = begun(repo, KEY + 'corrections = "expected"\n')
    recorded(repo, {"results/late.csv": table(ROWS[80:83])})
    note = recorded(repo, {"results/late.csv": None}, forget_absent=True)
    assert note.endswith("3 rows removed") and outcome(study) == ([], 0, 3)


@pytest.mark.parametrize("at_once", [False, True])
def test_a_file_that_is_renamed_while_it_changes(repo, at_once):
    study = begun(repo)
    note = recorded(repo, {DATA: None, "results/week2.csv": table(corrected(ROWS))}, forget_absent=at_once)
    if not at_once:
        assert "run `prereg record --forget-absent`" in note and pointed(repo) == ["data.csv", "week2.csv"]
        repo.prereg("record", "--forget-absent")
    assert outcome(study) == (["outcome-rewritten"], 1, 0)


def test_rows_that_agree_by_chance_drop_no_pointer(repo):
    study = begun(repo, "", ["x,control,1", "x,treatment,0"] * 5)
    recorded(repo, {DATA: None, "results/next.csv": table(["x,treatment,0", "x,control,1"] * 6)})
    assert pointed(repo) == ["data.csv", "next.csv"] and outcome(study) == CLEAN


@pytest.mark.parametrize("second", [ROWS[80:] + ROWS[:2], ROWS[:2] + ROWS[80:]], ids=["appended", "rewritten"])
def test_to_a_script_a_row_that_moves_between_tables_is_lost(repo, second):
    study = begun(repo)
    recorded(repo, {"results/b.csv": table(ROWS[80:])})
    recorded(repo, {DATA: table(ROWS[2:80]), "results/b.csv": table(second)})
    assert outcome(study) == (["outcome-rewritten"], 0, 2)


def test_a_table_that_leaves_the_analysis_is_a_loss(repo):
    study = begun(repo)
    recorded(repo, {DATA: None, "results/data.csv.bak": table(ROWS[:80])})
    assert outcome(study)[0] == ["outcome-rewritten"]


@pytest.mark.parametrize(
    ("last", "codes"),
    [
        ([], []),
        ([{"results/a.csv": table(ROWS[:80]) + "\n"}], []),
        ([{"results/a.csv": table(ROWS[:81])}], ["data-after-look"]),
        ([{"results/a.csv": table(ROWS[80::-1])}, {"results/a.csv": table(ROWS[:81])}], ["data-after-look"]),
        (
            [{"results/n.csv": table(ROWS[80:])}, {"results/n.csv": None, "results/a.csv": table(ROWS[::-1])}],
            ["data-after-look"],
        ),
    ],
    ids=["nothing", "line end", "appended", "added and sorted", "added and merged"],
)
def test_only_new_data_follow_a_look(repo, last, codes):
    study = begun(repo)
    study.analyze()
    for files in (
        {DATA: table(ROWS[79::-1])},
        {DATA: table(sorted(ROWS[:40])), "results/b.csv": table(ROWS[40:80])},
        {DATA: None, "results/b.csv": None, "results/a.csv": table(sorted(ROWS[:80]))},
        {"results/a.csv": table(ROWS[:80])},
        *last,
    ):
        recorded(repo, files)
    assert outcome(study) == (codes, 0, 0)


def test_the_counts_survive_a_squash(repo):
    study = begun(repo)
    start = repo.git("rev-parse", "HEAD").strip()
    for rows in (ROWS[:90], ROWS[99::-1], ROWS[:110], ROWS):
        recorded(repo, {DATA: table(rows)})
    repo.git("reset", "--soft", start)
    repo.git("commit", "-m", "Four weeks")
    assert outcome(study) == CLEAN


def test_the_memory_is_unreadable_private_and_only_of_the_last_version(repo):
    begun(repo)
    first = set(memory(repo))
    recorded(repo, {DATA: table(ROWS[1:80])})
    assert {file.name for file in first & set(memory(repo))} == {"key"} and len(list(memory(repo))) == 2
    kept = b"".join(file.read_bytes() for file in memory(repo))
    assert not re.search(rb"person|treatment|score", kept)
    assert all(file.stat().st_mode & 0o077 == 0 for file in memory(repo))
    shutil.rmtree(repo.path / "results")
    visible = everything_visible(repo)
    assert not [found for found in re.findall(rb"\xb0([0-9a-f]{16})", kept) if found.decode() in visible]


@pytest.mark.parametrize("prepared", [False, True])
def test_a_co_author_takes_the_memory_from_the_unchanged_file(repo, other, tmp_path, prepared):
    begun(repo)
    clone = other("coauthor").clone(repo, tmp_path / "clone")
    with acting_as(clone.person):
        if prepared:
            assert recorded(clone, {DATA: table(ROWS[:80])}) == ""
        note = recorded(clone, {DATA: table(ROWS[::-1])})
        assert ("never ran `prereg record`" in note) != prepared
        assert outcome(api(clone))[0] == ([] if prepared else ["outcome-rewritten"])


def test_a_damaged_memory_gives_no_count(repo):
    study = begun(repo)
    for file in memory(repo):
        if file.name != "key":
            file.write_bytes(file.read_bytes()[:100])
    assert "there is no count" in recorded(repo, {DATA: table(ROWS[::-1])})
    assert outcome(study)[0] == ["outcome-rewritten"]


def test_of_a_file_that_grew_only_the_new_lines_are_parsed(repo, monkeypatch):
    rows = [f"p{row},control,{row}" for row in range(5000)]
    study = begun(repo, rows=rows[:4990])
    parsed = []
    parse = TableReader.parse
    monkeypatch.setattr(TableReader, "parse", lambda *args: parsed.append(len(args[1])) or parse(*args))
    recorded(repo, {DATA: table(rows)})
    assert 0 < sum(parsed) < 2000
    random.Random(1).shuffle(rows)
    recorded(repo, {DATA: table([row for row in rows if not row.startswith("p4995,")])})
    assert outcome(study) == (["outcome-rewritten"], 0, 1)


def test_past_the_limit_only_small_tables_are_remembered(repo, monkeypatch):
    monkeypatch.setenv("PREREG_ROW_MEMORY_MB", "1")
    study = begun(repo)
    large = [f"q{row},control,{'1' * 200}" for row in range(6000)]
    recorded(repo, {"results/large.csv": table(large)})
    assert recorded(repo, {DATA: table(ROWS[::-1])}) == ""
    assert "too large" in recorded(repo, {"results/large.csv": table(large[::-1])})
    assert [found.path for found in study.report().findings] == ["results/large.csv"]


def test_a_new_export_only_awaits_record_until_the_seal(repo):
    study = begun(repo)
    repo.write({DATA: table(ROWS[::-1])})
    report = study.verify().studies[0]
    assert report.verdict == "incomplete" and "run `prereg record`" in report.findings[0].hint
    study.record(), study.analyze(), study.seal()
    repo.write({DATA: table(ROWS)})
    assert study.verify().verdict == "failed"
    repo.write({DATA: table(ROWS[::-1])})
    assert study.verify().verdict == "verified"


def dvc(repo, *words):
    repo.run("dvc", *words, env={"DVC_NO_ANALYTICS": "1", "DVC_SITE_CACHE_DIR": str(repo.person.home / "dvc")})
    repo.git("add", "--all")
    repo.git("commit", "--quiet", "-m", "DVC")


@needs("dvc")
@pytest.mark.parametrize(
    ("external", "tracked"),
    [("results/*.csv", DATA), ("results/", DATA), ("results/*.csv", "results")],
)
def test_dvc_batches_end_verified_even_without_a_memory(repo, external, tracked):
    repo.write({".dvc/config": "[core]\nanalytics = false\ncheck_update = false\n[cache]\ndir = ../../store\n"})
    repo.commit({".dvc/config": repo.read(".dvc/config"), ".dvc/.gitignore": "/tmp\n"})
    study = frozen(repo, "", top=f'external = ["{external}"]\n')
    prereg.install_hooks(repo.path)
    for rows in (ROWS[:40], ROWS[:80], ROWS[::-1]):
        for file in memory(repo):
            file.unlink()
        repo.write({DATA: table(rows)})
        dvc(repo, "add", "--quiet", tracked)
        assert not study.record().notes
    study.analyze(), study.seal()
    assert outcome(study) == CLEAN and study.verify().verdict == "verified"


FILE_POINTER = "outs:\n- md5: 0a\n  size: 1\n  hash: md5\n  path: data.csv\n"
FOLDER_POINTER = "outs:\n- md5: 0a.dir\n  size: 1\n  nfiles: 1\n  hash: md5\n  path: results\n"
LOCK = """\
schema: '2.0'
stages:
  collect:
    cmd: collect
    deps:
    - path: results/other.csv
      md5: 0b
    outs:
    - path: ../model.bin
      md5: 0c
    - path: data.csv
      hash: md5
      md5: 0a
  other:
    cmd: other
"""


@pytest.mark.parametrize(
    ("name", "text", "pattern"),
    [
        (DATA + ".dvc", FILE_POINTER, DATA),
        ("results.dvc", FOLDER_POINTER, "results/"),
        ("results/dvc.lock", LOCK, DATA),
    ],
    ids=["file", "folder", "lock"],
)
def test_an_outcome_that_only_dvc_binds_gets_the_line_to_add(repo, name, text, pattern):
    study = frozen(repo, "", {".gitignore": "*.csv\n"})
    repo.commit({name: text, "results/notes.txt": "Collected in May.\n"} if pattern == DATA else {name: text})
    line = f'external = ["{pattern}"]'
    for command in (study.record, study.analyze, study.seal):
        with pytest.raises(prereg.PreregError, match="DVC tracks") as refusal:
            command()
        assert f"`{line}`" in refusal.value.hint

    repo.write({"s1.prereg.toml": f"{line}\n{STUDY_FILE}", DATA: table(ROWS)})
    study.amend("DVC holds the data.")
    study.record()
    repo.commit({name: text.replace("0a", "1a")})
    study.analyze(), study.seal()
    assert outcome(study) == CLEAN


def test_a_study_of_dvc_files_alone_is_sealed_with_a_note(repo):
    study_file = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/**/*.dvc"]\n'
    study = frozen(repo, "", {"s1.prereg.toml": study_file})
    repo.commit({DATA + ".dvc": FILE_POINTER, "report/paper.md": "Our result.\n"})
    assert f'external = ["{DATA}"]' in study.seal().notes[0]


@pytest.mark.parametrize(
    ("pattern", "path", "may_change"),
    [
        ("results/run/*.csv", "results/run.dvc", True),
        ("results/**/*.csv", "results/run.dvc", True),
        ("results/**/*.csv", "results/model.bin.dvc", False),
        ("results/*.csv", "results/run.dvc", False),
    ],
)
def test_which_dvc_files_may_change(pattern, path, may_change):
    study = parse_study("s1.prereg.toml", f'external = ["{pattern}"]\n{STUDY_FILE}'.encode())
    assert study.may_change(path) == may_change
