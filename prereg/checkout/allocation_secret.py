"""The secret behind the assignments of a study that has no mapping to take it from.

It lies beside the vaults' keys, so that backups take it.
"""

from __future__ import annotations

import secrets
from pathlib import Path
from typing import NamedTuple

from prereg.checkout.workspace import Workspace
from prereg.git.commits import NewCommit
from prereg.keystore.home import refuse_inside
from prereg.ledger.manifests import sha256
from prereg.model.allocation import secret_name
from prereg.model.errors import VaultError
from prereg.model.ledger import ledger_path
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case


class NewSecret(NamedTuple):
    """What a freeze or an amendment commits to, and what its author should know about that."""

    commitment: str = ""
    notes: tuple[str, ...] = ()


def secret_to_commit(workspace: Workspace, case: Case, study: StudyFile) -> NewSecret:
    """Make a secret if a registration needs one: there is none yet, or it is public or lost."""
    if not study.allocation or (study.blinding and not case.standing.is_revealed):
        return NewSecret()
    allocation = case.evidence.allocation
    last = allocation.series[-1] if allocation.series else None
    spent = {*allocation.revealed, *allocation.lost_secrets}
    if last and not last.uses_mapping and last.commitment not in spent:
        return NewSecret()

    data = f"{secrets.token_hex(32)}\n".encode()
    file = workspace.home.vault_key(sha256(data))
    workspace.home.write(file, data)
    subject = "any further assignments" if last else "the assignments"
    note = f"{subject} depend on the secret in {file}; back it up with `prereg key export`"
    return NewSecret(sha256(data), (note,))


def read_secret(workspace: Workspace, commitment: str, copy: Path | None = None) -> bytes:
    """Return the file of a secret. A `copy` from another machine is needed only once."""
    file = workspace.home.vault_key(commitment)
    source = copy or file
    refuse_inside(workspace.repo, source.resolve(), "the secret", "move it out, and give it again")
    if not source.is_file():
        raise VaultError(
            f"the secret behind the assignments is missing: there is no {source}",
            "copy it there from the machine that registered the study, or `prereg key import` a "
            'backup; if it is gone for good, run `prereg allocate --lost-secret -m "REASON"`',
            code="vault-missing",
        )
    data = source.read_bytes().strip() + b"\n"  # A transfer may have changed the line's end.
    if sha256(data) != commitment:
        message = f"{source} is not the secret to which the study committed"
        raise VaultError(message, f"get {file.name} again", code="wrong-key")
    if copy:
        workspace.home.write(file, data)
    return data


def reveal_secrets(workspace: Workspace, case: Case, commit: NewCommit) -> dict[str, str]:
    """Put the secrets that are not public yet into a seal, and return their digests by name."""
    allocation = case.evidence.allocation
    used = {filed.batch.sequence for filed in allocation.batches}
    owed = {}
    for series in allocation.series:
        commitment = series.commitment
        name = secret_name(commitment)
        if series.uses_mapping or ledger_path(workspace.id, name) in case.evidence.current:
            continue
        is_needed = series.number in used and commitment not in allocation.lost_secrets
        if is_needed or workspace.home.vault_key(commitment).is_file():
            owed[name] = read_secret(workspace, commitment)

    # Only the last can still serve, so only that one must not be stored before the tag is signed.
    for name in list(owed)[:-1]:
        commit.add_exact({ledger_path(workspace.id, name): owed[name]})
    for name in list(owed)[-1:]:
        commit.add_secret(ledger_path(workspace.id, name), owed[name])
    return {name: sha256(data) for name, data in owed.items()}
