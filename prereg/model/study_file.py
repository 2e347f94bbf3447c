"""The study file, and the role that it gives each path."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from prereg.model.blinding import Blinding
from prereg.model.errors import StudyFileError
from prereg.model.patterns import Patterns

SUFFIX = ".prereg.toml"
LEDGER = ".prereg"
_NEVER_OUTCOMES = ("/.gitkeep", "/.gitignore", "/.gitattributes")


class StudyFile(NamedTuple):
    id: str
    path: str  # like every path below, from the repository root
    folder: str
    text: str
    title: str
    protocol: Patterns
    inputs: Patterns
    outcomes: Patterns
    external: Patterns
    environment: Patterns
    report: str
    witnesses: tuple[str, ...]
    signers: tuple[str, ...]
    follows: str
    command: tuple[str, ...]
    plan: Mapping[str, Any] | None
    blinding: Blinding | None

    @property
    def has_analysis(self) -> bool:
        """Return True if the study registers a command or a plan."""
        return bool(self.command or self.plan)

    def is_frozen(self, path: str) -> bool:
        return path == self.path or (
            (self.protocol.matches(path) or self.inputs.matches(path)) and not in_ledger(path)
        )

    def is_outcome(self, path: str) -> bool:
        return (self.outcomes.matches(path) or self.external.matches(path)) and may_be_outcome(path)

    def is_external(self, path: str) -> bool:
        return self.external.matches(path) and may_be_outcome(path)

    def is_report(self, path: str) -> bool:
        return path.startswith(self.report + "/")

    def may_hold(self, folder: str) -> bool:
        """Whether a frozen file, an outcome or a report could lie inside this folder."""
        return (
            any(f"{path}/".startswith(folder + "/") for path in (self.path, self.report))
            or self.is_report(folder)
            or any(
                role.may_hold(folder)
                for role in (self.protocol, self.inputs, self.outcomes, self.external)
            )
        )

    def concerns(self, path: str, is_folder: bool) -> bool:
        """Whether an audit must watch this path. A link counts as a folder."""
        return (
            self.is_outcome(path)
            or self.is_frozen(path)
            or self.is_report(path)
            or (is_folder and self.may_hold(path))
        )

    def hides_outcomes(self, link: str) -> bool:
        return self.outcomes.passes_through(link) or self.external.passes_through(link)

    def hides_files(self, link: str) -> bool:
        """Whether a link or submodule here stands in for a frozen file or a report."""
        return (
            any(f"{path}/".startswith(link + "/") for path in (self.path, self.report))
            or self.is_report(link)
            or self.protocol.passes_through(link)
            or self.inputs.passes_through(link)
        )

    def roles(self, path: str) -> list[str]:
        """The keys that claim this path. More than one is a mistake in the study file."""
        claims = {
            "protocol": path == self.path or self.protocol.matches(path),
            "inputs": self.inputs.matches(path),
            "external" if self.is_external(path) else "outcomes": self.is_outcome(path),
            "environment": self.environment.matches(path),
            "report": self.is_report(path),
        }
        return [key for key, claimed in claims.items() if claimed and not in_ledger(path)]

    def refuse_two_roles(self, path: str) -> None:
        roles = self.roles(path)
        if len(roles) > 1:
            raise StudyFileError(
                f"{self.path}: {path} is matched by both `{roles[0]}` and `{roles[1]}`",
                'a path has one role: narrow one of the two, or exclude the path with a "!" pattern',
            )


def in_ledger(path: str) -> bool:
    return path.startswith(LEDGER + "/")


def may_be_outcome(path: str) -> bool:
    return not in_ledger(path) and not f"/{path}".endswith(_NEVER_OUTCOMES)


def is_study_id(text: str) -> bool:
    """Ids become part of tag, file and folder names, so they keep to what is safe in all three."""
    return (
        re.fullmatch(r"[^\W_][\w.+-]{0,99}", text) is not None
        and ".." not in text
        and not text.endswith(".")
    )


def study_id_of(path: str) -> str:
    """The id in a study file's name, or "" for any other path."""
    return (
        path.rpartition("/")[2].removesuffix(SUFFIX)
        if path.endswith(SUFFIX) and not in_ledger(path)
        else ""
    )
