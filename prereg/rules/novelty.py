"""An outcome that follows the freeze by ancestry must also be new when it comes."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from prereg.model.evidence import MIN_TELLING_BYTES, Event, Introduction, Search
from prereg.model.findings import Finding, finding
from prereg.model.ledger import AMENDMENT
from prereg.model.study_file import is_table
from prereg.rules.case import Case
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short

DAY = 24 * 60 * 60
_MANY_FILES = 8


def outcomes_are_new(case: Case) -> Iterator[Finding]:
    """Report each outcome whose content or date says that it came before the freeze."""
    freeze = case.timeline.freeze
    if freeze and case.history.whole:
        signs = list(signs_of_earlier_outcomes(case, freeze))
        yield from signs
        reported = {sign.path for sign in signs if sign.code == "outcome-existed-earlier"}
        yield from _copied_rows(case, freeze, reported)


def signs_of_earlier_outcomes(case: Case, event: Event) -> Iterator[Finding]:
    """Report the outcomes that follow an event by ancestry, but seem to have come before it."""
    unreported = _seen_before(case, event)
    for outcome in case.timeline.outcomes_after(event):
        commit, path, oid = outcome
        if commit not in case.timeline.scope:
            continue
        if oid in unreported and _is_analysed(case, path):
            unreported.remove(oid)
            message = f"the content of {path} was already in the repository before {event.name}"
            yield finding("outcome-existed-earlier", message, commit, path, content=oid)
        yield from _check_date(case, event, outcome)


def _is_analysed(case: Case, path: str) -> bool:
    return any(version.analyses(path) for version in case.evidence.versions)


def _seen_before(case: Case, event: Event) -> set[str]:
    """Return the outcome objects that were there before an event, and cannot be so by chance."""
    earlier = {}
    for oid, found in case.content.earlier.items():
        shape = case.rows.shapes.get(oid)
        if found.number <= event.record.number and not (shape and shape.is_form):
            earlier[oid] = found
    telling = {oid for oid, found in earlier.items() if found.size >= MIN_TELLING_BYTES}

    # A short file can recur by chance, but not many different ones, each under its old name.
    renamed = set()
    for outcome in case.evidence.introductions:
        paths = earlier[outcome.oid].paths if outcome.oid in earlier else ()
        if posixpath.basename(outcome.path) in map(posixpath.basename, paths):
            renamed.add(outcome.oid)
    if len(renamed) >= _MANY_FILES:
        telling |= renamed

    # An external outcome is known only by its digest, which a manifest can be searched for.
    inputs = _frozen_digests(case.timeline.events_until(event), inputs=True)
    sizes = {pointer.sha256: pointer.size for pointer in case.evidence.pointers.values()}
    digests = {oid: pointer.sha256 for oid, pointer in case.evidence.pointers.items()}
    digests.update(case.content.digests)  # an input may be external while its copy is in git
    for oid, digest in digests.items():
        if digest in inputs and sizes.get(digest, 0) >= MIN_TELLING_BYTES:
            telling.add(oid)
    return telling - copies_of_protocol_files(case)


def copies_of_protocol_files(case: Case) -> set[str]:
    """Return the outcome objects that copy a protocol file, as harnesses do with their settings.

    A table of several rows is data, under whichever key it was frozen.
    """
    events = case.timeline.events
    protocol = _frozen_digests(events, inputs=False) - _frozen_digests(events, inputs=True)
    copies = set()
    for oid in case.content.earlier:
        shape = case.rows.shapes.get(oid)
        is_data = shape is not None and shape.rows > 1 and shape.has_plan_columns
        if case.content.digests[oid] in protocol and not is_data:
            copies.add(oid)
    return copies


def _frozen_digests(events: Sequence[Event], *, inputs: bool) -> set[str]:
    """Return the digests that these events register as `inputs`, or else as protocol."""
    digests = set()
    for event in events:
        if event.registers and event.manifest and event.study:
            for path, digest in event.manifest.items():
                if event.study.inputs.matches(path) == inputs:
                    digests.add(digest)
    return digests


def _copied_rows(case: Case, freeze: Event, reported: set[str]) -> Iterator[Finding]:
    """Report each outcome with rows of a table from before the freeze, at its first commit."""
    for commit, path, oid in case.timeline.outcomes_after(freeze):
        if path in case.rows.seen and path not in reported and commit in case.timeline.scope:
            reported.add(path)
            count, source = case.rows.seen[path]
            message = f"{count} row(s) of {path} were already in {source} before {freeze.name}"
            yield finding("outcome-existed-earlier", message, commit, path, content=oid)


def tables_to_outline(case: Case) -> dict[str, str]:
    """Return the tables that were there earlier, each of which may be only an empty form."""
    tables = {}
    for _, path, oid in case.evidence.introductions:
        if oid in case.content.earlier and is_table(path):
            tables[oid] = path
    return tables


def _time_of(event: Event) -> int:
    """Return when an event was made. A fast clock must not make every later commit look early."""
    return min(event.record.time, event.witness.time) if event.witness else event.record.time


def _check_date(case: Case, event: Event, outcome: Introduction) -> Iterator[Finding]:
    made_at = _time_of(event)
    commit = case.history.commits[outcome.commit]
    # A slow clock makes both of a commit's times early. A rebase leaves one on either side.
    is_much_earlier = made_at - commit.authored > DAY
    was_made_again = commit.authored < made_at <= commit.committed
    if not is_much_earlier and not was_made_again:
        return
    days = (made_at - commit.authored) // DAY
    when = "was begun before it, and made again afterwards"
    if days:
        when = f"is dated {days} day(s) before it"
    message = f"{outcome.path} follows {event.name}, but commit {short(outcome.commit)} {when}"
    yield finding(
        "outcome-dated-earlier", message, outcome.commit, outcome.path, content=outcome.oid
    )


def objects_to_seek(timeline: Timeline) -> frozenset[str]:
    """Return the outcome objects that came after the freeze, which should be nowhere before it."""
    outcomes = timeline.outcomes_after(timeline.freeze) if timeline.freeze else []
    return frozenset(outcome.oid for outcome in outcomes)


def searches(timeline: Timeline) -> tuple[Search, ...]:
    """Return where to seek them: before the freeze, and each amendment that claims to be early."""
    if not timeline.freeze or not timeline.history.whole or not objects_to_seek(timeline):
        return ()
    freeze = timeline.freeze
    # Only a date can tell an earlier file on another ref from a later copy, as on a web site.
    first_outcome = min(
        timeline.history.commits[outcome.commit].committed
        for outcome in timeline.outcomes_after(freeze)
    )
    others_until = min(_time_of(freeze), first_outcome - 1)
    found = [Search(freeze, _boundary(timeline, freeze), others_until)]
    for event in timeline.events:
        if event.kind == AMENDMENT and not event.record.outcomes_existed:
            found.append(Search(event, _boundary(timeline, event)))
    return tuple(found)


def _boundary(timeline: Timeline, event: Event) -> frozenset[tuple[str, int]]:
    """Return each commit in scope that holds the event, with each of its parents that does not."""
    holding = timeline.history.at_or_after(event.anchors)
    boundary = set()
    for name in timeline.scope & holding:
        for position, parent in enumerate(timeline.history.commits[name].parents):
            if parent not in holding:
                boundary.add((name, position))
    return frozenset(boundary)
