"""SSH keys as people set them up for git. Stock `git verify-tag` must accept every tag."""

import os
import signal
import tempfile

import prereg
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from prereg.blinding import vault
from prereg.model.public_keys import can_receive
from tests.blinding.support import Custody, api, custody, drafted, frozen, with_codes
from tests.support.docs import commands
from tests.support.hooked import script, typed
from tests.support.passphrases import prereg_at_terminal
from tests.support.people import needs
from tests.support.studies import STUDY_FILE

PAGE = "docs/signing.md"


@pytest.fixture
def study(study_at):
    return study_at("draft")


@pytest.fixture
def agent(me):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        said = me.run("ssh-agent", "-s", "-a", f"{folder}/agent").stdout
        me.env["SSH_AUTH_SOCK"] = f"{folder}/agent"
        yield
        os.kill(int(said.split("SSH_AGENT_PID=")[1].split(";")[0]), signal.SIGTERM)


def use(checkout, key):
    checkout.git("config", "gpg.format", "ssh")
    checkout.git("config", "user.signingkey", key)


def is_signed_by(checkout, public, tag="s1-preregistered"):
    allowed = checkout.person.home / "allowed"
    allowed.write_text(f"author {public}\n")
    done = checkout.run("git", "-c", f"gpg.ssh.allowedSignersFile={allowed}", "verify-tag", tag, code=None)
    return done.returncode == 0 and prereg.verify(checkout.path, signers=allowed).verdict == "verified"


def list_signers(checkout, *keys):
    checkout.write({"s1.prereg.toml": f"signers = {list(keys)}\n{STUDY_FILE}"})


def test_the_manuals_commands_for_an_ssh_key(study, me, tmp_path):
    (tmp_path / "author.pub").write_text(me.ssh_key()[1])
    typed(study, commands(PAGE, "Which key signs"))
    assert 'Good "git" signature for author' in typed(study, commands(PAGE, "Checking whose key it is"))
    assert not (me.secrets / "signing-key").exists()


@pytest.mark.parametrize(("kind", "suffix"), [("ecdsa", ""), ("rsa", ".pub")])
def test_other_kinds_of_key(study, me, kind, suffix):
    path, public = me.ssh_key("my key", kind)
    use(study, f"{path}{suffix}")
    study.git("config", "commit.gpgSign", "true")
    study.prereg("freeze")
    assert is_signed_by(study, public)


@needs("ssh-agent")
@pytest.mark.parametrize("setting", ["key::{public}", "{public}", "{path}.pub"])
def test_a_key_that_only_the_agent_holds(study, me, agent, setting):
    path, public = me.ssh_key()
    use(study, setting.format(path=path, public=public))
    aside = path.rename(path.with_name("aside"))
    study.refuses("freeze", finding="environment", code=2)
    me.run("ssh-add", aside)
    study.prereg("freeze")
    assert is_signed_by(study, public)


@needs("ssh-agent")
@pytest.mark.parametrize("signs_commits", ["false", "true"])
def test_a_locked_key_changes_nothing_until_the_agent_has_it(study, me, agent, signs_commits):
    study.git("config", "commit.gpgSign", signs_commits)
    path, public = me.ssh_key(passphrase="open sesame")
    path.with_suffix(".pub").unlink()
    use(study, path)
    code = "git-failed" if signs_commits == "true" else "environment"
    assert "ssh-add" in study.refuses("freeze", finding=code, code=2)["findings"][0]["hint"]
    script(me.home / "askpass", "echo open sesame")
    me.run("ssh-add", path, env={"SSH_ASKPASS": str(me.home / "askpass"), "SSH_ASKPASS_REQUIRE": "force"})
    study.prereg("freeze")
    assert is_signed_by(study, public)


@needs("ssh-agent")
@pytest.mark.parametrize("command", ["ssh-add -L", """sh -c 'echo "key::$(ssh-add -L)"'"""])
def test_the_default_key_command(study, me, agent, command):
    path, public = me.ssh_key()
    study.git("config", "gpg.format", "ssh")
    study.git("config", "gpg.ssh.defaultKeyCommand", command)
    assert "ssh-add" in study.refuses("freeze", finding="environment", code=2)["findings"][0]["hint"]
    me.run("ssh-add", path, me.ssh_key("second")[0])
    study.prereg("freeze")
    assert is_signed_by(study, public) and not (me.secrets / "signing-key").exists()


@needs("ssh-agent")
def test_with_custodians_a_key_in_the_agent_alone_is_refused_at_the_freeze(repo, me, agent, tmp_path):
    path, public = me.ssh_key("work")
    me.run("ssh-add", path)
    aside = path.rename(path.with_name("aside"))
    custodians = Custody(tmp_path)
    drafted(repo, custody(custodians.keys(), 1))
    repo.prereg("blind", "--envelopes", custodians.envelopes)
    draft = repo.read("s1.prereg.toml")
    repo.write({"s1.prereg.toml": f"signers = {[public]}\n{draft}"})
    for setting in (f"key::{public}", f"{path}.pub"):
        use(repo, setting)
        assert "cannot open a share" in repo.refuses("freeze", finding="environment", code=2)["findings"][0]["message"]
    use(repo, aside)
    repo.prereg("freeze")


@needs("ssh-agent")
def test_with_custodians_an_amendment_cannot_leave_only_a_key_in_the_agent(repo, me, agent, tmp_path, monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", me.env["SSH_AUTH_SOCK"])
    path, _ = me.ssh_key("work")
    use(repo, f"{path}.pub")
    me.run("ssh-add", path)
    path.unlink()
    custodians = Custody(tmp_path)
    second = f"signers = {[me.ssh_key('second')[1]]}\n"
    study = frozen(repo, custody(custodians.keys(), 1), top=second, envelopes=custodians.envelopes)
    repo.write({"s1.prereg.toml": repo.read("s1.prereg.toml").replace(second, "")})
    with pytest.raises(prereg.SetupError, match="cannot open a share"):
        study.amend("Drop the second key")


def rsa_public_key(bits):
    key = rsa.RSAPublicNumbers(65537, 2 ** (bits - 1) + 1).public_key()
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


@pytest.mark.parametrize("bits", [1024, 2047, 2048, 3072, 4096, 4097, 8192])
def test_the_sizes_of_rsa_key_that_can_receive_are_those_that_age_takes(bits):
    try:
        vault.encrypt(b"share", [rsa_public_key(bits)])
    except prereg.SetupError:
        assert not can_receive(rsa_public_key(bits))
    else:
        assert can_receive(rsa_public_key(bits))


def test_with_custodians_a_large_rsa_key_needs_a_second_key_and_then_unblinds(repo, me, tmp_path):
    me.run("ssh-keygen", "-q", "-t", "rsa", "-b", "4104", "-N", "", "-f", "large")
    use(repo, me.home / "large")
    custodians = Custody(tmp_path)
    drafted(repo, custody(custodians.keys(), 1))
    repo.prereg("blind", "--envelopes", custodians.envelopes)
    assert "4096" in repo.refuses("freeze", finding="study-file-invalid", code=2)["findings"][0]["message"]
    second, public = me.ssh_key("second")
    repo.write({"s1.prereg.toml": f"signers = {[public]}\n{repo.read('s1.prereg.toml')}"})
    api(repo).freeze()
    repo.commit({"results/data.csv": with_codes(repo)})
    api(repo).analyze()
    api(repo).seal()
    custodians.release(0)
    repo.prereg("unblind", "--yes", "--release", tmp_path / "0.release", "--identity", second)
    assert prereg.verify(repo.path).verdict == "verified"


def test_a_passphrase_is_asked_for_once_at_a_terminal(study, me):
    path, public = me.ssh_key(passphrase="open sesame")
    path.with_suffix(".pub").unlink()
    use(study, path)
    before = study.state()
    assert prereg_at_terminal(study, "freeze", passphrase="wrong") == (2, 1)
    assert study.state() == before
    assert prereg_at_terminal(study, "freeze", passphrase="open sesame", env={"DISPLAY": "unused"}) == (0, 1)
    assert is_signed_by(study, public)


def test_a_key_that_cannot_be_used_changes_nothing(study, me):
    path, public = me.ssh_key()
    path.unlink()
    for setting in ("~/.ssh/absent", "README.md", f"{path}.pub", f"key::{public[:40]}"):
        use(study, setting)
        study.refuses("freeze", finding="environment", code=2)
    study.git("config", "gpg.format", "x509")
    assert "X.509" in study.prereg("freeze", code=2).output
    assert not (me.secrets / "signing-key").exists()


def test_the_key_that_prereg_made_outlasts_a_later_setting(study_at, me):
    study = study_at("frozen")
    made = prereg.public_key(study.path)
    for number, setting in enumerate([me.ssh_key()[0], "~/.ssh/absent"], 1):
        use(study, setting)
        prereg.Study("s1", study.path).amend(f"Setting {number}")
        assert is_signed_by(study, made, f"s1-amendment-{number}")


def test_a_co_author_signs_once_listed(study_at, other, tmp_path):
    study = study_at("frozen")
    theirs = other("colleague").clone(study, tmp_path / "theirs")
    show, amend = commands(PAGE, "Co-authors")
    key = typed(theirs, [show]).strip()
    list_signers(theirs, key)
    theirs.refuses("amend", "-m", "Add myself", finding="signer-unlisted", code=2)
    theirs.git("restore", ".")
    list_signers(study, key)
    typed(study, [amend])
    theirs.git("pull")
    theirs.prereg("amend", "-m", "Mine")
    assert is_signed_by(theirs, key, "s1-amendment-2")


def test_a_rotated_key_signs_nothing_further(study, me):
    (old_path, old), (new_path, new) = me.ssh_key("old"), me.ssh_key("new")
    use(study, old_path)
    registered = prereg.Study("s1", study.path)
    registered.freeze()
    list_signers(study, old, new)
    registered.amend("Add the new key")
    use(study, new_path)
    list_signers(study, new)
    registered.amend("Retire the old key")
    assert is_signed_by(study, new, "s1-amendment-2")
    use(study, old_path)
    study.refuses("amend", "-m", "With the old key", finding="signer-unlisted", code=2)


def test_a_lost_key_needs_the_auditors_word(study_at, me):
    study = study_at("frozen")
    (me.secrets / "signing-key").unlink()
    study.refuses("amend", "-m", "No key", finding="signer-unlisted", code=2)
    declare, _ = commands(PAGE, "A lost key")
    typed(study, [declare])
    assert [one.code for one in prereg.verify(study.path).studies[0].findings] == ["signer-changed"]
    assert is_signed_by(study, prereg.public_key(study.path), "s1-amendment-1")
    study.git("config", "gpg.ssh.allowedSignersFile", me.home / "allowed")
    study.prereg("gate", code=1)
    study.git("config", "--global", "gpg.ssh.allowedSignersFile", me.home / "allowed")
    study.prereg("gate")


@pytest.mark.slow
def test_an_amendment_does_not_call_open_what_it_closes(study_at, me):
    study = study_at("frozen")
    key = me.secrets / "signing-key"
    first = key.read_bytes()
    key.unlink()
    study.prereg("amend", "--new-signer", "-m", "Another key")
    study.write({"README.md": "Reworded.\n"})
    assert "still open" in study.prereg("amend", "-m", "With the new key").stdout
    key.write_bytes(first)
    assert "still open" not in study.prereg("amend", "--new-signer", "-m", "The first key again").stdout
    (left,) = prereg.verify(study.path).studies[0].findings
    assert left.message.startswith("s1-amendment-3 is signed by a new key")
