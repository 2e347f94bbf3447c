"""Reads the logs of Inspect, as JSON or as `.eval` archives: a row for each sample and epoch."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

from prereg.model.errors import TableError
from prereg.tables import json_values
from prereg.tables.json_origin import JsonOrigin, JsonText, Rows
from prereg.tables.json_values import KeyPath, Record
from prereg.tables.names import fold, shown
from prereg.tables.screen import Screen
from prereg.tables.table import Table

MOST_MEMBER_BYTES = 1_000_000_000  # once unpacked

# The fields under `eval` that say what was run, and stay the same while the log grows.
_ALWAYS_COLUMNS = (
    "model",
    "task",
    "task_id",
    "created",
    "task_args",
    "metadata",
    "model_generate_config",
)
# These objects are keyed by the name of a model, or by a digest.
_KEPT_WHOLE = [("model_usage",), ("role_usage",), ("attachments",), ("events_data",)]
# Most of an archive's size, and a repetition of its `messages`.
_TRANSCRIPT = ("events", "events_data", "attachments", "timelines")
_HEADER = "header.json"
_HEADER_WHILE_RUNNING = "_journal/start.json"


class _LogOrigin(JsonOrigin):
    def __init__(self, log: Record, text: JsonText | None, name: str, expect: Sequence[str]):
        rows = Rows(log.get("samples") or [], "wrapped", wrapper=log, path=("samples",))
        rows.require_objects(name)
        header = list(expect)
        for path, value in rows.header().items():
            if path[0] == "eval" and path[1] in _ALWAYS_COLUMNS and value != {}:
                header.append(".".join(path))
        super().__init__(rows, text, expect, header, _KEPT_WHOLE)

    def place(self, row: int) -> str:
        sample = self.rows.records[row]
        sample_id = json_values.dump(sample.get("id"))
        return f"sample {sample_id}, epoch {json_values.dump(sample.get('epoch'))}"

    def _is_carried(self, path: KeyPath, value: object) -> bool:
        return path == ("status",)


class _ArchiveOrigin(_LogOrigin):
    def __init__(self, data: bytes, log: Record, name: str, expect: Sequence[str]) -> None:
        super().__init__(log, None, name, expect)
        self.format = "inspect"
        self._data = data
        self._name = name

    def keeps_layout(self, old_name: str, new_name: str) -> bool:
        return False

    def left_out(self, table: Table, screen: Screen) -> tuple[str, ...]:
        return ("the rest of the log's header", "the events of each sample")

    def surroundings(self) -> Sequence[object]:
        transcripts = []
        with _open(self._data, self._name) as archive:
            for sample in _samples(archive, self._name):
                transcripts.append([sample.get(key) for key in _TRANSCRIPT])
        return [*super().surroundings(), transcripts]


def is_log(document: object) -> bool:
    """Return True if a JSON document is a log of Inspect, with its samples."""
    if not isinstance(document, dict) or not isinstance(document.get("samples"), list):
        return False
    spec = document.get("eval")
    return isinstance(spec, dict) and {"task", "model", "run_id"} <= spec.keys()


def from_json(log: Record, text: JsonText, name: str, expect: Sequence[str]) -> Table:
    """Return the table of a log that was saved as JSON."""
    return _LogOrigin(log, text, name, expect).table(name)


def read_archive(data: bytes, name: str, expect: Sequence[str]) -> Table:
    """Return the table of an `.eval` file. One sample's transcript is in memory at a time."""
    wanted = {fold(column).partition(".")[0] for column in expect}
    unwanted = [key for key in _TRANSCRIPT if key not in wanted]
    with _open(data, name) as archive:
        is_finished = _HEADER in archive.namelist()
        header = _member(archive, _HEADER if is_finished else _HEADER_WHILE_RUNNING, name)
        samples = []
        for sample in _samples(archive, name):
            for key in unwanted:
                sample.pop(key, None)
            samples.append(sample)
    log = {"status": "started", **header, "samples": sorted(samples, key=_place_in_log)}
    if not is_log(log):
        raise _damaged(name)
    return _ArchiveOrigin(data, log, name, expect).table(name)


def _open(data: bytes, name: str) -> Any:
    # The members are compressed with Zstandard, which zipfile reads from Python 3.14 on.
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    try:
        return zipfile.ZipFile(BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _damaged(name) from None


def _samples(archive: Any, name: str) -> Iterator[Record]:
    # A sample that was run again is in the archive twice. As in Inspect, the later one counts.
    for member in dict.fromkeys(archive.namelist()):
        if member.startswith("samples/") and member.endswith(".json"):
            yield _member(archive, member, name)


def _member(archive: Any, member: str, name: str) -> Record:
    try:
        with archive.open(member) as stream:
            is_too_long = archive.getinfo(member).file_size > MOST_MEMBER_BYTES
            content = "" if is_too_long else stream.read().decode()
        values = json_values.parse(content, f"{name}, {shown(member)}").values
    except TableError:
        raise
    except MemoryError:
        raise  # That says nothing about the file.
    except Exception:  # each method of compression has its own errors
        raise _damaged(name) from None
    if is_too_long:
        raise TableError(
            f"{name}, {shown(member)} unpacks to more than {MOST_MEMBER_BYTES // 10**6} MB",
            "export the scores as CSV or JSON Lines",
        )
    if len(values) != 1 or not isinstance(values[0], dict):
        raise _damaged(name)
    return values[0]


def _place_in_log(sample: Record) -> list[str]:
    """Return a key that sorts samples as a JSON log has them: by epoch, and then by id."""
    key = []
    for value in (sample.get("epoch"), sample.get("id")):
        key.append(value if isinstance(value, str) else json_values.dump(value).zfill(20))
    return key


def _damaged(name: str) -> TableError:
    return TableError(
        f"{name} is not a log of Inspect, or is damaged",
        "check that it was written and copied to its end",
    )
