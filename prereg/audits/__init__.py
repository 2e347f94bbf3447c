"""Audits of repositories that never used this tool.

`audit` judges paths that the auditor names. `discovery` finds them, in these steps:

    inventory   one walk of the history, with every file
    protocols   the documents that are protocols, through their moves
    pairing     the files that are tied to each protocol
    choosing    which of those are most surely outcomes
    covering    the patterns that stand for them
    certainty   `audit` on those patterns, withheld if it rests on a guess
"""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.audits import audit as audit
    from prereg.audits import discovery as discovery
else:
    __getattr__ = import_on_first_use(__name__)
