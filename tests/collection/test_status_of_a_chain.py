"""`status` trusts no more beacons than `verify` does, and the study goes on all the same."""

import time

import prereg
from tests.support.relay import Relay, serving
from tests.support.studies import STUDY_FILE


def test_status_agrees_with_verify_on_a_chain_that_is_not_shipped(study_at, tmp_path, monkeypatch):
    checkout = study_at("draft")
    study = prereg.Study("s1", checkout.path)
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{int(time.time()) - 60} +0000")  # so the round is due
    monkeypatch.setenv("PREREG_OFFLINE", "0")  # The relay is on loopback, and there is no witness.
    with serving(Relay(tmp_path / "relay")) as relay:
        checkout.write({"s1.prereg.toml": STUDY_FILE + relay.table(wait=4)})
        prereg.Study("s1", checkout.path).freeze()
        prereg.seed("items", path=checkout.path)
    checkout.commit({"results/data.csv": "condition,score\ncontrol,1\ntreatment,2\n"})
    status = study.status()
    assert status.study == prereg.verify(checkout.path).studies[0]
    assert [found.code for found in status.study.findings] == ["beacon-unchecked"]
    assert status.next == "prereg analyze"
    checkout.prereg("gate")
