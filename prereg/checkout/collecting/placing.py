"""Gives each outcome of a run its place, so that it takes nothing from any other run's.

| The command                        | The commit                                        |
| wrote a new file                   | has it at that path                               |
| appended to a file                 | adds that to the file as it is now                |
| rewrote a table and kept its rows  | has the new table, unless another run changed it  |
| overwrote a file                   | has it beside the old one, or else below its rows |
| wrote a file that it had not seen  | has it below the other's rows, or else beside it  |
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from prereg.checkout.collecting.products import Product, beside
from prereg.checkout.collecting.run_folder import RunFolder
from prereg.checkout.outcome_writing import write_outcome
from prereg.checkout.outside_git.external import external_root
from prereg.evidence.growth import compare_content
from prereg.git import quick_commits, worktree
from prereg.git.names import blob_name
from prereg.git.repository import Repository
from prereg.ledger import records
from prereg.model.errors import Refused, TableError
from prereg.model.evidence import APPENDED
from prereg.model.history import Entry
from prereg.model.ledger import Pointer, pointer_path
from prereg.model.run_files import DELIMITED, JSON_LINES, Output, first_line
from prereg.model.study_file import StudyFile, is_table

_MOST_BYTES_TO_STACK = 2**28  # of an external file


class Placement:
    """The files that the end of a run commits on top of one commit."""

    def __init__(
        self, repo: Repository, head: str, study: StudyFile, folder: RunFolder, run: str
    ) -> None:
        self._repo = repo
        self._head = head
        self._study = study
        self._folder = folder
        self._run = run
        self._committed: dict[str, str] = {}
        self.outputs: list[Output] = []
        self.stored: dict[str, str] = {}  # the objects of the outcomes in git, by path
        self.pointers: dict[str, bytes] = {}  # by their paths in the ledger
        self.notes: list[str] = []

    def add(self, products: Sequence[Product]) -> None:
        """Place the outcomes, and store their objects."""
        paths = []
        for path, *_ in products:
            is_external = self._study.is_external(path)
            paths.append(pointer_path(self._study.id, path) if is_external else path)
        self._committed = self._repo.objects_at(self._head, paths)

        staged = []
        for product in products:
            if self._study.is_external(product.path):
                self.outputs.append(self._external(product))
            else:
                staged.append(self._in_git(product))
        paths = [output.path for output in staged]
        self.stored = quick_commits.store_files(self._repo, self._folder.staged, paths)
        self.outputs += [replace(output, blob=self.stored[output.path]) for output in staged]

    def _in_git(self, product: Product) -> Output:
        path = product.path
        data = product.data or b""
        before = self._committed.get(path, "")
        if not before:
            is_taken = os.path.lexists(self._repo.root / path)
            return self._staged(product, self._beside(path) if is_taken else path, data)

        if worktree.uncommitted(self._repo, self._head, {path: Entry(before)}, [path]):
            raise Refused(
                f"{path} has changes that are not committed, and the run wrote to it too",
                "commit them, or set them aside with `git stash`",
            )
        current = (self._repo.root / path).read_bytes()
        extended = self._extended(product, current, before)
        if extended is not None:
            return self._staged(product, path, extended, before)
        stacked = _stacked(path, current, data)
        if stacked is not None and not (product.found and self._may_go_beside(path)):
            return self._staged(product, path, stacked, before)
        return self._staged(product, self._beside(path), data)

    def _extended(self, product: Product, current: bytes, before: str) -> bytes | None:
        """Return the file's new content, if the command only added to what it found."""
        data = product.data or b""
        if product.appended is not None:
            return _joined(product.path, current, product.appended)
        if product.found != before:
            return None
        if self._study.may_change(product.path) or _keeps_all(product.path, current, data):
            return data
        return None

    def _staged(self, product: Product, path: str, data: bytes, before: str = "") -> Output:
        file = self._folder.staged / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        digest = hashlib.sha256(data).hexdigest()
        output = Output(path, digest, "", before, is_masked=product.is_masked)
        known = (self._repo.root / path).read_bytes() if before else b""
        if not before and path.lower().endswith(DELIMITED):
            known = first_line(data)
        if not path.lower().endswith(DELIMITED + JSON_LINES) or not data.startswith(known):
            return output
        added = data.removeprefix(known)
        return replace(output, added=hashlib.sha256(added).hexdigest(), added_size=len(added))

    def _may_go_beside(self, path: str) -> bool:
        study = self._study
        other = beside(path, self._run)
        return study.roles(other) == study.roles(path) and (
            study.analyses(other) == study.analyses(path)
        )

    def _beside(self, path: str) -> str:
        other = beside(path, self._run)
        if not self._may_go_beside(path):
            raise Refused(
                f"the run would overwrite {path}, and the study has no place for {other}",
                "widen the pattern in the study file to take that path in, and amend",
            )
        self.notes.append(f"{path} was there already, so this run's is {other}")
        return other

    def _external(self, product: Product) -> Output:
        """Put an outcome where the external ones are. To do so twice does no harm."""
        path = product.path
        source = self._folder.copy / path
        if product.data is not None:
            source = self._folder.staged / self._staged(product, path, product.data).path
        before = self._committed.get(pointer_path(self._study.id, path), "")
        pointer = self._stack_outside(path, source) if before else None
        if pointer is None:
            pointer = Pointer(_digest(source), source.stat().st_size)
            place = external_root(self._repo) / path
            if before or (place.exists() and _digest(place) != pointer.sha256):
                path = self._beside(path)
            write_outcome(self._repo, external_root(self._repo) / path, source)
            before = ""
        file = records.write(pointer)
        self.pointers[pointer_path(self._study.id, path)] = file
        blob = blob_name(self._repo.hash_name, file)
        return Output(
            path, pointer.sha256, blob, before, is_external=True, is_masked=product.is_masked
        )

    def _stack_outside(self, path: str, source: Path) -> Pointer | None:
        """Add a table's rows to the recorded file, if that is here, and return its new pointer."""
        place = external_root(self._repo) / path
        if not place.is_file():
            return None
        if max(place.stat().st_size, source.stat().st_size) > _MOST_BYTES_TO_STACK:
            return None
        recorded = records.read_pointer(
            self._repo.committed_file(self._head, pointer_path(self._study.id, path))
        )
        here = place.read_bytes()
        earlier = here[: recorded.size]
        stacked = _stacked(path, earlier, source.read_bytes())
        is_recorded = hashlib.sha256(earlier).hexdigest() == recorded.sha256
        if stacked is None or not is_recorded or here not in (earlier, stacked):
            return None
        write_outcome(self._repo, place, stacked)

        from prereg.checkout.outside_git.pointer_update import grown_pointer  # It loads threads.

        return grown_pointer(recorded, hashlib.sha256(stacked).hexdigest(), len(stacked))


def _joined(path: str, current: bytes, added: bytes) -> bytes:
    """Return a file with more at its end. A row that a killed run cut short keeps its own line."""
    has_lines = path.lower().endswith(DELIMITED + JSON_LINES)
    lacks_line_end = current and added and current[-1] not in b"\r\n" and added[0] not in b"\r\n"
    return current + b"\n" + added if has_lines and lacks_line_end else current + added


def _stacked(path: str, current: bytes, data: bytes) -> bytes | None:
    """Return one table with the rows of both, or None if lines of text cannot do that."""
    if not current or not data or path.lower().endswith(JSON_LINES):
        return _joined(path, current, data)
    header = first_line(data)
    if path.lower().endswith(DELIMITED) and header.strip() == first_line(current).strip():
        return _joined(path, current, data.removeprefix(header))
    return None


def _keeps_all(path: str, current: bytes, data: bytes) -> bool:
    """Return True if the new content has all the rows of the old, as when pandas saves both."""
    if compare_content(current, data) == APPENDED:
        return True
    if not is_table(path):
        return False

    from prereg import tables
    from prereg.tables.matching import match_rows
    from prereg.tables.rows import Rows

    try:
        old = Rows(tables.read(current, path))
        new = Rows(tables.read(data, path))
    except TableError:
        return False
    if not len(old) or old.table.surroundings() != new.table.surroundings():
        return False
    return not match_rows(old.over(old.columns), new.over(old.columns), key=()).lost


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
