"""Gathers what the reviewer's page shows, and takes the authors out of it if asked."""

from __future__ import annotations

from collections import Counter

from prereg.evidence.texts import bound_versions, held_versions
from prereg.git.objects import Objects
from prereg.model.ledger import AMENDMENT, FREEZE
from prereg.model.review import Dossier
from prereg.review.log import timelines, with_earlier_phases
from prereg.review.reported import reported
from prereg.review.verify import Request, Results


def dossiers(objects: Objects, results: Results, request: Request) -> list[Dossier]:
    phases = with_earlier_phases(objects, results, request)
    chains, found = timelines(phases), []
    for case, report in results:
        evidence = case.evidence
        registrations = [
            one
            for one in evidence.events
            if one.record.event in (FREEZE, AMENDMENT) and one.manifest
        ]
        study = case.timeline.events[-1].study if case.timeline.events else None
        expect = dict.fromkeys(filter(None, [*evidence.trust.expect, report.latest]))
        options = {
            "--study": [report.id],
            "--rev": [report.revision] if request.rev != "HEAD" else [],
            "--signers": ["KEYS"] if request.signers else [],
            "--tsa-root": ["ROOT"] if request.tsa_roots else [],
            "--expect": list(expect),
        }
        found.append(
            Dossier(
                report,
                next(
                    (chain for chain in chains if any(one.study == report.id for one in chain)), ()
                ),
                {phase.id: phase.verdict for _, phase in phases},
                {
                    one.record.tag: bound_versions(objects, evidence, one.manifest or {})
                    for one in registrations
                },
                held_versions(
                    objects, evidence, case.content, filter(study.is_frozen, evidence.current)
                )
                if study
                else None,
                frozenset(
                    path
                    for one in registrations
                    for path in one.manifest or ()
                    if one.study and one.study.inputs.matches(path)
                ),
                reported(objects, case, report),
                Counter(receipt.labels for receipt in evidence.receipts.values()),
                bool(request.reproduce and study and study.plan and not report.findings),
                (
                    *(
                        word
                        for option, values in options.items()
                        for value in values
                        for word in (option, value)
                    ),
                    *(["--reproduce"] if request.reproduce else []),
                ),
            )
        )
    return found
