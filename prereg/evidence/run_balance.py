"""Holds the outcomes against what the runs wrote, as a ledger of accounts would.

Each version that a run wrote counts +1. Each that a run extended, or that the study has now,
counts -1. With three runs that append to one file, everything cancels and nothing is read:

    +v1   -v1 +v2   -v2 +v3   -v3

Whatever is left is compared as rows. So sorting, renaming, merging or correcting leaves no
surplus, and a squash may take the versions in between away.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from prereg.evidence.growth import compare_versions
from prereg.evidence.ledger_files import read_pointers
from prereg.git.objects import Objects
from prereg.model.collection_runs import RunsEvidence, Surplus, Version
from prereg.model.evidence import APPENDED, EXTERNAL, INTERLEAVED, Event, Evidence
from prereg.model.history import Files
from prereg.model.ledger import Pointer
from prereg.model.run_files import Output
from prereg.model.study_file import StudyFile
from prereg.rules.timeline import Timeline


def balance(objects: Objects, evidence: Evidence, found: RunsEvidence) -> RunsEvidence:
    """Return the runs with what the outcomes hold besides their data, and what they lack."""
    timeline = Timeline(evidence)
    study = timeline.standing.study
    first = _first_to_record_runs(timeline.events)
    if not study or not first or first.commit not in evidence.files:
        return found

    # 1. Enter each version. Outcomes from before runs were recorded are taken as they are.
    earlier = evidence.files[first.commit]
    final = timeline.final_files
    written = _data_among(study, earlier)
    used = []
    outputs: dict[str, Output] = {}
    for run in found.runs:
        if run.end and run.end_path in final and run.end_path not in earlier:
            for output in run.end.outputs:
                if _is_data(study, output.path):
                    outputs.setdefault(output.blob, output)
                    written.append(Version(output.path, _oid(output, output.blob), run.id))
                    if output.before:
                        used.append(Version(output.path, _oid(output, output.before), run.id))
    used += _data_among(study, final)
    all_written = written
    written = _without(all_written, used)
    used = _without(used, all_written)
    if not written and not used:
        return found

    # 2. Compare the tables as rows, and the other files as wholes.
    from prereg.evidence.run_rows import compare_rows  # It loads the readers of tables.

    audited = {each.oid for each in evidence.introductions if each.commit in timeline.audited}
    rows = compare_rows(objects, study, written, used, outputs)
    unmatched, surplus = _compare_files(
        objects,
        [version for version in written if version not in rows.read],
        [version for version in used if version not in rows.read],
    )
    # A loss that the audited history shows is a rewrite. It is a run left out if nothing remains.
    lacking = [*unmatched, *(version for version in rows.emptied if version.path not in final)]
    lacking += [version for version in rows.reduced if version.oid not in audited]
    by_run = {version.run: version.path for version in lacking if version.run}
    return found._replace(
        surplus=(*rows.surplus, *surplus), lacking=by_run, entered=tuple(rows.entered)
    )


def _first_to_record_runs(events: Sequence[Event]) -> Event | None:
    """Return the event since which the study has recorded runs, or None if it does not now."""
    first = None
    for event in events:
        collection = event.study.collection if event.study else None
        first = (first or event) if collection and collection.records_runs else None
    return first


def _is_data(study: StudyFile, path: str) -> bool:
    return study.is_data(path) and not study.may_change(path)


def _data_among(study: StudyFile, files: Files) -> list[Version]:
    return [Version(path, entry.oid) for path, entry in files.items() if _is_data(study, path)]


def _oid(output: Output, blob: str) -> str:
    return EXTERNAL + blob if output.is_external else blob


def _without(versions: list[Version], others: list[Version]) -> list[Version]:
    """Return the versions that none of the others cancels. One at the same path goes first."""
    at_path = Counter((other.path, other.oid) for other in others)
    moved = []
    for version in versions:
        if at_path[version.path, version.oid]:
            at_path[version.path, version.oid] -= 1
        else:
            moved.append(version)
    anywhere = Counter(oid for _, oid in at_path.elements())
    left = []
    for version in moved:
        if anywhere[version.oid]:
            anywhere[version.oid] -= 1
        else:
            left.append(version)
    return left


def _compare_files(
    objects: Objects, written: list[Version], used: list[Version]
) -> tuple[list[Version], list[Surplus]]:
    """Return the files of runs that nothing stands for, and those that hold more than they wrote.

    A file that takes the place of a run's is its correction, unless it has more data.
    """
    oids = [version.oid for version in (*written, *used)]
    pointers = read_pointers(objects, oids).values
    here = objects.sizes([oid.removeprefix(EXTERNAL) for oid in oids])
    free = [version for version in written if version.oid.removeprefix(EXTERNAL) in here]
    absent = [version for version in written if version not in free]
    surplus = []
    for version in used:
        old = _predecessor(version, free, pointers)
        if old is None:
            surplus.append(Surplus(version.path, version.oid, 0))
            continue
        free.remove(old)
        pair = (old.oid, version.oid)
        has_grown = compare_versions(objects, [pair], pointers)[pair] in (APPENDED, INTERLEAVED)
        if old.oid in pointers and version.oid in pointers:
            count = pointers[version.oid].replaces.get(pointers[old.oid].sha256)
            has_grown = count.has_new_data if count else has_grown
        if has_grown:
            surplus.append(Surplus(version.path, version.oid, 0))
    return [*absent, *free], surplus


def _predecessor(
    version: Version, free: list[Version], pointers: Mapping[str, Pointer]
) -> Version | None:
    replaced = pointers[version.oid].replaces if version.oid in pointers else {}
    for old in free:
        if old.path == version.path or (
            old.oid in pointers and pointers[old.oid].sha256 in replaced
        ):
            return old
    return None
