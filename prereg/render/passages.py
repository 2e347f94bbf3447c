"""Finds the passage of a protocol that states its hypotheses."""

from __future__ import annotations

import re
from collections.abc import Iterator

_MARKDOWN = (".md", ".rmd", ".qmd", ".ipynb")
_PLAIN = (".txt", ".rst", ".docx", ".pdf")

_LABEL = r"[\W_]{0,8}(?:H\d+[a-z]?|Hypothesis \d+)[*_]*[:.)]"
_MARKDOWN_PARAGRAPH = re.compile(rf"(?im)^{_LABEL}.*(?:\n(?!{_LABEL})\w.*)*")
# A section ends at the next heading that does not rank below its own.
_MARKDOWN_SECTION = re.compile(
    r"(?ims)^(#{1,6}) [^\n]{0,30}hypothes[^\n]{0,30}\n(.*?)(?=^(?!\1#)#+ |\Z)"
)
_LABELLED_LINE = re.compile(rf"(?i){_LABEL}")
# An unmarked heading is a few words with no full stop, or the numbered question of a form.
_PLAIN_HEADING = re.compile(r"(?:[\d.)]+\s+)?[A-Z][^.:|]{0,40}:?|\d+[.)]\s.*\?")
_MARKED_HEADING = re.compile(r"#{1,6} ([^|]+)")
_SENTENCE_END = re.compile(r"[.?!][\"'”)\]]*$")


def is_markdown(path: str) -> bool:
    """Return True if the file's text is Markdown, as a notebook's is."""
    return path.lower().endswith(_MARKDOWN)


def is_prose(path: str) -> bool:
    """Return True if the file is written for people, and is no program or table."""
    return path.lower().endswith(_MARKDOWN + _PLAIN)


def on_hypotheses(path: str, text: str) -> str:
    """Return the sections whose headings name hypotheses, or else the paragraphs like "H1: ..."."""
    if not is_prose(path):
        return ""
    # The text of a Word file marks its styled headings as Markdown does.
    sections = [body for _, body in _MARKDOWN_SECTION.findall(text)]
    if sections or is_markdown(path):
        return "\n\n".join(sections or _MARKDOWN_PARAGRAPH.findall(text)).strip()
    lines = [line.strip() for line in text.splitlines() if re.search(r"\w", line)]
    return "\n".join(_plain_passages(lines))


def marked_heading(line: str) -> str:
    """Return the words of a line such as "## Design", or "" if it is no such heading."""
    match = _MARKED_HEADING.fullmatch(line)
    return match[1] if match else ""


def _plain_passages(lines: list[str]) -> Iterator[str]:
    """Yield the lines under a heading that names hypotheses, and each hypothesis with a label."""
    in_section = False
    section_is_empty = False  # Its first line counts, even if that looks like a heading.
    in_sentence = False  # A PDF breaks its lines within sentences.
    for line in lines:
        has_label = bool(_LABELLED_LINE.match(line))
        is_heading = not has_label and (marked_heading(line) or _PLAIN_HEADING.fullmatch(line))
        if is_heading and not section_is_empty:
            in_section = "hypothes" in line.lower()
            section_is_empty = in_section
            in_sentence = False
        elif in_section or has_label or in_sentence:
            yield line
            section_is_empty = False
            in_sentence = not _SENTENCE_END.search(line)
