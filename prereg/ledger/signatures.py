"""Checks a signature against keys that are given as text. No keyring or setting takes part.

A signature is called unsound only when ssh-keygen or gpgv says so. If the program ends in any
other way, that is a fault of this machine, and ProgramBroke is raised.
"""

from __future__ import annotations

import base64
import os
import re
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from prereg.git.process import broke, decode, run
from prereg.model.public_keys import is_openpgp, ssh_fingerprint

MAX_OPENPGP_KEYS = 64  # Each one is tried in a process of its own.
_SSH_SIGNER = re.compile(r" key (SHA256:[A-Za-z0-9+/]{43})$")
_SSH_REJECTION = b"Could not verify signature"
# ssh-keygen also rejects what it is too old to know, or what the system's policy forbids.
_SSH_INABILITY = re.compile(rb"unsupported key type|feature not supported|error in libcrypto")
_OPENPGP_SIGNER = re.compile(r"^\[GNUPG:\] VALIDSIG .* (\w+)$", re.MULTILINE)
# A key that has expired since still shows who signed. A revoked one does not.
_OPENPGP_REJECTION = re.compile(
    r"^\[GNUPG:\] (BADSIG|ERRSIG|REVKEYSIG|NODATA|BADARMOR|UNEXPECTED) ", re.MULTILINE
)
# These two have no status line. A key that is both revoked and expired gets EXPKEYSIG.
_OPENPGP_COMPLAINT = re.compile(
    r"^gpgv: (not a detached signature|Note: signature key \w+ has been revoked)", re.MULTILINE
)
# The sixth field of ERRSIG is 4 for an algorithm that this gpgv lacks.
_OPENPGP_INABILITY = re.compile(r"^\[GNUPG:\] ERRSIG(?: \S+){5} 4\b", re.MULTILINE)
# The armour's checksum begins with "=", and its headers hold a colon, so neither matches.
_ARMOURED_LINE = re.compile(r"^[A-Za-z0-9+/][A-Za-z0-9+/=]*$", re.MULTILINE)


class Checked(NamedTuple):
    # Those of the given keys that made the signature, or None if it cannot be checked here.
    keys: frozenset[str] | None
    key_id: str = ""  # of whichever key made it, if the signature is sound


_UNSOUND = Checked(frozenset())


def check(
    payload: bytes, signature: bytes, keys: Collection[str], namespace: str = "git"
) -> Checked:
    """Return which of the keys made this SSH or OpenPGP signature over the payload."""
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        file = Path(folder, "signature")
        file.write_bytes(signature)
        if signature.startswith(b"-----BEGIN SSH SIGNATURE-----"):
            ssh_keys = [key for key in keys if not is_openpgp(key)]
            return _check_ssh(payload, file, ssh_keys, namespace)
        if signature.startswith(b"-----BEGIN PGP SIGNATURE-----"):
            openpgp_keys = sorted(key for key in keys if is_openpgp(key))
            return _check_openpgp(payload, file, openpgp_keys[:MAX_OPENPGP_KEYS])
    return _UNSOUND


def _check_ssh(payload: bytes, signature: Path, keys: list[str], namespace: str) -> Checked:
    # `-Y verify` is not used, since it judges a key by dates that the signer is free to choose.
    done = run(
        ["ssh-keygen", "-Y", "check-novalidate", "-n", namespace, "-s", signature], stdin=payload
    )
    signer = _SSH_SIGNER.search(decode(done.stdout).strip())
    if signer and not done.returncode:
        key_id = signer[1]
        return Checked(frozenset(key for key in keys if ssh_fingerprint(key) == key_id), key_id)
    if _SSH_REJECTION not in done.stdout:
        raise broke(done)
    if _SSH_INABILITY.search(done.stderr) and _may_be_by(keys, signature):
        raise broke(done)
    return _UNSOUND


def _may_be_by(keys: list[str], signature: Path) -> bool:
    """Return False if there are keys to choose from, and an SSH signature carries none of them."""
    content = _unarmoured(decode(signature.read_bytes()))
    return not keys or any(base64.b64decode(key.split()[1]) in content for key in keys)


def _check_openpgp(payload: bytes, signature: Path, keys: list[str]) -> Checked:
    if keys and not shutil.which("gpgv"):
        return Checked(None)
    signers = []
    first_key_id = ""
    for key in keys:
        key_id = _openpgp_signer(payload, signature, key)
        if key_id:
            signers.append(key)
            first_key_id = first_key_id or key_id
    return Checked(frozenset(signers), first_key_id)


def _openpgp_signer(payload: bytes, signature: Path, key: str) -> str:
    """Return the key's fingerprint if it made the signature, and otherwise ""."""
    folder = signature.parent
    (folder / "keyring.gpg").write_bytes(_unarmoured(key))
    only_this_key = ["--homedir", ".", "--keyring", "./keyring.gpg"]
    options = [*only_this_key, "--ignore-time-conflict", "--verbose", "--status-fd", "1"]
    in_english = {**os.environ, "LC_ALL": "C", "LANGUAGE": "C"}
    done = run(["gpgv", *options, signature.name, "-"], cwd=folder, env=in_english, stdin=payload)
    status = decode(done.stdout)
    if _OPENPGP_INABILITY.search(status):
        raise broke(done)
    if _OPENPGP_REJECTION.search(status) or _OPENPGP_COMPLAINT.search(decode(done.stderr)):
        return ""
    fingerprints: list[str] = _OPENPGP_SIGNER.findall(status)
    if not fingerprints:
        raise broke(done)
    return fingerprints[0] if len(fingerprints) == 1 else ""


def _unarmoured(text: str) -> bytes:
    """Return a key or a signature in its binary form, or nothing if it is damaged."""
    try:
        return base64.b64decode("".join(_ARMOURED_LINE.findall(text)))
    except ValueError:
        return b""
