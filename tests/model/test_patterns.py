import random

import pytest
from prereg.model.patterns import Patterns

NAMES = ["a", "ab", "b.csv", "c d", "[x]"]
SEGMENTS = ["a", "ab", "b.csv", "c d", "*", "a*", "*.csv", "?", "[ab]", "[!a]*", "**"]


def test_files_match_as_they_do_for_git(repo):
    """Git's own glob pathspecs are the oracle. Unlike git, a wildcard that matches a folder takes its files too."""
    folders = ["", *(f"{a}/" for a in NAMES[:2]), *(f"{a}/{b}/" for a in NAMES[:2] for b in NAMES[:2])]
    paths = [folder + name for folder in folders for name in NAMES[2:]]
    repo.commit({"README.md": None})
    repo.write(dict.fromkeys(paths, ""))
    repo.git("add", ".")
    chance = random.Random(1)
    for _ in range(150):
        pattern = "/".join(chance.choices(SEGMENTS, k=chance.randint(1, 3)))
        listed = repo.git("ls-files", "--", f":(glob){pattern}", f":(glob){pattern}/**").splitlines()
        patterns = Patterns([pattern])
        assert sorted(filter(patterns.matches, paths)) == sorted(listed), pattern
        for path in listed:
            assert any(path.startswith(prefix) for prefix in patterns.prefixes()), pattern
            assert "/" not in path or patterns.may_hold(path.rpartition("/")[0]), pattern


@pytest.mark.parametrize(
    ("written", "path", "expected"),
    [
        (["results/"], "sub/RESULTS/a.csv", True),
        (["résultats/"], "sub/RE\u0301SULTATS/a.csv", True),
        (["results/"], "sub/results", False),
        (["results"], "sub/results", True),
        (["results/", "!results/pilot*"], "sub/results/pilot2/a.csv", False),
        (["../shared/*.json"], "shared/a.json", True),
        (["./data[1].csv"], "sub/data[1].csv", True),
        (["*.json"], "sub/deep/a.json", False),
        (["."], "sub/deep/a.json", True),
    ],
)
def test_patterns_are_relative_and_ignore_case_and_form(written, path, expected):
    assert Patterns(written, "sub", ignore_case=True).matches(path) is expected


def test_a_pattern_built_to_backtrack_is_matched():
    assert not Patterns(["**/" * 40 + "*a" * 40 + "b"]).matches("a/" * 150 + "a" * 200)
