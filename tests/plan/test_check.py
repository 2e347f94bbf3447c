"""`check` and the preflight."""

import pytest
from prereg import plan
from prereg.model.errors import UsageError
from prereg.plan.preflight import preflight_steps
from prereg.render.preflight_text import preflight_lines
from scipy import stats
from tests.plan.support import EXAMPLES, TWO_ARMS, edited, load, problems, study

FACTORIAL, PHASES, NAMES = map(study, EXAMPLES)
WITHIN = 'within = ["model", "position", "order"]'
BLIND = '[blinding]\ncolumn = "arm"\nconditions = ["control", "treatment"]\n'
PAIRED = edited(
    TWO_ARMS,
    *('participant = "text"', "participant = { count = 30 }", 'unique = "participant"\n', ""),
    *('test = "t"', 'test = "t"\nwithin = "participant"'),
)
COUNTS = """
    [plan]
    columns = { dose = "number", n = "integer", killed = "integer" }
    design.total = 8
    hypotheses.H = { statement = "", outcome = "killed", trials = "n", curve = "dose" }
"""
SCHOOLS = edited(
    TWO_ARMS,
    *('participant = "text"', 'participant = "text"\nschool = { count = 6 }'),
    *('test = "t"', 'test = "t"\nunit = "school"'),
)


@pytest.mark.parametrize(
    "text",
    [
        PHASES,
        NAMES,
        TWO_ARMS,
        COUNTS,
        BLIND + TWO_ARMS,
        BLIND + 'within = ["participant"]' + PAIRED,
        BLIND + 'unit = "school"' + SCHOOLS,
        edited(TWO_ARMS, "total = 60", 'total = 60\ncells = "arm"\nrows_per_cell = 30'),
        edited(PAIRED, "{ count = 30 }", '"text"', "total = 60", 'total = 60\nunique = ["participant", "arm"]'),
        edited(FACTORIAL, '"bootstrap"\nreplicates = 2000', '"inverted"', '"condition"]', '"board", "list"]'),
        edited(NAMES, "[plan.decisions]", 'no = "0.05 <= H1.p"\n[plan.decisions]', "not favours and not", "no and not"),
    ],
    ids=range(11),
)
def test_sound_plans_pass(text):
    assert problems(text) == []
    assert plan.run_preflight(load(text)).passed


@pytest.mark.parametrize(
    ("text", "edits", "code", "at", "says"),
    [
        (TWO_ARMS, ("treatment = 1", "treated = 1"), "level-not-in-design", "contrast.arm", "arm = treated"),
        (PHASES, ("'hbar' and", "'hbr' and"), "level-not-in-design", "canonical =", "benchmark = hbr"),
        (PHASES, ('"canonical"\npairs', "\"architecture == 'gru'\"\npairs"), "level-not-in-design", "pairs", "0.03"),
        (PHASES, ("total = 1350", "total = 950"), "total-mismatch", "total = 950", "= 1,350 rows, not 950"),
        (PHASES, ("max = 9 }", "max = 10 }"), "total-mismatch", "total = 1350", "4 x 2 x 3 x 11"),
        (PHASES, ('["transformer-2l"]', '["gru"]'), "parts-overlap", "[plan.design.parts.scaling]", "share"),
        (FACTORIAL, ("count = 8", "count = 7"), "threshold-unreachable", "[plan.hypotheses.board", "p >= 0.0625"),
        (FACTORIAL, ("= 16\ndraws = 20000", "= 0\ndraws = 50"), "threshold-unreachable", "[plan.hyp", "never below"),
        (TWO_ARMS, ("60", "6", '"t"', '"permutation"'), "threshold-unreachable", "[plan.hyp", "p >= 0.1"),
        (NAMES, ("drop.p < 0.05", "drop.p < 0.03"), "threshold-unreachable", "dropped =", "at least 0.03125"),
        (PAIRED, ("30", "5", '"t"', '"sign-flip"'), "too-few-clusters", "[plan.hyp", "has no ends"),
        (PHASES, ('"jump", ', ""), "criterion-unused", "jump =", "jump"),
        (PHASES, ('"Fail" = "not primary"', ""), "decision-gap", "[plan.decisions]", "not primary"),
        (NAMES, ("dropped and not favours", "dropped"), "decision-overlap", '"Both', "favours and dropped"),
        (FACTORIAL, (WITHIN, 'within = ["model"]'), "blinding-breaks-design", "within =", WITHIN),
        (BLIND + PAIRED, (), "blinding-breaks-design", "[blinding]", "pairing"),
        (BLIND + SCHOOLS, (), "blinding-breaks-design", "[blinding]", "several conditions"),
        (TWO_ARMS, ('"text"', "{ count = 50 }"), "design-impossible", "[plan.design]", "repeats"),
        (TWO_ARMS, ('["control", "treatment"]', '"text"'), "levels-unlisted", "arm =", "misspelt"),
        (TWO_ARMS, ("60", "2"), "never-estimable", "[plan.hyp", "not estimable"),
        (TWO_ARMS, ("-1", "-2", '"t"', '"permutation"'), "weights-unbalanced", "contrast", "add up to 0"),
    ],
    ids=range(21),
)
def test_errors(text, edits, code, at, says):
    text = edited(text, *edits)
    found = next(problem for problem in problems(text, "error") if problem.code == code)
    assert text.split("\n")[found.line - 1].startswith(at)
    assert says in found.message + found.hint


def test_an_equivalence_level_that_is_in_no_arm():
    """A plan that refines the grid to eleven values of lambda and then compares a twelfth."""
    start = PHASES.index("[plan.design.parts.parity_only]")
    end = PHASES.index("[plan.design.parts.branches]")
    text = edited(PHASES, PHASES[start:end], "", "total = 1350", "total = 1320", " and lambda != 0.1", "")
    (found,) = problems(text)
    assert (found.code, found.severity) == ("level-not-in-design", "error")
    assert "lambda = 0.1, which is in no arm" in found.message


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (FACTORIAL, "too-few-clusters"),
        (
            PHASES.replace('equivalence = { method = "bonferroni", members = ["parity"] }', "").split("[plan.crit")[0],
            "tests-unadjusted",
        ),
        (edited(SCHOOLS, "{ count = 6 }", '"text"'), "count-unknown"),
        (edited(TWO_ARMS, '"participant"', '["participant", "arm"]'), "rows-not-independent"),
        (BLIND + 'within = ["site"]' + TWO_ARMS, "blinding-unchecked"),
        (edited(TWO_ARMS, "The treatment", "TODO"), "template-text"),
    ],
    ids=range(6),
)
def test_warnings(text, code):
    assert {(problem.code, problem.severity) for problem in problems(text)} == {(code, "warning")}


def test_prose():
    text = """# Protocol
        TODO: the sample. TODO again
        We use a clustered bootstrap or randomization inference.
        Participants read or listen, and a t test compares them. Todo el mundo.
        Empirical Outcome: k = 79 (PASS)
        """
    found = plan.check(None, {"PROTOCOL.md": text, "run.py": "anova or regression"})
    assert [(p.code, p.line) for p in found] == [("template-text", 2), ("open-choice", 3), ("results-in-protocol", 5)]


def test_preflight_shows_each_label_and_refuses_each_fault():
    found = plan.run_preflight(load(FACTORIAL))
    assert found.passed and found.as_dict()["data"] == "synthetic" and "SYNTHETIC" in preflight_lines(found)[0]
    assert found.labels["list_main_effect/synthetic/model-b"] == {"benefit": True, "harm": True, "null": True}
    assert len(found.rejected) >= 11 and all(found.rejected.values())
    assert {"a duplicate row", "a missing cell", "a single game", "regret where none may be"} <= set(found.rejected)


def test_preflight_fails_a_plan_that_cannot_be_significant():
    found = plan.run_preflight(load(edited(FACTORIAL, "count = 8", "count = 7")))
    assert not found.passed and "can never report 'benefit'" in "\n".join(preflight_lines(found))


def test_preflight_really_runs_the_contract(monkeypatch):
    monkeypatch.setattr(preflight_steps, "check_grid", lambda *_: None)
    assert plan.run_preflight(load(FACTORIAL)).failures == ("a table with a missing cell is not refused",)


def test_power_agrees_with_the_noncentral_t():
    found = plan.run_preflight(load(TWO_ARMS), effect=6, sd=10, simulations=1000).as_dict()["power"]["significant"]
    assert found["H1"] == pytest.approx(stats.nct.sf(stats.t.ppf(0.975, 58), 58, 0.6 * 15**0.5), abs=0.04)
    with pytest.raises(UsageError):
        plan.run_preflight(load(TWO_ARMS), effect=float("nan"))
