"""What a run needs when it is a block of Python, which prereg does not start itself."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from prereg.checkout.collecting.run_copy import RunCopy
from prereg.checkout.collecting.run_folder import RunFolder, runs_here
from prereg.checkout.quick_gate import Pass
from prereg.checkout.scripts.script_environment import Environment
from prereg.checkout.uncommitted import pathspecs, some
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.model.errors import Refused
from prereg.model.findings import AMEND
from prereg.model.study_file import StudyFile

_INSTALLED = {"site-packages", "dist-packages"}


def refuse_unfrozen_code(root: Path, passed: Pass, environment: Environment) -> None:
    """Refuse if this process has loaded a file of the repository that is not on record."""
    prefixes = [Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()]
    installed = [prefix for prefix in prefixes if root in prefix.parents]
    unfrozen = set()
    for module in list(sys.modules.values()):
        name = getattr(module, "__dict__", {}).get("__file__")
        file = Path(os.path.realpath(name)) if isinstance(name, str) else None
        if not file or not file.is_relative_to(root) or not file.is_file():
            continue
        if _INSTALLED.intersection(file.parts) or any(map(file.is_relative_to, installed)):
            continue
        path = file.relative_to(root).as_posix()
        if path not in passed.note.frozen and path not in environment.committed:
            unfrozen.add(path)
    if unfrozen:
        raise Refused(
            f"only frozen code may collect, and this program has loaded {some(sorted(unfrozen))}",
            f"list that under `protocol`, and run `{AMEND}`",
            code="script-not-frozen",
        )


def uncommitted_outcomes(workspace: Workspace, study: StudyFile) -> set[str]:
    """Return the outcomes in the work tree that are new or have changed."""
    paths = worktree.new_or_modified(workspace.repo, pathspecs(study.outcome_patterns))
    return {path for path in paths if study.is_outcome(path)}


def take_from_work_tree(
    workspace: Workspace,
    study: StudyFile,
    folder: RunFolder,
    copy: RunCopy,
    before: Collection[str],
) -> list[str]:
    """Move into the copy what a harness wrote into the checkout itself. Return what must stay."""
    repo = workspace.repo
    with workspace.turn():
        paths = uncommitted_outcomes(workspace, study).difference(before)
        if not paths:
            return []
        others = [other for other in runs_here(workspace).values() if other.path != folder.path]
        if any(other.is_busy() for other in others):  # Nobody can tell whose they are.
            return sorted(paths)

        committed = repo.objects_at("HEAD", paths)
        written = copy.written()
        staying = []
        for path in sorted(paths):
            placed = copy.placed(path)
            is_as_found = committed.get(path) == (placed.oid if placed else None)
            if path in written or not is_as_found or not (repo.root / path).is_file():
                staying.append(path)
                continue
            (copy.root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(repo.root / path, copy.root / path)
            if path in committed:
                worktree.check_out(repo, "HEAD", [path], repo.root)
        return staying
