"""Tells results that were written into a protocol's own file from the plan above them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Iterator

from prereg.git.process import encode
from prereg.model.changes import Version

_HEADING = re.compile(r"^(#{1,6}) +(.*)\n?", re.MULTILINE)
# "Results" and "7. Findings (run 2)" fit, but not "Results that would refute us". A plan has an
# "Outcome" too, so that word needs a date.
_RESULTS_TITLE = re.compile(
    r"[\W\d]*((results?|findings)\s*($|[^\w\s])|(outcome|verdict)\b.*\d{4}-\d\d-\d\d)",
    re.IGNORECASE,
)


def results_titles(version: Version) -> set[str]:
    """Return the titles of the Markdown sections that are headed as results and hold a number."""
    return {title for title, _, body in _results_sections(version.text or "") if _has_number(body)}


def plan_of(version: Version, planned: Collection[str]) -> Version:
    """Return a version without its sections of results, apart from those with a `planned` title."""
    if version.text is None:
        return version
    text = version.text
    for title, heading, body in _results_sections(version.text):
        if title not in planned:
            text = text.replace(heading + body, "", 1)
    text = text.rstrip("\r\n -") + "\n"  # A blank line or a rule often sets the results apart.
    return Version(hashlib.sha256(encode(text)).hexdigest(), text)


def _results_sections(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield the title, the heading's line and the body, with its subsections, of each."""
    headings = list(_HEADING.finditer(text))
    for position, heading in enumerate(headings):
        title = heading[2].strip()
        if _RESULTS_TITLE.match(title):
            level = len(heading[1])
            ends = (later.start() for later in headings[position + 1 :] if len(later[1]) <= level)
            yield title, heading[0], text[heading.end() : next(ends, len(text))]


def _has_number(text: str) -> bool:
    return re.search(r"\d", text) is not None
