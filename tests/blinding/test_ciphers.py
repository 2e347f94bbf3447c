"""Codes and hidden cells that are made in bulk equal those that the library makes one by one."""

import random

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from prereg.blinding.ciphers import HiddenCells, RowCodes, sorted_rows, tags_in_column, tags_of

SECRET = "ab" * 32
ROWS = 5000  # more than one batch
IDENTITIES = [b"p%d" % row for row in range(ROWS)]
CONDITIONS = ["treatment", "control", "booster"]


@pytest.mark.parametrize("lowest", [0, -1], ids=["all assigned", "some blank"])
def test_codes_in_bulk_are_those_of_single_rows(lowest):
    codes = RowCodes(SECRET, "arm", CONDITIONS)
    positions = np.random.default_rng(1).integers(lowest, 3, ROWS)
    expected = [
        codes.code_of(identity, CONDITIONS[position]) if position >= 0 else ""
        for identity, position in zip(IDENTITIES, positions, strict=True)
    ]
    assert list(codes.write(tags_of(IDENTITIES), CONDITIONS, positions)) == expected


@pytest.mark.parametrize(("last", "last_width"), [('"é"', 16), ('"longer than the rest"', 32)])
def test_hidden_cells_are_the_librarys(last, last_width):
    key = HKDF(SHA256(), 32, None, b"prereg hidden cell").derive(bytes.fromhex(SECRET))
    literals = [*map(str, range(ROWS - 1)), last]
    widths = [16] * (ROWS - 1) + [last_width]
    tags = tags_of(IDENTITIES)
    expected = []
    for tag, literal, width in zip(tags.tolist(), literals, widths, strict=True):
        content = (tag.to_bytes(6) + literal.encode()).ljust(width)
        expected.append("T" + AESSIV(key).encrypt(content, None).hex())
    assert list(HiddenCells(SECRET).write(tags, literals, "T", 16)) == expected


def test_no_two_cells_share_a_tag_although_rows_and_columns_are_named_alike():
    tags = [tags_in_column(tags_of(IDENTITIES), f"dose{number}") for number in range(10)]
    assert len(set(np.concatenate(tags).tolist())) == 10 * ROWS
    assert max(map(np.max, tags)) < 2**48


@pytest.mark.parametrize("units", [ROWS, 7])
def test_rows_are_sorted_by_their_codes_and_those_of_a_unit_keep_their_order(units):
    identities = [IDENTITIES[row % units] for row in random.Random(1).sample(range(ROWS), ROWS)]
    codes = RowCodes(SECRET, "arm", CONDITIONS).write(tags_of(identities), CONDITIONS, np.zeros(ROWS, int))
    expected = sorted(range(ROWS), key=codes.__getitem__)
    assert sorted_rows(codes).tolist() == expected
    assert sorted_rows(list(codes)).tolist() == expected
