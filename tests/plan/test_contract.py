"""The data contract, exclusions and reruns."""

import json

import pytest
from prereg import plan, tables
from prereg.model.errors import TableError
from tests.plan.support import TWO_ARMS, collected, csv, edited, load, report, results, run, study

ROWS = [(f"{n:03}", ("control", "treatment")[n % 2], 40 + n * 7 % 23) for n in range(12)]
HEADER = "participant,arm,score"


def refusal(text, *files):
    with pytest.raises(TableError) as caught:
        run(text, *files)
    return caught.value


def factorial_with(**cells):
    """The example's table with its first row changed."""
    header, first, *rest = collected("factorial")[0].splitlines()
    row = dict(zip(header.split(","), first.split(","), strict=True)) | cells
    return "\n".join([header, ",".join(row.values()), *rest])


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ({"status": "timeout"}, "unknown-level"),
        ({"order": "shuffled"}, "unknown-level"),
        ({"regret": "1.0000000000000000001"}, "out-of-range"),
        ({"regret": "-0.001"}, "out-of-range"),
        ({"regret": ""}, "value-absent"),
        ({"regret": "NaN"}, "value-absent"),
        ({"route": ""}, "value-absent"),
        ({"status": "provider_failure"}, "value-unexpected"),
        ({"status": "illegal"}, "value-unexpected"),
        ({"regret": "low"}, "table-invalid"),
        ({"game": "game-2"}, "not-nested"),
        ({"order": "legal-first"}, "duplicate-cell"),
    ],
)
def test_a_bad_row_is_named(cells, code):
    error = refusal(study("factorial"), factorial_with(**cells))
    assert error.code == code
    assert "results/0.csv, line 2" in error.message and error.hint


def test_a_missing_cell_is_named():
    header, *rows = collected("factorial")[0].splitlines()
    model, _, position, order, condition, *_ = rows.pop(77).split(",")
    error = refusal(study("factorial"), "\n".join([header, *rows]))
    assert error.code == "missing-cell" and "results/0.csv" in error.message
    assert all(repr(value) in error.message for value in (model, position, order, condition))


def test_a_missing_or_extra_position_is_refused():
    lines = collected("factorial")[0].splitlines()
    fewer = [line for line in lines if "position-03" not in line]
    assert refusal(study("factorial"), "\n".join(fewer)).code == "missing-cell"
    assert refusal(study("factorial"), factorial_with(position="position-17")).code == "unknown-cell"


def test_one_cluster_is_refused():
    data = collected("factorial")[0]
    for game in range(2, 9):
        data = data.replace(f"game-{game}", "game-1")
    assert refusal(study("factorial"), data).code == "single-cluster"


def test_cells_of_parts():
    text, (data,) = study("phase-boundary"), collected("phase-boundary")
    last = data.splitlines()[-1]
    stray = refusal(text, data + last.replace("gru,0.5", "gru,0.02"))
    assert (stray.code, stray.message[:24]) == ("unknown-cell", "results/0.csv, line 1352")
    assert "'gru', lambda = '0.5', seed_index = '9'" in refusal(text, data.replace(last, "")).message
    assert "seed_index = '0'" in refusal(text, data.replace(data.splitlines()[1] + "\n", "")).message
    assert "whole number" in refusal(text, data.replace("gru,0.5,8,343,", "gru,0.5,8.5,364,")).message
    assert "neither true nor false" in refusal(text, data.replace("false", "perhaps", 1)).message


def test_a_duplicate_in_another_file_names_both():
    error = refusal(TWO_ARMS, csv(HEADER, ROWS), csv(HEADER, ROWS[3:4]))
    assert error.message == "results/1.csv, line 2: participant = '003' repeats results/0.csv, line 5"


def test_ids_are_text_and_numeric_levels_are_numbers():
    assert report(TWO_ARMS, csv(HEADER, [*ROWS, ("3", "control", 1)]))["sample"]["actual"] == 13
    text, (data,) = study("phase-boundary"), collected("phase-boundary")
    assert run(text, data.replace(",0.5,", ",0.500,").replace(",0.02,", ",2e-2,")) == run(text, data)


def test_no_rows_and_no_column():
    assert refusal(TWO_ARMS).code == "no-data"
    assert "no column 'score'" in refusal(TWO_ARMS, csv("participant,arm,scores", ROWS)).message


def test_a_table_as_people_save_it():
    saved = "\ufeffParticipant;ARM;Score\r\n" + "".join(f"{a}; {b} ;{c},50\r\n" for a, b, c in ROWS)
    assert run(TWO_ARMS, saved) == run(TWO_ARMS, csv(HEADER, [(a, b, c + 0.5) for a, b, c in ROWS]))


def test_one_json_file_for_each_run_may_omit_what_is_optional():
    text = edited(TWO_ARMS, "max = 100", "max = 100, optional = true")
    runs = [dict(zip(HEADER.split(","), row, strict=False)) for row in [*ROWS, ("099", "control")]]
    found = [tables.read(json.dumps(row).encode(), f"{n}.json") for n, row in enumerate(runs)]
    expected = run(text, csv(HEADER, [*ROWS, ("099", "control", "NA")]))
    assert plan.run(load(text), found, title="Title", labels="open") == expected
    assert json.loads(expected["report.json"])["hypotheses"][0]["missing_rows"] == 1


def test_exclusions_apply_in_order_and_count_each_row_once():
    rules = """[plan.exclude]
        low = "score < 45"
        lowish = "score < 50"
        arm_with_a_peak = { when = "max(score) == 62", per = "arm" }
        """
    found = report(TWO_ARMS + rules, csv(HEADER, [*ROWS, ("012", "control", 62)]))
    assert [(row["rows"], row["units"]) for row in found["exclusions"]] == [(3, None), (3, None), (4, 1)]
    assert [found["sample"][key] for key in ("planned", "read", "actual", "analysed")] == [60, 13, 13, 3]
    assert found["hypotheses"][0]["label"] == "not estimable"


RERUNS = edited(TWO_ARMS, "[plan.design]", 'attempt = "integer"\nok = "boolean"\n[plan.design]')
RERUNS += '[plan.rerun]\nper = "participant"\nattempt = "attempt"\nwhen = "not ok"\n'


def with_attempts(*attempts):
    rows = [(*row, 1, "yes") for row in ROWS] + [("x", "control", *attempt) for attempt in attempts]
    return csv(HEADER + ",attempt,ok", rows)


def test_a_rerun_replaces_a_failure_and_a_second_failure_excludes():
    def estimate(*attempts):
        return results(RERUNS, with_attempts(*attempts))["H1"]["estimate"]

    assert estimate((0, 1, "no"), (90, 2, "yes")) == estimate((90, 1, "yes")) != estimate()
    assert estimate((0, 1, "no"), (90, 2, "no")) == estimate()
    found = report(RERUNS, with_attempts((0, 1, "no"), (90, 2, "no")))["exclusions"]
    assert [(row["rule"], row["units"]) for row in found] == [("replaced by a rerun", 1), ("failed twice", 1)]


def test_summaries_do_not_see_a_replaced_attempt():
    rules = """
        [plan.derived]
        worst = { value = "min(score)", per = "arm" }
        [plan.exclude]
        by_column = "worst < 10"
        by_summary = { when = "mean(score) < 30", per = "participant" }
    """
    found = report(RERUNS + rules, with_attempts((0, 1, "no"), (50, 2, "yes")))
    assert [row["rows"] for row in found["exclusions"]] == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("attempts", "code"),
    [
        ([(1, 1, "yes"), (2, 2, "yes")], "rerun-not-allowed"),
        ([(2, 2, "yes")], "rerun-not-allowed"),
        ([(1, 1, "no")], "rerun-missing"),
        ([(1, 1, "no"), (1, 2, "no"), (1, 3, "yes")], "unknown-level"),
    ],
)
def test_reruns_cannot_be_picked(attempts, code):
    assert refusal(RERUNS, with_attempts(*attempts)).code == code


def test_a_unit_cannot_be_in_two_groups():
    text = edited(TWO_ARMS, 'unique = "participant"\n', "", 'test = "t"', 'test = "t"\nunit = "participant"')
    assert refusal(text, csv(HEADER, [*ROWS, ("000", "treatment", 1)])).code == "not-nested"


def test_numbers_that_explode_are_refused():
    squares = "".join(f'x{n + 1} = "x{n} * x{n}"\n' for n in range(60))
    assert "too large" in refusal(f'{TWO_ARMS}[plan.derived]\nx0 = "score"\n{squares}', csv(HEADER, ROWS)).message
