"""The ledger's TOML files, to and from bytes. Readers raise ValueError for anything malformed."""

from __future__ import annotations

import re
import tomllib
from datetime import datetime
from typing import Any, TypeVar

import msgspec
import tomli_w

from prereg.model.findings import Declaration
from prereg.model.ledger import (
    FILE_FORMAT,
    RECORD_FORMAT,
    Draw,
    Pointer,
    Receipt,
    Record,
    Release,
    VaultUse,
    iso_time,
    storable,
)
from prereg.model.patterns import resolve
from prereg.studyfile.fields import MAX_TOML_BYTES
from prereg.studyfile.key_text import public_keys

LedgerFile = TypeVar("LedgerFile", bound=msgspec.Struct)

# No conversion of line ends, and no filter: a checkout must hold the bytes that were signed.
ATTRIBUTES = b"* -text -filter -ident !working-tree-encoding\n"

_UTC_TIME = re.compile(r"[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PLAIN_POINTER = re.compile(
    rb'format = 1\nsha256 = "(?P<sha256>[0-9a-f]{64})"\nsize = (?P<size>0|[1-9][0-9]{0,17})\n'
    rb"(?:\n\[extends\]\n(?P<extends>(?:[0-9a-f]{64} = (?:0|[1-9][0-9]{0,17})\n)++))?"
)


class NewerFormat(ValueError):
    """The file is in a format that this release does not know."""


def write(item: msgspec.Struct) -> bytes:
    """Return the bytes of a ledger file."""
    version = RECORD_FORMAT if isinstance(item, Record | Draw) else FILE_FORMAT
    table = {"format": version, **msgspec.to_builtins(item)}
    if "time" in table:
        table["time"] = iso_time(table["time"])
    if isinstance(item, Record) and item.declares:
        table["declares"] = [declaration._asdict() for declaration in item.declares]
    text = tomli_w.dumps(table)
    return _SURROGATE.sub(_escaped, text).encode()


def _escaped(surrogate: re.Match[str]) -> str:
    """Return the TOML for a path's byte that is not UTF-8."""
    return "\\" + storable(surrogate[0])


def read_record(data: bytes) -> Record:
    """Return the record of an event, with its path and its keys in their plain forms."""
    table = _table(data, RECORD_FORMAT)
    table.setdefault("previous", "")
    declarations = msgspec.convert(table.get("declares", []), list[dict[str, str]])
    table["declares"] = [_declaration(declared) for declared in declarations]
    record = _converted(table, Record)

    signers = []
    for text in record.signers:
        signers += public_keys(text)
    study_file = resolve("", record.study_file)
    return msgspec.structs.replace(record, study_file=study_file, signers=tuple(signers))


def read_draw(data: bytes) -> Draw:
    """Return a draw of codes."""
    return _converted(_table(data, RECORD_FORMAT), Draw)


def read_receipt(data: bytes) -> Receipt:
    """Return the receipt of an analysis."""
    return _converted(_table(data), Receipt)


def read_pointer(data: bytes) -> Pointer:
    """Return the pointer to an external outcome."""
    return _plain_pointer(data) or _converted(_table(data), Pointer)


def _plain_pointer(data: bytes) -> Pointer | None:
    """Return the pointer if it has no counts, and is spelt as `write` spells it.

    A pointer lists all earlier versions, so a history holds very many such lines. The TOML parser
    gives the same answer, and takes ten times as long.
    """
    plain = _PLAIN_POINTER.fullmatch(data)
    if not plain or len(data) > MAX_TOML_BYTES:
        return None
    words = (plain["extends"] or b"").decode().split()  # a digest, "=" and a size, for each line
    digests = words[0::3]
    extends = dict(zip(digests, map(int, words[2::3]), strict=True))
    if len(extends) < len(digests):  # TOML refuses a repeated key.
        return None
    return Pointer(plain["sha256"].decode(), int(plain["size"]), extends)


def read_use(data: bytes) -> VaultUse:
    """Return the note of one opening of the vault."""
    return _converted(_table(data), VaultUse)


def read_release(data: bytes) -> Release:
    """Return a custodian's statement. Its signature is not checked here."""
    return _converted(_table(data), Release)


def read_as(data: bytes, kind: type[LedgerFile]) -> LedgerFile:
    """Return a file of any kind that needs no more than its keys' types checked."""
    return _converted(_table(data), kind)


def _table(data: bytes, newest: int = FILE_FORMAT) -> dict[str, Any]:
    """Return the keys of a file whose format this release knows."""
    if len(data) > MAX_TOML_BYTES:
        raise ValueError(f"it is larger than {MAX_TOML_BYTES >> 20} MiB")
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except RecursionError:
        raise ValueError("its values are nested too deeply") from None
    version = table.pop("format", None)
    if type(version) is not int:
        raise ValueError("it does not state its format")
    if not 1 <= version <= newest:
        raise NewerFormat(
            f"it is in format {version}, and this version of prereg reads up to format {newest}"
        )
    return table


def _converted(table: dict[str, Any], kind: type[LedgerFile]) -> LedgerFile:
    """Return the table as a value of this kind, with each key's type checked."""
    if "time" in table:
        table["time"] = _seconds(table["time"])
    return msgspec.convert(table, kind)


def _seconds(stated: object) -> int:
    if not isinstance(stated, str) or not _UTC_TIME.fullmatch(stated):
        raise ValueError("`time` must be a time in UTC")
    return int(datetime.fromisoformat(stated).timestamp())


def _declaration(table: dict[str, str]) -> list[str | None]:
    """Return the fields in order, which is how msgspec takes a named tuple."""
    return [table.get(field) for field in Declaration._fields]
