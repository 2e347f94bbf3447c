"""Reserves places on the remote, so that no other clone can take them.

They go to a branch of their own. That needs no merge, and publishes nothing else of the work.
"""

from __future__ import annotations

from collections.abc import Mapping

from prereg.checkout.workspace import Workspace
from prereg.evidence.ledgers import study_of_tag
from prereg.git import pushing, remotes, side_branch
from prereg.git.side_branch import RemoteFailed
from prereg.model.errors import Refused
from prereg.model.evidence import Event


def places_branch(freeze: Event) -> str:
    """Return the name of the branch on which a study's clones reserve their places."""
    return f"prereg-places/{freeze.record.study}-{freeze.fingerprint[:8]}"


class SharedPlaces:
    """The study's branch of places on the remote."""

    def __init__(self, workspace: Workspace, freeze: Event) -> None:
        self._workspace = workspace
        self._freeze = freeze
        self._branch = places_branch(freeze)
        self._remote = "" if workspace.offline else remotes.default_remote(workspace.repo)
        self.is_in_use = False  # the remote has the study, so other clones may have it too
        self.tip = ""

    def fetch(self) -> None:
        """Learn which places the remote has. Refuse if it has an event that is not here."""
        if not self._remote:
            return
        repo = self._workspace.repo
        study = self._workspace.id
        ref = f"refs/heads/{self._branch}"
        ours = repo.refs()
        try:
            theirs = side_branch.listed_refs(repo, self._remote, ref, f"refs/tags/{study}-*")
            self.tip = theirs.get(ref, "")
            if self.tip not in ("", ours.get(side_branch.tracking(self._remote, self._branch))):
                side_branch.fetch(repo, self._remote, self._branch)
        except RemoteFailed as error:
            raise self.refusal(error) from None
        self.is_in_use = f"refs/tags/{self._freeze.name}" in theirs or bool(self.tip)
        for tag in remotes.annotated_tags(theirs):
            if study_of_tag(tag) == study and tag not in ours:
                message = f"{self._remote} has {tag.rpartition('/')[2]}, which this clone lacks"
                hint = f"run `git pull --tags {self._remote}`"
                raise Refused(message, hint, code="revision-behind")

    def reserve(self, files: Mapping[str, bytes]) -> bool:
        """Add files to the branch. Return False if another clone came first."""
        seen = self.tip
        subject = f"{self._workspace.id}: reserve places"
        try:
            side_branch.extend(
                self._workspace.repo, self._remote, self._branch, seen, files, subject
            )
        except RemoteFailed as error:
            self.fetch()
            if self.tip == seen:
                raise self.refusal(error) from None
            return False
        return True

    def refusal(self, cause: object) -> Refused:
        """Return the refusal for a remote with which no place can be agreed."""
        exempt = "ask the repository's owner to exempt the branches prereg-places/* from its rules"
        way_on = pushing.way_past_protection(str(cause), exempt) or "try again"
        return Refused(
            f"the places on {self._remote} are out of reach, so nothing was done: {cause}",
            f"{way_on}; or add --offline, if no other clone allocates in the same stratum "
            "or could give out the same id",
            code="push-failed",
        )
