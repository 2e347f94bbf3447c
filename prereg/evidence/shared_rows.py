"""Finds the other studies in a repository that have some of a study's rows."""

from __future__ import annotations

from prereg.evidence.seen_rows import find_seen_rows
from prereg.evidence.survey import Survey
from prereg.evidence.table_reader import TableReader
from prereg.model.evidence import MIN_TELLING_BYTES, Evidence
from prereg.model.history import Files
from prereg.model.study_file import StudyFile, is_table
from prereg.tables.rows import Rows

_MOST_BYTES_KEPT = 2**12


class _SharedReader(TableReader):
    """Parses a small table once, though each study of the repository is compared with it."""

    def __init__(self, survey: Survey, study: StudyFile) -> None:
        super().__init__(survey.objects, study)
        self._parsed = survey.small_tables

    def parse(self, data: bytes, path: str) -> Rows | None:
        if len(data) > _MOST_BYTES_KEPT:
            return super().parse(data, path)
        reading = (data, path, tuple(self._expected))
        if reading not in self._parsed:
            self._parsed[reading] = super().parse(data, path)
        return self._parsed[reading]


def sharing_rows(survey: Survey, evidence: Evidence, outcomes: Files) -> frozenset[str]:
    """Return the studies whose data, at the revision, repeat rows or whole files of these."""
    if not evidence.versions or not evidence.others or not outcomes:
        return frozenset()
    reader = _SharedReader(survey, evidence.versions[-1])
    own = {entry.oid for entry in outcomes.values()}
    sharing = set()
    for study in evidence.others:
        theirs = {entry.oid: path for path, entry in survey.data_of_studies.get(study, {}).items()}
        tables = {oid: path for oid, path in theirs.items() if is_table(path)}
        same_sizes = survey.objects.sizes(sorted(own & theirs.keys())).values()
        has_same_file = any(size >= MIN_TELLING_BYTES for size in same_sizes)
        if has_same_file or find_seen_rows(reader, outcomes, tables, is_complete=True).found:
            sharing.add(study)
    return frozenset(sharing)
