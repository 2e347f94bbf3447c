"""Recognises keys, vaults and mappings among staged files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from prereg.git import staged
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.keystore.home import Home
from prereg.model.findings import Finding
from prereg.model.history import Change
from prereg.model.ledger import MAPPING
from prereg.model.study_file import LEDGER

# An extended regular expression for git, which picks the files that are then looked at here.
KEY_MATERIAL = 'AGE-SECRET-KEY-1|PRIVATE KEY( BLOCK)?-----|"prereg_(mapping|release)": |age-encryption\\.org/v1'
_SECRETS = {
    "a private key": rb"AGE-SECRET-KEY-1[0-9A-Z]{58}|-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----\s+[\w+/:]{4}",
    "a study's mapping": rb'"prereg_mapping": \d+,\s+"salt": "[0-9a-f]{64}"',
    "a custodian's share": rb'"prereg_release": \d+,\s+"statement": "',
    "a backup of keys": rb"\Aage-encryption\.org/v1\n-> scrypt ",
}


def staged_key_material(
    repo: Repository, objects: Objects, base: str, changes: Sequence[Change]
) -> Iterator[Finding]:
    suspects = set(staged.staged_matches(repo, base, KEY_MATERIAL))
    oids = {
        path: new.oid for path, _, new in changes if new and not new.is_link and path in suspects
    }
    blobs = objects.blobs(oids.values(), 2**32) if oids else {}
    for path, oid in oids.items():
        if (kind := secret_in(path, blobs.get(oid, b""))) and not _is_revealed(repo, path, oid):
            hint = "unstage it, and move it out of the repository"
            yield Finding("key-material", f"{path} holds {kind}", hint, path=path)


def secret_in(path: str, data: bytes) -> str:
    """The kind of secret that a file holds, or ""."""
    if data.startswith(b"age-encryption.org/v1\n") and _is_vault(path, data):
        return "a vault or an envelope"
    return next((kind for kind, pattern in _SECRETS.items() if re.search(pattern, data)), "")


def _is_vault(path: str, data: bytes) -> bool:
    """Other age files, such as encrypted data, are the user's own business."""
    named = re.search(r"(\.(custodian-\d+|operator)\.[0-9a-f]{8}|[0-9a-f]{64})\.age$", path)
    return bool(named) or any(file.read_bytes() == data for file in Home(None).secrets())


def _is_revealed(repo: Repository, path: str, oid: str) -> bool:
    """The ledger's own copy is for the rules to judge, and a copy of a revealed mapping is no secret."""
    in_place = re.fullmatch(rf"{re.escape(LEDGER)}/[^/]+/{re.escape(MAPPING)}", path)
    return bool(in_place) or f" {oid} " in repo.text("ls-files", "--stage", f"{LEDGER}/*/{MAPPING}")
