"""The headline, from reports that are made by hand."""

from typing import get_args

import pytest
from prereg import (
    Amended,
    BlindingReport,
    Changes,
    DataReport,
    Declaration,
    Estimate,
    EventReport,
    RelatedStudy,
    ResultReport,
    SealedEstimate,
    StudyReport,
)
from prereg.model.findings import RuleCode, finding
from prereg.rules.headline import headline
from prereg.rules.headline_data import corrections
from prereg.rules.headline_findings import PLAIN_WORDS
from prereg.rules.wording import p_value

BLINDING = BlindingReport("self-held", "", "", "", (), 0, "", (), 0)
H1 = ResultReport("H1", "confirmatory", "benefit", 2.1, 0.04, 0.1, 4.1, 40)
NULL = Estimate("null", 2.1, 0.08)
DESIGN = Amended("changed the plan's `design`", True, "plan", "design")


def event(kind, **fields):
    return EventReport(kind, f"s-{kind}", repr(fields), "", "", "", "", "", **fields)


def amendment(*amended, known=False, timing="after-outcomes", declares=()):
    listed = tuple(Declaration(code, path, "", "") for code, path in declares)
    amended += tuple(Amended(f"declared {code}", True, "finding", code) for code, _ in declares)
    weight = "substantive" if any(change.is_substantive for change in amended) else "housekeeping"
    return event("amendment", timing=timing, amended=amended, weight=weight, follows_look=known, declares=listed)


def hypothesis(verb, name="H1"):
    return Amended(f"{verb} {name}", True, "hypothesis", name)


def said(*events, **fields):
    is_late = any(one.weight == "substantive" and one.timing != "before-outcomes" for one in events)
    report = StudyReport(
        "s", "", "sealed", "deviated" if is_late else "verified", "", "", (), (event("freeze"), *events),
        "", 1, 1, "", "", 1, None, "", (), (), finished=True,
    )  # fmt: skip
    return headline(report._replace(**fields))


def test_an_honest_study():
    assert said(results=(H1,)) == "As registered."
    assert said(amendment(Amended("changed `signers`", False))) == "As registered."
    early = amendment(hypothesis("changed"), timing="before-outcomes")
    assert said(early) == "As registered; 1 amendment was made before outcomes existed."


def test_an_unfinished_study_is_only_in_order_so_far():
    assert said(finished=False, missing=("outcomes", "a seal")) == (
        "In order so far; the study still lacks outcomes and a seal."
    )
    draft = {"verdict": "incomplete", "events": (), "missing": ("a freeze",)}
    assert said(findings=(finding("not-frozen", ""),), **draft) == "The study is not frozen yet."


def test_a_changed_test_comes_with_both_numbers():
    result = H1._replace(changed=("test",), as_registered=NULL)
    assert said(amendment(hypothesis("changed"), known=True), results=(result,)) == (
        "The test for H1 was changed after the result was known. As registered p = 0.08; as reported p = 0.04."
    )


@pytest.mark.parametrize(
    ("earlier", "blinding", "when"),
    [
        ((), None, "after outcomes existed"),
        (("seal",), None, "after the results were sealed"),
        (("seal",), BLINDING, "while blind, after outcomes existed"),
        (("seal", "unblind"), BLINDING, "after the unblinding"),
    ],
)
def test_it_says_what_the_authors_could_know(earlier, blinding, when):
    change = amendment(hypothesis("dropped", "speed"), hypothesis("dropped", "cost"))
    assert said(*map(event, earlier), change, blinding=blinding) == f"speed and cost were dropped {when}."


def test_two_changes_of_one_hypothesis_keep_their_own_times():
    result = H1._replace(changed=("outcome", "test"))
    changes = (amendment(hypothesis("changed")), amendment(hypothesis("changed"), known=True))
    assert said(*changes, results=(result,)) == (
        "H1 was changed after the result was known; H1 was changed after outcomes existed."
    )


def test_added_dropped_and_demoted_hypotheses():
    dropped = ResultReport("H2", "confirmatory", "dropped", None, None, None, None, 0, 0, ("dropped",), NULL)
    added = H1._replace(id="H3", changed=("added",), as_registered=Estimate("not registered"))
    demoted = H1._replace(role="exploratory", changed=("definition",), as_registered=Estimate("harm", -1.0, 0.01))
    unrelated = H1._replace(id="H4", role="exploratory", as_registered=NULL)
    change = amendment(hypothesis("changed"), hypothesis("dropped", "H2"), hypothesis("added", "H3"))
    assert said(change, results=(demoted, dropped, added, unrelated)) == (
        "H1 was changed after outcomes existed; H2 was dropped after outcomes existed; "
        "H3 was added after outcomes existed. "
        "For H1, as registered p = 0.01 (harm, estimate -1); as reported p = 0.04 (benefit, estimate 2.1); "
        "for H2, as registered p = 0.08; as reported it is dropped."
    )


def test_the_numbers_that_change_a_conclusion_come_first():
    same_label = [H1._replace(id=f"A{n}", as_registered=Estimate("benefit", 2.0, None)) for n in range(4)]
    change = amendment(Amended("changed the plan's `exclude`", True, "plan", "exclude"))
    text = said(change, change._replace(tag="again"), results=(*same_label, H1._replace(as_registered=NULL)))
    assert text.startswith("The exclusion rules were changed after outcomes existed. For H1, as registered p = 0.08;")
    assert "for A0, as registered the estimate is 2;" in text and text.endswith(
        "2 more can be compared in the results."
    )


def test_corrections():
    assert corrections(DataReport()) == ""
    data = DataReport(cells=1200, changed_when="while-blind", changes=(Changes("while-blind", cells_changed=3),))
    harmless = H1._replace(before_corrections=Estimate("benefit", 2.0, 0.041))
    assert said(data=data, results=(harmless,)) == "As registered; 3 of 1,200 cells were corrected while blind."
    declared = amendment(declares=[("outcome-rewritten", "a.csv")])
    assert said(declared, data=data) == "The protocol is as registered; 3 of 1,200 cells were corrected while blind."
    assert said(declared, data=data, results=(H1._replace(before_corrections=NULL),)) == (
        "Changes to the data altered the conclusion for H1; 3 of 1,200 cells were corrected while blind. "
        "Before corrections p = 0.08; as reported p = 0.04."
    )
    broken = H1._replace(before_corrections=Estimate("not estimable"))
    assert said(declared, data=data, results=(broken,)).startswith("The effect of the corrections on H1 cannot be")
    external = said(data=data._replace(counted_by_author=True), results=(broken, broken._replace(id="H2")))
    assert external.count("the earlier data are not at hand") == 1
    assert "not estimable" not in external and "as reported" not in external
    assert said(declared) == "After outcomes existed, the authors declared outcome-rewritten."


def test_counts_that_are_the_authors_are_said_to_be():
    data = DataReport(changes=(Changes("before-look", rows_removed=2, files_rewritten=1, counted_by_author=True),))
    assert said(data=data) == (
        "As registered; 2 rows were removed and 1 outcome file was rewritten or removed before the first analysis, "
        "by the author's own count."
    )


def test_results_that_nobody_could_check_are_said_to_be():
    assert said(results=(H1,), results_are_stated=True) == (
        "As registered; the results are the authors' word, since the data are not at hand."
    )


def test_data_after_a_look():
    data = DataReport(changed_when="after-look", changes=(Changes("after-look", 1),), arrived_after_look=True, looks=3)
    assert said(amendment(declares=[("data-after-look", "")]), data=data) == (
        "1 cell was changed after the result was known; "
        "outcomes arrived or changed after a look at the result (3 looks in all)."
    )


@pytest.mark.parametrize(
    ("rows", "planned", "sizes"),
    [
        (40, (40, 40), "40 of 200 planned rows"),
        (300, (280, 320), "300 rows, against 200 planned"),
        (210, (280, 320), "from 200 to 280-320 rows"),
    ],
)
def test_a_changed_sample_size(rows, planned, sizes):
    data = DataReport(rows=rows, planned=planned, planned_at_first=(200, 200))
    change = amendment(Amended("changed `title`", False), hypothesis("added"), DESIGN, known=True)
    assert said(change, data=data).endswith(f"; the sample size was changed after the result was known ({sizes}).")
    assert "the sample size was changed after outcomes existed" in said(data=data, verdict="deviated").lower()


def test_a_sample_that_is_not_the_planned_one():
    data = DataReport(rows=40, planned=(200, 200))
    assert said(amendment(DESIGN)) == "The planned sample was changed after outcomes existed."
    declared = amendment(declares=[("sample-differs", "")])
    assert said(declared, data=data) == "The sample has 40 of 200 planned rows."
    assert said(declared) == "A sample that is not of the planned size was analysed or sealed."
    is_open = {"verdict": "incomplete", "findings": (finding("sample-differs", ""),)}
    assert said(data=data, **is_open).endswith("was analysed or sealed; the sample has 40 of 200 planned rows.")
    assert said(**is_open).count("sample") == 1


def test_registered_looks():
    data = DataReport(rows=100, planned=(300, 300), looks=1, registered_looks=1)
    assert said(data=data) == "As registered; it stopped at a registered look, with 100 of 300 planned rows."
    assert said(data=data._replace(rows=300)) == "As registered; 1 registered interim look was taken."


def test_a_verified_study_does_not_hide_its_doubts():
    assert said(data=DataReport(rows=60, seen_before_freeze=59)) == (
        "As registered, but 59 of 60 rows were seen before the freeze."
    )
    related = [RelatedStudy(f"v{n}", "frozen", ("protocol",)) for n in (1, 2)]
    related += [RelatedStudy("t", "withdrawn", ("outcomes", "rows")), RelatedStudy("apart", "sealed")]
    assert said(related=tuple(related)) == (
        "As registered, but 2 other studies share its protocol: v1 (frozen) and v2 (frozen); "
        "study t (withdrawn) shares its outcomes and rows."
    )


def test_a_withdrawn_study():
    withdrawal = event("withdrawal", reason="No funds.\nSorry.")
    assert said(withdrawal, stage="withdrawn", finished=False, outcomes=0) == (
        'The study was withdrawn with no outcome on record ("No funds. Sorry").'
    )
    late = withdrawal._replace(follows_look=True, reason="x" * 500)
    assert said(late, stage="withdrawn") == f'The study was withdrawn after the result was known ("{"x" * 200}…").'


def test_a_script_that_was_changed():
    files = [Amended(f"changed {n}.py", True) for n in range(6)]
    assert said(amendment(*files, known=True), as_registered_files=("r/final/as-registered/e.txt",)) == (
        "After the result was known, the authors changed 0.py, changed 1.py, changed 2.py, changed 3.py and 2 more. "
        "What the script gives as registered is in r/final/as-registered/e.txt."
    )
    several = ("r/final/as-registered/a.png", "r/final/as-registered/b/c.csv")
    assert said(amendment(*files), as_registered_files=several).endswith("is in r/final/as-registered.")


def test_a_blind_study_gives_nothing_away():
    change = amendment(hypothesis("changed"))
    results = (H1._replace(as_registered=NULL, before_corrections=NULL),)
    assert said(change, blinding=BLINDING, results=results) == said(change, blinding=BLINDING)


def test_everything_at_once_in_order_of_gravity():
    declares = [(code, "README") for code in ("not-data", "history-rewritten", "outcome-existed-earlier")]
    result = H1._replace(before_corrections=NULL, sealed_earlier=(SealedEstimate("s-sealed", NULL),))
    text = said(
        amendment(Amended("changed a.py", True), DESIGN, hypothesis("changed"), declares=declares),
        event("withdrawal", reason="Why"),
        verdict="failed",
        stage="withdrawn",
        findings=(finding("tag-missing", ""), finding("report-differs", ""), finding("report-differs", "")),
        data=DataReport(
            40, seen_before_freeze=5, planned=(40, 40), planned_at_first=(200, 200), arrived_after_look=True
        ),
        results=(result,),
        related=(RelatedStudy("v2", "frozen", ("rows",)),),
    )
    expected = [
        "The check failed: the report is not", "a signed tag is not in this copy", "H1 was changed",
        "altered the conclusion", "after a look", "40 of 200 planned rows", "5 of 40 rows were seen", "or may have",
        "an earlier seal", "history was rewritten", "no data in README", "changed a.py", "withdrawn", "v2 (frozen)",
    ]  # fmt: skip
    positions = [text.index(phrase) for phrase in expected]
    assert positions == sorted(positions) and text.count(". ") == 1 and "s registered" not in text


def test_a_deviated_study_never_reads_as_registered():
    assert said(verdict="deviated") == "The study was amended after outcomes existed."


def test_every_finding_has_plain_words():
    assert set(PLAIN_WORDS) == set(get_args(RuleCode))


def test_rounding_never_carries_a_p_value_to_a_threshold():
    assert [p_value(p) for p in (0.05, 0.05004, 0.049996, 0.22554, 0.0)] == [
        "0.05",
        "0.05004",
        "0.049996",
        "0.226",
        "0",
    ]


@pytest.mark.parametrize(
    ("counts", "clause"),
    [
        ({"H1": 160}, "160 of 200 rows have no value for H1"),
        (
            {"H1": 1, "H2": 9, "H3": 9},
            "H2 and H3 each lack a value in 9 of 200 rows; 1 of 200 rows has no value for H1",
        ),
        ({"H1": 1, "H2": 2, "H3": 3, "H4": 4}, "4 results each lack a value in up to 4 of 200 rows"),
    ],
)
def test_rows_without_a_value_are_counted_unless_the_study_is_blind(counts, clause):
    data = DataReport(rows=200, rows_without_value=counts)
    assert said(data=data) == f"As registered; {clause}."
    assert said(data=data, blinding=BLINDING) == "As registered."


@pytest.mark.parametrize(
    ("counts", "clause"),
    [
        ({"rows_unread": 1}, "1 further row with the plan's columns was committed only in files that it does not read"),
        ({"rows_unmerged": 8}, "8 further rows were committed only on branches that were not merged"),
        ({"files_unmerged": 1}, "1 outcome file was committed only on branches that were not merged"),
        ({"rows_identical": 1}, "1 of 71 rows is identical to an earlier row"),
        (
            {"rows_outside": 2},
            "a table that is not an outcome has most of the study's rows, and also "
            "2 rows that the outcomes lack or have with other values",
        ),
        ({"rows_repeated": 11}, "11 of 71 rows repeat the key of another row"),
        (
            {"tables_moved": 2},
            "rows of 2 tables were moved to another folder or file type after collection, "
            "and whether the script still reads them cannot be checked",
        ),
    ],
)
def test_rows_that_the_analysis_may_miss_are_named(counts, clause):
    assert said(data=DataReport(rows=71, **counts)) == f"As registered, but {clause}."
