"""Runs `prepare`, and decides what of its tables enters git.

It sees the labels that the analysis sees, so its tables hold true ones only once the mapping is
public. Tables that may hold what was kept out of git, or that identify people, stay out.
"""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path

from prereg import tables
from prereg.checkout.labelling import Labels
from prereg.checkout.personal_files import columns_in_file
from prereg.checkout.recorded_output import PREPARED, WITHHELD
from prereg.checkout.scripts.script import Script, run_script
from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.ledger.manifests import sha256, write_manifest
from prereg.model.errors import AnalysisFailed
from prereg.model.evidence import Evidence
from prereg.model.study_file import StudyFile


def run_prepare(
    repo: Repository, evidence: Evidence, script: Script, labels: Labels
) -> dict[str, bytes]:
    """Return the tables that a study's `prepare` writes, by their path from $PREREG_OUT."""
    if not script.study.prepare:
        return {}
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        run_script(repo, evidence, script, labels, Path(folder), step="prepare")
        return tables_in(Path(folder))


def tables_in(out: Path) -> dict[str, bytes]:
    """Return the content of each table in a folder, by its path from there."""
    written = {}
    for name in worktree.on_disk(out, may_hold=lambda folder: True):
        if (out / name).is_symlink():
            raise AnalysisFailed(f"`prepare` left a link, {name}", "write plain files instead")
        if tables.is_table(name):
            written[name] = (out / name).read_bytes()
    return written


def keep_prepared(
    evidence: Evidence, study: StudyFile, written: Mapping[str, bytes], out: Path
) -> None:
    """Put the prepared tables among a run's output, or only their digests if they must stay out."""
    folder = out / PREPARED
    if written and _must_stay_out(evidence, study, written):
        digests = {name: sha256(data) for name, data in written.items()}
        written = {WITHHELD: write_manifest(digests)}
    for name, data in written.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _must_stay_out(evidence: Evidence, study: StudyFile, written: Mapping[str, bytes]) -> bool:
    if any(version.external for version in evidence.versions):
        return True
    return any(columns_in_file(study, name, data) for name, data in written.items())
