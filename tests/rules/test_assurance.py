"""Each entry of the assurance, from a report with the best evidence in which one thing is changed."""

from typing import get_args

import pytest
from prereg import Amended, BlindingReport, DataReport, Declaration, EventReport, ResultReport, StudyReport
from prereg.model.allocation import AllocationReport, UnitNote
from prereg.model.beacon import BeaconReport
from prereg.model.collection_runs import RunReport, RunsReport
from prereg.model.findings import KINDS, RuleCode, finding
from prereg.rules.assurance import with_assurance

NOON = "2026-01-01T12:00:00Z"
FREEZE = EventReport("freeze", "s-preregistered", "f", "", NOON, "an authority", "", "")
UNBLIND = FREEZE._replace(event="unblind")
LATE = FREEZE._replace(event="amendment", timing="after-unblinding", weight="substantive")
RECORDING = Amended("changed `collection`", True, "other", "collection")
H1 = ResultReport("H1", "confirmatory", "benefit", 2.1, 0.04, 0.1, 4.1, 40)
BLINDING = BlindingReport("custodians", "", "", "", ("a", "b"), 2, "", ("a", "b"), 0)
BEACON = BeaconReport("chain", 7, NOON, True, True, 0, ())
RUN = RunReport("1", NOON, (), "succeeded", 0, 1)
RUNS = RunsReport((RUN, RUN._replace(state="failed", exit_status=1)), 0, True)
NOTE = UnitNote("p1", "moved", NOON)
ALLOCATION = AllocationReport("simple", 40, (), True, True, ())
BEST = StudyReport(
    "s", "", "sealed", "verified", "f", "f", (), (FREEZE, UNBLIND), "", 9, 1, "c", "2026-01-02T00:00:00Z", 1, BLINDING,
    "", (), (), finished=True, results=(H1,), beacon=BEACON, collection=RUNS, allocation=ALLOCATION, analysed_by="plan",
)  # fmt: skip
PROVED = {"order", "time", "after_freeze", "all_runs", "results"}
NOTHING = dict.fromkeys([*PROVED, "blind"], "no")
UNCHECKED = dict.fromkeys(PROVED, "stated")
EARLY = {"order": "no", "after_freeze": "no"}
DOUBTED = {"order": "stated", "after_freeze": "stated", "all_runs": "stated"}
LOWERS = {
    "outcome-before-freeze": EARLY,
    "outcome-unordered": EARLY,
    "outcome-on-other-branch": EARLY,
    "outcome-existed-earlier": EARLY,
    "order-lost": DOUBTED,
    "outcome-dated-earlier": DOUBTED,
    "history-rewritten": DOUBTED,
    "path-opaque": DOUBTED,
    "run-unrecorded": {"after_freeze": "stated", "all_runs": "no"},
    "too-many-runs": {"all_runs": "stated"},
    "beacon-invalid": {"after_freeze": "stated"},
    "beacon-unchecked": {"after_freeze": "stated"},
    "allocation-differs": {"after_freeze": "stated"},
    "witness-invalid": {"time": "stated", "after_freeze": "stated"},
    "mapping-mismatch": {"after_freeze": "stated", "blind": "no", "results": "no"},
    "release-invalid": {"blind": "no"},
    "blinding-broken": {"blind": "no"},
    "unblinded-before-seal": {"blind": "no"},
    "external-changed": {"after_freeze": "stated", "results": "no"},
    "sealed-content-changed": {"results": "no"},
    "report-differs": {"results": "no"},
    "not-reproduced": {"results": "stated"},
    **dict.fromkeys(["ledger-changed", "signature-invalid", "tag-moved", "object-altered"], NOTHING),
    **dict.fromkeys(["fingerprint-mismatch", "not-frozen"], NOTHING),
    **dict.fromkeys(["tag-missing", "history-shallow", "revision-behind", "format-unknown"], UNCHECKED),
    **dict.fromkeys(["signature-unchecked", "signer-changed", "ledger-forked"], UNCHECKED),
    # These concern the verdict, and none of the entries.
    **{code: {} for code in ["outcome-rewritten", "data-after-look", "sample-differs", "environment-changed"]},
    "protocol-changed": {},
}
LOWERS_IF_DECLARED = {
    "not-data": DOUBTED,
    "ledger-forked": {"after_freeze": "stated", "all_runs": "stated"},
    "sealed-content-changed": {},
}


def lowered(**fields):
    best = with_assurance(BEST).assurance._asdict()
    now = with_assurance(BEST._replace(**fields)).assurance._asdict()
    return {name: level for name, level in now.items() if level != best[name]}


def reason(name, **fields):
    return with_assurance(BEST._replace(**fields)).assurance_reasons[name]


def blinding_with(code):
    return BLINDING._replace(broken=code in ("blinding-broken", "unblinded-before-seal"))


def test_the_best_evidence_proves_all_but_the_blinding():
    assert with_assurance(BEST).assurance._asdict() == {**dict.fromkeys(PROVED, "proved"), "blind": "stated"}
    assert "invented" in reason("after_freeze") and "rival freeze" in reason("after_freeze")
    assert "whoever drew the mapping" in reason("blind")


@pytest.mark.parametrize("code", get_args(RuleCode))
def test_an_open_finding_lowers_what_it_concerns(code):
    assert lowered(findings=(finding(code, ""),), blinding=blinding_with(code)) == LOWERS[code]


@pytest.mark.parametrize("code", ["not-data", *(code for code, kind in KINDS.items() if kind.declarable)])
def test_to_declare_a_finding_proves_nothing(code):
    events = (FREEZE, UNBLIND, LATE._replace(declares=(Declaration(code, "", "", ""),)))
    assert lowered(events=events, blinding=blinding_with(code)) == {**LOWERS, **LOWERS_IF_DECLARED}[code]


@pytest.mark.parametrize(
    "fields",
    [
        {"beacon": None},
        {"beacon": BEACON._replace(is_sound=False)},
        {"beacon": BEACON._replace(witnessed_before=False)},
        {"beacon": BEACON._replace(later_amendments=("s-amendment-1",))},
        {"allocation": None},
        {"allocation": ALLOCATION._replace(is_recomputed=False)},
        {"allocation": ALLOCATION._replace(rows_were_checked=False)},
        {"allocation": ALLOCATION._replace(allocated=1, lost=(NOTE,))},
        {"allocation": ALLOCATION._replace(depends_on_seed=False)},
        {"outcomes": 0, "first_outcome_time": ""},
    ],
)
def test_each_link_is_needed_to_prove_that_the_data_came_later(fields):
    assert lowered(**fields) == {"after_freeze": "stated"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"fingerprint": "", "events": ()}, NOTHING),
        ({"events": (FREEZE._replace(witnessed_by=""), UNBLIND)}, {"time": "stated"}),
        ({"data": DataReport(seen_before_freeze=1)}, {"after_freeze": "no"}),
        ({"stage": "withdrawn"}, {"all_runs": "stated"}),
        ({"events": (FREEZE, UNBLIND, LATE._replace(amended=(RECORDING,)))}, {"all_runs": "stated"}),
        ({"collection": None}, {"all_runs": "no"}),
        ({"collection": RUNS._replace(runs=())}, {"all_runs": "no"}),
        ({"collection": RUNS._replace(is_published=False)}, {"all_runs": "stated"}),
        ({"collection": RUNS._replace(runs=(RUN, RUN._replace(state="killed", exit_status=-9)))}, {}),
        ({"collection": RUNS._replace(runs=(RUN._replace(state="killed", exit_status=None),))}, {"all_runs": "stated"}),
        (
            {"collection": RUNS._replace(runs=(RUN, RUN._replace(state="open", exit_status=None)))},
            {"all_runs": "stated"},
        ),
        ({"data": DataReport(rows_removed=1)}, {"all_runs": "stated"}),
        ({"data": DataReport(rows_unmerged=1)}, {"all_runs": "stated"}),
        ({"blinding": None}, {"blind": "no"}),
        ({"blinding": BLINDING._replace(undone_unblindings=1)}, {"blind": "no"}),
        ({"events": (FREEZE,)}, {"results": "no"}),
        ({"results_are_stated": True}, {"results": "stated"}),
        ({"results": (H1, H1._replace(source="script"))}, {"results": "stated"}),
        ({"results": (H1._replace(source="prepared"),)}, {"results": "stated"}),
        ({"results": (H1, H1._replace(label="reported elsewhere"))}, {"results": "stated"}),
        ({"results": (H1._replace(label="dropped"),), "analysed_by": "authors"}, {"results": "stated"}),
        ({"results": ()}, {"results": "stated"}),
        ({"results": (), "finished": False, "data": DataReport(looks=1)}, {"results": "no"}),
        ({"results": (), "finished": False, "analysed_by": "script"}, {"results": "no"}),
        ({"results": (), "analysed_by": "script", "data": DataReport(looks=1)}, {"results": "stated"}),
    ],
)
def test_weaker_evidence_lowers_one_entry(fields, expected):
    assert lowered(**fields) == expected


def test_a_sentence_says_what_its_entry_does_not_cover():
    assert "amended after outcomes" in reason("order", events=(FREEZE, LATE))
    assert "changed later" in reason("order", findings=(finding("protocol-changed", ""),))
    rewritten = (finding("outcome-rewritten", ""),)
    assert "changed afterwards" in reason("all_runs", findings=rewritten, data=DataReport(cells_changed=1))
    assert reason("time").endswith("by 2026-01-01 12:00 UTC.")
    assert "later than the date of the first outcome" in reason("time", first_outcome_time="2026-01-01T11:00:00Z")
    assert reason("time", first_outcome_time="33658-09-27T01:46:40Z") == reason("time")
    assert "as it was amended" in reason("results", results=(H1._replace(changed=("test",)),))
    assert "script was not run" in reason("results", analysed_by="plan-and-script")
    assert reason(
        "blind",
        blinding=BLINDING._replace(custody="self-held", operator="o", shared_codes=True, unsearched=("a.bin",)),
        allocation=ALLOCATION._replace(kit_lists=1),
        code_breaks=(NOTE, NOTE),
        events=(FREEZE, UNBLIND, LATE),
    ).endswith(
        "at any time, and the operator could open it, and shared codes let anyone compare the groups; also, 1 file "
        "was not searched for labels, coming assignments were written out as a kit list, the code of 1 unit was "
        "broken and 1 amendment was made after the unblinding."
    )
