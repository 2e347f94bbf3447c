"""OpenPGP through git's settings, checked by an auditor who has no keyring."""

import shutil
import tempfile
from pathlib import Path

import prereg
import pytest
from prereg.ledger.signatures import check
from tests.support.docs import commands
from tests.support.hooked import script, typed
from tests.support.passphrases import prereg_at_terminal
from tests.support.people import needs
from tests.support.studies import STUDY_FILE

pytestmark = needs("gpg", "gpgv", "gpgconf")
ADDRESS = "researcher@example.invalid"
LONG_AGO = ("--faked-system-time", "20200101T000000")


class Keyring:
    """Only the person's commands see it. This process, which audits, has none."""

    def __init__(self, person):
        self.person = person

    def gpg(self, *args, passphrase="", **options):
        return self.person.run(
            "gpg", "--batch", "--pinentry-mode=loopback", "--passphrase", passphrase, *args, **options
        )

    def _made(self, *args, **options):
        return self.gpg("--status-fd=1", *args, **options).stdout.split("KEY_CREATED ")[1].split()[1]

    def key(self, *options, name="Researcher", use="sign", expiry="never", passphrase=""):
        user = f"{name} <{ADDRESS}>"
        return self._made(*options, "--quick-generate-key", user, "ed25519", use, expiry, passphrase=passphrase)

    def subkey(self, key):
        return self._made("--quick-add-key", key, "ed25519", "sign")

    def public(self, key):
        return self.gpg("--armor", "--export", key).stdout.strip()


@pytest.fixture
def keyring(me):
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:  # short, for the agent's socket
        me.env["GNUPGHOME"] = folder
        me.run("sh", "-c", 'echo s2k-count 65536 > "$GNUPGHOME/gpg-agent.conf"')
        yield Keyring(me)
        me.run("gpgconf", "--kill", "gpg-agent")


@pytest.fixture
def study(study_at):
    return study_at("draft")


def findings(study, **options):
    return [one.code for one in prereg.verify(study.path, **options).studies[0].findings]


def test_the_manuals_commands_list_only_the_key_that_signs(study, keyring, me):
    expired = keyring.key(*LONG_AGO, name="Earlier", expiry="1d")
    key = keyring.key()
    typed(study, commands("docs/signing.md", "OpenPGP"))
    study.git("verify-tag", "s1-preregistered")
    assert prereg.verify(study.path).studies[0].events[0].key == key
    assert not (me.home / ".gnupg").exists()
    for pinned, expected in [(key, []), (expired, ["signature-invalid"])]:
        (me.home / "pinned.asc").write_text(keyring.public(pinned))
        assert findings(study, signers=me.home / "pinned.asc") == expected
    record = study.read(".prereg/s1/001-freeze.toml")
    listed = record[record.index("-----BEGIN") : record.rindex("-----") + 5].replace("\\n", "\n")
    assert expired not in keyring.gpg("--show-keys", "--with-colons", stdin=listed).stdout


def test_subkeys(study, keyring):
    key = keyring.key(use="cert")
    first = keyring.subkey(key)
    study.git("config", "user.signingkey", key)
    study.prereg("freeze")
    second = keyring.subkey(key)
    exported = study.prereg("key", "show").stdout.strip()
    study.git("config", "user.signingkey", second + "!")
    study.refuses("amend", "-m", "New subkey", finding="signer-unlisted", code=2)
    study.write({"s1.prereg.toml": f"signers = ['''{exported}''']\n{STUDY_FILE}"})
    for subkey in (first, second):
        study.git("config", "user.signingkey", subkey + "!")
        study.prereg("amend", "-m", f"Signed with {subkey}")
    study.git("verify-tag", "s1-preregistered", "s1-amendment-1", "s1-amendment-2")
    assert findings(study) == []


def test_a_key_that_has_expired_since_still_counts_and_can_be_extended(study, keyring, me):
    key = keyring.key(*LONG_AGO, expiry="1d")
    study.git("config", "user.signingkey", key)
    assert "has expired" in study.refuses("freeze", finding="environment", code=2)["findings"][0]["message"]
    script(me.home / "gpg-then", 'exec gpg --faked-system-time 20200101T120000 "$@"')
    study.git("config", "gpg.program", me.home / "gpg-then")
    study.prereg("freeze")
    study.git("config", "--unset", "gpg.program")
    assert findings(study) == []
    keyring.gpg("--quick-set-expire", key, "1y")
    study.prereg("amend", "-m", "With the extended key")
    study.git("verify-tag", "s1-preregistered", "s1-amendment-1")
    assert findings(study) == []


def test_a_revoked_key_counts_for_nothing_although_it_has_also_expired(study, keyring, me):
    key = keyring.key(*LONG_AGO, expiry="1d")
    script(me.home / "gpg-then", 'exec gpg --faked-system-time 20200101T120000 "$@"')
    study.git("config", "user.signingkey", key)
    study.git("config", "gpg.program", me.home / "gpg-then")
    study.prereg("freeze")
    (me.home / "author.asc").write_text(keyring.public(key))
    assert findings(study, signers=me.home / "author.asc") == []
    revocation = Path(me.env["GNUPGHOME"], "openpgp-revocs.d", f"{key}.rev")
    keyring.gpg("--import", stdin=revocation.read_text().replace(":-----", "-----"))
    (me.home / "author.asc").write_text(keyring.public(key))
    assert findings(study, signers=me.home / "author.asc") == ["signature-invalid"]


def test_a_missing_or_locked_key_changes_nothing(study, keyring, me):
    study.git("config", "user.signingkey", ADDRESS)
    assert "not in your keyring" in study.refuses("freeze", finding="environment", code=2)["findings"][0]["message"]
    keyring.key(passphrase="open sesame")
    me.run("gpgconf", "--reload", "gpg-agent")
    assert "locked" in study.refuses("freeze", finding="environment", code=2)["findings"][0]["message"]


@needs("pinentry-curses")
def test_a_passphrase_is_asked_for_at_a_terminal(study, keyring, me):
    study.git("config", "user.signingkey", keyring.key(passphrase="open sesame"))
    me.run("gpgconf", "--reload", "gpg-agent")
    assert prereg_at_terminal(study, "freeze", passphrase="open sesame", env={"TERM": "vt100"}) == (0, 1)
    study.git("verify-tag", "s1-preregistered")


def test_an_auditor_without_gpgv_cannot_tell(study, keyring, me):
    study.git("config", "user.signingkey", keyring.key())
    study.prereg("freeze")
    (me.home / "bin").mkdir()
    (me.home / "bin/git").symlink_to(shutil.which("git"))
    study.refuses("verify", finding="signature-unchecked", code=3, env={"PATH": str(me.home / "bin")})


def test_only_a_detached_signature_of_these_bytes_by_this_key_counts(keyring):
    key, another = keyring.key(), keyring.key(name="Another")
    listed = [keyring.public(key)]

    def signed(by, text, how="--detach-sign", *options):
        made = keyring.gpg(*options, "--armor", "--local-user", by, how, stdin=text).stdout
        return made.replace("PGP MESSAGE", "PGP SIGNATURE").encode()

    assert check(b"tag\n", signed(key, "tag\n"), listed) == (set(listed), key)
    assert check(b"tag\n", signed(key, "tag\n", "--detach-sign", "--faked-system-time", "20990101T000000"), listed).keys
    for signature in (signed(key, "other\n"), signed(another, "tag\n"), signed(key, "other\n", "--sign")):
        assert not check(b"tag\n", signature, listed).keys
    revocation = (keyring.person.env["GNUPGHOME"], "openpgp-revocs.d", f"{key}.rev")
    signature = signed(key, "tag\n")
    keyring.gpg("--import", stdin=Path(*revocation).read_text().replace(":-----", "-----"))
    assert not check(b"tag\n", signature, [keyring.public(key)]).keys
