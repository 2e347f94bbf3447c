"""Notes each code break on this machine, where neither a failing commit nor a reset loses it."""

from __future__ import annotations

import secrets
from pathlib import PurePosixPath

from prereg.checkout.workspace import Workspace
from prereg.ledger import records
from prereg.model.allocation import CODE_BREAKS, CodeBreak
from prereg.model.ledger import ledger_path

_IN_LEDGER = PurePosixPath(CODE_BREAKS)


def note_code_break(workspace: Workspace, commitment: str, note: CodeBreak) -> None:
    """Keep the note among the uses of the vault, which the next event takes into the ledger."""
    name = f"{_IN_LEDGER.name}{secrets.token_hex(8)}.toml"
    workspace.home.write(workspace.home.uses(commitment) / name, records.write(note))


def pending_code_breaks(workspace: Workspace, commitment: str) -> dict[str, bytes]:
    """Return the notes that this checkout's ledger lacks, by their paths from the root."""
    if not commitment:
        return {}
    pending = {}
    for note in workspace.home.uses(commitment).glob(f"{_IN_LEDGER.name}*"):
        path = ledger_path(workspace.id, f"{_IN_LEDGER.parent}/{note.name}")
        if not (workspace.repo.root / path).exists():
            pending[path] = note.read_bytes()
    return pending
