"""The tree reader against git's own diff, on folders large enough to be read in pieces."""

import random
import subprocess

import pytest
from prereg.git.graph import read_graph, read_history
from prereg.git.objects import ObjectAltered, Objects
from prereg.git.repository import Repository
from prereg.git.trees import snapshots
from prereg.model.errors import Refused


def random_history(repo, chance):
    names = [f"{folder}f{number}" for folder in ("", "big/", "big/deep/", "other/") for number in range(150)]
    stream = ""
    for mark in range(1, 121):
        parents = chance.sample(range(max(1, mark - 6), mark), min(mark - 1, chance.choice([1, 1, 1, 2])))
        stream += f"commit refs/heads/b{mark}\nmark :{mark}\ncommitter a <a@b> {mark} +0000\ndata 0\n"
        stream += "".join(f"{word} :{parent}\n" for word, parent in zip(("from", "merge"), parents, strict=False))
        for name in chance.sample(names, 500 if mark == 1 else chance.choice([0, 1, 1, 2, 30])):
            mode = chance.choice(["100644", "100644", "120000"])
            stream += (
                f"D {name}\n"
                if chance.random() < 0.2
                else f"M {mode} inline {name}\ndata 2\n{chance.randint(10, 14)}\n"
            )
    repo.git("fast-import", "--quiet", stdin=stream)
    return repo.git("for-each-ref", "--format=%(objectname)", "refs/heads/b*").split()


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_changes_are_those_that_git_reports(me, tmp_path, hash_name):
    repo = me.init(tmp_path / "repo", f"--object-format={hash_name}")
    tips = random_history(repo, random.Random(hash_name))

    def watch(path, _=False):
        return path.startswith("big") or (path.endswith("7") and "/" not in path)

    with Objects(Repository(repo.path)) as objects:
        history = read_history(objects, read_graph(objects, tips), watch, set(tips))
    assert (history.examined, history.whole) == (120, True)
    for name, commit in history.commits.items():
        for parent, changes in zip(commit.parents or ["--root"], commit.changes, strict=True):
            rows = [line.split() for line in repo.git("diff-tree", "-r", "--no-commit-id", parent, name).splitlines()]
            expected = {
                (row[5], row[2].strip("0") and row[2], row[3].strip("0") and row[3]) for row in rows if watch(row[5])
            }
            assert {(path, old.oid if old else "", new.oid if new else "") for path, old, new in changes} == expected


def raw_tree(repo, entries):
    data = b"".join(b"%b\0%b" % (label, bytes.fromhex(oid)) for label, oid in entries)
    command = ["git", "hash-object", "-w", "-t", "tree", "--literally", "--stdin"]
    return subprocess.run(command, cwd=repo.path, input=data, capture_output=True, check=True).stdout.decode().strip()


def files_of(repo, tree):
    with Objects(Repository(repo.path)) as objects:
        return snapshots(objects, {"tree": tree}, lambda *_: True)


@pytest.mark.parametrize("labels", [[b"100644 a", b"100644 a"], [b"100644 a/b"], [b"100644 .."], [b"mode a"]])
def test_a_tree_that_checkouts_could_read_in_two_ways_is_refused(repo, labels):
    blobs = [repo.git("hash-object", "-w", "--stdin", stdin=text) for text in "xy"]
    with pytest.raises(ObjectAltered):
        files_of(repo, raw_tree(repo, zip(labels, blobs, strict=False)))


@pytest.mark.parametrize(("width", "depth"), [(1, 210), (10, 12)])
def test_a_bomb_of_folders_is_refused(repo, width, depth):
    tree = repo.git("rev-parse", "HEAD^{tree}")
    for _ in range(depth):
        tree = raw_tree(repo, [(b"40000 d%d" % number, tree) for number in range(width)])
    with pytest.raises(Refused, match="folders"):
        files_of(repo, tree)
