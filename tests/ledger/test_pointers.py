"""The quick reading of a pointer answers as the TOML parser does."""

import random

import pytest
from prereg.ledger import records
from prereg.ledger.manifests import sha256
from prereg.model.ledger import Pointer

VERSIONS = {sha256(bytes(size)): size for size in (0, 7, 120)}


def answer(read, *arguments):
    try:
        return read(*arguments)
    except ValueError:
        return "malformed"


@pytest.mark.parametrize("extends", [{}, VERSIONS])
def test_a_written_pointer_is_read_without_the_parser(extends, monkeypatch):
    pointer = Pointer(sha256(b"last"), 300, extends)
    monkeypatch.delattr(records.tomllib, "loads")
    assert records.read_pointer(records.write(pointer)) == pointer


def test_altered_pointers_are_read_as_the_parser_reads_them():
    written = records.write(Pointer(sha256(b"last"), 300, VERSIONS))
    last_line = written.splitlines(keepends=True)[-1]
    altered = [written + last_line]
    chance = random.Random(1)
    for _ in range(2000):
        start = chance.randrange(len(written))
        end = start + chance.choice([0, 1, 1, 30])
        altered.append(written[:start] + chance.choice([b"", b"0", b"9", b"f", b" ", b"\n", b"#"]) + written[end:])
    for data in altered:
        assert answer(records.read_pointer, data) == answer(records.read_as, data, Pointer), data
