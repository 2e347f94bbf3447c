"""Runs of the collection, from Python."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from prereg.api.shared import PathLike, text_list, typed_errors
from prereg.checkout.workspace import Workspace
from prereg.commands import run as runs
from prereg.git.repository import Repository
from prereg.model.collection_runs import Ran, Running
from prereg.model.results import Step


@contextmanager
def run(
    id: str | None = None,
    path: PathLike = ".",
    *,
    arguments: Sequence[str] = (),
    chdir: bool = True,
    offline: bool = False,
) -> Iterator[Running]:
    """Put a block of Python on record as one run of the collection.

    Inside it, the working folder is the run's own copy of the study, and the outcomes that are
    written there are committed at its end. Threads pass `chdir=False`, and write to `run.folder`.
    `arguments` say in the ledger what this run was for.
    """
    if chdir and "PREREG_RUN" in os.environ:  # `prereg run` has started this program.
        yield Running.of(os.environ, Path.cwd())
        return
    workspace = _workspace(id, path, offline=offline)
    running = None
    try:
        with runs.in_process(workspace, text_list(arguments), changes_folder=chdir) as running:
            yield running
    finally:
        for note in running.notes if running else ():
            print(f"prereg: {note}", file=sys.stderr)


@typed_errors()
def run_command(
    arguments: Sequence[str] = (),
    id: str | None = None,
    path: PathLike = ".",
    *,
    stdout: int | None = None,
    offline: bool = False,
) -> Ran:
    """Run the study's frozen command with these further arguments, on record."""
    return runs.run(_workspace(id, path, offline=offline), text_list(arguments), stdout)


@typed_errors()
def finish_runs(
    names: Sequence[str] = (), id: str | None = None, path: PathLike = ".", *, offline: bool = False
) -> Step:
    """Commit the end of these runs, or else of all that were cut short or refused here."""
    return runs.finish(_workspace(id, path, offline=offline), text_list(names))


@typed_errors()
def _workspace(id: str | None, path: PathLike, *, offline: bool) -> Workspace:
    return Workspace(Repository(Path(path)), id, offline=offline)
