"""What a reader of a study needs: its verdict, log, differences, page and deposit."""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.review import anonymity as anonymity
    from prereg.review import blind_review as blind_review
    from prereg.review import diff as diff
    from prereg.review import dossier as dossier
    from prereg.review import export as export
    from prereg.review import log as log
    from prereg.review import verify as verify
else:
    __getattr__ = import_on_first_use(__name__)
