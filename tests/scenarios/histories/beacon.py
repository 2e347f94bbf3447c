"""Seeds that an auditor cannot take for the beacon's."""

import json
import tomllib

import prereg
from tests.scenarios.builder import FREEZE, LEDGER, STUDY
from tests.scenarios.catalogue import Audit, history
from tests.support.relay import REAL_ROUND, Relay, serving

FORGED = LEDGER + "beacon/52db9ba70e0cc0f6-657413.json"


def _seeded(lab):
    with serving(Relay(lab.person.home)) as relay, lab.clock(-1):
        lab.draft(STUDY + relay.table())
        lab.freeze()
        prereg.seed(path=lab.path)
    lab.collect()
    return relay


@history("empty", "incomplete", "beacon-unchecked")
def a_beacon_of_the_authors_own(lab):
    _seeded(lab)


@history("empty", "verified")
def a_beacon_that_the_auditor_trusts(lab):
    return Audit(beacon_info=_seeded(lab).info_file)


@history("empty", "failed", f"beacon-invalid {FORGED}")
def a_true_round_that_the_freeze_did_not_name(lab):
    lab.draft(STUDY + '[collection]\nbeacon = "quicknet"\n')
    lab.freeze()
    assert tomllib.loads(lab.read(FREEZE))["beacon"]["round"] > REAL_ROUND["round"]
    lab.commit({FORGED: json.dumps(REAL_ROUND)})
