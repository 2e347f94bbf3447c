"""Reads a study's tables out of git, each version once."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from prereg import tables
from prereg.git.lfs import lfs_content, read_from_lfs
from prereg.git.objects import HUGE, Objects
from prereg.model.errors import TableError
from prereg.model.evidence import EXTERNAL
from prereg.model.history import Files
from prereg.model.path_columns import as_columns, values_in_path
from prereg.model.study_file import StudyFile, is_table
from prereg.tables.rows import Rows
from prereg.tables.table import fold

MAX_TABLE_BYTES = 2**31
_JSON_LINES = (".jsonl", ".ndjson")
_CONFLICT_MARKER = re.compile(rb"^(?:[<>]{7} .*|={7}\r?)(?:\n|\Z)", re.MULTILINE)


class TableReader:
    """The rows of git objects, read in the way that one study's analysis reads them."""

    def __init__(
        self, objects: Objects, study: StudyFile, earlier: Sequence[StudyFile] = ()
    ) -> None:
        self._objects = objects
        self.study = study
        self._versions = [*earlier, study]
        self.blinded: set[str] = set()
        for blinded in study.blinding.columns if study.blinding else ():
            self.blinded.update(map(fold, (blinded.column, *blinded.attributes)))
        self.key = [fold(column) for column in study.key]
        self.plan_columns = [fold(column) for column in study.plan_columns]
        self.declared_columns = set(map(fold, study.declared_columns))
        self._expected = [*study.key, *study.plan_columns]
        self.path_columns = set(map(fold, study.plan_files.columns))
        self.unavailable: set[str] = set()  # objects whose content is not here, or is too large
        self._rows: dict[str, Rows | None] = {}
        self._rename: Callable[[Rows], Rows] = lambda rows: rows

    def renaming(self, rename: Callable[[Rows], Rows]) -> TableReader:
        """Return a reader that passes each table through `rename`."""
        reader = copy.copy(self)
        reader._rename = rename
        return reader

    def read(self, files: Files) -> dict[str, Rows]:
        """Return, by path, those of the files that are here and can be read as tables."""
        stored = {}
        for path, entry in files.items():
            if is_table(path) and not entry.is_link and not entry.oid.startswith(EXTERNAL):
                stored[path] = entry.oid
        unread = {oid: path for path, oid in stored.items() if oid not in self._rows}
        self._rows.update(dict.fromkeys(unread))
        self.unavailable.update(unread)
        for oid, data in self.contents(unread):
            if data is not None:
                self.unavailable.remove(oid)
            self._rows[oid] = self.parse(data, unread[oid]) if data else None

        readable = {}
        for path, oid in stored.items():
            rows = self._rows[oid]
            if rows is not None:
                readable[path] = self._rename(self.with_path_columns(rows, path))
        return readable

    def values_in(self, path: str) -> Mapping[str, str]:
        """Return the cells that the plan takes from this path, by column."""
        return values_in_path(self._versions, path)

    def with_path_columns(self, rows: Rows, path: str) -> Rows:
        """Return the rows with the cells that the plan takes from their path."""
        values = self.values_in(path)
        return Rows(rows.table.changed(as_columns(values, len(rows)))) if values else rows

    def contents(
        self, paths: Mapping[str, str], limit: int = MAX_TABLE_BYTES
    ) -> Iterator[tuple[str, bytes | None]]:
        """Yield each object that is here, with its content: None if it is too large or in LFS."""
        for oid, kind, data in self._objects.read(list(paths), limit):
            in_lfs = lfs_content(data)
            if kind == HUGE or (in_lfs and in_lfs.size > limit):
                yield oid, None
            else:
                yield oid, read_from_lfs(self._objects.repo, in_lfs) if in_lfs else data

    def parse(self, data: bytes, path: str) -> Rows | None:
        """Return the rows of a file, or None if it is no table after all."""
        try:
            return Rows(tables.read(data, path, expect=self._expected))
        except TableError:
            # A conflict that was committed as git left it has the rows of both sides.
            without_markers, markers = _CONFLICT_MARKER.subn(b"", data)
            if markers and markers % 3 == 0:
                return self.parse(without_markers, path)
            # A run that was killed leaves half a line, which is no row yet.
            whole_lines, newline, rest = data.rpartition(b"\n")
            if rest and path.lower().endswith(_JSON_LINES):
                return self.parse(whole_lines + newline, path)
            return None

    def lacks_any(self, files: Files) -> bool:
        """Return True if one of these tables was asked for, and its content is not here."""
        return any(entry.oid in self.unavailable for entry in files.values())

    def keep_only(self, *wanted: Files) -> None:
        """Forget all other versions, so that a long history does not fill the memory."""
        oids: set[str] = set()
        for files in wanted:
            oids.update(entry.oid for entry in files.values())
        self._rows = {oid: rows for oid, rows in self._rows.items() if oid in oids}

    def key_among(self, columns: list[str]) -> list[int]:
        """Return the positions of the key's columns, or none unless they are all there."""
        if not set(self.key) <= set(columns):
            return []
        return [columns.index(column) for column in self.key]
