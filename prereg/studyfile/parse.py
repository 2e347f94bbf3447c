"""Parses a study file."""

from __future__ import annotations

import re

from prereg.model.errors import StudyFileError
from prereg.model.patterns import Patterns, resolve
from prereg.model.study_file import StudyFile, in_ledger, is_study_id, study_id_of
from prereg.studyfile.blinding_table import parse_blinding
from prereg.studyfile.fields import Fields
from prereg.studyfile.key_text import public_keys


def parse_study(path: str, data: bytes) -> StudyFile:
    try:
        study = _parse(path, data)
    except ValueError as error:
        raise StudyFileError(
            f"{path}: {error}", "mend the study file, then run the command again"
        ) from None
    study.refuse_two_roles(path)
    for name in ("...", "final/report.json", "final/report.md") if study.plan else ("...",):
        study.refuse_two_roles(f"{study.report}/{name}")
    for role in (study.protocol, study.inputs, study.outcomes, study.external):
        for written in role.written:
            if not re.search(r"^!|[*?\[]", written):
                named = resolve(study.folder, written)
                study.refuse_two_roles(
                    f"{named}/...".lstrip("/") if written.endswith("/") or not named else named
                )
    return study


def _parse(path: str, data: bytes) -> StudyFile:
    if not is_study_id(study_id_of(path)):
        raise ValueError(
            "its name cannot be part of a tag; rename it, using letters, digits and . _ + -"
        )
    fields = Fields.parse(data)
    folder = path.rpartition("/")[0]

    def located(key: str, written: str) -> str:
        try:
            return resolve(folder, written.removeprefix("!"))
        except ValueError as error:
            raise fields.wrong(key, f"holds {written!r}, which {error}") from None

    def patterns(key: str, *, required: bool = False) -> Patterns:
        written = fields.texts(key, required=required)
        for text in written:
            located(key, text)
        role = Patterns(written, folder, ignore_case=key in ("outcomes", "external"))
        if required and not role:
            raise fields.wrong(key, "only excludes; add a pattern that includes something")
        return role

    analysis = fields.table("analysis")
    study = StudyFile(
        id=study_id_of(path),
        path=path,
        folder=folder,
        text=data.decode("utf-8-sig"),
        title=fields.get("title", str, ""),
        protocol=patterns("protocol", required=True),
        inputs=patterns("inputs"),
        outcomes=patterns("outcomes", required=True),
        external=patterns("external"),
        environment=patterns("environment"),
        report=located("report", fields.get("report", str, "report/")),
        witnesses=fields.texts("witnesses"),
        signers=tuple(_signer(fields, text) for text in fields.texts("signers")),
        follows=fields.get("follows", str, ""),
        command=analysis.texts("command", required="analysis" in fields.raw),
        plan=fields.table("plan").raw or None,
        blinding=parse_blinding(fields.table("blinding")) if "blinding" in fields.raw else None,
    )
    fields.table("blinding")
    analysis.refuse_unknown()
    fields.refuse_unknown()
    if not study.report or in_ledger(study.report + "/") or re.search(r"[*?]", study.report):
        raise fields.wrong("report", "must name one folder of its own")
    if "plan" in fields.raw and not study.plan:
        raise fields.wrong("plan", "is empty")
    if not all(re.fullmatch(r"https?://[!-~]+", url) for url in study.witnesses):
        raise fields.wrong(
            "witnesses", "must list http:// or https:// addresses of timestamp authorities"
        )
    if study.follows and (study.follows == study.id or not is_study_id(study.follows)):
        raise fields.wrong("follows", "must be the id of an earlier study")
    return study


def _signer(fields: Fields, text: str) -> str:
    keys = public_keys(text)
    if len(keys) != 1:
        raise fields.wrong(
            "signers", "takes whole public keys, one each, as `prereg key show` prints them"
        )
    return keys[0]
