"""Decides whether one file or one commit message shows a study's true labels.

`verify` and the hooks both ask here. It is stricter about proof than the search in `leaks`, since
that one only stops a step which can be taken again, and this one changes a verdict.
"""

from __future__ import annotations

import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

from prereg import tables
from prereg.blinding.labelled_lines import Line, labelled_lines
from prereg.blinding.leaks import Search, Unsearchable, text_of
from prereg.blinding.phrases import Phrases
from prereg.blinding.raw_tables import is_grid, label_columns, looks_like_data
from prereg.model.allocation import KIT_NUMBER
from prereg.model.errors import TableError
from prereg.model.study_file import StudyFile
from prereg.tables import Table
from prereg.tables.table import fold

# What an outcome shows. "names" fill a column that is not the blinded one, and may be other words.
Shown = Literal["nothing", "unknown", "mention", "names", "labels"]

_HEAD_BYTES = 2**20
_WORD = re.compile(r"""[^\s"'`,;:()]*[^\s"'`,;:().]""")


class Examiner:
    """Examines files and messages for one blinded study, whose shared codes are `codes`."""

    def __init__(
        self, study: StudyFile, codes: Sequence[str], others: Sequence[StudyFile] = ()
    ) -> None:
        assert study.blinding
        self._study = study
        self._blinding = study.blinding
        self._codes = codes
        self._others = others  # the repository's other studies that are not blind
        self._search = Search(study.blinding)
        self._phrases = Phrases(study.blinding)
        self._columns = [blinded.column for blinded in study.blinding.columns]

    def name_tells(self, path: str) -> bool:
        """Return True if an outcome's path, from the study's folder, names its condition."""
        name = path.removeprefix(self._study.folder + "/")
        return bool(self._search.in_text(name)) and self._phrases.mentions(name)

    def in_outcome(self, path: str, data: bytes) -> Shown:
        """Return what the content of an outcome shows of the conditions."""
        try:
            if not any(self._search.in_content(path, io.BytesIO(data))):
                return "nothing"
        except Unsearchable:
            return "unknown"
        table = self._table(path, data)
        labels = label_columns(table, self._blinding) if table else []
        text = table.surroundings() if table else ""
        if not table or not tables.is_table(path):
            text = text_of(data)
        is_in_own_column = not set(labels).isdisjoint(map(fold, self._columns))
        if is_in_own_column or self._phrases.assigns(text) or self.is_key(text):
            return "labels"
        return "names" if labels and tables.is_table(path) else "mention"

    def has_shared_codes(self, path: str, data: bytes) -> bool:
        """Return True if an outcome holds a code that all rows of one arm share."""
        text = text_of(data)
        table = None if text else self._table(path, data)
        for column in self._columns:
            if table and table.has(column):
                with suppress(TableError):
                    text += "\n".join(table.levels(column).values)
        # To look for one character is many times quicker, and a long table often lacks it.
        possible = [code for code in self._codes if code[:1] in text]
        return any(code in path for code in self._codes) or any(code in text for code in possible)

    def is_key(self, text: str) -> bool:
        """Return True if the text says which condition a shared code stands for."""
        return self._phrases.decodes(text, self._codes)

    def labelled_table(self, path: str, data: bytes) -> Table | None:
        """Return the table in a file that is no outcome, if it has a column of true labels."""
        head = text_of(data[:_HEAD_BYTES]).lower()
        has_column = any(column.rpartition(".")[2].lower() in head for column in self._columns)
        if head and not has_column and not self._search.in_text(head):
            return None
        table = self._table(path, data)
        return table if table and label_columns(table, self._blinding) else None

    def labelled_lines(self, data: bytes) -> list[list[Line]]:
        """Return the lines of a text file that each name one condition, if there are many."""
        return labelled_lines(text_of(data), self._blinding)

    def is_like_raw_data(self, path: str, table: Table) -> bool:
        """Return True if a labelled table could be this study's data, and no pilot's or other's."""
        if self.is_pilot(path) or any(looks_like_data(table, other) for other in self._others):
            return False
        return looks_like_data(table, self._study) and not is_grid(table, self._blinding)

    def is_kit_list(self, table: Table) -> bool:
        """Return True if a labelled table has kit numbers, which the ledger ties to the units."""
        if not self._study.allocation:
            return False
        return any(part.cells.find(KIT_NUMBER) is not None for part in table.parts)

    def is_pilot(self, path: str) -> bool:
        """Return True if the study file takes this path out of its outcomes."""
        return any(patterns.excludes(path) for patterns in self._study.outcome_patterns)

    def message_tells(self, message: str, *, adds_outcomes: bool) -> bool:
        """Return True if a commit message tells the arm of outcomes, or what a code stands for."""
        if self.is_key(message):
            return True
        # prereg's own messages begin with the study's id, which may hold a condition's name.
        lines = message.removeprefix(f"{self._study.id}: ").splitlines()
        if not adds_outcomes:
            lines = [line for line in lines if self._names_an_outcome(line)]
        return bool(lines) and self._phrases.names_an_arm("\n".join(lines))

    def _names_an_outcome(self, line: str) -> bool:
        return any(self._study.is_outcome(word) for word in _WORD.findall(line) if "." in word)

    def _table(self, path: str, data: bytes) -> Table | None:
        try:
            return tables.read(data, path, expect=self._columns)
        except TableError:
            return None


def shared_codes(codes: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the codes of a draw, from all its columns."""
    return [code for of_column in codes.values() for code in of_column]
