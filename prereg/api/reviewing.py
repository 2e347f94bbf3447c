"""Checking anyone's study, and showing it to a reader."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from prereg import render, review
from prereg.api.shared import (
    PathLike,
    Progress,
    check_page_options,
    optional_path,
    path_list,
    silent,
    text_list,
    typed_errors,
)
from prereg.evidence.ledgers import study_of_tag
from prereg.git.repository import Repository
from prereg.model.errors import CannotTell
from prereg.model.results import Step, Verification
from prereg.model.review import Diff, Log


@typed_errors(CannotTell)
def verify(
    repo: PathLike = ".",
    *,
    study: str | None = None,
    rev: str = "HEAD",
    expect: str | Sequence[str] = (),
    signers: PathLike | None = None,
    tsa_roots: Sequence[PathLike] = (),
    beacon_info: PathLike | Sequence[PathLike] = (),
    strict: bool = False,
    reproduce: bool = False,
    html: PathLike | None = None,
    anonymous: bool = False,
    progress: Progress = silent,
) -> Verification:
    """Return the verdict on the studies in a folder, in a bundle or at a URL.

    A study that fails gives a result that is false, and not an error.
    """
    check_page_options(html, anonymous)
    source = os.fspath(repo)
    request = review.verify.Request(
        study=study,
        rev=rev,
        expect=text_list(expect),
        signers=optional_path(signers),
        tsa_roots=path_list(tsa_roots),
        beacon_info=path_list(text_list(beacon_info)),
        reproduce=reproduce,
        progress=progress,
    )
    with review.verify.audited(source, request) as (objects, results):
        verification = review.verify.verdict_on(results, request, strict)
        if html is None:
            return verification
        dossiers = review.dossier.dossiers(objects, results, request)
        if anonymous:
            dossiers = [review.anonymity.anonymous(dossier, source) for dossier in dossiers]
        name = render.page.public_name(repo)
        page = render.page.verification_page(verification, dossiers, name, anonymous)
        if anonymous:
            page = review.anonymity.without_addresses(page)
        render.page.save(page, Path(html))
    return verification


@typed_errors(CannotTell)
def log(
    repo: PathLike = ".",
    *,
    study: str | None = None,
    rev: str = "HEAD",
    tsa_roots: Sequence[PathLike] = (),
    beacon_info: PathLike | Sequence[PathLike] = (),
) -> Log:
    """Return the events, the first outcome and the analysis runs of each study, in order.

    The entries of a study come after those of the studies that it follows.
    """
    request = review.verify.Request(
        study=study,
        rev=rev,
        tsa_roots=path_list(tsa_roots),
        beacon_info=path_list(text_list(beacon_info)),
    )
    with review.verify.audited(os.fspath(repo), request) as (objects, results):
        phases = review.log.with_earlier_phases(objects, results, request)
        timelines = tuple(review.log.timelines(phases))
        verification = review.verify.verdict_on(phases, request, strict=False)
    return Log(timelines, verification)


@typed_errors()
def diff(
    old: str | None = None,
    new: str | None = None,
    *,
    study: str | None = None,
    path: PathLike = ".",
) -> Diff:
    """Return what changed from one event to another.

    By default, it compares the registered protocol with the work tree.
    """
    return review.diff.diff(Repository(Path(path)), study, old, new)


@typed_errors()
def export(
    out: PathLike,
    *,
    study: str | None = None,
    path: PathLike = ".",
    rev: str = "HEAD",
    tsa_roots: Sequence[PathLike] = (),
    beacon_info: PathLike | Sequence[PathLike] = (),
    progress: Progress = silent,
) -> Step:
    """Fill a new folder with a git bundle, the page, the deviations and a methods paragraph."""
    request = review.verify.Request(
        study=study,
        rev=rev,
        tsa_roots=path_list(tsa_roots),
        beacon_info=path_list(text_list(beacon_info)),
        progress=progress,
    )
    bundle = review.export.BUNDLE
    with review.export.deposit(Path(path), Path(out), request) as (folder, dossiers, notes):
        reports = tuple(dossier.report for dossier in dossiers)
        verification = Verification(reports)
        page = render.page.verification_page(verification, dossiers, bundle, anonymous=False)
        paragraphs = [render.deposit.methods(dossier, bundle) for dossier in dossiers]
        texts = {
            "review.html": page,
            "deviations.csv": render.deposit.deviations(dossiers),
            "methods.txt": "\n".join(paragraphs),
        }
        for name, text in texts.items():
            (folder / name).write_bytes(text.encode())
    files = (bundle, *texts)
    standing = render.statements.standing
    verdicts = ", ".join(f"{report.id} is {standing(report)}" for report in reports)
    return Step(
        study=", ".join(report.id for report in reports),
        summary=f"wrote {', '.join(files)} to {out}; in the bundle, {verdicts}",
        files=files,
        notes=tuple(notes),
    )


def event_tags(path: PathLike = ".") -> list[str]:
    """Return the names of the tags that mark the events of any study."""
    tags = []
    for ref in Repository(Path(path)).refs():
        if study_of_tag(ref):
            tags.append(ref.removeprefix("refs/tags/"))
    return tags
