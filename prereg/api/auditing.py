"""Checking anyone's repository."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.api.shared import PathLike, optional_path, silent, typed_errors

if TYPE_CHECKING:
    from prereg.lifecycle.external import Progress
    from prereg.model.audit import Audit, Candidates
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


@typed_errors()
def audit(
    repo: PathLike = ".",
    *,
    protocol: str | Sequence[str],
    outcomes: str | Sequence[str],
    tag: str | None = None,
    rev: str = "HEAD",
    signers: PathLike | None = None,
) -> Audit:
    """For a repository that never used this tool. True only if the protocol came first and then stayed as it was."""
    from prereg.lifecycle.audit import audit

    return audit(os.fspath(repo), _listed(protocol), _listed(outcomes), tag, rev, optional_path(signers))


@typed_errors()
def audit_candidates(repo: PathLike = ".", *, rev: str = "HEAD") -> Candidates:
    """Likely protocol files, tags and outcome paths, to give to `audit`."""
    from prereg.lifecycle.candidates import candidates

    return candidates(os.fspath(repo), rev)


def _listed(given: str | Sequence[str]) -> list[str]:
    return [os.fspath(one) for one in ([given] if isinstance(given, str | os.PathLike) else given)]
