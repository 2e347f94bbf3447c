"""Finds true labels among the files that are staged while a study is blind."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO, NamedTuple

from prereg.blinding.exposing import Examiner
from prereg.blinding.labelled_lines import OTHER_TEXT_BYTES, may_be_a_log
from prereg.blinding.leaks import exclusions
from prereg.checkout.leak_search import leaks_in_outcomes, outcomes_to_search
from prereg.evidence.seen_rows import MAX_SEARCHED_BYTES as MAX_TABLE_BYTES
from prereg.evidence.seen_rows import may_hold_rows, unpacked
from prereg.git.lfs import lfs_content, read_from_lfs
from prereg.git.objects import Objects
from prereg.guards.key_material import MAX_SEARCHED_BYTES
from prereg.guards.objections import KEEP_OUT
from prereg.guards.staged_studies import StagedStudy
from prereg.model.findings import Finding, finding
from prereg.model.history import Change
from prereg.model.study_file import StudyFile, in_ledger
from prereg.rules.blindness import is_spared


class StagedLabels(NamedTuple):
    """What the staged files show of one study's conditions."""

    findings: list[Finding]
    need_the_rules: bool  # a file has labels, and only the outcomes can show whose they are


def in_commit(
    objects: Objects, study: StagedStudy, studies: Sequence[StagedStudy], changes: Sequence[Change]
) -> StagedLabels:
    """Search the staged outcomes, and the staged files that have no role in any study."""
    study_file = study.versions[-1]
    findings = _in_outcomes(objects, study)
    others = [other for other in studies if other is not study and other.versions]
    open_studies = [other.versions[-1] for other in others if not other.is_blind]
    examiner = Examiner(study_file, codes=(), others=open_studies)

    has_labels = False
    strays = _worth_reading(objects, _stray_files(study, others, changes))
    for path, stream in _contents(objects, strays, MAX_TABLE_BYTES):
        name, data = unpacked(path, stream.read())
        if not data:
            continue
        table = examiner.labelled_table(name, data) if may_hold_rows(name) else None
        if not table:
            has_labels = has_labels or bool(examiner.labelled_lines(data))
            continue
        has_labels = True
        if examiner.is_like_raw_data(path, table):
            message = f"{path} has the columns of study {study.id}, with true labels"
            findings.append(finding("blinding-broken", message, path=path, hint=KEEP_OUT))
    return StagedLabels(findings, has_labels)


def _in_outcomes(objects: Objects, study: StagedStudy) -> list[Finding]:
    study_file = study.versions[-1]
    paths = [path for path, entry in study.new_outcomes.items() if not entry.is_link]
    object_of_name = {}
    for name, path in outcomes_to_search(study_file, paths).items():
        object_of_name[name] = study.new_outcomes[path].oid
    return leaks_in_outcomes(study_file, _contents(objects, object_of_name, MAX_SEARCHED_BYTES))


def _stray_files(
    study: StagedStudy, others: Sequence[StagedStudy], changes: Sequence[Change]
) -> dict[str, str]:
    """Return the object of each new file at a path where no study expects one, by that path."""
    other_files: list[StudyFile] = []
    for other in others:
        other_files += other.versions
    listed = exclusions(study.versions[-1], study.versions[-1].folder)
    only_moved = {change.old.oid for change in changes if change.old}

    files = {}
    for path, _, new in changes:
        if not new or new.is_link or new.oid in only_moved:
            continue
        has_role = path in study.new_outcomes or is_spared(path, study.versions, other_files)
        if not has_role and not in_ledger(path) and not listed.matches(path):
            files[path] = new.oid
    return files


def _worth_reading(objects: Objects, object_of_path: Mapping[str, str]) -> dict[str, str]:
    """Return the tables, the logs and the small files among these."""
    sizes = objects.sizes(set(object_of_path.values())) if object_of_path else {}
    chosen = {}
    for path, oid in object_of_path.items():
        is_small = oid in sizes and sizes[oid] <= OTHER_TEXT_BYTES
        if is_small or may_hold_rows(path) or may_be_a_log(path):
            chosen[path] = oid
    return chosen


def _contents(
    objects: Objects, object_of_name: Mapping[str, str], limit: int
) -> Iterator[tuple[str, BinaryIO]]:
    """Yield each name with its content, one at a time. An LFS pointer gives way to its file."""
    blobs = objects.read(list(object_of_name.values()), limit)
    for name, (_, _, data) in zip(object_of_name, blobs, strict=False):
        in_lfs = lfs_content(data)
        content = read_from_lfs(objects.repo, in_lfs) if in_lfs else data
        yield name, io.BytesIO(content or b"")
