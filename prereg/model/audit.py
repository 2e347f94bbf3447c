"""What can be said of a repository that never used this tool."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from prereg.model.changes import FileChange, Version
from prereg.model.findings import EXIT_CODES, Finding, Verdict

NOT_PROVED = (
    "that nobody saw data that was never committed, or that lies outside the outcome paths given",
    "that no other registration of this study exists",
    "that this history was not rebuilt: git lets an author choose the order and the dates of commits",
)


class Moment(NamedTuple):
    commit: str
    time: str  # author-stated; UTC, ISO 8601
    subject: str


class Edit(NamedTuple):
    commit: str
    time: str
    subject: str
    timing: str  # "before-outcomes" only if every outcome descends from it, else "after-outcomes"
    merge: bool
    in_tag: bool  # made after outcomes, but before the tag, which therefore includes it
    kind: str  # "addition" if no line was removed or altered, "rewrite" if one was, else that of its files
    added: int | None  # lines; None if they could not be counted
    removed: int | None
    files: tuple[FileChange, ...]


class AuditedTag(NamedTuple):
    name: str
    kind: str  # "lightweight", "unsigned", "ssh", "openpgp" or "x509"
    signature: str = (
        "none"  # or "invalid", "unchecked", "valid", or "trusted": by one of the auditor's signers
    )
    tagger: str = ""
    key: str = ""


class Audit(NamedTuple):
    order: str  # "protocol-first", "same-commit", "outcomes-first", "unordered", "no-outcomes" or "unknown"
    revision: str
    protocol: tuple[str, ...]  # the patterns, as given
    outcomes: tuple[str, ...]
    tag: AuditedTag | None
    commits: int
    findings: tuple[Finding, ...]
    registered: Moment | None = None
    first_outcome: Moment | None = None
    first_outcome_path: str = ""
    outcome_files: int = 0
    edits: tuple[Edit, ...] = ()
    texts: Mapping[str, Version] = {}  # the protocol as registered
    notes: tuple[str, ...] = ()

    @property
    def protocol_commit(self) -> str | None:
        return self.registered.commit if self.registered else None

    @property
    def first_outcome_commit(self) -> str | None:
        return self.first_outcome.commit if self.first_outcome else None

    @property
    def late_edits(self) -> tuple[Edit, ...]:
        return tuple(edit for edit in self.edits if edit.timing == "after-outcomes")

    @property
    def edits_after_outcomes(self) -> tuple[Edit, ...]:
        """Merges aside. One that alters the protocol by itself is among `late_edits`, and fails the audit too."""
        return tuple(edit for edit in self.late_edits if not edit.merge)

    @property
    def verdict(self) -> Verdict:
        if self.order in ("no-outcomes", "unknown"):
            return "incomplete"
        if (
            self.order != "protocol-first"
            or self.late_edits
            or any(one.verdict == "failed" for one in self.findings)
        ):
            return "failed"
        return "incomplete" if self.findings else "verified"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def __bool__(self) -> bool:
        return self.exit_code == 0


class Candidates(NamedTuple):
    """Guesses from names alone, the likeliest first."""

    protocols: tuple[str, ...]
    tags: tuple[str, ...]
    outcomes: tuple[str, ...]
    studies: tuple[str, ...]  # study files, which `verify` checks in full
    command: str
