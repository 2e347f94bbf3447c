"""Takes off the half row that a run leaves when it dies in the middle of a write.

In git it would stop the analysis, or pass for a measurement. In a blinded study it would stop
`mask`, and someone would have to open the true table.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable

from prereg.checkout.collecting.run_copy import RunCopy
from prereg.checkout.collecting.run_folder import RunFolder
from prereg.git.disk import write_durably
from prereg.model.run_files import DELIMITED, JSON_LINES, first_line

_MOST_BYTES = 2**28
_DELIMITER = re.compile(rb"[,;\t|]")


def set_aside_torn_lines(
    folder: RunFolder, copy: RunCopy, run: str, paths: Iterable[str], *, was_killed: bool
) -> list[str]:
    """Move each table's torn last line out of the copy, and return notes that say where to."""
    notes = []
    for path in paths:
        file = copy.root / path
        has_lines = path.lower().endswith(DELIMITED + JSON_LINES)
        if not has_lines or file.is_symlink() or file.stat().st_size > _MOST_BYTES:
            continue
        whole, line_end, last = file.read_bytes().rpartition(b"\n")
        whole += line_end
        found = copy.placed(path)
        is_the_runs_own = not found or len(whole) >= found.size
        if is_the_runs_own and _is_torn(path, whole, last, was_killed=was_killed):
            kept = folder.kept(run) / f"{path}.last-line"
            kept.parent.mkdir(parents=True, exist_ok=True)
            write_durably(kept, last)
            os.truncate(file, len(whole))
            notes.append(f"the run did not finish the last line of {path}, which is kept in {kept}")
    return notes


def _is_torn(path: str, whole: bytes, last: bytes, *, was_killed: bool) -> bool:
    """Return True if what follows a table's whole lines cannot be trusted to be a row."""
    is_wide_text = b"\0" in whole  # In UTF-16, a line does not end with this byte.
    if not whole or not last.strip() or is_wide_text:
        return False
    if path.lower().endswith(JSON_LINES):
        try:
            json.loads(last)
        except ValueError:
            return True
        return False
    if whole.count(b'"') % 2:  # The line is the end of a cell with several.
        return False
    # A program that exits writes all that it has. One that is killed may stop inside a number.
    return was_killed or len(_DELIMITER.findall(last)) < len(_DELIMITER.findall(first_line(whole)))
