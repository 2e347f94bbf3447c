"""What the functions of the interface have in common."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from traceback import clear_frames

from prereg.git.process import TRY_AGAIN, GitFailed, ProgramBroke
from prereg.model.errors import PreregError, SetupError, UsageError

PathLike = str | os.PathLike[str]
Progress = Callable[[int, int], None]  # It is given the bytes done and the bytes in all.

# These say that the machine ran short of something, and not that the user named a wrong file.
_SHORTAGES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, errno.EMFILE, errno.EIO)


@contextmanager
def typed_errors(for_the_machine: type[PreregError] = SetupError) -> Iterator[None]:
    """Turn an error of the operating system, or of one of Python's limits, into one of ours.

    A function that gives a verdict names `CannotTell` as the error for a failure of the machine.
    """
    try:
        yield
    except ProgramBroke as error:
        raise for_the_machine(str(error), error.hint) from error
    except GitFailed as error:
        # A clone fails for a wrong address, which is the user's to mend.
        if isinstance(error, for_the_machine) or error.subcommand == "clone":
            raise
        raise for_the_machine(error.message, error.hint) from error
    except OSError as error:
        message = error.strerror or str(error)
        if error.filename:
            message = f"{error.filename}: {message}"
        kind = for_the_machine if error.errno in _SHORTAGES else SetupError
        raise kind(message, TRY_AGAIN) from error
    except MemoryError as error:
        clear_frames(error.__traceback__)  # They hold the memory that is needed to report this.
        hint = "run the command on a machine, or under a limit, that gives it more"
        raise for_the_machine("there is not enough memory", hint) from None
    except RecursionError:
        message = "a file is nested too deeply to be read"
        raise for_the_machine(message, "a table's rows should be flat objects") from None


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
