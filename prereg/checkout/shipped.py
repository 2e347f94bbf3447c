"""The hook scripts and examples: inside the package when installed, beside it in a checkout."""

from __future__ import annotations

from pathlib import Path


def shipped(folder: str) -> Path:
    package = Path(__file__).parents[1]
    return (
        package / "shipped" / folder if (package / "shipped").is_dir() else package.parent / folder
    )
