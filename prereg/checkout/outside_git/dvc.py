"""Finds what DVC tracks, and the earlier versions in its cache, without running it."""

from __future__ import annotations

import hashlib
import os
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from prereg.checkout.uncommitted import some
from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.model.errors import Refused
from prereg.model.findings import AMEND
from prereg.model.history import Files
from prereg.model.ledger import Pointer
from prereg.model.study_file import StudyFile

# DVC writes its YAML in one way, in which each output is an item of a list under `outs`.
_OUTS = re.compile(r"^( *)outs: *\n((?:\1[ -].*\n)*)", re.MULTILINE)
_WORKING_FOLDER = re.compile(r"^wdir: *(.+)$", re.MULTILINE)
_PATH = re.compile(r"^[ -]*path: *(.+)$", re.MULTILINE)
_FOLDER_HASH = re.compile(r"md5: *\w+\.dir|\bfiles:")


class Tracked(NamedTuple):
    """A file or a folder whose content DVC keeps."""

    path: str
    is_folder: bool
    listed_in: str  # the .dvc file, or dvc.lock


class Unbound(NamedTuple):
    """The outcomes that DVC tracks and that neither git nor `external` holds."""

    message: str
    hint: str
    may_be_sealed: bool  # the study registered DVC's files alone, and runs no analysis


def unbound_outcomes(repo: Repository, study: StudyFile, committed: Files) -> Unbound | None:
    """Return what to say if DVC tracks outcomes that no seal would bind, or else None."""
    unbound = [data for data in _tracked(repo) if _is_unbound(repo, study, committed, data)]
    if not unbound:
        return None
    patterns = list(study.external.written)
    for data in unbound:
        written = posixpath.relpath(data.path, study.folder or ".")
        patterns.append(written + "/" if data.is_folder else written)
    listed = ", ".join(f'"{pattern}"' for pattern in dict.fromkeys(patterns))

    paths = [data.path for data in unbound]
    is_named = any(_is_named(study, data) for data in unbound)
    has_only_lock = any(not data.listed_in.endswith(".dvc") for data in unbound)
    return Unbound(
        f"DVC tracks {some(paths)}, which `external` does not list, so no seal binds the data",
        f"write `external = [{listed}]` in {study.path}, then run `{AMEND}` and `prereg record`",
        may_be_sealed=not (is_named or has_only_lock or study.has_analysis or study.external),
    )


def refuse_unbound(repo: Repository, study: StudyFile, committed: Files) -> None:
    """Refuse if DVC tracks outcomes that an analysis or a seal would silently go without."""
    unbound = unbound_outcomes(repo, study, committed)
    if unbound and not unbound.may_be_sealed:
        raise Refused(unbound.message, unbound.hint, code="outcomes-uncommitted")


def _is_unbound(repo: Repository, study: StudyFile, committed: Files, data: Tracked) -> bool:
    """Return True if this is, or holds, an outcome that is neither committed nor external."""
    if study.is_external(data.path) or data.path in committed or study.may_change(data.path):
        return False
    if study.is_frozen(data.path) or study.is_report(data.path + "/*"):
        return False
    if not _is_named(study, data) and not _stands_for_outcome(study, committed, data):
        return False
    if not data.is_folder:
        return True
    if not study.external.may_hold(data.path):
        return not any(path.startswith(data.path + "/") for path in committed)
    if not (repo.root / data.path).is_dir():
        return False
    for path in worktree.on_disk(repo.root, lambda _: True, folder=data.path + "/"):
        if study.is_data(path) and not study.is_external(path) and path not in committed:
            return True
    return False


def _is_named(study: StudyFile, data: Tracked) -> bool:
    """Return True if `outcomes` names the data themselves, and not only DVC's file."""
    if not data.is_folder:
        return study.is_data(data.path)
    for patterns in study.outcomes.each():
        if patterns.passes_through(data.path) and not patterns.written[0].endswith(".dvc"):
            return True
    return False


def _stands_for_outcome(study: StudyFile, committed: Files, data: Tracked) -> bool:
    """Return True if DVC's file is an outcome in place of the data.

    A dvc.lock also lists models and other steps on the way, so it counts only if nothing else does.
    """
    if not study.is_data(data.listed_in) or study.outcomes.excludes(data.path):
        return False
    if data.listed_in.endswith(".dvc"):
        return True
    return not study.external and not any(study.analyses(path) for path in committed)


def _tracked(repo: Repository) -> Iterator[Tracked]:
    """Yield each output that a .dvc file or a dvc.lock in the work tree lists."""
    for name in sorted(worktree.visible_files(repo, ":(top)*.dvc", ":(top,glob)**/dvc.lock")):
        if not (repo.root / name).is_file():
            continue
        text = (repo.root / name).read_text("utf-8", "replace") + "\n"
        folder = posixpath.dirname(name)
        working_folder = _WORKING_FOLDER.search(text)
        if working_folder:
            folder = posixpath.join(folder, _unquoted(working_folder[1]))
        for indent, outs in _OUTS.findall(text):
            for item in re.split(rf"(?m)^{indent} {{0,2}}- (?=md5|path|hash)", outs):
                written = _PATH.search(item)
                if written:
                    path = posixpath.normpath(posixpath.join(folder, _unquoted(written[1])))
                    yield Tracked(path, bool(_FOLDER_HASH.search(item)), name)


def _unquoted(text: str) -> str:
    return text.strip().strip("'\"")


def cached_copies(repo: Repository, wanted: Collection[Pointer]) -> dict[str, Path]:
    """Return, by SHA-256, the files in DVC's caches that are these recorded versions."""
    sizes = {pointer.size for pointer in wanted}
    missing = {pointer.sha256 for pointer in wanted}
    copies = {}
    for file in _cached_files(repo):
        if not missing:
            break
        if file.is_file() and file.stat().st_size in sizes:
            with file.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
            if digest in missing:
                missing.remove(digest)
                copies[digest] = file
    return copies


def _cached_files(repo: Repository) -> Iterator[Path]:
    for config in worktree.visible_files(repo, ":(top,glob)**/.dvc/config"):
        for folder, _, names in os.walk(_cache_folder((repo.root / config).parent)):
            for name in names:
                yield Path(folder, name)


def _cache_folder(dvc_folder: Path) -> Path:
    """Return the cache of one DVC project, which `dvc cache dir` may have moved."""
    for config in (dvc_folder / "config.local", dvc_folder / "config"):
        text = config.read_text("utf-8", "replace") if config.is_file() else ""
        moved = re.search(r"^\[cache\][^\[]*?^\s*dir *= *(.+)$", text, re.MULTILINE)
        if moved:
            return dvc_folder / Path(_unquoted(moved[1])).expanduser()
    return dvc_folder / "cache"
