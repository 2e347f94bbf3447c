"""The codes of single rows, and hidden cells. Both are AES-SIV (RFC 5297), written in hexadecimal.

AES-SIV gives equal results for equal input, and unrelated ones otherwise. So each input begins
with a tag that is particular to its row: the same row gets the same code again, and no two rows
can be seen to share a condition. docs/blinding.md gives the format, under "With stock tools".
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2s
from typing import TYPE_CHECKING, Literal

from prereg.model.blinding import HIDDEN_CELL, ROW_CODE

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

TAG_BYTES = 7
NO_TAG = bytes(TAG_BYTES)  # for an id, which must look the same in every row and table
_PLACE_BYTES = 2

HiddenKind = Literal["N", "T"]  # a column of numbers, or of anything else

is_row_code = re.compile(ROW_CODE).fullmatch
is_hidden_cell = re.compile(HIDDEN_CELL).fullmatch


def tags_of(identities: Iterable[bytes]) -> list[bytes]:
    """Return a short tag for each row, which two rows share if they have the same identity."""
    return [blake2s(identity, digest_size=TAG_BYTES).digest() for identity in identities]


def _cipher(secret: str, purpose: str) -> AESSIV:
    """Return a cipher whose key is derived from the mapping's secret, for this purpose alone."""
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    derivation = HKDF(SHA256(), length=32, salt=None, info=purpose.encode())
    return AESSIV(derivation.derive(bytes.fromhex(secret)))


def _opened(cipher: AESSIV, cells: Iterable[str]) -> list[bytes | None]:
    """Return what follows the tag in each cell, or None where this cipher did not write it."""
    from cryptography.exceptions import InvalidTag

    contents: list[bytes | None] = []
    for cell in cells:
        try:
            contents.append(cipher.decrypt(bytes.fromhex(cell[1:]), None)[TAG_BYTES:])
        except (InvalidTag, ValueError):
            contents.append(None)
    return contents


class RowCodes:
    """Writes and reads the codes that rows get in one blinded column."""

    def __init__(self, secret: str, column: str, conditions: Iterable[str]) -> None:
        self._cipher = _cipher(secret, f"prereg row code {column}")
        # The study file may list the conditions in another order later.
        self._names = sorted(conditions)

    def write(self, tags: Sequence[bytes], conditions: Iterable[str]) -> list[str]:
        """Return the code of each row, or "" for a row whose condition is ""."""
        place_of = {name: place.to_bytes(_PLACE_BYTES) for place, name in enumerate(self._names)}
        encrypt = self._cipher.encrypt
        return [
            "R" + encrypt(tag + place_of[name], None).hex() if name else ""
            for tag, name in zip(tags, conditions, strict=True)
        ]

    def read(self, codes: Iterable[str]) -> list[str | None]:
        """Return the condition of each code, or None for one that is not of this column."""
        name_of: dict[bytes | None, str] = {}
        for place, name in enumerate(self._names):
            name_of[place.to_bytes(_PLACE_BYTES)] = name
        return list(map(name_of.get, _opened(self._cipher, codes)))


class HiddenCells:
    """Hides cells until the unblinding. A cell is given as its JSON text, which keeps its type."""

    def __init__(self, secret: str) -> None:
        self._cipher = _cipher(secret, "prereg hidden cell")

    def write(
        self, tags: Sequence[bytes], literals: Sequence[str], kind: HiddenKind, width: int
    ) -> list[str]:
        """Return the hidden form of each cell.

        `width` is a power of two. All cells that fit into it with their tags come out equally
        long, so that their length tells nothing. A longer one is padded to its own power of two.
        """
        encrypt = self._cipher.encrypt
        cells = []
        for tag, literal in zip(tags, literals, strict=True):
            content = (tag + literal.encode("utf-8", "surrogatepass")).ljust(width)
            if len(content) > width:
                content = content.ljust(power_of_two(len(content)))
            cells.append(kind + encrypt(content, None).hex())
        return cells

    def read(self, cells: Iterable[str]) -> list[str | None]:
        """Return the JSON text of each hidden cell, or None for one that is not of this study."""
        literals: list[str | None] = []
        for content in _opened(self._cipher, cells):
            if content is None:
                literals.append(None)
            else:
                literals.append(content.rstrip(b" ").decode(errors="surrogatepass"))
        return literals


def power_of_two(least: int) -> int:
    """Return the first of 16, 32, 64 and so on that is not below this number."""
    return max(16, 1 << (least - 1).bit_length())
