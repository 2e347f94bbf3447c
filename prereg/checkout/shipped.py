"""Finds the hook scripts and the examples that come with prereg."""

from __future__ import annotations

from pathlib import Path


def shipped(folder: str) -> Path:
    """Return a shipped folder: inside the package when installed, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "shipped"
    if installed.is_dir():
        return installed / folder
    return package.parent / folder
