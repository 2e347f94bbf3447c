"""Tells a finding that a commit or a push would add from one that was there before."""

from __future__ import annotations

from collections.abc import Iterable

from prereg.model.findings import Finding, FindingCode
from prereg.rules.case import Case
from prereg.rules.checklist import open_findings


def new_findings(case: Case, earlier: Iterable[Case]) -> list[Finding]:
    """Return the open findings of a case that none of the earlier cases has.

    A guard objects only to these, so that a study with a finding can still be mended.
    """
    known = set()
    for earlier_case in earlier:
        for finding in open_findings(earlier_case):
            known.add(_identity(finding))
    return [finding for finding in open_findings(case) if _identity(finding) not in known]


def _identity(finding: Finding) -> tuple[FindingCode, str, str]:
    """Return the part of a finding that does not depend on which commit is audited."""
    return finding.code, finding.path, finding.content
