"""Checks a signature against keys given as text. No keyring and no setting takes part."""

from __future__ import annotations

import base64
import re
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from prereg.git.process import decode, run
from prereg.model.public_keys import is_openpgp, ssh_fingerprint

MAX_OPENPGP_KEYS = 64


class Checked(NamedTuple):
    keys: (
        frozenset[str] | None
    )  # those of the given keys that made the signature; None if it cannot be checked here
    key_id: str = ""  # of whichever key made it, if the signature is sound


def check(
    payload: bytes, signature: bytes, keys: Collection[str], namespace: str = "git"
) -> Checked:
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        file = Path(folder, "signature")
        file.write_bytes(signature)
        if signature.startswith(b"-----BEGIN SSH SIGNATURE-----"):
            return _check_ssh(
                payload, file, [key for key in keys if not is_openpgp(key)], namespace
            )
        if signature.startswith(b"-----BEGIN PGP SIGNATURE-----"):
            return _check_openpgp(
                payload, file, sorted(filter(is_openpgp, keys))[:MAX_OPENPGP_KEYS]
            )
    return Checked(frozenset())


def _check_ssh(payload: bytes, signature: Path, keys: list[str], namespace: str) -> Checked:
    # Not `-Y verify`, which judges a key by dates that the signer is free to choose.
    done = run(
        ["ssh-keygen", "-Y", "check-novalidate", "-n", namespace, "-s", signature], stdin=payload
    )
    made_by = re.search(r" key (SHA256:\S+)$", decode(done.stdout).strip())
    if done.returncode or not made_by:
        return Checked(frozenset())
    return Checked(frozenset(key for key in keys if ssh_fingerprint(key) == made_by[1]), made_by[1])


def _check_openpgp(payload: bytes, signature: Path, keys: list[str]) -> Checked:
    if keys and not shutil.which("gpgv"):
        return Checked(None)
    signers = {}
    for key in keys:
        signature.with_name("keyring.gpg").write_bytes(_unarmoured(key))
        options = [
            "--homedir",
            ".",
            "--keyring",
            "./keyring.gpg",
            "--ignore-time-conflict",
            "--status-fd",
            "1",
        ]
        command = ["gpgv", *options, signature.name, "-"]
        status = decode(run(command, cwd=signature.parent, stdin=payload).stdout)
        # A key that has expired since still shows who signed; a revoked one does not.
        valid = re.findall(r"^\[GNUPG:\] VALIDSIG .* (\w+)$", status, re.MULTILINE)
        if len(valid) == 1 and not re.search(
            r"^\[GNUPG:\] (BADSIG|ERRSIG|REVKEYSIG) ", status, re.MULTILINE
        ):
            signers[key] = valid[0]
    return Checked(frozenset(signers), next(iter(signers.values()), ""))


def _unarmoured(key: str) -> bytes:
    body = "".join(re.findall(r"^[A-Za-z0-9+/][A-Za-z0-9+/=]*$", key, re.MULTILINE))
    try:
        return base64.b64decode(body)
    except ValueError:
        return b""
