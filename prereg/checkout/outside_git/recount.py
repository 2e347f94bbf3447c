"""Compares new versions of external tables with the recorded ones, and puts the counts in pointers.

The comparison is the one that `verify` makes for tables in git, run on hashes of the cells.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from copy import copy

from msgspec.structs import replace

from prereg.checkout.outside_git import dvc
from prereg.checkout.outside_git.external import external_root
from prereg.checkout.outside_git.pointer_update import Update, counts_since
from prereg.checkout.outside_git.row_memory import (
    DEFAULT_LIMIT,
    LIMIT_VARIABLE,
    RowMemory,
    memory_limit,
    smallest,
    within_limit,
)
from prereg.evidence.row_answers import have_same_rows
from prereg.evidence.row_losses import losses_between
from prereg.evidence.row_whereabouts import later_versions
from prereg.evidence.table_reader import TableReader
from prereg.git.repository import Repository
from prereg.git.spelling import file_at
from prereg.model.ledger import Counted, Pointer
from prereg.model.rows import RowLoss
from prereg.model.study_file import is_table
from prereg.tables.rows import Rows

_NO_TABLE = "only tables can be compared as rows"
_NO_MEMORY = (
    "this machine never ran `prereg record` on the recorded version, and DVC's cache lacks it"
)
_TOO_LARGE = f"the tables are too large to be compared as rows, by {LIMIT_VARIABLE}"
_NOT_ONLY_ROWS = "something besides the rows changed, such as a title row or another sheet"
_NO_HEIR = "no recorded table is left that could hold the count"
# No format is this much smaller than another, so a larger file did not move into what came.
_MOST_SHRINKAGE = 20
_LINE_END_BYTES = 4


class Recount:
    """The comparison of rows in one run of `record`. It amends the update that it is given."""

    def __init__(
        self, repo: Repository, reader: TableReader, memory: RowMemory, update: Update
    ) -> None:
        self._repo = repo
        self._root = external_root(repo)
        self._study = reader.study
        self._memory = memory
        self._update = update
        # A table may outgrow the limit between two versions, and is compared that once.
        self._budget = 2 * max(memory_limit(), DEFAULT_LIMIT)
        self._reader = _reader_of_hashes(reader, memory)
        self.losses: dict[str, RowLoss] = {}
        self.uncounted: dict[str, str] = {}  # by path, why there is no count
        self.probably_moved: list[str] = []

    def count(self) -> None:
        """Count what each table that is gone has lost, or find why that cannot be done."""
        for path in self._update.gone:
            if not is_table(path) and not self._study.may_change(path):
                self.uncounted[path] = _NO_TABLE
        # A row that moves out of the analysis's reach is lost, so the two kinds never mix.
        for is_analysed in (True, False):
            paths = set()
            for path in self._tables([*self._update.recorded, *self._update.pointers]):
                if self._study.analyses(path) == is_analysed:
                    paths.add(path)
            self._find_moved(paths)
            self._find_replaced(paths)
            self._count_among(paths)

    def remember(self) -> None:
        """Remember the recorded tables that are here, and forget every other version."""
        pointers = self._update.result()
        absent = set(self._update.absent)
        here = [path for path in self._tables(pointers) if path not in absent]
        chosen = within_limit({path: pointers[path].size for path in here})
        for path in chosen:
            self._memory.learn(file_at(self._root, path), path, pointers[path])
        kept = pointers.values() if memory_limit() else []
        self._memory.save(pointer.sha256 for pointer in kept)

    def _tables(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if is_table(path) and not self._study.may_change(path)]

    def _find_moved(self, paths: Collection[str]) -> None:
        """Drop the pointer of each absent table whose rows have all moved into the new files.

        Rows can agree by chance, so they must all differ from each other. If they do not, or if
        only most have moved, the file may just be on another disk, and the user must decide.
        """
        update = self._update
        written = self._written(paths)
        largest = _MOST_SHRINKAGE * sum(self._new_bytes(path) for path in written)
        absent = [path for path in update.absent if path in paths]
        candidates = [path for path in absent if update.recorded[path].size <= largest]
        before = self._earlier_rows(candidates)
        if not before:
            return
        gone = self._earlier_rows([path for path in update.gone if path in paths])
        came = self._new_rows(written)
        losses = losses_between(self._reader, gone | before, came, dict)

        for path, rows in before.items():
            loss = losses.get(path)
            if loss is None or 2 * loss.rows_removed > len(rows):
                continue
            if not loss and len(set(rows.over(rows.columns))) == len(rows) > 1:
                update.forget(path)
            else:
                self.probably_moved.append(path)
                heirs = [heir for heir in came if heir not in update.recorded]
                self._memory.note_heirs(update.recorded[path].sha256, heirs)

    def _find_replaced(self, paths: Collection[str]) -> None:
        """Drop the pointer of each absent table whose rows, by their keys, are all in another.

        That is a download which was deleted only after the next one had been recorded.
        """
        update = self._update
        absent = [path for path in update.absent if path in paths]
        touched = {*update.absent, *update.pointers, *update.dropped}
        here = [path for path in update.recorded if path in paths and path not in touched]
        before = self._remembered(absent) if here and self._reader.key else {}
        tables = self._remembered(here) if before else {}

        for path, rows in before.items():
            alike = {name: table for name, table in tables.items() if table.columns == rows.columns}
            found = later_versions(self._reader, rows, list(alike.values()))
            if 2 * len(found) <= len(rows):
                continue
            loss = losses_between(self._reader, {path: rows}, alike, dict).get(path)
            if loss is not None and not loss:
                update.forget(path)
            elif path not in self.probably_moved:
                self.probably_moved.append(path)

    def _count_among(self, paths: Collection[str]) -> None:
        update = self._update
        gone = [path for path in update.gone if path in paths]
        written = self._written(paths)
        # A few more bytes may be a last line end and no row, which matters after a look.
        barely_grew = all(self._new_bytes(path) <= _LINE_END_BYTES for path in written)
        if not gone and not (written and barely_grew):
            return
        before = self._earlier_rows(gone)
        self.uncounted |= {path: self._why_unknown(path) for path in gone if path not in before}
        if gone and not before:
            return

        # 1. Read what came, with the files that an earlier run saw take an absent one's place.
        came = self._new_rows(written)
        unread = [path for path in written if path not in came]
        staying = [path for path in update.recorded if path in paths and path not in update.gone]
        heirs = self._heirs_of(before, staying)
        came |= self._remembered(heirs)

        # 2. Compare.
        others = [path for path in staying if path not in heirs]
        losses = losses_between(self._reader, before, came, lambda: self._remembered(others))
        if not self._study.has_only_a_plan and (others or len(before) > 1):
            losses |= self._losses_apart(before, came, losses)
        is_all_read = not unread and len(before) == len(gone)
        for path in update.grown:
            if path in came and not len(came[path]):  # Its header is not new.
                del came[path]
        has_new_data = not (is_all_read and have_same_rows(self._reader, before, came))

        # 3. Give the counts to the pointers.
        holders = [*written, *heirs] or self._unchanged(staying)[:1]
        is_cut_short = any(self._is_too_large(path) for path in unread)
        for path in before:
            if path not in losses:
                self.uncounted[path] = _NOT_ONLY_ROWS
            elif losses[path] and is_cut_short:
                self.uncounted[path] = _TOO_LARGE
            elif not holders:
                self.uncounted[path] = _NO_HEIR
            else:
                self.losses[path] = losses[path]
        counted = [path for path in before if path in self.losses]
        if counted or not has_new_data:
            has_new_rows = bool(unread) or any(loss.has_new_rows for loss in losses.values())
            no_loss = Counted(0, 0, has_new_data, has_new_rows=has_new_rows)
            self._state(counted, holders, heirs, no_loss)

    def _losses_apart(
        self, before: Mapping[str, Rows], came: Mapping[str, Rows], joint: Mapping[str, RowLoss]
    ) -> dict[str, RowLoss]:
        """Return the losses that are larger once rows may not move between existing tables.

        To a script, control.csv and treatment.csv are not two halves of one table.
        """
        new_tables = {path: came[path] for path in came.keys() - self._update.recorded.keys()}
        larger = {}
        for path in joint.keys() & self._update.pointers.keys():
            successors = {path: came[path]} if path in came else {}
            successors |= new_tables
            loss = losses_between(self._reader, {path: before[path]}, successors, dict).get(path)
            if loss and len(loss.corrections) > len(joint[path].corrections):
                larger[path] = loss._replace(rows_gone=joint[path].rows_gone)
        return larger

    def _state(
        self, counted: list[str], holders: list[str], heirs: list[str], no_loss: Counted
    ) -> None:
        """Write the counts into the holders' pointers.

        Each holder names the earlier version at its own path, or else the first that was counted.
        The first holder also names every table whose path is gone.
        """
        update = self._update
        counts = {}
        for path in counted:
            loss = self.losses[path]
            step = replace(
                no_loss,
                cells_changed=loss.cells_changed,
                rows_removed=loss.rows_removed,
                rows_gone=loss.rows_gone,
            )
            counts[path] = counts_since(update.recorded[path], step)

        for path in holders:
            pointer = update.pointers.get(path) or update.recorded[path]
            earlier = update.recorded.get(path)
            replaces: dict[str, Counted] = {}
            if path in counts:
                replaces |= counts[path]
            elif earlier is None or path in heirs:
                replaces |= next(iter(counts.values()), {})
            if earlier and path not in update.gone:
                replaces |= counts_since(earlier, no_loss)
            if earlier and path in heirs:  # Its rows did not arrive with it, but moved into it.
                replaces[earlier.sha256] = no_loss
            if path == holders[0]:
                for dropped in counts.keys() - set(holders):
                    replaces |= counts[dropped]
            update.pointers[path] = replace(pointer, replaces=dict(sorted(replaces.items())))

    def _written(self, paths: Collection[str]) -> list[str]:
        """Return the paths that have new bytes."""
        renamed = set(self._update.renamed)
        return [path for path in self._update.pointers if path in paths and path not in renamed]

    def _unchanged(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if path not in self._update.dropped]

    def _heirs_of(self, gone: Iterable[str], staying: Collection[str]) -> list[str]:
        noted = set()
        for path in gone:
            noted.update(self._memory.heirs(self._update.recorded[path].sha256))
        heirs = self._unchanged(sorted(noted.intersection(staying)))
        return [path for path in heirs if path not in self._update.pointers]

    def _new_bytes(self, path: str) -> int:
        pointer = self._update.pointers[path]
        return pointer.size - max(pointer.extends.values(), default=0)

    def _new_rows(self, written: Collection[str]) -> dict[str, Rows]:
        """Return the rows that these files brought, as far as the budget goes."""
        update = self._update
        sizes = {path: self._new_bytes(path) for path in written}
        if sum(sizes.values()) > self._budget:
            sizes = {path: sizes[path] for path in written if path in update.gone}
        tables: dict[str, Rows | None] = {}
        for path in sorted(smallest(sizes, self._budget)):
            pointer = update.pointers[path]
            file = file_at(self._root, path)
            if pointer.extends:
                start = update.recorded[path].size
                tables[path] = self._memory.appended(file, path, start, pointer.size)
            else:
                self._memory.learn(file, path, pointer)
                tables[path] = self._memory.rows(pointer.sha256)
        return _readable(tables)

    def _is_too_large(self, path: str) -> bool:
        """Return True unless this new file was read, and so is known to be no table."""
        return not self._memory.knows(self._update.pointers[path].sha256)

    def _earlier_rows(self, paths: Collection[str]) -> dict[str, Rows]:
        """Return the recorded rows at these paths, from memory or else from DVC's cache."""
        unknown: dict[str, Pointer] = {}
        for path in paths:
            if not self._memory.knows(self._update.recorded[path].sha256):
                unknown[path] = self._update.recorded[path]
        if unknown and sum(pointer.size for pointer in unknown.values()) <= self._budget:
            copies = dvc.cached_copies(self._repo, unknown.values())
            for path, pointer in unknown.items():
                if pointer.sha256 in copies:
                    self._memory.learn(copies[pointer.sha256], path, pointer)
        return self._remembered(paths)

    def _remembered(self, paths: Iterable[str]) -> dict[str, Rows]:
        recorded = self._update.recorded
        return _readable({path: self._memory.rows(recorded[path].sha256) for path in paths})

    def _why_unknown(self, path: str) -> str:
        recorded = self._update.recorded
        if self._memory.knows(recorded[path].sha256):
            return "the recorded version could not be read as a table"
        sizes = {table: recorded[table].size for table in self._tables(recorded)}
        return _NO_MEMORY if path in within_limit(sizes) else _TOO_LARGE


def _reader_of_hashes(reader: TableReader, memory: RowMemory) -> TableReader:
    """Return a reader that knows the study's columns by the names that they have in memory."""
    hashed = copy(reader)
    hashed.key = memory.hashed(reader.key)
    hashed.plan_columns = memory.hashed(reader.plan_columns)
    hashed.blinded = set(memory.hashed(reader.blinded))
    hashed.declared_columns = set(memory.hashed(reader.declared_columns))
    return hashed


def _readable(tables: Mapping[str, Rows | None]) -> dict[str, Rows]:
    return {path: rows for path, rows in tables.items() if rows is not None}
