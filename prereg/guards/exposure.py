"""Finds staged data that must stay out of git. Once it is pushed, it cannot be taken back."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.git import staged
from prereg.git.objects import Objects
from prereg.guards.staged_studies import StagedStudy
from prereg.model.evidence import MIN_TELLING_BYTES
from prereg.model.findings import Finding
from prereg.model.history import Change
from prereg.model.ledger import ledger_path
from prereg.model.study_file import in_ledger


def external_outcomes(study: StagedStudy) -> list[Finding]:
    """Return a finding for each file that is staged at the path of an external outcome or input."""
    findings = []
    for path, _, new in study.changes:
        if new and study.versions and study.versions[-1].is_external_input(path):
            message = f"{path} is an external input, whose bytes stay out of git"
            hint = "unstage it, and add it to .gitignore; `freeze` and `amend` commit its digest"
            findings.append(Finding("external-staged", message, hint, path=path))

    hint = "unstage it, add it to .gitignore, and run `prereg record`"
    for path in study.new_outcomes:
        in_force = study.versions[-1]
        is_dvc_file = path.endswith(".dvc") and in_force.may_change(path)
        if in_force.is_external(path) and not is_dvc_file:
            message = f"{path} is an external outcome, whose bytes stay out of git"
            findings.append(Finding("external-staged", message, hint, path=path))
    return findings


def copies_of_external_outcomes(
    objects: Objects, study: StagedStudy, head: str, changes: Sequence[Change]
) -> list[Finding]:
    """Return a finding for each staged file, at any path, that `prereg record` has recorded."""
    if study.ledger is None or not any(version.external for version in study.versions):
        return []
    path_of_object = {}
    for path, _, new in changes:
        if new and not new.is_link and not in_ledger(path):
            path_of_object[new.oid] = path
    path_of_digest = {}
    for oid, content in objects.digests(path_of_object).items():
        if content.size >= MIN_TELLING_BYTES:
            path_of_digest[content.sha256] = path_of_object[oid]
    if not path_of_digest:
        return []

    pointers = ledger_path(study.id, "external")
    hint = "unstage it, and keep it where git ignores it"
    findings = []
    for digest in staged.found_in(objects.repo, head, pointers, path_of_digest):
        path = path_of_digest[digest]
        message = f"{path} is a copy of an external outcome of study {study.id}"
        findings.append(Finding("external-staged", message, hint, path=path))
    return findings
