"""Audits of repositories that never used this tool."""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.audits import audit as audit
    from prereg.audits import discovery as discovery
else:
    __getattr__ = import_on_first_use(__name__)
