"""A custodian's part."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.api.shared import PathLike, optional_path, typed_errors

if TYPE_CHECKING:
    from prereg.model.results import Step, StudyReport


@typed_errors()
def release(
    repo: PathLike,
    *,
    envelope: PathLike,
    identity: PathLike,
    out: PathLike,
    confirm: Callable[[StudyReport, Sequence[str]], bool] = lambda report, sealed: True,
    study: str | None = None,
    rev: str = "HEAD",
    expect: Sequence[str] = (),
    signers: PathLike | None = None,
) -> Step:
    """A custodian's command. `confirm` is shown the study and the sealed paths before anything is written."""
    from prereg.commands.release import release
    from prereg.review.verify import Request

    request = Request(study, rev, expect, optional_path(signers))
    return release(os.fspath(repo), request, Path(envelope), Path(identity), Path(out), confirm)
