"""A signature is unsound only if the program that checks it says so."""

import os

import pytest
from prereg.git.process import ProgramBroke
from prereg.ledger.signatures import check
from tests.support.hooked import script

REJECTED = "echo 'Could not verify signature.'"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return lambda name, body: script(tmp_path / "bin" / name, body)


@pytest.fixture
def signed(me):
    path, public = me.ssh_key()
    signature = me.run("ssh-keygen", "-Y", "sign", "-n", "git", "-f", path, stdin="tag").stdout.encode()
    return signature, [" ".join(public.split()[:2])]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo 'No user exists for uid 1234' >&2; exit 255", "No user exists"),
        ("kill -9 $$", "killed"),
        ("echo 'unknown option -- Y' >&2; exit 1", "unknown option"),
        ("echo 'Good \"git\" signature with ED25519 key SHA256:cut'", "ssh-keygen"),
        (f"{REJECTED}; echo 'unknown or unsupported key type' >&2; exit 255", "unsupported key type"),
    ],
)
def test_a_failing_ssh_keygen_accuses_nobody(signed, stand_in, body, cause):
    stand_in("ssh-keygen", body)
    with pytest.raises(ProgramBroke, match=cause):
        check(b"tag", *signed)


def test_a_damaged_ssh_signature_is_still_unsound(signed):
    signature, keys = signed
    lines = signature.splitlines(keepends=True)
    assert check(b"tag", signature, keys).keys == set(keys)
    assert check(b"other", signature, keys).keys == set()
    assert check(b"tag", signature, keys, "file").keys == set()
    for position in range(1, len(lines)):
        assert check(b"tag", b"".join(lines[:position] + lines[position + 1 :]), keys).keys == set()


@pytest.mark.parametrize(
    "body",
    ["kill -9 $$", "echo 'invalid option' >&2; exit 2", "echo '[GNUPG:] ERRSIG 0123 22 8 00 1577840400 4'; exit 2"],
)
def test_a_failing_gpgv_accuses_nobody(stand_in, body):
    stand_in("gpgv", body)
    with pytest.raises(ProgramBroke, match="gpgv"):
        check(b"tag", b"-----BEGIN PGP SIGNATURE-----\n", ["-----BEGIN PGP PUBLIC KEY BLOCK-----\n"])
