"""A trial from its first participant to its audit."""

import tomllib
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import prereg
import pytest
from prereg.collection import assignment_files
from prereg.ledger import records
from prereg.model.allocation import ArmFlow, Batch, Place
from tests.allocation.trials import Trial, messages, other_arm, study_file
from tests.support.relay import Relay, serving

pytestmark = pytest.mark.slow


def refusal(step, *args, kind=prereg.Refused, **options):
    with pytest.raises(kind) as caught:
        step(*args, **options)
    return caught.value


def sealed_anyway(trial):
    """As by somebody who has taken the check out of their copy."""
    with mock.patch("prereg.commands.seal.refuse_unallocated_rows"):
        trial.seal()


def test_an_honest_trial_with_a_loss_and_an_exclusion_is_verified(repo):
    trial = Trial.frozen(repo, study_file(total=8))
    trial.enrol(8)
    assert trial.study.report().verdict == "verified"
    lost_arm = trial.arms.pop("P3")
    trial.collect(wild=["P1"])
    error = refusal(trial.study.analyze)
    assert "P3 (1 unit)" in messages(error.findings)
    assert "--lost" in error.findings[0].hint
    assert "has a row" in refusal(trial.study.record_loss, "P1", "moved").message

    trial.study.record_loss("P3", "moved away")
    trial.study.analyze()
    assert not trial.ledger("secrets")
    trial.study.seal()
    report = trial.audit()
    assert (report.verdict, report.findings) == ("verified", ())
    assert "1 of 8 allocated units was lost" in report.headline
    assert report.allocation.is_recomputed and report.allocation.rows_were_checked
    assert [(note.unit, note.reason, note.arm) for note in report.allocation.lost] == [("P3", "moved away", lost_arm)]
    for flow in report.allocation.flow:
        with_rows = list(trial.arms.values()).count(flow.arm)
        lost, excluded = int(flow.arm == lost_arm), int(flow.arm == trial.arms["P1"])
        assert flow == ArmFlow(flow.arm, with_rows + lost, lost, excluded, with_rows - excluded)
    assert refusal(trial.study.allocate, "P9", {"site": "york"}).code == "sealed"


def test_litter_among_the_assignments_changes_nothing(repo):
    trial = Trial.frozen(repo, study_file(total=8))
    first = trial.study.allocate("P1", {"site": "leeds"})
    repo.write({f".prereg/t/assignments/{name}": "junk" for name in (".DS_Store", "._1-drawn-ab.toml")})
    repo.git("add", ".prereg")
    repo.git("commit", "--no-verify", "-m", "Add everything")
    assert trial.study.allocate("P1", {"site": "leeds"}).place == first.place
    trial.study.allocate("P2", {"site": "leeds"})
    report = trial.audit()
    assert (report.verdict, report.allocation.allocated) == ("verified", 2)


def test_asking_again_and_bad_input(repo):
    trial = Trial.frozen(repo, study_file(total=8))
    first = trial.study.allocate("007", {"site": "leeds"})
    state = repo.state()
    again = trial.study.allocate(" 007 ", {"Site": " LEEDS"})
    assert again == trial.study.allocate("007") == first._replace(is_new=False, notes=())
    assert "site=leeds" in refusal(trial.study.allocate, "007", {"site": "york"}).message
    assert "too like" in refusal(trial.study.allocate, "7", {"site": "leeds"}).message
    for unit, stratum in [
        ("", {"site": "leeds"}),
        ("a\nb", {"site": "leeds"}),
        ("ann@example.org", {"site": "leeds"}),
        ("P2", {}),
        ("P2", {"site": "leds"}),
        ("P2", {"site": "leeds", "age": "old"}),
    ]:
        assert refusal(trial.study.allocate, unit, stratum, kind=prereg.UsageError).hint
    assert repo.state() == state
    second = trial.study.allocate("P2", {"site": "Leeds "})
    assert (second.place, second.stratum) == (2, {"site": "leeds"})

    repo.write({"PROTOCOL.md": "Changed.\n"})
    assert refusal(trial.study.allocate, "P3", {"site": "york"}).code == "protocol-changed"


@pytest.mark.parametrize("fault", ["no row", "another arm", "another stratum", "never allocated", "blank arm"])
def test_rows_that_differ_are_refused_caught_and_declared(repo, fault):
    trial = Trial.frozen(repo)
    trial.enrol(3)
    arms = dict(trial.arms)
    if fault == "no row":
        del arms["P2"]
    changes = {"another arm": {"P2": other_arm(trial.arms["P2"])}, "never allocated": {"P9": "drug"}}
    arms |= (changes | {"blank arm": {"P2": ""}}).get(fault, {})
    trial.collect(arms, site="york" if fault == "another stratum" else "Leeds")
    expected = "no row" if fault == "blank arm" else fault
    assert expected in messages(refusal(trial.seal).findings)

    sealed_anyway(trial)
    assert expected in messages(trial.audit().findings)
    trial.study.amend("a mistake at the site")
    trial.seal()
    assert trial.study.report().verdict == "deviated"


def forge(trial, place):
    batch = Batch(1, 1_800_000_000, (place,))
    data = records.write(batch)
    trial.checkout.commit({".prereg/t/" + assignment_files.single_name(batch, data): data})


def test_a_forged_arm_and_a_gap_are_caught(repo, tmp_path):
    trial = Trial.frozen(repo)
    trial.study.kit_list(3, tmp_path / "kits.csv", stratum={"site": "leeds"})
    coming = [line.split(",")[-1] for line in (tmp_path / "kits.csv").read_text().splitlines()[1:]]
    forge(trial, Place("P1", 1, {"site": "leeds"}, other_arm(coming[0])))
    trial.collect({"P1": other_arm(coming[0])})
    trial.seal()
    assert "another arm than the sequence gives: P1" in messages(trial.audit().findings)

    repo.git("switch", "-c", "side")
    forge(trial, Place("P3", 3, {"site": "leeds"}, coming[2]))
    repo.git("switch", "main")
    assert "P3 has place 3 of leeds, and nobody has the one before" in messages(trial.audit().findings)


def test_a_finished_study_needs_its_true_secret(repo):
    trial = Trial.frozen(repo)
    trial.enrol(1)
    trial.collect()
    with mock.patch("prereg.commands.seal.reveal_secrets", return_value={}):
        trial.seal()
    report = trial.audit()
    assert "secret of its sequence is not out" in messages(report.findings)
    repo.commit({report.findings[0].path: "0" * 64 + "\n"})
    assert "is not the secret" in messages(trial.audit().findings)


def test_a_reset_frees_no_place(repo):
    trial = Trial.frozen(repo)
    trial.enrol(2)
    repo.git("reset", "--hard", "HEAD~1")
    assert trial.study.allocate("P3", {"site": "leeds"}).place == 3
    assert trial.audit().allocation.allocated == 3


def test_parallel_calls_take_different_places(repo):
    Trial.frozen(repo)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda unit: repo.json("allocate", unit, "--stratum", "site=a"), "ABCA")
    assert len({(answer["unit"], answer["place"], answer["assignment"]) for answer in answers}) == 3
    assert prereg.verify(repo.path).verdict == "verified"
    assert repo.git("status", "--porcelain") == ""


def test_a_loss_after_the_look_must_be_declared(repo):
    trial = Trial.frozen(repo, study_file(total=6))
    trial.enrol(6)
    trial.collect()
    trial.study.analyze()
    trial.enrol(1, start=7)
    assert trial.study.record_loss("P7", "never came").notes
    assert [found.code for found in trial.study.report().findings] == ["data-after-look"]
    trial.study.amend("one more was enrolled by mistake")
    assert trial.study.report().verdict == "deviated"


def test_a_unit_that_came_back_does_not_count_twice(repo):
    trial = Trial.frozen(repo, study_file(total=8))
    trial.enrol(7)
    trial.study.record_loss("P7", "no answer")
    trial.collect()
    assert "counting as lost" in messages(refusal(trial.study.analyze).findings)
    trial.enrol(1, start=8)
    trial.collect()
    trial.study.analyze()
    assert trial.study.report().allocation.lost == ()


def test_an_interim_look_may_await_rows(repo):
    trial = Trial.frozen(repo, study_file(total=12) + '[plan.looks]\nat = [6]\nspending = "pocock"\n')
    trial.enrol(8)
    trial.collect(dict(list(trial.arms.items())[:6]))
    trial.study.analyze()
    trial.study.record_loss("P8", "moved away")
    assert trial.audit().verdict == "verified"

    del trial.arms["P8"]
    trial.enrol(4, start=9)
    trial.collect()
    trial.study.analyze()
    trial.study.seal()
    report = trial.audit()
    assert report.verdict == "verified" and "1 registered interim look was taken" in report.headline
    assert "Not as planned" not in repo.read("report/final/report.md")


def test_rows_outside_git_are_said_to_be_unchecked(repo):
    trial = Trial.frozen(repo, study_file(more='external = ["results/"]\n'), {".gitignore": "results/\n"})
    trial.enrol(1)
    repo.write({"results/data.csv": f"id,arm\nP1,{trial.arms['P1']}\n"})
    trial.study.record()
    trial.seal()
    assert trial.study.report().allocation.rows_were_checked
    report = trial.audit()
    assert (report.verdict, report.allocation.rows_were_checked) == ("verified", False)
    assert "rows were not checked" in report.headline


def test_a_lost_secret_is_replaced_on_record(repo, me, tmp_path):
    trial = Trial.frozen(repo)
    trial.enrol(1)
    assert "lacks no secret" in refusal(trial.study.record_lost_secret, "gone").message
    (secret,) = (me.secrets / "vaults").iterdir()
    copy = secret.rename(tmp_path / "copy.key")
    assert "--lost-secret" in refusal(trial.enrol, 1, start=2, kind=prereg.VaultError).hint
    assert trial.study.allocate("P2", {"site": "leeds"}, vault=copy).place == 2
    trial.enrol(1, start=2)

    secret.unlink()
    trial.study.record_lost_secret("the laptop was stolen")
    trial.study.amend("the laptop was stolen")
    trial.enrol(1, start=3)
    trial.collect()
    trial.seal()
    report = trial.audit()
    assert (report.verdict, report.allocation.is_recomputed) == ("deviated", False)


def test_a_changed_design_and_a_reopened_seal_each_begin_a_sequence(repo):
    trial = Trial.frozen(repo, study_file().partition("[allocation]")[0])
    repo.write({"t.prereg.toml": study_file()})
    trial.study.amend("randomize on record")
    trial.enrol(1)
    assert trial.study.report().verdict == "verified"
    repo.write({"t.prereg.toml": study_file().replace("[2, 4]", "[6]")})
    assert "after outcomes" in trial.study.amend("larger blocks").summary
    trial.enrol(1, start=2)
    trial.collect()
    trial.seal()
    trial.study.amend("enrol one more")
    trial.enrol(1, start=3)
    trial.collect()
    trial.seal()
    sequences = [tomllib.loads(file.read_text())["sequence"] for file in trial.ledger("assignments")]
    assert (sequences, len(trial.ledger("secrets"))) == ([1, 2, 3], 2)
    report = trial.audit()
    assert (report.verdict, report.findings, report.allocation.is_recomputed) == ("deviated", (), True)


POOL = {"items.csv": "item,topic\n" + "".join(f"q{number},{'ab'[number % 2]}\n" for number in range(30))}
DRAWING = 'inputs = ["items.csv"]\n[allocation]\nunit = "item"\npool = "items.csv"\nsize = 6\n'


def drawing(repo, more=""):
    return Trial.frozen(repo, study_file().partition("[allocation]")[0] + DRAWING + more, POOL)


def test_other_items_than_those_drawn_are_caught(repo):
    trial = drawing(repo)
    items = [each.unit for each in trial.study.assignments().assignments]
    assert len(set(items)) == 6
    assert trial.study.assignments().csv.split() == ["item", *items]
    easier = next(f"q{number}" for number in range(30) if f"q{number}" not in items)
    assert "not drawn" in refusal(trial.study.allocate, easier).message
    repo.commit({"results/data.csv": "item,score\n" + "".join(f"{item},1\n" for item in [*items[1:], easier])})
    sealed_anyway(trial)
    found = messages(trial.audit().findings)
    assert f"never allocated: {easier}" in found and f"lost: {items[0]}" in found


def test_a_forged_draw_is_caught(repo):
    trial = drawing(repo)
    batch = Batch(1, 1_800_000_000, tuple(Place(f"q{number}", number + 1) for number in range(6)))
    data = records.write(batch)
    rows = "item,score\n" + "".join(f"q{number},1\n" for number in range(6))
    repo.commit({".prereg/t/" + assignment_files.draw_name(batch, data): data, "results/data.csv": rows})
    trial.seal()
    assert "another draw" in messages(trial.audit().findings)


def test_a_pool_with_conditions_can_grow_by_amendment(repo):
    trial = drawing(repo, 'column = "arm"\nconditions = ["a1", "a2"]\nblocks = [2]\nstrata = ["topic"]\n')
    first = trial.study.assignments().csv
    repo.write({"t.prereg.toml": repo.read("t.prereg.toml").replace("size = 6", "size = 10")})
    trial.study.amend("more items")
    table = trial.study.assignments().csv
    assert table.startswith(first) and len(table.splitlines()) == 11
    repo.commit({"results/data.csv": table})
    trial.seal()
    report = trial.audit()
    assert (report.verdict, report.findings, report.allocation.is_recomputed) == ("deviated", (), True)


def test_a_plan_must_have_the_column_of_the_unit(repo):
    text = study_file(total=8).replace('unit = "id"', 'unit = "patient"')
    assert "no column `patient`" in str(refusal(Trial.frozen, repo, text).findings)


def test_rows_without_arms_and_files_that_are_no_tables_are_not_called_checked(repo):
    trial = Trial.frozen(repo)
    trial.enrol(1)
    repo.commit({"results/data.csv": "id,group\nP1,drug\n", "results/more.xlsx": "junk"})
    trial.seal()
    report = trial.study.report()
    assert not report.allocation.rows_were_checked and not report.allocation.depends_on_seed
    assert "no row's arm was checked" in str(report.notes) and "more.xlsx is no table" in str(report.notes)


def test_the_sequence_waits_for_the_beacon_which_cannot_be_redrawn_afterwards(repo, me):
    with serving(Relay(me.home)) as relay:
        trial = Trial.frozen(repo, study_file() + relay.table())
        trial.enrol(2)
        assert refusal(trial.study.amend, "once more", redraw=True).hint
    trial.collect()
    trial.seal()
    (report,) = prereg.verify(repo.path, beacon_info=relay.info_file).studies
    assert (report.verdict, report.allocation.is_recomputed) == ("verified", True)


def test_a_pool_that_is_too_small_is_not_frozen(repo):
    text = study_file().partition("[allocation]")[0] + DRAWING.replace("6", "31")
    assert "has 30 unit(s)" in str(refusal(Trial.frozen, repo, text, POOL).findings)
