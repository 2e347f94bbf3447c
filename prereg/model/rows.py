"""What the rules ask about the rows of tables, once bytes have not settled it, and the answers."""

from collections.abc import Mapping
from typing import NamedTuple

from prereg.model.history import Entry, Files


class Correction(NamedTuple):
    """One row that was changed or removed. Cells are as written, under folded column names."""

    before: Mapping[str, str]
    after: Mapping[str, str] | None  # None if the row was removed
    columns: tuple[str, ...] = ()  # those whose cells were changed
    # A row that came as this one was removed, and so may be the same row under another key.
    stand_in: Mapping[str, str] | None = None


class RowLoss(NamedTuple):
    """What became of the rows of one version of a table. With both counts at 0, nothing is lost."""

    cells_changed: int = 0
    rows_removed: int = 0
    corrections: tuple[Correction, ...] = ()  # none if the counts are only the author's
    is_stated: bool = False  # `record` counted, and nobody can check
    # Rows without a key went while others came, so nobody can tell which stands for which.
    is_ambiguous: bool = False
    # A column went while one came that the analysis reads, and their values do not match.
    has_replaced_column: bool = False
    spares_the_plan: bool = False  # only cells changed, in columns that the plan does not declare
    # How many of the removed rows are surely gone, and are not still there in another file or form.
    rows_gone: int = 0
    keys_gone: frozenset[tuple[str, ...]] = frozenset()  # theirs, if they have keys and are in git
    has_new_rows: bool = False  # the same step brought rows that stand for no earlier one

    def __bool__(self) -> bool:
        """Return True if any cell or row was lost."""
        return bool(self.cells_changed or self.rows_removed)


class Departure(NamedTuple):
    """A version of an outcome that left its path in a commit, and is not the start of another."""

    commit: str
    path: str
    oid: str


class Replacement(NamedTuple):
    """One step of history in which tables were rewritten or removed."""

    departures: tuple[Departure, ...]
    start: str  # the commit that still had them
    came: Files  # the tables that the step wrote, apart from those that only grew
    is_plain: bool  # an ordinary commit, and neither a merge nor one left behind by a rebase
    # The one table is still at its path, and its rows must not move to another that existed. To a
    # script, control.csv and treatment.csv are not two halves of one table.
    stays_apart: bool = False


class Shape(NamedTuple):
    """The outline of a table."""

    rows: int
    is_form: bool  # it has no rows, or a column with no value in any row
    has_plan_columns: bool


class MovedLook(NamedTuple):
    """What a look says that it read, beside what the commit that holds its receipt has."""

    inputs: str
    files: Files


class RowRequest(NamedTuple):
    """The questions that can only be answered by reading tables."""

    replacements: tuple[Replacement, ...] = ()  # the oldest first
    final: Mapping[str, Entry] = {}  # the outcomes on which the results rest
    looks: Mapping[str, Files] = {}  # by receipt, the outcomes of a look, if other than `final`
    moved_looks: Mapping[str, MovedLook] = {}  # by receipt
    shapes: Mapping[str, str] = {}  # the objects to outline, each with a path of it
    earlier: Mapping[str, str] = {}  # the tables in which rows of `final` must not be found
    # By its number, the tables before each amendment that claims to precede the outcomes.
    before_amendments: Mapping[int, Mapping[str, str]] = {}
    is_complete: bool = False  # the study was analysed or sealed, so no blank is still to be filled

    @property
    def needs_reading(self) -> bool:
        """Return True if there is any question at all."""
        asks_of_looks = self.looks or self.moved_looks
        asks_of_earlier = self.earlier or self.before_amendments
        return bool(self.replacements or asks_of_looks or self.shapes or asks_of_earlier)


class RowAnswers(NamedTuple):
    """The answers to a `RowRequest`."""

    losses: Mapping[Departure, RowLoss] = {}  # a table that could not be compared is left out
    undecided: frozenset[Departure] = frozenset()  # and is here, if only for lack of content
    # By receipt, whether the look saw the rows of `final`; None if the content is not here.
    saw_final: Mapping[str, bool | None] = {}
    shapes: Mapping[str, Shape] = {}  # what is no table is left out
    seen: Mapping[str, tuple[int, str]] = {}  # by outcome: how many rows were found, and where
    late_amendments: frozenset[int] = frozenset()  # those before which rows were found
    unsearched: tuple[str, ...] = ()  # earlier tables that are too large, or are in LFS
    absent: frozenset[str] = frozenset()
