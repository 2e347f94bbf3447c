"""The script may pass a commit by itself only if the full check would."""

import random

import prereg
import pytest
from prereg.git.repository import Repository
from prereg.guards.commit_guard import check_commit
from tests.support.hooked import NOTES, blocked, committed, script

PATTERNS = ["results/", "Out/*.csv", "*.json", "**/k*.tsv", "données/", "run[12]/", "a b/x?.txt", "../up/", "i/*.i"]
PATHS = [
    "results/a", "RESULTS/b", "out/A.CSV", "Out/d.csv/inside", "top.JSON", "deep/er/\u212a1.tsv", "deep/k.tsv",
    "donne\u0301es/x", "DONNÉES/y", "run1/z", "a b/x1.txt", "up/u", "i/x.i", "P.md", "report/r", "s.prereg.toml",
    ".prereg/s/runs/1.toml", "notes.txt", "src/code.py", "docs/page.md", "lib/a.c", "Makefile",
]  # fmt: skip
KEY = "AGE-SECRET-KEY-1" + "Q" * 58


def study_file(outcomes):
    return f'protocol = ["P.md"]\noutcomes = ["{outcomes}"]\n'


def passes_quickly(checkout):
    """The script alone, with a full check that always says no."""
    refusing = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "prereg.python", "GIT_CONFIG_VALUE_0": "../refuse"}
    script(checkout.path.with_name("refuse"), "exit 1")
    return checkout.run(".git/hooks/pre-commit", env=refusing, code=None).returncode == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_quick_path_never_passes_what_the_full_check_blocks(repo, seed):
    chance, seen = random.Random(seed), set()
    repo.commit({"one/P.md": "p\n", "two/P.md": "p\n"})
    prereg.install_hooks(repo.path)
    folder = "one"
    for number, pattern in enumerate(PATTERNS[seed::3]):
        repo.write({f"{folder}/s.prereg.toml": study_file(pattern)})
        if number == 2:
            prereg.Study("s", repo.path).freeze()
            repo.git("switch", "--quiet", "--detach", chance.choice(["HEAD", "HEAD^"]))
        for remembered in (False, True):
            if remembered:
                repo.run(".git/hooks/pre-commit")
            for name in PATHS if remembered else chance.sample(PATHS, 6):
                path = name if name.startswith((".prereg", "up/")) else f"{folder}/{name}"
                blob = repo.git("hash-object", "-w", "--stdin", stdin=KEY if chance.random() < 0.1 else "# text\n")
                repo.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
                quick = passes_quickly(repo)
                assert not (quick and check_commit(Repository(repo.path))[0]), (pattern, path)
                seen.add(quick)
                repo.git("read-tree", "HEAD")
    assert seen == {True, False}


@pytest.mark.parametrize("pattern", ["results/", "*.json", "**/*.csv"])
def test_an_ordinary_commit_needs_no_python(repo, pattern):
    repo.write({"P.md": "p\n", "s.prereg.toml": study_file(pattern)})
    prereg.install_hooks(repo.path)
    prereg.Study("s", repo.path).freeze()
    committed(repo, NOTES)
    repo.stage({"src/code.py": "1\n"})
    assert passes_quickly(repo)


def test_a_draft_that_moves_is_noticed(repo):
    repo.write({"one/s.prereg.toml": study_file("results/")})
    prereg.install_hooks(repo.path)
    committed(repo, NOTES)
    (repo.path / "one").rename(repo.path / "two")
    repo.stage({"two/results/a.csv": "1\n"})
    blocked(repo, "outcome-before-freeze")


def test_a_freeze_that_arrives_as_a_tag_is_noticed(study_at):
    study = study_at("frozen")
    tag = study.git("rev-parse", "s1-preregistered")
    study.git("switch", "--quiet", "--orphan", "elsewhere")
    study.git("tag", "--delete", "s1-preregistered")
    study.write({"P.md": "p\n", "other.prereg.toml": study_file("other/")})
    committed(study, NOTES)
    study.git("update-ref", "refs/tags/s1-preregistered", tag)
    study.stage({"results/a.csv": "1\n"})
    blocked(study, "outcome-unordered")
