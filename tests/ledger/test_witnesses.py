"""Timestamps from a real authority on loopback, and two real tokens. No test reaches a public authority."""

import hashlib
import random
import threading
import time

import prereg
import pytest
from prereg.ledger import witnesses
from prereg.ledger.roots import read_roots
from prereg.ledger.tokens import check_token
from prereg.ledger.witnesses import request_token
from tests.support.authority import Authority, serving
from tests.support.docs import commands
from tests.support.hooked import OUTCOME, typed
from tests.support.people import SHARED, needs, needs_shared
from tests.support.studies import STUDY_FILE

pytestmark = needs("openssl")
ONLINE = {"PREREG_OFFLINE": "0"}  # only where every listed witness is on loopback
WITNESS, VERIFY = commands("docs/timestamps.md", "Witnesses")


@pytest.fixture
def authority(tmp_path):
    with serving(Authority(tmp_path / "authority")) as authority:
        (tmp_path / "authority-root.pem").write_bytes(authority.root.read_bytes())
        yield authority


@pytest.fixture
def study(study_at, authority):
    checkout = study_at("draft")
    checkout.write({"s1.prereg.toml": f'witnesses = ["{authority.url}"]\n{STUDY_FILE}'})
    return checkout


@pytest.fixture
def online(study, monkeypatch):
    monkeypatch.delenv("PREREG_OFFLINE")
    return prereg.Study("s1", study.path)


def report(study, *roots):
    return prereg.verify(study.path, tsa_roots=roots).studies[0]


def tokens(study):
    return study.git("ls-files", "*.tsr").split()


def is_owed(study):
    return any("prereg witness" in owed for owed in prereg.Study("s1", study.path).status().owed)


def test_only_a_digest_is_sent_and_openssl_accepts_the_token(study, authority):
    assert "timestamped s1-preregistered" in study.prereg("freeze", env=ONLINE).output
    tag = study.run("git", "cat-file", "tag", "s1-preregistered").stdout.encode()
    ((path, headers, query),) = authority.queries
    assert hashlib.sha256(tag).digest() in query and len(query) < 80 and path == "/"
    assert set(headers) <= {"Host", "Content-Type", "Content-Length", "User-Agent", "Accept-Encoding", "Connection"}
    (study.person.home / "tag").write_bytes(tag)
    study.run("openssl", "ts", "-verify", "-data", "../home/tag", "-in", *tokens(study), "-CAfile", authority.root)
    said = typed(study, [VERIFY])
    assert "witnessed by Loopback Authority" in said and "only after" not in said
    assert len(authority.queries) == 1 and not is_owed(study)


def test_every_event_is_witnessed_and_none_is_late(study, authority, online):
    online.freeze()
    study.commit({"results/data.csv": "condition,score\ncontrol,1\ntreatment,2\n"})
    online.amend("More detail")
    online.analyze()
    online.seal()
    found = report(study, authority.root)
    assert [event.witnessed_by for event in found.events] == ["Loopback Authority"] * 3
    assert (found.verdict, found.notes) == ("deviated", ())


def test_no_root_is_taken_from_the_repository_or_the_token(study, authority, online):
    online.freeze()
    study.commit({name: authority.root.read_bytes() for name in (".prereg/s1/root.pem", "cacert.pem")})
    study.git("config", "http.sslCAInfo", authority.root)
    found = report(study)
    assert (found.verdict, found.events[0].witnessed_by) == ("verified", "")
    assert "--tsa-root" in found.notes[0]
    assert "holds no certificate" in study.prereg("verify", "--tsa-root", "README.md", code=2).output


def test_offline_the_token_is_owed_and_one_obtained_after_outcomes_is_late(study, authority):
    assert "prereg witness" in study.prereg("freeze", "--offline", env=ONLINE).output
    study.refuses("witness", finding="witness-owed")
    assert is_owed(study) and not authority.queries and not report(study, authority.root).events[0].witnessed_by
    study.commit(OUTCOME)
    study.stage({"notes.txt": "Staged work.\n"})
    assert "timestamped s1-preregistered" in typed(study, [WITNESS], env=ONLINE)
    assert study.git("status", "--porcelain") == "A  notes.txt"
    found = report(study, authority.root)
    assert found.verdict == "verified" and found.events[0].witnessed_by
    assert found.notes == ("s1-preregistered was witnessed only after outcomes were committed",)
    assert "no timestamp is owed" in typed(study, [WITNESS], env=ONLINE)


def test_an_authority_that_never_finishes_leaves_the_token_owed(study, authority, online, monkeypatch):
    over = threading.Event()

    def trickle(_):
        yield b"HTTP/1.0 200 OK\r\n\r\n"
        while not over.wait(0.02):
            yield b"0"

    authority.answer = trickle
    with monkeypatch.context() as patched:
        patched.setattr(witnesses, "TIMEOUT", 0.2)
        assert "no answer within" in online.freeze().notes[-1]
    over.set()
    assert report(study).verdict == "verified" and is_owed(study)
    authority.answer = authority.stamp
    online.witness()
    assert not is_owed(study)


def test_junk_replies_are_never_committed(study, authority, online):
    prereg.Study("s1", study.path, offline=True).freeze()
    tag = study.run("git", "cat-file", "tag", "s1-preregistered").stdout.encode()
    answers = [
        lambda _: b"",
        lambda _: b"<html>Sign in to the network</html>",
        lambda _: b"0" * 2**20,
        lambda _: authority.stamp(b"a query that it rejects"),
        lambda _: authority.token_for(b"something else"),
        lambda _: authority.token_for(tag),  # for the right tag, but not for this request
        lambda query: authority.stamp(query)[:-9],
        lambda _: [b"HTTP/1.0 503 Busy\r\n\r\n"],
        lambda _: [b"\x1b[2Jnot HTTP\r\n"],
        lambda _: [],
    ]
    for authority.answer in answers:
        with pytest.raises(prereg.Refused, match="gave no timestamp"):
            online.witness()
    assert not tokens(study)


def test_one_authority_that_is_down_does_not_cost_the_others_token(study, authority, online, tmp_path):
    with serving(Authority(tmp_path / "second")) as second:
        second.answer = lambda _: []
        study.write({"s1.prereg.toml": f'witnesses = ["{second.url}", "{authority.url}"]\n{STUDY_FILE}'})
        assert "none is owed" in online.freeze().notes[-1]
        assert len(tokens(study)) == 1 and not is_owed(study)
        assert "gave no timestamp" in online.witness().notes[0]
        study.prereg("witness")  # offline
        assert len(second.queries) == 2
        second.answer = second.stamp
        online.witness()
    assert len(tokens(study)) == 2 and len(authority.queries) == 1


def test_co_authors_who_both_get_the_token_can_merge(study, authority, online, me, tmp_path):
    prereg.Study("s1", study.path, offline=True).freeze()
    theirs = me.clone(study, tmp_path / "theirs")
    online.witness()
    prereg.Study("s1", theirs.path).witness()
    study.git("pull", "--no-edit", theirs.path)
    assert len(tokens(study)) == 2 and report(study, authority.root).verdict == "verified"


def test_a_token_for_other_content_fails_and_a_forged_tag_gets_none(study, authority, online):
    prereg.Study("s1", study.path, offline=True).freeze()
    real = study.git("rev-parse", "s1-preregistered")
    unsigned = study.git("cat-file", "tag", real).partition("-----BEGIN")[0]
    study.git("update-ref", "refs/tags/s1-preregistered", study.git("mktag", stdin=unsigned))
    online.witness()
    assert not tokens(study)
    study.git("update-ref", "refs/tags/s1-preregistered", real)
    study.commit({".prereg/s1/001-freeze.other.tsr": authority.token_for(b"something else")})
    assert [one.code for one in report(study, authority.root).findings] == ["witness-invalid"]


@pytest.mark.parametrize("chain", [["middle"], ["middle", "root"], ["root", "middle"]])
def test_certificates_may_come_in_any_order(authority, chain):
    authority.send_along(*chain)
    for token in (request_token(authority.url, b"hello").data, authority.token_for(b"hello", "sha512")):
        assert check_token("", token, b"hello", read_roots([authority.root])).state == "trusted"


@needs_shared
def test_real_tokens():
    identrust, staging = ((SHARED / f"vectors/{name}.tsr").read_bytes() for name in ("identrust", "sigstore-staging"))
    root = read_roots([SHARED / "vectors/sigstore-staging-chain.pem"])[-1:]
    for token, roots, when in [(identrust, [], "2025-03-11 08:52:08"), (staging, root, "2025-05-09 11:58:55")]:
        found = check_token("", token, b"hello", roots)
        assert (found.state, time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(found.time))) == ("trusted", when)
        assert check_token("", token, b"hello!", roots).state == "invalid"
    assert check_token("", staging, b"hello", []).state == "untrusted"


@pytest.mark.filterwarnings("ignore:Parsed a serial number")
def test_damage_never_yields_another_trusted_time(tmp_path):
    authority, chance = Authority(tmp_path / "authority"), random.Random(1)
    token, roots = authority.token_for(b"hello"), read_roots([authority.root])
    sound = check_token("", token, b"hello", roots)
    earlier = token.replace(time.strftime("%Y%m%d%H", time.gmtime(sound.time)).encode(), b"2001010100", 1)
    assert check_token("", earlier, b"hello", roots).state == "unsound"
    for _ in range(300):
        at = chance.randrange(len(token))
        damaged = token[:at] + chance.randbytes(1) + token[at + chance.choice([0, 1, 1, 1, 9, 9999]) :]
        found = check_token("", damaged, b"hello", roots)
        assert found.state != "trusted" or found == sound
