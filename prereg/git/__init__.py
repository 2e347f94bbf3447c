"""The only code that runs git."""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.git import journal as journal
    from prereg.git import process as process
else:
    __getattr__ = import_on_first_use(__name__)
