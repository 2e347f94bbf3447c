"""Working on a study in a checkout."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from prereg import api, checkout, commands
from prereg.api.shared import (
    PathLike,
    Progress,
    optional_path,
    path_list,
    silent,
    text_list,
    typed_errors,
)
from prereg.checkout.workspace import Workspace, registered_studies, study_files
from prereg.git.repository import Repository
from prereg.model.allocation import Assignment, Assignments, BrokenCode
from prereg.model.problems import Preflight, Problem
from prereg.model.results import Status, Step, StudyReport, Verification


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
        self.path = Path(path).resolve()
        self._offline = offline
        self._progress = progress
        self._repo = Repository(self.path)
        self._first_workspace = Workspace(self._repo, id, offline=offline)
        self._serves_one_command = False
        self.id = self._first_workspace.id

    def __repr__(self) -> str:
        return f"Study({self.id!r}, {str(self.path)!r})"

    def _for_one_command(self) -> Study:
        """Return this study, which then does not look for its file a second time."""
        self._serves_one_command = True
        return self

    def _workspace(self) -> Workspace:
        """Return a new workspace. Each call needs its own, since files may have moved."""
        if self._serves_one_command:
            return self._first_workspace
        return Workspace(self._repo, self.id, offline=self._offline)

    @staticmethod
    @typed_errors()
    def ids(path: PathLike = ".") -> list[str]:
        """Return the ids of the repository's studies, drafts included."""
        repo = Repository(Path(path))
        repo.require_work_tree()
        on_disk = study_files(repo)
        registered = registered_studies(repo, besides=on_disk)
        return sorted({*on_disk, *registered})

    @typed_errors()
    def status(self) -> Status:
        """Return the study's stage, what is owed, and the next command."""
        with self._repo.session():
            return commands.status.status(self._workspace())

    @typed_errors()
    def report(self, *, use_checkpoint: bool = False) -> StudyReport:
        """Return the verdict at HEAD, with the results of the plan.

        With `use_checkpoint`, read only what is new since the last time, as `status` does.
        """
        workspace = self._workspace()
        case = workspace.recall() if use_checkpoint else workspace.inspect()
        return checkout.gate_report.with_results(workspace, case)

    @typed_errors()
    def check(self) -> list[Problem]:
        """Return what the plan and the protocol leave open.

        `freeze` refuses while any problem has the severity "error".
        """
        workspace = self._workspace()
        return commands.problems(workspace, workspace.study_file())

    @typed_errors()
    def preflight(
        self,
        *,
        data: PathLike | Sequence[PathLike] = (),
        effect: float | None = None,
        sd: float | None = None,
        rate: float | None = None,
        simulations: int = 200,
    ) -> Preflight:
        """Try the plan on synthetic data, and on the pilot's files or folders in `data`.

        With `effect`, also simulate its power.
        """
        return commands.check.try_plan(
            self._workspace(),
            data=path_list(text_list(data)),
            effect=effect,
            sd=sd,
            rate=rate,
            simulations=simulations,
        )

    @typed_errors()
    def blind(self, *, envelopes: PathLike | None = None, redraw: bool = False) -> Step:
        """Draw opaque codes, and encrypt their meaning off the ledger."""
        return commands.blind.blind(self._workspace(), optional_path(envelopes), redraw=redraw)

    @typed_errors()
    def codes(self) -> dict[str, list[str]]:
        """Return the codes of each blinded column, sorted so that their order tells nothing."""
        draw = commands.blind.drawn(self._workspace())
        return {column: sorted(codes) for column, codes in draw.codes.items()}

    def mask(
        self,
        source: PathLike | Sequence[PathLike] = (),
        out: PathLike = "",
        *,
        drop: Sequence[str] = (),
        identity: PathLike | None = None,
        vault: PathLike | None = None,
        resume: bool = False,
        raw: bool = False,
        remove_rows: int = 0,
    ) -> Step:
        """Replace condition names by codes in a table, and hide what else would tell them.

        Several sources are stacked. Either path may be "-", for standard input or output.
        `resume` takes up input that was kept, and with `raw` writes it as it came.
        `remove_rows` is how many rows of the table at `out` are meant to go.
        """
        return api.masking.mask(
            lambda _: self._workspace(),
            source,
            out,
            folder=self.path,
            study=self.id,
            drop=drop,
            identity=identity,
            vault=vault,
            resume=resume,
            raw=raw,
            remove_rows=remove_rows,
        )

    @typed_errors()
    def unmask(self, out: PathLike) -> Step:
        """After the unblinding, write the outcome tables with their true labels into a folder."""
        return commands.unmask.unmask(self._workspace(), Path(out))

    @typed_errors()
    def with_mapping(
        self,
        command: Sequence[str],
        *,
        identity: PathLike | None = None,
        vault: PathLike | None = None,
        stdout: int | None = None,
    ) -> int:
        """Run a frozen script that reads `prereg.mapping()`, and return its exit status."""
        access = _access(identity, vault)
        workspace = self._workspace()
        return commands.with_mapping.with_mapping(workspace, command, access, self.path, stdout)

    @typed_errors()
    def leakcheck(self, *paths: PathLike, exclude: Sequence[str] = ()) -> Step:
        """Search these files, or else the outcomes, for condition names."""
        return commands.leakcheck.leakcheck(self._workspace(), path_list(paths), exclude)

    @typed_errors()
    def sheet(
        self, *sources: PathLike, out: PathLike, show: Sequence[str], ask: Sequence[str] = ()
    ) -> Step:
        """Write a coder's sheet, with the columns of `show` and an empty one for each of `ask`."""
        workspace = self._workspace()
        return commands.sheet.write_sheet(workspace, path_list(sources), Path(out), show, ask)

    @typed_errors()
    def join_sheet(
        self, *sources: PathLike, sheet: PathLike, out: PathLike, ask: Sequence[str] = ()
    ) -> Step:
        """Write the same tables with the coder's columns added.

        The columns of `ask`, or else all of the coder's, must be complete.
        """
        return commands.sheet.join_sheet(
            self._workspace(), path_list(sources), Path(sheet), Path(out), ask
        )

    @typed_errors()
    def freeze(self) -> Step:
        """Commit the protocol and sign its tag, before any outcome exists."""
        return commands.freeze.freeze(self._workspace())

    @typed_errors()
    def amend(
        self,
        reason: str = "",
        *,
        dry_run: bool = False,
        new_signer: bool = False,
        not_data: Sequence[PathLike] = (),
        rewritten_history: bool = False,
        redraw: bool = False,
        confirm: Callable[[Step], bool] = lambda preview: True,
    ) -> Step:
        """Commit, sign and declare a change. After a seal, reopen the study.

        The paths in `not_data` are relative to `path`. `confirm` is shown what would be declared.
        """
        workspace = self._workspace()
        paths = []
        for path in path_list(not_data):
            file = Path(os.path.normpath(self.path / path))
            if file.is_relative_to(workspace.repo.root):
                file = file.relative_to(workspace.repo.root)
            paths.append(file.as_posix())
        request = commands.amend.Request(
            reason, dry_run, new_signer, paths, rewritten_history, redraw
        )
        return commands.amend.amend(workspace, request, confirm)

    @typed_errors()
    def withdraw(self, reason: str) -> Step:
        """Give the study up, on record. This cannot be undone."""
        return commands.withdraw.withdraw(self._workspace(), reason)

    @typed_errors()
    def gate(self) -> StudyReport:
        """Return the study's report, or raise `Refused`.

        The study must be frozen and sound, and the protocol on disk must be the registered one.
        """
        with self._repo.session():
            return checkout.gate_report.gate_report(self._workspace())

    @typed_errors()
    def record(self, *, forget_absent: bool = False) -> Step:
        """Commit the digests of external outcomes."""
        return commands.record.record(
            self._workspace(), forget_absent=forget_absent, progress=self._progress
        )

    @typed_errors()
    def allocate(
        self,
        unit: str | int,
        stratum: Mapping[str, object] = {},
        *,
        identity: PathLike | None = None,
        vault: PathLike | None = None,
    ) -> Assignment:
        """Record a unit's assignment, and return it. Asking again gives the same answer."""
        access = _access(identity, vault)
        return commands.allocate.allocate(self._workspace(), str(unit), _texts(stratum), access)

    @typed_errors()
    def assignments(
        self, *, identity: PathLike | None = None, vault: PathLike | None = None
    ) -> Assignments:
        """Return every assignment, after drawing from the pool if that is not done yet."""
        return commands.allocate.list_assignments(self._workspace(), _access(identity, vault))

    @typed_errors()
    def kit_list(
        self,
        count: int,
        out: PathLike,
        *,
        stratum: Mapping[str, object] = {},
        identity: PathLike | None = None,
        vault: PathLike | None = None,
    ) -> Step:
        """Write the next places of a stratum with their true conditions, for a pharmacy."""
        return commands.allocate.write_kit_list(
            self._workspace(), count, Path(out), _texts(stratum), _access(identity, vault)
        )

    @typed_errors()
    def record_loss(self, unit: str | int, reason: str) -> Step:
        """Record that an allocated unit will have no row."""
        return commands.allocate.record_loss(self._workspace(), str(unit), reason)

    @typed_errors()
    def record_lost_secret(self, reason: str) -> Step:
        """Record that the secret behind the assignments is gone for good."""
        return commands.allocate.record_lost_secret(self._workspace(), reason)

    @typed_errors()
    def break_code(
        self,
        unit: str | int,
        reason: str,
        *,
        identity: PathLike | None = None,
        vault: PathLike | None = None,
    ) -> BrokenCode:
        """Return one unit's condition in an emergency, on record."""
        access = _access(identity, vault)
        return commands.break_code.break_code(self._workspace(), str(unit), reason, access)

    @typed_errors()
    def analyze(self) -> Step:
        """Run the registered analysis, and commit its output with a receipt."""
        return commands.analyze.analyze(self._workspace(), self._progress)

    @typed_errors()
    def seal(self) -> Step:
        """Bind the outcomes, the code and the report, and sign."""
        return commands.seal.seal(self._workspace(), self._progress)

    @typed_errors()
    def unblind(
        self,
        *,
        yes: bool | Callable[[], bool] = True,
        releases: Sequence[PathLike] = (),
        identity: PathLike | None = None,
        vault: PathLike | None = None,
    ) -> Step:
        """Reveal the mapping and analyse the true labels. This cannot be undone.

        If `yes` is a function, it is asked once every check has passed.
        """

        def confirm() -> bool:
            return yes() if callable(yes) else yes

        access = _access(identity, vault)
        return commands.unblind.unblind(
            self._workspace(), confirm, path_list(releases), access, self._progress
        )

    @typed_errors()
    def witness(self) -> Step:
        """Get the timestamps that are owed."""
        return commands.witness.witness(self._workspace())

    @typed_errors()
    def push(self, remote: str | None = None, *, all_studies: bool = False) -> Step:
        """Push the branch and the study's tags together, or with `all_studies`, every study's."""
        others = [name for name in self.ids(self.path) if name != self.id] if all_studies else []
        workspaces = [Workspace(self._repo, name, offline=self._offline) for name in others]
        return commands.push.push([self._workspace(), *workspaces], remote)

    @typed_errors()
    def take_back(self) -> Step:
        """Take back an unpublished amendment or seal that a co-author has overtaken."""
        return commands.take_back.take_back(self._workspace())

    def verify(self, *, strict: bool = False, reproduce: bool = False) -> Verification:
        """Return the verdict that an auditor of this checkout would get."""
        return api.reviewing.verify(
            self.path, study=self.id, strict=strict, reproduce=reproduce, progress=self._progress
        )


def _texts(stratum: Mapping[str, object]) -> dict[str, str]:
    return {column: str(value) for column, value in stratum.items()}


def _access(identity: PathLike | None, vault: PathLike | None) -> commands.Access:
    return commands.Access(optional_path(identity), optional_path(vault))
