"""What pre-push and pre-receive check: a study's tags stay put, and no history is made to fail."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from prereg.evidence.ledgers import Ledgers, study_of_tag
from prereg.evidence.study import timeline_of
from prereg.evidence.survey import Survey
from prereg.git.graph import peel
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.ledger.tags import read_tag
from prereg.lifecycle.gate import refuse_on
from prereg.model.evidence import Trust
from prereg.model.findings import Finding, finding
from prereg.rules import open_findings
from prereg.rules.timeline import Timeline


class Update(NamedTuple):
    ref: str
    old: str  # "" if the ref is new
    new: str  # "" if it is deleted


def read_updates(lines: str) -> list[Update]:
    """pre-push gets "local-ref new ref old", and pre-receive "old new ref"."""
    rows = [line.split(" ") for line in lines.split("\n") if line]
    triples = [(row[-2], row[-1], row[-3]) if len(row) > 3 else (row[2], row[0], row[1]) for row in rows]
    return [Update(ref, *(oid if oid.strip("0") else "" for oid in oids)) for ref, *oids in triples]


def check_push(repo: Repository, updates: Sequence[Update], *, receiving: bool) -> list[str]:
    """Raises Refused if the push must not happen. Gives warnings."""
    refs = repo.refs()
    after = (
        {ref: oid for ref, oid in (refs | {one.ref: one.new for one in updates}).items() if oid} if receiving else refs
    )
    with Objects(repo) as objects:
        blocked = list(_moved_tags(objects, refs, updates))
        pushed = [one for one in updates if one.new and (one.ref.startswith("refs/heads/") or study_of_tag(one.ref))]
        unsent: set[str] = set()
        for update in pushed if not blocked else ():
            known = {oid for oid, _, _ in objects.read([update.old])} if update.old else set()
            objects.missing.clear()
            now = _timelines(
                objects, after | {update.ref: update.new} if study_of_tag(update.ref) else after, update.new
            )
            then = _timelines(objects, refs, update.old) if known and now else {}
            for study, timeline in now.items():
                blocked += _worsened(update, timeline, then.get(study))
                sent = {event.record.tag for event in then[study].events} if study in then else set()
                unsent |= {event.record.tag for event in timeline.events} - sent if update.old else set()
    refuse_on(list(dict.fromkeys(blocked)), "this push is blocked")
    unsent -= {one.ref.removeprefix("refs/tags/") for one in updates}
    return [f"{', '.join(sorted(unsent))} must be pushed too: `prereg push`"] if unsent and not receiving else []


def _moved_tags(objects: Objects, refs: Mapping[str, str], updates: Sequence[Update]) -> Iterator[Finding]:
    changed = [one for one in updates if study_of_tag(one.ref) and one.old and one.old != one.new]
    targets = peel(objects, {one.old for one in changed}, {})
    studies = Ledgers(objects, refs, objects.repo.head()).by_study if objects.missing else {}
    for ref, old, new in changed:
        if read_tag(targets[old].tag).fingerprint or (old in objects.missing and study_of_tag(ref) in studies):
            message = f"{ref.removeprefix('refs/tags/')} is a study's tag, and would be {'moved' if new else 'deleted'}"
            yield finding(
                "tag-moved", message, hint='published tags stay; declare a change with `prereg amend -m "REASON"`'
            )


def _timelines(objects: Objects, refs: Mapping[str, str], revision: str) -> dict[str, Timeline]:
    survey = Survey(objects, refs, revision)
    studies = sorted({*survey.ledgers.by_study, *survey.once_registered}) if survey.revision else []
    return {study: timeline_of(survey, study, Trust()) for study in studies}


def _worsened(update: Update, now: Timeline, then: Timeline | None) -> Iterator[Finding]:
    """A failure that the remote has already does not stop the push that may mend it."""
    old = {(one.code, one.path, one.content) for one in open_findings(then)} if then else set()
    yield from (
        one for one in open_findings(now) if one.verdict == "failed" and (one.code, one.path, one.content) not in old
    )
    kept = {event.fingerprint for event in now.events}
    for event in then.events if then else ():
        if event.fingerprint not in kept:
            message = f"{update.ref} would lose {event.record.tag}"
            yield finding(
                "ledger-changed", message, path=event.record.path, hint="merge the remote's branch; do not force"
            )
