"""Reads where a study stands from one revision and the tags, without any history."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.evidence.gather import declared_not_data, read_draw
from prereg.evidence.ledgers import Ledgers
from prereg.evidence.own_part import own_files
from prereg.evidence.survey import watch_for
from prereg.git.objects import Objects
from prereg.git.trees import snapshots
from prereg.model import run_files
from prereg.model.allocation import ASSIGNMENTS
from prereg.model.evidence import Evidence, versions_of
from prereg.model.history import History
from prereg.model.ledger import ledger_path

_CROWDED_FOLDERS = (run_files.FOLDER, ASSIGNMENTS, "uses/")


def glance(objects: Objects, refs: Mapping[str, str], head: str, study: str) -> Evidence | None:
    """Return a study's events, its draw and its files, but for those of runs, units and uses.

    Return None unless the revision holds every event, since only history can place the others.
    """
    ledgers = Ledgers(objects, refs, head)
    events = ledgers.of(study).events
    if not events or len(ledgers.held(study)) < len(events):
        return None

    versions = versions_of(events)
    watch = watch_for({study: versions})
    crowded = {ledger_path(study, folder).removesuffix("/") for folder in _CROWDED_FOLDERS}
    listed = snapshots(
        objects,
        {head: ledgers.nodes[head].tree},
        lambda path, is_folder: path not in crowded and watch(path, is_folder),
    )
    if listed.absent or not versions:
        return None
    not_data = declared_not_data(events, versions)
    files = own_files(study, events, versions, not_data, listed.files[head])
    draws = read_draw(objects, study, events, files).values
    return Evidence(
        id=study,
        revision=head,
        history=History({}),
        files={head: files},
        events=events,
        versions=versions,
        draw=next(iter(draws.values()), None),
    )
