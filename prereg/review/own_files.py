"""Finds the files that the authors put in the report themselves."""

from __future__ import annotations

import posixpath
from itertools import takewhile

from prereg.evidence.content import digests_of
from prereg.evidence.texts import bound_versions
from prereg.git.objects import Objects
from prereg.model.ledger import UNBLIND
from prereg.model.review import Analysis
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case


def with_own_files(objects: Objects, case: Case, study: StudyFile, analysis: Analysis) -> Analysis:
    """Return the analysis with the report's files that no recorded analysis wrote.

    A file from before the unblinding is only named, since its numbers rest on dummy labels.
    """
    written: set[str] = set()
    for receipt in case.evidence.receipts.values():
        written.update(receipt.outputs)
    files = {}
    for path, entry in case.timeline.final_files.items():
        if _may_be_own(study, path) and path not in written and not entry.is_link:
            files[path] = entry
    if not files:
        return analysis

    blind = _blind_digests(case) if study.blinding else set()
    digests = digests_of(objects, case.content, files)
    shown = {path: digest for path, digest in digests.items() if digest not in blind}
    return analysis._replace(
        by_hand=bound_versions(objects, case.evidence, shown),
        made_blind=tuple(sorted(digests.keys() - shown.keys())),
    )


def _may_be_own(study: StudyFile, path: str) -> bool:
    """Return False for a hidden file, and for a blind run's, even that of another study."""
    if not study.is_report(path) or posixpath.basename(path).startswith("."):
        return False
    return "/blinded/" not in path.removeprefix(study.report)


def _blind_digests(case: Case) -> set[str]:
    """Return what a run on dummy labels wrote, and what was sealed before the unblinding."""
    digests: set[str] = set()
    for receipt in case.evidence.receipts.values():
        if receipt.labels == "dummy":
            digests.update(receipt.outputs.values())
    for event in takewhile(lambda event: event.kind != UNBLIND, case.timeline.events):
        digests.update((event.manifest or {}).values())
    return digests
