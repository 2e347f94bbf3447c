"""What `verify` says of rows that the analysis misses or reads twice, and that honest studies hear none of it."""

from unittest import mock

import prereg
import pytest
from prereg import tables
from tests.commands.test_results import BLINDING, DATA, STUDY, Lab, csv, rows, with_score

pytestmark = pytest.mark.slow

OPTIONAL = STUDY.replace("max = 100 }", "max = 100, optional = true }")
NARROW = STUDY.replace("[plan.columns]", '[plan]\nfiles = ["results/data*.csv"]\n[plan.columns]')
LOGGED = 'byproducts = ["results/log.csv"]\n' + STUDY
SCRIPT = 'protocol = ["README.md"]\noutcomes = ["results/"]\nkey = ["id"]\n[analysis]\ncommand = ["true"]\n'
FIELDS = ("rows_without_value", "rows_unread", "rows_unmerged", "files_unmerged", "tables_moved", "rows_repeated")


def counts(report):
    return {name: getattr(report.data, name) for name in FIELDS if getattr(report.data, name)}


def started(repo, text=STUDY):
    lab = Lab(repo, text, {})
    lab.collect(rows())
    return lab


def on_branch(repo, *commits, start="HEAD"):
    repo.git("checkout", "--quiet", "-b", "side", start)
    for files in commits:
        repo.commit(files)
    repo.git("checkout", "--quiet", "-")


def move(repo, old, new):
    (repo.path / new).parent.mkdir(exist_ok=True, parents=True)
    repo.git("mv", old, new)
    repo.git("commit", "--quiet", "--no-verify", "-m", "Move")


@pytest.mark.parametrize("rule", ["", '[plan.exclude]\nblank = "missing(score)"\n'])
def test_rows_padded_with_blanks_are_counted_even_if_a_rule_excludes_them(repo, rule):
    lab = Lab(repo, OPTIONAL + rule, {})
    lab.collect(with_score(rows(), **{f"p{n}": "" for n in range(8, 20)}))
    report = lab.finish()
    assert (report.verdict, report.headline) == ("verified", "As registered; 12 of 20 rows have no value for H1.")
    assert repo.json("verify")["studies"][0]["data"]["rows_without_value"] == {"H1": 12}


def test_a_blind_study_does_not_count_rows_without_a_value(repo):
    lab = Lab(repo, OPTIONAL + BLINDING, {})
    lab.collect(with_score(rows(), p1=""))
    assert counts(lab.finish()) == {}


@pytest.mark.parametrize(("text", "path"), [(NARROW, "results/other.csv"), (STUDY, "results/more.csv.bak")])
def test_rows_in_a_file_that_the_plan_skips_are_counted(repo, text, path):
    lab = started(repo, text)
    repo.commit({path: csv(rows(24, start=10))})
    assert counts(lab.report()) == {"rows_unread": 4}


def test_another_run_with_the_same_keys_is_counted(repo):
    lab = started(repo)
    repo.commit({"results/run.txt": csv(rows(effect=3))})
    assert counts(lab.report()) == {"rows_unread": 10}


def test_rows_that_a_byproduct_once_had_are_counted(repo):
    lab = Lab(repo, LOGGED, {})
    repo.commit({"results/log.csv": csv(rows(23))})
    repo.commit({"results/log.csv": csv(rows()), DATA: csv(rows())})
    assert counts(lab.report()) == {"rows_unread": 3}


def test_logs_summaries_copies_and_an_excluded_pilot_are_not_counted(repo):
    lab = started(repo, NARROW.replace('"results/data*.csv"', '"results/data*.csv", "!results/pilot.csv"'))
    repo.commit(
        {
            "results/pilot.csv": csv(rows(40, start=30)),
            "results/summary.csv": "arm,score\ncontrol,44\ntreatment,45\n",
            "results/run.log": "id arm score other\nstarted\n",
            "results/data.csv.bak": csv(with_score(rows(15), p1=99, p2="")),
        }
    )
    assert lab.finish().headline == "As registered."


def test_a_log_is_not_parsed(repo):
    lab = started(repo)
    repo.commit({"results/run.log": "started\nfinished\n"})
    with mock.patch.object(tables, "read", wraps=tables.read) as read:
        lab.report()
    assert {call.args[1] for call in read.call_args_list} == {DATA}


def test_rows_on_a_branch_that_the_seal_left_out_are_counted_even_if_the_seal_is_merged_into_it(repo):
    lab = started(repo)
    on_branch(repo, {"results/more.csv": csv(rows(26, start=20))})
    assert counts(lab.report()) == {}
    assert counts(lab.finish()) == {"rows_unmerged": 6}
    repo.git("checkout", "--quiet", "side")
    repo.git("merge", "--quiet", "--no-edit", "--no-verify", "-")
    repo.git("checkout", "--quiet", "-")
    assert counts(lab.report()) == {"rows_unmerged": 6}


def test_a_table_on_a_branch_that_is_too_large_to_compare_counts_as_a_file(repo):
    lab = started(repo)
    on_branch(repo, {"results/more.csv": csv(rows(20_000, start=20))}, start="HEAD~")
    assert counts(lab.report()) == {"files_unmerged": 1}


def test_drafts_and_older_versions_on_a_branch_are_not_counted(repo):
    lab = started(repo)
    on_branch(repo, {DATA: csv(rows(5, effect=7))}, {DATA: csv(rows(15))}, start="HEAD~")
    assert lab.finish().headline == "As registered."


def test_an_earlier_revision_does_not_answer_for_later_rows(repo):
    lab = Lab(repo, STUDY, {})
    lab.collect(rows(10))
    lab.collect(rows())
    assert counts(prereg.verify(repo.path, rev="HEAD~").studies[0]) == {}


@pytest.mark.parametrize(
    ("new", "expected"),
    [("results/old/b.csv", {"tables_moved": 1}), ("results/b.CSV", {"tables_moved": 1}), ("results/c.csv", {})],
)
def test_a_script_may_miss_a_renamed_table(repo, new, expected):
    lab = started(repo, SCRIPT)
    lab.collect(rows(25, start=20), "results/b.csv")
    move(repo, "results/b.csv", new)
    assert counts(lab.report()) == expected


@pytest.mark.parametrize(("path", "expected"), [("results/x/b.csv", {"tables_moved": 1}), ("results/b.csv", {})])
def test_a_script_may_miss_rows_that_were_split_off(repo, path, expected):
    lab = started(repo, SCRIPT)
    repo.commit({DATA: csv(rows(15)), path: csv(rows(start=15))})
    assert counts(lab.report()) == expected


def test_a_folder_may_move_with_an_amendment(repo):
    lab = started(repo, SCRIPT)
    lab.amend('["results/"]', '["results/", "data/"]')
    move(repo, DATA, "data/data.csv")
    assert counts(lab.report()) == {}


def test_repeated_keys_are_counted_but_not_in_a_log_or_across_kinds_of_table(repo):
    lab = started(repo, SCRIPT)
    repo.commit({"results/ages.csv": "id,age\np1,30\np2,31\n", "results/log.csv": "id,event\np1,in\np1,out\n"})
    assert counts(lab.report()) == {}
    lab.collect(rows(3), "results/again.csv")
    assert counts(lab.report()) == {"rows_repeated": 3}
