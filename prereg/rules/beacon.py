"""The study's seed comes from a real round of the beacon, and was not replaced once in use.

Reading the ledger has checked the round against the chain that the record names. What is left is
whether the auditor trusts that chain, and when the round was named.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from prereg.model import run_files
from prereg.model.allocation import ASSIGNMENTS, KIT_LISTS
from prereg.model.beacon import BeaconReport
from prereg.model.collection import QUICKNET
from prereg.model.evidence import Event
from prereg.model.findings import DECLARE, Finding, finding
from prereg.model.ledger import AMENDMENT, iso_time, ledger_path
from prereg.model.results import StudyReport
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline
from prereg.rules.timing import was_masked
from prereg.rules.weight import changes_of, weight_of
from prereg.rules.wording import listed

_SEEDED_FOLDERS = (run_files.FOLDER, ASSIGNMENTS, KIT_LISTS)
_CHOSEN = "the seed may have been chosen for its results; register a new study, on new outcomes"


class Use(NamedTuple):
    """A commit that adds a run, an assignment or an outcome."""

    commit: str
    path: str


def round_is_the_beacons(case: Case) -> Iterator[Finding]:
    """Report a chain that the auditor was not given, a missing round, and a late redraw."""
    yield from chain_is_trusted(case)

    beacon = case.evidence.beacon
    is_in_use = any(use.commit in case.timeline.audited for use in uses_of_seed(case))
    if beacon.named and is_in_use and not beacon.seed and not beacon.defects:
        message = f"the ledger has runs or assignments, but not round {beacon.named.round}"
        yield finding("beacon-unchecked", message, hint="the author must run `prereg seed`")

    if case.history.whole:
        for redraw in _origins(case)[1:]:
            yield from _late_redraw(case, redraw)


def chain_is_trusted(case: Case) -> Iterator[Finding]:
    """Report a seed from a chain that the auditor was not given. No author can mend that."""
    beacon = case.evidence.beacon
    if beacon.chain and beacon.seed and not _is_trusted(case):
        chain = beacon.chain.hash
        message = f"the seed comes from chain {chain}, whose key only the repository vouches for"
        yield finding("beacon-unchecked", message)


def with_default_chains(case: Case) -> Case:
    """Return an author's case as an auditor sees it who gives no --beacon-info."""
    named = case.evidence.beacon.named
    if not named or named.chain == QUICKNET:
        return case
    trust = case.evidence.trust._replace(chains=frozenset([QUICKNET]))
    timeline = Timeline(case.evidence._replace(trust=trust))
    return Case(timeline, case.content, case.rows, case.exposures)


def uses_of_seed(case: Case) -> list[Use]:
    """Return the runs and the assignments on every ref."""
    uses = []
    for commit, name, _ in case.timeline.added_to_ledger:
        if name.startswith(_SEEDED_FOLDERS):
            uses.append(Use(commit, ledger_path(case.evidence.id, name)))
    return uses


def _late_redraw(case: Case, redraw: Event) -> Iterator[Finding]:
    """Yield a finding if an amendment replaced a seed that something may have used."""
    timeline = case.timeline
    was_sealed = any(event.seals for event in timeline.events_until(redraw))
    if redraw.record.outcomes_existed or was_sealed or was_masked(case, before=redraw):
        message = f"{redraw.name} replaced the seed after outcomes existed"
        yield finding("beacon-invalid", message, path=redraw.record.path, hint=_CHOSEN)
        return

    uses = uses_of_seed(case)
    # A squash or a rebase copies a file, and its original still shows the order.
    in_order = {use.path for use in uses if timeline.follows(use.commit, redraw)}
    copies = redraw.anchors - {redraw.commit}
    doubtful = []
    for use in uses:
        is_copy = use.commit in copies and use.path in in_order
        is_later = timeline.follows(use.commit, redraw) or _is_reserved_after(case, use, redraw)
        if not is_copy and not is_later:
            doubtful.append(use)
    for outcome in timeline.outcomes_not_after(redraw):
        doubtful.append(Use(outcome.commit, outcome.path))

    first_of_kind: dict[str, Finding] = {}
    for use in doubtful:
        found = _not_after(case, use, redraw)
        first_of_kind.setdefault(found.code, found)
    yield from first_of_kind.values()


def _is_reserved_after(case: Case, use: Use, redraw: Event) -> bool:
    """Return True for an assignment on the branch of reserved places, dated after a redraw.

    That branch has none of the study's history, so only a date can place it. A false date gains
    nothing, since every assignment is computed again from the seed in force.
    """
    is_apart = case.timeline.last_event_in(use.commit) is None
    is_assignment = use.path.startswith(ledger_path(case.evidence.id, ASSIGNMENTS))
    is_dated_after = case.history.commits[use.commit].authored > redraw.record.time
    return is_apart and is_assignment and is_dated_after


def _not_after(case: Case, use: Use, redraw: Event) -> Finding:
    """Return the finding for a run, an assignment or an outcome that does not follow a redraw."""
    path = redraw.record.path
    if use.commit in redraw.anchors - {redraw.commit}:
        message = f"{use.path} was squashed with {redraw.name}, which replaced the seed"
        return finding("order-lost", message, use.commit, use.path)

    # A co-author who had not pulled the redraw yet may have gone on with the old seed.
    is_beside = not case.timeline.precedes(use.commit, redraw)
    if is_beside and case.history.commits[use.commit].authored > redraw.record.time:
        message = f"{use.path} was made under the seed that {redraw.name} had replaced"
        since = redraw.record.number
        return finding("ledger-forked", message, use.commit, path, since=since, hint=DECLARE)
    message = f"{redraw.name} replaced the seed after {use.path} existed"
    return finding("beacon-invalid", message, use.commit, path, hint=_CHOSEN)


def _origins(case: Case) -> list[Event]:
    origins = case.evidence.beacon.origins
    return [event for event in case.timeline.events if event.fingerprint in origins]


def _is_trusted(case: Case) -> bool:
    trusted = case.evidence.trust.chains
    named = case.evidence.beacon.named
    return named is not None and (trusted is None or named.chain in trusted)


def naming_event(case: Case) -> Event | None:
    """Return the event that names the round in force, if the study has one."""
    return _origins(case)[-1] if case.evidence.beacon.named else None


def precedes_round(case: Case, event: Event) -> bool:
    """Return True if a trusted timestamp shows that an event existed before the round was due."""
    due = case.evidence.beacon.due
    return due is not None and event.witness is not None and event.witness.time < due


def beacon_report(case: Case) -> BeaconReport | None:
    """Return what an auditor is told of the round in force, or None without a beacon."""
    beacon = case.evidence.beacon
    event = naming_event(case)
    if not event or not beacon.named:
        return None
    later = []
    for other in case.timeline.events:
        if other.kind != AMENDMENT or other.record.number <= event.record.number:
            continue
        if not precedes_round(case, other) and weight_of(changes_of(case, other)) == "substantive":
            later.append(other.name)
    return BeaconReport(
        chain=beacon.named.chain,
        round=beacon.named.round,
        due="" if beacon.due is None else iso_time(beacon.due),
        is_sound=bool(beacon.seed) and _is_trusted(case),
        witnessed_before=precedes_round(case, event),
        redraws=len(beacon.origins) - 1,
        later_amendments=tuple(later),
        witnessed=iso_time(event.witness.time) if event.witness else "",
        seed=beacon.seed,
    )


def beacon_remarks(report: StudyReport) -> Iterator[str]:
    """Yield the headline's clauses on whatever limits what the beacon proves."""
    beacon = report.beacon
    if not beacon:
        return
    if beacon.redraws:
        times = "once" if beacon.redraws == 1 else f"{beacon.redraws} times"
        yield f"the seed was redrawn {times}"
    if not beacon.due:  # A finding says why.
        return
    if report.outcomes and not beacon.seed and not report.findings:
        yield "the beacon's round was never fetched, so no outcome depends on it"
    if not beacon.witnessed:
        yield "no trusted timestamp shows that the registration preceded the beacon's round"
    elif not beacon.witnessed_before:
        yield "the registration's timestamp is later than the beacon's round"
    elif beacon.later_amendments:
        yield f"no timestamp places {listed(beacon.later_amendments)} before the beacon's round"
