"""A program that reads a PDF on its input, and writes the text on its output."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Iterator

from pypdf import PageObject, PdfReader

# A long line that breaks off within a sentence. Joined, it does not change when the text reflows.
_WRAPPED = re.compile(r"(?<=[^\n]{40}[^.:?!\s]) ?\n(?=[a-z(])")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def pdf_lines(data: bytes) -> Iterator[str]:
    """Yield the text and the comments of each page, and then the answers in a form."""
    reader = PdfReader(io.BytesIO(data))
    texts = [page.extract_text().strip() for page in reader.pages]
    has_text = any(texts)
    for number, (page, text) in enumerate(zip(reader.pages, texts, strict=True), start=1):
        if text:
            yield _WRAPPED.sub(" ", text).translate(_LIGATURES)
        elif has_text:
            yield f"[page {number} has no text; it may be a scan or a picture]"
        yield from _comments(page)
    for name, field in (reader.get_fields() or {}).items():
        if field.value:
            yield f"[form field {name}: {field.value}]"


def _comments(page: PageObject) -> Iterator[str]:
    for reference in page.annotations or ():
        annotation = reference.get_object()
        if annotation.get("/Contents"):
            yield f"[comment: {annotation['/Contents']}]"


if __name__ == "__main__":
    lines = pdf_lines(sys.stdin.buffer.read())
    sys.stdout.buffer.write("\n".join(lines).encode(errors="replace"))
