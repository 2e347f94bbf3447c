"""Writes a deposit. Its bundle has all that bears on a verdict, nothing else, and no secret."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.checkout.registered_plan import load_plan
from prereg.checkout.uncommitted import some
from prereg.evidence.texts import bound_objects
from prereg.git import bundles
from prereg.git.objects import Objects
from prereg.model.deposit import DepositedStudy
from prereg.model.errors import PreregError, Refused, UsageError
from prereg.model.findings import FETCH_OBJECTS, KINDS
from prereg.plan import Plan
from prereg.review import loose_files
from prereg.review.blind_review import for_blind_review
from prereg.review.dossier import dossiers
from prereg.review.exported_refs import ExportedRefs, refs_to_export
from prereg.review.methods import plan_in_words
from prereg.review.publishable import Gaps, require_publishable
from prereg.review.verify import Request, Results, audited
from prereg.rules.case import Case

BUNDLE = "study.bundle"

_BEFORE_SENDING = (
    "read it before you send it: what a figure shows remains, and so can a name that git does "
    "not know; `--withhold NAME` takes one out",
    "the protocol keeps its wording, which a search finds if the repository is public",
)


class Deposit(NamedTuple):
    """What was put into a deposit's folder so far. The caller adds the page and the summaries."""

    studies: list[DepositedStudy]
    notes: list[str]


@contextmanager
def new_folder(out: Path) -> Iterator[Path]:
    """Give a temporary folder, whose files move to `out` only if all goes well."""
    if out.exists() and not _is_empty_folder(out):
        raise UsageError(f"{out} exists, and is not an empty folder", "give --out a new folder")
    with tempfile.TemporaryDirectory(prefix="prereg-") as name:
        yield Path(name)
        out.mkdir(parents=True, exist_ok=True)
        for file in Path(name).iterdir():
            shutil.move(file, out)


def deposit(source: Path, folder: Path, request: Request) -> Deposit:
    """Write the bundle and the loose files. The studies are as the bundle itself shows them."""
    with _examined(source, request) as (local, here), _selected(local, here) as (objects, refs):
        request = request._replace(rev="HEAD")  # The bundle's HEAD is what was asked for.
        contents = bundles.bundle_contents(objects.repo)
        if contents is None:
            raise Refused("some files of the history were never fetched", FETCH_OBJECTS)
        gaps = require_publishable(objects, [case for case, _ in here], contents)
        bundled = _as_bundled(objects, here, request, gaps.has_only_digests)
        bundles.write_bundle(objects.repo, folder / BUNDLE)

        shown = _studies_to_show(bundled, request)
        studies = _deposited(objects, shown, request)
        notes = _notes_on(refs, gaps)
        for (case, _), study in zip(shown, studies, strict=True):
            files = loose_files.originals(objects, case, study)
            left_out = loose_files.write(_folder_of(study, studies, folder), files)
            if left_out:
                notes.append(f"not written as loose files: {some(left_out)}")
    return Deposit(studies, notes)


def anonymous_deposit(
    source: Path, folder: Path, request: Request, further_names: Sequence[str]
) -> Deposit:
    """Write redacted copies of the loose files, and no bundle.

    The studies are as a bundle would show them, so no text can quote a cell of external data.
    """
    with _examined(source, request) as (local, here), _selected(local, here) as (objects, _):
        request = request._replace(rev="HEAD")
        cases = [case for case, _ in here]
        has_pointers = any(case.content.pointers for case in cases)
        shown = _studies_to_show(_as_bundled(objects, here, request, has_pointers), request)
        named = _deposited(objects, shown, request)
        _require_showable(objects, cases, shown, named)
        studies = for_blind_review(local.repo, cases, named, further_names)
    notes = list(_BEFORE_SENDING)
    for study in studies:
        left_out = loose_files.write(_folder_of(study, studies, folder), loose_files.copies(study))
        if left_out:
            notes.append(f"left out, since they cannot be made anonymous: {some(left_out)}")
        documents = loose_files.documents(study)
        if documents:
            notes.append(
                f"only the text is kept, and no picture, of {some(documents)}; "
                "to keep a figure, add it to the report as PNG"
            )
    return Deposit(studies, notes)


def registered_studies(source: Path, request: Request) -> list[DepositedStudy]:
    """Return the studies as a deposit would have them, and write nothing."""
    with _examined(source, request) as (objects, here):
        shown = _studies_to_show(here, request)
        studies = _deposited(objects, shown, request)
        _require_showable(objects, [case for case, _ in here], shown, studies)
    return studies


@contextmanager
def _selected(local: Objects, here: Results) -> Iterator[tuple[Objects, ExportedRefs]]:
    """Give the repository as a clone of its bundle would have it."""
    refs = refs_to_export(local, here[0].report.revision, [case for case, _ in here])
    with (
        bundles.selection(local.repo, refs.included, refs.branch) as selected,
        Objects(selected) as objects,
    ):
        yield objects, refs


@contextmanager
def _examined(source: Path, request: Request) -> Iterator[tuple[Objects, Results]]:
    """Verify every study, and refuse unless the history is whole and one can be shown."""
    # A bundle holds the history of every study, so each must have its verdict there, whichever
    # of them is shown.
    with audited(source, request._replace(study=None)) as (objects, here):
        if not _studies_to_show(here, request):
            message = f"there is no frozen study {request.study or 'here'}"
            hint = "`prereg status` shows each study's next step"
            raise Refused(message, hint, code="not-frozen")
        if not all(result.case.history.whole for result in here):
            hint = f"{KINDS['history-shallow'].hint}, or {FETCH_OBJECTS}"
            raise Refused("part of the history is not in this copy", hint)
        yield objects, here


def _deposited(objects: Objects, results: Results, request: Request) -> list[DepositedStudy]:
    studies = []
    for (case, _), dossier in zip(results, dossiers(objects, results, request), strict=True):
        files = loose_files.loose_files(objects, case, dossier)
        study = case.standing.study
        plan = plan_in_words(_plan_in_force(case))._replace(command=study.command if study else ())
        studies.append(DepositedStudy(dossier, plan, files))
    return studies


def _plan_in_force(case: Case) -> Plan | None:
    study = case.standing.study
    try:
        return load_plan(study) if study else None
    except PreregError:  # The verdict tells of it.
        return None


def _folder_of(study: DepositedStudy, studies: list[DepositedStudy], deposit: Path) -> Path:
    """Return the folder for a study's loose files. Several studies each get their own."""
    return deposit / "studies" / study.dossier.report.id if len(studies) > 1 else deposit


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


def _require_showable(
    objects: Objects, cases: Sequence[Case], shown: Results, studies: Sequence[DepositedStudy]
) -> None:
    """Refuse if a file that is shown holds a secret or external data. The history may hold any."""
    contents = {}
    for (case, _), study in zip(shown, studies, strict=True):
        dossier = study.dossier
        groups = [
            *study.files.values(),
            *dossier.protocols.values(),
            *dossier.analysis.sealed_earlier.values(),
            dossier.analysis.first_look,
            dossier.current or {},
        ]
        for files in groups:
            digests = {path: version.digest for path, version in files.items()}
            stored_as = bound_objects(objects, case.evidence, digests)
            for path, digest in digests.items():
                if digest in stored_as:
                    contents[stored_as[digest]] = path
        for path, version in dossier.not_data:
            if version.text:
                contents[version.digest] = path
    require_publishable(objects, cases, contents)


def _as_bundled(objects: Objects, here: Results, request: Request, lacks_data: bool) -> Results:
    """Return the studies as the bundle shows them, or refuse if a verdict is another there."""
    has_every_commit = bundles.commit_count(objects.repo) == here[0].case.history.examined
    if has_every_commit and not lacks_data:
        return here  # The same evidence gives the same reports.
    with audited(objects.repo.root, request._replace(study=None)) as (_, bundled):
        _require_same_verdicts(here, bundled)
    return bundled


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
