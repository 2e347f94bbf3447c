"""The ledger's TOML files, to and from bytes. Readers raise ValueError for anything malformed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from prereg.model.ledger import (
    EVENTS,
    FORMAT,
    Declaration,
    Draw,
    Pointer,
    Receipt,
    Record,
    Release,
    iso_time,
    storable,
)
from prereg.model.patterns import resolve
from prereg.studyfile.fields import Fields
from prereg.studyfile.key_text import public_keys

# No conversion of line ends, and no filter: a checkout must hold the bytes that were signed.
ATTRIBUTES = b"* -text -filter -ident !working-tree-encoding\n"


class NewerFormat(ValueError):
    pass


def write(item: Record | Draw | Receipt | Pointer | Release | Mapping[str, Any]) -> bytes:
    import tomli_w

    table = dict(item) if isinstance(item, Mapping) else item._asdict()
    if "time" in table:
        table["time"] = iso_time(table["time"])
    if isinstance(item, Record):
        table["declares"] = [declared._asdict() for declared in item.declares]
    optional = item._field_defaults if isinstance(item, Record | Pointer) else {}
    table = {key: value for key, value in table.items() if value or key not in optional}
    text = tomli_w.dumps({"format": FORMAT, **table})
    return re.sub("[\ud800-\udfff]", lambda found: "\\" + storable(found[0]), text).encode()


def _fields(data: bytes) -> Fields:
    fields = Fields.parse(data)
    if (version := fields.get("format", int)) != FORMAT:
        raise NewerFormat(
            f"it is in format {version}, and this version of prereg reads format {FORMAT}"
        )
    return fields


def _seconds(fields: Fields) -> int:
    text = fields.get("time", str)
    if not re.fullmatch(r"[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\dZ", text):
        raise fields.wrong("time", "must be a time in UTC")
    return int(datetime.fromisoformat(text).timestamp())


def _digest(fields: Fields, key: str, default: str | None = None) -> str:
    text = fields.get(key, str, default)
    if text != default and not re.fullmatch(r"[0-9a-f]{64}", text):
        raise fields.wrong(key, "must be a SHA-256 digest")
    return text


def read_record(data: bytes) -> Record:
    fields = _fields(data)
    record = Record(
        study=fields.get("study", str),
        study_file=resolve("", fields.get("study_file", str)),
        event=fields.get("event", str),
        number=fields.get("number", int),
        tag=fields.get("tag", str),
        time=_seconds(fields),
        parent=fields.get("parent", str),
        previous=_digest(fields, "previous", ""),
        manifest=_digest(fields, "manifest"),
        signers=tuple(
            key for text in fields.texts("signers", required=True) for key in public_keys(text)
        ),
        commitment=_digest(fields, "commitment", ""),
        attachments=fields.text_table("attachments"),
        reason=fields.get("reason", str, ""),
        outcomes_existed=fields.get("outcomes_existed", bool, False),
        new_signer=fields.get("new_signer", bool, False),
        declares=tuple(
            Declaration(*(declared.get(key, str) for key in Declaration._fields))
            for declared in fields.tables("declares")
        ),
        follows=fields.text_table("follows"),
        plan=fields.table("plan").raw,
    )
    fields.refuse_unknown()
    if record.event not in EVENTS:
        raise fields.wrong("event", f"must be one of {', '.join(EVENTS)}")
    return record


def read_draw(data: bytes) -> Draw:
    fields = _fields(data)
    codes = fields.table("codes")
    return Draw(
        _digest(fields, "commitment"),
        fields.get("drawn_by", str),
        fields.table("design").raw,
        {column: codes.texts(column) for column in codes.raw},
    )


def read_receipt(data: bytes) -> Receipt:
    fields = _fields(data)
    seed = fields.get("seed", str)
    if not re.fullmatch(r"[0-9]{0,40}", seed):
        raise fields.wrong("seed", "must be digits")
    return Receipt(
        fields.get("number", int),
        _seconds(fields),
        fields.get("commit", str),
        fields.get("labels", str),
        seed,
        _digest(fields, "inputs"),
        fields.text_table("environment"),
        fields.text_table("outputs"),
    )


def read_pointer(data: bytes) -> Pointer:
    fields = _fields(data)
    earlier = fields.table("extends")
    return Pointer(
        _digest(fields, "sha256"),
        fields.get("size", int),
        {key: earlier.get(key, int) for key in earlier.raw},
    )


def read_release(data: bytes) -> Release:
    fields = _fields(data)
    return Release(*(fields.get(key, str) for key in Release._fields))
