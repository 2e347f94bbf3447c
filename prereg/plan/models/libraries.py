"""Names the library that fits models, without loading it."""

from __future__ import annotations

from importlib.metadata import version


def fitting_library() -> str:
    """Return the library's name and its installed version, as in "statsmodels 0.14.5"."""
    return f"statsmodels {version('statsmodels')}"
