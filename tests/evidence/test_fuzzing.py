"""Whatever bytes a parser gets, it gives a value or its one kind of error."""

import random
import tomllib

import pytest
import tomli_w
from prereg.ledger import records
from prereg.ledger.manifests import read_manifest, write_manifest
from prereg.ledger.tags import read_tag, tag_payload
from prereg.model.errors import StudyFileError
from prereg.model.findings import Declaration
from prereg.model.ledger import Draw, Pointer, Receipt, Record, Release
from prereg.studyfile.parse import parse_study

DIGEST = "ab" * 32
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43
RECORD = Record(
    "s1", "a/s1.prereg.toml", "amendment", 2, "s1-amendment-1", 1_800_000_000, "c" * 40, DIGEST, DIGEST, (KEY,), DIGEST,
    {"runs/1.toml": DIGEST}, "Why", True, True, (Declaration("path-opaque", "p", "c", "m"),), {"s0": DIGEST}, {"a": 1},
)  # fmt: skip
STUDY = f"""\
title = "T"
protocol = ["P.md", "a/**/[a-z]*.py"]
outcomes = ["r/", "!r/p?/"]
inputs = ["../i.csv"]
external = ["x/**"]
report = "out/"
witnesses = ["http://localhost/"]
signers = ["{KEY}"]
follows = "s0"
[analysis]
command = ["x"]
[blinding]
column = "c"
conditions = ["a", "b"]
custodians = ["{KEY}"]
leak_patterns = ["a+"]
""".encode()
MANIFEST = {"a/b.csv": DIGEST, "new\nline\\": DIGEST, "\udce9": DIGEST}
PIECES = [*(bytes([byte]) for byte in b"\0\n\r\t \"'\\[]{}=.,*?!/-^09\xff"), b"", b"**", b"../", b"\\u0000", b"[z-a]"]
VALUES = [
    0,
    -1,
    2**62,
    1.5,
    True,
    "",
    " ",
    "!",
    "**",
    "../..",
    "\0",
    "(",
    "9" * 5000,
    [],
    [""],
    [1],
    [[]],
    [{}],
    {},
    {"": {}},
]


def study_in_use(data):
    study = parse_study("a/s1.prereg.toml", data)
    for path in "a/P.md", "a/a/b/c.py", "a/r/p1/x", "a", "\udce9/\n":
        study.concerns(path, True), study.hides_outcomes(path), study.hides_files(path)
    return study


TOML = {
    "record": (records.read_record, records.write(RECORD), ValueError),
    "draw": (records.read_draw, records.write(Draw(DIGEST, "me", {"a": 1}, {"c": ["X", "Y"]})), ValueError),
    "receipt": (records.read_receipt, records.write(Receipt(1, 10**9, "c", "open", "1", DIGEST, {}, {})), ValueError),
    "pointer": (records.read_pointer, records.write(Pointer(DIGEST, 2, {DIGEST: 1})), ValueError),
    "release": (records.read_release, records.write(Release("s1", DIGEST, DIGEST, DIGEST, KEY)), ValueError),
    "study file": (study_in_use, STUDY, StudyFileError),
}
TAG = (
    tag_payload("s1-sealed", "c" * 40, "a <a@example.invalid> 1 +0000", "Seal", DIGEST)
    + b"-----BEGIN SSH SIGNATURE-----\n"
)
PARSERS = TOML | {"manifest": (read_manifest, write_manifest(MANIFEST), ValueError)}


def mutations(data, count=1000):
    chance = random.Random(1)
    for _ in range(count):
        changed = data
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(changed) + 1)
            changed = changed[:at] + chance.choice(PIECES) + changed[at + chance.choice([0, 1, 1, 8, 10**6]) :]
        yield changed


def other_values(value):
    """The table with each of its values, at any depth, replaced in turn."""
    yield from VALUES
    if isinstance(value, dict):
        yield from (value | {key: other} for key in value for other in other_values(value[key]))
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in other_values(value[0]))


@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_reads_or_refuses(name):
    read, sound, refusal = PARSERS[name]
    read(sound)
    tables = other_values(tomllib.loads(sound.decode())) if name in TOML else ()
    outcomes = set()
    for data in [*mutations(sound), *(tomli_w.dumps(table).encode() for table in tables if isinstance(table, dict))]:
        try:
            read(data)
            outcomes.add("read")
        except refusal as error:
            assert error.args and str(error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_what_is_written_is_read_back():
    assert records.read_record(records.write(RECORD)) == RECORD
    assert read_manifest(write_manifest(MANIFEST)) == MANIFEST


def test_no_manifest_that_is_read_leaves_the_repository():
    for data in mutations(write_manifest(MANIFEST), 3000):
        try:
            paths = read_manifest(data)
        except ValueError:
            continue
        assert not any({"", ".", ".."} & set(path.split("/")) for path in paths)


def test_a_tag_states_only_a_fingerprint_that_its_signature_covers():
    for data in mutations(TAG):
        tag = read_tag(data)
        assert tag.payload + tag.signature == data
        assert not tag.fingerprint or f"\nPrereg-Fingerprint: {tag.fingerprint}".encode() in tag.payload
    assert read_tag(TAG + f"Prereg-Fingerprint: {'0' * 64}\n".encode()).fingerprint == DIGEST
