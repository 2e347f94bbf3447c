"""What the ledger holds about a run of the collection. The field names are the files' keys."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from prereg.model.ledger import Digest, DigestOrEmpty, ledger_path

FOLDER = "collection/"
# To the tables with these suffixes, rows can be added as lines of text.
DELIMITED = (".csv", ".tsv")
JSON_LINES = (".jsonl", ".ndjson")
FINISH = "prereg run --finish"
RUN_ID = re.compile(r"[0-9a-f]{12}")
# The name of a run's file in the ledger.
NAME = re.compile(rf"{FOLDER}[0-9a-f]{{2}}/{RUN_ID.pattern}\.(?P<part>start|end|closed)\.toml")
# "closed" is written in place of "end" by someone who does not have the run's files.
Part = Literal["start", "end", "closed"]

ObjectName = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40,64}\Z")]
ObjectNameOrEmpty = Annotated[str, Meta(pattern=r"\A([0-9a-f]{40,64})?\Z")]


class Start(Struct, frozen=True, omit_defaults=True):
    """The beginning of a run, which is committed before its command begins."""

    time: int
    registration: Digest  # the fingerprint of the freeze or amendment in force
    arguments: tuple[str, ...] = ()
    is_published: bool = False
    is_harness: bool = False  # `prereg.run()` began it


class Output(Struct, frozen=True, omit_defaults=True):
    """One outcome that a run wrote, as it was committed."""

    path: str
    sha256: Digest
    blob: ObjectName  # its git object, or that of its pointer
    before: ObjectNameOrEmpty = ""  # the object that it extends
    added: DigestOrEmpty = ""  # of the lines that it added to a table, without any header
    added_size: Annotated[int, Meta(ge=0)] = 0
    is_external: bool = False
    is_masked: bool = False


class End(Struct, frozen=True, omit_defaults=True):
    """How a run ended."""

    time: int = 0
    exit_status: int | None = None  # -N for signal N; None if the run was closed afterwards
    outputs: tuple[Output, ...] = ()


def first_line(data: bytes) -> bytes:
    """Return a file's first line, with its line end."""
    line, newline, _ = data.partition(b"\n")
    return line + newline


def run_path(study: str, run: str, part: Part) -> str:
    """Return the path of one of a run's files. No folder grows large, so commits stay small."""
    return ledger_path(study, f"{FOLDER}{run[:2]}/{run}.{part}.toml")
