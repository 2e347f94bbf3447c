"""Each record has its tag, on its own commit, signed by a key that the record before allows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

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
        yield from _check_tag_of_record(case, event)
    events = {event.name: event for event in case.evidence.events}
    for tag in case.evidence.tags:
        yield from _check_record_of_tag(case, tag, events.get(tag.name))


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
            yield finding("tag-missing", f"the signed tag {event.name} is not here", path=path)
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
    for position in range(len(events)):
        yield from _check_signer(events, position, trust)

    if trust.pinned and events and _none_is_signed_by(trust.pinned, events):
        message = f"no tag of study {case.evidence.id} is signed by a key in the --signers file"
        hint = "check the file, and where this repository came from"
        yield finding("signature-invalid", message, hint=hint)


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
    vouching = listed | trust.known | (trust.pinned or frozenset())
    if not any(_signers_of(later) & vouching for later in events[position:]):
        message = (
            f"{event.name} is signed by a new key, {tag.key_id}, that no earlier signer vouches for"
        )
        yield finding("signer-changed", message, tag.commit)


def _signers_of(event: Event) -> frozenset[str]:
    if event.tag and event.tag.signed_by:
        return event.tag.signed_by
    return frozenset()


def _none_is_signed_by(keys: frozenset[str], events: Sequence[Event]) -> bool:
    """Return True only if that is certain: a tag that is absent or unchecked might be."""
    for event in events:
        if not event.tag or event.tag.signed_by is None or event.tag.signed_by & keys:
            return False
    return True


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
                yield finding("witness-invalid", message, path=token.path)
