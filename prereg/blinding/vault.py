"""The mapping at rest: an age file, and the keys that open it."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyrage

from prereg.ledger.manifests import sha256
from prereg.model.errors import SetupError, VaultError

RESTORE = "restore it with `prereg key import BACKUP`, or run this on the machine where `prereg blind` ran"


class Identity(NamedTuple):
    """An unlocked SSH private key."""

    path: Path
    public: str
    secret: Any


def encrypt(data: bytes, public_keys: Iterable[str]) -> bytes:
    try:
        recipients = [
            (pyrage.x25519 if key.startswith("age1") else pyrage.ssh).Recipient.from_str(key)
            for key in public_keys
        ]
    except pyrage.RecipientError as error:
        hint = "use ssh-ed25519 keys, or ssh-rsa keys of 2048 to 4096 bits"
        raise SetupError(f"age cannot encrypt to one of the keys: {error}", hint) from None
    return bytes(pyrage.encrypt(data, recipients))


class WrongKey(VaultError):
    code = "wrong-key"


def decrypt(data: bytes, secrets: Sequence[Any], what: str, hint: str) -> bytes:
    try:
        return bytes(pyrage.decrypt(data, list(secrets)))
    except (pyrage.DecryptError, OSError) as error:
        if "no matching keys" in str(error).lower():
            raise WrongKey(f"{what} is encrypted to another key", hint) from None
        raise VaultError(f"{what} is damaged", hint) from None


def new_vault(mapping_file: bytes, operator: str) -> tuple[bytes, bytes]:
    """The vault, and its key as `age --identity` reads it."""
    key = pyrage.x25519.Identity.generate()
    return encrypt(mapping_file, filter(None, [str(key.to_public()), operator])), str(key).encode()


def vault_secret(key: bytes, what: str) -> Any:
    try:
        return pyrage.x25519.Identity.from_str(key.decode().strip().splitlines()[-1])
    except (pyrage.IdentityError, ValueError, IndexError):
        raise VaultError(f"{what} is damaged", RESTORE) from None


def open_vault(vault: bytes, secret: Any, commitment: str, what: str) -> bytes:
    mapping_file = decrypt(vault, [secret], what, RESTORE)
    if sha256(mapping_file) != commitment:
        raise VaultError(
            f"{what} holds another mapping than the study's", RESTORE, code="mapping-mismatch"
        )
    return mapping_file


def unlock(path: Path) -> Identity:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as form

    data = path.read_bytes()
    load = form.load_ssh_private_key if b"OPENSSH PRIVATE" in data else form.load_pem_private_key
    try:
        try:
            key = load(data, None)
        except TypeError:  # it needs a passphrase
            key = load(data, ask_secret(f"Passphrase for {path}", f"{path} is locked").encode())
        public = (
            key.public_key().public_bytes(form.Encoding.OpenSSH, form.PublicFormat.OpenSSH).decode()
        )
        plain = key.private_bytes(
            form.Encoding.PEM, form.PrivateFormat.OpenSSH, form.NoEncryption()
        )
        return Identity(path, public, pyrage.ssh.Identity.from_buffer(plain))
    except (ValueError, TypeError, UnsupportedAlgorithm, pyrage.IdentityError):
        message = f"{path} is not an ssh-ed25519 or ssh-rsa private key, or the passphrase is wrong"
        raise SetupError(message, "give the private key, the file without .pub") from None


def ask_secret(prompt: str, why: str) -> str:
    import getpass

    absent = SetupError(
        f"{why}, and there is no terminal at which to ask for a passphrase",
        "run this in a terminal",
    )
    # getpass talks to the terminal itself, so a table may come through a pipe meanwhile.
    if not any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        raise absent
    with warnings.catch_warnings(
        action="error", category=getpass.GetPassWarning
    ):  # never take it from the pipe
        try:
            return getpass.getpass(prompt + ": ")
        except (getpass.GetPassWarning, EOFError):
            raise absent from None
