"""Draws one study's evidence out of a survey."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from prereg.evidence import attestations
from prereg.evidence.growth import compare_versions
from prereg.evidence.ledgers import FETCH_OBJECTS, Ledger, latest_draw
from prereg.evidence.survey import Survey
from prereg.evidence.trust import users_own_keys
from prereg.git.objects import Objects
from prereg.ledger.records import NewerFormat, read_draw, read_pointer, read_receipt
from prereg.model.evidence import EXTERNAL, UNKNOWN, Event, Evidence, Introduction, Trust
from prereg.model.findings import Finding, finding
from prereg.model.history import Change, Commit, Entry, Files, History
from prereg.model.ledger import AMENDMENT, ledger_path, pointed_outcome
from prereg.model.study_file import StudyFile, in_ledger
from prereg.rules import open_findings
from prereg.rules.timeline import Timeline, tagged_commit
from prereg.studyfile.fields import MAX_TOML_BYTES

T = TypeVar("T")
MIN_TELLING_BYTES = 64  # shorter content, such as "ok", recurs by chance


def timeline_of(
    survey: Survey, study: str, trust: Trust, tsa_roots: Sequence[Path] = ()
) -> Timeline:
    """Raises ObjectAltered if an object that the evidence rests on is not what its name says."""
    objects, ledgers = survey.objects, survey.ledgers
    ledger, versions = ledgers.by_study.get(study, Ledger()), survey.versions.get(study, ())
    if any(event.record.new_signer for event in ledger.events):
        trust = trust._replace(known=users_own_keys(objects.repo))
    absent_before = set(objects.missing)
    history, files, introductions = _own_part(survey, study, versions)
    current = files.get(survey.revision, {})
    own_ledger = {path: entry for path, entry in current.items() if in_ledger(path)}
    events = [
        attestations.with_tokens(objects, event, own_ledger, ledgers.tag_objects, tsa_roots)
        for event in _anchored(
            history, attestations.with_signatures(ledger, ledgers.tag_objects, trust)
        )
    ]
    others = {other: found.events for other, found in ledgers.by_study.items() if other != study}
    evidence = Evidence(
        study, survey.revision, history, files, tuple(events), ledger.tags, versions, introductions
    )
    timeline = Timeline(evidence)

    # A dry run of the rules shows which content they ask about, so that nothing else has to be read.
    asked: dict[str, str] = defaultdict(lambda: UNKNOWN)
    pairs: dict[tuple[str, str], str] = defaultdict(lambda: UNKNOWN)
    timeline.evidence = evidence._replace(digests=asked, growth=pairs)
    open_findings(timeline)

    defects = list(ledger.defects)
    earlier = _seen_earlier(survey, timeline) if history.whole else {}
    held = (entry.oid for entry in current.values())
    pointed = {oid for group in (asked, held, *pairs) for oid in group if oid.startswith(EXTERNAL)}
    pointers = _parsed(
        objects, {oid: oid.removeprefix(EXTERNAL) for oid in pointed}, read_pointer, defects
    )
    contents = objects.contents([oid for oid in (*asked, *earlier) if oid not in pointed])
    freeze = timeline.freeze
    draw = ledger_path(
        study, latest_draw(study, freeze.record.attachments if freeze else own_ledger)
    )
    runs = {
        path: entry.oid
        for path, entry in own_ledger.items()
        if path.startswith(ledger_path(study, "runs/"))
    }
    evidence = evidence._replace(
        digests=dict(asked)
        | {oid: found.sha256 for group in (contents, pointers) for oid, found in group.items()},
        growth=compare_versions(objects, list(pairs), pointers),
        earlier={
            oid: n
            for oid, n in earlier.items()
            if oid in contents and contents[oid].size >= MIN_TELLING_BYTES
        },
        pointers=pointers,
        releases=attestations.signed_releases(objects, events, own_ledger),
        draw=_parsed(objects, {draw: current[draw].oid}, read_draw, defects).get(draw)
        if draw in current
        else None,
        receipts=_parsed(objects, runs, read_receipt, defects),
        others=others,
        trust=trust,
    )
    if history.damaged or (objects.missing and not history.shallow):
        message = f"{len(objects.missing)} git object(s) that the check needs are not here"
        defects.append(finding("history-shallow", message, hint=FETCH_OBJECTS))
    objects.missing = absent_before  # what this study lacks says nothing about the next
    timeline.evidence = evidence._replace(defects=tuple(defects))
    return timeline


def digests_of(objects: Objects, evidence: Evidence, files: Files) -> dict[str, str]:
    """The SHA-256 of each file; UNKNOWN for one that was not fetched. Links have none."""
    oids = {path: entry.oid for path, entry in files.items() if not entry.is_link}
    unread = {
        oid for oid in oids.values() if oid not in evidence.digests and not oid.startswith(EXTERNAL)
    }
    digests = {
        **evidence.digests,
        **{oid: found.sha256 for oid, found in objects.contents(unread).items()},
    }
    return {path: digests.get(oid, UNKNOWN) for path, oid in oids.items()}


def _own_part(
    survey: Survey, study: str, versions: Sequence[StudyFile]
) -> tuple[History, dict[str, Files], tuple[Introduction, ...]]:
    """The survey without other studies' paths and commits, and with each pointer at the path of its outcome."""

    @cache
    def may_hold(folder: str) -> bool:
        return not folder or any(version.may_hold(folder) for version in versions)

    @cache
    def outcome_at(path: str) -> str:
        """Another study's pointer also shows that an outcome existed."""
        path = pointed_outcome(path.split("/")[1], path) if in_ledger(path) else path
        return path if path and any(version.is_outcome(path) for version in versions) else ""

    @cache
    def place(path: str) -> str:
        if in_ledger(path):
            return (outcome_at(path) or path) if path.startswith(ledger_path(study)) else ""
        is_own = may_hold(path.rpartition("/")[0]) and any(
            version.concerns(path, True) for version in versions
        )
        return path if is_own else ""

    def pointer(entry: Entry | None) -> Entry | None:
        return entry and Entry(EXTERNAL + entry.oid)

    def own(changes: Iterable[Change]) -> tuple[Change, ...]:
        return tuple(
            [
                change
                if path == change.path
                else Change(path, pointer(change.old), pointer(change.new))
                for change in changes
                if (path := place(change.path))
            ]
        )

    marked = {
        survey.revision,
        *(tag.commit for tag in survey.ledgers.by_study.get(study, Ledger()).tags),
    }
    commits, introductions, stand_in = dict[str, Commit](), list[Introduction](), dict[str, str]()
    for name, commit in survey.history.commits.items():
        changes, parents = (
            tuple(map(own, commit.changes)),
            tuple([stand_in[parent] for parent in commit.parents]),
        )
        found = [
            Introduction(name, outcome, entry.oid if outcome == path else EXTERNAL + entry.oid)
            for path, entry in commit.introduced()
            if (place(path) or in_ledger(path)) and (outcome := outcome_at(path))
        ]
        if changes[0] or found or name in marked or len(set(parents)) != 1:
            stand_in[name], commits[name] = (
                name,
                Commit(parents, commit.authored, changes, commit.committed),
            )
            introductions += found
        else:
            stand_in[name] = parents[0]
    files: dict[str, Files] = {}
    for name in marked & survey.files.keys():
        held = survey.files[name]
        recorded = {
            at: Entry(EXTERNAL + held[path].oid)
            for path in held
            if (at := place(path)) not in ("", path)
        }
        files[name] = recorded | {
            path: entry for path, entry in held.items() if place(path) == path
        }
    return survey.history._replace(commits=commits), files, tuple(introductions)


def _anchored(history: History, events: Sequence[Event]) -> list[Event]:
    holders: dict[tuple[str, str], list[str]] = {
        (event.record.path, event.blob): [] for event in events
    }
    for name, commit in history.commits.items():
        for path, _, new in commit.changes[0]:
            if new and (path, new.oid) in holders:
                holders[path, new.oid].append(name)
    return [
        event._replace(anchors=history.first_of(holders[event.record.path, event.blob]))
        for event in events
    ]


def _seen_earlier(survey: Survey, timeline: Timeline) -> dict[str, int]:
    """Outcome objects that were at any path before the freeze, or before an amendment that claims to precede them."""
    freeze, found = timeline.freeze, dict[str, int]()
    introduced = {
        one.oid for one in timeline.evidence.introductions if one.commit in timeline.after_freeze
    }
    if not introduced or not freeze:
        return found

    def note(event: Event, among: Callable[[set[str]], set[str] | None]) -> None:
        if (seen := among(introduced)) is None:
            survey.objects.missing.add(f"a tree before {event.record.tag}")
        found.update(dict.fromkeys((seen or set()) - found.keys(), event.record.number))

    searched = set()
    if tagged_commit(freeze) and (started := survey.before_freeze.get(timeline.evidence.id)):
        note(freeze, started)
        searched.add(freeze.record.parent)
    amendments = [
        one
        for one in timeline.events
        if one.record.event == AMENDMENT and not one.record.outcomes_existed
    ]
    for event in (freeze, *amendments):
        if tips := _last_without(event, survey, timeline) - searched:
            note(event, survey.objects.reachable([*tips, "--not", *searched]))
            searched |= tips
    return found


def _last_without(event: Event, survey: Survey, timeline: Timeline) -> set[str]:
    """The last commits that lack an event, in the audited history and in the originals that it relies on."""
    holding = timeline.history.at_or_after(event.anchors)
    return {
        parent
        for name in timeline.scope & holding
        for parent, stand_in in zip(
            survey.graph[name].parents, timeline.history.commits[name].parents, strict=True
        )
        if stand_in not in holding
    }


def _parsed(
    objects: Objects, oids: Mapping[str, str], read: Callable[[bytes], T], defects: list[Finding]
) -> dict[str, T]:
    blobs, found = objects.blobs(oids.values(), MAX_TOML_BYTES), {}
    for name, oid in oids.items():
        try:
            if oid in blobs:
                found[name] = read(blobs[oid])
            else:
                defects.append(
                    finding(
                        "history-shallow", f"{name} was not fetched", path=name, hint=FETCH_OBJECTS
                    )
                )
        except ValueError as error:
            code = "format-unknown" if isinstance(error, NewerFormat) else "ledger-changed"
            defects.append(finding(code, f"{name} cannot be used: {error}", path=name))
    return found
