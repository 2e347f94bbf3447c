"""Remembers each unblinding outside the repository, where `git reset` cannot reach it.

The keystore keeps a copy of the unblinding's record. If history no longer has that record, the
next commit that prereg makes puts the copy into the ledger's `undone/` folder.
"""

from __future__ import annotations

from collections.abc import Collection

from prereg.keystore.home import Home
from prereg.ledger import records
from prereg.ledger.manifests import sha256
from prereg.model.evidence import Evidence
from prereg.model.exposure import Unblinding
from prereg.model.ledger import ledger_path


def remember(home: Home, commitment: str, record_file: bytes) -> None:
    """Keep a copy of an unblinding's record."""
    file = home.unblindings(commitment) / f"{sha256(record_file)}.toml"
    if not file.exists():
        home.write(file, record_file)


def notes_to_add(study: str, commitment: str, besides: Collection[str]) -> dict[str, bytes]:
    """Return by ledger path each remembered unblinding whose fingerprint is not in `besides`."""
    notes = {}
    for file in sorted(Home(None).unblindings(commitment).glob("[!.]*.toml")):
        if file.stem not in besides:
            notes[ledger_path(study, f"undone/{file.name}")] = file.read_bytes()
    return notes


def not_on_record(evidence: Evidence) -> list[Unblinding]:
    """Return the unblindings that this machine remembers, and of which history has no sign."""
    if not evidence.draw:
        return []
    known = [event.fingerprint for event in evidence.events]
    known += [noted.fingerprint for noted in evidence.unblindings]
    unblindings = []
    for path, data in notes_to_add(evidence.id, evidence.draw.commitment, known).items():
        seal = records.read_record(data).previous
        unblindings.append(Unblinding(sha256(data), seal, path, commit=""))
    return unblindings
