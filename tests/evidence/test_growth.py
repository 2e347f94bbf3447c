from itertools import pairwise

import pytest
from prereg.evidence.growth import compare_versions
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.evidence import APPENDED, INTERLEAVED, REWRITTEN, UNKNOWN
from tests.scenarios.builder import sha256, store


def pointer(text):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(text)}\nsize {len(text)}\n"


FETCHED = "a\nb\n", "a\nc\nd\n"
CASES = [
    ("", "a\n", APPENDED),
    ("a\n", "a\nb\n", APPENDED),
    ("a", "a\nb", APPENDED),
    ("a\n", "a\r\nb\r\n", APPENDED),
    ("a,1", "a,15\n", REWRITTEN),
    ("a\nb\n", "a\n", REWRITTEN),
    ("a\nb\n", "b\na\n", REWRITTEN),
    ("a\na\n", "a\nb\n", REWRITTEN),
    ("a\nc\n", "a\nb\nc\n", INTERLEAVED),
    ("[1, 2]", "[\n1,\n2,\n3\n]", APPENDED),
    ('{"r": [{"x": 1}]}', '{"r": [{"x": 1}, {"x": 2}]}', APPENDED),
    ("[1, 2]", "[2, 1, 3]", REWRITTEN),
    ("[1]", "[true, 2]", REWRITTEN),
    ("[1]", '["1", 2]', REWRITTEN),
    ("[0.10000000000000001]", "[0.1, 2]", REWRITTEN),
    ('{"x": 1}', '{"x": 1, "x": 2}', REWRITTEN),
    ('[{"x": [1]}]', '[{"x": [1, 2]}]', REWRITTEN),
    ("[" * 5000, "[" * 4999 + "1", REWRITTEN),
    ("a\nb\n", pointer("a\nb\n"), APPENDED),
    (pointer("a\n"), pointer("a\nb\n"), APPENDED),
    (pointer("a\n"), "a\nb\n", APPENDED),
    (pointer("a\nb\n"), pointer("a\nc\nd\n"), REWRITTEN),
    (pointer("x\ny\n"), pointer("x\n"), REWRITTEN),
    (pointer("x\n"), pointer("x\ny\n"), UNKNOWN),
    (pointer("x\n"), pointer("a\nb\n"), UNKNOWN),
]


def test_how_a_later_version_relates_to_an_earlier_one(repo):
    for text in FETCHED:
        name = sha256(text)
        repo.write({f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": text})
    with Objects(Repository(repo.path)) as objects:
        for old, new, expected in CASES:
            pair = tuple(store(repo.path / ".git", "blob", text.encode()) for text in (old, new))
            assert compare_versions(objects, [pair], {}) == {pair: expected}, (old[:80], new[:80])


@pytest.mark.parametrize("cut", [None, 30])
def test_a_long_line_of_versions(repo, cut):
    texts = ["".join(f"{row}\n" for row in range(cut is not None and n >= cut, n + 1)) for n in range(80)]
    oids = [store(repo.path / ".git", "blob", text.encode()) for text in texts]
    with Objects(Repository(repo.path)) as objects:
        growth = compare_versions(objects, list(pairwise(oids)), {})
    assert [oids.index(new) for (_, new), how in growth.items() if how != APPENDED] == ([cut] if cut else [])
