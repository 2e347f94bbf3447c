"""Results as terminal text, JSON, a page or the files of a deposit."""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.render import audit_text as audit_text
    from prereg.render import change_text as change_text
    from prereg.render import deposit as deposit
    from prereg.render import discovery_page as discovery_page
    from prereg.render import discovery_text as discovery_text
    from prereg.render import json_output as json_output
    from prereg.render import page as page
    from prereg.render import preflight_text as preflight_text
    from prereg.render import registration as registration
    from prereg.render import statements as statements
    from prereg.render import terminal as terminal
    from prereg.render import text as text
    from prereg.render import ticker as ticker
else:
    __getattr__ = import_on_first_use(__name__)
