"""What differs between a branch and its squash is a change to the data, and honest work on branches is none."""

import pytest
from tests.commands.test_results import DATA, EXPECTED, STUDY, Lab, csv, rows, welch, with_score

pytestmark = pytest.mark.slow

BATCH = "results/batch.csv"
FIRST = rows(8)
SECOND = rows(20, start=8)
RAISED = with_score(SECOND, p9=90, p11=91)
KEYLESS = STUDY.replace('unique = "id"\n', "")
SCRIPT = 'protocol = ["README.md"]\noutcomes = ["results/"]\nkey = ["id"]\n[analysis]\ncommand = ["true"]\n'


def started(repo, text=STUDY):
    lab = Lab(repo, text, {})
    lab.collect(FIRST)
    return lab


def branch(repo, *tables, path=BATCH, name="side", start="HEAD"):
    repo.git("checkout", "--quiet", "-B", name, start)
    for table in tables:
        repo.commit({path: csv(table)})
    repo.git("checkout", "--quiet", "-")


def counts(lab):
    data = lab.report().data
    return data.cells_changed, data.rows_removed, data.rows_unmerged


def test_cells_changed_in_a_squash_are_corrections(repo):
    lab = started(repo)
    branch(repo, SECOND)
    lab.collect(RAISED, BATCH)
    (found,) = lab.report().findings
    assert found.code == "outcome-rewritten"
    assert "2 cells changed" in found.message
    assert "git fetch --prune" in found.hint
    lab.refusal("analyze")

    lab.study.amend("Two scores were mistyped.")
    report = lab.finish()
    assert report.verdict == "deviated"
    assert "2 of 80 cells (in score) were corrected" in report.headline
    assert report.results[0].p == welch(FIRST + RAISED)
    assert report.results[0].before_corrections.p == welch(FIRST + SECOND)


def test_expected_corrections_in_a_squash_are_counted_and_need_no_amendment(repo):
    lab = started(repo, EXPECTED)
    branch(repo, SECOND)
    lab.collect(with_score(SECOND, p9=48.5), BATCH)
    report = lab.finish()
    assert (report.verdict, report.data.cells_changed) == ("verified", 1)


@pytest.mark.parametrize(
    ("text", "merged", "path", "expected"),
    [
        (STUDY, with_score(SECOND, p9="", p11=""), BATCH, (2, 0, 0)),
        (STUDY, SECOND[:2] + SECOND[5:-1], BATCH, (0, 4, 0)),
        (STUDY, RAISED, "results/renamed.csv", (2, 0, 0)),
        (STUDY, FIRST + RAISED, DATA, (2, 0, 0)),
        (SCRIPT, RAISED, BATCH, (2, 0, 0)),
        (KEYLESS, RAISED, BATCH, (0, 2, 0)),
        (STUDY, SECOND[::-1], BATCH, (0, 0, 0)),
        (STUDY, SECOND[:7], BATCH, (0, 0, 5)),
        (SCRIPT, with_score(SECOND, p9=90), "results/other-model.csv", (0, 0, 1)),
    ],
    ids=["blanked", "removed", "renamed", "joined", "script", "no key", "sorted", "to come", "another file"],
)
def test_the_tip_is_compared_with_what_was_merged(repo, text, merged, path, expected):
    lab = started(repo, text)
    branch(repo, SECOND)
    lab.collect(merged, path)
    assert counts(lab) == expected


def test_a_change_is_counted_once_though_two_branches_and_the_trunk_show_it(repo):
    lab = started(repo)
    branch(repo, SECOND)
    branch(repo, SECOND[::-1], name="copy")
    lab.collect(RAISED, BATCH)
    lab.collect(with_score(RAISED, p13=1), BATCH)
    assert counts(lab) == (3, 0, 0)


def test_a_typo_mended_on_the_branch_is_no_change_and_a_stale_copy_can_be_pruned(repo):
    lab = started(repo)
    branch(repo, with_score(SECOND, p9=99), SECOND)
    repo.git("update-ref", "refs/remotes/origin/side", "side~")
    lab.collect(SECOND[::-1], BATCH)
    assert lab.codes() == []

    repo.git("branch", "--quiet", "-D", "side")
    assert lab.codes() == ["outcome-rewritten"]
    repo.git("remote", "add", "origin", str(repo.path))
    repo.git("fetch", "--quiet", "--prune")
    assert lab.finish().headline == "As registered."


def test_a_branch_that_went_on_after_an_earlier_version_was_merged_has_rows_to_come(repo):
    lab = started(repo)
    branch(repo, SECOND[::2], with_score(SECOND, p8=41.5))
    lab.collect(SECOND[::2][::-1], BATCH)
    assert counts(lab) == (0, 0, 7)


def test_an_earlier_version_does_not_excuse_changes_to_later_rows(repo):
    lab = started(repo)
    branch(repo, SECOND[:1], SECOND)
    lab.collect(RAISED, BATCH)
    assert counts(lab) == (2, 0, 0)


def test_two_people_who_append_to_one_file_change_nothing(repo):
    lab = started(repo)
    branch(repo, FIRST + SECOND[:6], path=DATA)
    lab.collect(FIRST + SECOND[6:])
    assert counts(lab) == (0, 0, 6)


def test_a_branch_made_after_the_rows_arrived_accuses_no_one(repo):
    lab = started(repo)
    lab.collect(SECOND, BATCH)
    branch(repo, RAISED, start="HEAD~")
    repo.git("checkout", "--quiet", "side")
    repo.git(
        "commit", "--quiet", "--amend", "--no-edit", "--no-verify", env={"GIT_COMMITTER_DATE": "2090-01-01T00:00Z"}
    )
    repo.git("checkout", "--quiet", "-")
    assert counts(lab) == (0, 0, 2)


def test_a_removed_row_is_not_taken_for_an_older_one_with_the_same_values(repo):
    lab = started(repo)
    twin = ["p8", *FIRST[0][1:]]
    branch(repo, [twin, *SECOND[1:]])
    lab.collect([["p90", *SECOND[1][1:]], *SECOND[2:]], BATCH)
    assert counts(lab) == (1, 1, 0)


def test_the_tip_counts_though_a_merge_on_the_branch_set_a_newer_version_aside(repo):
    lab = started(repo)
    branch(repo, SECOND)
    branch(repo, RAISED, name="draft", start="side")
    repo.git("checkout", "--quiet", "side")
    repo.git("merge", "--quiet", "--no-edit", "--no-verify", "--no-ff", "--strategy=ours", "draft")
    repo.git("checkout", "--quiet", "-")
    lab.collect(with_score(SECOND, p13=1), BATCH)
    assert counts(lab) == (1, 0, 0)


def test_a_branch_that_is_only_ahead_changes_nothing(repo):
    lab = started(repo)
    repo.commit({"results/notes.md": "The second site starts on Monday.\n"})
    branch(repo, with_score(FIRST, p1=1) + SECOND, path=DATA)
    assert counts(lab) == (0, 0, 0)
