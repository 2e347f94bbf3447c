"""Splits a vault's key among custodians with SLIP-39, and packs the shares into files."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import shamir_mnemonic

from prereg.blinding.vault import Identity, Vault, decrypt, encrypt
from prereg.ledger.manifests import sha256
from prereg.model.blinding import Blinding
from prereg.model.errors import VaultError
from prereg.model.ledger import Draw

MAX_FILE_BYTES = 2**26


class Share(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One custodian's share of a vault's key."""

    study: str
    commitment: str
    # The draw's digest, so that nobody can later claim other custodians, another threshold or
    # another drawer.
    draw: str
    words: str
    # Each share carries the encrypted vault, so that shares alone restore the mapping.
    vault: bytes

    def __repr__(self) -> str:
        return f"Share({self.study})"  # so that no traceback or log shows the words

    def encrypted_to(self, public_keys: Iterable[str]) -> bytes:
        """Return the share as JSON, with the vault in base64, inside an age file."""
        text = json.dumps(msgspec.to_builtins(self))
        return encrypt(text.encode(), public_keys)


class _ReleaseFields(msgspec.Struct):
    """A release as its JSON file holds it, with the share in base64."""

    statement: str
    signature: str
    share: bytes


class ReleaseFile(NamedTuple):
    """What a custodian sends back: a signed statement, and their share."""

    statement: bytes
    signature: bytes
    share: bytes  # encrypted to the study's signers

    def to_bytes(self) -> bytes:
        """Return the JSON file that `read_release_file` reads."""
        fields = _ReleaseFields(self.statement.decode(), self.signature.decode(), self.share)
        content = {"prereg_release": 1, **msgspec.to_builtins(fields)}
        return json.dumps(content, indent=1).encode()


def draw_digest(draw: Draw) -> str:
    """Return the SHA-256 by which a share names the draw that it belongs to."""
    # Envelopes that custodians already hold depend on these fields and on their order.
    fields = [draw.commitment, draw.drawn_by, draw.design, draw.codes]
    return sha256(json.dumps(fields, sort_keys=True).encode())


def envelopes(study: str, draw: Draw, vault: bytes, key: bytes, blinding: Blinding) -> list[bytes]:
    """Return an encrypted share for each custodian, in their order in the study file."""
    all_words = _split(key, blinding.threshold, len(blinding.custodians))
    result = []
    for custodian, words in zip(blinding.custodians, all_words, strict=True):
        share = Share(
            study=study,
            commitment=draw.commitment,
            draw=draw_digest(draw),
            words=words,
            vault=vault,
        )
        result.append(share.encrypted_to([custodian]))
    return result


def _split(key: bytes, threshold: int, count: int) -> list[str]:
    """Return the words of `count` shares, any `threshold` of which restore the key."""
    if threshold == 1 and count > 1:
        # SLIP-39 has no 1-of-n. That is one share, which everybody gets.
        return _split(key, threshold=1, count=1) * count
    groups: list[list[str]] = shamir_mnemonic.generate_mnemonics(
        group_threshold=1, groups=[(threshold, count)], master_secret=key
    )
    return groups[0]


def open_share(data: bytes, identity: Identity, what: str, hint: str) -> Share:
    """Return the share in an age file, which messages call `what`."""
    content = decrypt(data, [identity.secret], what, hint)
    try:
        share = msgspec.json.decode(content, type=Share)
        shamir_mnemonic.Share.from_mnemonic(share.words)  # checks the words and their checksum
    except (msgspec.DecodeError, ValueError, shamir_mnemonic.MnemonicError):
        raise VaultError(f"{what} holds no share", hint) from None
    return share


def read_release_file(path: Path) -> ReleaseFile:
    """Return the release in a file. Its signature and its share are not checked yet."""
    with path.open("rb") as stream:
        data = stream.read(MAX_FILE_BYTES)
    try:
        # Unlike msgspec, json reads a file that was saved again with a byte-order mark.
        fields = msgspec.convert(json.loads(data), _ReleaseFields)
        return ReleaseFile(fields.statement.encode(), fields.signature.encode(), fields.share)
    except (msgspec.ValidationError, ValueError, RecursionError):
        raise VaultError(
            f"{path} is damaged, or is no release",
            "ask the custodian to send the file that `prereg release` wrote, again",
            code="release-damaged",
        ) from None


def combine(shares: Sequence[Share]) -> Vault:
    """Return the vault and its key, from exactly as many shares as the threshold asks for."""
    try:
        key = shamir_mnemonic.combine_mnemonics([share.words for share in shares])
    except shamir_mnemonic.MnemonicError:
        raise VaultError(
            "the released shares do not fit together", "ask the custodians to release again"
        ) from None
    return Vault(shares[0].vault, key)
