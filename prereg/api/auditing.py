"""Auditing a repository that never used this tool."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from prereg import audits, render, review
from prereg.api.shared import PathLike, check_page_options, optional_path, text_list, typed_errors
from prereg.model.audit import Audit, Candidates
from prereg.model.errors import CannotTell


@typed_errors(CannotTell)
def audit(
    repo: PathLike = ".",
    *,
    protocol: str | Sequence[str],
    outcomes: str | Sequence[str],
    tag: str | None = None,
    rev: str = "HEAD",
    signers: PathLike | None = None,
    html: PathLike | None = None,
    anonymous: bool = False,
) -> Audit:
    """Return the order in which a repository's protocol and outcomes were committed.

    The result is true only if the protocol came first and then stayed as it was.
    """
    check_page_options(html, anonymous)
    source = os.fspath(repo)
    result = audits.audit.audit(
        source, text_list(protocol), text_list(outcomes), tag, rev, optional_path(signers)
    )
    if html is not None:
        shown = review.anonymity.anonymous_audit(result, source) if anonymous else result
        page = render.page.audit_page(shown, render.page.public_name(repo), anonymous)
        if anonymous:
            page = review.anonymity.without_addresses(page)
        render.page.save(page, Path(html))
    return result


@typed_errors(CannotTell)
def audit_candidates(repo: PathLike = ".", *, rev: str = "HEAD") -> Candidates:
    """Return the likely protocol files, tags and outcome paths, to give to `audit`."""
    return audits.candidates.candidates(os.fspath(repo), rev)
