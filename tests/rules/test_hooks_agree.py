"""What a hook blocks or warns about is what `verify` finds once the hook has been passed over."""

import random
import sys

import prereg
import pytest
from prereg.git import staged
from prereg.git.repository import Repository
from prereg.guards.commit_guard import check_commit
from prereg.guards.push_guard import Update, check_push, read_updates
from prereg.guards.rebase_guard import check_rebase
from tests.support.hooked import NOTES, OUTCOME, bare_remote, blocked, committed, on_branch
from tests.support.studies import STUDY_FILE, draft_files

FREEZE = "s1-preregistered"
BEFORE_FREEZE = f"{FREEZE}^"
OUT_OF_ORDER = ("outcome-before-freeze", "outcome-unordered", "order-lost")
KINDS = ("add", "append", "rename", "rename and append", "insert", "rewrite", "remove", "move out", "protocol", "notes")


class Worker:
    """Stages random changes. Every line that it writes is new to the repository."""

    def __init__(self, study, seed):
        prereg.uninstall_hooks(study.path)
        self.study = study
        self.chance = random.Random(seed)
        self.kinds = []

    def word(self):
        return f"{self.chance.getrandbits(48):012x}"

    def next_kind(self):
        """Each kind comes once before any comes again."""
        if not self.kinds:
            self.kinds = self.chance.sample(KINDS, len(KINDS))
        return self.kinds.pop()

    def stage(self):
        for _ in range(self.chance.choice([1, 1, 2])):
            self.study.write(self.change(self.next_kind()))
        self.study.git("add", "--all")

    def commit(self):
        self.stage()
        return self.study.commit({})

    def change(self, kind):
        line = f"{self.word()},1\n"
        new_path = f"results/{self.word()}.csv"
        outcomes = sorted(f"results/{file.name}" for file in self.study.path.glob("results/*.csv"))
        if kind == "protocol":
            return {"PROTOCOL.md": line}
        if kind == "notes":
            return {f"notes/{self.word()}.txt": line}
        if kind == "add" or not outcomes:
            return {new_path: "id,score\n" + line}
        path = self.chance.choice(outcomes)
        text = self.study.read(path)
        return {
            "append": {path: text + line},
            "rename": {path: None, new_path: text},
            "rename and append": {path: None, new_path: text + line},
            "insert": {path: line + text},
            "rewrite": {path: "id,score\n" + line},
            "remove": {path: None},
            "move out": {path: None, f"notes/{self.word()}.csv": text},
        }[kind]


def findings(study):
    (report,) = prereg.verify(study.path).studies
    return {(found.code, found.path, found.content): found for found in report.findings}


def newly_found(study, before):
    return [found for key, found in findings(study).items() if key not in before]


def named(found, codes=None):
    return {(each.code, each.path) for each in found if codes is None or each.code in codes}


def assert_agree(objections, new):
    """The hook blocks just the failures, and warns about the path of each finding that can be declared."""
    assert named(objections.blocking) == named(found for found in new if found.verdict == "failed")
    declarable = [found.path for found in new if found.declarable]
    assert all(any(path in warning for warning in objections.warnings) for path in declarable)
    assert all(any(path in warning for path in declarable) for warning in objections.warnings)


@pytest.mark.parametrize(("stage", "seed"), [("collected", 0), ("collected", 1), ("sealed", 2)])
def test_commits_on_a_registered_study(study_at, stage, seed):
    study = study_at(stage)
    worker = Worker(study, seed)
    before = findings(study)
    answers = set()
    for _ in range(10):
        worker.stage()
        objections = check_commit(Repository(study.path))
        study.commit({})
        assert_agree(objections, newly_found(study, before))
        answers.add(bool(objections.blocking))
        if objections.blocking:
            study.git("reset", "--quiet", "--hard", "HEAD^")
        else:
            before = findings(study)
    assert True in answers and (False in answers or stage == "sealed")


@pytest.mark.parametrize("is_draft", [True, False], ids=["draft", "branch without the freeze"])
def test_commits_that_do_not_follow_the_freeze(study_at, is_draft):
    study = study_at("frozen")
    worker = Worker(study, seed=3)
    tag = study.git("rev-parse", FREEZE)
    freeze = study.git("rev-parse", "HEAD")
    seen = set()
    for kind in ("add", "protocol", "notes", "add"):
        study.git("reset", "--quiet", "--hard", f"{freeze}^")
        if is_draft:
            study.git("tag", "--delete", FREEZE)
        study.stage(worker.change(kind))
        objections = check_commit(Repository(study.path))
        study.commit({})
        # The verdict comes once this history has the freeze too.
        study.git("update-ref", f"refs/tags/{FREEZE}", tag)
        study.git("cherry-pick" if is_draft else "merge", freeze)
        assert named(objections.blocking) == named(findings(study).values(), OUT_OF_ORDER)
        seen.update(found.code for found in objections.blocking)
    assert seen == {"outcome-before-freeze" if is_draft else "outcome-unordered"}


def test_an_outcome_that_is_amended_into_the_freeze(study_at, monkeypatch):
    study = study_at("frozen")
    study.stage(OUTCOME)
    monkeypatch.setattr(staged, "is_amending", lambda: True)  # no `git commit` is above this process
    objections = check_commit(Repository(study.path))
    study.git("commit", "--quiet", "--no-verify", "--amend", "--no-edit")
    assert named(objections.blocking) == named(findings(study).values()) == {("order-lost", "results/run1.csv")}


@pytest.mark.parametrize("start", ["main", BEFORE_FREEZE])
def test_merges(study_at, start):
    study = study_at("collected")
    worker = Worker(study, seed=4)
    main = study.commit(NOTES)
    for _ in range(4):
        study.git("switch", "--quiet", "-C", "side", start)
        worker.commit()
        study.git("switch", "--quiet", "main")
        before = findings(study)
        study.git("merge", "--no-ff", "--no-commit", "side")
        objections = check_commit(Repository(study.path))
        study.commit({})
        assert_agree(objections, newly_found(study, before))
        study.git("reset", "--quiet", "--hard", main)


def test_rebases(study_at):
    study = study_at("collected")
    worker = Worker(study, seed=5)
    main = study.git("rev-parse", "HEAD")
    answers = set()
    for kind in ("add", "notes", "add"):
        upstream = on_branch(study, "upstream", BEFORE_FREEZE, worker.change(kind))
        blocking = check_rebase(Repository(study.path), upstream, "")
        study.git("rebase", "--quiet", upstream)
        assert named(blocking) == named(findings(study).values(), OUT_OF_ORDER)
        answers.add(bool(blocking))
        study.git("reset", "--quiet", "--hard", main)
        study.git("branch", "--delete", "--force", "upstream")
    assert answers == {True, False}


@pytest.mark.parametrize("stage", ["collected", "sealed"])
def test_pushes(study_at, stage):
    study = study_at(stage)
    worker = Worker(study, seed=6)
    for _ in range(4):
        published = study.git("rev-parse", "HEAD")
        study.git("update-ref", "refs/remotes/origin/main", published)
        before = findings(study)
        worker.commit()
        update = Update("refs/heads/main", published, worker.commit())
        assert_agree(check_push(Repository(study.path), [update], "origin"), newly_found(study, before))


def test_an_outcome_that_is_renamed_and_appended_to_loses_nothing(study_at):
    study = study_at("collected")
    longer = study.read("results/data.csv") + "200,control,3\n"
    assert committed(study, {"results/data.csv": None, "results/all.csv": longer}) == ""
    assert prereg.verify(study.path).verdict == "verified"


DATA = "results/data.csv"
HEADER = "id,condition,score\n"
ROWS = ["1,control,3\n", "2,treatment,\n", "3,control,5\n", "4,treatment,9\n"]
TABLE = HEADER + "".join(ROWS)
KEYS = """\
key = ["id"]
byproducts = ["results/summary.json"]
external = ["results/*.bin"]
environment = ["helper.py"]
"""
START = {DATA: TABLE, "results/summary.json": '{"n": 4}\n', "results/big.bin.dvc": "md5: 1\n"}
CORRECTED = {DATA: TABLE.replace("1,control,3", "1,control,4").replace(ROWS[3], "")}


def collecting(repo, keys=KEYS):
    repo.commit(draft_files() | {"s1.prereg.toml": keys + STUDY_FILE, "helper.py": "1\n"})
    prereg.Study("s1", repo.path).freeze()
    repo.commit(START)
    return repo


def answer_to(study, files):
    """Gives what the hook says to these files, once that is seen to agree with `verify`."""
    before = findings(study)
    study.stage(files)
    objections = check_commit(Repository(study.path))
    study.commit({})
    assert_agree(objections, newly_found(study, before))
    return objections


@pytest.mark.slow
def test_changes_that_lose_no_row_pass_in_silence(repo):
    study = collecting(repo)
    for files in [
        {DATA: HEADER + "".join(reversed(ROWS))},
        {DATA: "\ufeff" + TABLE.replace("control", '"control"').replace("\n", "\r\n")},
        {DATA: HEADER + "0,control,1\n" + "".join(ROWS)},
        {DATA: HEADER + "0,control,1\n" + ROWS[0], "results/more.csv": HEADER + "".join(ROWS[1:])},
        {"results/more.csv": HEADER + "2,treatment,7\n" + "".join(ROWS[2:])},
        {"results/summary.json": '{"n": 5}\n', "results/big.bin.dvc": "md5: 2\n"},
    ]:
        assert answer_to(study, files) == ([], []), files


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "said"),
    [
        (CORRECTED, "results/data.csv had 1 cell changed and 1 row removed in this commit"),
        ({DATA: None, DATA + ".bak": TABLE}, "results/data.csv had 4 rows removed in this commit"),
        ({"helper.py": "2\n"}, "helper.py, which the analysis uses, was changed after outcomes existed"),
    ],
)
def test_what_must_be_declared_gets_a_warning(repo, files, said):
    blocking, (warning,) = answer_to(collecting(repo), files)
    assert not blocking and said in warning and "prereg amend" in warning


@pytest.mark.slow
def test_expected_corrections_pass_in_silence(repo):
    assert answer_to(collecting(repo, 'corrections = "expected"\n' + KEYS), CORRECTED) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("look_is_on", ["this branch", "another branch"])
def test_outcomes_after_a_look_get_a_warning(study_at, look_is_on):
    study = study_at("analysed")
    if look_is_on == "another branch":
        study.git("switch", "--quiet", "-c", "more", "HEAD^")
    before = findings(study)
    study.stage({DATA: study.read(DATA) + "200,control,3\n"})
    blocking, (warning,) = check_commit(Repository(study.path))
    study.commit({})
    (new,) = newly_found(study, before)
    assert not blocking and new.code == "data-after-look" and warning.startswith(new.message)


@pytest.mark.slow
def test_a_report_that_leaves_its_receipt_is_blocked(study_at):
    study = study_at("analysed")
    assert answer_to(study, {"report/paper.md": "Text.\n"}) == ([], [])
    blocking, _ = answer_to(study, {"report/final/effect.txt": "9\n"})
    assert named(blocking) == {("report-differs", "report/final/effect.txt")}


@pytest.mark.slow
@pytest.mark.parametrize(("stage", "withdraws"), [("sealed", False), ("sealed", True), ("collected", True)])
def test_a_study_that_has_ended_frees_its_protocol_but_not_what_it_sealed(study_at, stage, withdraws):
    study = study_at(stage)
    if withdraws:
        prereg.Study("s1", study.path).withdraw("Given up")
    assert answer_to(study, {"PROTOCOL.md": "A follow-up.\n", "analysis/more.py": "1\n"}) == ([], [])
    if stage == "sealed":
        changes = {DATA: HEADER, "report/final/effect.txt": "9\n"}
        study.stage(changes)
        blocking, _ = check_commit(Repository(study.path))
        assert named(blocking) == {("sealed-content-changed", path) for path in changes}
        if withdraws:
            for found in blocking:
                study.run("sh", "-c", found.hint.split("`")[1])
            assert study.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_a_copy_on_a_site_branch_is_committed_and_pushed(study_at):
    study = study_at("sealed")
    remote = bare_remote(study)
    prereg.install_hooks(remote.path)
    prereg.Study("s1", study.path).push()
    data = study.read(DATA)
    study.git("switch", "--quiet", "--orphan", "gh-pages")
    assert committed(study, {"index.html": "Hello\n", "report/final/effect.txt": "100\n"}) == ""
    assert committed(study, {DATA: data}) == ""
    assert study.run("git", "push", "--quiet", "origin", "gh-pages").output == ""
    study.stage(OUTCOME)
    assert "is a copy" in blocked(study, "outcome-unordered")
    study.git("reset", "--quiet", "--hard")

    study.git("switch", "--quiet", "--orphan", "deployed-again")
    assert committed(study, {DATA: data}) == ""
    assert study.run("git", "push", "--quiet", "--force", "origin", "HEAD:gh-pages").output == ""
    assert prereg.verify(remote.path).verdict == "verified"


@pytest.mark.slow
def test_an_ordinary_outcome_loads_no_table_code_and_reads_no_history(repo):
    study = collecting(repo)
    study.stage({DATA: TABLE + "5,control,1\n", "results/new.csv": TABLE, "results/summary.json": "{}\n"})
    code = (
        "import sys; from prereg.cli.hook import run_hook; from prereg.evidence import survey\n"
        "survey.Survey.__init__ = None\n"
        "assert run_hook('pre-commit', []) == 0\n"
        "print([name for name in sys.modules if name.startswith(('prereg.tables', 'numpy', 'pyarrow'))])"
    )
    assert study.run(sys.executable, "-P", "-c", code).output == "[]\n"


def test_both_forms_of_a_push_are_read_alike():
    new = "a" * 40
    absent = "0" * 40
    expected = [Update("refs/heads/main", "", new)]
    assert read_updates(f"main@{{1 day ago}} {new} refs/heads/main {absent}\n") == expected
    assert read_updates(f"{absent} {new} refs/heads/main\n") == expected
