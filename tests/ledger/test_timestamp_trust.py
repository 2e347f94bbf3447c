"""Which tokens count, which stay owed, and what the author is told. Authorities are on loopback."""

import hashlib
import re
import tomllib
from urllib.parse import urlsplit

import certifi
import prereg
import pytest
from cryptography.hazmat.primitives.serialization import Encoding
from prereg.ledger import der, roots
from prereg.ledger.tokens import check_token
from prereg.ledger.witnesses import request_token, token_name
from tests.support.authority import Authority, serving
from tests.support.people import ROOT, SHARED, needs, needs_shared
from tests.support.studies import STUDY_FILE

pytestmark = needs("openssl")

# Only ever add to this list. Without its root, every study that an authority witnessed loses its time.
RELEASED_ROOTS = [
    "5d56499be4d2e08bcfcad08a3e38723d50503bde706948e42f55603019e528ae",  # IdenTrust Commercial Root CA 1
    "30d0895a9a448a262091635522d1f52010b5867acae12c78ef958fd4f4389f2f",  # IdenTrust Public Sector Root CA 1
    "552f7bdcf1a7af9e6ce672017f4f12abf77240c78e761ac203d1d9d20ac89988",  # DigiCert Trusted Root G4
]


@pytest.fixture
def authority(tmp_path):
    with serving(Authority(tmp_path / "authority")) as authority:
        yield authority


@pytest.fixture
def study(study_at, authority, monkeypatch):
    checkout = study_at("draft")
    checkout.write({"s1.prereg.toml": f'witnesses = ["{authority.url}"]\n{STUDY_FILE}'})
    monkeypatch.delenv("PREREG_OFFLINE")
    return checkout


def element(tag, *parts):
    body = b"".join(parts)
    length = bytes([len(body)]) if len(body) < 128 else b"\x82" + len(body).to_bytes(2)
    return bytes([tag]) + length + body


def with_status(token, status):
    return element(0x30, element(0x30, bytes([2, 1, status])), der.children(token)[1])


def with_broken_signature(token):
    return token[:-1] + bytes([token[-1] ^ 1])


def state(token, *root_files):
    return check_token("", token, b"hello", roots.read_roots(root_files)).state


def is_owed(study):
    return any("prereg witness" in owed for owed in prereg.Study("s1", study.path).status().owed)


def test_no_shipped_root_is_dropped_swapped_or_mislabelled():
    shipped = roots.shipped_roots()
    digests = [hashlib.sha256(root.public_bytes(Encoding.DER)).hexdigest() for root in shipped]
    assert digests == RELEASED_ROOTS
    labels = re.findall(r"# Subject: (.*)\n# SHA-256: (.*)\n# Source: .+\n-----BEGIN", roots.SHIPPED.read_text())
    assert labels == [(root.subject.rfc4514_string(), digest) for root, digest in zip(shipped, digests, strict=True)]
    assert all(digest in (ROOT / "docs/timestamps.md").read_text() for digest in digests)


@needs_shared
def test_a_real_token_outlives_certifi_and_does_not_read_it(tmp_path, monkeypatch):
    (tmp_path / "empty.pem").touch()
    reads = []
    monkeypatch.setattr(certifi, "where", lambda: reads.append(1) or tmp_path / "empty.pem")
    real = (SHARED / "vectors/identrust.tsr").read_bytes()
    assert (state(real), reads) == ("trusted", [])
    assert state(with_broken_signature(real)) == "unsound"
    monkeypatch.setattr("prereg.ledger.tokens.shipped_roots", tuple)
    assert state(real) == "untrusted"


def test_a_root_that_only_certifi_has_still_counts(authority, monkeypatch):
    monkeypatch.setattr(certifi, "where", lambda: authority.root)
    assert state(authority.token_for(b"hello")) == "trusted"


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ("extendedKeyUsage = serverAuth, clientAuth", "unsound"),
        ("nameConstraints = critical, permitted;DNS:example.invalid", "unsound"),
        ("extendedKeyUsage = timeStamping\nnameConstraints = excluded;DNS:example.invalid", "unsound"),
        ("extendedKeyUsage = codeSigning, timeStamping", "trusted"),
        ("extendedKeyUsage = anyExtendedKeyUsage", "trusted"),
    ],
)
def test_an_intermediate_that_is_limited_vouches_for_no_time(tmp_path, limit, expected):
    authority = Authority(tmp_path / "authority", middle_extension=limit)
    assert state(authority.token_for(b"hello"), authority.root) == expected


@pytest.mark.parametrize("chain", [["middle"], ["middle", "root"]])
def test_damage_is_told_from_an_unknown_root(authority, chain):
    authority.send_along(*chain)
    token = authority.token_for(b"hello")
    other_year = re.sub(rb"(?<=\x18\x0f)20\d\d", b"2001", token, count=1)
    other_policy = token.replace(bytes.fromhex("06042a030401"), bytes.fromhex("06042a030402"))
    assert state(token) == "untrusted"
    assert {state(damaged) for damaged in (with_broken_signature(token), other_year, other_policy)} == {"unsound"}


def test_granted_with_modifications_counts_and_no_other_status_does(authority):
    authority.answer = lambda query: with_status(authority.stamp(query), 1)
    token = request_token(authority.url, b"hello").data
    assert state(token, authority.root) == "trusted"
    assert state(with_status(token, 2), authority.root) == "unsound"


def test_a_rejection_shows_its_reason_as_plain_text(authority):
    words = element(0x30, element(0x0C, b"Quota used up\x1b\n"))
    replies = {
        r"Quota used up; its clock is not available\)": element(0x30, b"\x02\x01\x02", words, b"\x03\x03\x01\x00\x02"),
        "no reason given": element(0x30, b"\x02\x01\x03"),
    }
    for reason, status in replies.items():
        authority.answer = lambda _, status=status: element(0x30, status)
        with pytest.raises(ValueError, match=reason):
            request_token(authority.url, b"hello")
    authority.answer = lambda _: authority.stamp(b"no query")
    with pytest.raises(ValueError, match=r"Bad request format.*wrong data format"):
        request_token(authority.url, b"hello")


def test_a_token_that_does_not_verify_stays_owed(study, authority):
    online = prereg.Study("s1", study.path)
    authority.answer = lambda query: with_broken_signature(authority.stamp(query))
    assert re.search("does not verify.*is owed", online.freeze().notes[-1])
    assert is_owed(study) and not study.git("ls-files", "*.tsr")

    # An earlier release would have committed it.
    tag = study.run("git", "cat-file", "tag", "s1-preregistered").stdout.encode()
    broken = with_broken_signature(authority.token_for(tag))
    study.commit({".prereg/s1/" + token_name("001-freeze", authority.url, broken): broken})
    assert is_owed(study) and "does not verify" in prereg.verify(study.path).studies[0].notes[0]
    authority.answer = authority.stamp
    online.witness()
    report = prereg.verify(study.path, tsa_roots=[authority.root]).studies[0]
    assert (report.verdict, report.notes, is_owed(study)) == ("verified", (), False)
    assert report.events[0].witnessed_by


@pytest.mark.parametrize("offline_at_first", [False, True])
def test_the_author_hears_of_an_untrusted_authority_in_the_auditors_words(study, offline_at_first):
    step = prereg.Study("s1", study.path, offline=offline_at_first).freeze()
    if offline_at_first:
        step = prereg.Study("s1", study.path).witness()
    (note,) = prereg.verify(study.path).studies[0].notes
    assert "--tsa-root" in note and note in step.notes
    assert prereg.Study("s1", study.path).status().study.notes == (note,)


def test_init_names_two_authorities_whose_roots_are_shipped(me, tmp_path):
    checkout = me.init(tmp_path / "new")
    checkout.prereg("init", "s1")
    (file,) = checkout.path.rglob("*.prereg.toml")
    owners = {urlsplit(url).hostname.split(".")[-2] for url in tomllib.loads(file.read_text())["witnesses"]}
    subjects = " ".join(root.subject.rfc4514_string().lower() for root in roots.shipped_roots())
    assert len(owners) == 2 and all(f"o={owner}" in subjects for owner in owners)
