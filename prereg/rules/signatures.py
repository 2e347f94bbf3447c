"""Each record has its tag, on its own commit, signed by a key that the record before allows."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterable, Iterator, Sequence

from prereg.model.allowed_keys import AllowedKeys, valid_at
from prereg.model.evidence import Event, Tag, Trust
from prereg.model.findings import Finding, finding
from prereg.model.history import Entry
from prereg.model.ledger import ledger_path
from prereg.rules.case import Case
from prereg.rules.comparison import Comparison, compare
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short


def tags_are_in_place(case: Case) -> Iterator[Finding]:
    """Report each record without its tag, and each tag without its record."""
    for event in case.evidence.events:
        yield from _naming(event.name, _check_tag_of_record(case, event))
    events = {event.name: event for event in case.evidence.events}
    for tag in case.evidence.tags:
        yield from _naming(tag.name, _check_record_of_tag(case, tag, events.get(tag.name)))


def _naming(tag: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield the findings with this tag's name in the command that restores it."""
    for found in findings:
        yield found._replace(hint=found.hint.replace("tag TAG`", f"tag {shlex.quote(tag)}`"))


def tagged_comparisons(timeline: Timeline) -> Iterator[Comparison]:
    """Yield the comparisons that `tags_are_in_place` makes."""
    for event in timeline.evidence.events:
        if event.tag and not event.tag.is_kept and _is_on_its_commit(timeline, event):
            yield compare(timeline, event, timeline.evidence.files[event.commit])


def _is_on_its_commit(timeline: Timeline, event: Event) -> bool:
    files = timeline.evidence.files.get(event.commit, {})
    return files.get(event.record.path) == Entry(event.blob)


def _check_tag_of_record(case: Case, event: Event) -> Iterator[Finding]:
    evidence = case.evidence
    tag = event.tag
    path = event.record.path
    if not tag:
        # A tag of that name which states another record is for `_check_record_of_tag`.
        if all(other.name != event.name for other in evidence.tags):
            message = f"the signed tag {event.name} is not here"
            # Only a lightweight tag can be in the way, as a CI checkout leaves one.
            hint = (
                f"run `git fetch --force origin tag {event.name}`; "
                "if it is not there, the author must run `prereg push`"
            )
            yield finding("tag-missing", message, path=path, hint=hint)
    elif tag.is_kept:
        return  # `tags_are_on_their_first_commits` reports that
    elif not tag.commit:
        yield finding("tag-moved", f"{event.name} is not on a commit", path=path)
    elif _is_on_its_commit(case.timeline, event):
        comparison = compare(case.timeline, event, evidence.files[tag.commit])
        for difference in comparison.differences(case.content)[:1]:
            message = (
                f"{event.name} is on a commit that does not hold {difference.path} "
                "as its record binds it"
            )
            yield finding("tag-moved", message, tag.commit, difference.path)
    elif tag.commit in evidence.files:
        message = (
            f"{event.name} is on commit {short(tag.commit)}, not on the one that added its record"
        )
        yield finding("tag-moved", message, tag.commit, path)


def _check_record_of_tag(case: Case, tag: Tag, named: Event | None) -> Iterator[Finding]:
    has_its_record = named is not None and named.tag is not None
    if tag.stated_name != tag.name:
        message = f"{tag.name} is a tag that was made as {tag.stated_name}"
        yield finding("signature-invalid", message, tag.commit)
    elif named and not tag.fingerprint:
        message = f"{tag.name} does not state its record's fingerprint"
        yield finding("signature-invalid", message, tag.commit)
    elif tag.fingerprint and not has_its_record and not case.defects:
        message = f"{tag.name} names a record that its commit does not hold"
        yield finding("tag-moved", message, tag.commit)


def tags_are_signed_by_listed_keys(case: Case) -> Iterator[Finding]:
    """Report each tag that no allowed key signed, and a study that no pinned key signed."""
    events = case.evidence.events
    trust = case.evidence.trust
    for position, event in enumerate(events):
        yield from _naming(event.name, _check_signer(events, position, trust))

    # A tag that is absent or unchecked might be by a pinned key.
    all_are_checked = all(event.tag and event.tag.signed_by is not None for event in events)
    if trust.pinned and events and all_are_checked:
        yield from _check_pinned(events, trust.pinned)


def _check_pinned(events: Sequence[Event], pinned: AllowedKeys) -> Iterator[Finding]:
    """Yield a finding unless a key in the --signers file signed a tag while it was valid."""
    if any(_is_signed_by(pinned, event, events) for event in events):
        return
    by_pinned_keys = [event for event in events if not _signers_of(event).isdisjoint(pinned)]
    for event in by_pinned_keys:
        # It may have been backdated, or honestly timestamped late.
        is_dated_earlier = event.record.time < _signing_time(event, events)
        if is_dated_earlier and valid_at(pinned, _signers_of(event), event.record.time):
            message = (
                f"{event.name} is dated while its key in the --signers file was valid, "
                "but the study's timestamps only show it after the key's `valid-before`"
            )
            hint = "confirm the study's fingerprint with the author, and give it with --expect"
            yield finding("signature-unchecked", message, hint=f"{hint} in place of --signers")
            return
    message = f"no tag of study {events[0].record.study} is signed by a key in the --signers file"
    if by_pinned_keys:
        message += " within that key's `valid-after`, `valid-before` and `namespaces`"
    hint = "check the file, and where this repository came from"
    yield finding("signature-invalid", message, hint=hint)


def _is_signed_by(allowed: AllowedKeys, event: Event, events: Sequence[Event]) -> bool:
    return valid_at(allowed, _signers_of(event), _signing_time(event, events))


def _signing_time(event: Event, events: Sequence[Event]) -> int:
    """Return the time at which a tag's key must have been valid: that of its trusted timestamp.

    Without one it is the signer's own date, but never earlier than another tag's timestamp. So
    nothing is gained by leaving out the timestamp of one tag.
    """
    if event.witness:
        return event.witness.time
    witnessed = [other.witness.time for other in events if other.witness]
    return max([event.record.time, *witnessed])


def validity_notes(case: Case) -> Iterator[str]:
    """Yield a note if --signers is satisfied only by dates that the signer could have chosen."""
    events = case.evidence.events
    pinned = case.evidence.trust.pinned or {}
    accepted = [event for event in events if _is_signed_by(pinned, event, events)]
    for event in accepted:
        if event.witness or valid_at(pinned, _signers_of(event), math.inf):
            return
    if accepted:
        yield (
            f"{accepted[0].name} has no trusted timestamp, so only the signer's own date puts it "
            "before the `valid-before` in the --signers file"
        )


def _check_signer(events: Sequence[Event], position: int, trust: Trust) -> Iterator[Finding]:
    event = events[position]
    tag = event.tag
    if not tag:
        return
    if tag.signed_by is None:
        message = f"{event.name} has an OpenPGP signature that cannot be checked here"
        yield finding("signature-unchecked", message, tag.commit)
        return

    # The freeze lists its own signers. Every later event takes them from the record before.
    listing = events[position - 1] if position else event
    listed = frozenset(listing.record.signers)
    if tag.signed_by & listed:
        return

    replaces_lost_key = event.record.new_signer and tag.signed_by & set(event.record.signers)
    if not replaces_lost_key:
        message = f"{event.name} has no valid signature by a listed key"
        if tag.key_id:
            message = f"{event.name} is signed by {tag.key_id}, a key that the study does not list"
        yield finding("signature-invalid", message, tag.commit)
        return

    # Whoever signs a record vouches for all that came before it.
    for later in events[position:]:
        is_known = _is_signed_by(trust.known, later, events)
        is_pinned = _is_signed_by(trust.pinned or {}, later, events)
        if is_known or is_pinned or _signers_of(later) & listed:
            return
    message = (
        f"{event.name} is signed by a new key, {tag.key_id}, that no earlier signer vouches for"
    )
    yield finding("signer-changed", message, tag.commit)


def _signers_of(event: Event) -> frozenset[str]:
    if event.tag and event.tag.signed_by:
        return event.tag.signed_by
    return frozenset()


def tags_are_on_their_first_commits(case: Case) -> Iterator[Finding]:
    """Report each tag that the ledger keeps because a rewrite of history took its commit.

    Its signature and timestamps still show what was registered, and when. That no outcome came
    before it is now only the author's word.
    """
    for commit, name, oid in case.timeline.added_to_ledger:
        path = ledger_path(case.evidence.id, name)
        for event in case.timeline.events if name.endswith(".tag") else ():
            if path == event.record.kept_tag_path:
                message = f"history was rewritten after {event.name}, whose commit is gone"
                yield finding("history-rewritten", message, commit, path, content=oid)


def tokens_are_for_their_tags(case: Case) -> Iterator[Finding]:
    """Report each timestamp that is of something else than its event's tag."""
    for event in case.timeline.events:
        for token in event.tokens:
            if token.state == "invalid":
                message = f"{token.path} is not a timestamp of the tag {event.name}"
                found = finding("witness-invalid", message, path=token.path)
                yield from _naming(event.name, [found])
