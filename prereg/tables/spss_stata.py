"""Reads the data files of SPSS and Stata with ReadStat. A user-missing value is an empty cell."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
import pyreadstat

from prereg.model.errors import TableError
from prereg.tables.labelled import Variable, table_of
from prereg.tables.table import Table


def read_spss(data: bytes, name: str) -> Table:
    """Return the table in a .sav or .zsav file."""
    return table_of(name, "spss", _variables(pyreadstat.read_sav, data, name, "SPSS"))


def read_stata(data: bytes, name: str) -> Table:
    """Return the table in a .dta file."""
    # The value labels come last, and ReadStat does not miss them.
    if data.startswith(b"<stata_dta>") and not data.rstrip().endswith(b"</stata_dta>"):
        raise _damaged(name, "Stata")
    return table_of(name, "stata", _variables(pyreadstat.read_dta, data, name, "Stata"))


def _variables(read: Callable[..., Any], data: bytes, name: str, program: str) -> list[Variable]:
    try:
        with warnings.catch_warnings(action="ignore"):
            columns, about = read(BytesIO(data), output_format="dict")
    except MemoryError:
        raise  # That says nothing about the file.
    except Exception:  # besides its own errors, pyreadstat lets those of Python's decoders through
        raise _damaged(name, program) from None

    variables = []
    for column, values in columns.items():
        values = [None if value != value else value for value in values]
        labels = about.variable_value_labels.get(column, {})
        if about.readstat_variable_types[column] == "float":
            values = [value if not isinstance(value, float) else _single(value) for value in values]
        description = about.column_names_to_labels.get(column) or ""
        variables.append(Variable(column, values, labels, description))
    return variables


def _damaged(name: str, program: str) -> TableError:
    return TableError(
        f"{name} is not a data file of {program}, or is damaged or protected by a password",
        "save it again without a password, or as CSV",
    )


def _single(value: float) -> float:
    """Return the number that Stata's 4-byte float stands for: 0.1, and not 0.10000000149."""
    return float(str(np.float32(value)))
