"""No symbolic link or submodule stands where it could hide a study's files."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.findings import Finding, finding
from prereg.rules.case import Case


def paths_are_transparent(case: Case) -> Iterator[Finding]:
    """Report each link that could hide outcomes, at any time, or other files, once it is bound."""
    if not case.history.whole:
        return
    evidence = case.evidence
    for name, commit in case.timeline.commits_in_scope():
        for path, entry in commit.introduced():
            if not entry.is_link or case.timeline.is_after_the_end(name):
                continue
            lasted = any(files.get(path) == entry for files in evidence.files.values())
            is_bound = lasted or case.timeline.last_event_in(name) is not None
            if evidence.hides_outcomes(path) or (is_bound and evidence.hides_files(path)):
                message = (
                    f"{path} is a symbolic link or a submodule, "
                    "so what lies behind it cannot be checked"
                )
                yield finding("path-opaque", message, name, path, content=entry.oid)
