"""Draws one study's evidence out of a survey."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from prereg.evidence import attestations, ledger_files
from prereg.evidence.activity import EverAdded, read_activity
from prereg.evidence.assignments import read_allocation
from prereg.evidence.beacon_round import read_beacon
from prereg.evidence.collection_runs import read_runs
from prereg.evidence.own_part import own_part
from prereg.evidence.survey import Survey
from prereg.evidence.trust import users_own_keys
from prereg.git.objects import Objects
from prereg.model.evidence import Event, Evidence, Trust, versions_of
from prereg.model.history import Files, History
from prereg.model.ledger import AMENDMENT, FREEZE, NOT_DATA, Draw, ledger_path
from prereg.model.study_file import StudyFile, in_ledger


def gather(survey: Survey, study: str, trust: Trust, tsa_roots: Sequence[Path] = ()) -> Evidence:
    """Return the shape of one study, without reading any protocol, outcome or report.

    Raises ObjectAltered if an object that the evidence rests on is not what its name says.
    """
    objects = survey.objects
    ledger = survey.ledgers.of(study)
    tag_objects = survey.ledgers.tag_objects

    # 1. Keep the commits and files that concern this study, and find where outcomes came in.
    versions = survey.versions.get(study, ())
    not_data = declared_not_data(ledger.events, versions)
    history, files, introductions = own_part(survey, study, not_data)
    current = files.get(survey.revision, {})
    own_ledger = {path: entry for path, entry in current.items() if in_ledger(path)}

    # 2. Find the commits in which each record first appears.
    events = _with_anchors(ledger.events, history)
    events = _with_kept_tags_placed(events, history, survey.revision, files)

    # 3. Find who signed each tag. The auditor's own keys matter only once a key was replaced.
    if any(event.record.new_signer for event in events):
        trust = trust._replace(known=users_own_keys(objects.repo))
    events = attestations.with_signatures(objects, events, tag_objects, trust)

    # 4. Check the timestamps and the custodians' statements.
    attested, absent = attestations.read_attestations(objects, events, own_ledger)
    events = [attestations.with_tokens(event, attested, tag_objects, tsa_roots) for event in events]
    releases = attestations.signed_releases(events, attested)

    # 5. Read the rest of the ledger.
    pointers = ledger_files.read_pointers(objects, _objects_in(files))
    draw = read_draw(objects, study, events, own_ledger)
    receipts = ledger_files.read_receipts(objects, study, own_ledger)
    ever_added = EverAdded(survey, history)
    activity = read_activity(survey, study, history, ever_added)

    others = {name: other.events for name, other in survey.ledgers.by_study.items()}
    others.pop(study, None)
    evidence = Evidence(
        id=study,
        revision=survey.revision,
        history=history,
        files=files,
        events=tuple(events),
        tags=ledger.tags,
        versions=versions,
        introductions=introductions,
        pointers=pointers.values,
        releases=releases,
        draw=next(iter(draw.values.values()), None),
        receipts=receipts.values,
        runs=activity.runs,
        maskings=activity.maskings,
        unblindings=activity.unblindings,
        not_data=not_data,
        others=others,
        trust=trust,
        defects=(*ledger.defects, *pointers.defects, *draw.defects, *receipts.defects),
        absent=survey.absent_tips | history.absent_trees | absent | activity.absent,
    )

    # 6. Read what was collected on record. The assignments depend on the beacon's seed.
    evidence = evidence._replace(beacon=read_beacon(survey, evidence))
    evidence = evidence._replace(collection=read_runs(survey, evidence, ever_added))
    evidence = evidence._replace(allocation=read_allocation(survey, evidence, ever_added))
    further = (*evidence.beacon.defects, *evidence.collection.defects, *evidence.allocation.defects)
    return evidence._replace(defects=(*evidence.defects, *further))


def _with_anchors(events: Sequence[Event], history: History) -> list[Event]:
    """Return the events, each with the commits that hold its record while no ancestor does."""
    adding: dict[tuple[str, str], list[str]] = {}
    for event in events:
        adding[event.record.path, event.blob] = []
    for name, commit in history.commits.items():
        for path, _, new in commit.changes[0]:
            if new and (path, new.oid) in adding:
                adding[path, new.oid].append(name)

    anchored = []
    for event in events:
        anchors = history.first_of(adding[event.record.path, event.blob])
        anchored.append(event._replace(anchors=anchors))
    return anchored


def declared_not_data(events: Sequence[Event], versions: Sequence[StudyFile]) -> frozenset[str]:
    """Return the paths that an amendment says hold no data, and that no analysis can reach."""
    paths = set()
    for position, event in enumerate(events):
        if event.kind != AMENDMENT or not event.study:
            continue
        later = [*versions_of(events[position:]), versions[-1]]
        for declared in event.record.declares:
            if declared.code == NOT_DATA and not any(study.roles(declared.path) for study in later):
                paths.add(declared.path)
    return frozenset(paths)


def _with_kept_tags_placed(
    events: Sequence[Event], history: History, revision: str, files: dict[str, Files]
) -> list[Event]:
    """Put each tag whose commit was rewritten on the commit that now adds its record.

    That commit's files are added to `files`.
    """
    placed = []
    for event in events:
        if event.tag and event.tag.is_kept and history.whole:
            audited = event.anchors & history.at_or_before([revision])
            commit = min(audited or event.anchors, default=revision)
            files[commit] = history.files_at(commit)
            event = event._replace(tag=event.tag._replace(commit=commit))
        placed.append(event)
    return placed


def _objects_in(files: dict[str, Files]) -> list[str]:
    oids: list[str] = []
    for snapshot in files.values():
        oids.extend(entry.oid for entry in snapshot.values())
    return oids


def read_draw(
    objects: Objects, study: str, events: Sequence[Event], files: Files
) -> ledger_files.Parsed[Draw]:
    """Read the last draw that the freeze attaches, or before a freeze, the ledger's last."""
    for event in events:
        if event.kind == FREEZE:
            return ledger_files.read_last_draw(objects, study, event.record.attachments, files)
    names = [path.removeprefix(ledger_path(study)) for path in files if in_ledger(path)]
    return ledger_files.read_last_draw(objects, study, names, files)
