"""Keeps out of a study the files that a tool will change or delete by itself."""

from __future__ import annotations

from prereg.guards.staged_studies import StagedStudy
from prereg.model.findings import Finding
from prereg.model.litter import is_litter

_HINT = "unstage it with `git rm --cached PATH`, which keeps the file, and add it to .gitignore"


def staged_litter(study: StagedStudy) -> list[Finding]:
    """Return a finding for each such file that would become part of the study.

    One that an event binds already may be restored.
    """
    findings = []
    for path, old, new in study.changes:
        if old or not new or not is_litter(path) or not study.versions:
            continue
        is_bound = any(path in (event.manifest or ()) for event in study.held)
        if study.versions[-1].roles(path) and not is_bound:
            message = f"{path} is a program's own file, and would become part of study {study.id}"
            findings.append(Finding("litter-staged", message, _HINT, path=path))
    return findings
