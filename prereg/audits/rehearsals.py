"""Notices files that pass for outcomes by name, but may come from a pilot or be made up."""

from __future__ import annotations

import re
from collections.abc import Iterable

from prereg.audits import names
from prereg.audits.history import read_moments
from prereg.audits.inventory import Inventory
from prereg.audits.protocols import Protocol

_REHEARSAL = re.compile(
    r"\b(pilot|fake|mock|dummy|placeholder|smoke|dry.?run|(simulated|synthetic|test) data"
    r"|power (analysis|simulation))\b",
    re.IGNORECASE,
)


def rehearsal_doubt(inventory: Inventory, protocol: Protocol, outcomes: Iterable[str]) -> str:
    """Return why the files that an order rests on could be a rehearsal of the study, or "".

    The order rests on those that were written by the time of the protocol, or else on all.
    """
    written: set[str] = set()
    for outcome in outcomes:
        for path in inventory.paths_of(outcome):
            written.update(file.commit for file in inventory.versions[path])
    commits = sorted(written, key=inventory.step.__getitem__)
    early = [name for name in commits if inventory.step[name] <= protocol.arrival]
    if early and inventory.step[early[0]] < _start_of_pilot(inventory) < protocol.arrival:
        return "these files are older than a pilot, so they could be part of it"
    decisive = early[:1] or commits
    if decisive and all(_brings_made_up_data(inventory, name) for name in decisive):
        return "these files came with made-up data, so they could be a rehearsal"
    word = _word_of_rehearsal(inventory, early or commits)
    if word:
        return f'these files were committed with the word "{word}", so they could be a rehearsal'
    return ""


def _start_of_pilot(inventory: Inventory) -> int:
    """Return the step of the first file that is named for a pilot, or 0 if there is none."""
    pilots = filter(names.is_of_a_pilot, inventory.versions)
    return min(map(inventory.arrival, pilots), default=0)


def _brings_made_up_data(inventory: Inventory, commit: str) -> bool:
    return any(names.is_made_up(path) for path, _ in inventory.history.commits[commit].introduced())


def _word_of_rehearsal(inventory: Inventory, commits: Iterable[str]) -> str:
    """Return a word such as "pilot" if the subject of every one of these commits has one."""
    word = ""
    for name in commits:
        moment = read_moments(inventory.objects, inventory.history, [name])[name]
        match = _REHEARSAL.search(moment.subject)
        if not match:
            return ""
        word = match[0].lower()
    return word
