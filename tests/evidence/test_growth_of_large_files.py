"""Large versions are hashed side by side. The answers must be those of reading each pair whole."""

import json
import random
from itertools import pairwise

import pytest
from prereg.evidence import earlier_forms
from prereg.evidence.growth import compare_content, compare_versions
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.evidence import APPENDED
from tests.scenarios.builder import store

FORMS = {
    "lines": lambda rows: "".join(f"{json.dumps(row)}\n" for row in rows),
    "lines of lists": lambda rows: "".join(f"[{row['id']}]\n" for row in rows),
    "list": lambda rows: json.dumps(rows, indent=1) + "\n",
}


@pytest.fixture(autouse=True)
def every_version_is_large(monkeypatch):
    monkeypatch.setattr(earlier_forms, "_WORTH_A_THREAD", 0)
    monkeypatch.setattr(earlier_forms, "_VERSIONS_AT_ONCE", 8)


def stored(repo, texts):
    return [store(repo.path / ".git", "blob", text.encode()) for text in texts]


@pytest.mark.parametrize("form", FORMS)
def test_edits_that_keep_the_size_are_found_among_appended_rows(repo, form):
    chance = random.Random(form)
    rows, texts = [], []
    for _ in range(120):
        if rows and chance.random() < 0.08:
            chance.choice(rows)["id"] = chance.randrange(100, 1000)
        if chance.random() < 0.04:
            del rows[-2:]
        rows.append({"id": chance.randrange(100, 1000)})
        texts.append(FORMS[form](rows))
    contents = dict(zip(stored(repo, texts), (text.encode() for text in texts), strict=True))
    oids = list(contents)
    merges = [tuple(chance.sample(oids, 2)) for _ in range(30)]
    pairs = [*pairwise(oids), *merges]
    expected = {(old, new): compare_content(contents[old], contents[new]) for old, new in pairs}
    assert 80 < list(expected.values()).count(APPENDED) < len(expected) - 20
    with Objects(Repository(repo.path)) as objects:
        assert compare_versions(objects, pairs, {}) == expected


@pytest.mark.parametrize("form", FORMS)
def test_only_the_last_version_of_a_growing_file_is_read(repo, form, monkeypatch):
    oids = stored(repo, [FORMS[form]([{"id": row} for row in range(rows)]) for rows in range(1, 40)])
    with Objects(Repository(repo.path)) as objects:
        asked, blobs = [], objects.blobs
        monkeypatch.setattr(objects, "blobs", lambda wanted, limit: asked.extend(wanted) or blobs(wanted, limit))
        assert set(compare_versions(objects, list(pairwise(oids)), {}).values()) == {APPENDED}
    assert asked == [oids[-1]]
