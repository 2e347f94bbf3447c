"""A study that the first release froze and half collected finishes with this one."""

import shutil

import pytest
from tests.blinding.masked_studies import estimate, finish, mask, stored, true_effect
from tests.blinding.support import rows
from tests.support.people import ROOT

pytestmark = pytest.mark.slow
FIXTURE = ROOT / "tests/fixtures/format-1/half-collected"


@pytest.mark.parametrize("export", ["the rest", "everything"])
def test_it_keeps_its_shared_codes_and_is_verified(me, tmp_path, export):
    shutil.copytree(FIXTURE / "secrets", me.secrets)
    (me.secrets / "signing-key").chmod(0o600)
    repo = me.clone(FIXTURE / "study.bundle", tmp_path / "repo")
    raw = rows((FIXTURE / "raw.csv").read_text())
    first_half = stored(repo)

    if export == "the rest":
        mask(repo, raw[40:], "results/more.csv")
        masked = first_half + stored(repo, "results/more.csv")
    else:
        mask(repo, raw)
        masked = stored(repo)
    assert all(record in masked for record in first_half)
    assert ({record["arm"] for record in masked}, len(masked)) == ({"X6GG5H", "XDVN8S"}, 80)

    assert finish(repo).blinding.shared_codes
    assert estimate(repo) == pytest.approx(true_effect([record | {"condition": record["arm"]} for record in raw]))
    assert repo.json("verify", "--reproduce")["verdict"] == "verified"
