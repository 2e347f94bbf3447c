"""The verdict on a study, and the facts that an auditor should see beside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prereg.model.evidence import Event, Introduction, Token, versions_of
from prereg.model.findings import Finding, worst
from prereg.model.ledger import AMENDMENT, iso_time, stage, timing_after
from prereg.model.public_keys import ssh_fingerprint
from prereg.model.results import BlindingReport, EventReport, StudyReport
from prereg.rules import open_findings
from prereg.rules.order import signs_of_earlier_outcomes
from prereg.rules.reveal import valid_releases
from prereg.rules.timeline import Timeline, tagged_commit

_CLOCK_SLACK = 15 * 60


def judge(timeline: Timeline, further: Sequence[Finding] = ()) -> StudyReport:
    evidence, freeze = timeline.evidence, timeline.freeze
    findings = (*open_findings(timeline), *further)
    events = tuple(_describe(timeline, event) for event in evidence.events)
    deviated = any(event.timing not in ("", "before-outcomes") for event in events)
    first = _first_outcome(timeline)
    study = evidence.versions[-1] if evidence.versions else None
    return StudyReport(
        id=evidence.id,
        title=study.title if study else "",
        stage=stage([event.record.event for event in timeline.events or evidence.events]),
        verdict=worst([*(one.verdict for one in findings), "deviated" if deviated else "verified"]),
        fingerprint=freeze.fingerprint if freeze else "",
        latest=events[-1].fingerprint if events else "",
        findings=findings,
        events=events,
        revision=evidence.revision,
        commits=timeline.history.examined,
        outcomes=len({one.path for one in evidence.introductions}),
        first_outcome_commit=first.commit if first else "",
        first_outcome_time=iso_time(timeline.history.commits[first.commit].authored)
        if first
        else "",
        analysis_runs=_count(timeline, "runs/"),
        blinding=_blinding(timeline),
        follows=next(iter(freeze.record.follows), "") if freeze else "",
        overlaps=tuple(overlapping(timeline)),
        notes=tuple(_notes(timeline)),
    )


def timing(timeline: Timeline, amendment: Event) -> str:
    """`before-outcomes` only if nothing speaks against it: not the record, ancestry, content or a date."""
    evidence, record = timeline.evidence, amendment.record
    existed = (
        record.outcomes_existed
        or any(
            one.code == "path-opaque" and evidence.hides_outcomes(one.path)
            for one in record.declares
        )
        or bool(timeline.in_order(amendment)[1])
        or any(signs_of_earlier_outcomes(timeline, amendment))
    )
    return timing_after(
        [one.record.event for one in evidence.events if one.record.number < record.number], existed
    )


def overlapping(timeline: Timeline) -> list[str]:
    """Other registered studies that claim any of this one's outcomes."""
    paths = {one.path for one in timeline.evidence.introductions}
    return [
        name
        for name, events in timeline.evidence.others.items()
        if any(any(map(study.is_outcome, paths)) for study in versions_of(events))
    ]


def _first_outcome(timeline: Timeline) -> Introduction | None:
    commits = timeline.history.commits
    return min(
        timeline.evidence.introductions, key=lambda one: commits[one.commit].authored, default=None
    )


def _witness(event: Event) -> Token | None:
    return min(
        (one for one in event.tokens if one.state == "trusted"),
        key=lambda one: one.time,
        default=None,
    )


def _describe(timeline: Timeline, event: Event) -> EventReport:
    record, token = event.record, _witness(event)
    return EventReport(
        event=record.event,
        tag=record.tag,
        fingerprint=event.fingerprint,
        commit=tagged_commit(event) or min(event.anchors, default=""),
        time=iso_time(token.time if token else record.time),
        witnessed_by=token.authority if token else "",
        signer=event.tag.tagger if event.tag else "",
        key=event.tag.key_id if event.tag else "",
        timing=timing(timeline, event) if record.event == AMENDMENT else "",
        reason=record.reason,
        declares=record.declares,
    )


def _count(timeline: Timeline, folder: str) -> int:
    """On every ref, so that runs on a branch that was never merged count too."""
    return len({name for _, name, _ in timeline.added_to_ledger if name.startswith(folder)})


def _blinding(timeline: Timeline) -> BlindingReport | None:
    draw, freeze = timeline.evidence.draw, timeline.freeze
    if not draw or not freeze or not freeze.study or not (blinding := freeze.study.blinding):
        return None
    custodians = tuple(map(ssh_fingerprint, blinding.custodians))
    operator = blinding.operator and ssh_fingerprint(blinding.operator)
    if custodians:
        who = f"any {blinding.threshold} of {len(custodians)} custodians together could open the mapping"
        who += f"; {draw.drawn_by} drew it, and could have seen it then"
    else:
        who = f"self-held: {draw.drawn_by} drew the mapping and could open it at any time"
    return BlindingReport(
        custody="custodians" if custodians else "self-held",
        summary=who + (f"; so could the operator, {operator}, at any time" if operator else ""),
        commitment=draw.commitment,
        drawn_by=draw.drawn_by,
        custodians=custodians,
        threshold=blinding.threshold,
        operator=operator,
        released_by=tuple(map(ssh_fingerprint, valid_releases(timeline))),
        vault_uses=_count(timeline, "uses/"),
    )


def _notes(timeline: Timeline) -> Iterator[str]:
    for event in timeline.events:
        for token in event.tokens:
            if token.state == "untrusted":
                yield (
                    f"the timestamp of {event.record.tag}, said to be from {token.authority}, does not lead to a "
                    "trusted root and was not used; if you trust that authority, give its root with --tsa-root"
                )
        if _came_late(timeline, event):
            yield f"{event.record.tag} was witnessed only after outcomes were committed"

    yield from _outcome_notes(timeline)
    opaque = {
        one.path
        for event in timeline.events
        for one in event.record.declares
        if one.code == "path-opaque"
    }
    for path in sorted(opaque):
        yield f"{path} was declared to be a link or a submodule; nothing behind it was checked"
    if early := sum(
        release.first_seal != release.seal for release in valid_releases(timeline).values()
    ):
        yield f"{early} custodian(s) had already released their share for an earlier seal"


def _outcome_notes(timeline: Timeline) -> Iterator[str]:
    """What breaks no rule, and could still change how a reader takes the results."""
    evidence = timeline.evidence
    ordered = [one for one in evidence.introductions if one.commit in timeline.after_freeze]
    held = [one for one in ordered if one.commit in timeline.scope]
    versions = {(one.path, one.oid) for one in held}
    copies = {oid for oid in evidence.earlier if evidence.digests[oid] in timeline.frozen_digests}
    remarks = {
        "have content only on branches that were not merged": [
            one for one in ordered if one[1:] not in versions
        ],
        "have been renamed or removed": [one for one in held if one.path not in evidence.current],
        "were changed while the study was sealed": [
            one for one in held if timeline.seal_over(one.commit)
        ],
        "are copies of frozen files": [one for one in held if one.oid in copies],
    }
    for remark, found in remarks.items():
        if timeline.history.whole and (paths := {one.path for one in found}):
            yield f"{len(paths)} outcome file(s), such as {min(paths)}, {remark}"


def _came_late(timeline: Timeline, event: Event) -> bool:
    token, first = _witness(event), _first_outcome(timeline)
    if not token or not first or timeline.in_order(event)[1] or not timeline.history.whole:
        return False
    after_outcomes = timeline.history.after(one.commit for one in timeline.evidence.introductions)
    bringing = {
        commit for commit, name, _ in timeline.added_to_ledger if token.path.endswith("/" + name)
    }
    return (
        bringing <= after_outcomes
        or token.time > timeline.history.commits[first.commit].authored + _CLOCK_SLACK
    )
