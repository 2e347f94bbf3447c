"""Which paths the auditor calls the protocol, and which the outcomes."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from prereg.audits import names
from prereg.model.errors import UsageError
from prereg.model.patterns import Patterns, resolve
from prereg.model.study_file import may_be_outcome

LIST_CANDIDATES = "`prereg audit` with no options finds the studies"


class Roles(NamedTuple):
    """The patterns given with --protocol and with --outcomes."""

    protocol: Patterns
    outcomes: Patterns
    holds_own_results: bool  # The same pattern was given for both.

    def is_outcome(self, path: str) -> bool:
        """Return True if the path is an outcome. Litter such as .gitkeep or .DS_Store is none."""
        if not self.outcomes.matches(path) or not may_be_outcome(path) or names.is_litter(path):
            return False
        if self.holds_own_results and self.protocol.matches(path):
            return False
        return not self.is_passed_over(path)

    def is_passed_over(self, path: str) -> bool:
        """Return True for a README, a script or a manuscript that only lies in an outcome folder.

        "results/" passes over results/run.py, while "results/*.py" asks for it.
        """
        if not self.outcomes.matches(path) or not names.is_companion(path):
            return False
        ending = names.suffix_of(path) or names.stem_of(path)
        asked = [text for text in self.outcomes.written if not text.startswith("!")]
        return not any(text.lower().endswith(ending) for text in asked)

    def with_protocol_at(self, paths: Collection[str]) -> Roles:
        """Return the roles with further paths, from the root, for the protocol."""
        folder = self.protocol.folder
        written = [*self.protocol.written, *(as_pattern(path, folder) for path in sorted(paths))]
        return self._replace(protocol=Patterns(written, folder))

    def watch(self, path: str, is_folder: bool) -> bool:
        """Return True if the path has a role, or is a folder in which some path could have one."""
        if self.protocol.matches(path) or self.outcomes.matches(path):
            return True
        return is_folder and (self.protocol.may_hold(path) or self.outcomes.may_hold(path))

    def may_lie_behind(self, link: str) -> bool:
        """Return True if the protocol or an outcome could lie behind a link at this path."""
        return self.protocol.passes_through(link) or self.outcomes.passes_through(link)


def as_path(path: str, folder: str) -> str:
    """Return a path from the root as one from a folder. A final slash stays."""
    relative = posixpath.relpath(f"/{path}", f"/{folder}")
    return f"{relative}/" if path.endswith("/") else relative


def as_pattern(path: str, folder: str) -> str:
    """Return a pattern that fits just this path from a folder, and can stand on a command line."""
    escaped = re.sub(r"[*?\[]", r"[\g<0>]", as_path(path, folder))
    escaped = re.sub(r"[\\\x00-\x1f]", "?", escaped)
    if re.match(r"[!~:-]|[A-Za-z]:/", escaped):
        return f"./{escaped}"
    return escaped


def parse_roles(protocol: Sequence[str], outcomes: Sequence[str], folder: str) -> Roles:
    """Return the roles that these patterns, written relative to a folder, give to paths."""
    return Roles(
        protocol=_parse_patterns("--protocol", protocol, folder, ignore_case=False),
        outcomes=_parse_patterns("--outcomes", outcomes, folder, ignore_case=True),
        holds_own_results=any(text in outcomes for text in protocol if not text.startswith("!")),
    )


def require_both_roles(roles: Roles) -> None:
    """Raise UsageError unless each option has a path to include."""
    for option, patterns in (("--protocol", roles.protocol), ("--outcomes", roles.outcomes)):
        if not patterns:
            raise UsageError(f"the audit needs {option} with a path to include", LIST_CANDIDATES)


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
    return Patterns(written, folder, ignore_case=ignore_case)
