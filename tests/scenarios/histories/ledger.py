"""Records, tags, keys and mappings that are not what they should be, and copies that lack some of them."""

import shutil

from tests.scenarios.builder import (
    AMENDED,
    DATA,
    EDIT,
    FILE,
    FREEZE,
    FROZEN,
    LEDGER,
    REPORT,
    SCRIPT,
    SEALED,
    STUDY,
    UNBLINDED,
    rows,
    sha256,
)
from tests.scenarios.catalogue import Audit, history
from tests.support.authority import Authority
from tests.support.studies import BLINDING

SEAL, MAPPING = LEDGER + "002-seal.toml", LEDGER + "mapping.json"
MANIFEST, AMENDMENT = LEDGER + "001-freeze.sha256", LEDGER + "002-amendment.toml"
TOKEN = LEDGER + "001-freeze.00000000.tsr"


@history("draft", "incomplete", "not-frozen", mended="verified")
def never_frozen(lab):
    pass


@history("empty", "incomplete", "not-frozen")
def no_study_at_all(lab):
    lab.git("tag", "-a", "-m", "Only looks like ours", FROZEN)


@history("collected", "failed", f"ledger-changed {FREEZE}", mended="verified")
def a_record_edited(lab):
    lab.commit({FREEZE: lab.read(FREEZE) + "# a remark\n"})


@history("collected", "failed", f"ledger-changed {MANIFEST}", "protocol-changed PROTOCOL.md")
def the_manifest_edited_to_fit_a_new_protocol(lab):
    listing = lab.read(MANIFEST).replace(sha256(lab.read("PROTOCOL.md")), sha256(EDIT["PROTOCOL.md"]))
    lab.commit(EDIT | {MANIFEST: listing})


@history("collected", "failed", f"ledger-changed {FREEZE}", f"ledger-changed {MANIFEST}", mended="verified")
def the_ledger_deleted(lab):
    lab.commit({FREEZE: None, MANIFEST: None})


@history("collected", "failed", f"ledger-changed {FREEZE}")
def a_record_replaced_by_a_link(lab):
    lab.commit({FREEZE: None, "copy.toml": lab.read(FREEZE)})
    lab.link(FREEZE, "../../copy.toml")


@history("collected", "failed", f"ledger-changed {FREEZE}", "not-frozen")
def the_study_and_its_tag_deleted(lab):
    lab.commit({FREEZE: None, MANIFEST: None, FILE: None})
    lab.git("tag", "-d", FROZEN)


@history("sealed", "failed", f"ledger-changed {SEAL}", f"ledger-changed {LEDGER}002-seal.sha256")
def the_seal_reverted_and_its_tag_deleted(lab):
    lab.git("revert", "--no-edit", "HEAD")
    lab.git("tag", "-d", SEALED)


@history("frozen", "failed", f"ledger-changed {FREEZE}")
def frozen_a_second_time(lab):
    lab.commit({FREEZE: None, MANIFEST: None})
    lab.forge("freeze", EDIT)


@history("draft", "failed", f"ledger-changed {FREEZE}")
def frozen_a_second_time_on_a_squashed_branch(lab):
    with lab.on("protocol"):
        lab.freeze()
        lab.commit({FREEZE: None, MANIFEST: None})
        lab.forge("freeze", EDIT)
    lab.squash("protocol")


@history("collected", "failed", f"ledger-changed {LEDGER}runs/001.toml", mended="verified")
def a_receipt_deleted(lab):
    receipt = (
        f'format = 1\nnumber = 1\ntime = "2026-01-01T00:00:00Z"\ncommit = "{lab.oid("HEAD")}"\n'
        f'labels = "open"\nseed = ""\ninputs = "{"0" * 64}"\n'
    )
    lab.commit({LEDGER + "runs/001.toml": receipt})
    lab.commit({LEDGER + "runs/001.toml": None})


@history("collected", "verified")
def a_stray_file_among_the_pointers(lab):
    lab.commit({LEDGER + "external/notes.txt": "Notes\n"})


@history("frozen", "failed", f"ledger-changed {LEDGER}003-amendment.toml")
def a_gap_in_the_chain(lab):
    lab.forge("amendment", number=3)


@history("frozen", "failed", f"ledger-changed {AMENDMENT}")
def a_record_that_names_another_predecessor(lab):
    lab.forge("amendment", previous="0" * 64)


@history("frozen", "failed", f"ledger-changed {LEDGER}002-freeze.toml", f"tag-missing {FREEZE}")
def a_second_freeze_in_the_chain(lab):
    lab.git("tag", "-d", FROZEN)
    lab.forge("freeze", tag="s1-amendment-1")


@history("draft", "failed", f"ledger-changed {LEDGER}001-seal.toml")
def a_chain_that_begins_with_a_seal(lab):
    lab.collect()
    lab.forge("seal")


@history("frozen", "failed", f"ledger-changed {AMENDMENT}")
def an_amendment_under_a_later_number(lab):
    lab.forge("amendment", tag="s1-amendment-7")


@history("frozen", "failed", f"ledger-changed {AMENDMENT}")
def an_amendment_made_on_a_history_without_the_freeze(lab):
    with lab.on("side", "HEAD~"):
        lab.git("checkout", FROZEN, "--", ".prereg")
        lab.forge("amendment")
    lab.merge("side")


@history("collected", "failed", f"ledger-changed {SEAL}")
def a_fork_in_the_chain(lab):
    with lab.on("side"):
        lab.amend()
    lab.forge("seal")
    lab.merge("side")


@history("collected", "incomplete", f"ledger-forked {SEAL}", mended="deviated")
def a_first_seal_left_on_another_branch(lab):
    with lab.on("first-try"):
        lab.seal()
    lab.git("tag", "-d", SEALED)
    lab.collect(rows(30))
    lab.forge("seal")


@history("draft", "incomplete", f"ledger-forked {FREEZE}")
def a_rival_freeze_on_another_branch(lab):
    with lab.on("opposite"):
        lab.forge("freeze", EDIT)
    lab.forge("freeze")
    lab.collect()


@history("collected", "failed", f"ledger-changed {SEAL}")
def a_seal_under_another_study_file(lab):
    other = 'protocol = ["../PROTOCOL.md", "better.py"]\noutcomes = ["../results/"]\n'
    lab.forge("seal", {"b/" + FILE: other, "b/better.py": "print(30)\n"}, study_file="b/" + FILE)


@history("collected", "failed", f"ledger-changed {SEAL}")
def a_seal_that_changes_the_signers(lab):
    lab.forge("seal", signers=[lab.person.ssh_key()[1]])


@history("collected", "failed", f"tag-moved {FREEZE}", "protocol-changed PROTOCOL.md")
def the_tag_made_again_on_a_later_protocol(lab):
    lab.tag(FROZEN, lab.commit(EDIT))


@history("collected", "failed", f"tag-moved {FREEZE}", mended="verified")
def the_tag_moved_in_a_copy(lab):
    copy = lab.clone()
    copy.tag(FROZEN, "HEAD")
    return Audit(copy)


@history("collected", "failed", f"tag-moved {FREEZE}")
def the_tag_moved_to_an_earlier_commit(lab):
    lab.tag(FROZEN, FROZEN + "~")


@history("collected", "failed", f"tag-moved {FREEZE}")
def the_tag_moved_to_a_tree(lab):
    lab.tag(FROZEN, FROZEN + "^{tree}", kind="tree")


@history("frozen", "failed", f"tag-moved {FREEZE}")
def the_tag_made_again_on_a_rebased_freeze(lab):
    lab.reset("HEAD~")
    lab.commit({"notes.md": "Notes\n"})
    lab.git("cherry-pick", FROZEN)
    lab.tag(FROZEN, "HEAD")


@history("frozen", "failed", "tag-moved")
def a_tag_for_a_record_that_is_nowhere(lab):
    lab.tag(SEALED, "HEAD", "0" * 64)


@history("draft", "failed", f"tag-moved {SCRIPT}", f"protocol-changed {SCRIPT}")
def a_manifest_that_leaves_out_the_script(lab):
    lab.forge("freeze", listing=lambda data: b"".join(one for one in data.splitlines(True) if b"run.py" not in one))


@history("collected", "failed", f"tag-moved {DATA}", f"sealed-content-changed {DATA}")
def a_seal_that_leaves_out_an_outcome(lab):
    lab.forge("seal", listing=lambda data: b"".join(one for one in data.splitlines(True) if b"results" not in one))


@history("collected", "failed", "signature-invalid", mended="verified")
def an_unsigned_tag(lab):
    copy = lab.clone()
    copy.tag(FROZEN, key=None)
    return Audit(copy)


@history("collected", "failed", "signature-invalid")
def the_tag_made_again_by_stock_git(lab):
    lab.git("tag", "-f", "-a", "-m", "Preregistered", FROZEN, "HEAD")


@history("collected", "failed", "signature-invalid")
def a_tag_signed_by_a_stranger(lab):
    lab.tag(FROZEN, key=lab.person.ssh_key()[0])


@history("collected", "failed", "signature-invalid")
def a_tag_edited_after_signing(lab):
    lab.tag(FROZEN, edit=lambda data: data.replace(b"Forged", b"Honest"))


@history("collected", "failed", "signature-invalid")
def a_signature_made_for_another_purpose(lab):
    lab.tag(FROZEN, namespace="file")


@history("collected", "failed", "signature-invalid")
def a_tag_stored_under_another_name(lab):
    lab.git("update-ref", f"refs/tags/{SEALED}", FROZEN)


@history("collected", "failed", "signature-invalid")
def an_amendment_that_lists_its_own_signer(lab):
    key, public = lab.person.ssh_key()
    lab.forge("amendment", key=key, signers=[public])


@history("frozen", "failed", "signature-invalid")
def a_seal_by_a_key_that_was_taken_off_the_list(lab):
    lab.forge("amendment", signers=[lab.person.ssh_key()[1]])
    lab.collect()
    lab.forge("seal")


@history("collected", "failed", "signature-invalid")
def a_new_signer_who_does_not_hold_the_new_key(lab):
    lab.forge("amendment", key=lab.person.ssh_key("a")[0], signers=[lab.person.ssh_key("b")[1]], new_signer=True)


@history("collected", "incomplete", "signer-changed")
def a_lost_key_replaced(lab):
    lab.become("new")
    lab.amend(new_signer=True)


@history("collected", "incomplete", "signer-changed", f"tag-missing {LEDGER}003-seal.toml")
def a_replaced_key_followed_by_a_seal_without_its_tag(lab):
    lab.become("new")
    lab.amend(new_signer=True)
    lab.forge("seal")
    lab.git("tag", "--delete", "s1-sealed")


@history("collected", "incomplete", "signer-changed")
def a_takeover_when_the_first_key_is_pinned(lab):
    pinned = lab.signers_file()
    lab.become("new")
    lab.amend(new_signer=True)
    lab.forge("seal")
    return Audit(signers=pinned)


@history("collected", "incomplete", "signer-changed")
def a_repository_that_vouches_for_its_own_new_key(lab):
    lab.become("new")
    lab.amend(new_signer=True)
    lab.git("config", "gpg.ssh.allowedSignersFile", lab.signers_file())
    return Audit(lab)


@history("sealed", "failed", "signature-invalid")
def signed_by_nobody_in_the_signers_file(lab):
    return Audit(signers=lab.signers_file(lab.person.ssh_key()[0]))


@history("collected", "failed", "fingerprint-mismatch")
def the_study_rebuilt(lab):
    cited = lab.fingerprint(FROZEN)
    lab.reset(FROZEN + "~", FROZEN)
    lab.write(EDIT)
    lab.freeze()
    lab.collect()
    return Audit(expect=cited)


@history("sealed", "failed", "fingerprint-mismatch")
def the_tail_cut_off(lab):
    cited = [lab.fingerprint(FROZEN), lab.amend(EDIT)]
    lab.reset(SEALED, AMENDED)
    return Audit(expect=cited)


@history("collected", "failed", "fingerprint-mismatch", "not-frozen")
def the_study_erased_from_history(lab):
    cited = lab.fingerprint(FROZEN)
    lab.reset(FROZEN + "~2", FROZEN)
    return Audit(expect=cited)


@history("collected", "failed", "fingerprint-mismatch", "not-frozen")
def a_study_expected_under_another_id(lab):
    return Audit(study="s2", expect=lab.fingerprint(FROZEN))


def second_study(lab, more=""):
    text = f'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n{more}'
    lab.commit({"two/s2.prereg.toml": text, "two/PROTOCOL.md": "The second protocol.\n"})
    return lab.freeze("s2")


@history("sealed", "failed", "fingerprint-mismatch .prereg/s2/001-freeze.toml")
def a_study_that_follows_a_record_which_is_gone(lab):
    with lab.on("sequel", SEALED + "~"):
        second_study(lab, 'follows = "s1"\n')
    lab.reset("sequel", SEALED)


@history("collected", "failed", "protocol-changed two/PROTOCOL.md")
def one_of_two_studies_changed(lab):
    second_study(lab)
    lab.commit({"two/PROTOCOL.md": "Changed.\n"})


@history("sealed", "incomplete", f"tag-missing {FREEZE}", f"tag-missing {SEAL}", mended="verified", by="fetch")
def cloned_without_tags(lab):
    return Audit(lab.clone("--no-tags"))


@history("collected", "incomplete", f"tag-missing {FREEZE}", mended="verified", by="fetch")
def a_lightweight_stand_in(lab):
    copy = lab.clone()
    copy.git("tag", "-f", FROZEN, FROZEN + "^{}")
    return Audit(copy)


@history("frozen", "incomplete", f"tag-missing {FREEZE}", mended="verified", by="prereg push")
def tags_never_pushed(lab):
    published = lab.clone("--bare", "--no-tags", name="published")
    lab.git("remote", "add", "origin", published.path)
    return Audit(published, mend_in=lab)


@history("frozen", "incomplete", f"tag-missing {AMENDMENT}")
def an_amendment_that_nobody_signed(lab):
    lab.amend(EDIT)
    lab.git("tag", "-d", AMENDED)


@history("sealed", "incomplete", f"tag-missing {LEDGER}003-amendment.toml")
def a_reopened_study_without_the_tag_of_its_amendment(lab):
    lab.collect(rows(15))
    lab.amend()
    lab.git("tag", "-d", AMENDED)


@history("collected", "incomplete", f"format-unknown {AMENDMENT}")
def a_change_declared_by_a_newer_version(lab):
    cited = lab.forge("amendment", EDIT, format=3)
    lab.forge("seal")
    return Audit(expect=cited)


@history("collected", "incomplete", "history-shallow", f"tag-missing {FREEZE}")
def a_shallow_clone(lab):
    return Audit(lab.clone("--depth=1"))


@history("unblinded", "incomplete", "history-shallow", mended="verified")
def a_shallow_clone_with_its_tags(lab):
    copy = lab.clone("--depth=1")
    copy.git("fetch", "--depth=1", "--tags")
    return Audit(copy)


@history("frozen", "incomplete", "history-shallow", mended="deviated")
def a_shallow_clone_of_an_amended_study(lab):
    lab.collect()
    lab.amend(EDIT)
    lab.seal()
    copy = lab.clone("--depth=1")
    copy.git("fetch", "--depth=1", "--tags")
    return Audit(copy)


@history("draft", "failed", f"outcome-before-freeze {DATA}", "history-shallow")
def a_shallow_clone_that_still_shows_outcomes_first(lab):
    lab.collect()
    lab.forge("freeze")
    return Audit(lab.clone("--depth=1"))


def partial_clone(lab, *options):
    lab.git("config", "uploadpack.allowFilter", "true")
    return lab.clone(*options)


@history("collected", "incomplete", "history-shallow", mended="verified", by="refetch")
def a_clone_without_trees(lab):
    lab.commit({"notes.md": "Notes\n"})
    lab.collect(rows(30))
    return Audit(partial_clone(lab, "--filter=tree:0"))


@history("collected", "incomplete", f"history-shallow {DATA}", mended="verified", by="refetch")
def a_clone_without_the_earlier_version_of_an_outcome(lab):
    lab.collect(rows(30))
    return Audit(partial_clone(lab, "--filter=blob:none"))


@history("frozen", "incomplete", f"history-shallow {FREEZE}", mended="verified", by="refetch")
def a_clone_without_any_file_and_a_fingerprint_to_find(lab):
    return Audit(partial_clone(lab, "--filter=blob:none", "--no-checkout"), expect=lab.fingerprint(FROZEN))


@history("collected", "incomplete", "revision-behind", mended="verified", by="pull")
def fetched_but_not_pulled(lab):
    copy = lab.clone()
    lab.seal()
    copy.git("fetch")
    return Audit(copy)


@history("collected", "incomplete", "revision-behind", mended="deviated", by="merge")
def an_amendment_kept_on_another_branch(lab):
    with lab.on("side"):
        lab.amend(EDIT)


@history("collected", "incomplete", f"revision-behind {AMENDMENT}")
def an_amendment_kept_on_another_branch_without_its_tag(lab):
    with lab.on("side"):
        lab.amend(EDIT)
    lab.git("tag", "-d", AMENDED)


@history("unblinded", "incomplete", "revision-behind")
def a_revision_from_before_the_codes_were_drawn(lab):
    return Audit(rev=FROZEN + "~2")


@history("unblinded", "incomplete", f"revision-behind {LEDGER}003-unblind.toml")
def an_unblinding_on_another_branch_without_its_tag(lab):
    lab.git("branch", "later")
    lab.reset(SEALED, UNBLINDED)


@history("blind-sealed", "failed", f"mapping-mismatch {MAPPING}")
def another_mapping_revealed(lab):
    swapped = lab.mapping().replace(b"control", b"@").replace(b"treatment", b"control").replace(b"@", b"treatment")
    lab.forge_reveal(swapped)


@history("unblinded", "failed", f"mapping-mismatch {MAPPING}", f"ledger-changed {MAPPING}")
def the_mapping_edited_after_the_reveal(lab):
    lab.commit({MAPPING: lab.read(MAPPING).replace("control", "sham")})


@history("blind-collected", "failed", f"mapping-mismatch {SEAL}")
def a_seal_with_another_commitment(lab):
    lab.forge("seal", commitment="0" * 64)


@history("blind-frozen", "failed", f"mapping-mismatch {AMENDMENT}")
def blinding_amended_away(lab):
    declares = [{"code": "protocol-changed", "path": FILE, "content": "", "message": ""}]
    lab.forge("amendment", {FILE: STUDY}, declares=declares)


@history("empty", "failed", f"mapping-mismatch {FREEZE}")
def frozen_as_blind_with_no_codes(lab):
    lab.draft(STUDY + BLINDING)
    lab.forge("freeze")


@history("blind-collected", "failed", "unblinded-before-seal")
def unblinded_with_no_seal(lab):
    lab.forge_reveal()


@history("blind-sealed", "failed", "unblinded-before-seal")
def unblinded_after_reopening(lab):
    lab.amend()
    lab.forge_reveal()


@history("blind-sealed", "failed", "unblinded-before-seal", f"sealed-content-changed {REPORT}")
def unblinded_with_another_report(lab):
    lab.forge_reveal(files={REPORT: "As we expected all along.\n"})


@history("unblinded", "failed", "unblinded-before-seal", "signature-invalid")
def unblinded_after_an_unsigned_seal(lab):
    lab.tag(SEALED, key=None)


@history("blind-collected", "failed", f"unblinded-before-seal {MAPPING}")
def the_mapping_committed_before_the_seal(lab):
    lab.commit({MAPPING: lab.mapping()})


@history("blind-collected", "incomplete", "blinding-broken key.json", mended="deviated")
def the_mapping_outside_the_ledger(lab):
    lab.commit({"key.json": lab.mapping()})


@history("blind-collected", "failed", f"unblinded-before-seal {MAPPING}")
def the_mapping_on_another_branch(lab):
    with lab.on("peek"):
        lab.commit({MAPPING: lab.mapping()})


@history("unblinded", "failed", f"ledger-changed {LEDGER}004-unblind.toml", "unblinded-before-seal")
def unblinded_twice(lab):
    lab.forge_reveal(tag="s1-sealed-2")


def _with_a_custodian(lab):
    lab.draft(STUDY + BLINDING + f'custodians = ["{lab.person.ssh_key("custodian")[1]}"]\n')
    mapping = b'{"table": {}}'
    lab.study().blind(envelopes=lab.path.parent / "envelopes")
    draw = LEDGER + "blinding-1.toml"
    lab.commit({draw: lab.read(draw).replace(lab.read(draw).split('commitment = "')[1][:64], sha256(mapping))})
    lab.freeze()
    lab.collect()
    lab.forge("seal")
    return mapping


@history("empty", "failed", f"release-invalid {LEDGER}003-unblind.toml")
def unblinded_without_the_custodian(lab):
    lab.forge_reveal(_with_a_custodian(lab))


def _released(lab, key="custodian", **altered):
    mapping = _with_a_custodian(lab)
    seal, custodian = lab.fingerprint(SEALED), " ".join(lab.person.ssh_key(key)[1].split()[:2])
    stated = {"study": "s1", "commitment": sha256(mapping), "seal": seal, "first_seal": seal, "custodian": custodian}
    text = "format = 1\n" + "".join(f'{name} = "{value}"\n' for name, value in (stated | altered).items())
    signing = ("ssh-keygen", "-Y", "sign", "-n", "prereg-release", "-f", lab.person.ssh_key(key)[0])
    release = {"releases/1.toml": text, "releases/1.toml.sig": lab.run(*signing, stdin=text).stdout}
    files = release | {"mapping.json": mapping}
    attachments = {name: sha256(data) for name, data in files.items()}
    lab.forge("unblind", {LEDGER + name: data for name, data in files.items()}, attachments=attachments)


@history("empty", "failed", f"release-invalid {LEDGER}003-unblind.toml")
def a_release_for_another_seal(lab):
    _released(lab, seal="0" * 64)


@history("empty", "failed", f"release-invalid {LEDGER}003-unblind.toml")
def a_release_by_someone_who_is_no_custodian(lab):
    _released(lab, key="stranger")


@history("empty", "verified", note="already released their share for an earlier seal")
def a_release_after_one_for_an_earlier_seal(lab):
    _released(lab, first_seal="0" * 64)


@history("empty", "incomplete", "revision-behind")
def a_revision_from_before_the_custodian_released(lab):
    _released(lab)
    return Audit(rev=SEALED)


def witness(lab):
    authority = Authority(lab.path.parent / "authority")
    lab.commit({TOKEN: authority.token_for(lab.raw("cat-file", "tag", FROZEN))})
    return authority


@history("frozen", "failed", f"witness-invalid {TOKEN}", mended="verified", needs=("openssl",))
def a_witnessed_tag_signed_again(lab):
    witness(lab)
    copy = lab.clone()
    copy.tag(FROZEN)
    return Audit(copy)


@history("frozen", "failed", f"witness-invalid {TOKEN}")
def a_token_that_is_junk(lab):
    lab.commit({TOKEN: b"\x30\x82junk"})


@history("frozen", "failed", f"ledger-changed {TOKEN}", needs=("openssl",))
def a_tag_signed_again_and_its_token_replaced(lab):
    witness(lab)
    lab.commit({TOKEN: None})
    lab.tag(FROZEN)
    shutil.rmtree(lab.path.parent / "authority")
    witness(lab)
