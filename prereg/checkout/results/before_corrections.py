"""Finds what a plan gives on the data as they were collected, and whether a label differs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prereg.checkout.labelling import analysis_of
from prereg.checkout.recorded_output import (
    before_corrections_folder,
    output_among,
    rests_on_code,
    scripted_ids,
)
from prereg.checkout.results.alternative import Alternative, arm_rows
from prereg.checkout.results.reproduction import (
    Reproduction,
)
from prereg.checkout.results.uncorrected import CannotUndo, as_replacements, rows_put_back, undo
from prereg.checkout.sample.sample_size import changes_to_analysed_files, changes_to_planned_tables
from prereg.git.objects import Objects
from prereg.model.errors import PreregError
from prereg.model.findings import Finding
from prereg.plan import Plan, Report
from prereg.plan.engine.analysis import Analysis
from prereg.rules.case import Case
from prereg.rules.corrections import DataChange, as_finding
from prereg.rules.wording import counted
from prereg.tables import Table


def changes_that_reach(case: Case, last: Reproduction, plan: Plan) -> list[DataChange]:
    """Return the changes to data, but for those to a table that the analysis no longer reads."""
    run = last.committed
    candidates = changes_to_planned_tables(case)
    reads = run.study.plan_reads
    if rests_on_code(plan):
        candidates = changes_to_analysed_files(case, run.study)
        reads = run.study.analyses
    changes = []
    for change in candidates:
        path = change.loss.departure.path
        is_set_aside = path in run.files and not reads(path)
        # A change after the last seal is a finding, and is not in the sealed data.
        is_later = run.is_sealed and case.timeline.follows(change.commit, run.event)
        if not is_set_aside and not is_later and path not in case.evidence.not_data:
            changes.append(change)
    return changes


def before_corrections(
    objects: Objects, case: Case, last: Reproduction, changes: Sequence[DataChange]
) -> Alternative:
    """Return what the reported plan gives once these changes are undone.

    Rows that came as others were removed may be new, or may be those others under new keys. Both
    readings are tried, and one that changes a confirmatory label is preferred.
    """
    as_new = _undone(objects, case, last, changes)
    edits = as_replacements(changes, last.committed.study.key)
    stand_ins = rows_put_back(changes) - rows_put_back(edits)
    if not stand_ins or not as_new.report or not last.report:
        return as_new
    replaced = _undone(objects, case, last, edits)
    if not replaced.report:
        return replaced
    assert last.computation
    # The study's own commands ran only once, on the rows as replaced.
    is_only_reading = rests_on_code(last.computation.plan)
    if_new = set(_changed_labels(as_new.report, last.report))
    if_replaced = set(_changed_labels(replaced.report, last.report))
    if if_new - if_replaced or not (if_replaced or is_only_reading):
        return as_new
    note = f"with {counted(stand_ins, 'added row')} taken to replace removed ones"
    notes = "; ".join(filter(None, [note, replaced.note]))
    return replaced._replace(note=notes, read_by_arm=as_new.read_by_arm)


def _undone(
    objects: Objects, case: Case, last: Reproduction, changes: Sequence[DataChange]
) -> Alternative:
    """Return what the plan gives without the changes. Its commands ran once, with none of them."""
    if last.computation is None:
        return Alternative(None, "the data are not on this machine")
    plan, data, labels, course, _ = last.computation
    study = last.committed.study

    def analysis(outcomes: list[Table]) -> Analysis:
        return analysis_of(plan, study, data._replace(outcomes=outcomes), labels)

    output = output_among(objects, case.evidence, study, last.committed.files)
    output = output.at(before_corrections_folder(study))
    if rests_on_code(plan):
        changes = [change for change in changes if study.plan_reads(change.loss.departure.path)]
    try:
        # Only a confirmatory result has to be known for the corrections to pass.
        is_needed = any(plan.hypotheses[name].is_confirmatory for name in scripted_ids(plan))
        given = output.results_for(plan) if is_needed else output.results_if_any(plan)
        tables = output.prepared(study, plan) if plan.prepare else data.outcomes
        kept = 0
        if changes:
            tables, kept = undo(plan, tables, changes, study.key, analysis)
        analysed = analysis(tables).run(
            title="", labels=labels.kind, course=course, from_script=given
        )
    except CannotUndo as reason:
        return Alternative(None, str(reason))
    except PreregError as error:
        return Alternative(None, error.message)
    found = Alternative(analysed.report, read_by_arm=arm_rows(analysed.read_by_arm))
    if not kept:
        return found
    note = f"with {counted(kept, 'correction')} kept, since the original breaks the plan's contract"
    return found._replace(note=note)


def corrections_that_matter(
    objects: Objects,
    case: Case,
    last: Reproduction,
    changes: Sequence[DataChange],
    uncorrected: Alternative,
) -> Iterator[Finding]:
    """Report the expected corrections if they change a confirmatory label, or if nobody can tell.

    Those to external tables are left to the author's word, since no reader has the earlier data.
    """
    checkable = [change for change in changes if not (change.rows and change.rows.is_stated)]
    expected = [change for change in checkable if change.is_expected]
    # Whoever has the data can check those, but nobody has the tables that `prepare` withheld.
    if not expected or (last.computation is None and not last.committed.study.prepare):
        return
    others = [change for change in checkable if not change.is_expected]
    without = uncorrected
    if len(checkable) < len(changes):
        without = before_corrections(objects, case, last, checkable)
    with_them = Alternative(last.report)
    if others and last.computation and not rests_on_code(last.computation.plan):
        with_them = before_corrections(objects, case, last, others)

    if without.report and with_them.report:
        effects = list(_changed_labels(without.report, with_them.report))
        if not effects:
            return
        why = f"the corrections change {' and '.join(effects)}"
    else:
        why = f"the effect of the corrections cannot be computed: {without.note or with_them.note}"
    for change in expected:
        found = as_finding(case, change)
        yield found._replace(message=f"{found.message}; {why}")


def _changed_labels(before: Report, after: Report) -> Iterator[str]:
    for old, new in zip(before.hypotheses, after.hypotheses, strict=True):
        if new.role == "confirmatory" and old.label != new.label:
            yield f'{new.id} from "{old.label}" to "{new.label}"'
