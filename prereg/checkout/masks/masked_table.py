"""Masks one table and writes it. What becomes of the input is the caller's concern."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from prereg import tables
from prereg.blinding import coded_input, labels, masking
from prereg.blinding.concealment import Masked, concealment_of, pooled
from prereg.blinding.leaks import Search, exclusions
from prereg.blinding.mapping import Key
from prereg.blinding.telling import has_one_arm
from prereg.checkout.masks import destination, earlier_outcomes, lost_rows, mask_notes
from prereg.checkout.masks.column_roles import roles_of
from prereg.checkout.masks.earlier_outcomes import Stored
from prereg.checkout.masks.kept_input import Input
from prereg.checkout.masks.raw_table import read_inputs, telling_test
from prereg.checkout.masks.true_design import check_design, misfit_notes
from prereg.checkout.opening import Access, use_mapping
from prereg.checkout.personal import personal_columns
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.model.blinding import Blinding
from prereg.model.errors import Refused, UsageError
from prereg.model.evidence import Evidence
from prereg.model.ledger import ONE_ARM
from prereg.model.study_file import StudyFile
from prereg.rules.wording import counted
from prereg.tables import Table
from prereg.tables.table import fold, shown

_ROWS_OF_A_GROUP = 10


class Job(NamedTuple):
    """One table to mask, and where it goes."""

    inputs: Sequence[Input]
    sources: Sequence[Path]  # none if the input came through a pipe
    out: str
    drop: Sequence[str]
    access: Access
    remove_rows: int = 0  # how many rows of the table that it replaces are meant to go

    def replaces(self, source: Path) -> bool:
        """Return True if the masked table takes the place of this input."""
        if destination.is_stream(self.out) or not Path(self.out).exists():
            return False
        return source.samefile(self.out)

    @property
    def is_in_place(self) -> bool:
        """Return True if the masked table replaces one of its inputs."""
        return any(map(self.replaces, self.sources))


class Result(NamedTuple):
    """A masked table that is not written yet."""

    data: bytes
    rows: int
    notes: list[str]
    lacks_something: bool  # of the input, which the unblinding will not restore


class Masker:
    """Takes one table through the steps of masking."""

    def __init__(
        self, workspace: Workspace, evidence: Evidence, study: StudyFile, job: Job
    ) -> None:
        self._workspace = workspace
        self._evidence = evidence
        self._study = study
        self._job = job
        self._path = destination.path_in_study(workspace.repo, job.out)
        self._notes: list[str] = []
        self._unshown: list[str] = []  # the columns that are dropped, coded or hidden

    def result(self) -> Result:
        """Return the table without people's details and, in a blinded study, masked."""
        job = self._job
        blinding = self._study.blinding
        if self._path and self._study.is_frozen(self._path) and Path(job.out).exists():
            raise self._would_overwrite()
        tables.require_writable(job.out)
        whole = read_inputs(job.inputs, self._study)
        table = self._without_personal_columns(whole.changed({}, job.drop))
        self._unshown += [column for column in whole.columns if not table.has(column)]

        if blinding:
            table, data = self._blinded(table)
        elif self._unshown:
            self._refuse_loss(self._earlier_rows(), table)
            data = self._written(table)
        else:
            hint = "there is nothing to mask, and no column identifies people"
            raise UsageError(f"study {self._study.id} is not blinded", hint)

        left_out = tables.left_out(table, job.out, tells=self._tells())
        self._notes += [f"not copied to the masked file: {part}" for part in left_out]
        if self._path and not self._study.roles(self._path):
            self._notes.append(
                f"{self._path} is no outcome of study {self._study.id}, so no analysis will read "
                "it; --out counts from the current folder, so move the file if it should be one"
            )
        attributes = set(map(fold, blinding.hidden_columns)) if blinding else set()
        is_whole = all(table.has(name) or fold(name) in attributes for name in whole.columns)
        return Result(data, len(table), self._notes, bool(left_out) or not is_whole)

    def _tells(self) -> Callable[[str], bool]:
        return telling_test(self._study, self._unshown)

    def _written(self, table: Table) -> bytes:
        return tables.write(table, self._job.out, tells=self._tells())

    def _without_personal_columns(self, table: Table) -> Table:
        if self._path and self._study.is_external(self._path):
            return table
        personal = personal_columns(table, self._study)
        if personal:
            self._notes.append(
                f"left out {', '.join(map(shown, personal))}, so that people's details stay out "
                "of git; `public_columns` lists columns that may be published"
            )
        return table.changed({}, personal)

    def _blinded(self, table: Table) -> tuple[Table, bytes]:
        """Return the masked table and its bytes."""
        study = self._study
        job = self._job
        blinding = study.blinding
        draw = self._evidence.draw
        assert blinding
        if not draw or draw.design != blinding.design():
            message = f"study {study.id} has no codes for these conditions"
            raise Refused(message, "run `prereg blind`", code="not-blinded")

        # 1. Refuse bad input before the vault opens, since each opening is counted.
        given = table
        is_coded = coded_input.has_codes(given, blinding, draw.codes)
        if not is_coded:
            table = masking.with_plain_names(given, blinding, draw.codes)
        roles = roles_of(study)
        absent = [each.column for each in blinding.columns if not table.has(each.column)]
        if len(absent) == len(blinding.columns) and not any(map(table.has, roles.ids)):
            table.require_column(absent[0])
        self._notes += [f"{table.name} has no column {column!r} to mask" for column in absent]

        # 2. Open the vault, and read the outcomes that this table must agree with.
        is_one_arm = not is_coded and has_one_arm(table, blinding, least_rows=_ROWS_OF_A_GROUP)
        prefix = ONE_ARM if is_one_arm else ""
        key = use_mapping(
            self._workspace, self._evidence, blinding, "mask", job.access, prefix=prefix
        )
        if is_coded:
            true = labels.with_true_labels(given, blinding, key)
            table = masking.with_plain_names(true, blinding, draw.codes)
        others, earlier = self._other_outcomes(table, key)
        pool = pooled(table, others)
        if len(absent) < len(blinding.columns):
            check_design(pool, study)

        # 3. Decide what else would give the arm away, and mask.
        may_name = bool(self._path) and exclusions(study, study.folder).matches(self._path)
        if has_one_arm(table, blinding, least_rows=1) and not may_name:
            table = self._without_named_headers(table, blinding)
        if is_one_arm:
            self._notes.append(mask_notes.ONE_ARM)
        concealment = concealment_of(table, blinding, roles, others, may_name=may_name)
        if len(absent) == len(blinding.columns) and not concealment.hidden:
            table.require_column(absent[0])
        telling = list(concealment.hidden)
        concealment = coded_input.with_lookalikes(concealment, table, key)
        self._unshown += blinding.hidden_columns
        self._unshown += [name for name, each in concealment.hidden.items() if each.rows is None]
        place = self._path or secrets.token_hex()
        how = masking.Masking(blinding, roles, key, concealment, others, place)
        replaced = self._replaced()
        if is_coded:
            if earlier and not replaced:
                self._notes.append(mask_notes.held_twice(earlier.stored.name))
            outcome = earlier_outcomes.unmasked(replaced, study, key) if replaced else None
            earlier = coded_input.as_earlier(given, table, outcome or earlier, blinding)
        masked = masking.masked(table, how, earlier)
        data = self._written(masked)

        # 4. A file that is replaced has rows that must keep their codes, and must not be lost.
        if replaced and not data.startswith(replaced.data):
            earlier = earlier_outcomes.unmasked(replaced, study, key)
            self._refuse_loss(earlier.true if earlier else None, table)
            if earlier and not is_coded:
                masked = masking.masked(table, how, earlier)
                data = self._written(masked)
            if not earlier and self._path in self._evidence.current:
                self._notes.append(mask_notes.WAS_RAW)
        stored = [masked, *(other.stored for other in others)]
        self._notes += mask_notes.concealment_notes(concealment, telling, stored)
        self._notes += misfit_notes(table, study, concealment)
        return masked, data

    def _without_named_headers(self, table: Table, blinding: Blinding) -> Table:
        """Drop the columns whose headers name a condition. All the rows have one: it is theirs."""
        search = Search(blinding)
        blinded = set(map(fold, blinding.hidden_columns))
        named = [name for name in table.columns if search.in_text(name)]
        named = [name for name in named if fold(name) not in blinded and self._is_optional(name)]
        if named:
            self._notes.append(f"left out {counted(len(named), 'column')} named after a condition")
        return table.changed({}, named)

    def _is_optional(self, column: str) -> bool:
        """Return True if the study file does not name the column."""
        assert self._study.blinding
        named = (*self._study.declared_columns, *self._study.blinding.leak_exclude_columns)
        return fold(column) not in map(fold, named)

    def _other_outcomes(self, table: Table, key: Key) -> tuple[list[Masked], Masked | None]:
        """Return the latest other outcomes, and apart from them this table under an older name."""
        job = self._job
        besides = [Path(job.out), *job.sources]
        found = earlier_outcomes.other_outcomes(
            self._workspace, self._evidence, self._study, besides
        )
        present = earlier_outcomes.all_unmasked(found.present, self._study, key)
        removed = earlier_outcomes.all_unmasked(found.removed, self._study, key)
        earlier = earlier_outcomes.earlier_version(table, [*present, *removed])
        return [other for other in present if other is not earlier], earlier

    def _replaced(self) -> Stored | None:
        """Return the table that the destination holds, or held when it was last committed."""
        out = Path(self._job.out)
        if destination.is_stream(self._job.out):
            return None
        if not self._job.is_in_place and out.exists() and out.stat().st_size:
            return Stored(self._job.out, out.read_bytes())
        entry = self._evidence.current.get(self._path)
        if entry is None or self._study.is_external(self._path):
            return None
        committed = self._workspace.read({self._path: entry}).get(self._path)
        return Stored(self._job.out, committed) if committed else None

    def _earlier_rows(self) -> Table | None:
        replaced = self._replaced()
        return tables.read(replaced.data, replaced.path) if replaced else None

    def _refuse_loss(self, earlier: Table | None, table: Table) -> None:
        """Refuse to overwrite outcomes by a slip, or say what goes. `earlier` are their true rows.

        Input from a file may correct some of them. With none in common, the name is a mistake.
        """
        job = self._job
        is_piped = not job.sources
        if not self._overwrites_an_outcome():
            return
        if earlier is None:
            if is_piped and self._holds_the_only_copy():
                raise self._would_overwrite()
            return
        loss = lost_rows.loss_between(earlier, table, self._study.key)
        going = loss.removed + loss.changed if is_piped else loss.removed
        if going and going != job.remove_rows:
            if loss.is_total:
                raise lost_rows.refusal(job.out, going, "and the new table has none of them")
            if self._holds_the_only_copy():
                raise lost_rows.refusal(job.out, going, "and git has no copy")
        self._notes += lost_rows.notes_on(loss, job.out)

    def _overwrites_an_outcome(self) -> bool:
        out = Path(self._job.out)
        if not self._path or not self._study.is_outcome(self._path) or self._job.is_in_place:
            return False
        return out.is_file() and out.stat().st_size > 0

    def _holds_the_only_copy(self) -> bool:
        if self._study.is_external(self._path):
            return True
        repo = self._workspace.repo
        evidence = self._evidence
        return bool(worktree.uncommitted(repo, evidence.revision, evidence.current, [self._path]))

    def _would_overwrite(self) -> Refused:
        message = f"{self._job.out} exists, and masking would overwrite it"
        return Refused(message, "give --out a new file, or move that one away")
