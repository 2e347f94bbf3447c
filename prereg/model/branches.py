"""What the rules ask about a table on a branch that is no ancestor of the revision."""

from collections.abc import Sequence
from typing import NamedTuple

from prereg.model.evidence import Introduction
from prereg.model.history import Files


class BranchTable(NamedTuple):
    """A table at the tip of a branch, in a version that the audited history never had."""

    versions: Sequence[Introduction]  # those that the branch gave it, with the tip's first
    base: str  # the last commit that the branch shares with the audited history
    written: Sequence[Introduction]  # the tables that the audited history has written without it
    final: Files  # the outcomes on which the results rest

    @property
    def tip(self) -> Introduction:
        """Return the version that the branch has now."""
        return self.versions[0]
