"""Puts what the rules decide into the words of an audit. Nothing here reads the repository."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, get_args

from prereg.audits.history import NewFile, Reading
from prereg.git.diffs import compare
from prereg.model.audit import AuditOrder, Edit, EditKind, Moment
from prereg.model.changes import ChangeKind, FileChange, Version
from prereg.model.evidence import MIN_TELLING_BYTES
from prereg.model.findings import FETCH_OBJECTS, Finding, finding
from prereg.model.history import Change, History
from prereg.rules.edits import ProtocolEdit, oldest
from prereg.rules.order import Order, Position, worst_position

# What an audit calls each position of an outcome against the registration.
_ORDERS: Mapping[Position, AuditOrder] = {
    "before": "outcomes-first",
    "with": "same-commit",
    "beside": "unordered",
    "after": "protocol-first",
}

# What the change of one file means for the protocol as a whole.
_EDIT_KINDS: Mapping[ChangeKind, EditKind] = {
    "new": "addition",
    "addition": "addition",
    "removed": "rewrite",
    "rewrite": "rewrite",
    "not-compared": "not-compared",
    "renamed": "renamed",
    "line-endings": "line-endings",
}
_GRAVEST_FIRST: tuple[EditKind, ...] = get_args(EditKind)


class Placement(NamedTuple):
    """Where the outcomes stand against the registration."""

    order: AuditOrder
    commit: str  # of the outcome that decides it; "" if there are no outcomes


def has_content(version: Version) -> bool:
    """Return False for a blank placeholder. A file that cannot be read as text has content."""
    return version.text is None or bool(version.text.strip())


def place_outcomes(history: History, order: Order, first_outcomes: Iterable[str]) -> Placement:
    """Return the worst position of any outcome, in an audit's words."""
    worst = worst_position(order, first_outcomes)
    if worst is None:
        return Placement("no-outcomes", "")
    position, commits = worst
    return Placement(_ORDERS[position], oldest(history, commits))


def describe_edits(
    reading: Reading,
    edits: Iterable[ProtocolEdit],
    moments: Mapping[str, Moment],
    versions: Mapping[str, Version],
    undone: Collection[str],
) -> tuple[Edit, ...]:
    """Return each edit with the lines that it changed. One that only adds results is left out."""
    in_tag = reading.history.at_or_before([reading.tagged])
    described = []
    for commit, timing, changes in edits:
        files = _compare_sides(changes, versions)
        if not files and reading.roles.holds_own_results:
            continue
        edit = Edit(
            commit=commit,
            time=moments[commit].time,
            subject=moments[commit].subject,
            timing=timing,
            merge=len(reading.graph[commit].parents) > 1,
            in_tag=commit in in_tag,
            kind="restored" if commit in undone else _gravest_kind(files),
            added=_total([file.added for file in files]),
            removed=_total([file.removed for file in files]),
            files=files,
        )
        described.append(edit)
    return tuple(described)


def history_is_partial(*, is_shallow: bool) -> Finding:
    """Return the finding for a copy that lacks commits, if it is shallow, or else trees."""
    hint = "" if is_shallow else FETCH_OBJECTS
    return finding("history-shallow", "part of the history is not in this copy", hint=hint)


def opaque_links(reading: Reading) -> list[Finding]:
    """Return a finding for each link or submodule that could hide the protocol or outcomes."""
    by_path = {}
    for commit, path, entry in reading.files:
        if entry.is_link and reading.roles.may_lie_behind(path):
            message = f"{path} is a link or a submodule"
            hint = "audit what it leads to"
            by_path[path] = finding("path-opaque", message, commit, path, hint=hint)
    return list(by_path.values())


def outcomes_to_search_for(
    outcomes: Iterable[NewFile], protocol_objects: Collection[str]
) -> dict[str, NewFile]:
    """Return the outcomes by their objects. A link or a copy of the protocol is no result."""
    sought = {}
    for outcome in outcomes:
        if not outcome.entry.is_link and outcome.entry.oid not in protocol_objects:
            sought[outcome.entry.oid] = outcome
    return sought


def outcomes_that_existed(
    sought: Mapping[str, NewFile], earlier_sizes: Mapping[str, int] | None
) -> list[Finding]:
    """Return a finding for each outcome whose content was at another path by the registration."""
    if earlier_sizes is None:
        return [history_is_partial(is_shallow=False)]
    findings = []
    for oid, size in earlier_sizes.items():
        if size < MIN_TELLING_BYTES:
            continue
        commit, path, _ = sought[oid]
        message = f"the content of {path} was in the repository by the time of the protocol"
        hint = (
            f"`git log --all --find-object={oid}` shows where; "
            "if it is no outcome, exclude it with '!PATH'"
        )
        findings.append(finding("outcome-existed-earlier", message, commit, path, hint=hint))
    return findings


def notes_on_other_refs(reading: Reading, order: Order) -> list[str]:
    """Return notes on a tag and on outcomes that lie outside the revision's history."""
    notes = []
    if reading.tagged and reading.tagged not in reading.history.at_or_before([reading.revision]):
        notes.append(
            "the tag is not in the history of this revision; a rebase or a squash can cause that"
        )
    out_of_order = set()
    for commit, path, _ in reading.files_elsewhere:
        if reading.roles.is_outcome(path) and order.position(commit) != "after":
            out_of_order.add(path)
    if out_of_order:
        notes.append(
            f"other branches or tags hold {len(out_of_order)} outcome file(s), such as "
            f"{min(out_of_order)}, that do not follow the protocol; audit them with --rev"
        )
    return notes


def notes_on_files_passed_over(reading: Reading, order: Order) -> list[str]:
    """Return a note on the READMEs, scripts and manuscripts that would have changed the order."""
    early = set()
    for commit, path, _ in reading.files:
        is_protocol = reading.roles.protocol.matches(path)
        is_early = order.position(commit) != "after"
        if is_early and not is_protocol and reading.roles.is_passed_over(path):
            early.add(path)
    if not early:
        return []
    return [
        f"{len(early)} README, script or manuscript file(s) among the outcomes, such as "
        f"{min(early)}, do not follow the protocol; to count one, name it with --outcomes"
    ]


def _compare_sides(
    changes: Iterable[Change], versions: Mapping[str, Version]
) -> tuple[FileChange, ...]:
    before = {}
    after = {}
    for path, old, new in changes:
        if old:
            before[path] = versions[old.oid]
        if new:
            after[path] = versions[new.oid]
    return compare(before, after)


def _gravest_kind(files: Iterable[FileChange]) -> EditKind:
    """Return the kind of an edit. A file that was renamed and edited counts as both."""
    kinds: list[EditKind] = []
    for file in files:
        kinds.append(_EDIT_KINDS[file.kind])
        if file.renamed_from:
            kinds.append("renamed")
    return min(kinds, key=_GRAVEST_FIRST.index, default="line-endings")


def _total(counts: Sequence[int | None]) -> int | None:
    """Return the sum of some counts of lines, or None if any of them is unknown."""
    known = [count for count in counts if count is not None]
    return sum(known) if len(known) == len(counts) else None
