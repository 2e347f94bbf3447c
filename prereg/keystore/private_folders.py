"""Makes folders that only their owner may read."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from pathlib import Path

from prereg.git import process


def make_private_folder(folder: Path) -> None:
    """Make a folder for its owner alone, unless it exists."""
    if sys.platform != "win32":
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    elif not folder.is_dir():
        # That mode would grant OWNER RIGHTS, and OpenSSH rejects a key that inherits them.
        folder.mkdir(parents=True, exist_ok=True)
        _grant_to_user_alone(folder)


def _grant_to_user_alone(folder: Path) -> None:
    """Replace the permissions that a new folder inherits, and pass the new ones on to its content.

    Where that fails, as on a disk without permissions, it keeps those of the folder above.
    In the user's profile these are private too.
    """
    with suppress(KeyError, OSError):
        user = f"{os.environ['USERDOMAIN']}\\{os.environ['USERNAME']}"
        process.run(["icacls", folder, "/inheritance:r", "/grant:r", f"{user}:(OI)(CI)F"])
