"""Auditing a repository that never used this tool."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import overload

from prereg import audits, render, review
from prereg.api.shared import PathLike, check_page_options, optional_path, text_list, typed_errors
from prereg.model.audit import Audit, Candidates, Discovery, FoundStudy
from prereg.model.errors import CannotTell


@overload
def audit(
    repo: PathLike = ".",
    *,
    rev: str = "HEAD",
    html: PathLike | None = None,
    anonymous: bool = False,
) -> Discovery: ...


@overload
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
) -> Audit: ...


@typed_errors(CannotTell)
def audit(
    repo: PathLike = ".",
    *,
    protocol: str | Sequence[str] | None = None,
    outcomes: str | Sequence[str] | None = None,
    tag: str | None = None,
    rev: str = "HEAD",
    signers: PathLike | None = None,
    html: PathLike | None = None,
    anonymous: bool = False,
) -> Audit | Discovery:
    """Return the order in which a repository's protocol and outcomes were committed.

    The result is true only if the protocol came first and then stayed as it was. Without
    `protocol` and `outcomes`, every study that can be found is audited.
    """
    check_page_options(html, anonymous)
    source = os.fspath(repo)
    if protocol is None and outcomes is None and tag is None and signers is None:
        return _audit_all(repo, rev, html, anonymous)
    result = audits.audit.audit(
        source,
        text_list(protocol or ()),
        text_list(outcomes or ()),
        tag,
        rev,
        optional_path(signers),
    )
    if html is not None:
        shown = review.anonymity.anonymous_audit(result, source) if anonymous else result
        page = render.page.audit_page(shown, render.page.public_name(repo), anonymous)
        if anonymous:
            page = review.anonymity.without_addresses(page)
        render.page.save(page, Path(html))
    return result


def _audit_all(repo: PathLike, rev: str, html: PathLike | None, anonymous: bool) -> Discovery:
    source = os.fspath(repo)
    result = audits.discovery.discover(source, rev)
    if html is not None:
        shown = result
        if anonymous:
            shown = result._replace(found=tuple(_anonymous(each, source) for each in result.found))
        page = render.discovery_page.discovery_page(shown, render.page.public_name(repo), anonymous)
        if anonymous:
            page = review.anonymity.without_addresses(page)
        render.page.save(page, Path(html))
    return result


def _anonymous(study: FoundStudy, source: str) -> FoundStudy:
    if study.audit is None:
        return study
    return study._replace(audit=review.anonymity.anonymous_audit(study.audit, source))


@typed_errors(CannotTell)
def audit_candidates(repo: PathLike = ".", *, rev: str = "HEAD") -> Candidates:
    """Return the likely protocol files, tags and outcome paths, to give to `audit`."""
    return audits.discovery.discover(os.fspath(repo), rev).candidates
