"""`analyze` searches an outcome's content once, and that lets no leak through."""

import pytest
from prereg.blinding.leaks import Search
from tests.blinding.support import acting_as, api

pytestmark = pytest.mark.slow


def test_a_clean_outcome_is_searched_once(study_at, monkeypatch):
    repo = study_at("analysed", blinded=True)
    searched = []
    in_content = Search.in_content

    def counted(search, name, stream):
        searched.append(name)
        return in_content(search, name, stream)

    monkeypatch.setattr(Search, "in_content", counted)
    with acting_as(repo.person):
        api(repo).analyze()
    assert searched == ["results/data.csv"]


def test_clean_content_under_a_telling_name_is_refused(study_at):
    repo = study_at("analysed", blinded=True)
    repo.commit({"results/treatment.log": "started\n"})
    repo.refuses("analyze", finding="blinding-leak")
