"""Writes the git bundle for a deposit: all that bears on a verdict, nothing else, and no secret."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.checkout.uncommitted import some
from prereg.git import bundles
from prereg.git.objects import Objects
from prereg.model.errors import Refused, UsageError
from prereg.model.findings import FETCH_OBJECTS, KINDS
from prereg.model.review import Dossier
from prereg.review.dossier import dossiers
from prereg.review.exported_refs import ExportedRefs, refs_to_export
from prereg.review.publishable import Gaps, require_publishable
from prereg.review.verify import Request, Results, audited

BUNDLE = "study.bundle"


class Deposit(NamedTuple):
    """A deposit that is being put together."""

    folder: Path  # It holds the bundle, and the caller adds the other files.
    dossiers: list[Dossier]  # as the bundle itself shows the studies
    notes: list[str]


@contextmanager
def deposit(source: Path, out: Path, request: Request) -> Iterator[Deposit]:
    """Prepare a deposit in a temporary folder. Its files move to `out` only if all goes well."""
    if out.exists() and not _is_empty_folder(out):
        raise UsageError(f"{out} exists, and is not an empty folder", "give --out a new folder")

    # The bundle holds the history of every study, so each must have its verdict there, whichever
    # of them is shown.
    every_study = request._replace(study=None)
    with tempfile.TemporaryDirectory(prefix="prereg-") as name:
        folder = Path(name)
        with audited(source, every_study) as (objects, here):
            if not _studies_to_show(here, request):
                message = f"there is no frozen study {request.study or 'here'}"
                hint = "`prereg status` shows each study's next step"
                raise Refused(message, hint, code="not-frozen")
            if not all(result.case.history.whole for result in here):
                hint = f"{KINDS['history-shallow'].hint}, or {FETCH_OBJECTS}"
                raise Refused("part of the history is not in this copy", hint)
            refs = refs_to_export(objects, here[0].report.revision, [case for case, _ in here])

        # The revision that was asked for is the bundle's HEAD.
        request = request._replace(rev="HEAD")
        with (
            bundles.selection(objects.repo, refs.included, refs.branch) as selected,
            Objects(selected) as objects,
        ):
            bundled, gaps = _check_contents(objects, here, request)
            bundles.write_bundle(selected, folder / BUNDLE)
            shown = dossiers(objects, _studies_to_show(bundled, request), request)

        yield Deposit(folder, shown, _notes_on(refs, gaps))
        out.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            shutil.move(file, out)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _studies_to_show(results: Results, request: Request) -> Results:
    """Return the results of the studies that are frozen and were asked for."""
    shown = []
    for result in results:
        is_asked_for = request.study is None or request.study == result.report.id
        if is_asked_for and result.report.events:
            shown.append(result)
    return shown


def _check_contents(objects: Objects, here: Results, request: Request) -> tuple[Results, Gaps]:
    """Refuse what must not be published. Return the studies as the bundle will show them."""
    contents = bundles.bundle_contents(objects.repo)
    if contents is None:
        raise Refused("some files of the history were never fetched", FETCH_OBJECTS)
    cases = [result.case for result in here]
    gaps = require_publishable(objects, cases, contents)

    has_every_commit = bundles.commit_count(objects.repo) == cases[0].history.examined
    if has_every_commit and not gaps.has_only_digests:
        return here, gaps  # The same evidence gives the same reports.
    with audited(objects.repo.root, request._replace(study=None)) as (_, bundled):
        _require_same_verdicts(here, bundled)
    return bundled, gaps


def _notes_on(refs: ExportedRefs, gaps: Gaps) -> list[str]:
    branches = ", ".join(_names_under("refs/heads/", refs.included))
    tags = ", ".join(_names_under("refs/tags/", refs.included))
    notes = [
        f"{BUNDLE} holds every version of every file, deleted ones too, and every author's name "
        f"and address, in the history of {branches} and of the tags {tags}"
    ]
    if refs.left_out:
        notes.append(f"left out, since they change no file of a study: {some(refs.left_out)}")
    if gaps.has_only_digests:
        notes.append("external outcomes and files in git LFS are in it only as digests")
    if gaps.too_large:
        notes.append(f"too large to search for keys: {some(gaps.too_large)}")
    return notes


def _names_under(prefix: str, refs: Iterable[str]) -> list[str]:
    return [ref.removeprefix(prefix) for ref in refs if ref.startswith(prefix)]


def _require_same_verdicts(here: Results, bundled: Results) -> None:
    """Refuse a bundle in which a frozen study has another verdict or another last event."""
    bundled_reports = {report.id: report for _, report in bundled}
    for _, report in here:
        if not report.events:
            continue
        copy = bundled_reports.get(report.id)
        if copy and copy.verdict == report.verdict and copy.latest == report.latest:
            continue
        verdict_there = copy.verdict if copy else "absent"
        findings_there = copy.findings if copy else ()
        raise Refused(
            f"study {report.id} is {report.verdict} here, "
            f"but would be {verdict_there} in the bundle",
            "mend the findings, which rest on files that git does not hold, then export again",
            code="export-differs",
            findings=tuple(set(report.findings) ^ set(findings_there)),
        )
