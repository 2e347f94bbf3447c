"""Starts a study: its study file, a protocol to fill in, and the hooks."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from prereg.checkout.uncommitted import outcomes_on_disk, some
from prereg.checkout.workspace import registered_studies, study_files
from prereg.git.disk import write_durably
from prereg.git.repository import Repository
from prereg.guards import installation
from prereg.model.errors import Refused, UsageError
from prereg.model.results import Step
from prereg.model.study_file import SUFFIX, is_study_id
from prereg.studyfile.parse import parse_study

_TEMPLATES = Path(__file__).with_name("templates")


def init(
    folder: Path, study_id: str, template: str, protocol: Sequence[str], outcomes: Sequence[str]
) -> Step:
    repo = Repository(folder)
    repo.require_work_tree()
    if not is_study_id(study_id):
        hint = "begin with a letter or digit, and go on with letters, digits and . _ + -"
        raise UsageError(
            f"{study_id!r} cannot be a study's id, which becomes part of its tag names", hint
        )
    existing, name = study_files(repo), study_id + SUFFIX
    if (
        study_id.casefold() in map(str.casefold, [*existing, *registered_studies(repo)])
        or (folder / name).exists()
    ):
        raise Refused(f"this repository has a study {study_id} already", "choose another id")
    if absent := [
        path
        for path in protocol
        if not any(mark in path for mark in "*?[!") and not (folder / path).exists()
    ]:
        raise UsageError(
            f"there is no {absent[0]} to adopt", "check the path, or leave --protocol out"
        )

    here = "/".join(folder.resolve().relative_to(repo.root).parts)
    # Two studies in one folder must not claim each other's files.
    own = (
        f"-{study_id}"
        if here in {posixpath.dirname(path) for paths in existing.values() for path in paths}
        else ""
    )
    prose = f"PROTOCOL{own}.md"
    values = {
        "id": study_id,
        "protocol": json.dumps(list(protocol) or [prose], ensure_ascii=False),
        "outcomes": json.dumps(list(outcomes) or [f"results{own}/"], ensure_ascii=False),
        "report": f"report{own}/",
    }
    texts = {name: _filled("head.toml", values) + b"\n" + _filled(_plan_of(template), values)}
    if not protocol and not (folder / prose).exists():
        texts = {prose: _filled(f"{template or 'general'}/PROTOCOL.md", values), **texts}
    study = parse_study(posixpath.join(here, name), texts[name])

    notes = list(installation.install(repo).notes)
    for file, text in texts.items():
        write_durably(folder / file, text)
    if early := outcomes_on_disk(repo.root, study):
        notes.append(
            f"`outcomes` matches files that exist already, which stops a freeze: {some(early)}"
        )
    step = "prereg blind, then prereg freeze" if study.blinding else "prereg freeze"
    summary = f"wrote {' and '.join(texts)}, and installed the hooks"
    return Step(
        study_id,
        summary,
        files=tuple(texts),
        notes=tuple(notes),
        next=f"fill in the study, then {step}",
    )


def _plan_of(template: str) -> str:
    known = sorted(plan.parent.name for plan in _TEMPLATES.glob("*/plan.toml"))
    if template and template not in known:
        raise UsageError(f"there is no template {template!r}", f"choose one of: {', '.join(known)}")
    return f"{template}/plan.toml" if template else "no-plan.toml"


def _filled(template: str, values: Mapping[str, str]) -> bytes:
    return (
        Template((_TEMPLATES / template).read_text(encoding="utf-8"))
        .substitute(values)
        .encode(errors="replace")
    )
