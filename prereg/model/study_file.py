"""The study file, and the role that it gives each path."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from prereg.model.blinding import Blinding
from prereg.model.collection import Allocation, Collection
from prereg.model.errors import StudyFileError
from prereg.model.history import Files
from prereg.model.litter import is_litter
from prereg.model.patterns import Patterns
from prereg.model.schedule import Schedule

SUFFIX = ".prereg.toml"
LEDGER = ".prereg"
_NEVER_OUTCOMES = ("/.gitkeep", "/.gitignore", "/.gitattributes")
_DVC_FILES = (".dvc", "/dvc.lock")
_FIRST_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")
READ_ONLY_SUFFIXES = (".eval", ".sav", ".zsav", ".dta", ".rds", ".rdata", ".rda")
TABLE_SUFFIXES = _FIRST_SUFFIXES + READ_ONLY_SUFFIXES
OTHER_NAMES_OF_TABLES = (".txt", ".tab", ".dat", ".data", ".bak", ".old", ".orig")
_STUDY_ID = re.compile(r"[^\W_][\w.+-]{0,99}")

Role = Literal["protocol", "inputs", "outcomes", "external", "environment", "report"]


class StudyFile(NamedTuple):
    """One version of a study file. Its paths and arguments are from the repository root."""

    id: str
    path: str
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
    env: tuple[str, ...]  # the further environment variables that the command may see
    plan: Mapping[str, Any] | None  # the [plan] table, which `prereg.plan` parses
    blinding: Blinding | None
    collection: Collection | None
    allocation: Allocation | None
    byproducts: Patterns
    expects_corrections: bool
    public_columns: tuple[str, ...]  # those that may enter git although they identify people
    key: tuple[str, ...]  # the columns that identify a row: `key`, or else the plan's
    plan_files: Patterns  # the plan's `files`
    declared_columns: tuple[str, ...]  # all of the plan's `columns`
    plan_columns: tuple[str, ...]  # those that every table of the plan must have
    schedule: Schedule | None  # the plan's sample size and interim looks
    keys: Mapping[str, Any]  # the whole file as TOML gives it, to compare with another version
    reads_first_formats: bool = False  # its record's plan has the convention of that name
    registry: str = ""  # the study's entry in a public registry, as its authors cite it

    @property
    def outcome_patterns(self) -> tuple[Patterns, ...]:
        """Return the patterns of all that must not exist before the freeze."""
        return (self.outcomes, self.external, self.byproducts)

    @property
    def has_analysis(self) -> bool:
        """Return True if the study registers a command or a plan."""
        return bool(self.command or self.plan)

    @property
    def prepare(self) -> tuple[str, ...]:
        """Return the command that turns the outcomes into the plan's tables, if there is one."""
        words = self.plan.get("prepare") if self.plan else None
        return tuple(map(str, words)) if isinstance(words, list) else ()

    @property
    def runs_code(self) -> bool:
        """Return True if the analysis runs a command of the study's own."""
        return any(self.commands)

    @property
    def plan_reads_outcomes(self) -> bool:
        """Return True if a plan takes its rows from the outcomes themselves."""
        return self.plan is not None and "design" in self.plan and not self.prepare

    @property
    def retries(self) -> bool:
        """Return True if the plan reads the outcomes, and the first attempt to succeed counts."""
        rerun = self.plan.get("rerun") if self.plan else None
        return self.plan_reads_outcomes and isinstance(rerun, dict) and "attempts" in rerun

    @property
    def records_runs(self) -> bool:
        """Return True if every outcome must come from a run on record."""
        return self.collection is not None and self.collection.records_runs

    @property
    def commands(self) -> tuple[tuple[str, ...], ...]:
        """Return `prepare` and the analysis command, either of which may be empty."""
        return (self.prepare, self.command)

    @property
    def has_only_a_plan(self) -> bool:
        """Return True if no script takes part, so that it is known what the analysis reads."""
        return bool(self.plan) and not self.runs_code

    @property
    def as_registered_folder(self) -> str:
        """Return the folder, with a final slash, for the output of a command since amended."""
        return f"{self.report}/final/as-registered/"

    def is_frozen(self, path: str) -> bool:
        """Return True if a freeze binds this path: the study file, a protocol or an input."""
        if path == self.path:
            return True
        is_listed = self.protocol.matches(path) or self.inputs.matches(path)
        return is_listed and not in_ledger(path)

    def is_outcome(self, path: str) -> bool:
        """Return True for an outcome, whether it is in git, is outside, or is a byproduct."""
        if self.outcomes.matches(path) or self.byproducts.matches(path):
            return may_be_outcome(path)
        return (
            self.external.matches(path) and not self.inputs.matches(path) and may_be_outcome(path)
        )

    def is_data(self, path: str) -> bool:
        """Return True for an outcome that the analysis is given, which is any but a byproduct."""
        return self.is_outcome(path) and not self.byproducts.matches(path)

    def analysis_inputs(self, files: Files) -> Files:
        """Return those of the files that an analysis may read: the frozen ones and the data."""
        inputs = {}
        for path, entry in files.items():
            if self.is_frozen(path) or self.is_data(path):
                inputs[path] = entry
        return inputs

    def may_change(self, path: str) -> bool:
        """Return True for a byproduct, unread litter, or DVC's record of an external outcome."""
        if self.byproducts.matches(path) or f"/{path}".endswith("/dvc.lock"):
            return True
        if is_unread_litter(path):
            return True
        if not path.endswith(".dvc"):
            return False
        tracked = path.removesuffix(".dvc")
        may_be_folder = "." not in tracked.rpartition("/")[2]
        if may_be_folder and self.external.may_hold(tracked):
            return True
        return self.external.passes_through(tracked) or self.is_external(f"{tracked}/*")

    def is_table(self, path: str) -> bool:
        """Return True if the study's rows are counted in files of this format.

        Only a plan takes rows from Inspect, SPSS, Stata and R, unless an earlier release froze it.
        """
        reads_all = self.plan_reads_outcomes and not self.reads_first_formats
        return path.lower().endswith(TABLE_SUFFIXES if reads_all else _FIRST_SUFFIXES)

    def plan_reads(self, path: str) -> bool:
        """Return True if the plan takes rows from this path: an outcome, or a named input."""
        if not self.plan_reads_outcomes or not self.is_table(path):
            return False
        if self.plan_files:
            is_declared = self.is_data(path) or self.inputs.matches(path)
            return is_declared and self.plan_files.matches(path)
        return self.is_data(path) and not self.plan_files.excludes(path)

    def analyses(self, path: str) -> bool:
        """Return True if the results may depend on this outcome. A script may read any."""
        if not self.is_data(path) or self.may_change(path):
            return False
        return self.plan_reads(path) if self.has_only_a_plan else True

    def is_external(self, path: str) -> bool:
        """Return True for an outcome or an input of which git holds only the digest."""
        if f"/{path}".endswith(_DVC_FILES):  # DVC needs these in git, wherever they lie.
            return False
        return self.external.matches(path) and may_be_outcome(path)

    def is_external_input(self, path: str) -> bool:
        """Return True for an input that is frozen by its digest alone."""
        return self.is_external(path) and self.inputs.matches(path)

    def is_report(self, path: str) -> bool:
        """Return True if this path lies inside the report folder."""
        return path.startswith(self.report + "/")

    def is_plan_report(self, path: str) -> bool:
        """Return True for the report.json or report.md that the plan writes."""
        name = path.rpartition("/")[2]
        return bool(self.plan) and self.is_report(path) and name in ("report.json", "report.md")

    def may_hold(self, folder: str) -> bool:
        """Return True if a file with any role could lie inside this folder."""
        return (
            self._leads_to_own_files(folder)
            or self.protocol.may_hold(folder)
            or self.inputs.may_hold(folder)
            or self.environment.may_hold(folder)
            or any(patterns.may_hold(folder) for patterns in self.outcome_patterns)
        )

    def concerns(self, path: str, is_folder: bool) -> bool:
        """Return True if an audit must watch this path. A link counts as a folder."""
        if self.is_outcome(path) or self.is_frozen(path) or self.is_report(path):
            return True
        return self.environment.matches(path) or (is_folder and self.may_hold(path))

    def hides_outcomes(self, link: str) -> bool:
        """Return True if a link or submodule at this path stands in for outcomes."""
        return any(patterns.passes_through(link) for patterns in self.outcome_patterns)

    def hides_files(self, link: str) -> bool:
        """Return True if a link or submodule here stands in for a frozen file or a report."""
        return (
            self._leads_to_own_files(link)
            or self.protocol.passes_through(link)
            or self.inputs.passes_through(link)
        )

    def _leads_to_own_files(self, path: str) -> bool:
        """Return True if the study file or a report could be at this path or below it."""
        return _is_within(self.path, path) or _is_within(self.report, path) or self.is_report(path)

    def roles(self, path: str) -> list[Role]:
        """Return the keys that claim this path. More than one is a mistake in the study file."""
        if in_ledger(path):
            return []
        roles: list[Role] = []
        if path == self.path or self.protocol.matches(path):
            roles.append("protocol")
        if self.inputs.matches(path):
            roles.append("inputs")
        if self.is_outcome(path):
            roles.append("external" if self.is_external(path) else "outcomes")
        if self.environment.matches(path):
            roles.append("environment")
        if self.is_report(path):
            roles.append("report")
        return roles

    def refuse_two_roles(self, path: str) -> None:
        """Raise StudyFileError if more than one key claims this path."""
        roles = self.roles(path)
        if len(roles) > 1:
            raise StudyFileError(
                f"{self.path}: {path} is matched by both `{roles[0]}` and `{roles[1]}`",
                "a path has one role: narrow one of the two, "
                'or exclude the path with a "!" pattern',
            )


def texts_of(versions: Iterable[StudyFile]) -> list[tuple[str, str]]:
    """Return the path and the text of each study file, from which it can be parsed again."""
    return [(version.path, version.text) for version in versions]


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")


def is_table(path: str) -> bool:
    """Return True if the path ends in the suffix of a table format."""
    return path.lower().endswith(TABLE_SUFFIXES)


def is_unread_litter(path: str) -> bool:
    """Return True for litter that no plan reads as a table. No script is given it as data."""
    return is_litter(path) and not is_table(path)


def in_ledger(path: str) -> bool:
    """Return True if a path lies inside the ledger."""
    return path.startswith(LEDGER + "/")


def may_be_outcome(path: str) -> bool:
    """Return False for the ledger's files and git's own, which no pattern makes outcomes."""
    return not in_ledger(path) and not f"/{path}".endswith(_NEVER_OUTCOMES)


def is_study_id(text: str) -> bool:
    """Return True if the text is safe as part of a tag's, a file's and a folder's name."""
    if ".." in text or text.endswith("."):
        return False
    return _STUDY_ID.fullmatch(text) is not None


def study_id_of(path: str) -> str:
    """Return the id in a study file's name, or "" for any other path."""
    if not path.endswith(SUFFIX) or in_ledger(path):
        return ""
    _, _, name = path.rpartition("/")
    return name.removesuffix(SUFFIX)
