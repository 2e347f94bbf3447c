"""What is answered without starting git must be what git would answer."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from prereg.git.commits import new_commit
from prereg.git.graph import read_graph, read_history
from prereg.git.objects import Objects
from prereg.git.repository import Repository

STATES = {
    "on a branch": [],
    "packed": [("pack-refs", "--all")],
    "detached": [("switch", "--detach")],
    "unborn": [("switch", "--orphan", "new")],
    "an unusual name": [("switch", "-c", "é/#1")],
    "a branch that stands for another": [
        ("symbolic-ref", "refs/heads/alias", "refs/heads/main"),
        ("symbolic-ref", "HEAD", "refs/heads/alias"),
    ],
}


@pytest.mark.parametrize("state", STATES)
def test_head_and_branch(repo, state):
    for command in STATES[state]:
        repo.git(*command)
    repository = Repository(repo.path)
    assert repository.head() == repo.git("rev-parse", "--quiet", "--verify", "HEAD", code=None)
    assert repository.branch() == repo.git("symbolic-ref", "--quiet", "HEAD", code=None)


def test_a_linked_work_tree_has_its_own_head(repo, tmp_path):
    first = repo.git("rev-parse", "HEAD")
    assert Repository(repo.path).work_trees() == [repo.path.resolve()]
    repo.git("worktree", "add", "-b", "other", tmp_path / "other")
    repo.commit({})
    linked = Repository(tmp_path / "other")
    assert (linked.branch(), linked.head()) == ("refs/heads/other", first)
    assert len(linked.work_trees()) == len(Repository(repo.path).work_trees()) == 2


def test_a_session_sees_new_commits_and_its_own_settings(repo):
    repository = Repository(repo.path)
    with repository.session():
        assert repository.config("some.Setting") == ""
        repository.set_config("some.Setting", "yes")
        assert repository.config("some.Setting") == "yes"
        for _ in range(2):
            commit = repo.commit({})
            with Objects(repository) as objects:
                assert [oid for oid, _, _ in objects.read([repository.head()])] == [commit]
    repo.git("config", "other.setting", "too")
    assert repository.config("other.setting") == "too"


def test_the_time_of_an_identity_is_not_that_of_the_sessions_start(repo, monkeypatch):
    repository = Repository(repo.path)
    with repository.session():
        _, start = repository.identity()
        monkeypatch.setattr(time, "time", lambda: start + 3600)
        committer, later = repository.identity()
    assert later == int(committer.split()[-2]) == start + 3600


def test_each_thread_has_its_own_session(repo):
    repository = Repository(repo.path)

    def session_of_thread():
        with repository.session() as session:
            return session

    with repository.session() as own, ThreadPoolExecutor(1) as pool:
        assert session_of_thread() is own
        assert pool.submit(session_of_thread).result() is not own


@pytest.mark.parametrize("count", [2, 150])
def test_a_new_commit_holds_what_it_says(repo, tmp_path, count):
    repo.commit({"gone": "1\n", "back": "2\n"})
    repo.write({"from-disk": "3\n"})
    repository = Repository(repo.path)
    with new_commit(repository, repository.head()) as commit:
        commit.remove(["gone", "back", "never-there"])
        commit.add_exact({f"exact/{number}": b"%d\r\n" % number for number in range(count)})
        commit.add_files(["from-disk"])
        commit.add_exact({"back": b"4\n"})
        files = {path: entry.oid for path, entry in commit.files().items()}
        commit.publish(tmp_path / "journal", "record", commit.write("Change files"))
    assert files == repository.files_under("HEAD", ".")
    assert len(files) == count + 3
    assert (repo.read("back"), (repo.path / "exact/1").read_bytes()) == ("4\n", b"1\r\n")
    assert repo.git("status", "--porcelain") == ""


def test_a_folder_whose_names_stay_the_same(repo):
    """Its versions are not parsed. The history is also too long to be read commit by commit."""
    chance = random.Random(1)
    names = [f"{kind}{number}" for kind in ("watched", "other") for number in range(4)]
    stream = ""
    for number in range(150):
        stream += f"commit refs/heads/long\ncommitter a <a@b> {number} +0000\ndata 0\n"
        for name in chance.sample(names, chance.randint(1, 2)):
            mode = chance.choices(["100644", "120000"], [9, 1])[0]
            stream += f"M {mode} inline {name}\ndata 3\n{number:03}\n"
    repo.git("fast-import", "--quiet", stdin=stream)
    with Objects(Repository(repo.path)) as objects:
        graph = read_graph(objects, [repo.git("rev-parse", "long")])
        history = read_history(objects, graph, lambda path, _: path.startswith("watched"), keep=graph)
    found = [(path, new.oid) for commit in history.commits.values() for path, _, new in commit.changes[0]]
    log = repo.git("log", "--reverse", "--raw", "--no-abbrev", "--format=", "long", "--", "watched*")
    assert found == [(line.split()[5], line.split()[3]) for line in log.splitlines() if line]
    assert history.examined == 150
