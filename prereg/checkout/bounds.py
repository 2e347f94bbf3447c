"""Takes from a judged case all that `checkout.harmless` must know of its history."""

from __future__ import annotations

from collections.abc import Iterable

from prereg.checkout.harmless import Bounds, short_name
from prereg.model.evidence import EXTERNAL
from prereg.rules.case import Case
from prereg.rules.looks import true_runs
from prereg.rules.notes import first_outcome


def bounds_of(case: Case, earlier_objects: Iterable[str]) -> Bounds:
    """Return the bounds for commits on top of a case that has passed the gate."""
    evidence = case.evidence
    objects = set(earlier_objects)
    for event in evidence.events:
        objects.update(entry.oid for entry in evidence.files.get(event.commit, {}).values())
        if event.registers and event.manifest:
            objects.update(event.manifest.values())

    paths = {outcome.path for outcome in evidence.introductions} - evidence.current.keys()
    for path, entry in evidence.current.items():
        if evidence.versions[-1].is_external(path) and not entry.oid.startswith(EXTERNAL):
            paths.add(path)  # It is in git by mistake, and hides its pointer.
    for name in case.history.commits.keys() - case.timeline.audited:
        for path, entry in case.history.commits[name].introduced():
            paths.add(path)
            objects.add(entry.oid)

    tables: dict[str, str] = {}
    for before_event in case.content.earlier_tables.values():
        tables.update(before_event)
    return Bounds(
        not_before=_earliest_harmless_date(case),
        objects=" ".join(sorted(map(short_name, objects))),
        paths=frozenset(paths),
        tables=tables,
        lacks_seed=not evidence.beacon.seed,
    )


def _earliest_harmless_date(case: Case) -> int | None:
    """Return a date that precedes no event, and leaves the first outcome the first.

    Return None before the first data, which start the search for earlier ones, and after a look.
    """
    timeline = case.timeline
    first = first_outcome(case.evidence)
    if not first or first.commit not in timeline.audited or true_runs(timeline):
        return None
    study = case.evidence.versions[-1]
    if not any(study.analyses(path) for path in case.evidence.current):
        return None
    commit = case.history.commits[first.commit]
    return max(commit.authored, commit.committed, *(event.record.time for event in timeline.events))
