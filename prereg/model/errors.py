"""Every way a command can stop. Each error names its cause, the next step and its exit code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prereg.model.findings import Finding

__all__ = [
    "AnalysisFailed",
    "CannotTell",
    "PreregError",
    "Refused",
    "SetupError",
    "StudyFileError",
    "TableError",
    "UsageError",
    "VaultError",
]


class PreregError(Exception):
    """The base of all errors: a cause, the next step, and the findings behind it, if any."""

    exit_code = 1
    label = "error"
    code = "error"

    def __init__(
        self, message: str, hint: str = "", *, code: str = "", findings: Sequence[Finding] = ()
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code or self.code
        self.findings = tuple(findings)

    def __str__(self) -> str:
        return f"{self.message}\n  hint: {self.hint}" if self.hint else self.message


class Refused(PreregError):
    """The study is not in a state that allows this step."""

    label = "refused"
    code = "refused"


class TableError(Refused):
    """A table cannot be read, or breaks what was registered about it."""

    code = "table-invalid"


class Unavailable(Refused):
    """Something that the study binds is not on this machine."""

    code = "data-unavailable"


class AnalysisFailed(PreregError):
    """The study's own command did not finish."""

    code = "analysis-failed"


class VaultError(PreregError):
    """The mapping cannot be opened with what this machine holds."""

    code = "vault-unreadable"


class CannotTell(PreregError):
    """This machine could not finish checking a study, which says nothing about the study."""

    exit_code = 3
    label = "cannot tell"
    code = "cannot-tell"


class UsageError(PreregError):
    """The command was asked for something that makes no sense."""

    exit_code = 2
    code = "usage"


class StudyFileError(UsageError):
    """The study file is malformed."""

    code = "study-file-invalid"


class SetupError(UsageError):
    """Git, a key or a folder is not as the command needs it."""

    code = "environment"
