"""Opens the vault before the unblinding, and counts each time for the auditor."""

from __future__ import annotations

import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prereg.blinding import vault
from prereg.blinding.mapping import Key, read_key
from prereg.checkout.events import commit_entries
from prereg.checkout.workspace import Workspace
from prereg.git.journal import read_journal
from prereg.git.process import GitFailed
from prereg.keystore.signing import private_key_file
from prereg.ledger import records
from prereg.model.blinding import Blinding
from prereg.model.errors import PreregError, Refused, VaultError
from prereg.model.evidence import Evidence
from prereg.model.ledger import MAPPING, VaultUse, ledger_path
from prereg.model.public_keys import ssh_fingerprint

_VERB = "use"
_SECONDS_TO_WAIT = 5  # for the turn to commit, among parallel jobs
_SECONDS_BETWEEN_TRIES = 0.05


class Access(NamedTuple):
    """For an operator: their private key, and the vault if `blind` ran on another machine."""

    identity: Path | None = None
    vault: Path | None = None


class OpenedVault(NamedTuple):
    """What was in a vault, and whose key opened it."""

    mapping_file: bytes
    opened_by: str


def use_mapping(
    workspace: Workspace,
    evidence: Evidence,
    blinding: Blinding,
    purpose: str,
    access: Access,
    *,
    prefix: str = "",
) -> Key:
    """Return the mapping. Until it is public, it comes from the vault, and the use is recorded.

    The name of its note begins with the prefix.
    """
    revealed = ledger_path(workspace.id, MAPPING)
    if revealed in evidence.current:
        contents = workspace.read({revealed: evidence.current[revealed]})
        return read_key(contents[revealed])

    assert evidence.draw
    commitment = evidence.draw.commitment
    opened = open_here(workspace, blinding, commitment, access)
    use = VaultUse(int(time.time()), purpose, opened.opened_by)
    name = f"{prefix}{secrets.token_hex(8)}.toml"
    workspace.home.write(workspace.home.uses(commitment) / name, records.write(use))
    # If no commit can be made now, the next one that prereg makes here takes the note.
    with suppress(PreregError, OSError):
        _commit_use(workspace, commitment, name, purpose)
    return read_key(opened.mapping_file)


def open_here(
    workspace: Workspace, blinding: Blinding, commitment: str, access: Access
) -> OpenedVault:
    """Open the vault without the custodians: with its own key, or else as the operator."""
    if blinding.custodians:
        return _open_as_operator(workspace, blinding, commitment, access)
    if blinding.operator and not workspace.home.vault_key(commitment).exists():
        return _open_as_operator(workspace, blinding, commitment, access)
    return _open_with_own_key(workspace, commitment, access.vault)


def own_identity(
    workspace: Workspace, given: Path | None, wanted: Collection[str]
) -> vault.Identity | None:
    """Return the given private key, or one from the usual places whose public half is wanted."""
    if given:
        return vault.unlock(given)
    file = private_key_file(workspace.repo, workspace.home, wanted)
    return vault.unlock(file) if file else None


def _open_with_own_key(workspace: Workspace, commitment: str, copy: Path | None) -> OpenedVault:
    file = copy or workspace.home.vault(commitment)
    key_file = workspace.home.vault_key(commitment)
    _require_file(file, "vault", "check the path after --vault" if copy else vault.RESTORE)
    not_enough = "--vault is not enough, since the study names no operator; " if copy else ""
    _require_file(key_file, "vault's key", not_enough + vault.RESTORE)
    secret = vault.vault_secret(key_file.read_bytes(), f"the vault's key {key_file}")
    sealed = file.read_bytes()
    mapping_file = vault.open_vault(sealed, secret, commitment, f"the vault {file}")
    if copy:  # so that --vault is needed only once
        workspace.home.write(workspace.home.vault(commitment), sealed)
    return OpenedVault(mapping_file, opened_by="the vault's key")


def _open_as_operator(
    workspace: Workspace, blinding: Blinding, commitment: str, access: Access
) -> OpenedVault:
    if not blinding.operator:
        raise VaultError(
            "the custodians hold the vault's key, and the study names no operator",
            "collect with the codes (`prereg blind --codes`); "
            "an `operator` can only be named before `blind`",
            code="wrong-key",
        )
    operator = ssh_fingerprint(blinding.operator)
    identity = own_identity(workspace, access.identity, [blinding.operator])
    if not identity or identity.public != blinding.operator:
        message = f"only the operator, {operator}, can open the vault here"
        raise VaultError(message, "give that private key with --identity", code="wrong-key")

    file = access.vault or workspace.home.vault(commitment)
    _require_file(file, "vault", "give the operator's envelope with --vault")
    sealed = file.read_bytes()
    mapping_file = vault.open_vault(sealed, identity.secret, commitment, f"the vault {file}")
    if access.vault:  # keep a copy, so that --vault is needed only once
        workspace.home.write(workspace.home.vault(commitment), sealed)
    return OpenedVault(mapping_file, opened_by=operator)


def _require_file(file: Path, what: str, hint: str) -> None:
    if not file.is_file():
        raise VaultError(f"the {what} is missing: there is no {file}", hint, code="vault-missing")


def _commit_use(workspace: Workspace, commitment: str, name: str, purpose: str) -> None:
    """Commit the note of a use, waiting a little if another command is busy with the study.

    Each commit takes all the notes so far, so a parallel job may commit this one first.
    """
    committed = workspace.repo.root / ledger_path(workspace.id, f"uses/{name}")
    summary = f"the vault was opened for {purpose}"
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while time.monotonic() < deadline:
        # Git fails while another program, such as an editor's `git status`, has locked its index.
        with suppress(Refused, GitFailed):
            if _may_commit(workspace):
                with workspace.writing():
                    if not committed.exists():
                        commit_entries(workspace, _VERB, summary, {}, commitment)
                return
        if committed.exists() and not workspace.journal.exists():
            return
        time.sleep(_SECONDS_BETWEEN_TRIES)


def _may_commit(workspace: Workspace) -> bool:
    """Return False while another command's step is unfinished. That command completes it."""
    try:
        return read_journal(workspace.journal).verb == _VERB
    except FileNotFoundError:
        return True
