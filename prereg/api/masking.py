"""Masking, which must read piped input even where no study can be opened."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from prereg import commands
from prereg.api.shared import PathLike, optional_path, text_list, typed_errors
from prereg.checkout.masks.kept_input import Request
from prereg.model.errors import UsageError
from prereg.model.results import Step


@typed_errors()
def mask(
    open_workspace: commands.mask.OpenWorkspace,
    source: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    folder: PathLike,
    study: str,
    drop: Sequence[str],
    identity: PathLike | None,
    vault: PathLike | None,
    resume: bool,
    raw: bool,
    remove_rows: int = 0,
) -> Step:
    """Do what `Study.mask` describes. `folder` lies in the repository."""
    folder = Path(folder).absolute()
    sources = text_list(source)
    request = Request(
        name=sources[0] if sources else "",
        folder=str(folder),
        study=study,
        out=_absolute(out, folder),
        drop=list(drop),
        remove_rows=remove_rows,
    )
    access = commands.Access(optional_path(identity), optional_path(vault))
    if raw and not resume:
        raise UsageError("--raw applies only to input that was kept", "add --resume")
    if raw:
        return commands.mask.recover(request)
    if resume:
        return commands.mask.resume(open_workspace, request, access)
    if not request.name:
        raise UsageError("`mask` needs a table", "name a file, or `-` for standard input")
    return commands.mask.mask(open_workspace, sources, request, access)


def _absolute(out: PathLike, folder: Path) -> str:
    """Return the path in a form that means the same from `folder` as from here."""
    path = os.fspath(out)
    if path in ("", "-") or folder == Path.cwd():
        return path
    return str(Path(path).absolute())
