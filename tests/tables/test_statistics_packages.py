"""Files of SPSS, Stata and R, as R and its package haven write them."""

import shutil
import subprocess

import numpy as np
import pytest
from prereg import tables
from prereg.model.errors import TableError
from prereg.tables.rows import Rows

pytestmark = pytest.mark.slow

SCRIPT = """
library(haven)
d <- data.frame(
  id = c("009", "b", "\\u00e9"), x = c(1.5, NA, 1e5), arm = factor(c("drug", NA, "control")),
  dose = factor(c(10, 20, 10)), day = as.Date(c("2020-01-02", NA, "1959-03-04")),
  at = as.POSIXct(c("2020-01-02 10:11:12", NA, "2020-01-02 00:00:00"), tz = "UTC"))
d$often <- labelled(c(1, 2, 5), c(never = 1, always = 5), label = "How often?")
d$agree <- labelled(c(1, 2, 2), c(no = 1, yes = 2))
spss <- d
spss$age <- labelled_spss(c(30, 99, -1), c(refused = 99), na_values = 99, na_range = c(-9, -1))
write_sav(spss, "a.sav")
write_sav(spss, "a.zsav", compress = "zsav")
saveRDS(spss, "a.rds")
other <- mtcars
fit <- lm(mpg ~ wt, mtcars)
save(spss, other, fit, file = "a.RData", compress = "xz")
saveRDS(mtcars, "cars.rds")
saveRDS(1:3, "vector.rds")
d$age <- labelled(c(30, tagged_na("a"), NA), c(refused = tagged_na("a")))
write_dta(d, "a.dta")
"""
NAMES = ["a.sav", "a.zsav", "a.dta", "a.rds", "a.RData"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not shutil.which("Rscript"):
        pytest.skip("needs R")
    if subprocess.run(["Rscript", "-e", "library(haven)"], capture_output=True).returncode:
        pytest.skip("needs haven")
    path = tmp_path_factory.mktemp("r")
    (path / "make.R").write_text(SCRIPT)
    subprocess.run(["Rscript", "make.R"], cwd=path, check=True)
    return path


def read(folder, name):
    return tables.read((folder / name).read_bytes(), name, expect=["arm"])


@pytest.mark.parametrize("name", NAMES)
def test_cells_are_labels_and_numbers_are_codes(folder, name):
    table = read(folder, name)
    assert table.as_text() == {
        "id": ["009", "b", "é"],
        "x": ["1.5", "", "100000"],
        "arm": ["drug", "", "control"],
        "dose": ["10", "20", "10"],
        "day": ["2020-01-02", "", "1959-03-04"],
        "at": ["2020-01-02 10:11:12", "", "2020-01-02 00:00:00"],
        "often": ["never", "2", "always"],
        "agree": ["no", "yes", "yes"],
        "age": ["30", "", ""],
    }
    assert table.reordered(np.array([2, 1, 0])).numbers("often").scaled.tolist() == [5, 2, 1]
    dose = table.numbers("dose")
    assert (dose.scaled * 10**dose.exponent).tolist() == [10, 20, 10]
    assert table.literals("x") == ["1.5", "null", "100000"]
    assert table.description("often") == "How often?"
    assert Rows(table).values("agree (numbers)") == ["1", "2", "2"]


@pytest.mark.parametrize("name", NAMES)
def test_a_masked_table_goes_to_another_format_without_the_old_labels(folder, name):
    table = read(folder, name).changed({"arm": ["A", "", "B"]}, drop=["day", "at"])
    header, first, *_ = tables.write(table, "a.csv").decode().splitlines()
    assert (header, first) == ("id,x,arm,dose,often,agree,age", "009,1.5,A,10,1,no,30")
    assert b"009,1.5,A,10,1,1,30" in tables.write(table.with_numbers(["agree"]), "-")
    with pytest.raises(TableError, match="cannot be written") as caught:
        tables.write(table, name)
    assert caught.value.hint == "write a .csv file instead"


def test_row_names_are_a_column(folder):
    assert read(folder, "cars.rds").text("row.names")[0] == "Mazda RX4"


def test_a_file_without_one_clear_table_is_refused(folder):
    with pytest.raises(TableError, match="holds no data frame"):
        read(folder, "vector.rds")
    with pytest.raises(TableError, match=r"more than one data frame .* 'spss', 'other'"):
        tables.read((folder / "a.RData").read_bytes(), "a.RData")


@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_was_cut_short_is_refused(folder, name):
    data = (folder / name).read_bytes()
    for length in (len(data) // 2, len(data) - 24):
        with pytest.raises(TableError, match="damaged"):
            tables.read(data[:length], name)
