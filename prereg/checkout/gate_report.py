"""The report that `prereg gate` and `prereg.require()` give.

Most harmless commits change only the counts in it. So the last report is kept with the note of
`quick_gate`, and after any other commit the rules make a new one.
"""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from prereg.checkout.gate import refuse_on
from prereg.checkout.harmless import Harmless, is_pointer, newest
from prereg.checkout.quick_gate import (
    Carried,
    Pass,
    carried_pass,
    is_protocol_on_disk,
    judged_pass,
    keep,
)
from prereg.checkout.unblindings import notes_to_add
from prereg.checkout.workspace import Workspace
from prereg.git.objects import Objects
from prereg.model.evidence import versions_of
from prereg.model.ledger import ONE_ARM, Draw
from prereg.model.results import StudyReport
from prereg.model.study_file import StudyFile, texts_of
from prereg.rules.case import Case
from prereg.rules.verdict import judge, summed_up
from prereg.studyfile.parse import parse_study


class _Kept(msgspec.Struct, frozen=True):
    """A report, with what is needed to tell whether later commits leave it standing."""

    report: StudyReport
    takes_outcomes: bool  # nothing in it rests on all the data together
    others: list[tuple[str, str]]  # the files of the studies that do not overlap with this one yet
    draw: Draw | None


def gate_report(workspace: Workspace) -> StudyReport:
    """Return the study's report, or refuse unless collection may go on."""
    carried = carried_pass(workspace)
    if carried and carried.earlier_report and is_protocol_on_disk(workspace, carried.passed):
        kept = _carried_on(workspace, carried)
        if kept:
            _keep(workspace, carried.passed, kept)
            return kept.report

    passed = judged_pass(workspace)
    case = passed.case
    assert case
    report = judge(case)
    _keep(workspace, passed, _worth_keeping(case, report))
    # Before the first look there are no results, and the gate must stay quick.
    if report.data.looks:
        report = with_results(workspace, case)
        stopping = [found for found in report.findings if found.stops_collection]
        refuse_on(stopping, f"study {workspace.id} does not verify")
    return report


def with_results(workspace: Workspace, case: Case) -> StudyReport:
    """Return the report on a study, with its plan computed again if the data are at hand."""
    from prereg.checkout.results.recompute import recompute  # It loads the readers of tables.

    with Objects(workspace.repo) as objects:
        return judge(case, recompute(objects, case, demand_data=False))


def _keep(workspace: Workspace, passed: Pass, kept: _Kept | None) -> None:
    try:
        report = msgspec.msgpack.encode(kept) if kept else b""
    except UnicodeError:  # It names a path that is not UTF-8.
        report = b""
    keep(workspace, passed.noting(report=report))


def _worth_keeping(case: Case, report: StudyReport) -> _Kept | None:
    """Return the report unless even a commit at unwatched paths could change it."""
    evidence = case.evidence
    has_doubts = case.exposures.found or case.exposures.has_labelled_files or evidence.unblindings
    names_head = any(found.commit == evidence.revision for found in report.findings)
    if report.data.looks or has_doubts or names_head or case.rows.unsearched:
        return None
    others = []
    for study, events in evidence.others.items():
        if study not in report.overlaps:
            others += texts_of(versions_of(events))
    takes_outcomes = not (report.findings or report.collection or case.rows.losses)
    return _Kept(report, takes_outcomes, others, evidence.draw)


def _carried_on(workspace: Workspace, carried: Carried) -> _Kept | None:
    """Return the earlier report with its counts brought up to HEAD, if nothing else can differ."""
    kept = msgspec.msgpack.decode(carried.earlier_report, type=_Kept)
    since = carried.since
    versions = versions_of(carried.passed.events)
    if since.starts or since.ends or since.assignments:
        return None
    if since.outcomes and not _takes(kept, versions, list(newest(since.outcomes))):
        return None
    if kept.draw and not _stays_blind(workspace, kept, versions[-1], since):
        return None

    report = kept.report
    blinding = report.blinding
    if blinding:
        one_arm = sum(name.startswith(f"uses/{ONE_ARM}") for name in since.uses)
        blinding = blinding._replace(
            vault_uses=blinding.vault_uses + len(since.uses),
            one_arm_batches=blinding.one_arm_batches + one_arm,
        )
    new_files = sum(change.old is None for change in since.outcomes)
    report = report._replace(
        revision=carried.passed.head,
        commits=report.commits + len(since.commits),
        outcomes=report.outcomes + new_files,
        data=report.data._replace(files=(report.data.files or 0) + new_files),
        blinding=blinding,
    )
    return msgspec.structs.replace(kept, report=summed_up(report))


def _takes(kept: _Kept, versions: Sequence[StudyFile], paths: Sequence[str]) -> bool:
    """Return True if these outcomes bear on no amendment's weight, and on no other study."""
    if not kept.takes_outcomes:
        return False
    others = [parse_study(path, text.encode()) for path, text in kept.others]
    for path in paths:
        readings = {(each.analyses(path), each.plan_reads(path)) for each in versions}
        if len(readings) > 1 or any(other.is_outcome(path) for other in others):
            return False
    return True


def _stays_blind(workspace: Workspace, kept: _Kept, study: StudyFile, since: Harmless) -> bool:
    from prereg.checkout.blind_commits import show_nothing  # It loads the readers of tables.

    assert kept.draw
    if notes_to_add(workspace.id, kept.draw.commitment, besides=()):
        return False
    if not study.blinding or not kept.report.blinding or any(map(is_pointer, since.outcomes)):
        return False
    shares = kept.report.blinding.shared_codes
    with Objects(workspace.repo) as objects:
        return show_nothing(objects, study, kept.draw, since.commits, may_share_codes=shares)
