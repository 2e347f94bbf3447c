"""Installs the hooks beside whatever hooks are there."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from prereg.git.disk import write_durably
from prereg.git.repository import Repository
from prereg.lifecycle.shipped import shipped
from prereg.model.errors import Refused, SetupError
from prereg.model.results import Step

_CLIENT, _SERVER = ("pre-commit", "pre-merge-commit", "pre-push"), ("pre-receive",)
_MARK = b"# Installed by prereg."
_KEPT = ".before-prereg"


def _folder(repo: Repository) -> Path:
    return Path(repo.text("rev-parse", "--path-format=absolute", "--git-path", "hooks"))


def _is_ours(hook: Path) -> bool:
    return hook.is_file() and _MARK in hook.read_bytes()


def are_installed(repo: Repository) -> bool:
    """Also where the pre-commit framework runs them."""
    framework = repo.root / ".pre-commit-config.yaml"
    hooks = list(_folder(repo).glob("pre-commit*"))
    return any(map(_is_ours, hooks)) or (framework.is_file() and b"prereg" in framework.read_bytes())


def install(repo: Repository) -> Step:
    folder, script = _folder(repo), (shipped("hooks") / "pre-commit").read_bytes().replace(b"\r\n", b"\n")
    if folder.exists() and not folder.is_dir():
        raise SetupError(f"core.hooksPath is {folder}, which turns hooks off", "unset it, or point it at a folder")
    hooks = [folder / name for name in (_CLIENT if repo.has_work_tree else _SERVER)]
    foreign = [hook for hook in hooks if os.path.lexists(hook) and not _is_ours(hook)]
    for hook in foreign:
        kept = hook.with_suffix(_KEPT)
        if os.path.lexists(kept) and not (kept.is_file() and hook.is_file() and kept.read_bytes() == hook.read_bytes()):
            raise Refused(f"there are two other {hook.name} hooks, {hook} and {kept}", "remove or combine one of them")
    # In git's settings, not in the script, so that a tracked hooks folder holds no path of this machine.
    repo.run("config", "--local", "prereg.python", sys.executable)
    for hook in hooks:
        if hook in foreign:
            hook.replace(hook.with_suffix(_KEPT))
        write_durably(hook, script, 0o777)
    notes = tuple(f"the {hook.name} hook that was there still runs first" for hook in foreign)
    return Step("", f"installed the hooks in {folder}", files=tuple(map(str, hooks)), notes=notes)


def uninstall(repo: Repository) -> Step:
    folder = _folder(repo)
    ours = [
        hook for name in (*_CLIENT, *_SERVER) for hook in (folder / name, folder / f"{name}.legacy") if _is_ours(hook)
    ]
    for hook in ours:
        if os.path.lexists(hook.with_suffix(_KEPT)):
            hook.with_suffix(_KEPT).replace(hook)
        else:
            hook.unlink()
    repo.ask("config", "--local", "--unset", "prereg.python")
    return Step("", f"removed {len(ours)} hook(s) from {folder}", files=tuple(map(str, ours)))
