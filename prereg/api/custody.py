"""A custodian's part."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from prereg import commands, review
from prereg.api.shared import PathLike, optional_path, path_list, text_list, typed_errors
from prereg.model.results import Step, StudyReport


def _agree(report: StudyReport, sealed: Sequence[str]) -> bool:
    return True


@typed_errors()
def release(
    repo: PathLike,
    *,
    envelope: PathLike,
    identity: PathLike,
    out: PathLike,
    confirm: Callable[[StudyReport, Sequence[str]], bool] = _agree,
    study: str | None = None,
    rev: str = "HEAD",
    expect: Sequence[str] = (),
    signers: PathLike | None = None,
    beacon_info: PathLike | Sequence[PathLike] = (),
) -> Step:
    """Check the seal, and write the custodian's share to `out`.

    `confirm` is shown the study and the sealed paths before anything is written.
    """
    request = review.verify.Request(
        study=study,
        rev=rev,
        expect=expect,
        signers=optional_path(signers),
        beacon_info=path_list(text_list(beacon_info)),
    )
    return commands.release.release(
        os.fspath(repo), request, Path(envelope), Path(identity), Path(out), confirm
    )
