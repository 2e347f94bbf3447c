"""Starts a study: its study file, a protocol to fill in, and the hooks."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import Template

from prereg.checkout.uncommitted import outcomes_on_disk, some
from prereg.checkout.workspace import registered_studies, study_files
from prereg.git.disk import write_durably
from prereg.git.process import encode
from prereg.git.repository import Repository
from prereg.guards import installation
from prereg.model.errors import Refused, UsageError
from prereg.model.patterns import resolve
from prereg.model.results import Step
from prereg.model.study_file import SUFFIX, StudyFile, is_study_id
from prereg.studyfile.parse import parse_study

_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9])(\.|$)", re.IGNORECASE)
_TEMPLATES = Path(__file__).with_name("templates")


def init(
    folder: Path, study_id: str, template: str, protocol: Sequence[str], outcomes: Sequence[str]
) -> Step:
    """Write a new study's files into a folder, and install the hooks."""
    # 1. Check the id, and the protocol that is to be adopted.
    repo = Repository(folder)
    repo.require_work_tree()
    _require_usable_id(study_id)
    existing = study_files(repo)
    name = study_id + SUFFIX
    taken = {other.casefold() for other in (*existing, *registered_studies(repo))}
    if study_id.casefold() in taken or (folder / name).exists():
        raise Refused(f"this repository has a study {study_id} already", "choose another id")
    _require_present(folder, protocol)

    # 2. Fill in the templates. Two studies in one folder must not claim each other's files.
    from_root = "/".join(folder.resolve().relative_to(repo.root).parts)
    suffix = f"-{study_id}" if from_root in _folders_of(existing.values()) else ""
    prose = f"PROTOCOL{suffix}.md"
    values = {
        "id": study_id,
        "protocol": _toml_list(protocol or [prose]),
        "outcomes": _toml_list(outcomes or [f"results{suffix}/"]),
        "report": f"report{suffix}/",
    }
    study_text = _filled("head.toml", values) + b"\n" + _filled(_plan_template(template), values)
    texts = {}
    if not protocol and not (folder / prose).exists():
        texts[prose] = _filled(f"{template or 'general'}/PROTOCOL.md", values)
    texts[name] = study_text
    study = parse_study(posixpath.join(from_root, name), study_text)

    # 3. Install the hooks first, so that nothing is written if that is refused.
    notes = list(installation.install(repo).notes)
    for file, text in texts.items():
        write_durably(folder / file, text)
    if study.external:
        _ignore_external_data(repo, study)
        notes.append(
            ".gitignore keeps the data out of git; run `prereg record` after each download"
        )
    early = outcomes_on_disk(repo.root, study)
    if early:
        notes.append(
            f"`outcomes` matches files that exist already, which stops a freeze: {some(early)}"
        )
    commands = "`prereg blind` and `prereg freeze`" if study.blinding else "`prereg freeze`"
    notes.append(f"fill in the study, then run {commands}")
    return Step(
        study=study_id,
        summary=f"wrote {' and '.join(texts)}, and installed the hooks",
        files=tuple(texts),
        notes=tuple(notes),
    )


def _ignore_external_data(repo: Repository, study: StudyFile) -> None:
    """Add the external patterns to .gitignore, which also protects a clone that has no hooks."""
    lines = [f"# The data of study {study.id} stay out of git."]
    for written in study.external.written:
        negation = "!" if written.startswith("!") else ""
        lines.append(f"{negation}/{resolve(study.folder, written.removeprefix('!'))}")
    with (repo.root / ".gitignore").open("ab") as stream:
        if stream.tell():
            lines.insert(0, "")
        stream.write(encode("\n".join(lines) + "\n"))


def _require_usable_id(study_id: str) -> None:
    if not is_study_id(study_id):
        raise UsageError(
            f"{study_id!r} cannot be a study's id, which becomes part of its tag names",
            "begin with a letter or digit, and go on with letters, digits and . _ + -",
        )
    if _DEVICE_NAME.match(study_id):
        raise UsageError(
            f"Windows keeps the name {study_id!r} for a device, so it could not clone the study",
            "choose another id",
        )


def _require_present(folder: Path, protocol: Sequence[str]) -> None:
    """Raise an error if a path of the protocol does not exist. A pattern need not match yet."""
    for path in protocol:
        is_pattern = any(mark in path for mark in "*?[!")
        if not is_pattern and not (folder / path).exists():
            hint = "check the path, or leave --protocol out"
            raise UsageError(f"there is no {path} to adopt", hint)


def _folders_of(paths_of_studies: Iterable[Sequence[str]]) -> set[str]:
    folders: set[str] = set()
    for paths in paths_of_studies:
        folders.update(posixpath.dirname(path) for path in paths)
    return folders


def _toml_list(texts: Sequence[str]) -> str:
    """Return a list of strings as TOML, which writes one just as JSON does."""
    return json.dumps(list(texts), ensure_ascii=False)


def _plan_template(template: str) -> str:
    """Return the file with the second half of a new study file. The template "" has no plan."""
    if not template:
        return "no-plan.toml"
    known = sorted(plan.parent.name for plan in _TEMPLATES.glob("*/plan.toml"))
    if template not in known:
        raise UsageError(f"there is no template {template!r}", f"choose one of: {', '.join(known)}")
    return f"{template}/plan.toml"


def _filled(template: str, values: Mapping[str, str]) -> bytes:
    """Return a template file's content, with the values in place of their $names."""
    text = (_TEMPLATES / template).read_text(encoding="utf-8")
    return Template(text).substitute(values).encode(errors="replace")
