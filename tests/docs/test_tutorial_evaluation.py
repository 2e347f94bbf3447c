import pytest
from tests.support.people import needs
from tests.support.tutorial import follow, prereg_commands

PAGE = "docs/tutorial-evaluation.md"


def test_it_takes_at_most_15_commands():
    assert len(prereg_commands(PAGE)) <= 15


@pytest.mark.slow
@needs("inspect")
def test_the_page_leads_to_a_verified_clone(me, other, tmp_path):
    readers = follow(PAGE, {"you": me, "reviewer": other("reviewer")}, tmp_path / "desk")
    assert "The large model is right more often" in readers["reviewer"].read("review.html")
