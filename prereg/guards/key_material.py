"""Recognises keys, vaults and mappings among staged files."""

from __future__ import annotations

import re
from collections.abc import Sequence

from prereg.git import staged
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.guards.staged_studies import StagedStudy
from prereg.keystore.home import Home
from prereg.ledger.manifests import sha256
from prereg.model.allocation import secret_name
from prereg.model.findings import Finding
from prereg.model.history import Change
from prereg.model.ledger import MAPPING, ledger_path
from prereg.model.study_file import LEDGER

MAX_SEARCHED_BYTES = 2**32

# An extended regular expression for git, which picks the files that are then looked at here.
_KEY_MATERIAL = (
    "AGE-SECRET-KEY-1"
    "|PRIVATE KEY( BLOCK)?-----"
    '|"prereg_(mapping|release)": '
    r"|age-encryption\.org/v1"
)
_ALLOCATION_SECRET = "[0-9a-f]{64}"  # It looks like any digest, so only its own digest can tell.
_SECRETS = {
    "a private key": (
        rb"AGE-SECRET-KEY-1[0-9A-Z]{58}"
        rb"|-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----\s+[\w+/:]{4}"
    ),
    "a study's mapping": rb'"prereg_mapping": \d+,\s+"salt": "[0-9a-f]{64}"',
    "a custodian's share": rb'"prereg_release": \d+,\s+"statement": "',
    "a backup of keys": rb"\Aage-encryption\.org/v1\n-> scrypt ",
}
_AGE_HEADER = b"age-encryption.org/v1\n"
_ENVELOPE_NAME = r"\.(custodian-\d+|operator)\.[0-9a-f]{8}\.age$"
_VAULT_NAME = r"[0-9a-f]{64}\.age$"
_MAPPING_IN_LEDGER = rf"{re.escape(LEDGER)}/[^/]+/{re.escape(MAPPING)}"


def signs_of_secrets(studies: Sequence[StagedStudy]) -> str:
    """Return git's pattern for the lines that may hold a secret of these studies."""
    if _allocation_secrets(studies):
        return f"{_KEY_MATERIAL}|{_ALLOCATION_SECRET}"
    return _KEY_MATERIAL


def staged_key_material(
    objects: Objects, studies: Sequence[StagedStudy], base: str, changes: Sequence[Change]
) -> list[Finding]:
    """Return a finding for each staged file that holds a secret, whatever its name."""
    suspects = set(staged.staged_matches(objects.repo, base, signs_of_secrets(studies)))
    hint = "unstage it, and move it out of the repository"
    findings = []
    for path, _, new in changes:
        if path not in suspects or not new or new.is_link:
            continue
        data = objects.blobs([new.oid], MAX_SEARCHED_BYTES).get(new.oid, b"")
        kind = secret_in(path, data)
        if not kind and _has_allocation_secret(objects.repo, studies, data):
            kind = "the secret behind a study's assignments"
        if kind and not _is_revealed(objects.repo, path, new.oid):
            findings.append(Finding("key-material", f"{path} holds {kind}", hint, path=path))
    return findings


def secret_in(path: str, data: bytes) -> str:
    """Return the kind of secret that a file holds, or "" if it holds none."""
    if data.startswith(_AGE_HEADER) and _is_vault(path, data):
        return "a vault or an envelope"
    for kind, pattern in _SECRETS.items():
        if re.search(pattern, data):
            return kind
    return ""


def _allocation_secrets(studies: Sequence[StagedStudy]) -> dict[str, str]:
    """Return where a seal reveals each secret behind assignments, by the secret's digest."""
    paths = {}
    for study in studies:
        for event in study.ledger.events if study.ledger else ():
            if commitment := event.record.allocation:
                paths[commitment] = ledger_path(study.id, secret_name(commitment))
    return paths


def _has_allocation_secret(repo: Repository, studies: Sequence[StagedStudy], data: bytes) -> bool:
    """Return True if a file holds a secret behind assignments that no seal has revealed."""
    paths = _allocation_secrets(studies)
    for word in re.finditer(_ALLOCATION_SECRET.encode(), data):
        path = paths.get(sha256(word[0] + b"\n"))
        if path and not staged.staged_objects(repo, path):
            return True
    return False


def _is_vault(path: str, data: bytes) -> bool:
    """Return True if an age file is ours. Others, such as encrypted data, may be committed."""
    if re.search(_ENVELOPE_NAME, path) or re.search(_VAULT_NAME, path):
        return True
    return any(file.read_bytes() == data for file in Home(None).secrets())


def _is_revealed(repo: Repository, path: str, oid: str) -> bool:
    """Return True for a ledger's own mapping, which the rules judge, and for a copy of it."""
    if re.fullmatch(_MAPPING_IN_LEDGER, path):
        return True
    return oid in staged.staged_objects(repo, f"{LEDGER}/*/{MAPPING}")
