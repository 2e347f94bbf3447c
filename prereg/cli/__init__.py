"""The `prereg` command."""

import gc
import os
import sys


def main() -> None:
    if (
        sys.getfilesystemencoding() != "utf-8"
    ):  # git's paths are UTF-8, and the disk's must be read alike
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.disable()  # a command is short and makes few cycles; collecting would cost a tenth of its time
    if sys.argv[1:3] == ["hooks", "run"] and len(sys.argv) > 3:  # on every commit, so without click
        from prereg.cli.hook import run_hook

        sys.exit(run_hook(sys.argv[3]))
    from prereg.cli.root import run

    sys.exit(run(sys.argv[1:]))
