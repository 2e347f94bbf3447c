"""Reads a study's tables where that is cheap, each version once."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from prereg.git.lfs import lfs_content
from prereg.git.objects import Objects
from prereg.model.errors import TableError
from prereg.model.evidence import EXTERNAL
from prereg.model.history import Files
from prereg.model.study_file import READ_ONLY_SUFFIXES, StudyFile

if TYPE_CHECKING:
    from prereg.tables.rows import Rows

# A larger table, or one of another format, would load a heavy library.
_MOST_BYTES_EACH = 250_000
_MOST_BYTES_IN_ALL = 2_000_000
_MOST_FILES = 2_000
_HEAVY_FORMATS = (".parquet", ".xlsx")
_HEAVY_FIRST_BYTES = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Version(NamedTuple):
    """The content that a path has, or once had."""

    path: str
    oid: str


def versions_in(files: Files) -> list[Version]:
    """Return the version of each of the files."""
    return [Version(path, entry.oid) for path, entry in files.items()]


def counted_tables(files: Files, study: StudyFile) -> list[Version]:
    """Return the tables that the plan reads, or without a plan, those that a script may read."""
    reads = study.plan_reads if study.plan_reads_outcomes else study.analyses
    tables = [version for version in versions_in(files) if study.is_table(version.path)]
    return [version for version in tables if reads(version.path)]


class SmallTables:
    """The rows of those of a study's files that are small, in git, and in a text format."""

    def __init__(self, objects: Objects, study: StudyFile) -> None:
        self.objects = objects
        self.study = study
        self._expected = [*study.key, *study.plan_columns]
        self._rows: dict[Version, Rows | None] = {}  # None for a file that is no table
        self.out_of_reach: set[Version] = set()  # those that were asked for, and cost too much

    def all_of(self, versions: Collection[Version]) -> dict[Version, Rows] | None:
        """Return those of the files that are tables, or None if any of them is out of reach."""
        if all(version in self._rows for version in versions):
            return self._read(versions)
        if len(versions) > _MOST_FILES or len(self._affordable(versions)) < len(versions):
            return None
        tables = self._read(versions)
        return tables if self.out_of_reach.isdisjoint(versions) else None

    def some_of(
        self, versions: Collection[Version], naming: Sequence[str] = ()
    ) -> dict[Version, Rows]:
        """Return the tables among as many of the files as are cheap, taking them in order.

        A file is not parsed unless its text holds the column names in `naming`.
        """
        affordable = self._affordable(versions)
        self.out_of_reach.update(set(versions) - set(affordable))
        return self._read(affordable, naming)

    def _affordable(self, versions: Collection[Version]) -> list[Version]:
        light = []
        for version in versions:
            is_heavy = version.path.lower().endswith(_HEAVY_FORMATS)
            if _is_read_only(version) and not self.study.is_table(version.path):
                is_heavy = True
            if not is_heavy and not version.oid.startswith(EXTERNAL):
                light.append(version)
        light = light[:_MOST_FILES]
        sizes = self.objects.sizes({version.oid for version in light})

        affordable = []
        spent = 0
        for version in light:
            size = sizes.get(version.oid)
            if size is not None and size <= min(_MOST_BYTES_EACH, _MOST_BYTES_IN_ALL - spent):
                affordable.append(version)
                spent += size
        return affordable

    def _read(
        self, versions: Collection[Version], naming: Sequence[str] = ()
    ) -> dict[Version, Rows]:
        unread = [version for version in versions if version not in self._rows]
        blobs = self.objects.blobs({version.oid for version in unread}) if unread else {}
        for version in unread:
            data = blobs.get(version.oid)
            if data is None or lfs_content(data):
                self.out_of_reach.add(version)
            elif _is_read_only(version):  # which may be compressed
                self._rows[version] = self._parse(data, version.path)
            elif data.startswith(_HEAVY_FIRST_BYTES):
                self.out_of_reach.add(version)
            elif _may_name(data, naming):
                self._rows[version] = self._parse(data, version.path)

        tables = {}
        for version in versions:
            rows = self._rows.get(version)
            if rows is not None:
                tables[version] = rows
        return tables

    def _parse(self, data: bytes, path: str) -> Rows | None:
        from prereg import tables
        from prereg.tables.rows import Rows

        rows_only = self.study.reads_first_formats
        try:
            return Rows(tables.read(data, path, expect=self._expected, rows_only=rows_only))
        except TableError:
            return None


def _is_read_only(version: Version) -> bool:
    return version.path.lower().endswith(READ_ONLY_SUFFIXES)


def _may_name(data: bytes, columns: Iterable[str]) -> bool:
    """Return False if the text lacks one of these names, in any case and in any encoding."""
    text = data.replace(b"\0", b"").lower()
    for column in columns:
        # JSON nests the parts of a dotted name, and other letters depend on the encoding.
        name = column.rpartition(".")[2].strip().lower()
        if name.isascii() and name.encode() not in text:
            return False
    return True
