"""`--vault` in a self-held study is either used or refused."""

import pytest
from prereg.model.errors import VaultError
from tests.blinding.masked_studies import mask, script, start
from tests.support.studies import RAW


@pytest.mark.slow
def test_a_given_vault_is_checked_used_and_kept(repo, me):
    start(repo, script())
    (vault,) = (me.secrets / "vaults").glob("*.age")
    sealed = vault.read_bytes()
    given = me.home / "given.age"

    with pytest.raises(VaultError, match=r"given\.age"):
        mask(repo, RAW, vault=given)
    given.write_bytes(b"something else")
    with pytest.raises(VaultError, match=r"given\.age"):
        mask(repo, RAW, vault=given)
    assert vault.read_bytes() == sealed

    vault.replace(given)
    mask(repo, RAW, vault=given)
    assert vault.read_bytes() == sealed

    vault.with_suffix(".key").unlink()
    with pytest.raises(VaultError) as refusal:
        mask(repo, RAW, vault=given)
    assert "--vault is not enough" in refusal.value.hint
