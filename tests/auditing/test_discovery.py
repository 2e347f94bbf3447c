"""`audit` with no paths. Each history is a small version of one seen in a public repository."""

import random
import shlex

import prereg
import pytest
from prereg.audits import history, names
from prereg.audits.inventory import Inventory
from prereg.audits.roles import parse_roles
from prereg.git import remotes
from prereg.git.objects import Objects
from tests.support.documents import document

PLAN = "".join(f"Rule {number} of the plan is fixed in advance.\n" for number in range(20))
OTHER_PLAN = "".join(f"We predict effect {number}, with a sample size of 80.\n" for number in range(20))
FORM = "Enter your response here.\n" * 10
WORCS = "worcs_version: 0.1.7\n"
CHECKSUM = WORCS + "checksums:\n  df.csv: 4cef3987d8e21b0a2d527137b3c557ca\n"
P = "PREREGISTRATION.md"
ANSWERS = "participantId,condition,rt\n1,a,512\n"
STATISTICS = "term,estimate,p.value\narm,0.4,0.03\n"
TYPESET = "".join(f"Arm {number} & 0.81{number} & 0.40{number} \\\\\n" for number in range(3))
COUNTRIES = "Country,ISO code\nChad,TCD\n"
NUMBERS = "a,b,c,d\n" + "1,0.5,-2,3\n" * 20
READS = 'd <- read_csv(here("tables", "things.csv"))\n'
STIMULI = " ".join(f"stimuli/s{number}.wav" for number in range(10))


def build(repo, *commits):
    """A commit is a dictionary of files, or their names. A protocol gets a plan, and any other file its own text."""
    for files in commits:
        if isinstance(files, str):
            files = {path: text_for(path) for path in files.split()}
        repo.commit(files)
    return prereg.audit(repo.path)


def text_for(path):
    return f"{path}\n{PLAN}" if names.may_be_protocol(path) else f"{path},0.5\n"


FIRST = ("protocol-first", 0)
EDITED = ("protocol-first", 1)
IN_DOUBT = ("protocol-first", 3)
LATE = ("outcomes-first", 1)
GUESS = ("unknown", 3)
NONE = ("no-outcomes", 3)
ONE_STUDY = {
    "results": (FIRST, P, "results/a.json"),
    "late": (LATE, "results/a.json", P),
    "together": (("same-commit", 1), f"{P} results/a.json"),
    "nothing yet": (NONE, P, "run.py"),
    "word and raw data": (FIRST, "docs/Pre-Registration.docx", "00_rawdata/a.csv"),
    "raw data first": (LATE, "00_rawdata/a.csv", "05_prereg/preregistration.Rmd", "02_outdata/b.csv"),
    "companions": (FIRST, "data/.DS_Store results/README.md results/run.R results/manuscript.docx", P, "results/a.csv"),
    "pilot": (FIRST, "results/pilot/a.csv", P, "results/a.csv"),
    "only earlier studies' data": (NONE, f"{P} data/previous/a.csv"),
    "loose results": (FIRST, P, "a_results.json b_results.json c_results.json"),
    "inputs before results": (FIRST, "data/tasks.json", P, "results/a.json"),
    "a table before results": (GUESS, "data/survey.csv", P, "results/a.json"),
    "records before results": (GUESS, " ".join(f"recs/{n}.txt" for n in range(10)), P, "my_result.csv"),
    "a report that began empty": (GUESS, {P: PLAN, "RESULTS.md": "To come.\n"}, {"RESULTS.md": "p = 0.03\n"}),
    "an empty report, then results": (FIRST, {P: PLAN, "RESULTS.md": "To come.\n"}, "results/a.csv"),
    "an unnamed table": (GUESS, P, "things.csv"),
    "results kept out of git": (GUESS, {".gitignore": "results/\n"}, P, "data/a.csv"),
    "results before and after": (GUESS, "results/explore.csv", P, "results/confirm.csv"),
    "a series that began before": (LATE, "results/run1.csv", P, "results/run2.csv"),
    "a plan for the next run": (GUESS, "results/a.csv", {P: "This rule is for the next corpus.\n"}),
    "a second study's plan": (GUESS, "results/a.csv", "PREREG_phase2.md"),
    "an earlier note": (GUESS, "docs/results-old.txt", P),
    "results outside its folder": (GUESS, f"trial/{P}", "results/a.csv"),
    "results under its folder's name": (FIRST, "results/one/a.csv", f"two/{P}", "results/two/a.csv"),
    "promised": (FIRST, "results/old.csv", {P: "We write `results/new/<seed>.csv`.\n"}, "results/new/1.csv"),
    "promised, from raw data": (GUESS, "raw/a.csv", {P: "We write results/new.csv.\n"}, "results/new.csv"),
    "moved": (FIRST, {P: PLAN}, "results/a.csv", {P: None, f"docs/{P}": PLAN}),
    "moved from another name": (FIRST, {"plan.md": PLAN}, "results/a.csv", {"plan.md": None, P: PLAN}),
    "moved and edited": (EDITED, {P: PLAN}, "results/a.csv", {P: None, f"docs/{P}": PLAN + "More.\n"}),
    "copied": (GUESS, {"plan.md": PLAN}, "results/a.csv", {P: PLAN}),
    "deleted": (EDITED, P, "results/a.csv", {P: None}),
    "deleted before outcomes": (GUESS, P, {P: None}, "results/a.csv"),
    "restored": (FIRST, {P: PLAN}, "results/a.csv", {P: None}, "results/b.csv", {P: PLAN}),
    "reverted": (FIRST, {P: PLAN}, "results/a.csv", {P: OTHER_PLAN}, {P: PLAN}),
    "reverted after more outcomes": (EDITED, {P: PLAN}, "results/a.csv", {P: OTHER_PLAN}, "results/b.csv", {P: PLAN}),
    "outcomes moved in": (LATE, {"x.csv": "a\n1\n"}, P, {"x.csv": None, "results/x.csv": "a\n1\n"}),
    "empty files do not move": (FIRST, {"a/__init__.py": ""}, P, {"a/__init__.py": None, "results/done": ""}),
    "a cited and a promised path": (GUESS, "results/a.csv", {P: "See results/a.csv, results/b.csv\n"}, "results/b.csv"),
    "outcomes copied in": (GUESS, {"x.bin": PLAN * 2}, P, {"results/x.csv": PLAN * 2}),
    "edited after possible outcomes": (IN_DOUBT, P, "data/a.csv", {P: OTHER_PLAN}, "results/a.csv"),
    "appended": (FIRST, {P: PLAN}, {P: PLAN + "\n---\n\n## Results\n\np = 0.03\n"}),
    "appended and rewritten": (EDITED, {P: PLAN}, {P: OTHER_PLAN + "\n## Results (run 1)\n\np = 0.03\n"}),
    "a section on results": (NONE, {P: PLAN}, {P: PLAN + "\n## Results that would refute us\n\np > 0.05\n"}),
    "results in the first text": (GUESS, {P: PLAN + "\n## Results\n\np = 0.03\n"}),
    "worcs, closed data": (FIRST, {".worcs": WORCS}, "preregistration.Rmd", {".worcs": CHECKSUM}),
    "worcs, closed data first": (LATE, {".worcs": CHECKSUM}, "preregistration.Rmd"),
    "worcs, mock data first": (GUESS, {".worcs": CHECKSUM}, P, {".worcs": CHECKSUM.replace("4ce", "000")}),
    "a form filled in late": (GUESS, {P: FORM}, "results/a.csv", {P: PLAN}),
    "a form never filled in": (IN_DOUBT, {P: FORM}, "results/a.csv"),
    "a rendering added late": (FIRST, "preregistration.Rmd", "data/a.csv", "preregistration.pdf"),
    "a wire protocol": (GUESS, {"PROTOCOL.md": "Send a header.\n"}, "results/a.csv"),
    "a study's protocol": (FIRST, {"PROTOCOL.md": OTHER_PLAN}, "results/a.csv"),
    "a pre-analysis plan": (FIRST, {"replication_report/02_preanalysis_plan.qmd": PLAN}, "output/a.csv"),
    "a trial's plan": (FIRST, {"TRIAL_SAP.Rmd": OTHER_PLAN}, "data/a.csv"),
    "a study's own number": (LATE, "study2/results/a.csv", "study2/prereg_study2.pdf"),
    "archived": (FIRST, {P: PLAN}, "results/a.csv", {P: None, f"x/legacy/{P}": PLAN}),
    "uploaded after a README": (("same-commit", 1), "README.md", f"{P} results/a.csv", "results/b.csv"),
    "only figures of results": (("same-commit", 1), f"{P} figures/fig_results.pdf"),
    "data cleaned later": (LATE, "data/survey.csv", P, "data/cleaned.csv"),
    "inputs and a diagram": (FIRST, "data/train.csv figures/architecture.pdf", P, "results/a.csv"),
    "the plan's own figures": (NONE, "preregistration.qmd preregistration_files/figure-html/a.png"),
    "the plan's own files": (FIRST, f"prereg/{P} prereg/effects.csv prereg/img/prereg.pdf", "data/a.csv"),
    "a draft that gave way": (FIRST, {"prereg_a.md": OTHER_PLAN}, {"prereg_a.md": None, P: PLAN}, "results/a.csv"),
    "a rendering of a renamed plan": (
        FIRST,
        {"prereg.qmd": PLAN, "prereg.html": "<p>"},
        {"prereg.qmd": None, "prereg_main.qmd": PLAN},
        "results/a.csv",
    ),
    "test data": (GUESS, P, "data/ex1-test-data.rds"),
    "a model's inputs": (GUESS, {P: "We fine-tune on the corpus.\n"}, "data/corpus.csv"),
    "people's training set": (FIRST, {P: "We recruit 80 people, who hear a training set.\n"}, "data/a.csv"),
    "logs of Inspect": (FIRST, P, "logs/a.eval"),
    "artwork": (FIRST, "figures/assets/brain.png", P, "results/a.csv"),
    "knitr's cache": (FIRST, f"{P} saved/setup_{'a' * 32}.RData", "data/a.csv"),
    "the plan rendered among the output": (FIRST, f"{P} output/protocol_draft.pdf", "output/a.csv"),
    "a plan with pilot data": (GUESS, {P: "See the pilot data.\n", "results/me.csv": "1\n"}, "results/all.csv"),
    "an anonymised table": (LATE, "export_anonymised.xlsx", P),
    "answers under any name": (FIRST, P, {"things.csv": ANSWERS}),
    "a survey's export": (LATE, {"things.csv": "StartDate;ResponseId;Q1\n2020;R_1;4\n"}, P),
    "a list of allocations": (GUESS, {"things.csv": "participant,arm\n1,a\n"}, P),
    "a form for answers": (GUESS, {"things.csv": "participant,rt\n,\n"}, P),
    "made-up answers": (NONE, {"fakeData.csv": ANSWERS}, P),
    "answers, and results kept out of git": (FIRST, {".gitignore": "results/\n"}, P, {"data/a.csv": ANSWERS}),
    "answers before results": (LATE, {"data/a.csv": ANSWERS}, P, "results/a.json"),
    "answers before and after": (GUESS, {"data/a.csv": ANSWERS}, P, "data/b.csv results/a.json"),
    "answers that are reused": (GUESS, {"data/a.csv": ANSWERS}, {P: "A secondary analysis.\n"}, "results/a.json"),
    "statistics under any name": (FIRST, {P: "We fine-tune.\n"}, "data/a.csv", {"stats/a.csv": STATISTICS}),
    "statistics of a power analysis": (GUESS, {"things.csv": "n,p_value,power\n80,0.05,0.8\n"}, P),
    "a typeset table": (FIRST, P, {"tables/main.tex": TYPESET}),
    "tables of statistics first": (LATE, {f"stats/{name}.csv": STATISTICS + name for name in "abc"}, P),
    "one table of statistics first": (GUESS, {"effects.csv": STATISTICS}, P),
    "people's choices": (GUESS, {"things.csv": "participant_id,chosen_id\n1,7\n"}, P, "results/a.csv"),
    "the shell of a table": (GUESS, {"tables/main.tex": "Arm & x.xx & x.xx\n" * 3}, P),
    "numbers that are analysed": (FIRST, P, {"things.csv": NUMBERS, "analysis.R": READS}),
    "numbers for a power analysis": (GUESS, P, {"things.csv": NUMBERS, "power.R": READS}),
    "words that an analysis reads": (GUESS, P, {"things.csv": "a,b\n" + "x,y\n" * 20, "analysis.R": READS}),
    "output from made-up data": (GUESS, "data/fake_data.rds output/a.pdf", "output/b.pdf", P),
    "only output from made-up data": (GUESS, P, "data/mock_data.csv output/a.pdf"),
    "a plan as its folder's README": (FIRST, {"PAP/README.md": OTHER_PLAN}, "data/a.csv"),
    "a list of sources": (GUESS, {P: PLAN, "data/urls.csv": "n,site,url\n1,a,b\n"}),
    "only a list of sources": (GUESS, P, {"data/urls.csv": "n,site,url\n1,a,b\n"}),
    "one measure": (FIRST, P, {"data/a.csv": "group,height\na,1.8\n"}),
    "a task about search results": (NONE, P, "tasks/search-results/checks.json"),
    "others' findings": (GUESS, P, "references/findings.md"),
    "a list of countries": (FIRST, {"places.csv": COUNTRIES}, P, "results/a.csv"),
    "a list that gained values": (GUESS, {"a.csv": COUNTRIES}, {"a.csv": "Country,gdp\nChad,1\n"}, P, "results/a.csv"),
    "transcripts of stimuli": (GUESS, P, STIMULI, STIMULI.replace("stimuli", "output").replace("wav", "json")),
    "a figure of the plan": (GUESS, {P: "![](output/bias.png)\n", "output/bias.png": "x"}),
    "data from before a pilot": (GUESS, "data/anna.csv", "PilotReport.Rmd", P),
    "an acronym on later data": (GUESS, "data/visits.csv", {"ACME_SAP.md": OTHER_PLAN}, "data/acme_labs.csv"),
    "a plan beside procedures": (FIRST, {"SAP.md": OTHER_PLAN, "rating_protocol.md": OTHER_PLAN * 2}, "data/a.csv"),
    "a plan among ethics papers": (FIRST, {"IRB/PAP.md": OTHER_PLAN}, "data/a.csv"),
    "odd names": (FIRST, {"-a [b]/prereg*.md": PLAN}, {"-a [b]/results/é.csv": "a\n"}),
}


@pytest.mark.parametrize("name", ONE_STUDY)
def test_one_study_and_the_command_that_repeats_it(repo, name):
    expected, *commits = ONE_STUDY[name]
    discovery = build(repo, *commits)
    (study,) = discovery.found
    assert (study.order, discovery.exit_code) == expected, study.doubt
    assert bool(study.doubt) == (expected in (GUESS, IN_DOUBT))
    if study.audit is not None and study.outcomes:
        alone = prereg.audit(repo.path, protocol=study.protocol_pattern, outcomes=study.outcomes)
        assert alone._replace(notes=()) == study.audit._replace(notes=())


SEVERAL = {
    "own folders": (
        {f"a/{P}": "outcomes-first", f"b/{P}": "protocol-first", f"c/{P}": "no-outcomes"},
        *("a/results/x.csv", f"a/{P}", f"b/{P} c/{P}", "b/results/x.csv"),
    ),
    "labels": (
        {"prereg/exp1.md": "outcomes-first", "prereg/exp10.md": "protocol-first"},
        *("results/exp01.csv", {"prereg/exp1.md": OTHER_PLAN, "prereg/exp10.md": OTHER_PLAN * 2}, "results/exp10.csv"),
    ),
    "one folder for two": (
        {"PREREG_a.md": "unknown", "PREREG_b.md": "unknown"},
        "PREREG_a.md PREREG_b.md",
        "results/x.csv",
    ),
    "one after the other": (
        {"PREREG.md": "protocol-first", "PREREG_2.md": "unknown"},
        *("PREREG.md", "results/x.csv", "PREREG_2.md", "results/y.csv"),
    ),
    "paths in the text": (
        {"PREREG_mood.md": "outcomes-first", "PREREG_pain.md": "protocol-first"},
        *(
            {"PREREG_pain.md": "See results/y/.\n"},
            "results/x/a.csv",
            {"PREREG_mood.md": "See results/x/.\n"},
            "results/y/a.csv",
        ),
    ),
    "cited from an earlier study": (
        {"PREREG_mood.md": "unknown", "PREREG_pain.md": "unknown"},
        *("PREREG_pain.md", "results/x/a.csv", {"PREREG_mood.md": "See results/x/.\n"}),
    ),
    "moved in two commits": (
        {P: "protocol-first", f"docs/{P}": "unknown"},
        *({P: PLAN}, "results/x.csv", {f"docs/{P}": PLAN}, {P: None}),
    ),
    "a path taken over": (
        {f"one/{P}": "unknown"},
        *({P: PLAN}, "results/x.csv", {P: None, f"one/{P}": PLAN}, {P: OTHER_PLAN}),
    ),
    "a plan and its code": (
        {"prereg.Rmd": "protocol-first", "prereg_code.Rmd": "protocol-first"},
        *("prereg.Rmd prereg_code.Rmd", "data/a.csv"),
    ),
    "a trial's protocol and plan": (
        {"study_protocol.md": "same-commit", "statistical_analysis_plan.md": "same-commit"},
        "study_protocol.md statistical_analysis_plan.md data.csv",
    ),
    "a copy under its author's name": (
        {"prereg.qmd": "protocol-first", "prereg_smith_080324.txt": "protocol-first"},
        *("prereg.qmd prereg_smith_080324.txt", "data/a.csv"),
    ),
    "a second study in another format": (
        {"prereg.qmd": "unknown", "prereg_study2.txt": "unknown"},
        *("prereg.qmd prereg_study2.txt", "data/a.csv"),
    ),
    "a late copy of a numbered version": (
        {"prereg_v4.md": "protocol-first", "docs/prereg.md": "unknown"},
        *("prereg_v4.md", "results/v4/a.csv results/b.csv", "docs/prereg.md"),
    ),
    "a file's version is not the plan's": (
        {"PREREG.md": "protocol-first", "PREREG_v2.md": "unknown"},
        *("PREREG.md", "results/stats_v2.json", "PREREG_v2.md"),
    ),
    "samples are no studies": ({}, f"templates/{P} tests/{P} node_modules/x/{P} prereg_amendment.md", "results/x.csv"),
}


@pytest.mark.parametrize("name", SEVERAL)
def test_several_studies(repo, name):
    expected, *commits = SEVERAL[name]
    discovery = build(repo, *commits)
    assert {study.protocol: study.order for study in discovery.found} == expected
    fails = {"outcomes-first", "same-commit"} & set(expected.values())
    passes = set(expected.values()) == {"protocol-first"}
    assert discovery.exit_code == (1 if fails else 0 if passes else 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("PAP.pdf", "We predict an effect.", FIRST),
        ("SAP.docx", "A certificate.", GUESS),
        ("prereg.docx", FORM, IN_DOUBT),
    ],
)
def test_the_text_of_a_document_counts(repo, name, text, expected):
    discovery = build(repo, {name: document(name, text)}, "data/a.csv")
    assert (discovery.found[0].order, discovery.exit_code) == expected


def test_files_that_are_committed_as_a_rehearsal_neither_pass_nor_accuse(repo):
    repo.commit({"a/data/x.csv": ANSWERS, f"b/{P}": PLAN}, "Add fake data")
    repo.commit({f"a/{P}": PLAN, "b/results/x.csv": "1\n"}, "Run the pilot")
    assert [study.order for study in prereg.audit(repo.path).found] == ["unknown", "unknown"]
    assert [study.order for study in build(repo, "b/results/y.csv").found] == ["unknown", "protocol-first"]


@pytest.mark.slow
def test_a_protocol_on_another_branch_is_pointed_out(repo, tmp_path):
    repo.git("switch", "--quiet", "--create", "study")
    build(repo, P, "results/a.csv")
    repo.git("switch", "--quiet", "main")
    url = repo.path.as_uri()
    (unmerged,) = repo.json("audit", url, "--html", tmp_path / "page.html", code=3)["unmerged"]
    assert (unmerged["protocol"], unmerged["branch"]) == (P, "refs/heads/study")
    assert P in (tmp_path / "page.html").read_text()
    assert unmerged["command"] in repo.prereg("audit", url, code=3).stdout
    assert "1 protocol-first" in repo.run(*shlex.split(unmerged["command"])).stdout


def test_a_deleted_draft_is_still_named(repo):
    _, *commits = ONE_STUDY["a draft that gave way"]
    assert build(repo, *commits).found[0].drafts == ("prereg_a.md",)


def test_a_tag_is_suggested_only_if_it_holds_the_protocol(repo):
    repo.git("tag", "protocol-v1")
    assert build(repo, P, "run.py").found[0].tag == ""
    repo.git("tag", "prereg-v2")
    assert build(repo, "results/a.csv").found[0].command.endswith("--outcomes results/ --tag prereg-v2")


def test_outcomes_between_a_draft_and_its_tag_accuse_no_one(repo):
    build(repo, P, "data/a.csv", {P: OTHER_PLAN})
    repo.git("tag", "prereg")
    assert prereg.audit(repo.path).found[0].order == "unknown"


def test_an_edit_that_a_merge_brings_back_was_not_undone(repo):
    build(repo, {P: PLAN}, "results/a.csv", {P: OTHER_PLAN})
    repo.git("switch", "--quiet", "--create", "side")
    repo.commit({"run.py": ""})
    repo.git("switch", "--quiet", "main")
    assert build(repo, {P: PLAN})
    repo.git("merge", "--quiet", "--no-commit", "side")
    assert build(repo, {P: OTHER_PLAN}).exit_code == 1


def test_a_script_is_an_outcome_only_if_it_is_asked_for(repo):
    build(repo, "results/model.py", P, "results/a.csv")
    in_folder = prereg.audit(repo.path, protocol=P, outcomes="results/")
    assert in_folder and "results/model.py" in in_folder.notes[0]
    assert prereg.audit(repo.path, protocol=P, outcomes="results/*.py").order == "outcomes-first"


def test_a_shallow_copy_shows_no_order(repo, me, tmp_path):
    build(repo, P, "results/a.csv")
    shallow = me.clone(repo.path.as_uri(), tmp_path / "shallow", "--depth=1")
    (study,) = prereg.audit(shallow.path).found
    assert study.order == "unknown" and "git fetch" in study.doubt


def test_copies_without_trees_or_files_show_no_false_order(repo, me, tmp_path):
    build(repo, {P: PLAN}, "results/a.csv", {P: None, f"docs/{P}": PLAN}, {"results/a.csv": None, "b.csv": "1\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    for missing, order in (("tree:0", "unknown"), ("blob:none", "protocol-first")):
        copy = me.clone(repo.path.as_uri(), tmp_path / missing[:4], f"--filter={missing}")
        assert [study.order for study in prereg.audit(copy.path).found] == [order]


def test_a_subfolder_and_a_revision(repo):
    build(repo, f"a/{P} b/{P}", "a/results/x.csv")
    (study,) = prereg.audit(repo.path / "a").found
    assert (study.protocol, study.outcomes, study.order) == (P, ("results/",), "protocol-first")
    assert prereg.audit(repo.path / "a", rev="HEAD~").found[0].order == "no-outcomes"


@pytest.mark.slow
def test_a_study_of_this_tool_is_sent_to_verify(study_at):
    repo = study_at("collected")
    assert repo.json("audit", code=3)["found"] == []
    assert repo.prereg("audit", code=3).stdout.splitlines()[-1] == "  prereg verify"


@pytest.mark.slow
def test_the_terminal_json_and_the_page_agree(repo, tmp_path):
    build(repo, f"a<b>/{P}", "a<b>/results/x.csv", f"c/{P}", "c/things.csv")
    url = repo.path.as_uri()
    found = repo.json("audit", url, "--html", tmp_path / "page.html", code=3)["found"]
    assert [(one["protocol"], one["outcomes"], one["order"]) for one in found] == [
        (f"a<b>/{P}", ["a<b>/results/"], "protocol-first"),
        (f"c/{P}", ["c/things.csv"], "unknown"),
    ]
    assert found[1]["audit"] is None
    shown = repo.prereg("audit", url, code=3).stdout
    page = (tmp_path / "page.html").read_text()
    for text in (shown, page):
        assert "1 protocol-first; 1 unknown" in text and found[1]["doubt"] in text
    assert "a&lt;b&gt;/" in page and "a<b>" not in page and str(repo.path) not in page
    assert found[0]["command"] in shown
    assert repo.run(*shlex.split(found[0]["command"])).stdout.startswith("protocol-first")


@pytest.mark.slow
def test_the_terminal_lists_many_studies_first_and_only_late_edits(repo):
    early_edit = {f"a/{P}": PLAN}
    build(repo, f"a/{P} b/{P} c/results/x.csv", early_edit, f"a/results/x.csv c/{P}", {f"a/{P}": OTHER_PLAN})
    shown = repo.prereg("audit", code=1).stdout
    overview = [line.split()[-1] for line in shown.split("\n\n")[1].splitlines()]
    assert overview == [f"a/{P}", f"b/{P}", f"c/{P}"]
    assert "after-outcomes" in shown and "before-outcomes" not in shown and "1, made before" in shown
    assert "before-outcomes" in repo.prereg("audit", "--diff", code=1).stdout


@pytest.mark.slow
def test_one_walk_gives_each_study_the_history_of_its_own_walk(repo):
    chance = random.Random(1)
    paths = [P, "results/a.csv", "results/b.csv", "notes.md", "run.py"]
    tips = [repo.git("rev-parse", "HEAD")]
    for number in range(30):
        repo.git("switch", "--quiet", "--force-create", f"work{number}", chance.choice(tips[-4:]))
        if chance.random() < 0.4:
            repo.git("merge", "--quiet", "-X", chance.choice(["ours", "theirs"]), "-m", "Merge", chance.choice(tips))
        tips.append(repo.commit({chance.choice(paths): f"{number}\n"}))

    with remotes.opened(str(repo.path)) as opened, Objects(opened) as objects:
        graph = history.read_all_refs(objects, opened.refs(), tips[-1:])
        inventory = Inventory(objects, graph, history.walk(objects, graph, names.is_visible, tips[-1:]), tips[-1])
        roles = parse_roles([P], ["results/"], "")
        own = history.walk(objects, graph, roles.watch, tips[-1:])
        assert inventory.reading(roles, paths[:3], "").history == own
