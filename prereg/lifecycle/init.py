"""Starts a study: its study file, a protocol to fill in, and the hooks."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Sequence
from pathlib import Path
from string import Template

from prereg.git.disk import write_durably
from prereg.git.repository import Repository
from prereg.lifecycle import hooks
from prereg.lifecycle.workspace import registered_studies, study_files
from prereg.model.errors import Refused, UsageError
from prereg.model.results import Step
from prereg.model.study import SUFFIX, is_study_id, parse_study

_TEMPLATES = Path(__file__).with_name("templates")


def init(
    folder: Path, study: str, template: str = "", protocol: Sequence[str] = (), outcomes: Sequence[str] = ()
) -> Step:
    repo = Repository(folder)
    repo.require_work_tree()
    if not is_study_id(study):
        hint = "begin with a letter or digit, and go on with letters, digits and . _ + -"
        raise UsageError(f"{study!r} cannot be a study's id, which becomes part of its tag names", hint)
    existing = study_files(repo)
    if (
        study.casefold() in {other.casefold() for other in (*existing, *registered_studies(repo))}
        or (folder / (study + SUFFIX)).exists()
    ):
        raise Refused(f"this repository has a study {study} already", "choose another id")
    here = "/".join(folder.resolve().relative_to(repo.root).parts)
    # Two studies in one folder must not claim each other's files.
    own = f"-{study}" if any(posixpath.dirname(path) == here for paths in existing.values() for path in paths) else ""
    source, prose = _TEMPLATES / (template or "bare"), f"PROTOCOL{own}.md"
    values = {
        "id": study,
        "protocol": json.dumps(list(protocol) or [prose], ensure_ascii=False),
        "outcomes": json.dumps(list(outcomes) or [f"results{own}/"], ensure_ascii=False),
        "report": f"report{own}/",
    }
    files = {} if protocol or (folder / prose).exists() else {prose: source / "PROTOCOL.md"}
    files[study + SUFFIX] = source / "study.toml"
    texts = {
        name: Template(file.read_text(encoding="utf-8")).safe_substitute(values).encode()
        for name, file in files.items()
    }
    parse_study(posixpath.join(here, study + SUFFIX), texts[study + SUFFIX])
    installed = hooks.install(repo)
    for name, text in texts.items():
        write_durably(folder / name, text)
    return Step(
        study,
        f"wrote {' and '.join(texts)}, and installed the hooks",
        files=tuple(texts),
        notes=installed.notes,
        next="fill them in, then prereg freeze",
    )
