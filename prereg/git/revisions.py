"""Turns the revision that a user names into a git object."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.git.repository import Repository
from prereg.model.errors import UsageError


def chosen_revision(repo: Repository, refs: Mapping[str, str], rev: str) -> str:
    """ "" in a repository without commits. A bundle or a bare repository may have no HEAD, but only one branch."""
    rivals = [
        f"refs/{kind}/{rev}"
        for kind in ("heads", "remotes", "tags")
        if f"refs/{kind}/{rev}" in refs
    ]
    if (
        rev != "HEAD" and len({refs[ref] for ref in rivals}) > 1
    ):  # `git switch` would take one, and the audit the other
        raise UsageError(
            f"{rev!r} names {' and '.join(rivals)}", "give one of them in full with --rev"
        )
    if (revision := repo.resolve(rev)).isalnum():
        return revision
    branches = {oid for ref, oid in refs.items() if ref.startswith("refs/heads/")}
    if rev == "HEAD" and (len(branches) == 1 or not refs):
        return next(iter(branches), "")
    raise UsageError(
        f"the repository has no revision {rev!r}", "name a branch, a tag or a commit with --rev"
    )
