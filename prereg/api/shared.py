"""What the functions of the interface have in common."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.model.errors import SetupError

if TYPE_CHECKING:
    pass

PathLike = str | os.PathLike[str]


@contextmanager
def typed_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise SetupError(
            f"{where}{error.strerror or error}", "mend that, then run the command again"
        ) from error


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def silent(done: int, total: int) -> None:
    pass
