"""Where the `prereg` process starts."""

import gc
import os
import sys

from prereg import cli

# By default Python looks for cycles after 700 new objects, which costs up to a tenth of the time
# on large inputs. It must still look, since each workbook that is read leaves megabytes in cycles.
# So it waits for more objects, and then turns to the older ones sooner than it would by default.
_COLLECTOR_THRESHOLDS = (50_000, 1, 1)


def main() -> None:
    """Run the hook or the command that the arguments name, and exit with its status."""
    if sys.getfilesystemencoding() != "utf-8":
        # Git's paths are UTF-8, and the disk's must be read alike.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.set_threshold(*_COLLECTOR_THRESHOLDS)

    match sys.argv[1:]:
        case ["hooks", "run", name, *arguments]:
            # This runs on every commit, so it does without click.
            status = cli.hook.run_hook(name, arguments)
        case arguments:
            status = cli.root.run(arguments)

    gc.freeze()  # This spares Python a search for cycles in memory that it is about to give back.
    sys.exit(status)
