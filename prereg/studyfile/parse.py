"""Parses a study file, and checks everything that can be checked without a repository."""

from __future__ import annotations

import re

from prereg.model.blinding import Blinding
from prereg.model.collection import Allocation, Collection
from prereg.model.errors import StudyFileError
from prereg.model.patterns import Patterns, has_wildcard, resolve
from prereg.model.study_file import StudyFile, in_ledger, is_study_id, study_id_of
from prereg.studyfile import plan_outline
from prereg.studyfile.blinding_table import parse_blinding
from prereg.studyfile.collection_tables import parse_allocation, parse_collection
from prereg.studyfile.fields import Fields
from prereg.studyfile.key_text import public_keys

_ANY_FILE = "..."  # In a path and in the error that shows it, this stands for a folder's files.


def parse_study(path: str, data: bytes) -> StudyFile:
    """Return the study that a file declares, or raise StudyFileError."""
    try:
        study = _parse(path, data)
    except ValueError as error:
        raise StudyFileError(
            f"{path}: {error}", "mend the study file, then run the command again"
        ) from None
    for named in _named_paths(study):
        study.refuse_two_roles(named)
    return study


def _parse(path: str, data: bytes) -> StudyFile:
    study_id = study_id_of(path)
    if not is_study_id(study_id):
        raise ValueError(
            "its name cannot be part of a tag; rename it, using letters, digits and . _ + -"
        )
    fields = Fields.parse(data)
    folder, _, _ = path.rpartition("/")
    analysis = fields.table("analysis")
    plan = fields.table("plan").raw
    needs_command = "analysis" in fields.raw and "prepare" not in plan  # which takes `env` too
    blinding = _blinding(fields)
    study = StudyFile(
        id=study_id,
        path=path,
        folder=folder,
        text=data.decode("utf-8-sig"),
        title=fields.get("title", str, ""),
        protocol=_patterns(fields, "protocol", folder, required=True),
        inputs=_patterns(fields, "inputs", folder),
        outcomes=_patterns(fields, "outcomes", folder, required=True, ignore_case=True),
        external=_patterns(fields, "external", folder, ignore_case=True),
        environment=_patterns(fields, "environment", folder),
        report=_located(fields, "report", folder, fields.get("report", str, "report/")),
        witnesses=fields.texts("witnesses"),
        signers=_signers(fields),
        follows=fields.get("follows", str, ""),
        command=analysis.texts("command", required=needs_command),
        env=analysis.texts("env"),
        plan=plan or None,
        blinding=blinding,
        collection=_collection(fields),
        allocation=_allocation(fields, folder, blinding),
        byproducts=_patterns(fields, "byproducts", folder, ignore_case=True),
        expects_corrections=_expects_corrections(fields),
        public_columns=fields.texts("public_columns"),
        key=plan_outline.key(plan, fields.texts("key")),
        plan_files=plan_outline.files(plan, folder),
        declared_columns=plan_outline.declared_columns(plan),
        plan_columns=plan_outline.required_columns(plan),
        schedule=plan_outline.schedule(plan),
        keys=fields.raw,
        registry=fields.get("registry", str, "").strip(),
    )
    analysis.refuse_unknown()
    fields.refuse_unknown()
    _check_values(fields, study)
    return study


def _patterns(
    fields: Fields, key: str, folder: str, *, required: bool = False, ignore_case: bool = False
) -> Patterns:
    written = fields.texts(key, required=required)
    for pattern in written:
        _located(fields, key, folder, pattern)
    patterns = Patterns(written, folder, ignore_case=ignore_case)
    if required and not patterns:
        raise fields.wrong(key, "only excludes; add a pattern that includes something")
    return patterns


def _located(fields: Fields, key: str, folder: str, written: str) -> str:
    """Return a written path or pattern from the repository root, and refuse one that leaves it."""
    try:
        return resolve(folder, written.removeprefix("!"))
    except ValueError as error:
        raise fields.wrong(key, f"holds {written!r}, which {error}") from None


def _expects_corrections(fields: Fields) -> bool:
    stated = fields.get("corrections", str, "")
    if stated not in ("", "expected"):
        raise fields.wrong("corrections", 'must be "expected", or be left out')
    return bool(stated)


def _signers(fields: Fields) -> tuple[str, ...]:
    signers = []
    for text in fields.texts("signers"):
        keys = public_keys(text)
        if len(keys) != 1:
            why = "takes whole public keys, one each, as `prereg key show` prints them"
            raise fields.wrong("signers", why)
        signers.append(keys[0])
    return tuple(signers)


def _blinding(fields: Fields) -> Blinding | None:
    table = fields.table("blinding")  # Asking for it makes it a known key, even when it is absent.
    return parse_blinding(table) if "blinding" in fields.raw else None


def _collection(fields: Fields) -> Collection | None:
    table = fields.table("collection")
    return parse_collection(table) if "collection" in fields.raw else None


def _allocation(fields: Fields, folder: str, blinding: Blinding | None) -> Allocation | None:
    table = fields.table("allocation")
    return parse_allocation(table, folder, blinding) if "allocation" in fields.raw else None


def _check_values(fields: Fields, study: StudyFile) -> None:
    if not study.report or in_ledger(study.report + "/") or re.search(r"[*?]", study.report):
        raise fields.wrong("report", "must name one folder of its own")
    pool = study.allocation.pool if study.allocation else ""
    if pool and not study.is_frozen(pool):
        raise fields.wrong("allocation.pool", "must be frozen; list it under `inputs`")
    if "plan" in fields.raw and not study.plan:
        raise fields.wrong("plan", "is empty")
    for url in study.witnesses:
        if not re.fullmatch(r"https?://[!-~]+", url):
            why = "must list http:// or https:// addresses of timestamp authorities"
            raise fields.wrong("witnesses", why)
    if study.follows and (study.follows == study.id or not is_study_id(study.follows)):
        raise fields.wrong("follows", "must be the id of an earlier study")


def _named_paths(study: StudyFile) -> list[str]:
    """Return the paths that the study file names without wildcards, whether or not they exist."""
    paths = [study.path, f"{study.report}/{_ANY_FILE}"]
    if study.plan:
        paths.append(f"{study.report}/final/report.json")
        paths.append(f"{study.report}/final/report.md")
    for role in (study.protocol, study.inputs, *study.outcome_patterns):
        for written in role.written:
            if written.startswith("!") or has_wildcard(written):
                continue
            path = resolve(study.folder, written)
            if not path:
                paths.append(_ANY_FILE)
            elif written.endswith("/"):
                paths.append(f"{path}/{_ANY_FILE}")
            else:
                paths.append(path)
    return paths
