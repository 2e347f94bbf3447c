"""A study with a beacon, from the freeze to an auditor's fresh clone."""

import hashlib
import json
import os
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import prereg
import pytest
from prereg.checkout import seed as seeding
from prereg.collection import drand
from prereg.model.collection import QUICKNET
from tests.scenarios.builder import DATA, FILE, FREEZE, LEDGER, SCRIPT, STUDY, lab_at
from tests.scenarios.catalogue import summary
from tests.support import authority as tsa
from tests.support.people import needs
from tests.support.relay import REAL_ROUND, Relay, serving
from tests.support.studies import BLINDING

pytestmark = pytest.mark.slow

REAL_DUE = drand.QUICKNET_CHAIN.due(REAL_ROUND["round"])
QUICKNET_TABLE = '\n[collection]\nbeacon = "quicknet"\n'
EDITED = {"PROTOCOL.md": "# Protocol\n\nAnother hypothesis.\n"}
USE = LEDGER + "kit-lists/first.toml"


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    return tmp_path_factory.mktemp("beacon-stages")


@pytest.fixture
def lab(me, stages):
    return lab_at("empty", me, stages)


@pytest.fixture
def relay(tmp_path):
    with serving(Relay(tmp_path / "relay")) as relay:
        yield relay


@pytest.fixture
def authority(tmp_path):
    with tsa.serving(tsa.Authority(tmp_path / "authority")) as authority:
        yield authority


@contextmanager
def at(seconds):
    date = f"@{int(seconds)} +0000"
    with mock.patch.dict(os.environ, GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date):
        yield


def freeze(lab, text, ago=60):
    """The round is due already, unless `ago` is 0."""
    lab.draft(text)
    with at(time.time() - ago):
        return lab.study().freeze()


def named(lab, record=FREEZE):
    return tomllib.loads(lab.read(record))["beacon"]


def round_path(lab):
    return f"{LEDGER}beacon/{named(lab)['chain'][:16]}-{named(lab)['round']}.json"


def fetch(lab):
    return prereg.seed("items", path=lab.path)


def audit(lab, relay=None, **options):
    clone = lab.clone("--no-checkout", name=f"clone-{time.monotonic_ns()}")
    return prereg.verify(clone.path, beacon_info=[relay.info_file] if relay else [], **options)


def documented_seed(fingerprint, signature=""):
    return hashlib.sha256(f"prereg seed 1\n{fingerprint}\n{signature}\n".encode()).hexdigest()


def documented_number(seed, name):
    return int(hashlib.sha256(f"prereg named seed 1\n{seed}\n{name}\n".encode()).hexdigest()[:8], 16)


def codes(result):
    return result.verdict, sorted({one.code for one in result.studies[0].findings})


def test_the_real_round_verifies_offline(lab):
    lab.draft(STUDY + QUICKNET_TABLE)
    with at(REAL_DUE - 600):
        step = lab.study().freeze()
    assert named(lab) == {"chain": QUICKNET, "round": REAL_ROUND["round"]}
    with pytest.raises(prereg.Refused, match="offline"):
        fetch(lab)
    lab.collect()
    assert "round was never fetched" in audit(lab).studies[0].headline

    lab.commit({round_path(lab): json.dumps(REAL_ROUND)})
    result = audit(lab)
    beacon = result.studies[0].beacon
    assert summary(result) == ("verified", [])
    assert (beacon.is_sound, beacon.witnessed_before, beacon.due) == (True, False, "2023-09-15T11:00:03Z")
    assert beacon.seed == documented_seed(step.fingerprint, REAL_ROUND["signature"])
    assert fetch(lab) == documented_number(beacon.seed, "items")
    assert "no trusted timestamp" in result.studies[0].headline


def test_the_seed_is_waited_for_and_then_needs_no_relay(lab, relay):
    step = freeze(lab, STUDY + relay.table(wait=4), ago=0)
    assert any("publish the fingerprint before then" in note for note in step.notes)
    assert any("add `witnesses`" in note and "--redraw" in note for note in step.notes)
    done = lab.prereg("seed")
    assert "no trusted timestamp" in done.stderr
    signature = relay.round(named(lab)["round"])["signature"]
    assert done.stdout.strip() == documented_seed(step.fingerprint, signature)
    relay.mood = "down"
    assert lab.json("seed", "items")["number"] == fetch(lab)
    assert lab.git("status", "--porcelain") == ""


def test_waiting_is_reported_more_often_as_the_round_nears(monkeypatch):
    now = [0.0]
    clock = mock.Mock(time=lambda: now[0], sleep=lambda seconds: now.append(now.pop() + seconds))
    monkeypatch.setattr(seeding, "time", clock)
    lines = []
    seeding._wait_for(7, 600, lines.append)
    assert now == [600]
    assert lines[0] == "waiting 600 s for round 7 of the beacon, due at 1970-01-01T00:10:00Z"
    assert 10 < len(lines) < 20


def test_a_lying_relay_changes_nothing_and_another_can_take_its_place(lab, relay, tmp_path):
    freeze(lab, STUDY + relay.table())
    lab.collect()
    relay.mood = "lying"
    before = lab.state()
    with pytest.raises(prereg.Refused, match="not the beacon's"):
        fetch(lab)
    assert lab.state() == before
    with serving(Relay(tmp_path / "mirror")) as mirror:
        lab.amend({FILE: STUDY + mirror.table()})
        fetch(lab)
    beacon = audit(lab, relay).studies[0].beacon
    assert (beacon.is_sound, beacon.redraws, beacon.round) == (True, 0, named(lab)["round"])


def test_a_freeze_that_cannot_learn_the_chain_changes_nothing(lab, relay):
    lab.draft(STUDY + relay.table())
    relay.mood = "junk"
    before = lab.state()
    with pytest.raises(prereg.Refused, match="no information on the beacon's chain"):
        lab.freeze()
    assert lab.state() == before


def test_clones_and_parallel_jobs_fetch_the_same_round_and_merge(lab, relay):
    freeze(lab, STUDY + relay.table())
    clone = lab.clone()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(fetch, [lab, lab, lab, clone]))) == 1
    assert lab.git("log", "--format=%s").count("of the beacon") == 1
    lab.git("pull", "--quiet", "--no-edit", clone.path, "main")
    assert summary(audit(lab, relay)) == ("verified", [])


def test_a_key_from_the_repository_is_not_trusted(lab, relay, tmp_path):
    freeze(lab, STUDY + relay.table())
    fetch(lab)
    result = audit(lab)
    assert summary(result) == ("incomplete", ["beacon-unchecked"])
    assert not result.studies[0].beacon.is_sound
    assert codes(audit(lab, Relay(tmp_path, secret=5))) == ("incomplete", ["beacon-unchecked"])
    assert lab.json("verify", "--beacon-info", relay.info_file)["studies"][0]["beacon"]["is_sound"]
    assert lab.study().gate().verdict == "verified"
    assert "s1 is in order" in prereg.export(tmp_path / "out", path=lab.path, beacon_info=relay.info_file).summary

    relay.info_file.write_text(json.dumps(relay.info | {"hash": QUICKNET}))
    with pytest.raises(prereg.UsageError, match="do not give the chain hash"):
        audit(lab, relay)


@pytest.mark.parametrize("forgery", ["other key", "other round", "junk", "other name"])
def test_a_forged_round_fails(lab, relay, forgery):
    freeze(lab, STUDY + relay.table())
    number = named(lab)["round"]
    path = round_path(lab)
    files = {
        "other key": {path: json.dumps(relay.round(number, secret=3))},
        "other round": {path: json.dumps(relay.round(number - 1))},
        "junk": {path: "[" * 100_000},
        "other name": {path.replace(str(number), str(number - 1)): json.dumps(relay.round(number - 1))},
    }[forgery]
    lab.commit(files)
    assert codes(audit(lab, relay)) == ("failed", ["beacon-invalid"])
    with pytest.raises(prereg.Refused, match="no sound seed"):
        fetch(lab)


def test_the_hook_refuses_a_forged_round_and_a_redraw_gets_past_one(lab, relay):
    freeze(lab, STUDY + relay.table())
    lab.prereg("hooks", "install")
    lab.stage({round_path(lab): json.dumps(relay.round(named(lab)["round"], secret=3))})
    assert "beacon-invalid" in lab.run("git", "commit", "-m", "Round", code=1).output
    lab.commit({})
    lab.prereg("amend", "--redraw", "-m", "The round was damaged")
    fetch(lab)
    result = audit(lab, relay)
    assert summary(result) == ("verified", [])
    assert "the seed was redrawn once" in result.studies[0].headline
    assert result.studies[0].amendments[0].weight == "substantive"


@pytest.mark.parametrize("forgery", ["own key", "no chain", "earlier round", "other chain", "no round", "no beacon"])
def test_a_record_that_does_not_fit_fails(lab, relay, forgery):
    lab.draft(STUDY + ("" if forgery == "no beacon" else QUICKNET_TABLE))
    chain = relay.hash if forgery == "other chain" else QUICKNET
    number = REAL_ROUND["round"] - (forgery == "earlier round")
    info = drand.write_chain(drand.QUICKNET_CHAIN)
    if forgery in ("own key", "other chain"):
        info = json.dumps(relay.info | {"hash": chain})
    files = {} if forgery in ("no chain", "no round") else {f"{LEDGER}beacon/{chain[:16]}.json": info}
    fields = {} if forgery == "no round" else {"beacon": {"chain": chain, "round": number}}
    lab.forge("freeze", files, time="2023-09-15T10:50:03Z", **fields)
    assert codes(audit(lab, relay)) == ("failed", ["beacon-invalid"])


def witnessed_study(authority, table):
    os.environ["PREREG_OFFLINE"] = "0"  # The authority and the relay are both on loopback.
    return f'witnesses = ["{authority.url}"]\n' + STUDY + table


@needs("openssl")
def test_only_a_trusted_timestamp_before_the_round_counts(lab, relay, authority):
    step = freeze(lab, witnessed_study(authority, relay.table(wait=3600)))
    assert any("--tsa-root" in note for note in step.notes)
    lab.amend(EDITED)
    report = audit(lab, relay, tsa_roots=[authority.root]).studies[0]
    assert (report.beacon.witnessed_before, report.beacon.later_amendments) == (True, ())
    assert "beacon" not in report.headline
    assert not audit(lab, relay).studies[0].beacon.witnessed_before

    os.environ["PREREG_OFFLINE"] = "1"
    lab.amend({SCRIPT: "print('another effect')\n"})
    lab.amend({FILE: 'title = "A title"\n' + lab.read(FILE)})
    report = audit(lab, relay, tsa_roots=[authority.root]).studies[0]
    assert report.beacon.later_amendments == ("s1-amendment-2",)
    assert "no timestamp places s1-amendment-2 before" in report.headline
    assert any("run `prereg witness` before" in note for note in lab.study().amend("Again", redraw=True).notes)


@needs("openssl")
def test_a_timestamp_later_than_the_round_is_named_whatever_git_says(lab, relay, authority, capsys):
    step = freeze(lab, witnessed_study(authority, relay.table(wait=600)), ago=3600)
    assert any("--redraw" in note for note in step.notes)
    fetch(lab)
    assert "--redraw" in capsys.readouterr().err
    report = audit(lab, relay, tsa_roots=[authority.root]).studies[0]
    assert not report.beacon.witnessed_before
    assert "timestamp is later than the beacon's round" in report.headline

    lab.amend(redraw=True)
    assert audit(lab, relay, tsa_roots=[authority.root]).studies[0].beacon.witnessed_before


def test_each_change_of_the_terms_replaces_the_seed(lab, relay):
    step = freeze(lab, STUDY)
    seeds = [fetch(lab)]
    assert seeds == [documented_number(documented_seed(step.fingerprint), "items")]
    with pytest.raises(prereg.UsageError, match="has no beacon"):
        lab.amend(redraw=True)
    with at(time.time() - 30):
        for wait in (1, 2):
            lab.amend({FILE: STUDY + relay.table(wait)})
            seeds.append(fetch(lab))
    assert len(set(seeds)) == 3
    lab.collect()
    result = audit(lab, relay)
    assert summary(result) == ("verified", [])
    assert "redrawn 2 times" in result.studies[0].headline
    for text in (STUDY, STUDY + relay.table(3)):
        with pytest.raises(prereg.Refused, match="can no longer be replaced"):
            lab.amend({FILE: text})


def unguarded_redraw(lab):
    """What an altered copy of the tool would sign."""
    with mock.patch("prereg.commands.amend.replaces_seed", return_value=True):
        lab.amend(redraw=True)


@pytest.mark.parametrize("path", [DATA, USE])
@pytest.mark.parametrize("branch", ["main", "side"])
def test_a_redraw_after_an_outcome_or_an_assignment_is_refused_and_fails(lab, relay, path, branch):
    freeze(lab, STUDY + relay.table())
    fetch(lab)
    lab.git("switch", "--quiet", "--force-create", branch)
    lab.collect(path=path, days=-0.0003)
    lab.git("switch", "--quiet", "main")
    with pytest.raises(prereg.Refused, match="can no longer be replaced"):
        lab.amend(redraw=True)
    with mock.patch("prereg.commands.amend.search_outcomes", return_value=[]):
        unguarded_redraw(lab)
    assert "beacon-invalid" in codes(audit(lab, relay))[1]


def test_a_redraw_that_admits_to_outcomes_fails(lab, relay):
    freeze(lab, STUDY + relay.table())
    lab.write({DATA: "id,score\n1,2\n"})
    unguarded_redraw(lab)
    assert codes(audit(lab, relay)) == ("failed", ["beacon-invalid"])


def test_a_coauthor_who_missed_the_redraw_has_a_way_on(lab, relay):
    freeze(lab, STUDY + relay.table())
    with lab.on("coauthor"):
        pass
    with at(time.time() - 30):
        lab.amend(redraw=True)
    lab.git("switch", "--quiet", "coauthor")
    lab.collect()
    lab.git("switch", "--quiet", "main")
    lab.merge("coauthor")
    assert codes(audit(lab, relay)) == ("incomplete", ["ledger-forked"])
    lab.amend()
    assert summary(audit(lab, relay)) == ("deviated", [])


def test_a_squashed_redraw_needs_its_branch(lab, relay):
    freeze(lab, STUDY + relay.table())
    with lab.on("work"), at(time.time() - 30):
        lab.amend(redraw=True)
        fetch(lab)
        lab.collect(path=USE)
        lab.collect()
    lab.squash("work", keep=True)
    assert "beacon-invalid" not in codes(audit(lab, relay))[1]
    assert "order-lost" not in codes(audit(lab, relay))[1]
    lab.git("branch", "-D", "work")
    assert "order-lost" in codes(audit(lab, relay))[1]


def test_assignments_without_the_round_are_unchecked_until_it_is_fetched(lab, relay):
    freeze(lab, STUDY + relay.table())
    lab.collect(path=USE)
    assert "beacon-unchecked" in codes(audit(lab, relay))[1]
    lab.prereg("seed")
    assert "beacon-unchecked" not in codes(audit(lab, relay))[1]


def test_the_analysis_gets_the_seed_once_it_exists(lab, relay):
    script = 'import os\nopen(os.environ["PREREG_OUT"] + "/seed.txt", "w").write(os.environ.get("PREREG_SEED", ""))\n'
    lab.draft(STUDY + '[analysis]\ncommand = ["python3", "-S", "analysis/run.py"]\n' + relay.table())
    lab.commit({SCRIPT: script})
    with at(time.time() - 60):
        lab.freeze()
    fetch(lab)
    lab.collect()
    lab.analyze()
    (written,) = lab.path.rglob("seed.txt")
    assert written.read_text() == audit(lab, relay).studies[0].beacon.seed != ""


def test_a_script_takes_its_seed_from_the_variable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREREG_REPO", str(tmp_path))
    with pytest.raises(prereg.Refused, match="no seed yet"):
        prereg.seed("items")
    monkeypatch.setenv("PREREG_SEED", "ab" * 32)
    assert prereg.seed("items") == documented_number("ab" * 32, "items") != prereg.seed("order")
    monkeypatch.setenv("PREREG_SEED", "42")
    with pytest.raises(prereg.UsageError, match="does not hold"):
        prereg.seed("items")


def test_a_study_without_a_beacon_never_loads_the_signature_library(lab):
    lab.draft()
    code = (
        "import prereg, sys; prereg.Study().freeze(); prereg.seed('a'); assert prereg.verify();"
        "print('py_arkworks_bls12381' in sys.modules)"
    )
    assert lab.run(sys.executable, "-c", code).stdout == "False\n"


def test_a_shallow_clone_accuses_no_redraw(lab, relay):
    freeze(lab, STUDY + relay.table())
    with at(time.time() - 30):
        lab.amend(redraw=True)
    fetch(lab)
    lab.collect()
    result = prereg.verify(lab.clone("--depth=1").path, beacon_info=relay.info_file)
    assert result.verdict == "incomplete"
    assert "beacon-invalid" not in codes(result)[1]


def test_an_assignment_fetches_the_round_and_fixes_the_seed(lab, relay):
    allocation = '[allocation]\nunit = "id"\ncolumn = "arm"\nconditions = ["a", "b"]\n'
    freeze(lab, STUDY + relay.table() + allocation)
    lab.study().allocate("p1")
    assert audit(lab, relay).studies[0].beacon.is_sound
    assert "can no longer be replaced" in lab.prereg("amend", "--redraw", "-m", "Unlucky", code=1).output
    unguarded_redraw(lab)
    assert "beacon-invalid" in codes(audit(lab, relay))[1]


def test_with_mapping_hands_on_the_seed(lab, relay):
    lab.draft(STUDY + BLINDING + relay.table())
    lab.commit({SCRIPT: 'import os\nprint(os.environ["PREREG_SEED"])\n'})
    lab.study().blind()
    with at(time.time() - 60):
        lab.freeze()
    printed = lab.prereg("with-mapping", "--", "python3", SCRIPT).stdout.strip()
    assert printed == audit(lab, relay).studies[0].beacon.seed != ""


def test_places_that_are_reserved_on_a_remote_after_a_redraw_are_in_order(lab, relay, tmp_path):
    allocation = '[allocation]\nunit = "id"\ncolumn = "arm"\nconditions = ["a", "b"]\n'
    freeze(lab, STUDY + relay.table() + allocation)
    with at(time.time() - 30):
        lab.amend(redraw=True)
    lab.person.run("git", "init", "--quiet", "--bare", tmp_path / "shared.git")
    lab.git("remote", "add", "origin", tmp_path / "shared.git")
    online = {"PREREG_OFFLINE": "0"}
    lab.prereg("push", env=online)
    lab.prereg("allocate", "P1", env=online)
    assert "prereg-places" in lab.git("branch", "--all")
    assert summary(prereg.verify(lab.path, beacon_info=[relay.info_file])) == ("verified", [])
