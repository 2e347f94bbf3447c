"""How two versions of a study file differ, and whether that can affect a confirmatory result."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from prereg.model.patterns import resolve
from prereg.model.results import Amended
from prereg.model.study_file import StudyFile

# Every report names the excluded files, and the unblinding restores what was hidden.
_HARMLESS_IN_BLINDING = frozenset({"leak_exclude", "hide"})
_HARMLESS_KEYS = ("title", "registry", "signers", "witnesses", "public_columns")
# What these do shows in the files that they match, which `weight` compares.
_PATH_KEYS = ("protocol", "inputs", "outcomes", "external", "byproducts", "report")
# An exploratory hypothesis may need new columns. They change nothing for the others.
_EXTENSIBLE = ("columns", "derived")


def harmless(phrase: str) -> Amended:
    """Return a change that cannot have affected a confirmatory result."""
    return Amended(phrase, is_substantive=False)


def serious(phrase: str) -> Amended:
    """Return a change that may have affected a confirmatory result."""
    return Amended(phrase, is_substantive=True)


def study_file_changes(
    old: StudyFile, new: StudyFile, moved: Mapping[str, str]
) -> Iterator[Amended]:
    """Yield each difference. `moved` gives the new path of each frozen file that only moved."""
    changed = _differing(old.keys, new.keys)
    if not changed and old.text != new.text:
        yield harmless("changed comments or layout in the study file")
    for key in changed:
        if key in _HARMLESS_KEYS or key in _PATH_KEYS:
            yield harmless(f"changed `{key}`")
        elif key == "plan" and old.plan and new.plan:
            yield from _plan_changes(old.plan, new.plan)
        elif key == "blinding" and _HARMLESS_IN_BLINDING.issuperset(_in_blinding(old, new)):
            yield from (harmless(f"changed `{name}`") for name in _in_blinding(old, new))
        elif key != "analysis":
            yield serious(f"changed `{key}`")._replace(subject=key)
    if old.env != new.env or not _runs_same_command(old, new, moved):
        yield serious("changed the analysis command")


def _in_blinding(old: StudyFile, new: StudyFile) -> list[str]:
    """Return the keys of [blinding] that differ. If only their order does, that is the table."""
    before = old.keys.get("blinding", {})
    after = new.keys.get("blinding", {})
    return _differing(before, after) or ["blinding"]


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Return the keys whose values differ. Inside a value, the order of keys can be a choice."""
    return [key for key in {**old, **new} if repr(old.get(key)) != repr(new.get(key))]


def _plan_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Amended]:
    for key in _differing(old, new):
        before = old.get(key, {})
        after = new.get(key, {})
        are_tables = isinstance(before, dict) and isinstance(after, dict)
        if key == "files":
            yield harmless("changed the plan's `files`")
        elif key == "hypotheses" and are_tables:
            yield from _hypothesis_changes(before, after)
        elif key in _EXTENSIBLE and are_tables and not before.keys() & _differing(before, after):
            yield harmless(f"added to the plan's `{key}`")
        else:
            yield Amended(f"changed the plan's `{key}`", True, "plan", key)


def _hypothesis_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Amended]:
    for name in _differing(old, new):
        if name not in new:
            yield Amended(f"dropped {name}", True, "hypothesis", name)
        elif name in old:
            yield Amended(f"changed {name}", True, "hypothesis", name)
        elif isinstance(new[name], dict) and new[name].get("role") == "exploratory":
            yield harmless(f"added the exploratory hypothesis {name}")
        else:
            yield Amended(f"added {name}", True, "hypothesis", name)


def _runs_same_command(old: StudyFile, new: StudyFile, moved: Mapping[str, str]) -> bool:
    """Return True if the commands are the same, apart from the paths of files that moved."""
    if len(old.command) != len(new.command):
        return False
    for before, after in zip(old.command, new.command, strict=True):
        path = _as_path(old, before)
        is_same = before == after
        if old.is_frozen(path):
            is_same = moved.get(path, path) == _as_path(new, after)
        if not is_same:
            return False
    return True


def _as_path(study: StudyFile, word: str) -> str:
    try:
        return resolve(study.folder, word)
    except ValueError:  # most words of a command are no path
        return ""
