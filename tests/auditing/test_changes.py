import os
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prereg.git.diffs import compare, version, words
from prereg.git.libgit2 import pygit2
from prereg.model.changes import MAX_TEXT_BYTES

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)


def change(old, new):
    (found,) = compare({"f": version("1", old)}, {"f": version("2", new)})
    return found


@quick
@given(st.lists(st.tuples(st.sampled_from([b"a\n", b"b\n", b"\n"]), st.booleans()), min_size=1))
def test_inserting_lines_is_never_a_rewrite(lines):
    found = change(b"".join(line for line, new in lines if not new), b"".join(line for line, _ in lines))
    assert (found.added, found.removed) == (sum(new for _, new in lines), 0)


@quick
@given(*[st.text("ab 0.\né<", max_size=40)] * 2)
def test_a_word_difference_holds_both_texts(old, new):
    runs = list(words(old, new))
    assert ["".join(text for sign, text in runs if sign != other) for other in "+-"] == [old, new]


def test_a_number_changes_as_a_whole():
    assert list(words("p < 0.05 holds", "p < 0.10 holds")) == [
        (" ", "p < "),
        ("-", "0.05"),
        ("+", "0.10"),
        (" ", " holds"),
    ]


def test_files_as_people_save_them():
    assert change(b"a\nb\n", b"a\r\nb\r\n").kind == "line-endings"
    assert change(b"a", b"a\nb\n")[1:4] == ("addition", 1, 0)
    assert change(b"caf\xe9\n", b"caf\xe8\n").hunks[0].lines == ("-caf\\xe9", "+caf\\xe8")
    assert change(b"\n" * (MAX_TEXT_BYTES + 1), b"a\n").kind == "not-compared"


@pytest.mark.parametrize("length", [40, 400, 16_000])
def test_new_paragraphs_around_blank_lines_are_never_a_rewrite(length):
    """In a long file, libgit2 by itself removes a frequent line that stands among new ones, and adds it again."""
    chance = random.Random(length)
    for _ in range(16_000 // length):
        old = chance.choices(["\n", "---\n", "Text.\n"], [6, 1, 1], k=length)
        new = []
        for line in old:
            if chance.random() < 0.5:
                new += [f"New {chance.random()}\n" for _ in range(chance.randint(1, 12))] + ["\n"] * chance.randint(
                    0, 1
                )
            new.append(line)
        found = change("".join(old).encode(), "".join(new).encode())
        assert (found.kind, found.added, found.removed) == ("addition", len(new) - len(old), 0)


@quick
@given(*[st.lists(st.sampled_from(["a", "b", "", "+", "-c"]), max_size=30)] * 2)
def test_the_hunks_turn_the_new_text_back_into_the_old(old, new):
    found = change(*("".join(f"{line}\n" for line in side).encode() for side in (old, new)))
    restored = list(new)
    for hunk in reversed(found.hunks):
        was, now = ([line[1:] for line in hunk.lines if line[0] != other] for other in "+-")
        place = slice(hunk.line - 1, hunk.line - 1 + len(now))
        assert restored[place] == now
        restored[place] = was
    assert restored == old


def test_a_long_file_is_compared():
    old = b"".join(b"%d\n" % number for number in range(100_000))
    found = change(old, old.replace(b"\n70000\n", b"\nseventy\n"))
    assert found[1:4] == ("rewrite", 1, 1)
    assert found.hunks == ((69_999, (" 69998", " 69999", "-70000", "+seventy", " 70001", " 70002")),)


PLAN = "".join(f"Step {number} of the plan.\n" for number in range(10))


def files(texts):
    return {path: version(text, text.encode()) for path, text in texts.items()}


def summary(before, after):
    return [(one.path, one.kind, one.added, one.removed, one.renamed_from) for one in compare(before, after)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PLAN, ("renamed", 0, 0)),
        (PLAN + "One more.\n", ("addition", 1, 0)),
        (PLAN.replace("Step 3", "Stage 3"), ("rewrite", 1, 1)),
        (PLAN.replace("Step 3", " Step 3"), ("rewrite", 1, 1)),
        (PLAN.replace("\n", "\r\n"), ("line-endings", 0, 0)),
    ],
)
def test_a_renamed_file_keeps_the_kind_of_its_edit(text, expected):
    old, new = "caf\udce9/a.md", "GIT~1/b.md"
    assert summary(files({old: PLAN}), files({new: text})) == [(new, *expected, old)]


def test_unlike_files_are_not_a_rename():
    assert summary(files({"a": PLAN}), files({"b": "Other.\n"})) == [
        ("a", "removed", 0, 10, ""),
        ("b", "new", 1, 0, ""),
    ]


def test_files_without_text_are_matched_by_digest():
    before = {"a1": version("1", None), "a2": version("1", None), "a3": version("2", None)}
    after = {"b1": version("1", None), "b2": version("1", None), "b3": version("3", None)}
    assert summary(before, after) == [
        ("a3", "removed", None, None, ""),
        ("b1", "renamed", 0, 0, "a1"),
        ("b2", "renamed", 0, 0, "a2"),
        ("b3", "new", None, None, ""),
    ]


def test_git_settings_play_no_part(tmp_path):
    levels = [pygit2.enums.ConfigLevel.GLOBAL, pygit2.enums.ConfigLevel.XDG]
    for name in (".gitconfig", "config"):
        (tmp_path / name).write_text("[diff]\nrenames = false\n[unreadable")
    (tmp_path / "attributes").write_text("* binary\n")
    search_path = pygit2.settings.search_path
    saved = {level: search_path[level] for level in levels}
    try:
        for level in levels:
            search_path[level] = str(tmp_path)
        assert summary(files({"a": PLAN}), files({"b": PLAN + "More.\n"})) == [("b", "addition", 1, 0, "a")]
        assert [search_path[level] for level in levels] == [str(tmp_path)] * 2
    finally:
        for level in levels:
            search_path[level] = saved[level]


def test_a_machine_without_tls_roots_can_compare(tmp_path):
    absent = str(tmp_path / "absent")
    code = (
        "import os; from prereg.git.diffs import *;"
        f"(one,) = compare({{'a': Version('1', {PLAN!r})}}, {{'b': Version('2', {PLAN + 'More.'!r})}});"
        "print(one.kind, one.renamed_from, os.environ['SSL_CERT_FILE'])"
    )
    env = os.environ | {"SSL_CERT_FILE": absent, "SSL_CERT_DIR": absent}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == f"addition a {absent}\n"
