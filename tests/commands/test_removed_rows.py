"""Downloads that replace each other, and rows that are removed, both in git and outside it."""

import prereg
import pytest
from prereg.model.errors import TableError
from tests.commands.test_results import BLINDING, DATA, EXPECTED, STUDY, Lab, csv, rows, welch, with_score

pytestmark = pytest.mark.slow

KEYLESS = EXPECTED.replace('unique = "id"\n', "")
FIRST, SECOND = "results/January 3.csv", "results/January 17.csv"


class Survey(Lab):
    """A study of 20 rows, of which 2 may be removed and not replaced."""

    def __init__(self, repo, text, is_external):
        self.is_external = is_external
        if is_external:
            super().__init__(repo, 'external = ["results/"]\n' + text, {".gitignore": "/results\n"})
        else:
            super().__init__(repo, text, {})

    def save(self, tables, **options):
        files = {path: None if table is None else csv(table) for path, table in tables.items()}
        if not self.is_external:
            self.repo.commit(files)
            return ""
        self.repo.write(files)
        return " ".join(self.study.record(**options).notes)

    def counts(self):
        data = self.report().data
        return data.cells_changed, data.rows_removed

    def is_short(self):
        return self.refusal("analyze").code == "sample-differs"


@pytest.fixture(params=["git", "external"])
def survey(repo, request):
    return lambda text=EXPECTED: Survey(repo, text, request.param == "external")


def with_choice_text(table):
    return [[name, arm, score, f"Choice {other}"] for name, arm, score, other in table]


@pytest.mark.parametrize(("text", "counts"), [(EXPECTED, (18, 0)), (KEYLESS, (0, 18))], ids=["key", "no key"])
def test_a_second_download_in_another_form_counts_no_row_twice(survey, text, counts):
    lab = survey(text)
    lab.save({FIRST: with_choice_text(rows(18))})
    lab.save({SECOND: rows(18)})
    lab.save({FIRST: None}, forget_absent=True)
    assert lab.counts() == counts and lab.is_short()


def test_a_renamed_download_in_another_form_names_the_way_on(repo):
    lab = Survey(repo, EXPECTED, is_external=True)
    lab.save({FIRST: with_choice_text(rows(18))})
    with pytest.raises(TableError, match="is not a number") as caught:
        lab.study.analyze()
    assert "download it again with numeric values" in caught.value.hint
    assert "--forget-absent" in lab.save({FIRST: None, SECOND: rows(18)})
    assert "--forget-absent" in lab.save({})
    with pytest.raises(prereg.PreregError, match="not on this machine") as caught:
        lab.study.analyze()
    assert "--forget-absent" in caught.value.hint
    lab.save({}, forget_absent=True)
    assert lab.counts() == (18, 0) and lab.is_short()


def test_a_cumulative_download_replaces_the_one_before(survey):
    lab = survey()
    lab.save({FIRST: rows(10)})
    lab.save({SECOND: rows()})
    with pytest.raises(TableError, match="repeats") as caught:
        lab.study.analyze()
    assert caught.value.hint.startswith("if one file is a copy or an earlier download")
    assert lab.save({FIRST: None}) == ""
    report = lab.finish()
    assert (report.verdict, report.data.rows, report.data.changed_when) == ("verified", 20, "")

    lab.study.amend("A participant withdrew.")
    lab.save({SECOND: rows(start=1)})
    assert lab.counts() == (0, 1)


def test_before_corrections_has_the_rows_of_a_file_that_was_sent_twice(repo):
    lab = Survey(repo, EXPECTED, is_external=False)
    lab.save({FIRST: rows()})
    lab.save({SECOND: with_score(rows(), p1=50, p3=51)})
    lab.save({FIRST: None})
    report = lab.finish()
    assert report.results[0].before_corrections.p == welch(rows())
    assert "2 of 80 cells (in score) were corrected before the first analysis" in report.headline


def test_a_blind_correction_is_not_counted_as_a_late_one(repo):
    lab = Lab(repo, EXPECTED.replace('arm = ["control", "treatment"]\n', "") + BLINDING, {})
    lab.collect(rows())
    repo.commit({DATA: repo.read(DATA).replace(",40,", ",41,", 1)})
    lab.finish()
    lab.study.unblind()
    lab.amend()
    repo.commit({DATA: repo.read(DATA).replace(",47,", ",48,", 1)})
    report = lab.finish()
    assert (report.verdict, len(report.amendments)) == ("deviated", 1)
    assert "1 of 80 cells (in score) was corrected while blind" in report.headline
    assert "1 of 80 cells (in score) was changed after the result was known" in report.headline


def test_a_file_with_other_rows_stays_recorded(repo):
    lab = Survey(repo, EXPECTED, is_external=True)
    lab.save({FIRST: rows(10), SECOND: rows(start=9)})
    lab.save({FIRST: None})
    assert (repo.path / f".prereg/s1/external/{FIRST}.digest").exists()


@pytest.mark.parametrize("text", [EXPECTED, KEYLESS], ids=["key", "no key"])
@pytest.mark.parametrize("again", [rows(19), with_score(rows(19), p18=1)], ids=["same", "changed"])
def test_a_row_that_came_back_counts_once(survey, text, again):
    lab = survey(text)
    for table in (rows(19), rows(18), again):
        lab.save({FIRST: table})
    assert lab.is_short()
    lab.save({FIRST: rows(18)})
    assert lab.is_short()


def test_a_corrected_row_without_a_key_counts_once(survey):
    lab = survey(KEYLESS)
    lab.save({FIRST: rows(19)})
    lab.save({FIRST: with_score(rows(19), p0=1)})
    assert lab.counts() == (0, 1) and lab.is_short()


def test_removed_rows_stand_for_at_most_a_tenth_of_the_sample(survey):
    lab = survey()
    lab.save({FIRST: rows()})
    lab.save({FIRST: rows(17)})
    assert lab.is_short()


def test_rows_whose_removal_was_declared_count_in_full(survey):
    lab = survey(STUDY)
    lab.save({FIRST: rows()})
    lab.save({FIRST: rows(15)})
    lab.study.amend("Five interviews were made up.")
    report = lab.finish()
    assert (report.verdict, report.findings) == ("deviated", ())


@pytest.mark.parametrize("text", [EXPECTED, KEYLESS], ids=["key", "no key"])
def test_a_few_withdrawals_need_not_be_replaced(survey, text):
    lab = survey(text)
    for table in (rows(), rows(19), rows(18), rows(18)[::-1]):
        lab.save({FIRST: table})
    lab.save({FIRST: None, SECOND: rows(18)[::-1]})
    assert lab.finish().verdict == "verified"


def test_in_git_a_key_shows_that_later_rows_are_other_people(repo):
    lab = Survey(repo, EXPECTED, is_external=False)
    for table in (rows(10), rows(10, start=2), rows(start=2)):
        lab.save({FIRST: table})
    assert lab.finish().verdict == "verified"


def test_a_withdrawal_after_the_seal_takes_one_amendment(survey):
    lab = survey()
    lab.save({FIRST: rows(22)})
    lab.save({FIRST: rows()})
    lab.finish()
    lab.study.amend("A participant withdrew.")
    assert "declare" not in lab.save({FIRST: rows(19)})
    lab.study.analyze()
    lab.study.seal()
    report = lab.report()
    assert (report.verdict, report.findings, len(report.amendments)) == ("deviated", (), 1)
    assert "2 rows were removed before the first analysis" in report.headline
    assert "1 row was removed after the result was known" in report.headline


def test_the_reopening_covers_no_change_after_the_next_analysis(survey):
    lab = survey()
    lab.save({FIRST: rows()})
    lab.finish()
    lab.study.amend("A participant withdrew.")
    lab.save({FIRST: rows(19)})
    lab.study.analyze()
    lab.save({FIRST: with_score(rows(19), p0=1)})
    assert lab.codes().count("outcome-rewritten") == 1


@pytest.mark.parametrize("is_sealed", [True, False])
def test_no_other_amendment_covers_a_later_change(repo, is_sealed):
    lab = Survey(repo, EXPECTED, is_external=False)
    lab.save({FIRST: rows()})
    if is_sealed:
        lab.finish()
        lab.amend("raises the score", "raises the mean score")
    else:
        lab.study.analyze()
        lab.amend()
    lab.save({FIRST: rows(19)})
    assert "outcome-rewritten" in lab.codes()
