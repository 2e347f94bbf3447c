"""Untidy designs on synthetic data: every reported number against pandas and scipy, and what could mislead a reader."""

import itertools

import numpy as np
import pandas as pd
import pytest
from prereg.model.errors import StudyFileError, TableError
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests
from tests.plan.support import TWO_ARMS, collected, csv, edited, load, problems, report, results, run, study

ARMS = ("control", "treatment")
VERSUS = "contrast.arm = { treatment = 1, control = -1 }"


def planned(columns, design, rest="", **hypotheses):
    tables = "".join(f'[plan.hypotheses.{name}]\nstatement = ""\n{keys}\n' for name, keys in hypotheses.items())
    return f"[plan.columns]\n{columns}\n[plan.design]\n{design}\n{tables}{rest}"


def text_of(frame):
    return frame.to_csv(index=False)


def page(text, *files):
    return run(text, *files)["report.md"].decode()


def two_arms(control, treatment):
    rows = [(arm, value) for arm, values in zip(ARMS, (control, treatment), strict=True) for value in values]
    return csv("participant,arm,score", [(n, *row) for n, row in enumerate(rows)])


def agrees(found, expected, level=0.95):
    low, high = (None if np.isinf(end) else approx(end, 1e-6) for end in expected.confidence_interval(level))
    assert (found["p"], found["test"]["df"]) == approx((expected.pvalue, expected.df), 1e-6)
    assert (found["interval"]["low"], found["interval"]["high"]) == (low, high)


@pytest.mark.parametrize("seed", range(4))
def test_three_unequal_arms_of_unequal_schools_with_gaps_and_reruns(seed):
    draw, rows = np.random.default_rng(seed), []
    for school, arm in enumerate("aaaabbbbbbccccc"):
        for pupil in range(draw.integers(3, 12)):
            for attempt in (1, 2):
                ok = draw.random() > 0.3
                score = round(draw.normal(-50 + 9 * (arm == "b"), 8), 2) if draw.random() > 0.15 else np.nan
                rows.append((f"s{school}", f"{school}-{pupil}", arm, school % 2, attempt, ok, draw.random(), score))
                if ok:
                    break
    data = pd.DataFrame(rows, columns=["school", "pupil", "arm", "urban", "attempt", "ok", "seconds", "score"])
    text = planned(
        'school = { count = 15 }\npupil = "text"\narm = { levels = ["a", "b", "c"], per = "school" }\nurban = [0, 1]\n'
        'attempt = "integer"\nok = "boolean"\nseconds = "number"\nscore = { min = -99, max = 0, optional = true }',
        'unique = "pupil"\ntotal = 120',
        '[plan.rerun]\nper = "pupil"\nattempt = "attempt"\nwhen = "not ok"\n[plan.exclude]\nfast = "seconds < 0.1"\n'
        '[plan.families]\nall = { method = "holm", members = ["H", "flat"] }',
        H='outcome = "score"\nunit = "school"\npairs.arm = ["a", "b", "c"]\ntest = "t"\nalternative = "less"\n'
        'subgroups = "urban"\nreversal = 1',
        flat='outcome = "0 * score"\nunit = "school"\ncontrast.arm = { a = 1, "b|c" = -1 }\ntest = "t"',
    )
    found = report(text, text_of(data))
    kept = data[data.ok & (data.seconds >= 0.1)]
    lost = [~data.ok & (data.attempt == 1), ~data.ok & (data.attempt == 2), data.ok & (data.seconds < 0.1)]
    assert [row["rows"] for row in found["exclusions"]] == [rows.sum() for rows in lost]
    assert (found["sample"]["actual"], found["sample"]["analysed"]) == (data.pupil.nunique(), len(kept))

    def means(rows, arm, gap=np.nan):
        return rows[rows.arm == arm].fillna({"score": gap}).groupby("school").score.mean().dropna()

    *pairs, flat = found["hypotheses"]
    for result, (one, other) in zip(pairs, itertools.combinations("abc", 2), strict=True):
        a, b, scores = means(kept, one), means(kept, other), kept[kept.arm.isin([one, other])].score
        agrees(result, stats.ttest_ind(a, b, equal_var=False, alternative="less"))
        assert (result["estimate"], result["n"]) == (approx(a.mean() - b.mean()), len(a) + len(b))
        assert [(g["n"], g["mean"]) for g in result["groups"]] == [(len(x), approx(x.mean())) for x in (a, b)]
        ends = [means(kept, one, x).mean() - means(kept, other, y).mean() for x, y in ((-99, 0), (0, -99))]
        assert (result["bounds"], result["missing_rows"]) == (approx(ends), scores.isna().sum())
        by_place = [means(rows, one).mean() - means(rows, other).mean() for _, rows in kept.groupby("urban")]
        assert [row["estimate"] for row in result["subgroups"][0]["estimates"]] == approx(by_place)
        assert (result["n_of"], result["rows"]) == ("school", scores.count())
    adjusted = multipletests([*(result["p"] for result in pairs), 1], method="holm")[1][:3]
    assert [result["adjusted_p"] for result in pairs] == approx(adjusted.tolist())
    assert [result["label"] for result in pairs] == ["negative" if p < 0.05 else "null" for p in adjusted]
    assert (flat["label"], flat["adjusted_p"]) == ("not estimable", None)


@pytest.mark.parametrize("outcome", ["y", "y > 1000000000"])
@pytest.mark.parametrize("seed", range(3))
def test_pairs_with_dropouts_and_unequal_trials_in_unequal_clusters(seed, outcome):
    draw = np.random.default_rng(seed)
    rows = [
        (f"c{int(person**0.7)}", f"p{person}", arm, 10**9 + int(draw.normal(person - 12 + 3 * shift, 9)))
        for person in range(24)
        for shift, arm in enumerate(ARMS)
        for _ in range(draw.integers(0, 5))
    ]
    data = pd.DataFrame(rows, columns=["clinic", "person", "arm", "y"])
    both = f'outcome = "{outcome}"\nwithin = "person"\n{VERSUS}\n'
    text = planned(
        'clinic = "text"\nperson = "text"\narm = ["control", "treatment"]\ny = "integer"',
        "total = 96",
        T=both + 'test = "t"',
        E=both + 'test = "tost"\nmargin = 4',
        S=both + 'test = "sign-flip"\ncluster = "clinic"',
    )
    found, data = results(text, text_of(data)), data.assign(y=data.eval(outcome) * 1.0)
    every = data.pivot_table("y", ["clinic", "person"], "arm")
    wide = every.dropna()
    change = wide.treatment - wide.control
    agrees(found["T"], stats.ttest_rel(wide.treatment, wide.control))
    sides = [
        stats.ttest_1samp(change, *side[:1], alternative=side[1]).pvalue for side in ((-4, "greater"), (4, "less"))
    ]
    assert found["E"]["p"] == approx(max(sides), 1e-5)
    assert found["E"]["interval"]["low"] == approx(stats.ttest_1samp(change, 0).confidence_interval(0.9).low, 1e-5)

    def flipped(centre):
        sums = (change - centre).groupby("clinic").sum().to_numpy()
        signs = np.array(list(itertools.product((1, -1), repeat=len(sums))))
        return np.mean(abs(signs @ sums) >= abs(sums.sum()) - 1e-5)

    low, high = found["S"]["interval"]["low"], found["S"]["interval"]["high"]
    assert (found["S"]["p"], found["S"]["clusters"]) == (flipped(0), len(change.groupby("clinic")))
    assert [flipped(centre) >= 0.05 for centre in (low - 1e-3, low, high, high + 1e-3)] == [False, True, True, False]
    for result in found.values():
        assert (result["estimate"], result["n"]) == (approx(change.mean(), 1e-5), len(wide))
        assert result["incomplete"] == len(every) - len(wide) > 0
        assert [group["mean"] for group in result["groups"]] == approx([wide[arm].mean() for arm in ARMS[::-1]], 1e-13)
        assert result["rows"] == data.person.isin(wide.reset_index().person).sum()


def test_group_means_add_up_to_the_estimate():
    for name in ("factorial", "phase-boundary", "names-hidden"):
        for result in results(study(name), *collected(name)).values():
            if result["groups"]:
                assert sum(g["weight"] * g["mean"] for g in result["groups"]) == approx(result["estimate"], abs=1e-12)


def test_one_stratum_is_enough_for_a_permutation():
    text = edited(TWO_ARMS, '"t"', '"permutation"\nwithin = "site"', "[plan.design]", 'site = "text"\n[plan.design]')
    data = two_arms([1, 2, 3, 4], [5, 6, 7, 8]).replace("\n", ",site\n")
    assert results(text, data)["H1"]["p"] == 2 / 70


def test_a_joint_test_runs_over_the_sessions_that_remain():
    hidden, shown = collected("names-hidden")
    text = edited(study("names-hidden"), "[plan.exclude]", "[plan.exclude]\nlost = \"session == 's01'\"")
    found = results(text.replace("100000", "999"), hidden, shown)
    members = [result["estimate"] for result in found.values() if result["family"] == "planners"]
    assert found["all_planners"]["estimate"] == approx(np.mean(members)) and found["all_planners"]["p"]
    assert found["all_planners"]["rows"] == found["lift/north-2"]["rows"] + sum(
        result["rows"] for name, result in found.items() if name.startswith("lift/") and name != "lift/north-2"
    )


def test_a_joint_test_cannot_take_pairs():
    each = 'outcome = "y"\ntest = "permutation"\n'
    text = planned(
        'arm = ["control", "treatment"]\ny = "number"',
        "total = 20",
        A=each + VERSUS,
        B=each + 'pairs.arm = ["control", "treatment"]',
        C='mean_of = ["A", "B"]\ntest = "permutation"',
    )
    with pytest.raises(StudyFileError, match="mean_of"):
        load(text)


@pytest.mark.parametrize("key", ['where = "age >= 18"', 'separate = "age"'])
@pytest.mark.parametrize("fit", [f'{VERSUS}\ntest = "t"', 'curve = "dose"\nwhere = "age >= 18 and arm != \'other\'"'])
def test_rows_that_cannot_be_placed_are_counted(key, fit):
    columns = 'arm = ["control", "treatment", "other"]\nage = { levels = [20], optional = true }\n'
    keys = f'outcome = "y"\n{fit}\n' + ("" if "where" in fit and "where" in key else key)
    rows = [(ARMS[n % 2], 20, n // 4, n % 3 == 0) for n in range(12)]
    rows += [("control", "", 0, True), ("treatment", "", 1, True), ("other", "", 1, True)]
    text = planned(columns + 'dose = "number"\ny = "boolean"', "total = 15", H=keys)
    (found,) = results(text, csv("arm,age,dose,y", rows)).values()
    assert (found["n"], found["missing_rows"], found["bounds"]) == (12, 2, None)


def test_a_total_of_no_answers_is_missing_and_not_zero():
    derived = '[plan.derived]\ntotal = { value = "sum(y)", per = "id" }\nhigh = { value = "sum(y > 2)", per = "id" }'
    keys = 'unit = "id"\ntest = "none"\noutcome = '
    columns = 'id = "text"\ny = { type = "number", optional = true }'
    text = planned(columns, "total = 5", derived, total=keys + '"total"', high=keys + '"high"')
    found = results(text, csv("id,y", [("a", 4), ("a", 6), ("b", 20), ("b", "NA"), ("c", "NA")]))
    assert [(result["estimate"], result["n"]) for result in found.values()] == [(15, 2), (1, 3)]


def test_a_summary_of_imputed_values_is_never_called_measured():
    rest = '[plan.status]\ncolumn = "status"\noutcome = "y"\nmeasured = ["ok"]\nimputed.lost = 0\n'
    rest += '[plan.derived]\nworst = { value = "min(y)", per = "id" }'
    text = planned('id = "text"\ny = "number"', "total = 3", rest, H='outcome = "worst"\nunit = "id"\ntest = "none"')
    found = results(text, csv("id,status,y", [("a", "ok", 4), ("a", "lost", ""), ("b", "ok", 6)]))["H"]
    assert (found["estimate"], found["success_only"]) == (3, None)


@pytest.mark.parametrize(
    "keys",
    [
        '"permutation"',
        '"permutation"\nalternative = "greater"',
        '"permutation"\ninterval = "bootstrap"',
        '"permutation"\ninterval = "t"',
    ],
)
def test_outcomes_that_do_not_vary_get_no_interval_of_no_width(keys):
    found = results(edited(TWO_ARMS, '"t"', keys), two_arms([0] * 5, [2] * 4))["H1"]
    assert (found["estimate"], found["label"], found["interval"]) == (2, "benefit", None)
    assert found["note"].startswith("no interval: the values")


def test_a_share_of_all_does_not_pass_for_certain():
    keys = 'outcome = "y"\ntest = "none"\ninterval = "bootstrap"'
    text = planned('y = "boolean"', "total = 5", '[plan.criteria]\nsure = "H.low > 0.99"', H=keys)
    assert report(text, csv("y", [["yes"]] * 5))["criteria"][0]["met"] is None


def test_an_interval_holds_zero_when_p_equals_alpha():
    text = edited(TWO_ARMS, '"t"', '"permutation"\nalternative = "greater"\nalpha = 0.1')
    found = results(text, two_arms([1, 2, 4], [3, 5, 6]))["H1"]
    assert (found["p"], found["label"]) == (0.1, "null")
    assert found["interval"]["low"] <= 0


def test_one_subgroup_cannot_show_that_nothing_reverses():
    text = edited(TWO_ARMS, "[plan.design]", 'site = "text"\n[plan.design]') + 'subgroups = "site"\nreversal = 1'
    data = two_arms([1, 2], [3, 5]).replace("\n", ",site\n")
    assert results(text, data)["H1"]["subgroups"][0]["material_reversal"] is None
    assert "no material reversal" not in page(text, data)


@pytest.mark.parametrize(
    ("design", "says"),
    [
        ("total = 60", "6 rows are in the data, not the planned 60"),
        (
            'total = 6\ncells = "arm"\nrows_per_cell = 3',
            "2 of 2 cells do not have the planned 3 rows; they have 2 to 4",
        ),
        ("total = 6", "participant takes 6 values, not the planned 60"),
    ],
)
def test_a_departure_from_the_design_comes_before_the_results(design, says):
    text = edited(TWO_ARMS, "total = 60", design, '"text"', "{ count = 60 }")
    assert says in page(text, two_arms([1, 2], [3, 5, 6, 7])).split("## ")[0]


def test_a_complete_table_has_no_departure():
    assert report(study("factorial"), *collected("factorial"))["sample"]["departures"] == []


def test_rounding_never_hides_a_difference_that_matters():
    text = edited(TWO_ARMS, "{ min = 0, max = 100 }", '"number"') + '[plan.criteria]\nbig = "H1.estimate >= 20000.25"'
    shown = page(text, two_arms([0.1, 0.2, 0.3], [20000.3, 20000.4, 20000.5]))
    assert "| 20,000.2 | 20,000 to 20,000.4 (95%) |" in shown and "| 20,000.2 | no |" in shown
    text = edited(TWO_ARMS, '"t"', '"permutation"\nalpha = 0.028572')
    assert "| 0.028571 | 0.028571 |" in page(text, two_arms([1, 2, 3, 4], [5, 6, 7, 8]))


PUPILS = 'school = { count = 10 }\npupil = "text"\ny = "number"\narm = '
BY_SCHOOL = PUPILS + '{ levels = ["control", "treatment"], per = "school" }'
TRIALS = 'trial = { type = "integer", min = 1, max = 5 }\narm = ["control", "treatment"]\ny = "number"\nperson = '
CROSSED = 'cells = ["person", "trial", "arm"]\ntotal = 100'
BLIND = '[blinding]\ncolumn = "arm"\nconditions = ["control", "treatment"]\nunit = "school"'
T, SHUFFLE = f'{VERSUS}\ntest = "t"\n', f'{VERSUS}\ntest = "permutation"\n'


@pytest.mark.parametrize(
    ("columns", "design", "rest", "keys", "severity"),
    [
        (BY_SCHOOL, 'unique = "pupil"\ntotal = 100', "", T, "error"),
        (BY_SCHOOL, 'unique = "pupil"\ntotal = 100', "", SHUFFLE + 'unit = "pupil"', "error"),
        (BY_SCHOOL, 'unique = "pupil"\ntotal = 100', "", T + 'role = "exploratory"', "warning"),
        (BY_SCHOOL, 'unique = "pupil"\ntotal = 100', "", T + 'unit = "school"', None),
        (PUPILS + '"text"', 'unique = "pupil"\ntotal = 100', BLIND, T, "error"),
        (TRIALS + "{ count = 10 }", CROSSED, "", T, "error"),
        (TRIALS + '{ type = "integer", count = 10 }', CROSSED, "", 'test = "none"\ninterval = "t"', "error"),
        (TRIALS + '{ type = "integer", min = 1, max = 10 }', CROSSED, "", T, "warning"),
        (TRIALS + "{ count = 10 }", CROSSED, "", T + 'within = "person"', None),
        (TRIALS + "{ count = 10 }", CROSSED, "", SHUFFLE + 'within = "person"', None),
        (TRIALS + "{ count = 10 }", CROSSED, "", 'test = "none"', None),
        (TRIALS + '"text"', "total = 100", "", T, "warning"),
    ],
    ids=range(12),
)
def test_check_finds_rows_that_are_not_independent(columns, design, rest, keys, severity):
    found = problems(planned(columns, design, rest, H=f'outcome = "y"\n{keys}'))
    assert [(each.code, each.severity) for each in found] == [("rows-not-independent", severity)] * bool(severity)


def test_check_finds_a_cluster_that_a_test_leaves_out():
    found = problems(study("factorial").replace('cluster = "game"\n', ""))
    assert any(each.code == "rows-not-independent" and "game" in each.message for each in found)


@pytest.mark.parametrize("test", ["t", "permutation", "sign-flip"])
def test_a_unit_is_not_independent_of_itself(test):
    keys = f'outcome = "y"\n{VERSUS}\ntest = "{test}"\nwithin = "trial"\nunit = "person"'
    rows = [(trial, ARMS[person % 2], person + trial % 3, person) for person in range(4) for trial in range(1, 6)]
    text, data = planned(TRIALS + '"text"', "total = 20", H=keys), csv("trial,arm,y,person", rows)
    with pytest.raises(TableError, match="puts one `unit` in"):
        run(text, data)
    assert results(edited(text, 'unit = "person"', 'unit = ["trial", "person"]'), data)["H"]["n"] == 5


@pytest.mark.parametrize(("outcome", "found"), [("score", True), ("score > 50", True), ("(score > 50) - 0.5", False)])
def test_check_finds_a_test_against_a_zero_that_cannot_be(outcome, found):
    text = edited(TWO_ARMS, VERSUS, "", '"score"', f'"{outcome}"')
    assert [each.code for each in problems(text, "error")] == ["null-impossible"] * found


def test_check_finds_a_share_of_text_that_could_be_misspelt():
    text = edited(TWO_ARMS, '"score"', "\"answer == 'yes'\"", "[plan.design]", 'answer = "text"\n[plan.design]')
    text = edited(text, '"t"', '"proportion"')
    assert [(each.code, each.severity) for each in problems(text)] == [("levels-unlisted", "warning")]


AGED = edited(TWO_ARMS, "[plan.design]", "age = { min = 0, optional = true }\n[plan.design]")


@pytest.mark.parametrize("where", ["not missing(age) and age > 17", "missing(age)", "not missing(age + score)"])
def test_check_does_not_guess_what_will_be_missing(where):
    assert problems(f'{AGED}where = "{where}"') == []


def test_rows_that_a_rule_cannot_judge_are_counted():
    rows = [(n, ARMS[n % 2], n, age) for n, age in enumerate([12, "", "", 30, 40, ""])]
    found = report(
        AGED + '[plan.exclude]\nlow = "score < 2"\nminor = "age < 18"', csv("participant,arm,score,age", rows)
    )
    assert [(row["rows"], row["undetermined"]) for row in found["exclusions"]] == [(2, 0), (0, 2)]


@pytest.mark.parametrize(
    ("test", "noted"), [('"permutation"', True), ('"t"\nvariance = "pooled"', True), ('"t"', False)]
)
def test_a_small_group_that_varies_more_is_noted(test, noted):
    text = edited(TWO_ARMS, '"t"', test)
    assert bool(results(text, two_arms([49, 50, 51] * 8, [10, 60, 90, 99]))["H1"]["note"]) == noted
    assert not results(text, two_arms([49, 50, 51, 50], [10, 60, 90, 99]))["H1"]["note"]


SECOND = TWO_ARMS + "".join(f'[plan.hypotheses.{name}]\nstatement = ""\nlike = "H1"\n' for name in ("H2", "H3"))


@pytest.mark.parametrize(
    ("gates", "codes"), [('two = ["b", "c"]', ["tests-unadjusted"]), ('two = "b"\nthree = "c"', [])]
)
def test_a_gate_stands_in_for_a_family_of_one_only(gates, codes):
    criteria = '[plan.criteria]\na = "H1.benefit"\nb = "H2.benefit"\nc = "H3.benefit"\n'
    assert [each.code for each in problems(f'{SECOND}{criteria}[plan.gates]\none = "a"\n{gates}')] == codes


def test_a_family_has_one_error_rate():
    with pytest.raises(StudyFileError, match="one `alpha`"):
        load(SECOND + 'alpha = 0.2\n[plan.families]\nall = { method = "holm", members = ["H1", "H3"] }')


def test_a_p_too_small_for_a_double_is_not_shown_as_zero():
    assert "| < 1e-300 |" in page(TWO_ARMS, two_arms([0, 1] * 200, [99, 100] * 200))
