"""What `verify` says of a plan's results: as reported, as registered, before corrections, and as sealed earlier."""

import hashlib
import importlib
import json
import re
from unittest import mock

import prereg
import pytest
from prereg.checkout import labelling
from prereg.model.errors import Refused
from scipy import stats as scipy_stats
from tests.cli.test_footprint import loaded

pytestmark = pytest.mark.slow

STUDY = """\
protocol = ["README.md"]
outcomes = ["results/"]

[plan.columns]
id = "text"
arm = ["control", "treatment"]
score = { type = "number", min = 0, max = 100 }
other = "number"

[plan.design]
unique = "id"
total = 20

[plan.hypotheses.H1]
statement = "The treatment raises the score."
outcome = "score"
contrast.arm = { treatment = 1, control = -1 }
test = "t"
"""
EXPECTED = 'corrections = "expected"\n' + STUDY
BLINDING = '\n[blinding]\ncolumn = "arm"\nconditions = ["control", "treatment"]\n'
DATA = "results/data.csv"


def rows(count=20, effect=0, start=0):
    arms = ("control", "treatment")
    return [
        [f"p{n}", arms[n % 2], 40 + n * 7 % 11 + effect * (n % 2), n % 3 + 5 * (n % 2)] for n in range(start, count)
    ]


def csv(table):
    return "id,arm,score,other\n" + "".join(",".join(map(str, row)) + "\n" for row in table)


def with_score(table, **scores):
    return [[name, arm, scores.get(name, score), other] for name, arm, score, other in table]


def welch(table, column=2):
    groups = [[row[column] for row in table if row[1] == arm] for arm in ("treatment", "control")]
    return pytest.approx(scipy_stats.ttest_ind(*groups, equal_var=False).pvalue)


class Lab:
    def __init__(self, repo, text, files):
        self.repo, self.text = repo, text
        repo.commit({"s1.prereg.toml": text, **files})
        self.study = prereg.Study("s1", repo.path)
        if "[blinding]" in text:
            self.study.blind()
        self.study.freeze()

    def collect(self, table, path=DATA):
        text = csv(table)
        if "[blinding]" in self.text:
            text = self.repo.prereg("mask", "-", "--out", "-", stdin=text).stdout
        self.repo.commit({path: text})

    def amend(self, *replacements):
        for old, new in zip(replacements[::2], replacements[1::2], strict=True):
            assert old in self.text
            self.text = self.text.replace(old, new)
        self.repo.write({"s1.prereg.toml": self.text})
        self.study.amend("A reason.")

    def finish(self):
        self.study.analyze()
        self.study.seal()
        return self.report()

    def report(self, **options):
        return self.study.verify(**options).studies[0]

    def codes(self, **options):
        return [found.code for found in self.report(**options).findings]

    def refusal(self, verb, *args, **options):
        before = self.repo.state()
        with pytest.raises(Refused) as caught:
            getattr(self.study, verb)(*args, **options)
        assert self.repo.state() == before
        return caught.value

    def forge(self, name, old, new):
        """Edits a report, and the receipt to match, in the run's own commit."""
        path = f"report/final/{name}"
        true = self.repo.read(path)
        assert old in true
        false = true.replace(old, new)
        digests = [hashlib.sha256(text.encode()).hexdigest() for text in (true, false)]
        self.repo.write({path: false})
        self.forge_receipt(*digests)

    def forge_receipt(self, old, new):
        receipt = max((self.repo.path / ".prereg/s1/runs").iterdir())
        text = receipt.read_text()
        assert old in text
        text = text.replace(old, new)
        receipt.unlink()
        receipt.with_name(f"{receipt.name[:4]}{hashlib.sha256(text.encode()).hexdigest()[:8]}.toml").write_text(text)
        self.repo.git("add", "--all")
        self.repo.git("commit", "--quiet", "--no-verify", "--amend", "--no-edit")


@pytest.fixture
def lab(repo):
    return lambda text=STUDY, **files: Lab(repo, text, files)


def without_sample_checks():
    """The commands as an earlier release had them."""
    return mock.patch.object(labelling, "require_due_look"), mock.patch.object(
        importlib.import_module("prereg.commands.seal"), "refuse_unsound_results"
    )


def test_an_honest_study_has_its_results_and_nothing_beside_them(lab):
    lab = lab()
    lab.collect(rows(effect=9))
    early = lab.report()
    assert (early.results, early.data.rows, early.data.cells, early.data.planned) == ((), 20, 80, (20, 20))
    assert "the study's look" in lab.study.analyze().notes[0]
    lab.study.seal()
    report = lab.report()
    (result,) = report.results
    assert (report.verdict, result.label, result.p, result.n) == ("verified", "positive", welch(rows(effect=9)), 20)
    assert (result.changed, result.as_registered, result.before_corrections, result.sealed_earlier) == (
        (),
        None,
        None,
        (),
    )


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("report.json", '"label": "null"', '"label": "positive"'),
        ("report.md", "| null |", "| positive |"),
        ("report.md", "alpha 0.05", "alpha 0.5"),
        ("report.md", "## Details", "H1 showed a benefit.\n\n## Details"),
        ("report.md", "## Confirmatory results", "<!--\n## Confirmatory results"),
    ],
)
def test_a_report_forged_with_its_receipt_fails_until_the_analysis_runs_again(lab, name, old, new):
    lab = lab()
    lab.collect(rows())
    lab.study.analyze()
    lab.forge(name, old, new)
    assert lab.codes() == ["report-differs"]
    assert lab.report().results[0].label == "null"
    assert lab.refusal("seal").code == lab.refusal("gate").code == "report-differs"
    assert lab.finish().verdict == "verified"


def test_an_edited_report_can_be_replaced_but_not_sealed(lab):
    lab = lab()
    lab.collect(rows())
    lab.study.analyze()
    lab.repo.commit({"report/final/report.md": "All went well.\n"})
    assert set(lab.codes()) == {lab.refusal("seal").code} == {"report-differs"}
    assert lab.finish().verdict == "verified"


def test_absent_external_data_leave_the_results_to_the_authors_word(lab):
    lab = lab('external = ["results/"]\n' + STUDY, **{".gitignore": "results/\n"})
    lab.repo.write({DATA: csv(rows(effect=9))})
    lab.study.record()
    lab.finish()
    lab.repo.write({DATA: None})
    report = lab.report()
    assert (report.verdict, report.results[0].p, report.data.rows) == ("verified", welch(rows(effect=9)), 20)
    assert any("the author's word" in note for note in report.notes)
    assert lab.codes(reproduce=True) == ["not-reproduced"]


def test_a_switched_outcome_stands_beside_the_registered_and_the_sealed_one(lab):
    lab = lab()
    lab.collect(rows())
    lab.finish()
    lab.amend('outcome = "score"', 'outcome = "other"')
    assert (lab.report().results, lab.codes()) == ((), [])
    (result,) = lab.finish().results
    assert (result.changed, result.p, result.as_registered.p) == (("outcome",), welch(rows(), 3), welch(rows()))
    assert result.sealed_earlier == (("s1-sealed", result.as_registered),)


def test_a_dropped_hypothesis_keeps_its_registered_result(lab):
    lab = lab()
    lab.collect(rows())
    lab.amend("hypotheses.H1", "hypotheses.H2", 'outcome = "score"', 'outcome = "other"')
    added, dropped = lab.finish().results
    assert (added.id, added.changed, added.as_registered) == ("H2", ("added",), None)
    assert (dropped.id, dropped.label, dropped.p, dropped.as_registered.p) == ("H1", "dropped", None, welch(rows()))


def test_a_plan_amended_before_the_outcomes_is_the_registered_one(lab):
    lab = lab()
    lab.amend("total = 20", "total = 30")
    lab.collect(rows(30))
    report = lab.finish()
    assert (report.results[0].as_registered, report.data.planned_at_first) == (None, (30, 30))


def test_a_reader_without_the_data_is_not_told_that_the_registered_plan_fails(repo):
    study = 'external = ["results/"]\n' + STUDY
    repo.write({"s1.prereg.toml": study})
    repo.prereg("freeze")
    repo.write({DATA: csv(rows())})
    repo.prereg("record")
    repo.write({"s1.prereg.toml": study.replace('outcome = "score"', 'outcome = "other"')})
    repo.prereg("amend", "-m", "Another outcome")
    repo.prereg("analyze")
    repo.write({DATA: None})
    (report,) = repo.json("verify")["studies"]
    assert report["results"][0]["as_registered"]["label"] == "unknown"
    assert "As registered it is unknown; as reported p" in report["headline"]
    repo.prereg("verify", "--html", "../review.html")
    assert "the registered plan needs the data" in repo.read("../review.html")


def test_a_registered_plan_that_cannot_run_says_why(lab):
    lab = lab()
    lab.collect(with_score(rows(), p1=120))
    lab.amend("max = 100", "max = 200")
    registered = lab.finish().results[0].as_registered
    assert (registered.label, registered.p) == ("not estimable", None)
    assert "is above 100" in registered.note


@pytest.mark.parametrize(
    "narrowed",
    [
        ('["results/"]', '["results/", "!results/late.csv"]'),
        ("[plan.columns]", '[plan]\nfiles = ["results/data.csv"]\n[plan.columns]'),
    ],
)
def test_data_that_an_amendment_took_out_count_for_the_registered_plan(lab, narrowed):
    lab = lab()
    lab.collect(rows(12, effect=9))
    lab.collect(rows(start=12), "results/late.csv")
    lab.amend(*narrowed, "total = 20", "total = 12")
    report = lab.finish()
    (result,) = report.results
    assert (result.n, result.changed, report.data.planned_at_first) == (12, ("exclusions", "sample size"), (20, 20))
    assert result.as_registered.p == welch(rows(12, effect=9) + rows(start=12))


def test_data_that_moved_are_found_and_a_pilot_stays_out(lab):
    lab = lab(STUDY.replace('["results/"]', '["results/", "!results/pilot.csv"]'))
    lab.collect(rows(12))
    lab.repo.git("mv", "results", "data")
    lab.repo.commit({})
    lab.amend('["results/", "!results/pilot.csv"]', '["data/", "results/"]', "total = 20", "total = 24")
    lab.collect(rows(start=12), "data/late.csv")
    lab.collect(rows(24, effect=30, start=20), "results/pilot.csv")
    (result,) = lab.finish().results
    assert (result.n, result.as_registered.n, result.as_registered.p) == (24, 20, welch(rows()))


def test_corrections_are_undone_to_the_oldest_value_that_the_contract_allows(lab):
    lab = lab(EXPECTED)
    first = with_score(rows(effect=20), p0=470, p2=41, p4=470)
    lab.collect(first)
    second = with_score(first, p0=47, p2=42, p4=44)
    lab.collect(second)
    lab.collect(with_score(second, p0=43)[:-1])
    report = lab.finish()
    (result,) = report.results
    assert (report.verdict, result.n, report.data.rows_removed) == ("verified", 19, 1)
    assert result.before_corrections.p == welch(with_score(first, p0=47, p4=44))
    assert "2 corrections kept" in result.before_corrections.note


def test_a_removed_repeat_of_a_key_does_not_switch_off_the_check(lab):
    lab = lab(EXPECTED)
    lab.collect([*rows(effect=20), ["p3", "treatment", 1, 1]])
    lab.collect(with_score(rows(effect=20), p0=50))
    assert lab.finish().results[0].before_corrections.p == welch(rows(effect=20))


def test_expected_corrections_that_change_a_label_must_be_declared(lab):
    lab = lab(EXPECTED)
    lab.collect(with_score(rows(effect=6), p0=100, p2=470))
    lab.collect(rows(effect=6))
    lab.study.analyze()
    (found,) = lab.refusal("seal").findings
    assert found.code == "outcome-rewritten" and 'H1 from "null" to "positive"' in found.message
    lab.amend()
    lab.study.seal()
    assert lab.report().verdict == "deviated"


def test_corrections_that_cannot_be_undone_are_not_guessed(lab):
    lab = lab(EXPECTED.replace('unique = "id"\n', ""))
    lab.collect(rows())
    lab.collect(with_score(rows(), p0=50))
    lab.study.analyze()
    report = lab.report()
    assert report.results[0].before_corrections[:3] == ("not estimable", None, None)
    assert [found.code for found in report.findings] == ["outcome-rewritten"]


def test_a_blind_study_shows_nothing_and_its_unblinding_says_what_to_declare(lab):
    lab = lab(EXPECTED + BLINDING)
    lab.collect(with_score(rows(effect=6), p0=100))
    lab.repo.commit({DATA: lab.repo.read(DATA).replace(",100,", ",40,")})
    report = lab.finish()
    assert (report.verdict, report.results, report.data.rows) == ("verified", (), 20)
    step = lab.repo.json("unblind", "--yes")
    assert step["next"].startswith("prereg amend") and lab.codes() == ["outcome-rewritten"]
    lab.amend()
    lab.study.seal()
    report = lab.report()
    assert (report.verdict, report.results[0].label, report.results[0].before_corrections.label) == (
        "deviated",
        "positive",
        "null",
    )


def test_rows_from_inputs_are_counted_for_each_result(lab):
    text = 'inputs = ["earlier.csv"]\n' + STUDY.replace(
        "[plan.columns]", '[plan]\nfiles = ["*.csv", "results/"]\n[plan.columns]'
    )
    lab = lab(text + 'where = "other != 0"\n', **{"earlier.csv": csv(rows(8))})
    lab.collect(rows(start=8))
    report = lab.finish()
    assert (report.data.seen_before_freeze, report.results[0].seen_before_freeze) == (8, 6)


def test_a_plan_may_not_read_its_protocol_as_data(repo):
    text = STUDY.replace("[plan.columns]", '[plan]\nfiles = ["earlier.csv", "results/"]\n[plan.columns]')
    repo.commit(
        {"s1.prereg.toml": text.replace('["README.md"]', '["README.md", "earlier.csv"]'), "earlier.csv": csv(rows(8))}
    )
    repo.refuses("freeze", finding="reads-frozen-file")
    repo.write({"s1.prereg.toml": 'inputs = ["earlier.csv"]\n' + text})
    prereg.Study("s1", repo.path).freeze()


def test_a_plan_never_reads_a_byproduct(lab):
    lab = lab('byproducts = ["results/summary.csv"]\n' + STUDY)
    lab.collect(rows())
    lab.collect(rows(4), "results/summary.csv")
    assert lab.finish().results[0].n == 20


# The size of the sample, and looks.


def test_a_look_outside_the_plan_is_refused_and_both_hints_work(lab):
    lab = lab(STUDY.replace("total = 20", "total = { min = 18, max = 22 }"))
    lab.collect(rows(10))
    refusal = lab.refusal("analyze")
    assert refusal.code == "sample-differs" and "10 rows, where the plan has 18 to 22" in refusal.message
    assert refusal.hint.startswith("keep collecting until 18 rows")
    lab.collect(rows(24))
    assert lab.refusal("analyze").hint.startswith("set `total` in [plan.design] to 24")
    lab.amend("{ min = 18, max = 22 }", "24")
    report = lab.finish()
    assert (report.verdict, report.data.planned, report.data.planned_at_first) == ("deviated", (24, 24), (18, 22))


@pytest.mark.parametrize("is_sealed", [False, True])
def test_a_history_that_stopped_early_anyway_can_be_declared(lab, is_sealed):
    lab = lab()
    lab.collect(rows(10, effect=9))
    look, seal = without_sample_checks()
    with look, seal:
        lab.finish() if is_sealed else lab.study.analyze()
    assert lab.codes() == ["sample-differs"]
    lab.amend("total = 20", "total = 10")
    assert lab.finish().verdict == "deviated"


def test_a_short_blind_study_is_analysed_but_neither_sealed_nor_unblinded(lab):
    lab = lab(STUDY + BLINDING)
    lab.collect(rows(10))
    lab.study.analyze()
    assert lab.refusal("seal").code == "sample-differs"
    with without_sample_checks()[1]:
        lab.study.seal()
    lab.repo.refuses("unblind", "--yes", finding="sample-differs")
    lab.amend("total = 20", "total = 10")
    lab.finish()
    lab.repo.prereg("unblind", "--yes")
    assert lab.report().verdict == "deviated"


LOOKS = STUDY.replace("total = 20", "total = 40") + '\n[plan.looks]\nat = [20]\nspending = "obrien-fleming"\n'


def stored(lab):
    return json.loads(lab.repo.read("report/final/report.json"))


def test_an_interim_look_that_does_not_cross_goes_on_to_the_final_look(lab):
    lab = lab(LOOKS)
    lab.collect(rows(18, effect=4))
    assert "until the next look, at 20 rows" in lab.refusal("analyze").hint
    lab.collect(rows(20, effect=4))
    step = lab.study.analyze()
    assert "interim look 1" in step.notes[0] and step.next == ""
    (result,) = stored(lab)["hypotheses"]
    assert result["threshold"] == 0.0030506455 < result["p"] < 0.05
    assert (result["label"], result["interval"]["low"] < 0) == ("undecided", True)
    assert lab.refusal("seal").code == "sample-differs"
    lab.study.analyze()  # the same look again

    lab.collect(rows(30, effect=4))
    assert "taken already" in lab.refusal("analyze").message
    lab.collect(rows(40, effect=4))
    report = lab.finish()
    assert stored(lab)["hypotheses"][0]["threshold"] == pytest.approx(0.049, abs=1e-5)
    assert re.search(r"Look 2, the final look, at 40 rows", lab.repo.read("report/final/report.md"))
    assert (report.verdict, report.results[0].label, report.data.registered_looks) == ("verified", "positive", 1)


def test_a_study_that_crossed_may_be_sealed_early(lab):
    lab = lab(LOOKS)
    lab.collect(rows(22, effect=20))
    report = lab.finish()
    assert (report.verdict, report.results[0].label, report.results[0].low > 0) == ("verified", "positive", True)


def test_rows_that_were_under_way_when_a_look_crossed_may_join_it_once(lab):
    lab = lab(LOOKS)
    lab.collect(rows(22, effect=20))
    lab.study.analyze()
    lab.collect(rows(26, effect=20))
    assert lab.study.status().next == "prereg analyze"
    lab.study.analyze()
    assert lab.codes() == [] and lab.study.status().next == "prereg seal"
    assert (lab.report().results[0].label, lab.report().results[0].n) == ("positive", 26)
    lab.collect(rows(28, effect=20))
    assert lab.codes() == ["data-after-look"]


def test_a_study_that_overran_its_crossing_is_sealed_as_registered(lab):
    lab = lab(LOOKS)
    lab.collect(rows(22, effect=20))
    lab.study.analyze()
    lab.collect(rows(26, effect=20))
    report = lab.finish()
    assert report.verdict == "verified" and "stopped at a registered look, with 26 of" in report.headline


def test_a_receipt_cannot_make_a_look_a_registered_one(lab):
    lab = lab(LOOKS)
    lab.collect(rows(10))
    with without_sample_checks()[0]:
        lab.study.analyze()
    lab.forge_receipt("rows = 10", "rows = 20")
    lab.collect(rows(40))
    lab.study.analyze()
    assert lab.codes() == ["sample-differs"]


def test_removed_rows_do_not_turn_the_final_look_into_an_interim_one(lab):
    lab = lab('corrections = "expected"\n' + LOOKS)
    lab.collect(rows(40))
    lab.collect(rows(38))
    lab.study.analyze()
    assert stored(lab)["look"]["final"]
    lab.collect(rows(38) + rows(42, start=40))
    assert lab.codes() == ["data-after-look"]


def test_a_plan_that_was_taken_out_whole_keeps_its_results(lab):
    lab = lab()
    lab.collect(rows())
    lab.finish()
    lab.amend(STUDY[STUDY.index("[plan.columns]") :], "")
    lab.repo.write({"report/paper.md": "All went well.\n"})
    lab.study.seal()
    (result,) = lab.report().results
    assert (result.label, result.as_registered.p, result.sealed_earlier[0].tag) == (
        "dropped",
        welch(rows()),
        "s1-sealed",
    )


def test_to_stop_at_an_interim_look_keeps_its_threshold_as_registered(lab):
    lab = lab(LOOKS)
    lab.collect(rows(20, effect=4))
    lab.study.analyze()
    assert "take the looks from there on out" in lab.refusal("seal").findings[0].hint
    lab.amend("total = 40", "total = 20", LOOKS[LOOKS.index("[plan.looks]") :], "")
    report = lab.finish()
    (result,) = report.results
    assert (report.verdict, result.label, result.as_registered.label) == ("deviated", "positive", "undecided")


def test_a_seal_whose_data_were_purged_still_shows_its_result(lab):
    lab = lab()
    lab.collect(rows())
    lab.finish()
    purge = f"test ! -f {DATA} || {{ grep -v ^p3, {DATA} > kept; mv kept {DATA}; }}"
    options = ["--tree-filter", purge, "--tag-name-filter", "cat", "--", "--all"]
    lab.repo.git("filter-branch", *options, env={"FILTER_BRANCH_SQUELCH_WARNING": "1"})
    for ref in lab.repo.git("for-each-ref", "--format=%(refname)", "refs/original").split():
        lab.repo.git("update-ref", "-d", ref)
    lab.repo.write({"s1.prereg.toml": STUDY.replace("total = 20", "total = 19")})
    lab.study.amend("A participant withdrew.", rewritten_history=True)
    report = lab.finish()
    (result,) = report.results
    assert (report.verdict, result.n, result.sealed_earlier[0].result.p) == ("deviated", 19, welch(rows()))


def test_a_plan_that_has_not_run_loads_no_numpy(lab):
    lab = lab()
    lab.collect(rows())
    assert loaded(lab.repo, ("numpy",), "verify") == set()


def test_data_changed_after_a_seal_show_the_sealed_and_the_uncorrected_result(lab):
    lab = lab()
    lab.collect(rows())
    lab.finish()
    lab.collect(rows(effect=9))
    lab.amend()
    (result,) = lab.finish().results
    assert (result.label, result.as_registered) == ("positive", None)
    assert result.before_corrections.p == result.sealed_earlier[0].result.p == welch(rows())


def test_only_a_cell_that_failed_twice_may_be_short(lab):
    design = 'cells = "arm"\nrows_per_cell = 10\ntotal = 20\n'
    design += '[plan.rerun]\nper = "arm"\nattempt = "other"\nwhen = "score == 0"'
    lab = lab(STUDY.replace('unique = "id"\ntotal = 20', design))
    control = [[f"c{n}", "control", 40 + n, 1] for n in range(10)]
    failed = [["t1", "treatment", 0, 1], ["t2", "treatment", 0, 2]]
    lab.collect(control[:9] + failed)
    assert lab.refusal("analyze").code == "sample-differs"
    lab.collect(control + failed)
    assert lab.finish().verdict == "verified"


# Batches that left the outcomes.

BATCH = "results/late.csv"
BOTH_BATCHES = rows(12, effect=9) + rows(start=12)


def with_two_batches(lab, text=STUDY):
    lab = lab(text)
    lab.collect(BOTH_BATCHES[:12])
    lab.collect(BOTH_BATCHES[12:], BATCH)
    return lab


@pytest.mark.parametrize(
    ("text", "path"),
    [
        (STUDY, "late.csv"),
        (STUDY, "old/late.bak"),
        (STUDY.replace('unique = "id"\n', ""), "late.csv"),
        (STUDY.replace('["results/"]', '["results/", "!results/pilot/"]'), "results/pilot/late.csv"),
    ],
    ids=["outside", "other-suffix", "no-key", "left-out"],
)
def test_the_registered_plan_reads_a_moved_batch_under_any_path(lab, text, path):
    lab = with_two_batches(lab, text)
    lab.repo.commit({BATCH: None, path: lab.repo.read(BATCH)})
    lab.amend("total = 20", "total = 12")
    (result,) = lab.finish().results
    assert (result.n, result.changed) == (12, ("exclusions", "sample size"))
    assert (result.as_registered.n, result.as_registered.p, result.as_registered.note) == (20, welch(BOTH_BATCHES), "")


def test_rows_of_a_moved_batch_that_came_back_count_once(lab):
    lab = with_two_batches(lab)
    lab.repo.commit({BATCH: None, "late.csv": lab.repo.read(BATCH)})
    lab.collect(BOTH_BATCHES[:16])
    lab.amend("total = 20", "total = 16")
    registered = lab.finish().results[0].as_registered
    assert (registered.n, registered.p) == (20, welch(BOTH_BATCHES))


@pytest.mark.parametrize("left", [None, csv([])], ids=["deleted", "emptied"])
def test_a_registered_estimate_that_lacks_removed_rows_says_so(lab, left):
    lab = with_two_batches(lab)
    lab.repo.commit({BATCH: left})
    lab.amend("total = 20", "total = 12")
    report = lab.finish()
    (result,) = report.results
    assert result.as_registered.note == (
        "not the registered sample: 12 rows, where the plan has 20, after the removal of 8 rows"
    )
    assert result.before_corrections.p == welch(BOTH_BATCHES)


# Blanks that are filled after a registered look.

FLAGS = LOOKS.replace('other = "number"', 'other = { type = "number", optional = true }').replace(
    "max = 100 }", "max = 100, optional = true }"
)
EXCLUDE = '[plan.exclude]\nflagged = "other == 1"\n'


def flagged(table, *names):
    return [[name, arm, score, 1 if name in names else ""] for name, arm, score, _ in table]


@pytest.mark.parametrize(
    "text",
    [
        FLAGS + EXCLUDE,
        FLAGS.replace('unique = "id"\n', "") + EXCLUDE,
        FLAGS + '[plan.derived]\nbad = "other > 0"\n[plan.exclude]\nflagged = { when = "any(bad)", per = "id" }\n',
        FLAGS.replace('test = "t"', 'test = "t"\nwhere = "missing(other)"'),
    ],
    ids=["exclude", "no-key", "derived", "where"],
)
def test_a_flag_filled_after_a_look_must_be_declared(lab, text):
    lab = lab(text)
    lab.collect(flagged(rows(20)))
    lab.study.analyze()
    lab.collect(flagged(rows(40), "p1", "p3", "p30")[::-1])
    lab.study.analyze()
    (found,) = lab.refusal("seal").findings
    assert (found.code, "prereg amend" in found.hint) == ("data-after-look", True)
    assert found.message == "blanks in `other` were filled after analysis run 1, which drops 2 rows that it analysed"
    lab.amend()
    lab.study.seal()
    report = lab.report()
    assert (report.verdict, report.results[0].n, "after a look" in report.headline) == ("deviated", 37, True)


def test_a_rerun_that_a_filled_blank_allows_must_be_declared(lab):
    text = FLAGS.replace("[plan.design]", 'attempt = "integer"\n[plan.design]')
    lab = lab(text + '[plan.rerun]\nper = "id"\nattempt = "attempt"\nwhen = "other == 1"\n')

    def collect(first_attempts, reruns=""):
        table = csv([[*row, 1] for row in first_attempts]).replace("other", "other,attempt")
        lab.repo.commit({DATA: table + reruns})

    collect(flagged(rows(20)))
    lab.study.analyze()
    collect(flagged(rows(40), "p1"), "p1,treatment,90,,2\n")
    assert lab.codes() == ["data-after-look"]


def test_late_outcomes_and_flags_that_drop_no_analysed_row_are_free(lab):
    outliers = 'outlier = { when = "abs(score - mean(score)) > 7", per = "arm" }\n'
    lab = lab(FLAGS + EXCLUDE + outliers)
    lab.collect(flagged(with_score(rows(20), p1="", p2="")))
    lab.study.analyze()
    # The late score of p2 makes an outlier of p0, which the look analysed.
    final = flagged(with_score(rows(40), p2=100), "p1", "p31")
    final[5][3] = 0
    lab.collect(final)
    report = lab.finish()
    assert (report.verdict, report.results[0].n < 37) == ("verified", True)
