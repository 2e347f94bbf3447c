"""Files that were written earlier still read, and damaged ones get a message."""

import json

import pyrage
import pytest
from prereg import VaultError
from prereg.blinding import custody, mapping, vault
from prereg.model.ledger import Draw
from tests.blinding.support import blinding_of
from tests.support.studies import BLINDING

RELEASE = '{\n "prereg_release": 1,\n "statement": "said\\n",\n "signature": "signed\\n",\n "share": "AP8="\n}'
DAMAGED = [b"", b"[]", b"{}", b"\xff", b'{"x":' + b"[" * 100_000, b'{"table": {"a": 1}, "statement": 1, "words": 1}']


def test_a_draw_keeps_the_digest_that_envelopes_hold():
    design = blinding_of(BLINDING).design()
    draw = Draw(commitment="c", drawn_by="me", design=design, codes={"condition": ["X", "Y"]})
    assert custody.draw_digest(draw) == "1df864677424f381fa9a89f1ed8954c99e019b384f681282e3debbca897d2660"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_release_reads_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "release").write_bytes(RELEASE.encode(encoding))
    release = custody.read_release_file(tmp_path / "release")
    assert release == (b"said\n", b"signed\n", b"\0\xff")
    assert release.to_bytes() == RELEASE.encode()


@pytest.mark.parametrize("data", DAMAGED, ids=range(len(DAMAGED)))
def test_a_damaged_file_is_named(tmp_path, data):
    with pytest.raises(VaultError, match="the mapping is malformed"):
        mapping.read_key(data)
    (tmp_path / "release").write_bytes(data)
    with pytest.raises(VaultError, match="is damaged, or is no release"):
        custody.read_release_file(tmp_path / "release")
    secret = pyrage.x25519.Identity.generate()
    identity = vault.Identity(tmp_path, str(secret.to_public()), secret)
    with pytest.raises(VaultError, match="the envelope holds no share"):
        custody.open_share(vault.encrypt(data, [identity.public]), identity, "the envelope", "")


def test_a_share_is_a_json_object_with_the_vault_in_base64():
    secret = pyrage.x25519.Identity.generate()
    share = custody.Share(study="s1", commitment="c", draw="d", words="w", vault=b"\0\xff")
    content = pyrage.decrypt(share.encrypted_to([str(secret.to_public())]), [secret])
    assert json.loads(content) == {"study": "s1", "commitment": "c", "draw": "d", "words": "w", "vault": "AP8="}
