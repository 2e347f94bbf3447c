"""A program that reads a Word file on its input, and writes the text on its output.

A paragraph or a table's row is one line, and a heading begins with "#". Tracked changes and
comments are shown without authors.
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

_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_STYLES = "word/styles.xml"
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
    (r"^\s*(\w+\))\t(#+ )", r"\2\1 "),  # a numbered heading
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
        levels = {}
        if _STYLES in source.namelist():
            levels = _heading_levels(etree.fromstring(source.read(_STYLES), parser))
        for name in source.namelist():
            if name.endswith((".xml", ".rels")):
                root = etree.fromstring(source.read(name), parser)
                _spell_out_revisions(root)
                _mark_headings(root, levels)
                # A text box is stored twice, the second time for old versions of Word.
                etree.strip_elements(root, "{*}Fallback")
                if "r" not in root.nsmap:  # docx2python needs it, even in a file with no links.
                    etree.cleanup_namespaces(root, {"r": _RELATIONSHIPS}, keep_ns_prefixes=["r"])
                target.writestr(name, etree.tostring(root))
    return copy


def _heading_levels(styles: Any) -> dict[str, int]:
    """Return the level of each heading's style, by its id. Word translates ids, but not names."""
    levels = {}
    for name in styles.iterfind("{*}style/{*}name"):
        heading = re.fullmatch(r"[Hh]eading ([1-6])", _attribute(name, "val"))
        if heading:
            levels[_attribute(name.getparent(), "styleId")] = int(heading[1])
    return levels


def _mark_headings(root: Any, levels: dict[str, int]) -> None:
    for style in root.iterfind(".//{*}p/{*}pPr/{*}pStyle"):
        level = levels.get(_attribute(style, "val"))
        text = style.getparent().getparent().find(".//{*}t")
        if level and text is not None:
            text.text = f"{'#' * level} {text.text or ''}"


def _attribute(element: Any, name: str) -> str:
    return str(element.get(f"{{{etree.QName(element).namespace}}}{name}", ""))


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
