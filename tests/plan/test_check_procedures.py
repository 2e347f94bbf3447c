"""Plans that `check` refuses because they would give false findings, and their sound neighbours."""

import re

import numpy as np
import pytest
from prereg import plan
from scipy import stats
from tests.plan.support import TWO_ARMS, edited, load, problems

EVENTS = edited(TWO_ARMS, "{ min = 0, max = 100 }", '"boolean"')
EVEN = edited(EVENTS, "total = 60", 'total = 60\ncells = "arm"\nrows_per_cell = 30')
SHARE = edited(EVENTS, "contrast.arm = { treatment = 1, control = -1 }\n", "", '"score"', '"score - 0.9"')
PAIRS = edited(EVENTS, '"participant"', '["participant", "arm"]', 'test = "t"', 'test = "t"\nwithin = "participant"')
TASKS = edited(
    PAIRS,
    *('"text"', "{ count = 30 }\nrepeat = [1, 2, 3]", '"arm"]', '"arm", "repeat"]', "60", "180"),
    *('"t"', '"sign-flip"'),
)
SITES = edited(TWO_ARMS, '"text"', '"text"\nsite = ["a", "b", "c"]')
CROSSED = edited(SITES, "test =", "contrast.site = { a = 1, b = -1 }\ntest =")
RESTARTING = edited(SITES, '"participant"', '["site", "participant", "arm"]', '"t"', '"t"\nwithin = "participant"')
DECIDES = '[plan.criteria]\nworks = "{}"\n[plan.decisions]\nyes = "works"\nno = "not works"\n'
PROPORTION = 'test = "proportion"'


def codes(text):
    return [problem.code for problem in problems(text, "error")]


def following(text, hint):
    """Return the plan with the lines that a hint gives."""
    for key, value in re.findall(r'(\w+) = ("[^"]*"|[-\d.]+)', hint.split(";")[0]):
        text = re.sub(rf"^{key} = .*\n?", "", text, flags=re.MULTILINE)
        text = text.replace("statement =", f"{key} = {value}\nstatement =")
    return text


UNSUITED = {
    "groups of any size": (EVENTS, PROPORTION),
    "0 and 1 as levels": (edited(EVENTS, '"boolean"', "[0, 1]"), PROPORTION),
    "an integer of two values": (edited(EVENTS, '"boolean"', '{ type = "integer", min = 1, max = 2 }'), "(score) > 1"),
    "a condition": (edited(TWO_ARMS, '"score"', '"score > 50"'), PROPORTION),
    "per cent": (edited(EVENTS, '"score"', '"if(score, 100, 0)"'), PROPORTION),
    "derived": (edited(TWO_ARMS, '"score"', '"high"') + '[plan.derived]\nhigh = "score > 50"', PROPORTION),
    "one row a unit": (edited(EVENTS, '"t"', '"t"\nunit = "participant"'), PROPORTION),
    "exploratory": (EVENTS + 'role = "exploratory"', PROPORTION),
    "an inverted interval": (edited(EVEN, '"t"', '"permutation"'), PROPORTION),
    "ends that decide": (EVEN + DECIDES.format("H1.low > -0.01"), PROPORTION),
    "a margin": (EVEN + "null = -0.05", "null = -0.05"),
    "a threshold by sign-flip": (edited(SHARE, '"t"', '"sign-flip"'), 'outcome = "score", null = 0.9'),
    "a threshold by t": (SHARE, "null = 0.9"),
    "a threshold as null": (edited(SHARE, " - 0.9", "") + "null = 0.9", "null = 0.9"),
    "a few pairs": (edited(PAIRS, '"t"', '"sign-flip"'), PROPORTION),
    "an interaction": (edited(CROSSED, '"t"', '"permutation"'), 'test = "t"'),
    "means as shares": (edited(TASKS, '"sign-flip"', '"proportion"'), 'test = "t"'),
}


@pytest.mark.parametrize(("text", "says"), UNSUITED.values(), ids=UNSUITED)
def test_an_unsuited_test_is_refused_and_its_hint_passes(text, says):
    (found,) = [problem for problem in problems(text, "error") if problem.code == "test-unsuited"]
    assert says in found.hint
    mended = following(text, found.hint)
    assert codes(mended) == []
    assert plan.run_preflight(load(mended)).passed


SOUND = {
    "equal groups": EVEN,
    "an exact permutation": edited(EVENTS, '"t"', '"permutation"\ninterval = "none"'),
    "means of tasks": TASKS,
    "means of schools": edited(EVENTS, '"text"', '"text"\nschool = { count = 12 }', '"t"', '"t"\nunit = "school"'),
    "many pairs": edited(PAIRS, '"t"', '"sign-flip"', "60", "400"),
    "paired t": PAIRS,
    "a sign test": edited(SHARE, "0.9", "0.5", '"t"', '"sign-flip"\ninterval = "none"'),
    "a large sample": edited(SHARE, "60", "1000"),
    "an estimate alone": edited(EVENTS, 'test = "t"\nbenefit = "positive"', 'test = "none"'),
    "room on one side": edited(SHARE, " - 0.9", "", "60", "20", '"t"', '"proportion"\nnull = 0.9'),
    "a Welch interaction": CROSSED,
    "a trend": edited(SITES, "arm = { treatment = 1, control", "site = { c = 1, b = 0, a", '"t"', '"permutation"'),
    "ranks": edited(TWO_ARMS, '"t"', '"rank"\nnull = -5'),
    "a correlation": edited(SHARE, '"text"', '"text"\nage = "number"', '"t"', '"correlation"\nwith = "age"'),
    "benefit": TWO_ARMS + DECIDES.format("H1.benefit"),
    "either direction": TWO_ARMS + DECIDES.format("H1.benefit or H1.harm"),
    "the sign too": TWO_ARMS + DECIDES.format("H1.significant and H1.estimate > 0"),
    "one side": TWO_ARMS + 'alternative = "greater"\n' + DECIDES.format("H1.significant"),
    "no good side": edited(TWO_ARMS, 'benefit = "positive"', "") + DECIDES.format("H1.significant"),
    "three labels": TWO_ARMS
    + '[plan.criteria]\nup = "H1.benefit"\ndown = "H1.harm"\nflat = "not H1.significant"\n'
    + '[plan.decisions]\na = "up"\nb = "down"\nc = "flat"',
    "a unit in a site": edited(SITES, '"participant"', '["site", "participant"]') + 'unit = ["site", "participant"]',
    "the same people at each site": edited(RESTARTING, '"text"', "{ count = 10 }"),
    "the same people in each session": RESTARTING.replace("site", "session"),
    "solved in any repeat": edited(TASKS, '"score"', '"solved"', '"sign-flip"', '"proportion"')
    + '[plan.derived]\nsolved = { value = "any(score)", per = ["participant", "arm"] }',
    "ids inside a site": edited(RESTARTING, '"text"', '{ type = "text", inside = "site" }'),
    "a script in the family": TWO_ARMS
    + '[plan.hypotheses.S]\nstatement = ""\ntest = "script"\n'
    + '[plan.families]\nall = { method = "benjamini-hochberg", members = ["H1", "S"] }',
    "strata": edited(SITES, '"t"', '"permutation"\nwithin = "site"'),
    "sampled sites": edited(SITES, '["a", "b", "c"]', "{ count = 6 }") + 'within = "site"',
}


@pytest.mark.parametrize("text", SOUND.values(), ids=SOUND)
def test_a_sound_plan_passes(text):
    assert codes(text) == []
    assert plan.run_preflight(load(text)).passed


@pytest.mark.parametrize(
    ("text", "code", "says"),
    [
        (TWO_ARMS + DECIDES.format("H1.significant"), "direction-ignored", "H1.benefit"),
        (TWO_ARMS + DECIDES.format("H1.p < 0.05 and abs(H1.estimate) > 2"), "direction-ignored", "H1.benefit"),
        (RESTARTING, "ids-may-restart", 'inside = "site"'),
        (SITES + 'within = "site"', "within-too-few", 'formula = "score ~ arm + site"'),
        (edited(RESTARTING, 'within = "participant"', 'within = ["site", "participant"]'), "within-too-few", "first"),
        (edited(CROSSED, "{ min = 0, max = 100 }", '"boolean"'), "test-unsuited", 'term = "arm:site[b]"'),
        (edited(TASKS, "contrast.arm = { treatment = 1, control = -1 }", "null = 0.95"), "test-unsuited", "more rows"),
        (edited(SHARE, '"t"', '"proportion"\nnull = 0.5'), "test-unsuited", "-0.9 to 0.1"),
        (edited(TWO_ARMS, '"t"', '"proportion"'), "test-unsuited", "0 to 100"),
        (
            edited(EVENTS, '"t"', '"proportion"', "60", "10") + DECIDES.format("H1.p < 0.001 and H1.benefit"),
            "threshold-unreachable",
            "0.007937",
        ),
        (
            edited(SITES, "{ min = 0, max = 100 }", '"boolean"', '"t"', '"proportion"\nwithin = "site"'),
            "within-too-few",
            "logistic",
        ),
        (
            TWO_ARMS
            + '[plan.looks]\nat = [30]\nspending = "pocock"\n'
            + '[plan.families]\nf = { method = "benjamini-hochberg", members = ["H1"] }',
            "looks-unsuited",
            "holm",
        ),
    ],
    ids=range(12),
)
def test_another_question_is_refused(text, code, says):
    (found,) = problems(text, "error")
    assert found.code == code
    assert says in found.message + found.hint


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [SITES + 'within = "site"', edited(CROSSED, "{ min = 0, max = 100 }", '"boolean"', "60", "600")],
    ids=range(2),
)
def test_the_model_of_a_hint_passes(text):
    (found,) = problems(text, "error")
    text = re.sub(r"^(outcome|contrast|within|test)\b.*\n?", "", text, flags=re.MULTILINE)
    assert codes(following(text, found.hint)) == []


@pytest.mark.parametrize("share", [0.5, 0.75, 0.9, 0.97])
def test_a_t_test_of_a_share_passes_only_where_it_keeps_its_error_rate(share):
    passed = 0
    for rows in (16, 40, 100, 300, 700, 3000):
        if codes(edited(SHARE, "0.9", str(share), "60", str(rows))):
            continue
        passed += 1
        means = np.arange(1, rows) / rows
        t = (means - share) / np.sqrt(means * (1 - means) / (rows - 1))
        chances = stats.binom.pmf(np.arange(1, rows), rows, share)
        assert chances[t > stats.t.ppf(0.975, rows - 1)].sum() < 1.6 * 0.025
    assert 0 < passed < 6
