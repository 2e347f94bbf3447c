"""The `prereg` command."""

import gc
import sys


def main() -> None:
    gc.disable()  # a command is short and makes few cycles; collecting would cost a tenth of its time
    if sys.argv[1:3] == ["hooks", "run"] and len(sys.argv) > 3:  # on every commit, so without click
        from prereg.cli.hook import run_hook

        sys.exit(run_hook(sys.argv[3]))
    from prereg.cli.root import run

    sys.exit(run(sys.argv[1:]))
