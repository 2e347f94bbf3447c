"""What the functions of the interface have in common."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from prereg.model.errors import SetupError, UsageError

PathLike = str | os.PathLike[str]
Progress = Callable[[int, int], None]  # It is given the bytes done and the bytes in all.


@contextmanager
def typed_errors() -> Iterator[None]:
    """Turn an error of the operating system into a `SetupError`, unless it is a closed pipe."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        message = error.strerror or str(error)
        if error.filename:
            message = f"{error.filename}: {message}"
        raise SetupError(message, "mend that, then run the command again") from error


def optional_path(path: PathLike | None) -> Path | None:
    """Return the argument as a `Path`, or None if it is None."""
    return None if path is None else Path(path)


def path_list(paths: Iterable[PathLike]) -> list[Path]:
    """Return each of the paths as a `Path`."""
    return [Path(path) for path in paths]


def text_list(given: PathLike | Sequence[PathLike]) -> list[str]:
    """Return a list of strings for an argument that takes either one value or several."""
    if isinstance(given, str | os.PathLike):
        return [os.fspath(given)]
    return [os.fspath(value) for value in given]


def check_page_options(html: PathLike | None, anonymous: bool) -> None:
    """Raise a `UsageError` if the caller asks for an anonymous page, but for no page."""
    if anonymous and html is None:
        raise UsageError("--anonymous applies only to the page", "add --html FILE")


def silent(done: int, total: int) -> None:
    """Show no progress."""
