"""Gathers what the reviewer's page shows of each study."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from prereg.evidence.content import digests_of
from prereg.evidence.texts import bound_versions, read_versions
from prereg.git.objects import Objects
from prereg.model.changes import Version
from prereg.model.ledger import NOT_DATA
from prereg.model.results import StudyReport
from prereg.model.review import Dossier, LogEntry
from prereg.review.log import timelines, with_earlier_phases
from prereg.review.reported import reported
from prereg.review.verify import Request, Results
from prereg.rules.case import Case

_OBJECT_NAME = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def dossiers(objects: Objects, results: Results, request: Request) -> list[Dossier]:
    """Return a dossier for each of these studies."""
    phases = with_earlier_phases(objects, results, request)
    reports = {report.id: report for _, report in phases}
    all_timelines = timelines(phases)
    gathered = []
    for case, report in results:
        dossier = Dossier(
            report=report,
            timeline=_timeline_with(report.id, all_timelines),
            phases=reports,
            protocols=_registered_protocols(objects, case),
            current=_current_protocol(objects, case),
            not_data=_not_data(objects, report),
            inputs=_frozen_inputs(case),
            analysis=reported(objects, case, report),
            runs=Counter(receipt.labels for receipt in case.evidence.receipts.values()),
            reproduced=_was_reproduced(report),
            options=_options_to_repeat(case, report, request),
        )
        gathered.append(dossier)
    return gathered


def _timeline_with(study: str, candidates: Iterable[tuple[LogEntry, ...]]) -> tuple[LogEntry, ...]:
    """Return the timeline in which a study appears, or an empty one if it appears in none."""
    for timeline in candidates:
        if any(entry.study == study for entry in timeline):
            return timeline
    return ()


def _registered_protocols(objects: Objects, case: Case) -> dict[str, dict[str, Version]]:
    """Return the files that the freeze and each amendment bind, by the event's tag."""
    protocols = {}
    for event in case.evidence.events:
        if event.registers and event.manifest:
            protocols[event.name] = bound_versions(objects, case.evidence, event.manifest)
    return protocols


def _current_protocol(objects: Objects, case: Case) -> dict[str, Version] | None:
    """Return the protocol that was judged, or None if no study file is in force."""
    study = case.standing.study
    if study is None:
        return None
    files = case.timeline.final_files
    frozen = {path: entry for path, entry in files.items() if study.is_frozen(path)}
    return bound_versions(objects, case.evidence, digests_of(objects, case.content, frozen))


def _not_data(objects: Objects, report: StudyReport) -> tuple[tuple[str, Version], ...]:
    """Return each version of each file that an amendment declares to hold no data."""
    declared: list[tuple[str, str]] = []
    for event in report.amendments:
        for code, path, oid, _ in event.declares:
            if code == NOT_DATA and (path, oid) not in declared:
                declared.append((path, oid))
    versions = read_versions(objects, [oid for _, oid in declared if _OBJECT_NAME.fullmatch(oid)])
    return tuple((path, versions.get(oid, Version(oid, None))) for path, oid in declared)


def _frozen_inputs(case: Case) -> frozenset[str]:
    """Return the frozen paths that any registration declared to be data seen beforehand."""
    inputs = set()
    for event in case.evidence.events:
        if not event.registers or not event.manifest or not event.study:
            continue
        for path in event.manifest:
            if event.study.inputs.matches(path):
                inputs.add(path)
    return frozenset(inputs)


def _was_reproduced(report: StudyReport) -> bool:
    """Return True if the plan's results were computed again, and its report agrees."""
    is_refuted = any(finding.code == "report-differs" for finding in report.findings)
    has_numbers = any(result.label != "dropped" for result in report.results)
    is_from_outcomes = all(result.source == "outcomes" for result in report.results)
    return has_numbers and is_from_outcomes and not report.results_are_stated and not is_refuted


def _options_to_repeat(case: Case, report: StudyReport, request: Request) -> tuple[str, ...]:
    """Return the options with which `verify` gives this verdict again.

    The auditor's own files appear as placeholders, since a reader does not have those paths.
    """
    options = ["--study", report.id]
    if request.rev != "HEAD":
        options += ["--rev", report.revision]
    if request.signers:
        options += ["--signers", "KEYS"]
    if request.tsa_roots:
        options += ["--tsa-root", "ROOT"]
    if request.beacon_info:
        options += ["--beacon-info", "CHAIN"]
    for fingerprint in dict.fromkeys([*case.evidence.trust.expect, report.latest]):
        if fingerprint:
            options += ["--expect", fingerprint]
    if request.reproduce:
        options.append("--reproduce")
    return tuple(options)
