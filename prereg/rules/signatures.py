"""Each record has its tag, on its own commit, signed by a key that the record before it allows."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.findings import Finding, finding
from prereg.rules.timeline import Timeline, short, tagged_commit


def tags_are_in_place(timeline: Timeline) -> Iterator[Finding]:
    evidence = timeline.evidence
    for event in evidence.events:
        name, tag = event.record.tag, event.tag
        if not tag:
            if all(other.name != name for other in evidence.tags):
                yield finding(
                    "tag-missing", f"the signed tag {name} is not here", path=event.record.path
                )
        elif not tag.commit:
            yield finding("tag-moved", f"{name} is not on a commit", path=event.record.path)
        elif tag.commit in evidence.files:
            files = evidence.files[tag.commit]
            if not tagged_commit(event) or files.get(event.record.path) != (event.blob, False):
                message = (
                    f"{name} is on commit {short(tag.commit)}, not on the one that added its record"
                )
                yield finding("tag-moved", message, tag.commit, event.record.path)
            elif differing := timeline.differences(event, files):
                message = f"{name} is on a commit that does not hold {min(differing)} as its record binds it"
                yield finding("tag-moved", message, tag.commit, min(differing))

    by_name = {event.record.tag: event for event in evidence.events}
    for tag in evidence.tags:
        named = by_name.get(tag.name)
        if tag.stated_name != tag.name:
            yield finding(
                "signature-invalid",
                f"{tag.name} is a tag that was made as {tag.stated_name}",
                tag.commit,
            )
        elif not tag.fingerprint and named:
            yield finding(
                "signature-invalid",
                f"{tag.name} does not state its record's fingerprint",
                tag.commit,
            )
        elif tag.fingerprint and not (named and named.tag) and not evidence.defects:
            yield finding(
                "tag-moved", f"{tag.name} names a record that its commit does not hold", tag.commit
            )


def tags_are_signed_by_listed_keys(timeline: Timeline) -> Iterator[Finding]:
    events, trust = timeline.evidence.events, timeline.evidence.trust
    signatures = [event.tag.signed_by if event.tag else None for event in events]
    trusted = trust.known | (trust.pinned or frozenset())
    for position, (event, keys) in enumerate(zip(events, signatures, strict=True)):
        if not event.tag:
            continue
        name, commit = event.record.tag, event.tag.commit
        listed = frozenset(events[max(position - 1, 0)].record.signers)
        if keys is None:
            yield finding(
                "signature-unchecked",
                f"{name} has an OpenPGP signature that cannot be checked here",
                commit,
            )
        elif keys & listed:
            continue
        elif not (event.record.new_signer and keys.intersection(event.record.signers)):
            by = f"by {event.tag.key_id}, a key that the study does not list"
            message = (
                f"{name} is signed {by}"
                if event.tag.key_id
                else f"{name} has no valid signature by a listed key"
            )
            yield finding("signature-invalid", message, commit)
        # Whoever signs a record vouches for all that came before it.
        elif not any(later & (listed | trusted) for later in signatures[position:] if later):
            message = f"{name} is signed by a new key, {event.tag.key_id}, that no earlier signer vouches for"
            yield finding("signer-changed", message, commit)

    if (
        trust.pinned
        and events
        and all(keys is not None and not keys & trust.pinned for keys in signatures)
    ):
        message = f"no tag of study {timeline.evidence.id} is signed by a key in the --signers file"
        yield finding(
            "signature-invalid", message, hint="check the file, and where this repository came from"
        )


def tokens_are_for_their_tags(timeline: Timeline) -> Iterator[Finding]:
    for event in timeline.events:
        for token in event.tokens:
            if token.state == "invalid":
                message = f"{token.path} is not a timestamp of the tag {event.record.tag}"
                yield finding("witness-invalid", message, path=token.path)
