"""Finds the version of a study's command that was registered before there were outcomes."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from prereg.checkout.scripts.script import Script
from prereg.checkout.scripts.script_environment import Environment, environment_at
from prereg.checkout.workspace import Workspace
from prereg.model.errors import AnalysisFailed
from prereg.model.evidence import Event
from prereg.model.history import Files
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.environment import is_lock_file
from prereg.rules.prose import PROSE

_DOCUMENTS = (".pdf", ".docx", ".odt", ".bib")


def registered_script(
    workspace: Workspace, case: Case, registration: Event, current: Script
) -> Script | None:
    """Return a registration's command on the final data, or None if it would do as today's does."""
    study = registration.study
    if not study or not study.runs_code:
        return None
    files = case.evidence.files.get(registration.commit)
    if files is None:
        raise AnalysisFailed("its files are no longer in the repository")

    start = _start_of_collection(case, registration)
    registered = Script(
        study=study,
        commit=registration.commit,
        frozen={path: entry for path, entry in files.items() if study.is_frozen(path)},
        data=_final_data(case, study, current.study),
        environment=environment_at(workspace.repo, start, study),
        stdout=current.stdout,
    )
    return registered if _differs(workspace, registered, current) else None


def _start_of_collection(case: Case, registration: Event) -> str:
    """Return the commit of the first outcome. Until then, the environment could change freely."""
    with_outcomes = {outcome.commit for outcome in case.timeline.outcomes_after(registration)}
    for commit in case.history.commits:
        if commit in with_outcomes and commit in case.timeline.audited:
            return commit
    return registration.commit


def _final_data(case: Case, registered: StudyFile, current: StudyFile) -> dict[str, str]:
    """Return today's path of each outcome, by the path at which the registered command reads it."""
    data = {}
    for path in case.evidence.current:
        if path in case.evidence.not_data:
            continue
        if registered.is_data(path):
            data[path] = path
            continue
        # The study's folder may have moved since.
        relative = _from_folder_of(current, path)
        earlier = posixpath.normpath(posixpath.join(registered.folder, relative))
        if not earlier.startswith("../") and registered.is_data(earlier):
            data.setdefault(earlier, path)
    return data


def _differs(workspace: Workspace, old: Script, new: Script) -> bool:
    """Return True if the command could notice any difference between the two."""
    if old.study.commands != new.study.commands or set(old.study.env) != set(new.study.env):
        return True
    if set(old.data.values()) != set(new.data.values()):
        return True

    old_files = _code_and_prose(old)
    new_files = _code_and_prose(new)
    changed = {path for path, _ in old_files.items() ^ new_files.items()}
    if not changed:
        return False
    prose = _prose_of(old) | _prose_of(new)
    if not changed <= prose:
        return True
    code = _source_code(workspace, old)
    return any(_is_mentioned(path, code) for path in changed)


def _code_and_prose(script: Script) -> Mapping[str, str]:
    """Return the object of each file besides the data, by its path from the study's folder."""
    files = {**_without_locks(script.environment), **script.frozen}
    return {_from_folder_of(script.study, path): entry.oid for path, entry in files.items()}


def _without_locks(environment: Environment) -> Files:
    # Both versions run with the packages that are installed today.
    return {path: entry for path, entry in environment.committed.items() if not is_lock_file(path)}


def _prose_of(script: Script) -> set[str]:
    study = script.study
    return {_from_folder_of(study, path) for path in script.frozen if _is_prose(study, path)}


def _is_prose(study: StudyFile, path: str) -> bool:
    """Return True for the study file, and for a part of the protocol that is written for people."""
    is_text = path.lower().endswith(PROSE + _DOCUMENTS)
    return path == study.path or (is_text and study.protocol.matches(path))


def _source_code(workspace: Workspace, script: Script) -> str:
    """Return the command, and the text of each file in the protocol that is not prose."""
    study = script.study
    files = {}
    for path, entry in script.frozen.items():
        if study.protocol.matches(path) and not _is_prose(study, path):
            files[path] = entry
    texts = [content.decode(errors="replace") for content in workspace.read(files).values()]
    return "\n".join([*study.prepare, *study.command, *texts])


def _is_mentioned(path: str, code: str) -> bool:
    """Return True if code may read a file of prose, as it would read a list of exclusions.

    "lists/excluded.txt" is mentioned by "excluded.txt", by "*.txt" and by "lists". A comment
    counts too, unlike in `rules.prose`, since a needless second run accuses nobody.
    """
    folder, name = posixpath.split(path)
    _, suffix = posixpath.splitext(name)
    is_folder_named = bool(folder) and posixpath.basename(folder) in code
    return name in code or f"*{suffix}" in code or is_folder_named


def _from_folder_of(study: StudyFile, path: str) -> str:
    return posixpath.relpath(path, study.folder or ".")
