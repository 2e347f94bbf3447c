"""The cells that a plan takes from a file's path. To move the file can change them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from prereg.model.study_file import StudyFile


def values_in_path(versions: Sequence[StudyFile], path: str) -> Mapping[str, str]:
    """Return the values by column, as the latest study file reads them that finds any."""
    for version in reversed(versions):
        values: Mapping[str, str] = version.plan_files.values_in(path)
        if values and not version.prepare:
            return values
    return {}


def as_columns(values: Mapping[str, str], rows: int) -> dict[str, list[str]]:
    """Return a column for each of these values, which holds it in every row."""
    return {name: [value] * rows for name, value in values.items()}
