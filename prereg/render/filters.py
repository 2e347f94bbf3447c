"""How the page's templates show text, Markdown, differences and numbers."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from prereg.git.diffs import words
from prereg.model.changes import Hunk
from prereg.model.exhibits import Picture
from prereg.render import statements
from prereg.render.terminal import plain

_PAGE_HEADING_LEVELS = 3
_DEEPEST_HEADING = 6
_FRONT_MATTER = re.compile(r"(?s)\A---\n\w[\w-]*:.*?\n---$", re.MULTILINE)
_QUOTED_KEY = re.compile(r"`([\w.]+)`")
_SHORT_HEADLINE = 200
# The versions of one result, which a headline also parts with semicolons, stay on one line.
_END_OF_CLAUSE = re.compile(r"(?<=;) (?!as |before corrections)|(?<=\.) (?=[A-Z])")
_COMMA_OUTSIDE_INTERVAL = re.compile(r"(?<=,) (?![^\[]*\])")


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
    source = _visible_text(source.removeprefix("\ufeff"))
    # The settings at the top of an R Markdown file would otherwise read as one heading.
    source = _FRONT_MATTER.sub(lambda settings: textwrap.indent(settings[0], "    "), source)
    tokens = parser.parse(source)
    for token in tokens:
        if token.type.startswith("heading_"):
            # The protocol's headings rank below the page's own.
            level = int(token.tag.removeprefix("h")) + _PAGE_HEADING_LEVELS
            token.tag = f"h{min(level, _DEEPEST_HEADING)}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def keys_as_code(sentence: str) -> Markup:
    """Return a sentence as HTML, in which a key such as `design` is set as code."""
    escaped = str(escape(_visible_text(sentence)))
    return Markup(_QUOTED_KEY.sub(r"<code>\1</code>", escaped))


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


def clauses(headline: str) -> list[str]:
    """Return a long headline in parts that each get a line, and a short one whole."""
    return _END_OF_CLAUSE.split(headline) if len(headline) > _SHORT_HEADLINE else [headline]


def phrases(numbers: str) -> list[str]:
    """Return a result's numbers in parts, such as "n = 40", that no line break should divide."""
    return _COMMA_OUTSIDE_INTERVAL.split(numbers)


def address(picture: Picture) -> Markup:
    """Return a picture's address. It holds no text of the authors', so nothing needs an escape."""
    return Markup(picture.address)


def number(value: float | None) -> str:
    """Return a number with a true minus sign."""
    return statements.number(value).replace("-", "−")
