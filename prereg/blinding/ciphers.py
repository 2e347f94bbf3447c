"""The codes of single rows, and hidden cells, both written in hexadecimal.

A code is AES key wrap with padding (RFC 5649), and a hidden cell is AES-SIV (RFC 5297). Both give
equal results for equal input, and unrelated ones otherwise. So each input begins with a tag that
is particular to its row: the same row gets the same code again, and no two rows can be seen to
share a condition. docs/recovery.md gives the format, under "With stock tools".
"""

from __future__ import annotations

import hashlib
import io
import re
import struct
from binascii import a2b_hex, b2a_hex, crc32, crc_hqx
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Literal

from prereg.model.blinding import HIDDEN_CELL, ROW_CODE
from prereg.tables.column import BATCH_ROWS, Packed

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from prereg.tables.column import Index

    Tags = NDArray[np.uint64]

TAG_BYTES = 6
_PLACE_BYTES = 2
_BLOCK_BYTES = 16
# RFC 5649 wraps 8 bytes by encrypting them as one block, after this header (section 4.1).
_WRAP_HEADER = bytes.fromhex("a65959a6 00000008")

HiddenKind = Literal["N", "T"]  # a column of numbers, or of anything else

is_row_code = re.compile(ROW_CODE).fullmatch
is_hidden_cell = re.compile(HIDDEN_CELL).fullmatch


def tags_of(identities: Sequence[bytes]) -> Tags:
    """Return a short tag for each row, which two rows share if they have the same identity.

    A tag is only ever stored encrypted, so it need not be secret, and two checksums will do.
    """
    import numpy as np

    first_bytes = np.fromiter(map(crc32, identities), np.uint64, len(identities))
    last_bytes = np.fromiter(map(crc_hqx, identities, repeat(0)), np.uint64, len(identities))
    return first_bytes << np.uint64(16) | last_bytes


def tags_in_column(tags: Tags, column: str) -> Tags:
    """Return the tags of these rows' cells in one column.

    With one tag for the whole row, a row whose two doses are both 0 would stand out.
    """
    import numpy as np

    digest = hashlib.sha256(column.encode(errors="surrogatepass")).digest()
    return tags ^ np.uint64(int.from_bytes(digest[:TAG_BYTES]))


def _key(secret: str, purpose: str) -> bytes:
    """Return a key that is derived from the mapping's secret, for this purpose alone."""
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    derivation = HKDF(SHA256(), length=32, salt=None, info=purpose.encode())
    return derivation.derive(bytes.fromhex(secret))


def _written(letter: str, encrypted: bytes, size: int) -> bytes:
    """Return, for each piece of this size, the letter and then its hexadecimal digits."""
    return letter.encode() + b2a_hex(encrypted, letter, size)


def _batches(rows: int) -> list[slice]:
    return [slice(start, start + BATCH_ROWS) for start in range(0, rows, BATCH_ROWS)]


class RowCodes:
    """Writes and reads the codes that rows get in one blinded column.

    Each code is what the library's `aes_key_wrap_with_padding` gives. Since that is a single
    block, many rows can go through the cipher in one call, which is many times quicker.
    """

    def __init__(self, secret: str, column: str, conditions: Iterable[str]) -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        self._key = _key(secret, f"prereg row code {column}")
        self._block_cipher = Cipher(algorithms.AES(self._key), modes.ECB())
        # The study file may list the conditions in another order later.
        self._place_of = {}
        for place, name in enumerate(sorted(conditions)):
            self._place_of[name] = place.to_bytes(_PLACE_BYTES)

    def code_of(self, identity: bytes, condition: str) -> str:
        """Return the code of one row, as `write` does, but without the time that numpy takes."""
        from cryptography.hazmat.primitives.keywrap import aes_key_wrap_with_padding

        tag = struct.pack(">IH", crc32(identity), crc_hqx(identity, 0))
        return "R" + aes_key_wrap_with_padding(self._key, tag + self._place_of[condition]).hex()

    def write(self, tags: Tags, conditions: Sequence[str], positions: Index) -> Sequence[str]:
        """Return the code of each row's condition, or "" where its position is negative."""
        import numpy as np

        places = np.array([int.from_bytes(self._place_of[name]) for name in conditions], np.uint64)
        blocks = np.empty((len(tags), 2), dtype=">u8")
        blocks[:, 0] = int.from_bytes(_WRAP_HEADER)
        blocks[:, 1] = tags << np.uint64(8 * _PLACE_BYTES) | places[positions]

        encrypt = self._block_cipher.encryptor().update
        written = io.BytesIO()
        for batch in _batches(len(tags)):
            written.write(_written("R", encrypt(blocks[batch].tobytes()), _BLOCK_BYTES))
        codes = Packed(written.getvalue(), width=1 + 2 * _BLOCK_BYTES)

        blank_rows = np.flatnonzero(positions < 0)
        if not len(blank_rows):
            return codes
        cells = list(codes)
        for row in blank_rows.tolist():
            cells[row] = ""
        return cells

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
        self, tags: Tags, literals: Sequence[str], kind: HiddenKind, width: int
    ) -> Sequence[str]:
        """Return the hidden form of each cell.

        `width` is a power of two. All cells that fit into it with their tags come out equally
        long, so that their length tells nothing. A longer one is padded to its own power of two.
        """
        encrypt = self._cipher.encrypt
        written = io.BytesIO()
        for batch in _batches(len(tags)):
            contents = _contents(tags[batch], literals[batch], width)
            if max(map(len, contents)) > width:
                break
            encrypted = b"".join(map(encrypt, contents, repeat(None)))
            written.write(_written(kind, encrypted, _BLOCK_BYTES + width))
        else:
            return Packed(written.getvalue(), width=1 + 2 * (_BLOCK_BYTES + width))

        contents = _contents(tags, literals, width)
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


def _contents(tags: Tags, literals: Sequence[str], width: int) -> list[bytes]:
    """Return each tag and its literal, with spaces after them up to this width."""
    without_zeros = f"{8 - TAG_BYTES}x{TAG_BYTES}s"
    tag_bytes = struct.iter_unpack(without_zeros, tags.astype(">u8").tobytes())
    contents = []
    for (tag,), literal in zip(tag_bytes, literals, strict=True):
        contents.append((tag + literal.encode("utf-8", "surrogatepass")).ljust(width))
    return contents


def sorted_rows(cells: Sequence[str]) -> Index:
    """Return the rows in the order of their codes' first 64 bits. Equal ones keep their order."""
    import numpy as np

    digit_count = 16
    if not isinstance(cells, Packed):
        return np.argsort(np.array(list(cells), dtype=f"S{1 + digit_count}"), kind="stable")
    characters = np.frombuffer(cells.data, np.uint8).reshape(-1, cells.width)
    digits = characters[:, 1 : 1 + digit_count].tobytes()
    numbers = np.frombuffer(a2b_hex(digits), ">u8").astype(np.uint64)
    # A stable sort takes several times as long, and differs only among equal numbers.
    return np.argsort(numbers, kind="stable" if has_repeats(numbers) else "quicksort")


def has_repeats(numbers: NDArray[np.uint64]) -> bool:
    """Return True if two of the numbers are equal."""
    import numpy as np

    return not np.diff(np.sort(numbers)).all()


def power_of_two(least: int) -> int:
    """Return the first of 16, 32, 64 and so on that is not below this number."""
    return max(16, 1 << (least - 1).bit_length())
