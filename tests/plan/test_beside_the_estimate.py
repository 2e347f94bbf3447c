"""What a report shows beside an estimate, where the plan asks for no comparison."""

import pytest
from prereg.model.errors import StudyFileError
from tests.plan.support import TWO_ARMS, edited, load, results, run

WITH_SITES = edited(TWO_ARMS, "[plan.design]", 'site = "text"\n[plan.design]')
DATA = """participant,arm,score,site
1,control,1,250
2,treatment,4,250
3,control,5,500
4,treatment,2,500
"""


def markdown(text):
    return run(text, DATA)["report.md"].decode()


def test_subgroups_need_no_reversal():
    text = WITH_SITES + 'subgroups = "site"'
    (by_site,) = results(text, DATA)["H1"]["subgroups"]
    assert [level["estimate"] for level in by_site["estimates"]] == [3, -3]
    assert "material_reversal" not in by_site
    assert "- Subgroups by site (250: 3, n = 2; 500: -3, n = 2)\n" in markdown(text)


def test_a_reversal_is_judged_if_the_plan_gives_its_size():
    text = WITH_SITES + 'subgroups = "site"\nreversal = 3'
    assert "500: -3, n = 2): **material reversal**\n" in markdown(text)


def test_a_reversal_needs_subgroups():
    with pytest.raises(StudyFileError, match="reversal` has no effect"):
        load(WITH_SITES + "reversal = 3")


def test_a_lone_mean_has_an_effect_size_only_if_it_is_tested():
    tested = edited(WITH_SITES, "contrast.arm = { treatment = 1, control = -1 }\n", "")
    assert results(tested, DATA)["H1"]["standardized"]["value"] == pytest.approx(3 / (10 / 3) ** 0.5)

    untested = edited(tested, 'test = "t"', 'test = "none"', 'benefit = "positive"', "")
    assert results(untested, DATA)["H1"]["standard_error"] == pytest.approx((10 / 3 / 4) ** 0.5)
    assert "Effect size" not in markdown(untested)
