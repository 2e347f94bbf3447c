"""`export` judges the bundle anew only where it lacks something that the repository has."""

import prereg
import pytest
from prereg.review import export, publishable
from tests.support.hooked import NOTES, on_branch


def test_no_folder_is_searched_and_the_same_evidence_is_judged_once(study_at, tmp_path, monkeypatch):
    repo = study_at("collected")
    audits, searched = [], []
    audited = export.audited
    monkeypatch.setattr(export, "audited", lambda *args: audits.append(args) or audited(*args))
    monkeypatch.setattr(publishable, "secret_in", lambda path, data: searched.append(data))
    prereg.export(tmp_path / "whole", path=repo.path)
    assert len(audits) == 1
    assert repo.read("results/data.csv").encode() in searched
    assert not any(b"100644 data.csv\0" in data for data in searched)

    on_branch(repo, "diary", "main", NOTES)
    prereg.export(tmp_path / "part", path=repo.path)
    assert len(audits) == 3
    assert (tmp_path / "whole/methods.txt").read_text() == (tmp_path / "part/methods.txt").read_text()


def test_a_key_in_the_name_of_a_file_is_not_published(study_at, tmp_path):
    repo = study_at("frozen")
    repo.commit({"AGE-SECRET-KEY-1" + "Q" * 58: "Pasted into the wrong box.\n"})
    with pytest.raises(prereg.Refused, match="holds a private key"):
        prereg.export(tmp_path / "out", path=repo.path)
