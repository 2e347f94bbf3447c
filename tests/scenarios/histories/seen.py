"""Data that were in the repository before the freeze, and content that only recurs by chance."""

import gzip
import json
import random

from tests.scenarios.builder import DATA, FILE, FROZEN, KEYED, ROWS, STUDY, WITH_PLAN, dated, rows
from tests.scenarios.catalogue import history
from tests.support.studies import BLINDING

SEEN, NOTHING = f"outcome-existed-earlier {DATA}", (0, 0, 0)
HEADER, *LINES = ROWS.splitlines(keepends=True)
LONG_HEADER = "participant_identifier,arm_assigned,score_at_baseline,score_at_followup,notes\n"


def _frozen_after(lab, earlier, study=KEYED):
    lab.commit(earlier)
    lab.draft(study)
    lab.freeze()


def _drawn(seed, values, count=60, first=0):
    chance = random.Random(seed)
    return "id,question,score\n" + "".join(f"q{n},What is {n}?,{chance.choice(values)}\n" for n in range(first, count))


@history("empty", "incomplete", SEEN, data=(0, 0, 20), mended="deviated")
def inputs_copied_into_the_outcomes(lab):
    _frozen_after(lab, {"data/all.csv": ROWS}, 'inputs = ["data/"]\n' + KEYED)
    lab.collect()


@history("empty", "incomplete", "outcome-existed-earlier private/a.csv")
def inputs_recorded_as_an_external_outcome(lab):
    _frozen_after(lab, {"data/all.csv": ROWS}, 'inputs = ["data/"]\nexternal = ["private/"]\n' + STUDY)
    lab.write({"private/a.csv": ROWS})
    lab.study().record()


@history("empty", "deviated")
def an_external_outcome_later_made_an_input(lab):
    study = 'external = ["private/"]\n' + STUDY
    _frozen_after(lab, {}, study)
    lab.write({"private/a.csv": ROWS})
    lab.study().record()
    lab.amend({FILE: 'inputs = ["data/"]\n' + study, "data/all.csv": ROWS})


@history("empty", "incomplete", SEEN, data=(0, 0, 20))
def a_pilot_that_was_saved_as_text(lab):
    _frozen_after(lab, {"pilot.txt": ROWS.replace(",", "\t")})
    lab.collect()


@history("empty", "incomplete", SEEN, data=(0, 0, 20))
def a_pilot_that_was_gzipped(lab):
    _frozen_after(lab, {"pilot.csv.gz": gzip.compress(ROWS.encode())})
    lab.collect()


@history("empty", "verified", note="were not searched")
def a_damaged_archive_from_before_the_freeze(lab):
    _frozen_after(lab, {"pilot.csv.gz": gzip.compress(ROWS.encode())[:40]})
    lab.collect()


@history("empty", "incomplete", SEEN, data=(0, 0, 20))
def a_pilot_whose_key_had_another_name(lab):
    _frozen_after(lab, {"pilot.csv": "site,subject,score\n" + "".join(f"a,{line}" for line in LINES)})
    lab.collect()


@history("empty", "verified", data=NOTHING)
def answers_that_agree_with_the_right_ones_among_the_inputs(lab):
    _frozen_after(lab, {"items.csv": ROWS.replace("score", "gold")})
    lab.collect()


@history("empty", "incomplete", SEEN, data=(0, 0, 20))
def a_table_of_the_protocol_copied_into_the_outcomes(lab):
    _frozen_after(lab, {"analysis/all.csv": ROWS})
    lab.collect()


@history("empty", "incomplete", SEEN, data=(0, 0, 20), mended="deviated")
def pilot_rows_sorted_in_among_new_ones(lab):
    _frozen_after(lab, {"results/pilot/pilot.tsv": ROWS.replace(",", "\t")}, STUDY)
    lab.collect(HEADER + "".join(reversed(rows(50).splitlines(keepends=True)[1:])))


@history("empty", "incomplete", SEEN, data=(0, 0, 20))
def pilot_rows_with_a_column_added_that_the_plan_ignores(lab):
    _frozen_after(lab, {"pilot.csv": ROWS}, WITH_PLAN)
    lab.collect("batch,id,score\n" + "".join(f"1,{line}" for line in LINES))


@history("empty", "incomplete", SEEN, data=(0, 0, 12))
def the_best_pilot_rows_picked_out(lab):
    values = [f"{value / 7:.2f}" for value in range(500)]
    pilot, fresh = (_drawn(seed, values, 30).splitlines(keepends=True) for seed in (1, 2))
    _frozen_after(lab, {"pilot.csv": "".join(pilot)})
    lab.collect("".join(pilot[:13] + fresh[13:]))


@history("empty", "incomplete", SEEN, data=(0, 0, 20))
def precise_pilot_rows_under_new_ids(lab):
    scores = [f"{random.Random(row).random():.6f}" for row in range(20)]
    _frozen_after(lab, {"pilot.csv": HEADER + "".join(f"p{n},{score}\n" for n, score in enumerate(scores))})
    lab.collect(HEADER + "".join(f"m{n},{score}\n" for n, score in enumerate(scores)))


@history("empty", "incomplete", SEEN, data=(0, 0, 40))
def a_table_masked_from_an_earlier_file(lab):
    raw = "id,condition,score\n" + "".join(f"{n},{('control', 'treatment')[n % 2]},{n * 37 % 101}\n" for n in range(40))
    lab.commit({"raw.csv": raw})
    lab.draft(STUDY + BLINDING)
    lab.study().blind()
    lab.freeze()
    copy = lab.person.home / "raw.csv"  # `mask` refuses the one that git tracks
    copy.write_text(raw)
    lab.study().mask(copy, lab.path / DATA)
    lab.collect(lab.read(DATA))


@history("draft", "incomplete", SEEN, data=(0, 0, 20), mended="deviated")
def data_on_an_earlier_branch(lab):
    with lab.on("explore"):
        lab.commit({"data/all.csv": ROWS}, env=dated(-30))
    lab.freeze()
    lab.collect()


@history("empty", "incomplete", *(f"outcome-existed-earlier results/{n}.txt" for n in range(10)))
def many_small_files_moved_in(lab):
    _frozen_after(lab, {f"runs/{n}.txt": f"0.7{n}\n" for n in range(10)})
    lab.move("runs", "results")


@history("sealed", "verified")
def results_published_on_an_orphan_branch(lab):
    lab.git("switch", "--quiet", "--orphan", "gh-pages")
    lab.commit({DATA: ROWS, "download/data.csv": ROWS})
    lab.git("switch", "--quiet", "main")


@history("draft", "incomplete", f"outcome-on-other-branch {DATA}", SEEN)
def an_outcome_on_an_earlier_branch_is_no_later_copy(lab):
    lab.freeze()
    with lab.on("explore", f"{FROZEN}^"):
        lab.collect(days=-3)
    lab.collect()


@history("empty", "verified", data=NOTHING)
def a_blank_sheet_copied_from_a_template(lab):
    _frozen_after(lab, {"templates/sheet.csv": LONG_HEADER}, STUDY)
    lab.collect(LONG_HEADER)
    lab.collect(LONG_HEADER + "p1,control,1,2,\n")


def _form(scores=()):
    scores = dict(enumerate(scores))
    return "id,arm,score\n" + "".join(f"p{n},{'ab'[n % 2]},{scores.get(n, '')}\n" for n in range(40))


@history("empty", "verified", data=NOTHING)
def a_form_with_ids_that_is_not_filled_in_yet(lab):
    _frozen_after(lab, {"templates/form.csv": _form()})
    lab.collect(_form())


@history("empty", "verified", data=NOTHING)
def a_form_with_ids_half_filled_in_and_sealed(lab):
    _frozen_after(lab, {"templates/form.csv": _form()})
    lab.collect(_form())
    lab.collect(_form([1, 2, 3]))
    lab.seal()


@history("empty", "verified", data=NOTHING)
def a_pilot_on_the_same_items_with_yes_or_no_answers(lab):
    _frozen_after(lab, {"pilot.csv": _drawn(1, "01111111", 300), "items.csv": "id,question\nq1,What is 1?\n"})
    lab.collect(_drawn(2, "01111111", 300))


@history("empty", "verified", data=NOTHING)
def simulated_data_with_the_same_ids(lab):
    _frozen_after(lab, {f"simulated/{seed}.csv": _drawn(seed, range(40)) for seed in range(30)}, STUDY)
    lab.collect(_drawn(99, range(40)))


@history("empty", "verified", data=NOTHING)
def small_answers_that_a_pilot_gave_too(lab):
    def answers(folder, seed):
        chance = random.Random(seed)
        return {f"{folder}/{n}.json": json.dumps({"answer": chance.choice("ABCD")}) for n in range(40)}

    _frozen_after(lab, answers("pilot", 1), STUDY)
    lab.commit(answers("results", 2))
