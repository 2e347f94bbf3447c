"""The folders in which runs take place. They lie outside the repository, and outlast a reboot.

A checkout has as many as it has had runs at one time, and uses each again once its run has ended:

    $PREREG_HOME/runs/CHECKOUT/0/study/     the copy in which the command runs
    $PREREG_HOME/runs/CHECKOUT/0/run.json   there from the start of a run until its end is committed
    $PREREG_HOME/runs/kept/RUN/             what a run wrote besides outcomes
"""

from __future__ import annotations

import hashlib
import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import msgspec

from prereg.checkout.workspace import Workspace
from prereg.git.disk import is_link, write_durably
from prereg.git.locks import locked
from prereg.keystore.private_folders import make_private_folder
from prereg.model.errors import SetupError

_STATE = "run.json"


class Underway(msgspec.Struct, frozen=True):
    """A run whose start is committed, or is about to be, and whose end is not."""

    id: str
    start: str  # the text of its file in the ledger
    is_blinded: bool
    stand_ins: list[str]  # the folders of the copy that lead to installed packages
    is_starting: bool = False  # The start may not be committed yet, and the command has not begun.
    exit_status: int | None = None
    left: str = ""  # a digest of the files' sizes and times when the command ended


class RunFolder:
    """One of the folders."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.copy = path / "study"
        self.staged = path / "staged"  # the outcomes as they will be committed

    def underway(self) -> Underway | None:
        """Return the run that has this folder, whether it is alive or not."""
        file = self.path / _STATE
        try:
            return msgspec.convert(json.loads(file.read_bytes()), Underway)
        except FileNotFoundError:
            return None
        except ValueError:
            hint = f"save what is in {self.copy}, and delete {self.path}"
            raise SetupError(f"{file} is damaged", hint) from None

    def note(self, run: Underway) -> None:
        """Store the state of the run, so that it can be ended whatever happens next."""
        write_durably(self.path / _STATE, json.dumps(msgspec.to_builtins(run)).encode())

    def release(self) -> None:
        """Let another run have the folder."""
        (self.path / _STATE).unlink()
        remove(self.staged)

    @contextmanager
    def held(self) -> Iterator[tuple[int, ...]]:
        """Hold the folder's lock, or raise BlockingIOError while its run is alive."""
        with locked(self.path / "lock", waits=False) as descriptors:
            yield descriptors

    def is_busy(self) -> bool:
        """Return True if prereg or the command is still at work here."""
        try:
            with self.held():
                return False
        except BlockingIOError:
            return True

    def kept(self, run: str) -> Path:
        """Return the folder for what a run wrote and no commit holds."""
        return self.path.parents[1] / "kept" / run

    def keep(self, run: str, paths: Iterable[str]) -> Path:
        """Move files out of the copy for good, and return the folder that has them."""
        kept = self.kept(run)
        for path in paths:
            (kept / path).parent.mkdir(parents=True, exist_ok=True)
            (self.copy / path).replace(kept / path)
        return kept


@contextmanager
def free_folder(workspace: Workspace) -> Iterator[tuple[RunFolder, tuple[int, ...]]]:
    """Take a folder that no run has. Yield it, with the descriptors that hold its lock."""
    workspace.home.create()
    make_private_folder(workspace.home.path / "runs")
    for number in count():
        folder = RunFolder(_folders_of(workspace) / str(number))
        with ExitStack() as stack:
            try:
                descriptors = stack.enter_context(folder.held())
            except BlockingIOError:
                continue
            if not folder.underway():
                yield folder, descriptors
                return


def runs_here(workspace: Workspace, elsewhere: Iterable[str] = ()) -> dict[str, RunFolder]:
    """Return the folders of this checkout's runs that have not ended, by run.

    The runs in `elsewhere` are sought in the folders of other checkouts too, since one may move.
    """
    own = _folders_of(workspace)
    wanted = set(elsewhere)
    folders = {}
    for file in sorted(own.parent.glob(f"{'*' if wanted else own.name}/*/{_STATE}")):
        folder = RunFolder(file.parent)
        run = folder.underway() if file.parents[1].name != "kept" else None
        if run and (file.parents[1] == own or run.id in wanted):
            folders[run.id] = folder
    return folders


def _folders_of(workspace: Workspace) -> Path:
    checkout = hashlib.sha256(os.fsencode(workspace.journal)).hexdigest()[:16]
    return workspace.home.path / "runs" / checkout


def remove(path: Path) -> None:
    """Remove a file, a link or a whole folder, if it is there."""
    if not os.path.lexists(path):
        return
    status = path.lstat()
    if is_link(status):
        path.unlink()
    elif stat.S_ISDIR(status.st_mode):
        for entry in list(path.iterdir()):
            remove(entry)
        path.rmdir()
    else:
        try:
            path.unlink()
        except PermissionError:  # Windows deletes no read-only file, such as an object of git's.
            path.chmod(status.st_mode | stat.S_IWRITE)
            path.unlink()
