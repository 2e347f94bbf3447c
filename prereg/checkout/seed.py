"""Gets a study's seed: waits for the beacon's round, fetches it, and puts it in the ledger."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable

from prereg.checkout.events import commit_entries
from prereg.checkout.gate import refuse_on, require_whole_chain
from prereg.checkout.naming_rounds import timestamp_warning
from prereg.checkout.workspace import Workspace
from prereg.collection import drand, relays
from prereg.model.beacon import round_name
from prereg.model.errors import Refused
from prereg.model.ledger import NamedRound, iso_time
from prereg.rules.case import Case

Tell = Callable[[str], None]

_LOCK_PATIENCE = 120.0  # seconds; the jobs of an array all get the round at the same moment


def _to_stderr(line: str) -> None:
    print(f"prereg: {line}", file=sys.stderr, flush=True)


def study_seed(workspace: Workspace, case: Case, tell: Tell = _to_stderr) -> str:
    """Return the study's seed, as 64 hexadecimal digits.

    This may wait and add a commit, so call it outside `workspace.writing()`.
    """
    # The loop repeats only if an amendment named another round in the meantime.
    while not case.evidence.beacon.seed:
        _obtain_round(workspace, case, tell)
        case = workspace.inspect()
    return case.evidence.beacon.seed


def _obtain_round(workspace: Workspace, case: Case, tell: Tell) -> None:
    """Wait for the round in force, and commit it."""
    study = require_whole_chain(case, "given its seed")
    beacon = case.evidence.beacon
    refuse_on(beacon.defects, f"study {study.id} has no sound seed")
    assert beacon.chain and beacon.named and study.collection and study.collection.beacon
    addresses = relays.usable_relays(study.collection.beacon, workspace.offline)
    workspace.repo.require_ready_to_commit()

    # The warning comes before the wait, while there is still time to act on it.
    warning = timestamp_warning(case)
    if warning:
        tell(warning)
    number = beacon.named.round
    _wait_for(number, beacon.chain.due(number), tell)
    signature = relays.fetch_round(addresses, beacon.chain, number)
    _commit_when_free(workspace, beacon.named, signature)
    tell(f"round {number} of the beacon is in the ledger")


def _wait_for(number: int, due: int, tell: Tell) -> None:
    """Sleep until a round is due, and report more often as it comes closer."""
    while (left := due - time.time()) > 0:
        seconds = math.ceil(left)
        tell(f"waiting {seconds:,} s for round {number} of the beacon, due at {iso_time(due)}")
        time.sleep(min(left, max(10, left / 4), 600))


def _commit_when_free(workspace: Workspace, named: NamedRound, signature: str) -> None:
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        try:
            return _commit(workspace, named, signature)
        except Refused as error:
            if error.code != "busy" or time.monotonic() > deadline:
                raise
        time.sleep(0.1)


def _commit(workspace: Workspace, named: NamedRound, signature: str) -> None:
    """Commit a round, unless another command has done so, or has replaced it."""
    with workspace.writing():
        beacon = workspace.inspect().evidence.beacon
        if beacon.named != named or beacon.seed or beacon.defects:
            return
        files = {round_name(named): drand.write_round(named.round, signature)}
        commit_entries(workspace, "seed", f"add round {named.round} of the beacon", files)
