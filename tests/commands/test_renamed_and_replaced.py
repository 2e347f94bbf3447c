"""An edit counts the same if its column is renamed, or its row gets another key."""

import pytest
from tests.commands.test_results import DATA, EXPECTED, STUDY, Lab, csv, rows, welch, with_score

pytestmark = pytest.mark.slow

COLLECTED = rows(effect=2)
RAISED = with_score(COLLECTED, p5=52, p11=52)


def exported(table, **headers):
    text = csv(table)
    for name, header in headers.items():
        text = text.replace(name, header, 1)
    return text


def collected(repo, text, *versions):
    lab = Lab(repo, text, {})
    for version in versions:
        repo.commit({DATA: version})
    return lab


def declared(lab):
    lab.study.amend("Tidy.")
    return lab.finish()


def test_fixing_headers_needs_no_amendment(repo):
    first = exported(rows(12, effect=2), id="participant", arm="Q1", score="Q5", other="Q6")
    report = collected(repo, STUDY, first, exported(COLLECTED, score="Q7"), csv(COLLECTED)).finish()
    assert (report.verdict, report.data.cells_changed, report.data.rows_removed) == ("verified", 0, 0)


def test_edits_under_a_new_header_outside_git_are_never_said_to_have_no_effect(repo):
    lab = Lab(repo, 'external = ["results/"]\n' + EXPECTED, {".gitignore": "/results\n"})
    for version in (exported(COLLECTED, score="Q5"), csv(RAISED)):
        repo.write({DATA: version})
        lab.study.record()
    assert lab.finish().results[0].before_corrections.label == "not estimable"


@pytest.mark.parametrize("between", [[], [exported(RAISED, score="Q5")]], ids=["together", "edit first"])
def test_edits_in_a_renamed_column_are_counted_and_undone(repo, between):
    report = declared(collected(repo, STUDY, exported(COLLECTED, score="Q5"), *between, csv(RAISED)))
    assert (report.verdict, report.data.cells_changed) == ("deviated", 2)
    assert report.results[0].before_corrections.p == welch(COLLECTED)


def beside(table, name, values):
    header, *lines = csv(table).splitlines()
    return f"{header},{name}\n" + "".join(f"{line},{value}\n" for line, value in zip(lines, values, strict=True))


SCORES = [row[2] for row in COLLECTED]
COPIED = beside(RAISED, "Q5", SCORES)
BLANK = beside([[name, arm, "", other] for name, arm, _, other in COLLECTED], "Q5", SCORES)


@pytest.mark.parametrize(
    ("versions", "cells"),
    [([COPIED], 2), ([BLANK, COPIED], 2), ([COPIED, csv(RAISED)], 22)],
    ids=["kept", "blank first", "dropped later"],
)
def test_edits_in_a_copied_column_are_counted_and_undone(repo, versions, cells):
    report = declared(collected(repo, STUDY, exported(COLLECTED, score="Q5"), *versions))
    assert (report.verdict, report.data.cells_changed) == ("deviated", cells)
    assert report.results[0].before_corrections.p == welch(COLLECTED)


@pytest.mark.parametrize(
    ("name", "values", "edits"),
    [
        ("Q5", SCORES, {}),
        ("baseline", SCORES, {"p5": 52, "p11": 52}),
        ("rater", [n % 7 for n in range(20)], {"p5": 6, "p11": 6}),
        ("count", [max(0, n - 10) for n in range(20)], {"p5": 1, "p11": 0}),
        ("Q5", SCORES, {f"p{n}": 60 for n in range(6)}),
    ],
    ids=["exact copy", "both are read", "short scale", "mostly 0", "another measure"],
)
def test_a_new_column_may_resemble_an_old_one(repo, name, values, edits):
    text = STUDY.replace('other = "number"', 'other = "number"\nbaseline = "number"') if name == "baseline" else STUDY
    first = with_score(COLLECTED, **{f"p{n}": value for n, value in enumerate(values)})
    lab = collected(repo, text, exported(first, score=name), beside(with_score(first, **edits), name, values))
    report = lab.finish()
    assert (report.verdict, report.data.cells_changed) == ("verified", 0)


@pytest.mark.parametrize(("is_late", "expected"), [(False, ("verified", 0)), (True, ("deviated", 2))])
def test_only_an_amendment_before_the_outcomes_makes_an_original_a_measure_of_its_own(repo, is_late, expected):
    versions = [exported(COLLECTED, score="Q5"), COPIED]
    lab = collected(repo, STUDY, *(versions if is_late else []))
    lab.amend('other = "number"', 'other = "number"\nQ5 = "number"')
    for version in [] if is_late else versions:
        repo.commit({DATA: version})
    report = lab.finish()
    assert (report.verdict, report.data.cells_changed) == expected


def test_rows_removed_as_the_key_is_renamed_are_counted_and_put_back(repo):
    report = declared(collected(repo, STUDY, exported(COLLECTED, id="participant"), csv(COLLECTED[2:])))
    assert (report.data.cells_changed, report.data.rows_removed) == (0, 2)
    assert report.results[0].before_corrections.p == welch(COLLECTED)


def test_a_column_replaced_by_other_values_is_never_said_to_have_no_effect(repo):
    report = declared(collected(repo, STUDY, exported(COLLECTED, score="Q5"), csv(rows(effect=9))))
    assert (report.verdict, report.results[0].before_corrections.label) == ("deviated", "not estimable")


def test_renaming_a_column_away_from_the_plan_loses_its_cells(repo):
    lab = collected(repo, STUDY, csv(COLLECTED), exported(COLLECTED, score="old"))
    assert lab.report().data.cells_changed == 20


def test_new_keys_do_not_hide_that_edits_changed_the_conclusion(repo):
    rekeyed = csv(RAISED).replace("p5,", "p5b,").replace("p11,", "x,")
    lab = collected(repo, EXPECTED, csv(COLLECTED), rekeyed)
    lab.study.analyze()
    assert lab.refusal("seal").code == "outcome-rewritten"
    lab.study.amend("Tidy.")
    lab.study.analyze()
    lab.study.seal()
    before = lab.report().results[0].before_corrections
    assert (lab.report().verdict, before.n, before.p) == ("deviated", 20, welch(COLLECTED))


def test_a_row_removed_as_a_batch_arrives_is_put_back_beside_it(repo):
    report = collected(repo, EXPECTED, csv(rows(10)), csv(rows(21, start=1))).finish()
    assert (report.verdict, report.results[0].before_corrections.p) == ("verified", welch(rows(21)))
