import pytest
from prereg.git.commits import new_commit
from prereg.git.repository import Repository


def test_a_path_that_is_not_utf8_passes_through_the_journal(repo, tmp_path):
    name = "caf\udce9.txt"
    try:
        (repo.path / name).write_text("Text.\n")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    repository = Repository(repo.path)
    with new_commit(repository, repository.head()) as commit:
        commit.add_files([name])
        commit.publish(tmp_path / "journal", "record", commit.write("Add a file"))
    assert repository.committed_file("HEAD", name) == b"Text.\n"
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("damaged", [b"", b"\xff\x00\xfe", b'{"verb": "freeze"}'])
def test_a_damaged_journal_is_refused_until_it_is_deleted(study_at, damaged):
    repo = study_at("draft")
    repo.write({".git/prereg/s1.journal": damaged})
    (finding,) = repo.refuses("freeze", finding="environment", code=2)["findings"]
    assert "s1.journal is damaged" in finding["message"]
    assert "delete that file" in finding["hint"]
    repo.write({".git/prereg/s1.journal": None})
    assert repo.json("freeze")["tag"] == "s1-preregistered"
