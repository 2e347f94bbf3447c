"""What the headline says of a look after which the data changed."""

from prereg import DataReport, Estimate, LookEstimate, LookOutput
from tests.render.test_headline import H1, NULL, said

LOOK = LookEstimate(run=1, rows=60, is_first=True, is_stated=False, result=NULL)
DATA = DataReport(first_look=LookOutput(1, "a" * 40, "report/final/"))


def ending(look, **fields):
    return said(results=(H1._replace(first_look=look, **fields),), data=DATA).partition(". ")[2]


def test_the_look_is_named_with_its_size_and_its_source():
    assert ending(LOOK) == "At the first look (60 rows) p = 0.08; as reported p = 0.04."
    later = LOOK._replace(run=3, is_first=False, is_stated=True)
    assert ending(later).startswith("At the look in analysis run 3 (60 rows, the authors' word) p = 0.08;")
    lost = LOOK._replace(rows=0, result=Estimate("unknown"))
    assert ending(lost) == "At the first look it is unknown; as reported p = 0.04."


def test_versions_that_agree_share_their_numbers():
    assert ending(LOOK, before_corrections=NULL) == (
        "At the first look (60 rows) and before corrections p = 0.08; as reported p = 0.04."
    )


def test_without_numbers_the_headline_says_where_the_output_is():
    assert "and is in report/final/ at commit aaaaaaa" in said(data=DATA)
    anonymous = DataReport(first_look=LookOutput(1, "", ""))
    assert said(data=anonymous).endswith("is in the report at that run's commit.")


def test_until_the_new_data_are_analysed_the_look_stands_alone():
    def alone(*names):
        output = DATA.first_look._replace(results=dict.fromkeys(names, LOOK))
        return said(data=DataReport(first_look=output)).partition(". ")[2]

    assert alone("H1") == "At the first look (60 rows) p = 0.08 (null, estimate 2.1)."
    several = alone("H1", "H2", "H3", "H4")
    assert several.startswith("For H1, at the first look (60 rows) p = 0.08")
    assert several.endswith("; that look showed 1 more.")
