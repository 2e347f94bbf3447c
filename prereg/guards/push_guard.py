"""What pre-push and pre-receive check: what is published stays, and no history is made to fail.

Only an amendment that declares a rewrite of history lets a study's tags, outcomes and receipts go.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from prereg.checkout.cases import case_of
from prereg.checkout.published import UNSENT
from prereg.evidence.ledgers import Ledgers, study_of_tag
from prereg.evidence.survey import Survey
from prereg.git import remotes
from prereg.git.graph import AUDITED_REFS, peel
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.guards.erasure import erased_by_push
from prereg.guards.new_findings import new_findings
from prereg.guards.objections import Objections, as_warning
from prereg.guards.personal_data import pushed_details
from prereg.guards.pushed_branches import PushedBranches, Update
from prereg.guards.rewrites import Rewrites
from prereg.guards.staged_studies import is_apart_from
from prereg.ledger.tags import read_tag
from prereg.model.evidence import Event
from prereg.model.findings import AMEND, DECLARE, Finding, finding
from prereg.model.study_file import in_ledger
from prereg.rules.case import Case
from prereg.rules.checklist import open_findings
from prereg.rules.novelty import objects_to_seek

_BRANCHES = "refs/heads/"
_KEEP_UNPUBLISHED = (
    f"keep a copy, and make the unpublished commits again without it; or else {DECLARE}"
)


class _Remote(NamedTuple):
    """The refs of the repository that is pushed to, as far as they are known here."""

    branch_prefix: str  # where its branches are among this repository's refs
    branch_tips: list[str]  # before the push
    before: Mapping[str, str]
    after: Mapping[str, str]


class _Transition(NamedTuple):
    """One study on a pushed ref, and the same study where that ref sets out from."""

    ref: str
    now: Case
    earlier: list[Case]


class _Audits(NamedTuple):
    """The part of a push that has to be looked at closely."""

    updates: list[Update]  # each needs an audit
    may_erase: list[Update]
    unchanged: set[Update]  # These have the studies as they are published.
    first: Survey | None = None  # of the first of `updates`, if that was made already


def read_updates(lines: str) -> list[Update]:
    """Return the updates that git lists on the standard input of pre-push or pre-receive."""
    updates = []
    for line in lines.split("\n"):
        if line.count(" ") > 2:
            updates.append(_read_pre_push_line(line))
        elif line:
            updates.append(_read_pre_receive_line(line))
    return updates


def _read_pre_push_line(line: str) -> Update:
    """Parse "SOURCE NEW REF OLD". The source is as the user typed it, so it may hold spaces."""
    _source, new, ref, old = line.rsplit(" ", 3)
    return Update(ref, _object_or_nothing(old), _object_or_nothing(new))


def _read_pre_receive_line(line: str) -> Update:
    """Parse "OLD NEW REF"."""
    old, new, ref = line.split(" ")
    return Update(ref, _object_or_nothing(old), _object_or_nothing(new))


def _object_or_nothing(oid: str) -> str:
    """Return an object's name, or "" for the zeros by which git means that there is none."""
    return oid if oid.strip("0") else ""


def check_push(repo: Repository, updates: Sequence[Update], remote: str | None) -> Objections:
    """Return what blocks the push, and what deserves a warning. `remote` is None on the server.

    A finding that is published already stops nothing, so that it can be mended.
    """
    refs = repo.refs()
    destination = _remote_refs(refs, updates, remote)
    with Objects(repo) as objects:
        # 1. A study's tag is never moved or deleted, unless its ledger now keeps it.
        rewrites = Rewrites(objects, destination.after, created=_created_refs(updates))
        moved = _moved_tags(objects, refs, updates, rewrites)
        if moved:
            return Objections(moved, [])

        # 2. Compare each study on each pushed ref with what was published before.
        findings: list[Finding] = []
        arriving: list[Event] = []
        audits = _plan_audits(objects, updates, destination)
        for ref, now, earlier in _transitions(objects, audits, destination):
            findings += _without_site_copies(repo, now, new_findings(now, earlier))
            findings += pushed_details(objects, now, earlier, destination.branch_tips)
            for event in _events_only_in(earlier, besides=[now]):
                findings.append(_lost(ref, event))
            arriving += _events_only_in([now], besides=earlier)

        # 3. No published outcome or receipt is erased.
        blocking, warnings = _erasures(objects, audits.may_erase, destination, rewrites)

    # 4. A failure blocks the push, and so do true labels. Any other doubt only warns.
    for new in dict.fromkeys(findings):
        if new.code == "blinding-broken" and not in_ledger(new.path):
            blocking.append(new._replace(hint=_KEEP_UNPUBLISHED))
            continue
        if new.verdict == "failed":
            blocking.append(new)
        if new.declarable or new.code == "order-lost":
            warnings.append(as_warning(new))

    # 5. A plain `git push` leaves tags behind, so remind the sender of them.
    if remote is not None:
        unsent = _unsent_tags(repo, arriving, updates, destination)
        if unsent:  # A squash or a rebase brings an event again, whose tag may be there already.
            theirs = remotes.remote_tags(repo, remote, offline=False) or {}
            unsent = [name for name in unsent if f"refs/tags/{name}" not in theirs]
        if unsent:
            warnings.append(", ".join(unsent) + UNSENT)
    return Objections(blocking, warnings)


def _remote_refs(refs: Mapping[str, str], updates: Sequence[Update], remote: str | None) -> _Remote:
    """Return the remote's refs before and after the push."""
    prefix = _BRANCHES if remote is None else f"refs/remotes/{remote}/"
    branches = {}
    for ref, oid in refs.items():
        if ref.startswith(prefix) and ref != f"refs/remotes/{remote}/HEAD":
            branches[_BRANCHES + ref.removeprefix(prefix)] = oid
    pushed = {update.ref: update.new for update in updates}
    if remote is None:
        before = dict(refs)
    else:
        # The sender cannot know the remote's tags, so it assumes all that are not being pushed.
        before = dict(branches)
        for ref, oid in refs.items():
            if study_of_tag(ref) and ref not in pushed:
                before[ref] = oid
    after = {ref: oid for ref, oid in (before | pushed).items() if oid}
    return _Remote(
        branch_prefix=prefix, branch_tips=list(branches.values()), before=before, after=after
    )


def _created_refs(updates: Sequence[Update]) -> set[str]:
    return {update.ref for update in updates if update.new and not update.old}


def _erasures(
    objects: Objects, updates: Sequence[Update], remote: _Remote, rewrites: Rewrites
) -> Objections:
    """Return what the push erases by forcing or deleting refs."""
    repo = objects.repo
    objections = Objections([], [])
    for update in updates:
        if not update.old or not update.ref.startswith(AUDITED_REFS) or study_of_tag(update.ref):
            continue
        old = repo.resolve(update.old + "^{commit}")
        if not old:
            # A purge removes the old commits here too, and a fetch would bring them back.
            is_purged = rewrites.is_arriving if update.new else rewrites.is_declared
            if not is_purged:
                objections.blocking.extend(_never_fetched(objects, update, remote))
            continue
        if update.new and repo.is_ancestor(old, update.new):
            continue
        for case in _cases_at(objects, remote.before, old, only="").values():
            erased = erased_by_push(objects, case, remote.after)
            if not (erased.certainly or erased.perhaps) or rewrites.answers_for(case):
                continue
            for path in erased.certainly:
                objections.blocking.append(_erased(update, path))
            for path in erased.perhaps:
                objections.warnings.append(f"{update.ref} may lose published content of {path}")
    return objections


def _erased(update: Update, path: str) -> Finding:
    message = f"{update.ref} would lose published content of {path}, which no other ref has"
    way_on = "merge it with `git pull --no-rebase`, and do not force"
    if not update.new:
        way_on = "keep that ref, or `git fetch` if it was merged"
    hint = (
        f"{way_on}; if the content must be purged, declare that with `{AMEND} --rewritten-history`"
    )
    return Finding("published-erased", message, hint, path=path)


def _never_fetched(objects: Objects, update: Update, remote: _Remote) -> list[Finding]:
    """Return a finding if the sender would replace a branch without knowing what it holds.

    Git does not tell the hook whether the push is forced, and most senders only need to pull.
    """
    if not update.ref.startswith(_BRANCHES):
        return []
    if not Ledgers(objects, remote.after, objects.repo.head()).by_study:
        return []
    branch = update.ref.removeprefix(_BRANCHES)
    message = f"the remote's {branch} has commits that you do not have yet"
    hint = "run `git pull --no-rebase`, then push again" if update.new else "run `git fetch` first"
    return [Finding("revision-behind", message, hint)]


def _without_site_copies(repo: Repository, case: Case, findings: list[Finding]) -> list[Finding]:
    """Leave out the findings on copies of outcomes, on a branch such as gh-pages."""
    revision = case.evidence.revision
    if case.timeline.events or not is_apart_from(repo, revision, case.evidence.events):
        return findings
    in_order = objects_to_seek(case.timeline)
    return [new for new in findings if new.content not in in_order]


def _moved_tags(
    objects: Objects, refs: Mapping[str, str], updates: Sequence[Update], rewrites: Rewrites
) -> list[Finding]:
    """Return a finding for each published tag of a study that the push moves or deletes."""
    hint = f"published tags stay; declare a change with `{AMEND}`"
    findings = []
    for update in updates:
        is_replaced = update.old not in ("", update.new)
        if not is_replaced or not _replaces_our_tag(objects, refs, update):
            continue
        if not rewrites.keeps_tag(update.ref):
            name = update.ref.removeprefix("refs/tags/")
            what = "moved" if update.new else "deleted"
            message = f"{name} is a study's tag, and would be {what}"
            findings.append(finding("tag-moved", message, hint=hint))
    return findings


def _replaces_our_tag(objects: Objects, refs: Mapping[str, str], update: Update) -> bool:
    """Return True if the ref holds a study's tag, and not one that only has such a name."""
    study = study_of_tag(update.ref)
    if not study:
        return False
    target = peel(objects, [update.old])[update.old]
    if read_tag(target.tag).fingerprint:
        return True
    # A tag that was never fetched cannot be read. It counts as ours if its study exists here.
    return target.is_absent and study in Ledgers(objects, refs, objects.repo.head()).by_study


def _plan_audits(objects: Objects, updates: Sequence[Update], remote: _Remote) -> _Audits:
    """Choose the pushed branches that can show something new, and the tags that lie on none."""
    repo = objects.repo
    branches = [update for update in updates if update.new and update.ref.startswith(_BRANCHES)]
    lone_tags = _lone_tags(repo, updates, branches)
    if not branches:
        return _Audits(lone_tags, list(updates), unchanged=set())

    main = repo.branch()
    first, *others = sorted(branches, key=lambda update: update.ref != main)
    survey = Survey(objects, remote.after, first.new)
    pushed = PushedBranches(survey, remote.branch_tips)
    unchanged = set(filter(pushed.adds_only_other_work, branches))
    return _Audits(
        updates=pushed.to_audit(first, others) + lone_tags,
        may_erase=[update for update in updates if update not in unchanged],
        unchanged=unchanged,
        first=survey,
    )


def _lone_tags(
    repo: Repository, updates: Sequence[Update], branches: Sequence[Update]
) -> list[Update]:
    """Return each pushed tag of a study that lies on none of the pushed branches."""
    tips = [branch.new for branch in branches]
    lone_tags = []
    for update in updates:
        if not update.new or not study_of_tag(update.ref):
            continue
        commit = repo.resolve(update.new + "^{commit}")
        if not commit or repo.branching_points(commit, tips) != [commit]:
            lone_tags.append(update)
    return lone_tags


def _transitions(objects: Objects, audits: _Audits, remote: _Remote) -> Iterator[_Transition]:
    """Yield each study on each ref to audit, with its published state."""
    published_at = lru_cache(maxsize=4)(partial(_cases_at, objects, remote.before))
    for update in audits.updates:
        only = study_of_tag(update.ref)
        if audits.first and update == audits.updates[0]:
            cases = _cases_in(audits.first, only)
        else:
            cases = _cases_at(objects, remote.after, update.new, only)
        if not cases:
            continue
        if update in audits.unchanged and not any(map(open_findings, cases.values())):
            continue  # There is no finding that could be new.
        earlier: dict[str, list[Case]] = {}
        for start in _starting_points(objects.repo, update, remote):
            for study, case in published_at(start, only).items():
                earlier.setdefault(study, []).append(case)
        for study, case in cases.items():
            yield _Transition(update.ref, case, earlier.get(study, []))


def _starting_points(repo: Repository, update: Update, remote: _Remote) -> list[str]:
    """Return where the ref was, or for a new ref the published commits from which it sets out."""
    if update.old and repo.resolve(update.old + "^{commit}"):
        return [update.old]
    return repo.branching_points(update.new, remote.branch_tips)


def _cases_at(
    objects: Objects, refs: Mapping[str, str], revision: str, only: str
) -> dict[str, Case]:
    """Return every study that was ever registered, or just the one named, at a revision."""
    return _cases_in(Survey(objects, refs, revision, [only] if only else []), only)


def _cases_in(survey: Survey, only: str) -> dict[str, Case]:
    if not survey.revision:
        return {}
    studies = {*survey.ledgers.by_study, *survey.once_registered}
    if only:
        studies &= {only}
    return {study: case_of(survey, study) for study in sorted(studies)}


def _events_only_in(cases: Iterable[Case], besides: Iterable[Case]) -> list[Event]:
    """Return the events that the revision of one of the cases holds, and none of `besides`."""
    events = {}
    for case in cases:
        for event in case.timeline.events:
            events[event.fingerprint] = event
    for case in besides:
        for event in case.timeline.events:
            events.pop(event.fingerprint, None)
    return list(events.values())


def _lost(ref: str, event: Event) -> Finding:
    message = f"{ref} would lose {event.name}"
    hint = "merge the remote's branch; do not force"
    return finding("ledger-changed", message, path=event.record.path, hint=hint)


def _unsent_tags(
    repo: Repository, arriving: Iterable[Event], updates: Sequence[Update], remote: _Remote
) -> list[str]:
    """Return the tags that stay behind while their events reach the remote for the first time."""
    pushed = {update.ref for update in updates}
    unsent = []
    names = {event.name for event in arriving if not (event.tag and event.tag.is_kept)}
    for name in sorted(names):
        ref = f"refs/tags/{name}"
        if ref not in pushed and not repo.is_reachable_from(ref, remote.branch_prefix):
            unsent.append(name)
    return unsent
