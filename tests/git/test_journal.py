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
