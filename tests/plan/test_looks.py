"""A range for `total`, and the thresholds of interim looks."""

import pytest
from prereg import plan, stats, tables
from prereg.model.errors import StudyFileError
from prereg.plan.engine.analysis import Analysis
from tests.plan.support import TWO_ARMS, csv, edited, load, problems, report

LOOKS = '\n[plan.looks]\nat = [100, 200]\nspending = "obrien-fleming"\n'
PLAN = edited(TWO_ARMS, "total = 60", "total = 300")
SECOND = '\n[plan.hypotheses.H2]\nlike = "H1"\nstatement = "Among some."\nwhere = "score >= 46 and score <= 62"\n'


def data(count, effect):
    arms = ("control", "treatment")
    return csv("participant,arm,score", [(n, arms[n % 2], 40 + n * 7 % 23 + effect * (n % 2)) for n in range(count)])


def look(text, count, effect=0, earlier=()):
    analysis = Analysis(load(text), [tables.read(data(count, effect).encode(), "a.csv")])
    return analysis.run(title="", labels="open", course=plan.Course(earlier)).report


def nominal(shares, alpha=0.05, sides=2, final=False):
    return stats.spending_boundaries(shares, alpha, "obrien-fleming", sides, final=final)[-1].nominal_p


def test_a_sample_within_the_range_is_as_planned():
    text = edited(TWO_ARMS, "total = 60", "total = { min = 50, max = 70 }")
    assert report(text, data(64, 0))["sample"]["departures"] == []
    assert report(text, data(71, 0))["sample"]["departures"] == ["71 rows are in the data, not the planned 50 to 70"]


def test_the_thresholds_are_the_published_ones_for_three_even_looks():
    looks = [look(PLAN + LOOKS, count, earlier=range(100, count, 100)) for count in (100, 200, 300)]
    assert [round(each.hypotheses[0].threshold, 4) for each in looks] == [0.0002, 0.0120, 0.0463]
    assert [each.hypotheses[0].label for each in looks] == ["undecided", "undecided", "null"]


def test_a_threshold_follows_the_actual_sizes_and_the_final_look_spends_the_rest():
    text = edited(PLAN, "total = 300", "total = { min = 280, max = 320 }") + LOOKS
    assert look(text, 240, earlier=[160]).hypotheses[0].threshold == nominal([0.5, 0.75])
    assert look(text, 288, earlier=[160]).hypotheses[0].threshold == nominal([0.5, 0.9], final=True)


@pytest.mark.parametrize(
    "test", ['test = "t"', 'test = "t"\nalternative = "greater"', 'test = "permutation"\ndraws = 999']
)
def test_the_interval_leaves_out_zero_exactly_when_the_look_crosses(test):
    text = edited(PLAN, 'test = "t"', test) + LOOKS
    results = [look(text, 200, effect / 2, earlier=[100]).hypotheses[0] for effect in range(2, 8)]
    assert {result.label for result in results} == {"undecided", "benefit"}
    assert all((result.interval.low > 0) == (result.label == "benefit") for result in results)


def test_an_equivalence_test_spends_one_side_for_each_end():
    text = edited(PLAN, 'test = "t"\nbenefit = "positive"', 'test = "tost"\nmargin = 3') + LOOKS
    (result,) = look(text, 150).hypotheses
    assert result.threshold == nominal([0.5], sides=1)
    assert result.interval.level == pytest.approx(1 - 2 * result.threshold)


@pytest.mark.parametrize(("method", "second_alpha"), [("bonferroni", 0.025), ("holm", 0.05)])
def test_a_family_splits_alpha_before_it_is_spent(method, second_alpha):
    family = f'[plan.families]\nboth = {{ method = "{method}", members = ["H1", "H2"] }}\n'
    computed = look(PLAN + SECOND + family + LOOKS, 150, effect=6)
    assert [result.threshold for result in computed.hypotheses] == [nominal([0.5], 0.025), nominal([0.5], second_alpha)]
    assert computed.look.crossed == all(result.label == "benefit" for result in computed.hypotheses)


def test_a_result_that_has_not_crossed_decides_nothing():
    rules = '[plan.criteria]\nworks = "H1.significant"\n[plan.decisions]\nGo = "works"\nStop = "not works"\n'
    assert look(PLAN + rules + LOOKS, 100).decision is None
    assert look(PLAN + rules + LOOKS, 300).decision == "Stop"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[100, 200]", "[200, 100]"),
        ("[100, 200]", "[300]"),
        ("[100, 200]", "[100, 400]"),
        ("[100, 200]", "[0.5]"),
        ("[100, 200]", '["a", 3]'),
        ("[100, 200]", "[]"),
        ("obrien-fleming", "haybittle"),
        ("total = 300", "total = { min = 300, max = 200 }"),
        ("total = 300", "total = { min = 300 }"),
    ],
)
def test_a_malformed_schedule_is_refused(old, new):
    with pytest.raises(StudyFileError):
        load(edited(PLAN + LOOKS, old, new))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('arm = ["control", "treatment"]\n', "", "blinded"),
        ('test = "t"', 'test = "t"\ninterval = "bootstrap"', "bootstrap"),
        ('test = "t"\nbenefit = "positive"', 'test = "none"', "no test"),
        ('test = "t"', 'test = "permutation"\ndraws = 999', "draws cannot give"),
        ("[100, 200]", "[4]", "out of reach"),
    ],
)
def test_check_refuses_looks_that_make_no_sense(old, new, words):
    assert problems(PLAN + LOOKS) == []
    text = edited(PLAN + LOOKS, old, new)
    if words == "blinded":
        text += '[blinding]\ncolumn = "arm"\nconditions = ["control", "treatment"]\n'
    assert any(words in found.message for found in problems(text, "error") if found.code == "looks-unsuited")
