"""Assignments that are not the sequence's, and secrets that are not where they should be."""

from prereg.collection import assignment_files
from prereg.ledger import records
from prereg.model.allocation import Batch, Place, UnitEvent
from tests.scenarios.builder import EDIT, LEDGER, STUDY, declaration, sha256
from tests.scenarios.catalogue import history

ALLOCATION = '[allocation]\nunit = "id"\ncolumn = "arm"\nconditions = ["a", "b"]\nblocks = [2]\n'
LATER = 4_000_000_000


def _file(unit, place, sequence=1, time=LATER):
    batch = Batch(sequence, time, (Place(unit, place, arm="a"),))
    data = records.write(batch)
    return {LEDGER + assignment_files.single_name(batch, data): data}


def _differs(files):
    return "allocation-differs " + next(iter(files))


def _enrolled(lab):
    lab.draft(STUDY + ALLOCATION)
    lab.freeze()
    return lab.study().allocate("P1").assignment


TAKEN, SKIPPED, AGAIN, NEXT = _file("P2", 1), _file("P3", 3), _file("P1", 2), _file("P2", 2)
JUNK = {LEDGER + "assignments/1-drawn-00000000.toml": "junk\n"}
UNKNOWN_SEQUENCE = _file("P2", 1, sequence=2)


@history("empty", "incomplete", _differs(TAKEN), mended="deviated")
def a_place_taken_twice(lab):
    _enrolled(lab)
    lab.commit(TAKEN)


@history("empty", "incomplete", _differs(SKIPPED), _differs(JUNK), _differs(UNKNOWN_SEQUENCE))
def a_place_skipped_and_files_that_allocate_did_not_write(lab):
    _enrolled(lab)
    lab.commit(SKIPPED | JUNK | UNKNOWN_SEQUENCE)


@history("empty", "incomplete", _differs(AGAIN))
def a_unit_allocated_again_on_another_branch(lab):
    _enrolled(lab)
    with lab.on("side"):
        lab.commit(AGAIN)


@history("empty", "incomplete", _differs(NEXT), timings=["after-outcomes"])
def a_place_in_a_sequence_that_was_replaced(lab):
    _enrolled(lab)
    lab.amend({"s1.prereg.toml": STUDY + ALLOCATION.replace("[2]", "[4]")})
    lab.commit(NEXT)


@history("empty", "incomplete", f"allocation-differs {LEDGER}002-amendment.toml")
def a_secret_swapped_while_it_served(lab):
    _enrolled(lab)
    lab.forge("amendment", format=2, reason="Another try", allocation="0" * 64)


@history("empty", "deviated")
def a_secret_shown_early_declared_and_replaced(lab):
    _enrolled(lab)
    (secret,) = (lab.person.secrets / "vaults").iterdir()
    lab.commit({f"{LEDGER}secrets/{sha256(secret.read_bytes())}.txt": secret.read_bytes()})
    lab.amend()
    assert lab.study().allocate("P2").place == 1
    (found,) = lab.study().report().findings
    assert "public without a seal" in found.message
    lab.amend()


@history("empty", "verified")
def a_seal_that_revealed_the_secret_taken_back_and_made_again(lab):
    lab.collect(f"id,arm\nP1,{_enrolled(lab)}\n")
    lab.seal()
    lab.study().take_back()
    lab.seal()


@history("empty", "verified", note="no outcome is a table")
def a_secret_that_was_never_used_need_not_be_revealed(lab):
    lab.draft(STUDY + ALLOCATION)
    lab.freeze()
    next((lab.person.secrets / "vaults").iterdir()).unlink()
    lab.collect("Nobody came.\n", "results/diary.txt")
    lab.seal()


@history("empty", "deviated", timings=["after-outcomes"])
def an_amendment_after_an_assignment_on_another_branch(lab):
    lab.draft(STUDY + ALLOCATION)
    lab.freeze()
    with lab.on("side"):
        lab.commit(_file("P1", 1, time=1_000_000_000))
    lab.forge("amendment", EDIT, reason="Clarify", declares=[declaration("protocol-changed", "PROTOCOL.md")])


@history("empty", "verified", timings=["before-outcomes"])
def an_amendment_after_assignments_that_nobody_could_read(lab):
    blinding = '[blinding]\ncolumn = "arm"\nconditions = ["placebo", "drug"]\n'
    lab.draft(STUDY + blinding + '[allocation]\nunit = "id"\n')
    lab.study().blind()
    lab.freeze()
    lab.study().allocate("P1")
    lab.amend({"PROTOCOL.md": "# Protocol\n\nAnother primary outcome.\n"})


@history("empty", "deviated", timings=["after-outcomes"])
def an_amendment_after_assignments_that_were_in_view(lab):
    _enrolled(lab)
    lab.amend({"PROTOCOL.md": "# Protocol\n\nAnother primary outcome.\n"})


@history("empty", "verified")
def the_loss_of_a_unit_that_was_never_allocated_counts_for_nothing(lab):
    _enrolled(lab)
    lab.commit({LEDGER + "losses/0.toml": records.write(UnitEvent("P9", "Never came", LATER))})
    assert lab.study().report().allocation.lost == ()
