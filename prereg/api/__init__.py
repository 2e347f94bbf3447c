"""The Python interface: what the commands do, with values as results and typed errors."""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.api import collecting as collecting
    from prereg.api import masking as masking
    from prereg.api import reviewing as reviewing
    from prereg.api import setup as setup
else:
    __getattr__ = import_on_first_use(__name__)
