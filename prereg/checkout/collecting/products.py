"""Turns what a command wrote into what may enter git: masked, and without people's details."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from prereg.checkout.collecting.run_copy import RunCopy
from prereg.checkout.collecting.run_folder import RunFolder
from prereg.checkout.gate import refuse_on
from prereg.checkout.personal_files import columns_in_file, is_guarded, without_personal_columns
from prereg.checkout.workspace import Workspace
from prereg.git.names import blob_name
from prereg.model.errors import PreregError, Refused
from prereg.model.evidence import Evidence
from prereg.model.run_files import DELIMITED, first_line
from prereg.model.study_file import StudyFile, is_table

_DELIMITER = re.compile(rb'"?[,;\t|]"?')


class Product(NamedTuple):
    """One outcome of a run, before it has its place among the others."""

    path: str
    data: bytes | None  # None for an external file that is taken as it is, however large
    found: str = ""  # the object that the command found at the path
    appended: bytes | None = None  # what it added, if it changed nothing else
    is_masked: bool = False
    lacks_something: bool = False  # which the command wrote, and no unblinding will restore
    notes: tuple[str, ...] = ()


def beside(path: str, run: str) -> str:
    """Return a path that only this run can have, such as results/x.1a2b3c4d5e6f.csv."""
    folder, slash, name = path.rpartition("/")
    stem, dot, suffixes = name.partition(".")
    return f"{folder}{slash}{stem}.{run}{dot}{suffixes}"


class Products:
    """Reads the outcomes in the copy of one run."""

    def __init__(
        self, workspace: Workspace, study: StudyFile, folder: RunFolder, copy: RunCopy, run: str
    ) -> None:
        self._workspace = workspace
        self._study = study
        self._folder = folder
        self._copy = copy
        self._run = run

    def plain(self, paths: Iterable[str], masked: Iterable[str]) -> list[Product]:
        """Return the outcomes of a study that is not blinded. `masked` were kept from the run."""
        withheld = set(masked)
        products = []
        for path in paths:
            if self._study.is_external(path):
                products.append(Product(path, None))
            else:
                product = self._read(path, is_withheld=path in withheld)
                products.append(self._without_details(product))
        return products

    def blinded(self, paths: Iterable[str], evidence: Evidence) -> list[Product]:
        """Return the outcomes masked, or refuse if one would give a condition away.

        The vault's use is committed, so the caller must not hold the study's lock.
        """
        products = []
        for path in paths:
            product = self._read(path, is_withheld=is_table(path))
            if not is_table(path) or not product.data or product.data.isspace():
                self._refuse_leaks(product, evidence)
                products.append(product)
                continue
            try:
                product = self._masked(product, evidence)
            except PreregError as error:
                # A table may have codes already, or nothing to mask.
                product = self._without_details(product)
                try:
                    self._refuse_leaks(product, evidence)
                except Refused:
                    raise Refused(error.message, error.hint, code=error.code) from None
            else:
                self._refuse_leaks(product, evidence)
            products.append(product)
        return products

    def _read(self, path: str, *, is_withheld: bool) -> Product:
        data = (self._copy.root / path).read_bytes()
        placed = self._copy.placed(path)
        if not placed:
            return Product(path, self._with_header(path, data) if is_withheld else data)
        beginning = data[: placed.size]
        is_kept = blob_name(self._workspace.repo.hash_name, beginning) == placed.oid
        if not is_kept and len(beginning) == placed.size:  # Git's filters may change the bytes.
            is_kept = self._in_work_tree(path).startswith(beginning)
        return Product(path, data, placed.oid, data[placed.size :] if is_kept else None)

    def _in_work_tree(self, path: str) -> bytes:
        file = self._workspace.repo.root / path
        return file.read_bytes() if file.is_file() else b""

    def _with_header(self, path: str, data: bytes) -> bytes:
        """Return a table with a header, if the command added rows to one that it could not see."""
        if not path.lower().endswith(DELIMITED) or not data.strip():
            return data
        header = first_line(self._in_work_tree(path))
        names = _fields(header)
        cells = _fields(first_line(data))
        if not header or not set(names).isdisjoint(cells):
            return data
        if len(names) != len(cells):
            message = f"the rows for {path} have no header, and masking changed that file's columns"
            raise Refused(message, "put the header above them")
        return header + data

    def _without_details(self, product: Product) -> Product:
        path = product.path
        data = product.data
        if not data or not is_guarded(self._study, path):
            return product
        earlier = data.removesuffix(product.appended) if product.appended is not None else b""
        if not columns_in_file(self._study, path, data, earlier):
            return product
        if product.appended is not None:
            header = first_line(earlier) if path.lower().endswith(DELIMITED) else b""
            data = header + product.appended
        file = self._folder.staged / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        (written,), notes = without_personal_columns(self._study, self._folder.staged, [path])
        cleaned = (self._folder.staged / written).read_bytes()
        return Product(written, cleaned, is_masked=True, lacks_something=True, notes=tuple(notes))

    def _masked(self, product: Product, evidence: Evidence) -> Product:
        # These load the libraries for tables and for the vault.
        from prereg import tables
        from prereg.checkout.masks.kept_input import Input
        from prereg.checkout.masks.masked_table import Job, Masker
        from prereg.checkout.opening import Access

        path = product.path
        if not tables.can_write(path) and self._study.is_outcome(f"{path}.jsonl"):
            path += ".jsonl"
        # The table is masked as a new one, since it must not pass for a correction of another.
        root = self._workspace.repo.root
        out = root / (beside(path, self._run) if (root / path).exists() else path)
        raw = Input(product.path, product.data or b"")
        job = Job([raw], [self._copy.root / product.path], str(out), (), Access())
        result = Masker(self._workspace, evidence, self._study, job).result()
        return Product(
            path=path,
            data=result.data,
            is_masked=True,
            lacks_something=result.lacks_something,
            notes=tuple(result.notes),
        )

    def _refuse_leaks(self, product: Product, evidence: Evidence) -> None:
        from prereg.checkout.leak_search import leaks_in_outcomes, outcomes_to_search

        names = outcomes_to_search(self._study, [product.path])
        streams = [(name, io.BytesIO(product.data or b"")) for name in names]
        message = f"the conditions of study {evidence.id} could be read from {product.path}"
        refuse_on(leaks_in_outcomes(self._study, streams), message)


def _fields(line: bytes) -> list[bytes]:
    return _DELIMITER.split(line.strip().strip(b'"').lower())
