"""The git hooks: their installation, and the check that each one makes."""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg.guards import commit_guard as commit_guard
    from prereg.guards import installation as installation
    from prereg.guards import message_guard as message_guard
    from prereg.guards import provisional as provisional
    from prereg.guards import push_guard as push_guard
    from prereg.guards import rebase_guard as rebase_guard
    from prereg.guards import site_copies as site_copies
    from prereg.guards import true_labels as true_labels
else:
    __getattr__ = import_on_first_use(__name__)
