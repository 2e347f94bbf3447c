"""Takes the text out of Word files, PDFs and notebooks, for a person to read.

No change is judged by this text, since it leaves out pictures and layout. The files can come from
a stranger, so each is read by a process of its own, which is ended if it takes too much.
"""

from __future__ import annotations

import functools
import posixpath
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prereg.model.changes import MAX_TEXT_BYTES

MAX_DOCUMENT_BYTES = 2**25

_MAX_SECONDS = 30
_MAX_MEMORY_BYTES = 2**29
_POLL_SECONDS = 0.02


class _Format(NamedTuple):
    name: str
    reader: str  # a program in this folder, from the file's bytes to its text


_FORMATS = {
    ".docx": _Format("Word file", "word.py"),
    ".pdf": _Format("PDF", "pdf.py"),
    ".ipynb": _Format("notebook", "notebook.py"),
}


class Extract(NamedTuple):
    """The text of a document, if it has one."""

    text: str | None
    remark: str  # where the text comes from, or why there is none


def is_document(path: str) -> bool:
    """Return True if the name is that of a Word file, a PDF or a notebook."""
    return _suffix(path) in _FORMATS


def document_text(path: str, data: bytes) -> Extract:
    """Return the text of a document. A damaged or huge one has none, and raises no error."""
    return _extract(_FORMATS[_suffix(path)], data)


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


@functools.lru_cache(maxsize=8)  # Each amendment binds the unchanged documents again.
def _extract(kind: _Format, data: bytes) -> Extract:
    too_large = Extract(None, f"this {kind.name} is too large to show as text")
    if len(data) > MAX_DOCUMENT_BYTES:
        return too_large

    # Without -P, Python would import from the program's folder before the libraries.
    command = [sys.executable, "-P", str(Path(__file__).with_name(kind.reader))]
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
        source.write(data)
        source.seek(0)
        reader = subprocess.Popen(command, stdin=source, stdout=output, stderr=subprocess.DEVNULL)
        try:
            has_finished = _ends_within_limits(reader)
        finally:
            reader.kill()
            reader.wait()
        output.seek(0)
        written = output.read(MAX_TEXT_BYTES + 1)

    if not has_finished or len(written) > MAX_TEXT_BYTES:
        return too_large
    if reader.returncode:
        return Extract(None, f"this {kind.name} could not be read; it may be damaged or locked")
    text = written.decode(errors="replace").replace("\0", "").strip()
    if not text:
        return Extract(None, f"this {kind.name} has no text; it may be a scan or a picture")
    return Extract(f"{text}\n", f"the text of this {kind.name}, without its pictures and layout")


def _ends_within_limits(reader: subprocess.Popen[bytes]) -> bool:
    """Wait for a process, and return False as soon as it has taken too much time or memory."""
    import psutil  # slow to load

    deadline = time.monotonic() + _MAX_SECONDS
    while reader.poll() is None:
        if time.monotonic() > deadline:
            return False
        with suppress(psutil.Error):  # It has just ended.
            process = psutil.Process(reader.pid)
            # On Windows, a virtual environment's Python only starts the real one.
            family = [process, *process.children()]
            if sum(member.memory_info().rss for member in family) > _MAX_MEMORY_BYTES:
                return False
        time.sleep(_POLL_SECONDS)
    return True
