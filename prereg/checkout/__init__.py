"""What the commands share: one study in one work tree, and the ways to read and add to it.

A command that changes a study takes these steps:

1. `workspace` chooses the study, locks it, and completes any step that was interrupted.
2. `gate` refuses unless the study verifies and its protocol on disk is the registered one.
3. `registering`, `analysis_run` or `sealing` puts the files into a commit that is being built.
4. `events` adds the record, signs the tag, and moves the branch.
5. `timestamps` asks the study's witnesses for a timestamp of the tag.
"""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.checkout import gate_report as gate_report
else:
    __getattr__ = import_on_first_use(__name__)
