"""Turns the revision that a user names into a git object."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.git.repository import Repository
from prereg.model.errors import UsageError


def chosen_revision(repo: Repository, refs: Mapping[str, str], rev: str) -> str:
    """Return the object that `rev` names, or "" for the HEAD of a repository without commits.

    A bundle or a bare repository may have no HEAD. If it has only one branch, that stands for it.
    """
    if rev != "HEAD":
        _refuse_ambiguous(refs, rev)
    revision = repo.resolve(rev)
    if revision.isalnum():  # For "^main", git answers with an object name behind a "^".
        return revision
    if rev == "HEAD":
        if not refs:
            return ""
        branch_tips = {oid for ref, oid in refs.items() if ref.startswith("refs/heads/")}
        if len(branch_tips) == 1 and repo.branch():  # A detached HEAD may be anywhere.
            return branch_tips.pop()
    raise UsageError(
        f"the repository has no revision {rev!r}", "name a branch, a tag or a commit with --rev"
    )


def _refuse_ambiguous(refs: Mapping[str, str], rev: str) -> None:
    """Refuse a name for two objects, since `git switch` would take one and the audit the other."""
    spellings = (f"refs/heads/{rev}", f"refs/remotes/{rev}", f"refs/tags/{rev}")
    rivals = {ref: refs[ref] for ref in spellings if ref in refs}
    if len(set(rivals.values())) > 1:
        raise UsageError(
            f"{rev!r} names {' and '.join(rivals)}", "give one of them in full with --rev"
        )
