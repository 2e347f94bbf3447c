"""The files that file managers, editors and interpreters leave beside a researcher's own."""

from __future__ import annotations

import re

_LITTER = re.compile(
    r"/(__pycache__|\.ipynb_checkpoints|\.DS_Store|Thumbs\.db|desktop\.ini|\.Rhistory"
    r"|\._[^/]+"  # macOS, on a drive that cannot hold its attributes
    r"|~\$[^/]+|\.~lock\.[^/]+#)/"  # Office and LibreOffice, while a file is open
)


def is_litter(path: str) -> bool:
    """Return True if a path is, or lies inside, something that a tool leaves behind."""
    return bool(_LITTER.search(f"/{path}/"))
