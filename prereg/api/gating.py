"""Passing the gate from a script, in a whole repository or in a copy without history."""

from __future__ import annotations

import os
from pathlib import Path
from typing import overload

from prereg.api.shared import PathLike, typed_errors
from prereg.api.study import Study
from prereg.checkout import copy_gate
from prereg.model.copy_check import CopyCheck
from prereg.model.results import StudyReport


@overload
def require(id: str | None = None, path: PathLike | None = None) -> StudyReport: ...
@overload
def require(
    id: str | None = None, path: PathLike | None = None, *, expect: str
) -> StudyReport | CopyCheck: ...
@typed_errors()
def require(
    id: str | None = None, path: PathLike | None = None, *, expect: str | None = None
) -> StudyReport | CopyCheck:
    """Pass the gate from a script or a notebook: return the study's report, or raise `Refused`.

    `prereg analyze` runs a script in a copy. There, this checks the repository that was copied.

    `expect` is the fingerprint that the study's last record must have. With it, a shallow clone
    or a folder without `.git` can pass too. Only its frozen files are then checked.
    """
    if path is None and "PREREG_REPO" in os.environ:
        id = id or os.environ.get("PREREG_STUDY")
        path = os.environ["PREREG_REPO"]
    if expect is None:
        return Study(id, path or ".").gate()

    fingerprint = copy_gate.whole_fingerprint(expect)
    copy = copy_gate.copy_around(Path(path or "."))
    if not copy.has_history:
        return copy_gate.gate_copy(copy, id, fingerprint)
    study = Study(id or copy_gate.study_with(copy.root, fingerprint), copy.root)
    report = study.gate()
    if report.latest != fingerprint:
        if all(event.fingerprint != fingerprint for event in report.events):
            raise copy_gate.no_such_record(study.id, fingerprint)
        raise copy_gate.superseded(study.id, report.events[-1].tag)
    return report
