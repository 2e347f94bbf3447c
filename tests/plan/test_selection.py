"""Which rows and values reach a result: undefined values, summaries, codes, ids and retries."""

import json
import re
import statistics
from fractions import Fraction
from itertools import combinations

import pytest
from msgspec.structs import replace
from prereg import plan, tables
from prereg.model.errors import StudyFileError, TableError
from prereg.plan.spec.conventions import Conventions
from tests.plan.support import csv, edited, load, problems, report, results, run
from tests.plan.test_expressions import values

PLAN = """
[plan.columns]
id = "text"
arm = ["c", "t"]
y = { min = 0, optional = true }
[plan.design]
unique = "id"
total = 6
[plan.hypotheses.H1]
statement = "The arms differ."
outcome = "y"
contrast.arm = { t = 1, c = -1 }
test = "none"
"""
FLAGGED = edited(PLAN, "[plan.design]", 'ok = "boolean"\n[plan.design]') + '[plan.exclude]\nbad = "not ok"\n'


def arms(treated, control):
    rows = [("t", value) for value in treated] + [("c", value) for value in control]
    return csv("id,arm,y", [(number, *row) for number, row in enumerate(rows)])


def with_outcome(outcome):
    return edited(PLAN, 'outcome = "y"', f'outcome = "{outcome}"')


def estimate(text, *files):
    return results(text, *files)["H1"]["estimate"]


def refusal(text, *files):
    with pytest.raises(TableError) as caught:
        run(text, *files)
    return caught.value


def as_released(text, data):
    released = replace(load(text), conventions=Conventions(), algorithm="1.1")
    files = plan.run(released, [tables.read(data.encode(), "a.csv")], title="", labels="open")
    return json.loads(files["report.json"])


@pytest.mark.parametrize(
    ("outcome", "cell"),
    [
        ("log(y)", 0),
        ("1 / y", 0),
        ("sqrt(y - 1)", 0),
        ("y ^ -1", 0),
        ("log(y) > 1", 0),
        ("if(missing(log(y)), 0, log(y))", 0),
        ("y > 100 or log(y) > 1", 0),
        ("y", "Inf"),
        ("y - y", "infinity"),
    ],
)
def test_an_undefined_value_is_refused(outcome, cell):
    error = refusal(with_outcome(outcome), arms([1, cell, 3], [4, 5, 6]))
    assert error.code == "undefined"
    assert error.message == f"results/0.csv, line 3: `{outcome}` is infinite or undefined"


@pytest.mark.parametrize(
    "addition",
    [
        'where = "log(y) > 0"',
        '[plan.exclude]\nlow = "log(y) < -1"',
        '[plan.exclude]\nlow = "1 < mean(log(y)) - 5"',
        '[plan.derived]\nl = "log(y)"\n[plan.hypotheses.H2]\nlike = "H1"\nstatement = "s"\noutcome = "l + 1"',
    ],
)
def test_it_is_refused_wherever_it_decides(addition):
    assert refusal(PLAN + addition, arms([1, 0, 3], [4, 5, 6])).code == "undefined"


def test_the_ways_that_the_hint_names():
    data = arms([0, 1, ""], [1, 1, 1])
    assert estimate(with_outcome("if(y > 0, log(y), -4)"), data) == -2
    assert estimate(with_outcome("log(y + 1)"), data) == pytest.approx(-0.34657359028)
    assert estimate(with_outcome("log(y)") + '[plan.exclude]\nzero = "y == 0"', data) == 0
    assert estimate(with_outcome("log(y)") + 'where = "y > 0"', data) == 0
    assert estimate(with_outcome("if(y > 0, log(y))"), data) == 0


def test_an_infinity_can_be_compared():
    data = arms([1, 2, 3] + ["Inf"] * 7, range(5, 15))
    assert estimate(with_outcome("y < 10"), data) == -0.2
    assert estimate(PLAN + '[plan.exclude]\nslow = "y > 100"', data) == -7.5
    assert estimate(PLAN + '[plan.exclude]\nslow = "not finite(y)"', data) == -7.5
    assert refusal(PLAN, arms(["-Inf"], [1])).message.endswith("y = '-Inf' is below 0, the registered limit")
    assert as_released(with_outcome("y < 10"), data)["hypotheses"][0]["estimate"] == 0.5


def test_summaries_skip_the_rows_that_are_excluded():
    rules = '[plan.derived]\ncentre = { value = "mean(y)", per = "arm" }\n'
    rules += '[plan.exclude]\nwild = "y > 100"\nlow = "y < centre / 2"\n'
    text = with_outcome("centre") + rules
    data = arms([2, 10, 12, 1000], [5, 5])
    found = report(text, data)
    assert [rule["rows"] for rule in found["exclusions"]] == [1, 1]
    assert found["hypotheses"][0]["estimate"] == 11 - 5
    assert [rule["rows"] for rule in as_released(text, data)["exclusions"]] == [1, 3]


def test_an_excluded_row_does_not_exclude_its_group():
    rules = '[plan.exclude]\nwild = "y > 100"\nhigh = { when = "y > 50", per = "arm" }\n'
    assert estimate(PLAN + rules, arms([1, 3, 1000], [1])) == 1


@pytest.mark.parametrize(
    "rule", ["y > mean(y) + 3 * sd(y)", "abs(y - median(y)) > 3 * 1.4826 * median(abs(y - median(y)))"]
)
def test_outliers_of_the_whole_table(rule):
    text = PLAN + f'[plan.exclude]\noutlier = "{rule}"'
    assert estimate(text, arms([*range(1, 11), 500], range(10))) == 1


def test_median_sd_and_powers():
    per = ["p", "p", "p", "q", "q", "r"]
    first = [Fraction("0.2"), Fraction(7), Fraction(0)]
    assert values("median(y)", per)[::5] == [Fraction("0.2"), None]
    assert values("median(y)", per)[3] == (1 + Fraction("0.12345678901234567")) / 2
    assert float(values("sd(y)", per)[0]) == pytest.approx(statistics.stdev(first), 1e-15)
    assert values("sd(x)", per)[3:] == [None] * 3
    assert values("x ^ 2")[:4] == [Fraction("0.01"), 0, Fraction("6.25"), None]
    assert all(values("-2^2 == -4 and 2^3^2 == 512 and 2 ** -1 == 0.5 and 2 * 3^2 == 18 and 8^(1/3) == 2"))
    with pytest.raises(OverflowError):
        values("10 ^ 1e99")


def test_pass_at_k_is_the_share_of_draws_with_a_success():
    tries = [True, False, True, False, True]
    draws = list(combinations(tries, 2))
    assert values("pass_at(ok, 2)", ["p"] * 6)[0] == Fraction(sum(map(any, draws)), len(draws))
    assert values("pass_at(ok, 6)", ["p"] * 6)[0] is None


def test_codes_for_missing_values():
    text = edited(PLAN, "optional = true", 'missing = [-99, "refused"]')
    found = results(text, arms([1, "-99.0", 3], ["refused", 1, ""]))["H1"]
    assert (found["estimate"], found["missing_rows"]) == (1, 3)
    hint = refusal(PLAN, arms([-99], [1])).hint
    assert hint.startswith("correct the table") and "`missing`" in hint
    with pytest.raises(StudyFileError, match="also one of the levels"):
        load(edited(PLAN, '["c", "t"]', '{ levels = ["c", "t"], missing = ["c"] }'))


def test_true_and_false_are_the_ends_of_a_share():
    data = arms(["true", "FALSE", 0.5], ["false"])
    assert estimate(edited(PLAN, "min = 0", "min = 0, max = 1"), data) == 0.5
    assert refusal(PLAN, data).message.startswith("results/0.csv, line 2: y = 'true' is not a number")


@pytest.mark.parametrize("row", ["9,t,-5", "9,t,preview", "9,pilot,1", "9,,1", ",,", "0,c,7"])
def test_an_excluded_row_need_not_meet_the_contract(row):
    data = "id,arm,y,ok\n0,t,3,yes\n1,c,1,yes\n" + row
    assert estimate(FLAGGED, data + ",no") == 2
    assert "line 4" in refusal(FLAGGED, data + ",yes").message
    with pytest.raises(TableError):
        as_released(FLAGGED, data + ",no")


def test_a_rule_does_not_judge_a_cell_that_breaks_the_contract():
    assert refusal(PLAN + "[plan.exclude]\nother = \"arm != 't'\"", "id,arm,y\n0,T,1\n").code == "unknown-level"
    assert refusal(FLAGGED, "id,arm,y,ok\n0,t,1,nope\n").code == "unknown-level"
    outliers = PLAN + '[plan.exclude]\nlow = "y < mean(y) - sd(y)"'
    assert refusal(outliers, arms([1, 2, -99], [3, 4])).code == "out-of-range"


def test_a_blank_arm_gets_a_rule_and_exclusions_are_counted_by_arm():
    data = arms([1, 3, 200], [1]) + "8,,\n9,,\n"
    (rule,) = re.findall(r"put (.*) under \[plan.exclude\]", refusal(PLAN, data).hint)
    text = PLAN + f'[plan.exclude]\n{rule}\nwild = "y > 100"'
    found = report(text, data)
    assert found["hypotheses"][0]["estimate"] == 1
    by_arm = [[(arm["level"], arm["rows"]) for arm in each["by_arm"]] for each in found["exclusions"]]
    assert by_arm == [[("c", 0), ("t", 0), (None, 2)], [("c", 0), ("t", 1), (None, 0)]]
    assert "| c | 0 | 0 |\n| t | 0 | 1 |\n| (none) | 2 | 0 |" in run(text, data)["report.md"].decode()


def test_an_excluded_row_may_fill_a_cell_or_lie_outside_the_grid():
    text = edited(FLAGGED, 'id = "text"', "id = { count = 2 }", 'unique = "id"', 'cells = ["id", "arm"]')
    grid = "id,arm,y,ok\na,t,3,yes\na,c,1,yes\nb,c,1,yes\n"
    assert estimate(text, grid + "b,t,,no\npractice,t,1,no\na,,1,no\n") == 2
    assert refusal(text, grid + "b,,1,no\n").code == "missing-cell"


SITES = edited(PLAN, 'id = "text"', 'site = ["A", "B"]\nid = { count = 2, inside = "site" }')
AT_SITES = "site,id,arm,y\n" + "".join(
    f"{site},{person},c,0\n{site},{person},t,{gain}\n"
    for site, person, gain in [("A", 1, 1), ("A", 2, 2), ("B", 1, 3), ("B", 2, 10)]
)


@pytest.mark.parametrize("design", ['unique = ["id", "arm"]', 'cells = ["site", "id", "arm"]'])
def test_ids_that_start_again_at_each_site_stay_apart(design):
    text = edited(SITES, 'unique = "id"', design, "total = 6", "total = 8") + 'within = "id"\n'
    found = report(text, AT_SITES)
    assert (found["hypotheses"][0]["n"], found["sample"]["departures"]) == (4, [])
    assert estimate(text + '[plan.exclude]\nhigh = { when = "max(y) > 5", per = "id" }', AT_SITES) == 2


def test_a_repeated_id_gets_the_hint_about_sites():
    text = edited(SITES, ', inside = "site"', "", 'unique = "id"', 'unique = ["id", "arm"]')
    assert 'inside = "site"' in refusal(text, AT_SITES).hint


@pytest.mark.parametrize("use", ['within = "id"', '[plan.exclude]\nhigh = { when = "max(y) > 0", per = "id" }'])
def test_an_id_at_two_sites_is_refused_until_the_plan_says_what_it_is(use):
    counted = edited(SITES, ', inside = "site"', "", 'unique = "id"', "") + use
    unsaid = edited(counted, "{ count = 2 }", '"text"')
    error = refusal(unsaid, AT_SITES)
    assert "is also in another site" in error.message and 'inside = "site"' in error.hint
    assert report(counted, AT_SITES)["sample"]["actual"] == as_released(unsaid, AT_SITES)["sample"]["actual"] == 8
    assert report(unsaid, AT_SITES.replace("B,", "B,b"))["sample"]["actual"] == 8
    assert report(unsaid, AT_SITES.replace("B,2", "B,3"))["sample"]["actual"] == 8  # one person moved


RETRIES = edited(PLAN, "[plan.design]", 'at = "text"\n[plan.design]')
RETRIES += '[plan.rerun]\nper = "id"\nattempt = "at"\nattempts = 3\nwhen = "missing(y)"\n'


def tried(*scores, times=("01", "02", "03", "04")):
    rows = [("x", "t", score, time) for score, time in zip(scores, times, strict=False)]
    return csv("id,arm,y,at", [*reversed(rows), ("a", "t", 0, times[0]), ("b", "c", 0, times[0])])


@pytest.mark.parametrize(
    ("scores", "expected", "excluded"),
    [
        ((2, 8), 1, [0, 0, 1]),
        (("", 4, 8), 2, [1, 0, 1]),
        (("", "", 6), 3, [2, 0, 0]),
        (("", "", "", 8), 0, [2, 1, 1]),
    ],
)
def test_the_first_attempt_that_succeeds_counts(scores, expected, excluded):
    found = report(RETRIES, tried(*scores))
    assert found["hypotheses"][0]["estimate"] == expected
    assert [rule["rows"] for rule in found["exclusions"]] == excluded
    assert found["sample"]["actual"] == 3


def test_attempts_are_ordered_by_time_and_none_is_optional():
    times = ("2026-03-01T10:00:00+02:00", "2026-03-01T09:00:00+00:00")
    assert estimate(RETRIES, tried(2, 8, times=times)) == 1
    assert "cannot be put in order" in refusal(RETRIES, tried(2, 8, times=("try2", "try10"))).message
    assert refusal(RETRIES, tried(2, 8, times=("01", "01"))).code == "duplicate-cell"
    assert refusal(RETRIES, tried("", "")).code == "rerun-missing"


@pytest.mark.parametrize(
    ("pattern", "why"), [("{modle}/*.csv", "no column of the plan"), ("{arm}/*.csv", "the blinding cannot hide it")]
)
def test_check_refuses_a_name_in_braces_that_cannot_be_a_column(pattern, why):
    blinding = '[blinding]\ncolumn = "arm"\nconditions = ["c", "t"]\n'
    (problem,) = problems(f'{blinding}[plan]\nfiles = ["{pattern}"]\n{PLAN}', "error")
    assert why in problem.message


def test_plans_with_these_keys_pass_check_and_preflight():
    sites = edited(SITES, "count = 2, ", "", 'unique = "id"', 'unique = ["id", "arm"]', "total = 6", "total = 32")
    paired = edited(sites, '"none"', '"t"\nwithin = "id"')
    coded = edited(PLAN, "optional = true", "missing = [-99]")
    outliers = PLAN + '[plan.exclude]\nno_arm = "missing(arm)"\nfar = "(y - median(y))^2 > 9 * sd(y)^2"'
    for text in (paired, coded, outliers, RETRIES):
        assert problems(text, "error") == []
        assert plan.run_preflight(load(text)).passed
