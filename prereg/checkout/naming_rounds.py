"""Names a round of the beacon in a freeze or an amendment, and says what the author must know."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from prereg.checkout.events import add_to_ledger
from prereg.checkout.workspace import Workspace
from prereg.collection import drand, relays
from prereg.git.commits import NewCommit
from prereg.model.beacon import REDRAW, Chain, chain_name, terms_of
from prereg.model.collection import QUICKNET, Beacon
from prereg.model.errors import Refused, UsageError
from prereg.model.ledger import NamedRound, iso_time
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.beacon import naming_event, precedes_round, uses_of_seed
from prereg.rules.case import Case

_UNPROVED = "so nothing proves that the protocol was fixed before the seed was known"


def stage_round(
    workspace: Workspace, case: Case, commit: NewCommit, study: StudyFile
) -> Callable[[int], NamedRound] | None:
    """Add the beacon's chain to a commit, and return what gives the round for an event's time."""
    if not study.collection or not study.collection.beacon:
        return None
    beacon = study.collection.beacon
    chain = _chain_of(workspace, case, beacon)
    add_to_ledger(workspace, commit, {chain_name(chain.hash): drand.write_chain(chain)})
    return partial(chain.round_after, wait=beacon.wait)


def _chain_of(workspace: Workspace, case: Case, beacon: Beacon) -> Chain:
    if beacon.chain == QUICKNET:
        return drand.QUICKNET_CHAIN
    known = case.evidence.beacon.chain
    if known and known.hash == beacon.chain:
        return known
    (relay,) = relays.usable_relays(beacon, workspace.offline)
    return relays.fetch_chain(relay, beacon.chain)


def replaces_seed(case: Case, study: StudyFile, *, redraw: bool, has_outcomes: bool) -> bool:
    """Return True if an amendment to this study file replaces the seed, or refuse if too late."""
    if redraw and not terms_of(study):
        hint = "add `beacon` to [collection], and amend without --redraw"
        raise UsageError(f"study {study.id} has no beacon, so there is no round to redraw", hint)
    if not redraw and terms_of(study) == terms_of(case.standing.study):
        return False
    obstacle = _obstacle_to_redraw(case, has_outcomes)
    if obstacle:
        raise Refused(
            f"the seed of study {study.id} can no longer be replaced, because {obstacle}",
            "keep the chain in `beacon`, and `wait`, as they were registered, and amend without "
            "--redraw; a new seed needs a new study",
            code="seed-in-use",
        )
    return True


def _obstacle_to_redraw(case: Case, has_outcomes: bool = False) -> str:
    """Return why the seed must stay, or "". `has_outcomes` tells of those outside git."""
    if any(event.seals for event in case.evidence.events):
        return "it was sealed"
    uses = uses_of_seed(case)
    if uses:
        return f"{uses[0].path} is on record"
    return "there are outcomes" if has_outcomes or case.evidence.introductions else ""


def with_round_notes(workspace: Workspace, step: Step) -> Step:
    """Return the step of an event that named a round, with when the seed comes and what to do."""
    case = workspace.inspect()
    beacon = case.evidence.beacon
    if not beacon.named or beacon.due is None:
        return step
    when = f"{iso_time(beacon.due)}, with round {beacon.named.round} of the beacon"
    if beacon.due > time.time():
        notes = [f"the seed will exist at {when}; publish the fingerprint before then"]
    else:
        notes = [f"the seed has existed since {when}; a longer `wait` leaves time to publish"]
    warning = timestamp_warning(case)
    if warning:
        notes.append(warning)
    return step._replace(notes=(*step.notes, *notes))


def timestamp_warning(case: Case) -> str:
    """Return what to tell the author if no trusted timestamp precedes the round, or else ""."""
    event = naming_event(case)
    due = case.evidence.beacon.due
    if not event or due is None or precedes_round(case, event):
        return ""
    problem = f"no trusted timestamp of {event.name} precedes the beacon's round"
    for token in event.tokens:
        if token.state == "untrusted" and token.time < due:
            return f"{problem}, except for an auditor who trusts {token.authority} with --tsa-root"
    return f"{problem}, {_UNPROVED}; {_way_to_a_timestamp(case, due)}"


def _way_to_a_timestamp(case: Case, due: int) -> str:
    study = case.standing.study
    has_witnesses = bool(study and study.witnesses)
    if has_witnesses and time.time() < due:
        return f"run `prereg witness` before {iso_time(due)}"
    if _obstacle_to_redraw(case):
        return "reports will say so, and the study can go on"
    redraw = f"name a new round with `{REDRAW}`"
    if not has_witnesses:
        redraw = f"add `witnesses` to the study file, and {redraw}"
    return f"before any run, assignment or outcome, {redraw}"
