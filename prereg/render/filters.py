"""How the page's templates show text, Markdown, differences and numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from markdown_it import MarkdownIt
from markupsafe import Markup

from prereg.git.diffs import words
from prereg.model.changes import Hunk
from prereg.render import statements
from prereg.render.terminal import plain

_PAGE_HEADING_LEVELS = 3
_DEEPEST_HEADING = 6


def visible(value: object) -> object:
    """Return a value as a template prints it: text is made visible, unless it is our own markup."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return _visible_text(value)
    return value


def _visible_text(text: str) -> str:
    """Return the text with escapes for the characters that would hide or reorder some of it."""
    lines = []
    for line in re.split(r"\r?\n", text):
        cells = map(plain, line.split("\t"))
        lines.append("\t".join(cells))
    return "\n".join(lines)


def markdown(source: str) -> Markup:
    """Return Markdown as HTML.

    Links and images stay as their source, so that nothing loads and no address is hidden.
    """
    parser = MarkdownIt("js-default")
    parser.disable(["link", "image", "autolink", "reference", "entity"])
    tokens = parser.parse(_visible_text(source.removeprefix("\ufeff")))
    for token in tokens:
        if token.type.startswith("heading_"):
            # The protocol's headings rank below the page's own.
            level = int(token.tag.removeprefix("h")) + _PAGE_HEADING_LEVELS
            token.tag = f"h{min(level, _DEEPEST_HEADING)}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def marked(hunk: Hunk) -> Iterator[tuple[str, str]]:
    """Yield a hunk as runs of words, each after its sign: "-" removed, "+" added or " " kept."""
    for unchanged, group in groupby(hunk.lines, key=_is_unchanged):
        lines = list(group)
        if unchanged:
            yield " ", _text_of(lines, " ")
        else:
            yield from words(_text_of(lines, "-"), _text_of(lines, "+"))
        yield " ", "\n"


def _is_unchanged(line: str) -> bool:
    return line.startswith(" ")


def _text_of(lines: Iterable[str], sign: str) -> str:
    """Return the lines that have this sign, without it, as one text."""
    return "\n".join(line[1:] for line in lines if line.startswith(sign))


def number(value: float | None) -> str:
    """Return a number with a true minus sign."""
    return statements.number(value).replace("-", "−")
