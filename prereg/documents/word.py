"""A program that reads a Word file on its input, and writes the text on its output.

A paragraph or a table's row is one line. Tracked changes and comments are shown without authors.
"""

from __future__ import annotations

import io
import re
import sys
import zipfile
from collections.abc import Iterator
from typing import Any

from docx2python import docx2python
from docx2python.iterators import iter_paragraphs
from lxml import etree

_Table = list[list[list[str]]]  # rows of cells of paragraphs

_TRACKED = {"ins": "inserted", "moveTo": "inserted", "del": "deleted", "moveFrom": "deleted"}
# How docx2python writes what is not plain text, and how a reader is shown it.
_MARKUP = (
    (r"----(footnote|endnote)(\d+)----", r"[\1 \2]"),
    (r"^(footnote|endnote)(\d+)\)\s*", r"[\1 \2] "),
    (r"----Image alt text---->[^<]*<", ""),
    (r"----(?:media|embeddings)/\S+?----", "[picture]"),
    (r'<a href="([^"]*)">(.*?)</a>', r"\2 (\1)"),
    (r"</?latex>", "$"),
    (r"^(\s*)--\t", r"\1- "),
)


def word_lines(data: bytes) -> Iterator[str]:
    """Yield the headers, the body, the footers, the notes and the comments."""
    with docx2python(_with_revisions_as_text(data), duplicate_merged_cells=False) as document:
        for table in [*document.header, *document.body, *document.footer]:
            yield from _table_lines(table)
        for note in iter_paragraphs([*document.footnotes, *document.endnotes]):
            yield _readable(note)
        for part in document.docx_reader.files_of_type("comments"):
            for comment in part.root_element:
                paragraphs = map(_text_within, comment.iter("{*}p"))
                yield f"[comment: {' '.join(paragraphs)}]"


def _with_revisions_as_text(data: bytes) -> io.BytesIO:
    """Return a copy of the file's XML parts. docx2python would silently accept every change."""
    parser = etree.XMLParser(resolve_entities=False)
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(copy, "w") as target:
        for name in source.namelist():
            if name.endswith((".xml", ".rels")):
                root = etree.fromstring(source.read(name), parser)
                _spell_out_revisions(root)
                # A text box is stored twice, the second time for old versions of Word.
                etree.strip_elements(root, "{*}Fallback")
                target.writestr(name, etree.tostring(root))
    return copy


def _spell_out_revisions(root: Any) -> None:
    """Put tracked changes and struck-out text into brackets, so that neither reads as settled."""
    for name, meaning in _TRACKED.items():
        for change in root.iter(f"{{*}}{name}"):
            _bracket(change, meaning)
    for strike in root.iter("{*}strike", "{*}dstrike"):
        is_switched_off = any(value in ("0", "false", "off") for value in strike.values())
        if not is_switched_off:
            _bracket(strike.getparent().getparent(), "struck out")


def _bracket(element: Any, meaning: str) -> None:
    texts = list(element.iter("{*}t", "{*}delText"))
    for text in texts:
        text.tag = text.tag.replace("delText", "t")
    if texts:
        texts[0].text = f"[{meaning}: {texts[0].text or ''}"
        texts[-1].text = f"{texts[-1].text or ''}]"


def _text_within(element: Any) -> str:
    return "".join(text.text or "" for text in element.iter("{*}t"))


def _table_lines(table: _Table) -> Iterator[str]:
    """Yield a line for each row. Ordinary paragraphs come as a table of one cell."""
    for row in table:
        cells = [[_readable(paragraph) for paragraph in cell] for cell in row]
        if len(cells) == 1:
            yield from cells[0]
        else:
            yield " | ".join(" ".join(cell) for cell in cells)


def _readable(paragraph: str) -> str:
    for pattern, replacement in _MARKUP:
        paragraph = re.sub(pattern, replacement, paragraph)
    return paragraph.rstrip()


if __name__ == "__main__":
    lines = filter(None, word_lines(sys.stdin.buffer.read()))
    sys.stdout.buffer.write("\n".join(lines).encode(errors="replace"))
