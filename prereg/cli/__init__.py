"""The `prereg` command."""

import sys


def main() -> None:
    if sys.argv[1:3] == ["hooks", "run"] and len(sys.argv) > 3:  # on every commit, so without click
        from prereg.cli.hook import run_hook

        sys.exit(run_hook(sys.argv[3]))
    from prereg.cli.root import run

    sys.exit(run(sys.argv[1:]))
