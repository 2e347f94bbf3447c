"""Finds the rows that the retry rule sets aside, and the version under which the others were made.

The first attempt that succeeds counts. So an author who mends a scorer and runs everything again
still gets the old scores, unless they take those out of the analysis. No result is computed here.
"""

from __future__ import annotations

import json
import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from prereg.checkout import labelling
from prereg.checkout.labelling import Data, Labels
from prereg.checkout.sample.sample_size import changes_to_planned_tables
from prereg.checkout.uncommitted import some
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.errors import PreregError, Refused, TableError
from prereg.model.evidence import Event
from prereg.model.findings import AMEND
from prereg.model.history import Files
from prereg.model.repeats import Repeats
from prereg.model.study_file import StudyFile
from prereg.plan import Plan
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.repeats import Standings, standings
from prereg.plan.engine.vector import Mask, count
from prereg.rules.case import Case
from prereg.rules.repeats import RECIPE, changes_to_collection, set_aside
from prereg.rules.wording import listed
from prereg.tables import Table


class Rows(NamedTuple):
    """The rows that a plan reads among some files."""

    study: StudyFile
    plan: Plan
    files: Files
    data: Data
    labels: Labels

    @property
    def tables(self) -> list[Table]:
        """Return the tables as they are stored, in the order in which the plan stacks them."""
        return sorted([*self.data.outcomes, *self.data.inputs], key=lambda table: table.name)

    def standings(self) -> Standings:
        """Return which rows count. Without a retry rule, none is a repeat."""
        total = sum(map(len, self.tables))
        if not self.study.retries or not total:
            return Standings(
                np.ones(total, bool), np.zeros(total, bool), Groups(np.arange(total), total)
            )
        data = labelling.with_labels(self.data, self.study, self.labels)
        return standings(self.plan, [*data.outcomes, *data.inputs])

    def by_table(self, rows: Mask) -> Iterator[tuple[str, Mask]]:
        """Yield the name of each table that has rows, with its part of a mask."""
        start = 0
        for table in self.tables:
            if len(table):
                yield table.name, rows[start : start + len(table)]
            start += len(table)

    def names(self, rows: Mask) -> list[str]:
        """Return the names of the tables that have any of these rows."""
        return [name for name, part in self.by_table(rows) if part.any()]


def current_rows(objects: Objects, case: Case, study: StudyFile) -> Rows:
    """Return the rows at the revision, with dummy labels while the study is blind."""
    plan = labelling.plan_in_force(case, case.timeline.events[-1])
    files = case.evidence.current
    data = labelling.data_among(objects, case, study, plan, files)
    is_blind = case.standing.is_blind
    labels = labelling.labels_for(objects, case.evidence, study, blind=is_blind, seed="0")
    return Rows(study, plan, files, data, labels)


def repeats_among(objects: Objects, case: Case, rows: Rows) -> Repeats:
    """Return what a reader must know to tell on which rows, and which version, a result rests."""
    study = rows.study
    # Where only a plan analyses, a frozen file can bear on the result only through a run.
    is_known_to_collect = study.has_only_a_plan and bool(case.evidence.collection.runs)
    if not study.plan_reads_outcomes or not (study.retries or is_known_to_collect):
        return Repeats()
    try:
        counts, is_repeat, _ = rows.standings()
    except TableError:
        return Repeats()  # Part of a sample may lack a column. An analysis refuses such tables.
    # Rows that were corrected, as by scoring them again, may well reflect the change.
    is_as_collected = not changes_to_planned_tables(case)
    repeats = Repeats(count(is_repeat))
    for changed, is_older in _splits(objects, case, rows):
        older = count(counts & is_older)
        later = count(is_repeat & ~is_older)
        is_worth_telling = later or (is_known_to_collect and is_as_collected)
        if older and is_worth_telling and later >= repeats.set_aside_from_after:
            repeats = Repeats(repeats.set_aside, changed, older, later)
    return repeats


def _splits(objects: Objects, case: Case, rows: Rows) -> Iterator[tuple[tuple[str, ...], Mask]]:
    """Yield what each amendment changed in the collection, with the rows from before it."""
    for amendment, changed in changes_to_collection(case):
        earlier = _tables_before(case, amendment, rows)
        if not earlier:
            continue
        try:
            yield changed, _are_among(objects, case, rows, earlier)
        except PreregError:
            continue  # An earlier table that cannot be read tells nothing.


def _tables_before(case: Case, amendment: Event, rows: Rows) -> Files:
    """Return the plan's tables as they were at an amendment, and those of runs then under way."""
    commit = amendment.commit or min(amendment.anchors, default="")
    files = dict(case.evidence.files.get(commit) or {})
    earlier = {event.fingerprint for event in case.timeline.events_until(amendment)[:-1]}
    for run in case.evidence.collection.runs:
        if run.end and run.start.registration in earlier:
            for output in run.end.outputs:
                entry = rows.files.get(output.path)
                if entry and entry.oid == output.blob and not output.before:
                    files[output.path] = entry
    tables = labelling.tables_read_by(rows.plan, rows.study, files)
    return {path: entry for path, entry in tables.items() if not rows.study.is_frozen(path)}


def _are_among(objects: Objects, case: Case, rows: Rows, earlier: Files) -> Mask:
    """Return the rows that the earlier tables had too, however they were sorted or moved since."""
    rerun = rows.plan.rerun
    key = (*rerun.per, rerun.attempt) if rerun else rows.study.key or rows.study.declared_columns
    changed = {path: entry for path, entry in earlier.items() if rows.files.get(path) != entry}
    known: Counter[tuple[str, ...]] = Counter()
    if changed:
        for table in labelling.read_data(objects, case, rows.study, rows.plan, changed).outcomes:
            known.update(_keys(table, key))

    unchanged = {_name_of(rows.study, path) for path in earlier.keys() - changed.keys()}
    is_older: list[bool] = []
    for table in rows.tables:
        if table.name in unchanged or not known:
            is_older += [table.name in unchanged] * len(table)
            continue
        for each in _keys(table, key):
            is_older.append(known[each] > 0)
            known[each] -= 1  # Without a retry rule, several rows may have one key.
    return np.array(is_older, bool)


def _keys(table: Table, columns: Sequence[str]) -> Iterator[tuple[str, ...]]:
    blank = [""] * len(table)
    return zip(*[table.text(name) if table.has(name) else blank for name in columns], strict=True)


def _name_of(study: StudyFile, path: str) -> str:
    return posixpath.relpath(path, study.folder or ".")


def refuse_unused_rerun(
    objects: Objects, case: Case, study: StudyFile, rows: Rows | None = None
) -> None:
    """Refuse a look if all of a run from after a change is set aside for rows from before it.

    Whoever made that run meant it to count. Either version may be analysed, once the plan says so.
    """
    if not study.retries or not any(changes_to_collection(case)):
        return
    try:
        rows = rows or current_rows(objects, case, study)
        counts, is_repeat, things = rows.standings()
    except PreregError:
        return  # The analysis says what is wrong with the tables.
    for changed, is_older in _splits(objects, case, rows):
        is_unused = is_repeat & ~is_older & things.widen(counts & is_older)
        is_all_unused = is_unused.any() and is_unused[~is_older].all()
        has_unused_file = any(part.all() for _, part in rows.by_table(is_unused))
        if is_all_unused or has_unused_file:
            is_in_the_way = is_older & things.widen(is_unused)
            raise _refusal(changed, rows.names(is_in_the_way), rows.names(is_unused))


def _refusal(changed: Sequence[str], older: list[str], newer: list[str]) -> Refused:
    message = (
        f"rows in {some(newer)} from after the change to {listed(changed)} would not count, "
        f"since [plan.rerun] keeps the earlier ones in {some(older)}"
    )
    patterns = json.dumps([f"!{name}" for name in older], ensure_ascii=False)
    how = f"to use the new rows, put files = {patterns} under [plan], "
    how += "or to keep the old ones, leave out the new files in that way"
    if set(older) & set(newer):
        how = "remove the other rows and commit"
    hint = f"a signer must choose which count: {how}; then run `{AMEND}`; see {RECIPE}"
    return Refused(message, hint, code="rerun-unused")


def notes_on_new_files(
    repo: Repository, case: Case, study: StudyFile, paths: Collection[str]
) -> list[str]:
    """Return a note for each file of a run in which rows do not count."""
    try:
        with Objects(repo) as objects:
            rows = current_rows(objects, case, study)
        is_repeat = rows.standings().is_repeat
    except PreregError:
        return []  # `status` says what is wrong with the tables.
    names = {_name_of(study, path) for path in paths}
    notes = []
    for name, part in rows.by_table(is_repeat):
        if name in names and part.any():
            share = f"{count(part):,} of the {len(part):,} rows in {name}"
            notes.append(set_aside(share, count(part)))
    if notes:
        notes.append(f"if this run was meant to replace an earlier one, see {RECIPE}")
    return notes
