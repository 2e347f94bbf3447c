"""Reads what stays the same about a commit when history is rewritten."""

from __future__ import annotations

from typing import NamedTuple

from prereg.git.process import nul_split
from prereg.git.repository import Repository


class Authored(NamedTuple):
    """A commit, with its author's address, its date and its subject."""

    name: str
    parents: list[str]
    address: str
    date: str
    subject: str

    @property
    def mark(self) -> tuple[str, str, str]:
        """Return what this commit shares with its copy after a rebase or a purge."""
        return self.address, self.date, self.subject


def authored_commits(repo: Repository, tip: str) -> list[Authored]:
    """Return a commit and all its ancestors, children first."""
    options = ("-z", "--topo-order", "--no-show-signature", "--format=%H%n%P%n%ae%n%at%n%s")
    commits = []
    for entry in nul_split(repo.run("log", *options, tip, "--")):
        name, parents, address, date, subject = entry.split("\n", 4)
        commits.append(
            Authored(
                name=name, parents=parents.split(), address=address, date=date, subject=subject
            )
        )
    return commits


def own_address(repo: Repository) -> str:
    """Return the address under which the user writes commits."""
    _, _, after_name = repo.ask("var", "GIT_AUTHOR_IDENT").partition("<")
    return after_name.partition(">")[0]


def once_on_branch(repo: Repository, branch: str, commit: str) -> bool:
    """Return True if the branch's reflog shows that it once led to the commit."""
    if not repo.resolve(commit + "^{commit}"):
        return False
    earlier_tips = repo.ask("rev-list", "--walk-reflogs", branch, "--").split()
    request = "".join(f"^{tip}\n" for tip in earlier_tips) + commit + "\n"
    return not repo.text("rev-list", "--max-count=1", "--stdin", stdin=request.encode())
