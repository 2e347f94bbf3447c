"""Keeps every secret of this machine in one age file, under a passphrase or a public key.

Inside is a JSON object that gives each secret's content in base64, by its path in $PREREG_HOME.
"""

from __future__ import annotations

import json
import re
from pathlib import Path

import msgspec
import pyrage

from prereg.blinding import vault
from prereg.git.disk import write_durably
from prereg.keystore.home import Home
from prereg.keystore.signing import ssh_key
from prereg.ledger.manifests import sha256
from prereg.model.errors import Refused, UsageError, VaultError
from prereg.studyfile.key_text import public_keys

# The optional ending is that of a file which an import set aside.
_SECRET_NAME = re.compile(
    r"(signing-key|vaults/[0-9a-f]{64}\.(age|key)|released/[0-9a-f]{64})(\.[0-9a-f]{8})?"
)
_CHECK_HINT = "check the file, and the passphrase or --identity"


def export_secrets(home: Home, out: Path, passphrase: str, recipient: str) -> list[str]:
    """Write a backup to `out`, note that its secrets are backed up, and return their names."""
    secrets = _read_secrets(home)
    if not secrets:
        raise Refused(
            f"{home.path} holds no key or vault yet", "`prereg blind` and `prereg freeze` make them"
        )
    if out.exists():
        raise Refused(f"{out} exists, and may be the only backup of something", "choose a new name")

    content = json.dumps(msgspec.to_builtins(secrets)).encode()
    if recipient:
        encrypted = vault.encrypt(content, _recipient_keys(home, recipient))
    else:
        encrypted = pyrage.passphrase.encrypt(content, passphrase or _new_passphrase())
    write_durably(out, encrypted, 0o600)

    digests = "".join(f"{sha256(data)}\n" for data in secrets.values())
    home.write(home.backed_up, digests.encode())
    return list(secrets)


def _read_secrets(home: Home) -> dict[str, bytes]:
    secrets = {}
    for path in home.secrets():
        name = path.relative_to(home.path).as_posix()
        if _SECRET_NAME.fullmatch(name):
            secrets[name] = path.read_bytes()
    return secrets


def _recipient_keys(home: Home, recipient: str) -> list[str]:
    """Return the public keys in a text or a .pub file. At least one must be from elsewhere."""
    text = Path(recipient).read_text() if recipient.endswith(".pub") else recipient
    keys = list(public_keys(text))
    if not keys:
        raise UsageError(
            f"{recipient} is not an SSH public key", "give the key's text, or its .pub file"
        )
    keys_in_backup = {ssh_key(path).public for path in home.signing_keys()}
    if keys_in_backup.issuperset(keys):
        raise Refused(
            "the key that opens this backup would be inside it", "use a passphrase, or another key"
        )
    return keys


def _new_passphrase() -> str:
    why = "the backup needs a passphrase (PREREG_PASSPHRASE) or --recipient"
    passphrase = vault.ask_secret("Passphrase for the backup", why)
    if not passphrase or passphrase != vault.ask_secret("Once more", why):
        raise UsageError("the passphrases are empty or differ", "run the command again")
    return passphrase


def import_secrets(home: Home, backup: Path, passphrase: str, identity: Path | None) -> list[str]:
    """Restore the secrets in a backup, and return their names.

    Nothing is lost: a different file of the same name is kept beside the restored one.
    """
    secrets = _open_backup(backup, passphrase, identity)
    for name, content in secrets.items():
        _restore(home, name, content)
    return list(secrets)


def _open_backup(backup: Path, passphrase: str, identity: Path | None) -> dict[str, bytes]:
    """Return the secrets in a backup, and refuse one that would write any other file."""
    encrypted = backup.read_bytes()
    not_a_backup = VaultError(
        f"{backup} is not a backup that `prereg key export` wrote", _CHECK_HINT
    )
    try:
        if identity:
            secret = vault.unlock(identity).secret
            content = vault.decrypt(encrypted, [secret], str(backup), _CHECK_HINT)
        else:
            content = pyrage.passphrase.decrypt(encrypted, passphrase or _ask_passphrase())
        secrets = msgspec.json.decode(content, type=dict[str, bytes])
    except (pyrage.DecryptError, OSError):
        raise VaultError(f"the passphrase is wrong, or {backup} is damaged", _CHECK_HINT) from None
    except (msgspec.DecodeError, ValueError):
        raise not_a_backup from None
    if not secrets or not all(map(_SECRET_NAME.fullmatch, secrets)):
        raise not_a_backup
    return secrets


def _ask_passphrase() -> str:
    why = "the backup needs its passphrase (PREREG_PASSPHRASE) or --identity"
    return vault.ask_secret("Passphrase of the backup", why)


def _restore(home: Home, name: str, content: bytes) -> None:
    path = home.path / name
    present = path.read_bytes() if path.exists() else content
    if present != content:
        if name.startswith("released/"):
            # A custodian forgets no seal, so the two lists are joined.
            lines = (content + present).splitlines(keepends=True)
            content = b"".join(dict.fromkeys(lines))
        else:
            set_aside = path.with_name(f"{path.name}.{sha256(present)[:8]}")
            home.write(set_aside, present)
    home.write(path, content)
