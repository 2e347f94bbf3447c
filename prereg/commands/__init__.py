"""One module for each verb that works on a study. No command imports another.

`Access` and `problems` are offered here too, so that only the verbs that need them load them.
"""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.checkout.opening import Access as Access
    from prereg.checkout.registered_plan import problems as problems
    from prereg.commands import allocate as allocate
    from prereg.commands import amend as amend
    from prereg.commands import analyze as analyze
    from prereg.commands import blind as blind
    from prereg.commands import break_code as break_code
    from prereg.commands import check as check
    from prereg.commands import demo as demo
    from prereg.commands import freeze as freeze
    from prereg.commands import init as init
    from prereg.commands import key as key
    from prereg.commands import leakcheck as leakcheck
    from prereg.commands import mask as mask
    from prereg.commands import push as push
    from prereg.commands import record as record
    from prereg.commands import release as release
    from prereg.commands import seal as seal
    from prereg.commands import sheet as sheet
    from prereg.commands import status as status
    from prereg.commands import take_back as take_back
    from prereg.commands import unblind as unblind
    from prereg.commands import unmask as unmask
    from prereg.commands import with_mapping as with_mapping
    from prereg.commands import withdraw as withdraw
    from prereg.commands import witness as witness
else:
    _SOURCES = {
        "Access": "prereg.checkout.opening",
        "problems": "prereg.checkout.registered_plan",
    }
    __getattr__ = import_on_first_use(__name__, _SOURCES)
