"""Chooses and writes the files of a deposit that a reader can open without git."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from prereg.documents import is_document
from prereg.evidence.content import digests_of
from prereg.evidence.texts import bound_objects, bound_versions
from prereg.git.lfs import lfs_content
from prereg.git.objects import Objects
from prereg.model.changes import Version
from prereg.model.deposit import DepositedStudy
from prereg.model.review import Dossier
from prereg.model.study_file import SUFFIX
from prereg.plan import REPORT_JSON, REPORT_MARKDOWN
from prereg.rules.case import Case

_MAX_BYTES = 100_000_000
_PICTURE_SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg", "image/svg+xml": ".svg"}


def loose_files(objects: Objects, case: Case, dossier: Dossier) -> dict[str, dict[str, Version]]:
    """Return the registered protocol without its `inputs`, and the report that the page shows."""
    registrations = list(dossier.protocols.values())
    folders = {"report": _report(objects, case, dossier)}
    if registrations:
        folders["protocol"] = _without_inputs(registrations[-1], dossier)
    if len(registrations) > 1:
        folders["protocol-as-frozen"] = _without_inputs(registrations[0], dossier)
    return folders


def _without_inputs(files: Mapping[str, Version], dossier: Dossier) -> dict[str, Version]:
    return {path: version for path, version in files.items() if path not in dossier.inputs}


def _report(objects: Objects, case: Case, dossier: Dossier) -> dict[str, Version]:
    """Return the report's files, by their paths from the repository's root."""
    study = case.standing.study
    analysis = dossier.analysis
    files = {
        **analysis.outputs,
        **analysis.as_registered,
        **analysis.before_corrections,
        **analysis.by_hand,
    }
    if study and study.plan and not analysis.withheld:
        paths = {f"{study.report}/final/{name}" for name in (REPORT_JSON, REPORT_MARKDOWN)}
        held = {path: entry for path, entry in case.timeline.final_files.items() if path in paths}
        files |= bound_versions(objects, case.evidence, digests_of(objects, case.content, held))
    return files


def originals(
    objects: Objects, case: Case, study: DepositedStudy
) -> Iterator[tuple[str, bytes | None]]:
    """Yield each loose file's place and its bytes. One that is huge or not in git has none."""
    for folder, files in study.files.items():
        digests = {path: version.digest for path, version in files.items()}
        stored_as = bound_objects(objects, case.evidence, digests)
        for path, digest in sorted(digests.items()):
            oids = [stored_as[digest]] if digest in stored_as else []
            found = [data for _, kind, data in objects.read(oids, _MAX_BYTES) if kind == b"blob"]
            is_here = found and not lfs_content(found[0])
            yield _place(folder, path), found[0] if is_here else None


def copies(study: DepositedStudy) -> Iterator[tuple[str, bytes | None]]:
    """Yield each loose file's place and what the page shows of it, which holds no metadata."""
    pictures = study.dossier.analysis.pictures
    for folder, files in study.files.items():
        for path, version in sorted(files.items()):
            place = _place(folder, path)
            shown = [picture for picture in pictures.get(version.digest, ()) if picture.data]
            for number, picture in enumerate(shown, start=1):
                suffix = _PICTURE_SUFFIXES[picture.media_type]
                is_itself = version.text is None and place.endswith(suffix)
                yield place if is_itself else f"{place}.{number}{suffix}", picture.data
            if version.text is not None:
                is_converted = is_document(path) or version.digest in pictures
                yield f"{place}.txt" if is_converted else place, version.text.encode()
            elif not shown:
                yield place, None


def documents(study: DepositedStudy) -> list[str]:
    """Return the Word files, PDFs and notebooks of which `copies` gives only the text."""
    paths: set[str] = set()
    for files in study.files.values():
        paths.update(path for path, file in files.items() if is_document(path) and file.text)
    return sorted(paths, key=lambda path: (not path.lower().endswith(".pdf"), path))


def _place(folder: str, path: str) -> str:
    """Return "report/final/a.csv" for that file, and not "report/report/final/a.csv"."""
    if path.endswith(SUFFIX):  # Otherwise a deposit that is committed would repeat the study.
        path += ".txt"
    return f"{folder}/{path.removeprefix('report/') if folder == 'report' else path}"


def write(folder: Path, files: Iterator[tuple[str, bytes | None]]) -> list[str]:
    """Write the files that have content and a safe, free name. Return the places of the others."""
    left_out = []
    for place, data in files:
        file = folder / place
        if data is None or not _is_safe(place) or file.exists():
            left_out.append(place)
            continue
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        except (FileExistsError, NotADirectoryError):  # A file has the name of its folder.
            left_out.append(place)
    return left_out


def _is_safe(place: str) -> bool:
    """Return False for a path that could lead out of the deposit, or make it a repository."""
    parts = place.lower().split("/")
    return "\\" not in place and ":" not in place and not {"", "..", ".git"}.intersection(parts)
