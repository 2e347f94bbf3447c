"""Opens the vault before the unblinding, and counts each time for the auditor."""

from __future__ import annotations

import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prereg.blinding import vault
from prereg.blinding.mapping import Key, read_key
from prereg.checkout.events import commit_entries
from prereg.checkout.workspace import Workspace
from prereg.keystore.signing import ssh_key
from prereg.ledger import records
from prereg.model.blinding import Blinding
from prereg.model.errors import PreregError, Refused, SetupError, VaultError
from prereg.model.evidence import Evidence
from prereg.model.ledger import MAPPING, VaultUse, ledger_path
from prereg.model.public_keys import ssh_fingerprint


class Access(NamedTuple):
    """For an operator: their private key, and the vault if `blind` ran on another machine."""

    identity: Path | None = None
    vault: Path | None = None


def own_identity(
    workspace: Workspace, given: Path | None, wanted: Collection[str]
) -> vault.Identity | None:
    """The given private key, or one from the usual places whose public half is wanted."""
    return (
        vault.unlock(given)
        if given
        else next(map(vault.unlock, _usual_keys(workspace, wanted)), None)
    )


def _usual_keys(workspace: Workspace, wanted: Collection[str]) -> Iterator[Path]:
    configured = workspace.repo.root / workspace.repo.config(
        "user.signingkey", "--type=path"
    ).removesuffix(".pub")
    for path in (
        configured,
        *workspace.home.signing_keys(),
        *(Path.home() / ".ssh" / f"id_{kind}" for kind in ("ed25519", "rsa")),
    ):
        with suppress(SetupError, OSError):
            if ssh_key(path).public in wanted:
                yield path


def _open_own_vault(workspace: Workspace, commitment: str) -> bytes:
    file, key = workspace.home.vault(commitment), workspace.home.vault_key(commitment)
    for needed, what in ((file, "vault"), (key, "vault's key")):
        if not needed.is_file():
            raise VaultError(
                f"the {what} is missing: there is no {needed}", vault.RESTORE, code="vault-missing"
            )
    secret = vault.vault_secret(key.read_bytes(), f"the vault's key {key}")
    return vault.open_vault(file.read_bytes(), secret, commitment, f"the vault {file}")


def _open_as_operator(
    workspace: Workspace, blinding: Blinding, commitment: str, access: Access
) -> bytes:
    if not blinding.operator:
        hint = "collect with the codes (`prereg blind --codes`); an `operator` can only be named before `blind`"
        raise VaultError(
            "the custodians hold the vault's key, and the study names no operator",
            hint,
            code="wrong-key",
        )
    identity = own_identity(workspace, access.identity, [blinding.operator])
    if not identity or identity.public != blinding.operator:
        message = (
            f"only the operator, {ssh_fingerprint(blinding.operator)}, can open the vault here"
        )
        raise VaultError(message, "give that private key with --identity", code="wrong-key")
    file = access.vault or workspace.home.vault(commitment)
    if not file.is_file():
        hint = "give the operator's envelope with --vault"
        raise VaultError(f"the vault is missing: there is no {file}", hint, code="vault-missing")
    data = file.read_bytes()
    mapping_file = vault.open_vault(data, identity.secret, commitment, f"the vault {file}")
    if access.vault:  # so that it is needed only once
        workspace.home.write(workspace.home.vault(commitment), data)
    return mapping_file


def open_here(
    workspace: Workspace, blinding: Blinding, commitment: str, access: Access
) -> tuple[bytes, str]:
    """The mapping file, and whose key opened it."""
    if blinding.custodians or (
        blinding.operator and not workspace.home.vault_key(commitment).exists()
    ):
        return _open_as_operator(workspace, blinding, commitment, access), ssh_fingerprint(
            blinding.operator
        )
    return _open_own_vault(workspace, commitment), "the vault's key"


def use_mapping(
    workspace: Workspace, evidence: Evidence, blinding: Blinding, purpose: str, access: Access
) -> Key:
    revealed = ledger_path(workspace.id, MAPPING)
    if revealed in evidence.current:
        return read_key(workspace.read({revealed: evidence.current[revealed]})[revealed])
    assert evidence.draw
    commitment, home = evidence.draw.commitment, workspace.home
    mapping_file, by = open_here(workspace, blinding, commitment, access)
    note = records.write(VaultUse(int(time.time()), purpose, by))
    name = f"{secrets.token_hex(8)}.toml"
    home.write(home.uses(commitment) / name, note)
    with suppress(
        PreregError
    ):  # if no commit can be made now, the next one that prereg makes here takes the note
        _commit_use(workspace, commitment, name, purpose)
    return read_key(mapping_file)


def _commit_use(workspace: Workspace, commitment: str, name: str, purpose: str) -> None:
    """Of parallel jobs, each commits the notes so far, and waits a little for its turn."""
    deadline, committed = (
        time.monotonic() + 5,
        workspace.repo.root / ledger_path(workspace.id, f"uses/{name}"),
    )
    while not committed.exists() and time.monotonic() < deadline:
        with suppress(Refused):
            if (
                not workspace.journal.exists()
            ):  # an interrupted step is for its own command to complete
                with workspace.writing():
                    if not committed.exists():
                        commit_entries(
                            workspace, "use", f"the vault was opened for {purpose}", {}, commitment
                        )
                return
        time.sleep(0.05)
