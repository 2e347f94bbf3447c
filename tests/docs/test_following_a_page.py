"""The tutorials' tests are worth only as much as the reader that follows them."""

import pytest
from tests.support.tutorial import follow, is_shown, prereg_commands

PAGE = """\
```console
$ mkdir study && cd study
$ export WORD=kept
```

Save this as `notes.txt`:

```text
one
```

Add this to the end of `notes.txt`:

```text
two
```

<!-- exit 3 -->
```console
$ cat notes.txt && echo $WORD >&2
one
...
kept
$ exit 3
```

<!-- not run -->
```console
$ prereg witness && prereg push
```

<!-- as reviewer -->
```console
$ echo "[$WORD]" *
[] study
```
"""


def test_a_page_is_followed(me, other, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    readers = follow(page, {"you": me, "reviewer": other("reviewer")}, tmp_path / "desk")
    assert readers["you"].read("notes.txt") == "one\ntwo\n"
    assert prereg_commands(page) == ["prereg witness", "prereg push"]


@pytest.mark.parametrize(("right", "wrong"), [("\nkept", "\nlost"), ("<!-- exit 3 -->", "")])
def test_a_page_that_drifted_fails(me, other, tmp_path, right, wrong):
    page = tmp_path / "page.md"
    page.write_text(PAGE.replace(right, wrong))
    with pytest.raises(AssertionError):
        follow(page, {"you": me, "reviewer": other("reviewer")}, tmp_path / "desk")


def test_digests_and_dates_may_differ_and_results_may_not():
    shown = ["frozen 2026-01-02 as 0123abcd, p = 0.01234567"]
    assert is_shown(shown, "frozen 2027-03-04 as 9876543210, p = 0.01234567\n")
    assert not is_shown(shown, "frozen 2026-01-02 as 0123abcd, p = 0.01234568\n")
    assert not is_shown(shown, f"{shown[0]}\nand more\n")
