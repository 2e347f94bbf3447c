"""Checking anyone's repository."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.api.shared import PathLike, optional_path, silent, typed_errors
from prereg.model.errors import UsageError

if TYPE_CHECKING:
    from prereg.checkout.external import Progress
    from prereg.model.audit import Audit, Candidates
    from prereg.model.results import Step, Verification
    from prereg.model.review import Diff, Log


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
    html: PathLike | None = None,
    anonymous: bool = False,
    progress: Progress = silent,
) -> Verification:
    """`repo` is a folder, a bundle or a URL. A study that fails is a result, which is false, and not an error."""
    from prereg.review.verify import Request, audited, verdict_on

    _require_page(html, anonymous)
    roots = list(map(Path, tsa_roots))
    request = Request(
        study, rev, _listed(expect), optional_path(signers), roots, reproduce, progress
    )
    with audited(os.fspath(repo), request) as (objects, results):
        verification = verdict_on(results, request, strict)
        if html is not None:
            from prereg.render import page
            from prereg.review import anonymity, dossier

            shown = dossier.dossiers(objects, results, request)
            if anonymous:
                shown = [anonymity.anonymous(one, os.fspath(repo)) for one in shown]
            page.save(
                page.verification_page(verification, shown, page.public_name(repo), anonymous),
                Path(html),
            )
    return verification


@typed_errors()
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
    """For a repository that never used this tool. True only if the protocol came first and then stayed as it was."""
    from prereg.audits.audit import audit

    _require_page(html, anonymous)
    result = audit(
        os.fspath(repo), _listed(protocol), _listed(outcomes), tag, rev, optional_path(signers)
    )
    if html is not None:
        from prereg.render import page
        from prereg.review.anonymity import anonymous_audit

        shown = anonymous_audit(result, os.fspath(repo)) if anonymous else result
        page.save(page.audit_page(shown, page.public_name(repo), anonymous), Path(html))
    return result


@typed_errors()
def audit_candidates(repo: PathLike = ".", *, rev: str = "HEAD") -> Candidates:
    """Likely protocol files, tags and outcome paths, to give to `audit`."""
    from prereg.audits.candidates import candidates

    return candidates(os.fspath(repo), rev)


@typed_errors()
def log(
    repo: PathLike = ".",
    *,
    study: str | None = None,
    rev: str = "HEAD",
    tsa_roots: Sequence[PathLike] = (),
) -> Log:
    """The events, first outcome and analysis runs of each study, after those of the studies that it follows."""
    from prereg.model.review import Log
    from prereg.review.log import timelines, with_earlier_phases
    from prereg.review.verify import Request, audited, verdict_on

    request = Request(study, rev, tsa_roots=list(map(Path, tsa_roots)))
    with audited(os.fspath(repo), request) as (objects, results):
        results = with_earlier_phases(objects, results, request)
        return Log(tuple(timelines(results)), verdict_on(results, request, strict=False))


@typed_errors()
def diff(
    old: str | None = None,
    new: str | None = None,
    *,
    study: str | None = None,
    path: PathLike = ".",
) -> Diff:
    """From one event to another. By default, from the registered protocol to the work tree."""
    from prereg.git.repository import Repository
    from prereg.review.diff import diff

    return diff(Repository(Path(path)), study, old, new)


@typed_errors()
def export(
    out: PathLike,
    *,
    study: str | None = None,
    path: PathLike = ".",
    tsa_roots: Sequence[PathLike] = (),
    progress: Progress = silent,
) -> Step:
    """Fills a new folder with a git bundle, the reviewer's page, a table of deviations and a methods paragraph."""
    from prereg.model.results import Step, Verification
    from prereg.render import deposit as render
    from prereg.render.page import verification_page
    from prereg.review.export import BUNDLE, deposit
    from prereg.review.verify import Request

    request = Request(study, tsa_roots=list(map(Path, tsa_roots)), progress=progress)
    with deposit(Path(path), Path(out), request) as (folder, shown, notes):
        verification = Verification(tuple(one.report for one in shown))
        files = {
            "review.html": verification_page(verification, shown, BUNDLE, anonymous=False),
            "deviations.csv": render.deviations(shown),
            "methods.txt": "\n".join(render.methods(one, BUNDLE) for one in shown),
        }
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
    verdicts = ", ".join(f"{one.id} is {one.verdict}" for one in verification.studies)
    summary = f"wrote {', '.join([BUNDLE, *files])} to {out}; in the bundle, {verdicts}"
    return Step(
        ", ".join(one.id for one in verification.studies),
        summary,
        files=(BUNDLE, *files),
        notes=tuple(notes),
    )


def _require_page(html: PathLike | None, anonymous: bool) -> None:
    if anonymous and html is None:
        raise UsageError("--anonymous applies only to the page", "add --html FILE")


def _listed(given: str | Sequence[str]) -> list[str]:
    return [os.fspath(one) for one in ([given] if isinstance(given, str | os.PathLike) else given)]
