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
from prereg.model.deposit import DepositedStudy
from prereg.model.errors import CannotTell, UsageError
from prereg.model.results import Step, Verification
from prereg.model.review import Diff, Log

REGISTRATION = "registration.txt"

_CITE_THE_ENTRY = (
    'once the registry gives you an id, add `registry = "ID"` at the top of the study file, and '
    'run `prereg amend -m "Cite the registry"`; that is housekeeping, and no deviation'
)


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
    anonymous: bool = False,
    withhold: str | Sequence[str] = (),
    registration: bool = False,
    tsa_roots: Sequence[PathLike] = (),
    beacon_info: PathLike | Sequence[PathLike] = (),
    progress: Progress = silent,
) -> Step:
    """Fill a new folder with a git bundle, the page, the methods, the protocol and the report.

    `anonymous` makes it a deposit for blind review, which also lacks the names in `withhold`.
    `registration` writes only registration.txt, the text for a public registry.
    """
    if anonymous and registration:
        raise UsageError(
            "a registration cites the fingerprint, so it cannot be anonymous",
            "give either --registration or --anonymous",
        )
    if withhold and not anonymous:
        raise UsageError("only an anonymous deposit can withhold a name", "add --anonymous")
    request = review.verify.Request(
        study=study,
        rev=rev,
        tsa_roots=path_list(tsa_roots),
        beacon_info=path_list(text_list(beacon_info)),
        progress=progress,
    )
    source = Path(path)
    with review.export.new_folder(Path(out)) as folder:
        if registration:
            studies = review.export.registered_studies(source, request)
            is_cited = all(one.dossier.report.registry for one in studies)
            notes = [] if is_cited else [_CITE_THE_ENTRY]
            texts = {REGISTRATION: "\n".join(map(render.registration.registration, studies))}
        elif anonymous:
            further_names = text_list(withhold)
            studies, notes = review.export.anonymous_deposit(source, folder, request, further_names)
            texts = _summaries(studies, render.deposit.later_checks(studies))
        else:
            studies, notes = review.export.deposit(source, folder, request)
            texts = _summaries(studies, later_checks=())
        for name, text in texts.items():
            (folder / name).write_bytes(text.encode())
        names = [file.name for file in sorted(folder.iterdir())]

    reports = [study.dossier.report for study in studies]
    standing = render.statements.standing
    verdicts = ", ".join(f"{report.id} is {standing(report)}" for report in reports)
    where = "" if anonymous or registration else "in the bundle, "
    return Step(
        study=", ".join(report.id for report in reports),
        summary=f"wrote {', '.join(names)} to {out}; {where}{verdicts}",
        files=tuple(names),
        notes=tuple(notes),
    )


def _summaries(studies: Sequence[DepositedStudy], later_checks: Sequence[str]) -> dict[str, str]:
    """Return the page, the deviations and the methods of a deposit, by name."""
    bundle = review.export.BUNDLE
    dossiers = [study.dossier for study in studies]
    verification = Verification(tuple(dossier.report for dossier in dossiers))
    page = render.page.verification_page(verification, dossiers, bundle, False, later_checks)
    return render.deposit.texts(studies, page, bundle)


def event_tags(path: PathLike = ".") -> list[str]:
    """Return the names of the tags that mark the events of any study."""
    tags = []
    for ref in Repository(Path(path)).refs():
        if study_of_tag(ref):
            tags.append(ref.removeprefix("refs/tags/"))
    return tags
