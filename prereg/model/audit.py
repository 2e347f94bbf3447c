"""What can be said of a repository that never used this tool."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import Literal, NamedTuple

from prereg.model.changes import FileChange, Version
from prereg.model.findings import EXIT_CODES, Finding, Verdict

NOT_PROVED = (
    "that nobody saw data that was never committed, or that lies outside the outcome paths given",
    "that no other registration of this study exists",
    "that this history was not rebuilt: "
    "git lets an author choose the order and the dates of commits",
)

AuditOrder = Literal[
    "protocol-first",
    "same-commit",
    "outcomes-first",
    "unordered",  # An outcome was committed on a branch that did not have the protocol.
    "no-outcomes",
    "unknown",  # Part of the history is not in this copy, or the outcomes are a guess.
]

# An edit is before the outcomes only if every outcome strictly descends from it.
EditTiming = Literal["before-outcomes", "after-outcomes"]

# The gravest comes first. A commit has the gravest kind among its files.
EditKind = Literal[
    "rewrite",  # A line was altered or removed, or a file was removed.
    "not-compared",
    "addition",  # Lines or files were only added.
    "renamed",
    "line-endings",
    "restored",  # It undoes the edit before it byte for byte, or is the one undone.
]
SAME_TEXT: tuple[EditKind, ...] = ("renamed", "line-endings", "restored")

TagKind = Literal["lightweight", "unsigned", "ssh", "openpgp", "x509"]

SignatureState = Literal[
    "none",
    "invalid",
    "unchecked",
    "valid",  # It is sound, but the auditor did not list its key.
    "trusted",  # It was made by one of the auditor's signers.
]


class Moment(NamedTuple):
    """A commit, as a reader is shown it."""

    commit: str
    time: str  # author-stated; UTC, ISO 8601
    subject: str


class Edit(NamedTuple):
    """A commit that changes the protocol after its registration, or after outcomes."""

    commit: str
    time: str
    subject: str
    timing: EditTiming
    merge: bool
    in_tag: bool  # made after outcomes, but before the tag, which therefore includes it
    kind: EditKind
    added: int | None  # lines; None if they could not be counted
    removed: int | None
    files: tuple[FileChange, ...]


class AuditedTag(NamedTuple):
    """The tag that the auditor named as the registration."""

    name: str
    kind: TagKind
    signature: SignatureState = "none"
    tagger: str = ""
    key: str = ""


class Audit(NamedTuple):
    """The order of a repository's protocol and outcomes, and the protocol's later edits."""

    order: AuditOrder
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
        """Return the commit that registers the protocol, or None if this copy cannot show it."""
        return self.registered.commit if self.registered else None

    @property
    def first_outcome_commit(self) -> str | None:
        """Return the commit of the outcome that decides the order, or None if there is none."""
        return self.first_outcome.commit if self.first_outcome else None

    @property
    def late_edits(self) -> tuple[Edit, ...]:
        """Return the edits that cannot be shown to come before every outcome."""
        return tuple(edit for edit in self.edits if edit.timing == "after-outcomes")

    @property
    def rewrites(self) -> tuple[Edit, ...]:
        """Return the late edits that leave the protocol with another text."""
        return tuple(edit for edit in self.late_edits if edit.kind not in SAME_TEXT)

    @property
    def edits_after_outcomes(self) -> tuple[Edit, ...]:
        """Return the late edits that are not merges.

        A merge that alters the protocol by itself is among `late_edits`, and fails the audit too.
        """
        return tuple(edit for edit in self.late_edits if not edit.merge)

    @property
    def verdict(self) -> Verdict:
        """Return "verified" only if the protocol came first and then stayed as it was."""
        if self.order in ("no-outcomes", "unknown"):
            return "incomplete"
        if self.order != "protocol-first" or self.rewrites:
            return "failed"
        if any(finding.verdict == "failed" for finding in self.findings):
            return "failed"
        return "incomplete" if self.findings else "verified"

    @property
    def exit_code(self) -> int:
        """Return the exit code of `prereg audit`."""
        return EXIT_CODES[self.verdict]

    def __bool__(self) -> bool:
        """Return True if `prereg audit` would succeed."""
        return self.exit_code == 0


class Candidates(NamedTuple):
    """Likely paths and tags, with the command for the first study."""

    protocols: tuple[str, ...]
    tags: tuple[str, ...]
    outcomes: tuple[str, ...]
    studies: tuple[str, ...]  # study files, which `verify` checks in full
    command: str


class FoundStudy(NamedTuple):
    """A protocol that `audit` found by itself, with the outcomes that it took for its own."""

    protocol: str
    protocol_pattern: str  # the same, as --protocol takes it
    outcomes: tuple[str, ...]  # patterns
    earlier_paths: tuple[str, ...]  # of the protocol, the latest first
    deleted: bool
    tag: str  # that could stand for the registration, or ""
    reason: str  # why these are its outcomes; "" for a guess
    doubt: str  # why the order, or else the weight of an edit, is not known
    audit: Audit | None  # None for a guess
    command: str = ""  # audits this study alone
    drafts: tuple[str, ...] = ()  # protocols in its folder that were deleted before any outcome

    @property
    def order(self) -> AuditOrder:
        """Return the order, which is "unknown" where the pairing is a guess."""
        return "unknown" if self.audit is None else self.audit.order

    @property
    def verdict(self) -> Verdict:
        """Return the audit's verdict. A doubt neither passes nor fails."""
        return "incomplete" if self.audit is None or self.doubt else self.audit.verdict


class UnmergedProtocol(NamedTuple):
    """A protocol that is only on a branch which the audited revision has not merged."""

    protocol: str
    branch: str  # the full name of its ref
    command: str = ""  # audits that branch


class Discovery(NamedTuple):
    """Every study that `audit` found in a repository."""

    found: tuple[FoundStudy, ...]
    revision: str
    commits: int
    candidates: Candidates
    unmerged: tuple[UnmergedProtocol, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """Return the worst verdict of any study. What was not audited never passes."""
        verdicts = {study.verdict for study in self.found}
        if "failed" in verdicts:
            return "failed"
        if verdicts == {"verified"} and not self.candidates.studies:
            return "verified"
        return "incomplete"

    @property
    def exit_code(self) -> int:
        """Return the exit code of `prereg audit`."""
        return EXIT_CODES[self.verdict]

    def __bool__(self) -> bool:
        """Return True if `prereg audit` would succeed."""
        return self.exit_code == 0


def audit_command(study: FoundStudy | None, source: str, rev: str) -> str:
    """Return the shell command that audits one study. Capitals stand for what was not found."""
    command = ["prereg", "audit", *source_arguments(source, rev)]
    command += ["--protocol", study.protocol_pattern if study else "FILE"]
    for pattern in (study and study.outcomes) or ["FOLDER"]:
        command += ["--outcomes", pattern]
    if study and study.tag:
        command += ["--tag", study.tag]
    return shlex.join(command)


def source_arguments(source: str, rev: str) -> list[str]:
    """Return the arguments that name a repository and a revision, without the defaults."""
    arguments = [] if source == "." else [source]
    return arguments if rev == "HEAD" else [*arguments, "--rev", rev]
