"""Which paths the auditor calls the protocol, and which the outcomes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from prereg.model.errors import UsageError
from prereg.model.patterns import Patterns, resolve
from prereg.model.study_file import may_be_outcome

LIST_CANDIDATES = "`prereg audit` with no options lists likely ones"


class Roles(NamedTuple):
    """The patterns given with --protocol and with --outcomes."""

    protocol: Patterns
    outcomes: Patterns

    def is_outcome(self, path: str) -> bool:
        """Return True if the path is an outcome. A placeholder such as .gitkeep is none."""
        return self.outcomes.matches(path) and may_be_outcome(path)

    def watch(self, path: str, is_folder: bool) -> bool:
        """Return True if the path has a role, or is a folder in which some path could have one."""
        if self.protocol.matches(path) or self.outcomes.matches(path):
            return True
        return is_folder and (self.protocol.may_hold(path) or self.outcomes.may_hold(path))

    def may_lie_behind(self, link: str) -> bool:
        """Return True if the protocol or an outcome could lie behind a link at this path."""
        return self.protocol.passes_through(link) or self.outcomes.passes_through(link)


def parse_roles(protocol: Sequence[str], outcomes: Sequence[str], folder: str) -> Roles:
    """Return the roles that these patterns, written relative to a folder, give to paths."""
    return Roles(
        protocol=_parse_patterns("--protocol", protocol, folder, ignore_case=False),
        outcomes=_parse_patterns("--outcomes", outcomes, folder, ignore_case=True),
    )


def require_roles_fit(roles: Roles, paths: Collection[str]) -> None:
    """Raise UsageError if one of the paths has both roles, or a protocol pattern fits none.

    A mistyped path must not pass for one that nobody edited.
    """
    for path in sorted(paths):
        if roles.protocol.matches(path) and roles.is_outcome(path):
            hint = "exclude it from one, with a '!PATH' pattern"
            raise UsageError(f"{path} is both protocol and outcome", hint)
    unmatched = _unmatched(roles.protocol, paths)
    if unmatched:
        message = f"--protocol {unmatched[0]} matches no file in this history"
        raise UsageError(message, LIST_CANDIDATES)


def notes_on_unmatched_outcomes(roles: Roles, paths: Collection[str]) -> list[str]:
    """Return a note for each outcome pattern that fits none of the paths."""
    possible = [path for path in paths if may_be_outcome(path)]
    unmatched = _unmatched(roles.outcomes, possible)
    return [f"--outcomes {pattern} matches no file in this history" for pattern in unmatched]


def _unmatched(patterns: Patterns, paths: Collection[str]) -> list[str]:
    """Return, as they were written, the patterns that fit none of the paths."""
    unmatched = []
    for pattern in patterns.each():
        if not any(pattern.matches(path) for path in paths):
            unmatched.append(pattern.written[0])
    return unmatched


def _parse_patterns(
    option: str, written: Sequence[str], folder: str, *, ignore_case: bool
) -> Patterns:
    for text in written:
        try:
            resolve(folder, text.removeprefix("!"))
        except ValueError as error:
            # The advice that follows the cause is meant for a study file.
            cause, _, _ = str(error).partition("; write it")
            hint = "give it relative to the repository's folder"
            raise UsageError(f"{option} {text!r} {cause}", hint) from None
    patterns = Patterns(written, folder, ignore_case=ignore_case)
    if not patterns:
        raise UsageError(f"the audit needs {option} with a path to include", LIST_CANDIDATES)
    return patterns
