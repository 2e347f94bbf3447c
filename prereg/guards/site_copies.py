"""Recognises copies of outcomes on a branch such as gh-pages, which `verify` does not count."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.evidence.gather import gather
from prereg.evidence.survey import Survey
from prereg.git.objects import Objects
from prereg.guards.staged_studies import StagedStudy
from prereg.model.evidence import Trust
from prereg.model.findings import Finding, finding
from prereg.rules.novelty import objects_to_seek
from prereg.rules.timeline import Timeline


def _contents_in_order(objects: Objects, refs: Mapping[str, str], study: str) -> frozenset[str]:
    """Return the object of each outcome that comes after the study's freeze, on any ref."""
    survey = Survey(objects, refs, revision="", only=[study])
    return objects_to_seek(Timeline(gather(survey, study, Trust())))


def outcomes_that_are_no_copies(
    objects: Objects, refs: Mapping[str, str], study: StagedStudy
) -> list[Finding]:
    """Return a finding for each staged outcome whose content never came after the freeze."""
    if not study.new_outcomes:
        return []
    in_order = _contents_in_order(objects, refs, study.id)
    hint = "commit it on the study's branch first; if it holds no data, give it another path"
    findings = []
    for path, entry in study.new_outcomes.items():
        if entry.oid not in in_order:
            message = (
                f"{path} is an outcome of study {study.id}, and neither follows its freeze "
                "nor is a copy of an outcome that does"
            )
            findings.append(finding("outcome-unordered", message, path=path, hint=hint))
    return findings
