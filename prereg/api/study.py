"""Working on a study in a checkout."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.api.auditing import verify
from prereg.api.shared import PathLike, optional_path, silent, typed_errors
from prereg.model.errors import UsageError

if TYPE_CHECKING:
    from prereg.blinding.mapping import Key
    from prereg.checkout.external import Progress
    from prereg.checkout.opening import Access
    from prereg.checkout.workspace import Workspace
    from prereg.model.results import Status, Step, StudyReport, Verification
    from prereg.plan import Preflight, Problem


class Study:
    """One study in a checkout. `id` may be left out if the repository has only one."""

    @typed_errors()
    def __init__(
        self,
        id: str | None = None,
        path: PathLike = ".",
        *,
        offline: bool = False,
        progress: Progress = silent,
    ) -> None:
        from prereg.checkout.workspace import Workspace
        from prereg.git.repository import Repository

        self.path = Path(path).resolve()
        self._offline, self._progress = offline, progress
        self._repo = Repository(self.path)
        self._unused = [Workspace(self._repo, id, offline=offline)]
        self.id = self._unused[0].id

    def __repr__(self) -> str:
        return f"Study({self.id!r}, {str(self.path)!r})"

    @property
    def _workspace(self) -> Workspace:
        """A new one for each call, since files may have moved."""
        from prereg.checkout.workspace import Workspace

        return (
            self._unused.pop()
            if self._unused
            else Workspace(self._repo, self.id, offline=self._offline)
        )

    @staticmethod
    @typed_errors()
    def ids(path: PathLike = ".") -> list[str]:
        """Of the repository's studies, drafts included."""
        from prereg.checkout.workspace import registered_studies, study_files
        from prereg.git.repository import Repository

        repo = Repository(Path(path))
        repo.require_work_tree()
        files = study_files(repo)
        return sorted({*files, *registered_studies(repo, besides=files)})

    @typed_errors()
    def status(self) -> Status:
        from prereg.commands.status import status

        return status(self._workspace)

    @typed_errors()
    def report(self) -> StudyReport:
        """The verdict at HEAD, without reading external outcomes."""
        from prereg.rules.summary import judge

        return judge(self._workspace.inspect())

    @typed_errors()
    def check(self) -> list[Problem]:
        """What the plan and the protocol leave open. `freeze` refuses while one has the severity "error"."""
        from prereg.checkout.registered_plan import problems

        workspace = self._workspace
        return problems(workspace, workspace.study_file())

    @typed_errors()
    def preflight(
        self, *, effect: float | None = None, sd: float = 1, simulations: int = 200
    ) -> Preflight:
        from prereg.commands.check import preflight

        return preflight(self._workspace.study_file(), effect, sd, simulations)

    @typed_errors()
    def blind(self, *, envelopes: PathLike | None = None, redraw: bool = False) -> Step:
        from prereg.commands.blind import blind

        return blind(self._workspace, optional_path(envelopes), redraw=redraw)

    @typed_errors()
    def codes(self) -> dict[str, list[str]]:
        """For each blinded column, sorted, so that their order tells nothing."""
        from prereg.commands.blind import drawn

        return {column: sorted(codes) for column, codes in drawn(self._workspace).codes.items()}

    @typed_errors()
    def mask(
        self,
        source: PathLike,
        out: PathLike,
        *,
        drop: Sequence[str] = (),
        identity: PathLike | None = None,
        vault: PathLike | None = None,
    ) -> Step:
        """Either path may be "-", for standard input or output."""
        from prereg.commands.mask import mask

        return mask(
            self._workspace, os.fspath(source), os.fspath(out), drop, _access(identity, vault)
        )

    @typed_errors()
    def with_mapping(
        self,
        command: Sequence[str],
        *,
        identity: PathLike | None = None,
        vault: PathLike | None = None,
        stdout: int | None = None,
    ) -> int:
        """Run a frozen script that reads `prereg.mapping()`. Gives its exit status."""
        from prereg.commands.with_mapping import with_mapping

        return with_mapping(self._workspace, command, _access(identity, vault), self.path, stdout)

    @typed_errors()
    def leakcheck(self, *paths: PathLike, exclude: Sequence[str] = ()) -> Step:
        from prereg.commands.leakcheck import leakcheck

        return leakcheck(self._workspace, list(map(Path, paths)), exclude)

    @typed_errors()
    def sheet(
        self, *sources: PathLike, out: PathLike, show: Sequence[str], ask: Sequence[str] = ()
    ) -> Step:
        """Write a coder's sheet, with the columns of `show` and an empty one for each of `ask`."""
        from prereg.commands.sheet import write_sheet

        return write_sheet(self._workspace, list(map(Path, sources)), Path(out), show, ask)

    @typed_errors()
    def join_sheet(
        self, *sources: PathLike, sheet: PathLike, out: PathLike, ask: Sequence[str] = ()
    ) -> Step:
        """Write the same tables with the coder's columns. Those of `ask`, or else all, must be complete."""
        from prereg.commands.sheet import join_sheet

        return join_sheet(self.id, list(map(Path, sources)), Path(sheet), Path(out), ask)

    @typed_errors()
    def freeze(self) -> Step:
        from prereg.commands.freeze import freeze

        return freeze(self._workspace)

    @typed_errors()
    def amend(self, reason: str = "", *, dry_run: bool = False, new_signer: bool = False) -> Step:
        from prereg.commands.amend import amend

        return amend(self._workspace, reason, dry_run=dry_run, new_signer=new_signer)

    @typed_errors()
    def gate(self) -> StudyReport:
        """Raises Refused unless the study is frozen and sound, and the protocol on disk is the registered one."""
        from prereg.checkout.gate import gate
        from prereg.rules.summary import judge

        return judge(gate(self._workspace)[0])

    @typed_errors()
    def record(self, *, forget_absent: bool = False) -> Step:
        from prereg.commands.record import record

        return record(self._workspace, forget_absent=forget_absent, progress=self._progress)

    @typed_errors()
    def analyze(self) -> Step:
        from prereg.commands.analyze import analyze

        return analyze(self._workspace, self._progress)

    @typed_errors()
    def seal(self) -> Step:
        from prereg.commands.seal import seal

        return seal(self._workspace, self._progress)

    @typed_errors()
    def unblind(
        self,
        *,
        yes: bool | Callable[[], bool] = True,
        releases: Sequence[PathLike] = (),
        identity: PathLike | None = None,
        vault: PathLike | None = None,
    ) -> Step:
        """This cannot be undone. If `yes` is a function, it is asked once every check has passed."""
        from prereg.commands.unblind import unblind

        confirm = yes if callable(yes) else lambda: yes
        return unblind(
            self._workspace,
            confirm,
            list(map(Path, releases)),
            _access(identity, vault),
            self._progress,
        )

    @typed_errors()
    def witness(self) -> Step:
        from prereg.commands.witness import witness

        return witness(self._workspace)

    @typed_errors()
    def push(self, remote: str | None = None) -> Step:
        from prereg.commands.push import push

        return push(self._workspace, remote)

    def verify(self, *, strict: bool = False, reproduce: bool = False) -> Verification:
        return verify(
            self.path, study=self.id, strict=strict, reproduce=reproduce, progress=self._progress
        )


def _access(identity: PathLike | None, vault: PathLike | None) -> Access:
    from prereg.checkout.opening import Access

    return Access(optional_path(identity), optional_path(vault))


@typed_errors()
def init(
    id: str,
    path: PathLike = ".",
    *,
    template: str = "",
    protocol: Sequence[str] = (),
    outcomes: Sequence[str] = (),
) -> Step:
    from prereg.commands.init import init

    return init(Path(path), id, template, protocol, outcomes)


def require(id: str | None = None, path: PathLike | None = None) -> StudyReport:
    """The gate, for scripts and notebooks. Inside `prereg analyze` it checks the repository that the copy came from."""
    if path is None and "PREREG_REPO" in os.environ:
        return Study(id or os.environ.get("PREREG_STUDY"), os.environ["PREREG_REPO"]).gate()
    return Study(id, path or ".").gate()


@cache
@typed_errors()
def mapping() -> Key:
    """In a script that `prereg with-mapping` runs: `mapping().code("control")`, `mapping().condition(code)`."""
    from prereg.blinding.mapping import read_key

    if not os.environ.get("PREREG_MAPPING_FD", "").isdigit():
        raise UsageError(
            "no mapping was handed to this script", "run it as `prereg with-mapping -- COMMAND`"
        )
    with os.fdopen(int(os.environ.pop("PREREG_MAPPING_FD")), "rb") as pipe:
        if not (data := pipe.read()):
            raise UsageError(
                "another process has read the mapping, which comes only once",
                "read it in one script",
            )
    return read_key(data)
