"""Every secret of this machine in one age file, under a passphrase or a public key."""

from __future__ import annotations

import base64
import json
import re
from pathlib import Path

import pyrage

from prereg.blinding import vault
from prereg.git.disk import write_durably
from prereg.keystore.home import Home
from prereg.keystore.signing import ssh_key
from prereg.ledger.manifests import sha256
from prereg.model.errors import Refused, UsageError, VaultError
from prereg.studyfile.key_text import public_keys

_SECRET_NAME = re.compile(
    r"(signing-key|vaults/[0-9a-f]{64}\.(age|key)|released/[0-9a-f]{64})(\.[0-9a-f]{8})?"
)


def export_secrets(home: Home, out: Path, passphrase: str, recipient: str) -> list[str]:
    secrets = {path.relative_to(home.path).as_posix(): path.read_bytes() for path in home.secrets()}
    secrets = {name: data for name, data in secrets.items() if _SECRET_NAME.fullmatch(name)}
    if not secrets:
        raise Refused(
            f"{home.path} holds no key or vault yet", "`prereg blind` and `prereg freeze` make them"
        )
    if out.exists():
        raise Refused(f"{out} exists, and may be the only backup of something", "choose a new name")
    plain = json.dumps(
        {name: base64.b64encode(data).decode() for name, data in secrets.items()}
    ).encode()
    if recipient:
        keys = public_keys(Path(recipient).read_text() if recipient.endswith(".pub") else recipient)
        if not keys:
            raise UsageError(
                f"{recipient} is not an SSH public key", "give the key's text, or its .pub file"
            )
        if all(key in [ssh_key(path).public for path in home.signing_keys()] for key in keys):
            raise Refused(
                "the key that opens this backup would be inside it",
                "use a passphrase, or another key",
            )
        sealed = vault.encrypt(plain, keys)
    else:
        sealed = pyrage.passphrase.encrypt(plain, passphrase or _new_passphrase())
    write_durably(out, sealed, 0o600)
    home.write(home.backed_up, "".join(f"{sha256(data)}\n" for data in secrets.values()).encode())
    return list(secrets)


def _new_passphrase() -> str:
    why = "the backup needs a passphrase (PREREG_PASSPHRASE) or --recipient"
    passphrase = vault.ask_secret("Passphrase for the backup", why)
    if not passphrase or passphrase != vault.ask_secret("Once more", why):
        raise UsageError("the passphrases are empty or differ", "run the command again")
    return passphrase


def import_secrets(home: Home, backup: Path, passphrase: str, identity: Path | None) -> list[str]:
    """Nothing is overwritten: a different file of the same name is kept beside the restored one."""
    data, hint = backup.read_bytes(), "check the file, and the passphrase or --identity"
    try:
        if identity:
            plain = vault.decrypt(data, [vault.unlock(identity).secret], str(backup), hint)
        else:
            why = "the backup needs its passphrase (PREREG_PASSPHRASE) or --identity"
            plain = pyrage.passphrase.decrypt(
                data, passphrase or vault.ask_secret("Passphrase of the backup", why)
            )
        secrets = {name: base64.b64decode(text) for name, text in json.loads(plain).items()}
    except (pyrage.DecryptError, OSError):
        raise VaultError(f"the passphrase is wrong, or {backup} is damaged", hint) from None
    except (ValueError, AttributeError, TypeError):
        secrets = {}
    if not secrets or not all(map(_SECRET_NAME.fullmatch, secrets)):
        raise VaultError(f"{backup} is not a backup that `prereg key export` wrote", hint)
    for name, content in secrets.items():
        path = home.path / name
        if path.exists() and (present := path.read_bytes()) != content:
            if name.startswith("released/"):  # a custodian forgets no seal
                content = b"".join(dict.fromkeys((content + present).splitlines(keepends=True)))
            else:
                home.write(path.with_name(f"{path.name}.{sha256(present)[:8]}"), present)
        home.write(path, content)
    return list(secrets)
