from hypothesis import given, settings
from hypothesis import strategies as st
from prereg.git.diffs import compare, version, words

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
    assert change(b"\n" * 10**6, b"a\n").kind == "not-compared"
