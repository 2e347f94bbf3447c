"""An audit, a log and a difference, in words that the terminal and the page share, and as lines for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from prereg.model.audit import NOT_PROVED, Audit, AuditedTag, Candidates, Edit
from prereg.render.terminal import VERDICT_COLOURS, aligned, finding_lines, note_lines, paint, plain
from prereg.render.text import count, heading, limit_lines, utc

if TYPE_CHECKING:
    from prereg.model.changes import FileChange
    from prereg.model.review import Diff, Log

_ORDERS = {
    "protocol-first": "The protocol was committed before any outcome",
    "same-commit": "The protocol and the first outcomes came in one commit, so neither is shown to be first",
    "outcomes-first": "Outcomes were committed before the protocol",
    "unordered": "The protocol and some outcomes were committed on separate branches, so neither is shown to be first",
    "no-outcomes": "No outcome was ever committed at the paths given, so there is no order to judge",
    "unknown": "This copy lacks part of the history, so it cannot show the order",
}
KINDS = {
    "new": "new file",
    "removed": "removed",
    "renamed": "renamed",
    "addition": "addition only",
    "rewrite": "rewrite",
    "line-endings": "line endings only",
    "not-compared": "not comparable as text",
}


def audit_sentence(audit: Audit) -> str:
    order, late = _ORDERS[audit.order], audit.late_edits
    if audit.tag and audit.order in ("protocol-first", "outcomes-first"):
        order = order.replace("protocol was committed", "protocol was tagged")
        order += " was tagged" if audit.order == "outcomes-first" else ""
    if late:
        tally = Counter(KINDS[edit.kind] for edit in late)
        kinds = ", ".join(
            f"{kind}: {times}" if len(tally) > 1 else kind for kind, times in tally.items()
        )
        order += f". It was edited {count(len(late), 'time')} after outcomes existed ({kinds})"
        if audit.tag and (drafting := sum(edit.in_tag for edit in late)):
            order += f", {drafting} of them before the tag"
    elif audit.order == "protocol-first":
        order += ", and was not edited once outcomes existed"
    return order + (
        ". But see the findings." if audit.findings and audit.order == "protocol-first" else "."
    )


def signature_sentence(tag: AuditedTag | None) -> str:
    """What the tag establishes, and what it does not."""
    if tag is None:
        return "No tag was given, so the first commit in which the protocol has content stands for its registration."
    if tag.signature == "none":
        return f"The tag is {tag.kind}: it does not show who made it or when, and it can be moved without a trace."
    scheme = {"ssh": "SSH", "openpgp": "OpenPGP", "x509": "X.509"}[tag.kind]
    dated = "when: the signer chooses the date, and can sign again later"
    return {
        "invalid": f"The tag's {scheme} signature does not hold for this tag, so it establishes nothing.",
        "unchecked": f"The tag carries an {scheme} signature that was not checked against its key, so it establishes "
        "nothing here."
        + (" Give the authors' public key with --signers." if tag.kind == "openpgp" else ""),
        "valid": f"The {scheme} signature shows that the holder of one key vouched for this commit and its history. "
        f"It does not show whose key that is (check with --signers), or {dated}.",
        "trusted": f"The {scheme} signature shows that the holder of a key that you listed vouched for this commit and "
        f"its history. It does not show {dated}.",
    }[tag.signature]


def amount(change: Edit | FileChange) -> str:
    return f"+{change.added} -{change.removed}" if change.added or change.removed else ""


def audit_fields(audit: Audit, *, diff: bool) -> dict[str, Any]:
    if not diff:
        edits = (
            edit._replace(files=tuple(one._replace(hunks=()) for one in edit.files))
            for edit in audit.edits
        )
        audit = audit._replace(edits=tuple(edits))
    derived = ("protocol_commit", "first_outcome_commit", "edits_after_outcomes")
    fields = {name: getattr(audit, name) for name in (*derived, *audit._fields) if name != "texts"}
    return fields | {"signature": signature_sentence(audit.tag), "not_proved": NOT_PROVED}


def audit_lines(audit: Audit, *, diff: bool) -> Iterator[str]:
    yield f"{paint(audit.order, VERDICT_COLOURS[audit.verdict])}: {audit_sentence(audit)}"
    yield from finding_lines(audit.findings)
    if audit.verdict == "failed":
        caveat = "this describes the commits at the paths given, not anyone's honesty; pilot or simulated files count"
        yield from note_lines(
            [f"{caveat} as outcomes unless you exclude them, with --outcomes '!PATH'"]
        )
    marked = [
        (
            "protocol",
            audit.registered,
            ", ".join(audit.texts) if len(audit.texts) < 4 else count(len(audit.texts), "file"),
        ),
        ("first outcome", audit.first_outcome, audit.first_outcome_path),
    ]
    rows = [
        [paint(label, "dim"), at.commit[:10], utc(at.time), plain(what)]
        for label, at, what in marked
        if at
    ]
    if rows:
        yield ""
        yield from aligned(rows[::-1] if audit.order == "outcomes-first" else rows)
    if audit.edits:
        yield f"\n  {paint('Edits of the protocol:', 'bold')}"
        rows = [
            [
                paint(edit.timing, "dim" if edit.timing == "before-outcomes" else "yellow"),
                edit.commit[:10],
                utc(edit.time),
                amount(edit),
                KINDS[edit.kind] + (", in a merge" if edit.merge else ""),
                plain(edit.subject[:60]),
            ]
            for edit in audit.edits
        ]
        for edit, row in zip(audit.edits, aligned(rows), strict=True):
            yield row
            yield from (f"    {line}".rstrip() for line in (*change_lines(edit.files), "") if diff)
        if not diff:
            yield paint("  --diff shows the text of each.", "dim")
    tag = audit.tag
    facts = [
        ("tag", tag.name if tag else ""),
        ("said to be by", tag.tagger if tag else ""),
        ("key", tag.key if tag else ""),
        ("signature", signature_sentence(tag)),
        ("examined", f"{count(audit.commits, 'commit')}, {count(audit.outcome_files, 'outcome')}"),
        ("dates", "all author-stated; the order comes from commit ancestry"),
    ]
    yield ""
    yield from aligned([[paint(label, "dim"), plain(value)] for label, value in facts if value])
    yield from note_lines(audit.notes)
    yield ""
    yield from limit_lines(NOT_PROVED)


def candidate_lines(found: Candidates) -> Iterator[str]:
    yield "Nothing was audited. Going by names alone:"
    for title, names in (
        ("protocol files", found.protocols),
        ("tags", found.tags),
        ("outcomes", found.outcomes),
    ):
        yield f"\n{paint(f'Likely {title}', 'bold')}"
        yield from (f"  {plain(name)}" for name in names or ["(none found)"])
    yield f"\nCheck these against the paper, then run:\n  {paint(found.command, 'bold')}"
    yield from note_lines(
        f"{path} is a study file, which `prereg verify` checks in full" for path in found.studies
    )


def log_lines(log: Log) -> Iterator[str]:
    studies = {study.id: study for study in log.verification.studies}
    for entries in log.timelines:
        rows = [
            [
                utc(entry.time),
                paint(entry.time_source, "green" if entry.time_source == "witnessed" else "dim"),
                paint(entry.title, "bold") if entry.tag else plain(entry.title),
                plain(entry.tag),
                entry.fingerprint[:12],
                plain(entry.detail + (f": {entry.reason}" if entry.reason else "")),
            ]
            for entry in entries
        ]
        for entry, row in zip(entries, aligned(rows), strict=True):
            if entry.study in studies:
                yield heading(studies.pop(entry.study))
            yield row
        yield ""
    yield from map(heading, studies.values())
    yield from finding_lines(log.verification.findings)
    if any(study.findings for study in log.verification.studies):
        yield from note_lines(["there are open findings; `prereg verify` lists them"])


def diff_lines(diff: Diff) -> Iterator[str]:
    yield plain(f"{diff.old} to {diff.new}: {count(len(diff.files), 'file')} changed")
    for change in diff.files:
        yield ""
        yield from change_lines([change])


def change_lines(changes: Iterable[FileChange]) -> Iterator[str]:
    for change in changes:
        origin = f" from {change.renamed_from}" if change.renamed_from else ""
        yield f"{paint(change.path, 'bold')}: {KINDS[change.kind]}{plain(origin)}  {amount(change)}".rstrip()
        for hunk in change.hunks:
            yield paint(f"@@ line {hunk.line}", "cyan")
            for line in (line[0] + line[1:].expandtabs(4) for line in hunk.lines):
                yield (
                    plain(line)
                    if line[0] == " "
                    else paint(line, "green" if line[0] == "+" else "red")
                )
