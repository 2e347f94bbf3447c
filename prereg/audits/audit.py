"""The audit of a repository that never used this tool. Like `verify`, it only reads."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from prereg.audits import appended, judging, worcs
from prereg.audits.history import (
    NewFile,
    Reading,
    commit_of,
    count_commits,
    folder_in,
    read_moments,
    read_repository,
    sizes_of_earlier_content,
)
from prereg.audits.named_tag import check_tag
from prereg.audits.roles import (
    LIST_CANDIDATES,
    notes_on_unmatched_outcomes,
    parse_roles,
    require_both_roles,
    require_roles_fit,
)
from prereg.evidence.texts import read_documents, read_versions
from prereg.git import remotes
from prereg.git.objects import Objects
from prereg.model.audit import Audit, AuditedTag
from prereg.model.changes import Version
from prereg.model.errors import UsageError
from prereg.model.findings import FETCH_OBJECTS
from prereg.rules.edits import find_edits, find_registration, oldest, undone_edits
from prereg.rules.order import Order

# Given anchors and objects, it returns the sizes of those that the anchors' history holds.
ContentSearch = Callable[[Collection[str], Iterable[str]], Mapping[str, int] | None]


def audit(
    source: str,
    protocol: Sequence[str],
    outcomes: Sequence[str],
    tag: str | None,
    rev: str,
    signers: Path | None,
) -> Audit:
    """Return the order of a repository's protocol and outcomes, and the protocol's later edits."""
    if signers and not tag:
        raise UsageError("--signers checks the signature of a tag", "name the tag with --tag")
    with remotes.opened(source) as repo, Objects(repo) as objects:
        refs = repo.refs()
        roles = parse_roles(protocol, outcomes, folder_in(repo, source))
        require_both_roles(roles)
        revision = commit_of(objects, refs, rev)
        named_tag = None if tag is None else check_tag(objects, refs, tag, signers)
        tagged = named_tag.commit if named_tag else ""
        reading = read_repository(objects, refs, roles, revision=revision, tagged=tagged)

        unjudged = Audit(
            order="unknown",
            revision=revision,
            protocol=tuple(protocol),
            outcomes=tuple(outcomes),
            tag=named_tag.description if named_tag else None,
            commits=count_commits(reading.graph, revision),
            findings=named_tag.findings if named_tag else (),
        )
        if not reading.history.whole:
            gap = judging.history_is_partial(is_shallow=reading.history.shallow)
            return unjudged._replace(findings=(gap, *unjudged.findings))
        audited = judge(objects, reading, unjudged, partial(sizes_of_earlier_content, objects))
        moves = reading.roles.protocol.written[len(protocol) :]
        notes = [f"the protocol was moved, and has also been at {path}" for path in moves]
        return audited._replace(notes=(*notes, *audited.notes))


def judge(
    objects: Objects,
    reading: Reading,
    unjudged: Audit,
    search: ContentSearch,
    already_read: Iterable[Version] = (),
) -> Audit:
    """Return the audit with all that a whole history shows."""
    history = reading.history
    roles = reading.roles

    # 1. Sort the files of the judged history into protocol and outcomes.
    paths = {file.path for file in reading.files}
    require_roles_fit(roles, paths)
    protocol_files = [file for file in reading.files if roles.protocol.matches(file.path)]
    outcomes = [file for file in reading.files if roles.is_outcome(file.path)]
    records = [file for file in outcomes if worcs.is_record(file.path)]
    without_data = set(records) - worcs.recorded_data(objects, records).keys()
    outcomes = [file for file in outcomes if file not in without_data]
    stored = read_versions(objects, [file.entry.oid for file in protocol_files])
    versions = stored
    if roles.holds_own_results:
        versions, with_results = _split_results(protocol_files, stored)
        outcomes += with_results
    first_outcomes = history.first_of(file.commit for file in outcomes)

    # 2. Find the registration. A blank placeholder registers nothing.
    written_in = []
    for file in protocol_files:
        if judging.has_content(versions[file.entry.oid]):
            written_in.append(file.commit)
    registration = find_registration(
        history,
        roles.protocol,
        written_in=written_in,
        first_outcomes=first_outcomes,
        tagged=reading.tagged,
    )
    if registration is None:
        raise _no_protocol(unjudged.tag)
    anchors = registration.anchors
    registered_in = oldest(history, anchors)
    texts = {}
    for path, entry in sorted(history.files_at(registered_in).items()):
        if roles.protocol.matches(path):
            texts[path] = stored[entry.oid]
    if not any(judging.has_content(text) for text in texts.values()):
        raise _no_protocol(unjudged.tag)

    # 3. Apply the order rule.
    order = Order(history, anchors=anchors, audited=anchors)
    placement = judging.place_outcomes(history, order, first_outcomes)

    # 4. Look for what could hide an earlier outcome: a link, or the same content at another path.
    findings = [*unjudged.findings, *judging.opaque_links(reading)]
    if placement.order == "protocol-first":
        sought = judging.outcomes_to_search_for(outcomes, versions)
        findings += judging.outcomes_that_existed(sought, search(anchors, sought))

    # 5. Find the edits of the protocol.
    edits = find_edits(
        history,
        roles.protocol,
        registration=registration,
        first_outcomes=first_outcomes,
        scope=reading.scope,
    )
    undone = undone_edits(history, edits, {file.commit for file in outcomes})

    # 6. Describe it all for a reader.
    notes = notes_on_unmatched_outcomes(roles, paths) + judging.notes_on_other_refs(reading, order)
    notes += judging.notes_on_files_passed_over(reading, order)
    if len(objects.sizes(versions)) < len(versions):
        notes.append(
            f"some versions of the protocol were not fetched; to see them, {FETCH_OBJECTS}"
        )
    # The text of a document is read only now, since nothing above may rest on it.
    documents = {version.digest: version for version in already_read if version.remark}
    unread = [file for file in protocol_files if file.entry.oid not in documents]
    documents |= read_documents(objects, [(file.path, file.entry.oid) for file in unread])
    texts = {path: documents.get(text.digest, text) for path, text in texts.items()}
    versions = {**versions, **documents}
    shown = {registered_in, *first_outcomes}
    shown.update(edit.commit for edit in edits)
    moments = read_moments(objects, history, shown)
    first_paths = [file.path for file in outcomes if file.commit == placement.commit]
    return unjudged._replace(
        order=placement.order,
        findings=tuple(findings),
        registered=moments[registered_in],
        first_outcome=moments.get(placement.commit),
        first_outcome_path=first_paths[0] if first_paths else "",
        outcome_files=len({file.path for file in outcomes}),
        edits=judging.describe_edits(reading, edits, moments, versions, undone),
        texts=texts,
        notes=tuple(notes),
    )


def _split_results(
    files: Sequence[NewFile], stored: Mapping[str, Version]
) -> tuple[dict[str, Version], list[NewFile]]:
    """Return each version of a protocol without its results, and the files that have results."""
    written = [file for file in files if judging.has_content(stored[file.entry.oid])]
    planned = appended.results_titles(stored[written[0].entry.oid]) if written else set()
    plans = {oid: appended.plan_of(version, planned) for oid, version in stored.items()}
    with_results = []
    for file in written:
        if appended.results_titles(stored[file.entry.oid]) - planned:
            with_results.append(file)
    return plans, with_results


def _no_protocol(tag: AuditedTag | None) -> UsageError:
    where = f"at the tag {tag.name}" if tag else "in every commit"
    hint = f"check --protocol and --tag; {LIST_CANDIDATES}"
    return UsageError(f"the protocol is absent or empty {where}", hint)
