"""An audit, in sentences that the terminal and the page share, and as lines and JSON fields."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from prereg.model.audit import (
    NOT_PROVED,
    Audit,
    AuditedTag,
    AuditOrder,
    Edit,
    Moment,
    TagKind,
)
from prereg.render.change_text import KINDS, amount, change_lines
from prereg.render.terminal import (
    VERDICT_COLOURS,
    aligned,
    fact_lines,
    finding_lines,
    note_lines,
    paint,
    plain,
)
from prereg.render.text import count
from prereg.rules.wording import listed, utc

_ORDERS: dict[AuditOrder, str] = {
    "protocol-first": "The protocol was committed before any outcome",
    "same-commit": (
        "The protocol and the first outcomes came in one commit, so neither is shown to be first"
    ),
    "outcomes-first": "Outcomes were committed before the protocol",
    "unordered": (
        "The protocol and some outcomes were committed on separate branches, "
        "so neither is shown to be first"
    ),
    "no-outcomes": (
        "No outcome was ever committed at the paths given, so there is no order to judge"
    ),
    "unknown": "This copy lacks part of the history, so it cannot show the order",
}
_TAGGED_ORDERS: dict[AuditOrder, str] = {
    **_ORDERS,
    "protocol-first": "The protocol was tagged before any outcome",
    "outcomes-first": "Outcomes were committed before the protocol was tagged",
}
_SCHEMES: dict[TagKind, str] = {"ssh": "SSH", "openpgp": "OpenPGP", "x509": "X.509"}
_FAILURE_CAVEAT = (
    "this describes the commits at the paths given, not anyone's honesty; "
    "pilot or simulated files count as outcomes unless you exclude them, with --outcomes '!PATH'"
)
_MOST_FILES_NAMED = 3


def audit_sentence(audit: Audit) -> str:
    """Return what the audit found about the order, and about later edits of the protocol."""
    orders = _TAGGED_ORDERS if audit.tag else _ORDERS
    order = orders[audit.order]
    protocol_first = audit.order == "protocol-first"
    if audit.rewrites:
        sentence = f"{order}. {_late_edits_sentence(audit)}"
    elif audit.late_edits:
        kinds = listed(list(dict.fromkeys(KINDS[edit.kind] for edit in audit.late_edits)))
        sentence = f"{order}. Its text is the same as when outcomes first existed ({kinds})."
    elif protocol_first:
        sentence = f"{order}, and was not edited once outcomes existed."
    else:
        sentence = f"{order}."
    if protocol_first and audit.findings:
        sentence += " But see the findings."
    return sentence


def _late_edits_sentence(audit: Audit) -> str:
    late_edits = audit.rewrites
    tally = Counter(KINDS[edit.kind] for edit in late_edits)
    if len(tally) == 1:
        kinds = KINDS[late_edits[0].kind]
    else:
        kinds = ", ".join(f"{kind}: {number}" for kind, number in tally.items())
    times = count(len(late_edits), "time")
    sentence = f"It was edited {times} after outcomes existed ({kinds})"
    before_tag = sum(edit.in_tag for edit in late_edits)
    if audit.tag and before_tag:
        sentence += f", {before_tag} of them before the tag"
    return sentence + "."


def signature_sentence(tag: AuditedTag | None) -> str:
    """Return what the tag establishes, and what it does not."""
    if tag is None:
        return (
            "No tag was given, so the first commit in which the protocol has content "
            "stands for its registration."
        )
    if tag.signature == "none":
        return (
            f"The tag is {tag.kind}: it does not show who made it or when, "
            "and it can be moved without a trace."
        )
    scheme = _SCHEMES[tag.kind]
    if tag.signature == "invalid":
        return (
            f"The tag's {scheme} signature does not hold for this tag, so it establishes nothing."
        )
    if tag.signature == "unchecked":
        sentence = (
            f"The tag carries an {scheme} signature that was not checked against its key, "
            "so it establishes nothing here."
        )
        if tag.kind == "openpgp":
            sentence += " Give the authors' public key with --signers."
        return sentence
    when = "when: the signer chooses the date, and can sign again later"
    if tag.signature == "trusted":
        return (
            f"The {scheme} signature shows that the holder of a key that you listed "
            f"vouched for this commit and its history. It does not show {when}."
        )
    return (
        f"The {scheme} signature shows that the holder of one key "
        "vouched for this commit and its history. "
        f"It does not show whose key that is (check with --signers), or {when}."
    )


def audit_fields(audit: Audit, *, diff: bool) -> dict[str, object]:
    """Return the fields of the audit's JSON. They hold the text of edits only with `diff`."""
    if not diff:
        audit = audit._replace(edits=tuple(map(_without_text, audit.edits)))
    fields = {
        "protocol_commit": audit.protocol_commit,
        "first_outcome_commit": audit.first_outcome_commit,
        "edits_after_outcomes": audit.edits_after_outcomes,
        **audit._asdict(),
        "signature": signature_sentence(audit.tag),
        "not_proved": NOT_PROVED,
    }
    del fields["texts"]
    return fields


def _without_text(edit: Edit) -> Edit:
    files = tuple(change._replace(hunks=()) for change in edit.files)
    return edit._replace(files=files)


def audit_lines(audit: Audit, *, diff: bool) -> Iterator[str]:
    """Yield all that `audit` prints. With `diff`, that includes the text of each edit."""
    yield f"{paint(audit.order, VERDICT_COLOURS[audit.verdict])}: {audit_sentence(audit)}"
    yield from finding_lines(audit.findings)
    if audit.verdict == "failed":
        yield from note_lines([_FAILURE_CAVEAT])
    yield from moment_lines(audit)
    yield from edit_lines(audit, diff=diff)
    yield ""
    yield from fact_lines(_audit_facts(audit))
    yield from note_lines(audit.notes)
    yield from limit_lines()


def limit_lines() -> Iterator[str]:
    """Yield what no audit proves."""
    yield ""
    yield paint("Not proved:", "dim")
    for limit in NOT_PROVED:
        yield paint(f"  - {limit}", "dim")


def moment_lines(audit: Audit) -> Iterator[str]:
    """Yield the commits of the protocol and of the first outcome, the earlier one first."""
    rows = []
    if audit.registered:
        files = ", ".join(audit.texts)
        if len(audit.texts) > _MOST_FILES_NAMED:
            files = count(len(audit.texts), "file")
        rows.append(_moment_row("protocol", audit.registered, files))
    if audit.first_outcome:
        rows.append(_moment_row("first outcome", audit.first_outcome, audit.first_outcome_path))
    if audit.order == "outcomes-first":
        rows.reverse()
    if rows:
        yield ""
        yield from aligned(rows)


def _moment_row(label: str, moment: Moment, files: str) -> list[str]:
    return [paint(label, "dim"), moment.commit[:10], utc(moment.time), plain(files)]


def edit_lines(audit: Audit, *, diff: bool) -> Iterator[str]:
    if not audit.edits:
        return
    yield ""
    yield f"  {paint('Edits of the protocol:', 'bold')}"
    lines = aligned([_edit_row(edit) for edit in audit.edits])
    if not diff:
        yield from lines
        yield paint("  --diff shows the text of each.", "dim")
        return
    for edit, line in zip(audit.edits, lines, strict=True):
        yield line
        for change in edit.files:
            for change_line in change_lines(change):
                yield f"    {change_line}".rstrip()
        yield ""


def _edit_row(edit: Edit) -> list[str]:
    timing = paint(edit.timing, "dim" if edit.timing == "before-outcomes" else "yellow")
    kind = KINDS[edit.kind]
    old_names = [change.renamed_from for change in edit.files if change.renamed_from]
    if old_names:
        if edit.kind != "renamed":
            kind += ", renamed"
        kind += f" from {plain(listed(old_names, _MOST_FILES_NAMED))}"
    if edit.merge:
        kind += ", in a merge"
    return [timing, edit.commit[:10], utc(edit.time), amount(edit), kind, plain(edit.subject[:60])]


def _audit_facts(audit: Audit) -> Iterator[tuple[str, str]]:
    """Yield the label and the value of each fact that ends an audit."""
    if audit.tag:
        yield "tag", audit.tag.name
        yield "said to be by", audit.tag.tagger
        yield "key", audit.tag.key
    yield "signature", signature_sentence(audit.tag)
    yield "examined", f"{count(audit.commits, 'commit')}, {count(audit.outcome_files, 'outcome')}"
    yield "dates", "all author-stated; the order comes from commit ancestry"
