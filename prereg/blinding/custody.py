"""A vault's key, split among custodians with SLIP-39, and the files in which the shares travel."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import shamir_mnemonic

from prereg.blinding.vault import Identity, decrypt, encrypt
from prereg.ledger.manifests import sha256
from prereg.model.blinding import Blinding
from prereg.model.errors import VaultError
from prereg.model.ledger import Draw

MAX_FILE_BYTES = 2**26


class Share(NamedTuple):
    """Each carries the encrypted vault, so that shares alone restore the mapping."""

    study: str
    commitment: str
    draw: str  # its digest, so that nobody can later claim other custodians, another threshold or another drawer
    words: str
    vault: str  # base64

    def __repr__(self) -> str:
        return f"Share({self.study})"

    def encrypted_to(self, public_keys: Iterable[str]) -> bytes:
        return encrypt(json.dumps(self._asdict()).encode(), public_keys)


class ReleaseFile(NamedTuple):
    statement: bytes
    signature: bytes
    share: bytes  # encrypted to the study's signers

    def to_bytes(self) -> bytes:
        fields = [
            self.statement.decode(),
            self.signature.decode(),
            base64.b64encode(self.share).decode(),
        ]
        return json.dumps(
            {"prereg_release": 1, **dict(zip(self._fields, fields, strict=True))}, indent=1
        ).encode()


def draw_digest(draw: Draw) -> str:
    return sha256(json.dumps(draw, sort_keys=True).encode())


def envelopes(study: str, draw: Draw, vault: bytes, key: bytes, blinding: Blinding) -> list[bytes]:
    """One for each custodian, in their order in the study file."""
    count, threshold = len(blinding.custodians), blinding.threshold
    # SLIP-39 has no 1-of-n; that is one share, which everybody gets.
    (words,) = shamir_mnemonic.generate_mnemonics(
        1, [(threshold, count if threshold > 1 else 1)], key
    )
    share = Share(study, draw.commitment, draw_digest(draw), "", base64.b64encode(vault).decode())
    return [
        share._replace(words=words[index % len(words)]).encrypted_to([custodian])
        for index, custodian in enumerate(blinding.custodians)
    ]


def open_share(data: bytes, identity: Identity, what: str, hint: str) -> Share:
    try:
        share = Share(**json.loads(decrypt(data, [identity.secret], what, hint)))
        shamir_mnemonic.Share.from_mnemonic(share.words)
        base64.b64decode(share.vault)
    except (ValueError, TypeError, AttributeError, shamir_mnemonic.MnemonicError):
        raise VaultError(f"{what} holds no share", hint) from None
    return share


def read_release_file(path: Path) -> ReleaseFile:
    try:
        with path.open("rb") as stream:
            fields = json.loads(stream.read(MAX_FILE_BYTES))
        return ReleaseFile(
            fields["statement"].encode(),
            fields["signature"].encode(),
            base64.b64decode(fields["share"]),
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        hint = "ask the custodian to send the file that `prereg release` wrote, again"
        raise VaultError(
            f"{path} is damaged, or is no release", hint, code="release-damaged"
        ) from None


def combine(shares: Sequence[Share]) -> tuple[bytes, bytes]:
    """The vault and its key, from exactly `threshold` shares."""
    try:
        key = shamir_mnemonic.combine_mnemonics([share.words for share in shares])
    except shamir_mnemonic.MnemonicError:
        raise VaultError(
            "the released shares do not fit together", "ask the custodians to release again"
        ) from None
    return base64.b64decode(shares[0].vault), key
