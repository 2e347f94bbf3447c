"""The codes of single rows, and hidden cells, both written in hexadecimal.

A code is AES key wrap with padding (RFC 5649), and a hidden cell is AES-SIV (RFC 5297). Both give
equal results for equal input, and unrelated ones otherwise. So each input begins with a tag that
is particular to its row: the same row gets the same code again, and no two rows can be seen to
share a condition. docs/blinding.md gives the format, under "With stock tools".
"""

from __future__ import annotations

import re
import struct
from binascii import a2b_hex, b2a_hex, crc32, crc_hqx
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Literal

from prereg.model.blinding import HIDDEN_CELL, ROW_CODE
from prereg.tables.column import Packed

if TYPE_CHECKING:
    from prereg.tables.column import Index

_TAG = struct.Struct(">IH")
TAG_BYTES = _TAG.size
NO_TAG = bytes(TAG_BYTES)  # for an id, which must look the same in every row and table
_PLACE_BYTES = 2
_BLOCK_BYTES = 16
# RFC 5649 wraps 8 bytes by encrypting them as one block, after this header (section 4.1).
_WRAP_HEADER = bytes.fromhex("a65959a6 00000008")

HiddenKind = Literal["N", "T"]  # a column of numbers, or of anything else

is_row_code = re.compile(ROW_CODE).fullmatch
is_hidden_cell = re.compile(HIDDEN_CELL).fullmatch


def tags_of(identities: Iterable[bytes]) -> list[bytes]:
    """Return a short tag for each row, which two rows share if they have the same identity.

    A tag is only ever stored encrypted, so it need not be secret, and two checksums will do.
    """
    rows = list(identities)
    return list(map(_TAG.pack, map(crc32, rows), map(crc_hqx, rows, repeat(0))))


def _key(secret: str, purpose: str) -> bytes:
    """Return a key that is derived from the mapping's secret, for this purpose alone."""
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    derivation = HKDF(SHA256(), length=32, salt=None, info=purpose.encode())
    return derivation.derive(bytes.fromhex(secret))


def _written(letter: str, encrypted: bytes, size: int) -> Packed:
    """Return a cell for each piece of this size: the letter, and then its hexadecimal digits."""
    return Packed(letter.encode() + b2a_hex(encrypted, letter, size), 1 + 2 * size)


class RowCodes:
    """Writes and reads the codes that rows get in one blinded column.

    Each code is what the library's `aes_key_wrap_with_padding` gives. Since that is a single
    block, all rows can go through the cipher in one call, which is many times quicker.
    """

    def __init__(self, secret: str, column: str, conditions: Iterable[str]) -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        key = _key(secret, f"prereg row code {column}")
        self._block_cipher = Cipher(algorithms.AES(key), modes.ECB())
        # The study file may list the conditions in another order later.
        self._place_of = {}
        for place, name in enumerate(sorted(conditions)):
            self._place_of[name] = place.to_bytes(_PLACE_BYTES)

    def write(self, tags: Sequence[bytes], conditions: Iterable[str]) -> Sequence[str]:
        """Return the code of each row, or "" for a row whose condition is ""."""
        names = list(conditions)
        if not names:
            return []
        places = map({**self._place_of, "": bytes(_PLACE_BYTES)}.__getitem__, names)
        blocks = _WRAP_HEADER + _WRAP_HEADER.join(map(bytes.__add__, tags, places))
        codes = _written("R", self._block_cipher.encryptor().update(blocks), _BLOCK_BYTES)
        if "" in names:
            return [code if name else "" for code, name in zip(codes, names, strict=True)]
        return codes

    def read(self, codes: Iterable[str]) -> list[str | None]:
        """Return the condition of each code, or None for one that is not of this column."""
        no_code = bytes(_BLOCK_BYTES).hex()
        digits = [code[1:] if is_row_code(code) else no_code for code in codes]
        encrypted = bytes.fromhex("".join(digits))
        blocks = self._block_cipher.decryptor().update(encrypted)
        name_of = {(_WRAP_HEADER, place): name for name, place in self._place_of.items()}
        without_tag = f"{len(_WRAP_HEADER)}s{TAG_BYTES}x{_PLACE_BYTES}s"
        return list(map(name_of.get, struct.iter_unpack(without_tag, blocks)))

    def positions(self, codes: Packed, conditions: Sequence[str]) -> Index:
        """Return where each code's condition is in `conditions`, or -1 where `read` finds none.

        This is the quick way to read a long column. Each code must have the form of one.
        """
        import numpy as np

        encrypted = a2b_hex(codes.data.replace(b"R", b""))
        layout = [("header", ">u8"), ("tag", f"V{TAG_BYTES}"), ("place", f">u{_PLACE_BYTES}")]
        blocks = np.frombuffer(self._block_cipher.decryptor().update(encrypted), layout)
        position_at = np.full(256**_PLACE_BYTES, -1, dtype=np.intp)
        for position, name in enumerate(conditions):
            if name in self._place_of:
                position_at[int.from_bytes(self._place_of[name])] = position
        is_sound = blocks["header"] == np.uint64(int.from_bytes(_WRAP_HEADER))
        return np.where(is_sound, position_at[blocks["place"]], -1)


class HiddenCells:
    """Hides cells until the unblinding. A cell is given as its JSON text, which keeps its type."""

    def __init__(self, secret: str) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        self._cipher = AESSIV(_key(secret, "prereg hidden cell"))

    def write(
        self, tags: Sequence[bytes], literals: Sequence[str], kind: HiddenKind, width: int
    ) -> Sequence[str]:
        """Return the hidden form of each cell.

        `width` is a power of two. All cells that fit into it with their tags come out equally
        long, so that their length tells nothing. A longer one is padded to its own power of two.
        """
        encrypt = self._cipher.encrypt
        contents = []
        for tag, literal in zip(tags, literals, strict=True):
            contents.append((tag + literal.encode("utf-8", "surrogatepass")).ljust(width))
        if max(map(len, contents), default=0) == width:
            encrypted = b"".join(map(encrypt, contents, repeat(None)))
            return _written(kind, encrypted, _BLOCK_BYTES + width)
        padded = [content.ljust(power_of_two(len(content))) for content in contents]
        return [kind + encrypt(content, None).hex() for content in padded]

    def read(self, cells: Iterable[str]) -> list[str | None]:
        """Return the JSON text of each hidden cell, or None for one that is not of this study."""
        from cryptography.exceptions import InvalidTag

        literals: list[str | None] = []
        for cell in cells:
            try:
                content = self._cipher.decrypt(bytes.fromhex(cell[1:]), None)
            except (InvalidTag, ValueError):
                literals.append(None)
            else:
                literals.append(content[TAG_BYTES:].rstrip(b" ").decode(errors="surrogatepass"))
        return literals


def power_of_two(least: int) -> int:
    """Return the first of 16, 32, 64 and so on that is not below this number."""
    return max(16, 1 << (least - 1).bit_length())
