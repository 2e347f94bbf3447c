"""drand's formats, against a real round of quicknet, and the relays' ways to fail."""

import json
import time

import pytest
from prereg.collection import drand, relays
from prereg.model.collection import QUICKNET, Beacon
from prereg.model.errors import Refused
from tests.support.relay import REAL_ROUND, Relay, serving

CHAIN = drand.QUICKNET_CHAIN
NUMBER = REAL_ROUND["round"]
SIGNATURE = REAL_ROUND["signature"]


def encoded(value):
    return json.dumps(value).encode()


@pytest.fixture
def relay(tmp_path, monkeypatch):
    monkeypatch.setattr(relays, "TIMEOUT", 0.7)
    monkeypatch.setattr(relays, "PATIENCE", 0.2)
    with serving(Relay(tmp_path)) as relay:
        relay.url = relay.address.rpartition("/")[0]
        relay.chain = drand.read_chain(encoded(relay.info))
        yield relay


def test_the_shipped_chain_has_quicknets_hash_and_signed_the_real_round():
    assert drand.chain_hash(CHAIN) == QUICKNET
    assert drand.read_chain(drand.write_chain(CHAIN), QUICKNET) == CHAIN
    assert drand.read_round(encoded(REAL_ROUND), CHAIN, NUMBER) == SIGNATURE
    assert json.loads(drand.write_round(NUMBER, SIGNATURE)) == REAL_ROUND


@pytest.mark.parametrize("wait", [0, 1, 2, 3, 4, 600])
@pytest.mark.parametrize("offset", [0, 1, 2])
def test_the_named_round_is_the_first_after_the_wait(wait, offset):
    now = CHAIN.genesis + 3000 + offset
    number = CHAIN.round_after(now, wait).round
    assert CHAIN.due(number - 1) < now + max(wait, 1) <= CHAIN.due(number)


@pytest.mark.parametrize(
    "signature",
    ["", "00" * 48, "c0" + "00" * 47, "97" + SIGNATURE[2:], SIGNATURE[:-2], SIGNATURE + "00", SIGNATURE.upper()],
)
def test_no_other_signature_passes(signature):
    with pytest.raises(ValueError, match=r"signature is not|not a round"):
        drand.read_round(encoded({"round": NUMBER, "signature": signature}), CHAIN, NUMBER)


def test_a_true_signature_does_not_pass_for_another_round_or_randomness():
    with pytest.raises(ValueError, match="signature is not"):
        drand.read_round(encoded(REAL_ROUND | {"round": NUMBER + 1}), CHAIN, NUMBER + 1)
    with pytest.raises(ValueError, match="randomness"):
        drand.read_round(encoded(REAL_ROUND | {"randomness": "00" * 32}), CHAIN, NUMBER)


def test_a_key_that_signs_everything_signs_nothing():
    chain = CHAIN._replace(public_key="c0" + "00" * 95)
    with pytest.raises(ValueError, match="signature is not"):
        drand.read_round(encoded({"round": 1, "signature": "c0" + "00" * 47}), chain, 1)


@pytest.mark.parametrize(
    "change",
    [
        {"period": 4},
        {"period": 0},
        {"genesis_time": CHAIN.genesis + 3600},
        {"public_key": CHAIN.public_key[::-1]},
        {"public_key": CHAIN.public_key[:96], "groupHash": CHAIN.public_key[96:] + CHAIN.group_hash},
        {"schemeID": "pedersen-bls-chained"},
        {"metadata": None},
    ],
)
def test_altered_information_does_not_pass_under_the_chains_hash(change):
    with pytest.raises(ValueError, match="chain"):
        drand.read_chain(encoded(json.loads(drand.write_chain(CHAIN)) | change))


@pytest.mark.parametrize(
    ("mood", "reason"),
    [
        ("down", "closed connection"),
        ("late", "does not have the round yet"),
        ("lying", "signature is not the beacon's"),
        ("stale", "another round"),
        ("slow", "no answer within"),
        ("junk", "not a round"),
        ("endless", "too long"),
        ("redirecting", "Found"),
    ],
)
def test_a_faulty_relay_is_named_with_its_fault(relay, mood, reason):
    relay.mood = mood
    with pytest.raises(Refused, match=reason) as refusal:
        relays.fetch_round([relay.url], relay.chain, 5)
    assert relay.url in refusal.value.message
    assert set(relay.requests) == {f"/{relay.hash}/public/5"}


def test_the_next_relay_is_tried_and_a_late_one_again(relay, tmp_path, monkeypatch):
    monkeypatch.setattr(relays, "PATIENCE", 10)
    number = relay.chain.round_after(int(time.time()), 1).round
    relay.delay = 0.3
    with serving(Relay(tmp_path)) as liar:
        liar.mood = "lying"
        urls = [liar.address.rpartition("/")[0], relay.url]
        assert relays.fetch_round(urls, relay.chain, number) == relay.round(number)["signature"]
    assert len(relay.requests) > 1


def test_a_relay_cannot_misstate_its_chain(relay):
    assert relays.fetch_chain(relay.url, relay.hash) == relay.chain
    relay.mood = "lying"
    with pytest.raises(Refused, match="do not give the chain hash"):
        relays.fetch_chain(relay.url, relay.hash)


@pytest.mark.parametrize(
    "address", ["", "https://relay.invalid", "http://127.0.0.1.invalid", "http://a.invalid@127.0.0.1", "http://["]
)
def test_offline_allows_only_loopback(address):
    """This only reads the addresses."""
    with pytest.raises(Refused, match="offline"):
        relays.usable_relays(Beacon(QUICKNET, address, 1), offline=True)
    assert relays.usable_relays(Beacon(QUICKNET, "http://[::1]:80", 1), offline=True) == ("http://[::1]:80",)
