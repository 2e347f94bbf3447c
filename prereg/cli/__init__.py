"""The `prereg` command."""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.cli import hook as hook
    from prereg.cli import root as root
    from prereg.cli.start import main as main
else:
    _SOURCES = {
        "main": "prereg.cli.start",
    }
    __getattr__ = import_on_first_use(__name__, _SOURCES)
