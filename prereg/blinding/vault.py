"""The mapping at rest: an age file, and the keys that open it."""

from __future__ import annotations

import getpass
import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pyrage

from prereg.ledger.manifests import sha256
from prereg.model.errors import SetupError, VaultError

RESTORE = (
    "restore it with `prereg key import BACKUP`, "
    "or run this on the machine where `prereg blind` ran"
)

Secret: TypeAlias = "pyrage.x25519.Identity | pyrage.ssh.Identity"


class Identity(NamedTuple):
    """An unlocked SSH private key."""

    path: Path
    public: str
    secret: Secret


class Vault(NamedTuple):
    """An encrypted mapping file, and its key as `age --identity` reads it."""

    encrypted: bytes
    key: bytes

    def __repr__(self) -> str:
        return "Vault(hidden)"  # so that no traceback or log shows the key


class WrongKey(VaultError):
    """An age file is encrypted to another key."""

    code = "wrong-key"


def encrypt(data: bytes, public_keys: Iterable[str]) -> bytes:
    """Return an age file that each of these age or SSH keys can open."""
    recipients = [_recipient(key) for key in public_keys]
    return bytes(pyrage.encrypt(data, recipients))


def _recipient(public_key: str) -> pyrage.x25519.Recipient | pyrage.ssh.Recipient:
    try:
        if public_key.startswith("age1"):
            return pyrage.x25519.Recipient.from_str(public_key)
        return pyrage.ssh.Recipient.from_str(public_key)
    except pyrage.RecipientError as error:
        raise SetupError(
            f"age cannot encrypt to one of the keys: {error}",
            "use ssh-ed25519 keys, or ssh-rsa keys of 2048 to 4096 bits",
        ) from None


def decrypt(data: bytes, secrets: Sequence[Secret], what: str, hint: str) -> bytes:
    """Return the content of an age file, which messages call `what`."""
    try:
        return bytes(pyrage.decrypt(data, list(secrets)))
    except (pyrage.DecryptError, OSError) as error:
        if "no matching keys" in str(error).lower():
            raise WrongKey(f"{what} is encrypted to another key", hint) from None
        raise VaultError(f"{what} is damaged", hint) from None


def new_key() -> bytes:
    """Return a new secret key, as `age --identity` reads it."""
    return str(pyrage.x25519.Identity.generate()).encode()


def new_vault(mapping_file: bytes, operator: str) -> Vault:
    """Encrypt the mapping to a new key, and also to the operator's public key if there is one."""
    key = new_key()
    public_keys = [str(vault_secret(key, "the new key").to_public())]
    if operator:
        public_keys.append(operator)
    return Vault(encrypt(mapping_file, public_keys), key)


def vault_secret(key: bytes, what: str) -> Secret:
    """Return the secret in the last line of a vault's key file, which messages call `what`."""
    try:
        last_line = key.decode().strip().splitlines()[-1]
        return pyrage.x25519.Identity.from_str(last_line)
    except (pyrage.IdentityError, ValueError, IndexError):
        raise VaultError(f"{what} is damaged", RESTORE) from None


def open_vault(vault: bytes, secret: Secret, commitment: str, what: str) -> bytes:
    """Return the mapping file in the vault, and refuse one that the study did not commit to."""
    mapping_file = decrypt(vault, [secret], what, RESTORE)
    if sha256(mapping_file) != commitment:
        raise VaultError(
            f"{what} holds another mapping than the study's", RESTORE, code="mapping-mismatch"
        )
    return mapping_file


def unlock(path: Path) -> Identity:
    """Return the SSH private key in this file, and ask for its passphrase if it has one."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import (
        Encoding,
        NoEncryption,
        PrivateFormat,
        PublicFormat,
        load_pem_private_key,
        load_ssh_private_key,
    )

    data = path.read_bytes()
    load = load_ssh_private_key if b"OPENSSH PRIVATE" in data else load_pem_private_key
    try:
        try:
            key = load(data, None)
        except TypeError:  # it needs a passphrase
            passphrase = ask_secret(f"Passphrase for {path}", f"{path} is locked")
            key = load(data, passphrase.encode())
        public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
        # pyrage reads only keys that have no passphrase.
        unlocked = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
        return Identity(path, public.decode(), pyrage.ssh.Identity.from_buffer(unlocked))
    except (ValueError, TypeError, UnsupportedAlgorithm, pyrage.IdentityError):
        raise SetupError(
            f"{path} is not an ssh-ed25519 or ssh-rsa private key, or the passphrase is wrong",
            "give the private key, the file without .pub",
        ) from None


def ask_secret(prompt: str, why: str) -> str:
    """Return a passphrase typed at the terminal. Without one, raise an error that says `why`."""
    no_terminal = SetupError(
        f"{why}, and there is no terminal at which to ask for a passphrase",
        "run this in a terminal",
    )
    # getpass talks to the terminal itself, so a table may come through a pipe meanwhile.
    if not any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        raise no_terminal
    # getpass warns before it falls back on standard input. A passphrase never comes from the pipe.
    with warnings.catch_warnings(action="error", category=getpass.GetPassWarning):
        try:
            return getpass.getpass(prompt + ": ")
        except (getpass.GetPassWarning, EOFError):
            raise no_terminal from None
