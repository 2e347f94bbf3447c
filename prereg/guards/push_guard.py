"""What pre-push and pre-receive check: a study's tags stay put, and no history is made to fail."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from prereg.checkout.cases import case_of
from prereg.evidence.ledgers import Ledgers, study_of_tag
from prereg.evidence.survey import Survey
from prereg.git.graph import peel
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.ledger.tags import read_tag
from prereg.model.evidence import Trust
from prereg.model.findings import Finding, finding
from prereg.model.ledger import Record
from prereg.rules import open_findings
from prereg.rules.case import Case


class Update(NamedTuple):
    ref: str
    old: str  # "" if the ref is new
    new: str  # "" if it is deleted


def read_updates(lines: str) -> list[Update]:
    """pre-push gets "local-ref new ref old", and pre-receive "old new ref"."""
    rows = [line.split(" ") for line in lines.split("\n") if line]
    triples = [
        (row[-2], row[-1], row[-3]) if len(row) > 3 else (row[2], row[0], row[1]) for row in rows
    ]
    return [Update(ref, *(oid if oid.strip("0") else "" for oid in oids)) for ref, *oids in triples]


def check_push(
    repo: Repository, updates: Sequence[Update], remote: str | None
) -> tuple[list[Finding], list[str]]:
    """What blocks the push, and warnings. `remote` is None on the server.

    A finding that is published already stops nothing, so that it can be mended.
    """
    refs, receiving = repo.refs(), remote is None
    branches = "refs/heads/" if receiving else f"refs/remotes/{remote}/"
    published = {ref: oid for ref, oid in refs.items() if ref.startswith(branches)}
    changed = {one.ref: one.new for one in updates}
    # Which tags the remote has is not known here, so it is taken to have all that are not being pushed.
    tags = {ref: oid for ref, oid in refs.items() if study_of_tag(ref) and ref not in changed}
    before = refs if receiving else published | tags
    after = {ref: oid for ref, oid in (before | changed).items() if oid}
    new: list[Finding] = []
    arriving: set[str] = set()
    with Objects(repo) as objects:
        if moved := list(_moved_tags(objects, refs, updates)):
            return moved, []
        for update in _to_audit(repo, updates):
            only = study_of_tag(update.ref)
            now = _timelines(objects, after, update.new, only)
            starts = _starting_points(repo, update, published.values()) if now else []
            earlier = [_timelines(objects, before, start, only) for start in starts]
            for study, case in now.items():
                then = [one[study] for one in earlier if study in one]
                old = {
                    (one.code, one.path, one.content)
                    for each in then
                    for one in open_findings(each)
                }
                new += [
                    one
                    for one in open_findings(case)
                    if (one.code, one.path, one.content) not in old
                ]
                had = {
                    event.fingerprint: event.record
                    for each in then
                    for event in each.timeline.events
                }
                has = {event.fingerprint: event.record for event in case.timeline.events}
                new += [
                    _lost(update, had[fingerprint]) for fingerprint in had if fingerprint not in has
                ]
                arriving |= {has[fingerprint].tag for fingerprint in has if fingerprint not in had}
    new = list(dict.fromkeys(new))
    warnings = [
        f"{one.message}; {one.hint}" for one in new if one.declarable or one.code == "order-lost"
    ]
    left = [] if receiving else sorted(tag for tag in arriving if f"refs/tags/{tag}" not in changed)
    if unsent := [
        tag
        for tag in left
        if not repo.ask("for-each-ref", "--contains", f"refs/tags/{tag}", branches)
    ]:
        warnings.append(f"{', '.join(unsent)} must be pushed too: `prereg push`")
    return [one for one in new if one.verdict == "failed"], warnings


def _to_audit(repo: Repository, updates: Sequence[Update]) -> list[Update]:
    """Each branch, and each of our tags that comes with none of them."""
    branches = [one for one in updates if one.new and one.ref.startswith("refs/heads/")]
    tags = [one for one in updates if one.new and study_of_tag(one.ref)]
    return branches + [
        tag
        for tag in tags
        if not any(
            repo.is_ancestor(repo.resolve(tag.new + "^{commit}"), branch.new) for branch in branches
        )
    ]


def _starting_points(repo: Repository, update: Update, published: Iterable[str]) -> list[str]:
    """Where the ref was; for a new one, the published commits from which it sets out."""
    if update.old and repo.resolve(update.old + "^{commit}"):
        return [update.old]
    tips = "".join(f"{tip}\n" for tip in (update.new, *(f"^{oid}" for oid in published)))
    listed = repo.text("rev-list", "--boundary", "--stdin", stdin=tips.encode()).split()
    return [name[1:] for name in listed if name.startswith("-")] if listed else [update.new]


def _moved_tags(
    objects: Objects, refs: Mapping[str, str], updates: Sequence[Update]
) -> Iterator[Finding]:
    changed = [one for one in updates if study_of_tag(one.ref) and one.old and one.old != one.new]
    targets = peel(objects, {one.old for one in changed})
    studies = (
        Ledgers(objects, refs, objects.repo.head()).by_study
        if any(target.is_absent for target in targets.values())
        else {}
    )
    for ref, old, new in changed:
        if read_tag(targets[old].tag).fingerprint or (
            targets[old].is_absent and study_of_tag(ref) in studies
        ):
            message = f"{ref.removeprefix('refs/tags/')} is a study's tag, and would be {'moved' if new else 'deleted'}"
            yield finding(
                "tag-moved",
                message,
                hint='published tags stay; declare a change with `prereg amend -m "REASON"`',
            )


def _timelines(
    objects: Objects, refs: Mapping[str, str], revision: str, only: str
) -> dict[str, Case]:
    survey = Survey(objects, refs, revision, [only] if only else [])
    studies = sorted({*survey.ledgers.by_study, *survey.once_registered}) if survey.revision else []
    return {study: case_of(survey, study, Trust()) for study in studies if only in ("", study)}


def _lost(update: Update, record: Record) -> Finding:
    hint = "merge the remote's branch; do not force"
    return finding(
        "ledger-changed", f"{update.ref} would lose {record.tag}", path=record.path, hint=hint
    )
