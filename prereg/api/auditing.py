"""Checking anyone's repository."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.api.shared import PathLike, optional_path, silent, typed_errors

if TYPE_CHECKING:
    from prereg.lifecycle.external import Progress
    from prereg.model.results import Verification


@typed_errors()
def verify(
    repo: PathLike = ".",
    *,
    study: str | None = None,
    rev: str = "HEAD",
    expect: str | Sequence[str] = (),
    signers: PathLike | None = None,
    tsa_roots: Sequence[PathLike] = (),
    strict: bool = False,
    reproduce: bool = False,
    progress: Progress = silent,
) -> Verification:
    """`repo` is a folder, a bundle or a URL. A study that fails is a result, which is false, and not an error."""
    from prereg.lifecycle.verify import Request, audited, verdict_on

    expected = [expect] if isinstance(expect, str) else expect
    request = Request(study, rev, expected, optional_path(signers), list(map(Path, tsa_roots)), reproduce, progress)
    with audited(os.fspath(repo), request) as (_, results):
        return verdict_on(results, request, strict)
