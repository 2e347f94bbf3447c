"""The limits that an allowed-signers file puts on a key, and the time by which they are judged."""

import time

import prereg
import pytest
from prereg.evidence.allowed_signers import allowed_keys
from prereg.model.allowed_keys import valid_at
from tests.support.authority import Authority
from tests.support.people import needs

LONG_AGO = "2020-06-01T12:00:00Z"
IN_2020 = 'valid-after="20200101",valid-before="20210101"'


@pytest.fixture
def allowed(tmp_path):
    def write(study, *options):
        key = prereg.public_key(study.path)
        (tmp_path / "allowed").write_text("".join(f"author {option} {key}\n" for option in options))
        return tmp_path / "allowed"

    return write


def judged(study, signers, *tsa_roots):
    report = prereg.verify(study.path, signers=signers, tsa_roots=tsa_roots).studies[0]
    return [found.code for found in report.findings], report.notes


def timestamp(study, authority, tag, stem):
    signed = study.run("git", "cat-file", "tag", tag).stdout.encode()
    study.commit({f".prereg/s1/{stem}.by-hand.tsr": authority.token_for(signed)})


@pytest.mark.parametrize("zone", ["UTC0", "EAST-9"])
def test_options_mean_what_they_mean_to_ssh_keygen(me, monkeypatch, zone):
    path, public = me.ssh_key()
    key = " ".join(public.split()[:2])
    (me.home / "sig").write_text(me.run("ssh-keygen", "-Y", "sign", "-n", "git", "-f", path, stdin="x").stdout)
    verify = ("ssh-keygen", "-Y", "verify", "-n", "git", "-I", "a", "-f", "allowed", "-s", "sig")
    namespaces = [
        f'namespaces="{names}"' for names in ("git", "file", "file,git", "g*", "*,!git", "!file", "gi", "g?t")
    ]
    dates = (
        "20200601",
        "20200601Z",
        "202006011200",
        "20200601120000Z",
        "20200601115959Z",
        "20200601120001Z",
        "202006011800",
    )
    windows = [f'{name}="{date}"' for name in ("valid-after", "VALID-BEFORE") for date in dates]
    answers = set()
    with monkeypatch.context() as patched:
        patched.setenv("TZ", zone)
        time.tzset()
        for options in ["", *namespaces, *windows, f'namespaces="file,git",{IN_2020}']:
            line = f'a {options} {key} valid-before="19990101"\n'
            (me.home / "allowed").write_text(line)
            done = me.run(*verify, "-Overify-time=20200601120000Z", stdin="x", code=None, env={"TZ": zone})
            assert valid_at(allowed_keys(line), [key], 1591012800) == (done.returncode == 0), options
            answers.add(done.returncode)
    time.tzset()
    assert len(answers) == 2


def test_a_key_counts_only_within_its_limits(study_at, allowed, me):
    study = study_at("frozen")
    assert judged(study, f"{me.ssh_key('stranger')[0]}.pub") == (["signature-invalid"], ())
    for limit in ('valid-before="20200101"', 'valid-after="29990101Z"', 'namespaces="file"'):
        assert judged(study, allowed(study, limit)) == (["signature-invalid"], ())
    assert judged(study, allowed(study, IN_2020, 'namespaces="git",valid-after="20220101"')) == ([], ())
    for date in ("tomorrow", "20201301", ""):
        with pytest.raises(prereg.UsageError, match="cannot be used"):
            judged(study, allowed(study, f'valid-before="{date}"'))


@pytest.mark.slow
def test_audit_honours_the_limits_too(study_at, allowed):
    study = study_at("frozen")
    study.commit({"results/data.csv": "score\n1\n"})
    audit = ("audit", "--protocol", "PROTOCOL.md", "--outcomes", "results/", "--tag", "s1-preregistered", "--signers")
    assert "valid-before" in study.prereg(*audit, allowed(study, IN_2020), code=1).output
    assert study.prereg(*audit, allowed(study, 'valid-after="20200101"'))


@needs("openssl")
def test_a_trusted_timestamp_outweighs_the_signers_date(study_at, allowed, tmp_path, monkeypatch):
    study = study_at("draft")
    authority = Authority(tmp_path / "authority")
    monkeypatch.setenv("GIT_COMMITTER_DATE", LONG_AGO)
    prereg.Study("s1", study.path).freeze()
    prereg.Study("s1", study.path).amend("Again")
    expired = allowed(study, IN_2020)
    findings, (note,) = judged(study, expired, authority.root)
    assert findings == [] and "only the signer's own date" in note

    # The amendment gains nothing by having no timestamp of its own.
    timestamp(study, authority, "s1-preregistered", "001-freeze")
    assert judged(study, expired, authority.root) == (["signature-unchecked"], ())
    assert judged(study, expired)[0] == []
    present = allowed(study, 'valid-after="20220101",valid-before="29990101"')
    assert judged(study, present, authority.root) == ([], ())
    assert judged(study, present)[0] == ["signature-invalid"]


def test_an_expired_entry_does_not_vouch_for_a_new_signer(study_at, allowed, me):
    study = study_at("frozen")
    (me.secrets / "signing-key").unlink()
    prereg.Study("s1", study.path).amend("Lost", new_signer=True)
    study.git("config", "--global", "gpg.ssh.allowedSignersFile", allowed(study, IN_2020))
    assert judged(study, None)[0] == ["signer-changed"]
    assert "signer-changed" in judged(study, allowed(study, IN_2020))[0]
    allowed(study, 'valid-after="20200101"')
    assert judged(study, None)[0] == []
