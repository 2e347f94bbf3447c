"""Reads what `record` counted for external tables. Nobody else can see their rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from prereg.evidence.ledger_files import read_pointers
from prereg.git.objects import Objects
from prereg.model.evidence import EXTERNAL
from prereg.model.history import Files, History
from prereg.model.ledger import Counted, Pointer
from prereg.model.path_columns import values_in_path
from prereg.model.rows import Departure, Replacement, RowLoss, RowRequest
from prereg.model.study_file import StudyFile

# A version's digest, with the cells that the plan takes from its path.
_Copy = tuple[str, frozenset[tuple[str, str]]]


def pointers_for(
    objects: Objects, history: History, request: RowRequest, known: Mapping[str, Pointer]
) -> dict[str, Pointer]:
    """Return the known pointers, and all others that the request is about."""
    oids: set[str] = set()
    for step in request.replacements:
        oids.update(departure.oid for departure in step.departures)
        oids.update(entry.oid for entry in _written(history, step).values())
    if any(oid.startswith(EXTERNAL) for oid in oids):
        oids.update(entry.oid for entry in request.final.values())
    for files in request.looks.values():
        oids.update(entry.oid for entry in files.values())
    unread = [oid for oid in oids if oid.startswith(EXTERNAL) and oid not in known]
    return {**known, **read_pointers(objects, sorted(unread)).values}


def stated_losses(
    study: StudyFile,
    history: History,
    step: Replacement,
    final: Files,
    pointers: Mapping[str, Pointer],
) -> dict[Departure, RowLoss]:
    """Return what `record` counted for the external tables among the departures.

    A count holds only if it stands in a table that the analysis reads, or if the analysis did not
    read the departed table either. A version that is back in the end has lost no row.
    """
    stated: dict[tuple[str, bool], Counted] = {}
    now_at = {}
    digests = {}
    for path, entry in _written(history, step).items():
        if entry.oid in pointers:
            digests[path] = pointers[entry.oid].sha256
            now_at[pointers[entry.oid].sha256] = path
            for digest, count in pointers[entry.oid].replaces.items():
                stated[digest, study.analyses(path)] = count

    losses = {}
    for departure in step.departures:
        if departure.oid not in pointers:
            continue
        digest = pointers[departure.oid].sha256
        counted = stated.get((digest, study.analyses(departure.path)))
        if counted and digests.get(departure.path) == digest:
            # The file is unchanged. The count is from an earlier file that had the same bytes.
            counted = Counted(0, 0, has_new_data=False)
        # `record` does not count the cells that the plan takes from a path.
        moved_to = now_at.get(digest, departure.path)
        if counted and values_in_path([study], moved_to) == values_in_path([study], departure.path):
            losses[departure] = RowLoss(
                cells_changed=counted.cells_changed,
                rows_removed=counted.rows_removed,
                is_stated=True,
                rows_gone=counted.rows_gone,
                has_new_rows=counted.has_new_rows,
            )

    if any(loss.rows_removed for loss in losses.values()):
        # Of two equal files, the one that stayed does not bring back the one that went.
        then = _copies(study, history.files_at(step.start), pointers)
        now = _copies(study, final, pointers)
        for departure, loss in losses.items():
            copy = _copy_of(study, departure.path, pointers[departure.oid].sha256)
            if now[copy] >= max(then[copy], 1):
                losses[departure] = loss._replace(rows_removed=0, rows_gone=0)
    return losses


def _copies(study: StudyFile, files: Files, pointers: Mapping[str, Pointer]) -> Counter[_Copy]:
    """Return how many of the analysed external files are each version, or begin with it."""
    copies: Counter[_Copy] = Counter()
    for path, entry in files.items():
        if entry.oid in pointers and study.analyses(path):
            pointer = pointers[entry.oid]
            for digest in (pointer.sha256, *pointer.extends):
                copies[_copy_of(study, path, digest)] += 1
    return copies


def _copy_of(study: StudyFile, path: str, digest: str) -> _Copy:
    return digest, frozenset(values_in_path([study], path).items())


def _written(history: History, step: Replacement) -> Files:
    """Return the files that a step wrote. Rows can also move into one that only grew."""
    written = {}
    if step.is_plain:
        for path, _, new in history.commits[step.departures[0].commit].changes[0]:
            if new:
                written[path] = new
    return {**written, **step.came}


def without_resaved(
    then: Files, now: Files, pointers: Mapping[str, Pointer]
) -> tuple[Files, Files]:
    """Leave out the external tables that hold the same data now as then, by `record`'s count."""
    digests_then = set()
    seen = set()  # those versions, and the ones that they were made from
    for entry in then.values():
        if entry.oid in pointers:
            pointer = pointers[entry.oid]
            digests_then.add(pointer.sha256)
            seen.update([pointer.sha256, *pointer.extends, *pointer.replaces])

    resaved = set()
    only_now = {}
    for path, entry in now.items():
        replaces = pointers[entry.oid].replaces if entry.oid in pointers else {}
        sources = digests_then & replaces.keys()
        is_same = bool(sources) and all(replaces[digest].is_same for digest in sources)
        # A file that arrived later stays new, even if it was then merged into the others.
        originals = {digest for digest, count in replaces.items() if count.is_original}
        if is_same and originals <= seen:
            resaved |= sources
        else:
            only_now[path] = entry

    only_then = {}
    for path, entry in then.items():
        if entry.oid not in pointers or pointers[entry.oid].sha256 not in resaved:
            only_then[path] = entry
    return only_then, only_now
