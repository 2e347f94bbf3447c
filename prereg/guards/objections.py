"""What a guard answers."""

from __future__ import annotations

from typing import NamedTuple

from prereg.model.findings import Finding

KEEP_OUT = (
    "unstage it with `git rm --cached PATH`, which keeps the file, and commit only what "
    "`prereg mask` makes of it; if these are not the study's data, list them in `leak_exclude` "
    "under [blinding], and run `prereg amend` before you commit them"
)


class Objections(NamedTuple):
    """What a guard has against a commit or a push."""

    blocking: list[Finding]
    warnings: list[str]


def as_warning(finding: Finding) -> str:
    """Return a finding and its hint as one line."""
    return f"{finding.message}; {finding.hint}"
