"""The reviewer's page: one file, with no script, that loads nothing.

All text from a repository is escaped.
"""

from __future__ import annotations

import re
import shlex
import tempfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from urllib.parse import urlsplit

import jinja2

from prereg.git.diffs import compare
from prereg.model.audit import NOT_PROVED, Audit, AuditOrder
from prereg.model.errors import UsageError
from prereg.model.findings import Verdict
from prereg.model.results import StudyReport, Verification
from prereg.model.review import Dossier, LogEntry
from prereg.render import (
    assurance_text,
    audit_text,
    change_text,
    deposit,
    figures,
    filters,
    flow,
    hypotheses,
    passages,
    report_files,
    sample_text,
    statements,
    text,
)
from prereg.rules.assurance import BEYOND_PROOF
from prereg.rules.headline_data import corrections
from prereg.rules.wording import p_value, span, utc

PLACEHOLDER = "REPOSITORY"

_VERDICT_TITLES: dict[Verdict, str] = {
    "verified": "Verified",
    "deviated": "Deviated",
    "incomplete": "Incomplete",
    "failed": "Failed",
}
_MEANINGS = {
    "verified": "The record is whole, and shows no substantive amendment after outcomes existed.",
    "deviated": "The study departed from its registration, and the authors declared it.",
    "incomplete": "Some evidence is missing, so the check cannot tell either way.",
    "failed": "The record has a problem that no amendment accounts for.",
}
_ORDER_TITLES: dict[AuditOrder, str] = {
    "protocol-first": "Protocol first",
    "same-commit": "Same commit",
    "outcomes-first": "Outcomes first",
    "unordered": "Unordered",
    "no-outcomes": "No outcomes",
    "unknown": "Cannot tell",
}
_FIRST_OUTCOME_DETAILS: dict[AuditOrder, str] = {
    "same-commit": "in the same commit",
    "unordered": "on a separate branch",
}


def verification_page(
    verification: Verification,
    dossiers: Sequence[Dossier],
    source: str,
    anonymous: bool,
    later_checks: Sequence[str] = (),
) -> str:
    """Return the page for `verify`. `source` is the repository's `public_name`.

    In a deposit for blind review, `later_checks` take the place of the fingerprints.
    """
    template = environment().get_template("verify.html")
    return template.render(
        verification=verification,
        dossiers=dossiers,
        verdict_titles=_VERDICT_TITLES,
        meanings=_MEANINGS,
        source=PLACEHOLDER if anonymous else source,
        anonymous=anonymous,
        later_checks=later_checks,
        beyond_proof=BEYOND_PROOF,
    )


def _verdict_title(study: StudyReport) -> str:
    standing = statements.standing(study)
    return _VERDICT_TITLES[study.verdict] if standing == study.verdict else standing.capitalize()


def _verdict_tone(study: StudyReport) -> str:
    """Return the class that colours the verdict. Only a finished study is green."""
    return study.verdict if statements.standing(study) == study.verdict else "unfinished"


def audit_page(audit: Audit, source: str, anonymous: bool) -> str:
    """Return the page for `audit`. `source` is the repository's `public_name`."""
    template = environment().get_template("audit.html")
    return template.render(
        audit=audit,
        title=audit_title(audit),
        tone=audit_tone(audit),
        entries=_audit_timeline(audit),
        command=_audit_command(audit, PLACEHOLDER if anonymous else source),
        anonymous=anonymous,
        not_proved=NOT_PROVED,
    )


def audit_title(audit: Audit) -> str:
    """Return the few words that head an audit."""
    title = _ORDER_TITLES[audit.order]
    return f"{title}, edited later" if audit.rewrites else title


def audit_tone(audit: Audit) -> Verdict:
    """Return the verdict whose colour the page takes.

    Only outcomes that came first, or a finding that fails, make it red. A late edit makes it amber.
    """
    has_failure = any(finding.verdict == "failed" for finding in audit.findings)
    if audit.verdict == "verified" or audit.order == "outcomes-first" or has_failure:
        return audit.verdict
    return "incomplete"


def _audit_timeline(audit: Audit) -> list[LogEntry]:
    """Return the protocol's registration, its edits and the first outcome, in their order."""
    early_edits = []
    late_edits = []
    for number, edit in enumerate(audit.edits, start=1):
        entry = LogEntry(
            study="",
            kind="amendment",
            title=f"Edit {number}",
            time=edit.time,
            detail=edit.timing.replace("-", " "),
        )
        if edit.timing == "before-outcomes":
            early_edits.append(entry)
        else:
            late_edits.append(entry)

    entries = early_edits
    if audit.first_outcome:
        first_outcome = LogEntry(
            study="",
            kind="outcomes",
            title="First outcome",
            time=audit.first_outcome.time,
            detail=_FIRST_OUTCOME_DETAILS.get(audit.order, "committed"),
        )
        entries.append(first_outcome)
    entries.extend(late_edits)

    if audit.registered:
        registration = LogEntry(
            study="",
            kind="freeze",
            title="Protocol",
            time=audit.registered.time,
            detail="tagged" if audit.tag else "committed",
        )
        earlier_entries = sum(edit.in_tag for edit in audit.edits)
        if audit.order == "outcomes-first":
            earlier_entries += 1
        entries.insert(earlier_entries, registration)
    return entries


def _audit_command(audit: Audit, source: str) -> str:
    """Return the shell command that repeats the audit."""
    command = ["prereg", "audit", source, "--rev", audit.revision]
    for pattern in audit.protocol:
        command += ["--protocol", pattern]
    for pattern in audit.outcomes:
        command += ["--outcomes", pattern]
    if audit.tag:
        command += ["--tag", audit.tag.name]
        if audit.tag.signature == "trusted":
            command += ["--signers", "KEYS"]
    return shlex.join(command)


def public_name(source: str | PathLike[str]) -> str:
    """Return the page's name for the repository, with no local path and no credentials."""
    if Path(source).is_file():
        return Path(source).name
    if not isinstance(source, str) or not re.match(r"(https?|git)://", source):
        return PLACEHOLDER
    url = urlsplit(source)
    host = url.netloc.rpartition("@")[2]
    return f"{url.scheme}://{host}{url.path}"


def save(page: str, file: Path) -> None:
    """Write the page whole or not at all, never through a link or over a file of another kind."""
    if file.exists() and not _may_replace(file):
        raise UsageError(
            f"{file} exists, and is not a page", "give --html a name that ends in .html"
        )
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".prereg-", dir=file.parent) as folder:
        draft = Path(folder, "page")
        draft.write_bytes(page.encode())
        draft.replace(file)


def _may_replace(file: Path) -> bool:
    """Return True if the path is a file that is named like a page, or is empty."""
    if not file.is_file():
        return False
    return file.suffix.lower() in (".html", ".htm") or file.stat().st_size == 0


def environment() -> jinja2.Environment:
    """Return the templates, with the filters and the functions that they use."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("prereg.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=filters.visible,
    )
    templates.filters.update(
        address=filters.address,
        clauses=filters.clauses,
        phrases=filters.phrases,
        number=filters.number,
        keys_as_code=filters.keys_as_code,
        markdown=filters.markdown,
        marked=filters.marked,
        command_line=shlex.join,
        utc=utc,
        p_value=p_value,
        span=span,
    )
    templates.globals.update(
        assurance_text=assurance_text,
        audit_text=audit_text,
        change_text=change_text,
        compare=compare,
        corrections=corrections,
        deposit=deposit,
        figures=figures,
        flow=flow,
        hypotheses=hypotheses,
        passages=passages,
        report_files=report_files,
        text=text,
        sample_text=sample_text,
        statements=statements,
        verdict_title=_verdict_title,
        verdict_tone=_verdict_tone,
    )
    return templates
