"""Where the `prereg` process starts."""

import gc
import io
import os
import signal
import sys
from typing import TextIO

from prereg import cli, progress, render

# By default Python looks for cycles after 700 new objects, which costs up to a tenth of the time
# on large inputs. It must still look, since each workbook that is read leaves megabytes in cycles.
# So it waits for more objects, and then turns to the older ones sooner than it would by default.
_COLLECTOR_THRESHOLDS = (50_000, 1, 1)
_INTERRUPTED = 130


def main() -> None:
    """Run the hook or the command that the arguments name, and exit with its status."""
    if sys.getfilesystemencoding() != "utf-8":
        # Git's paths are UTF-8, and the disk's must be read alike.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(*_COLLECTOR_THRESHOLDS)
    _replace_closed_streams()
    if sys.platform == "win32":
        _write_as_git_does()
    if sys.stderr.isatty():
        progress.listener.set(render.ticker.Ticker(sys.stderr).showing)

    try:
        status = _run(sys.argv[1:])
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The work is done, and the status says so.
    except KeyboardInterrupt:  # It came before the command began, or while it reported an error.
        status = _INTERRUPTED

    _flush_or_discard(sys.stdout)
    _flush_or_discard(sys.stderr)
    gc.freeze()  # This spares Python a search for cycles in memory that it is about to give back.
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    match arguments:
        case ["hooks", "run", name, *hook_arguments]:
            # This runs on every commit, so it does without click.
            return cli.hook.run_hook(name, hook_arguments)
        case _:
            return cli.root.run(arguments)


def _replace_closed_streams() -> None:
    """Give each closed stream a stand-in, so that no file of ours is opened under its number.

    Writing to standard output still fails, since a table that is sent there must not vanish.
    """
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_RDONLY), "r")
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def _write_as_git_does() -> None:
    """Send UTF-8 and bare line feeds to a pipe or a file, in place of a code page and CRLF.

    Otherwise `$(prereg seed)` would end in a carriage return, and a table would lose letters.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def _flush_or_discard(stream: TextIO) -> None:
    """Empty a stream's buffer. If that failed as Python exits, it would change the exit status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
