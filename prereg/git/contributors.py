"""Lists the people whom a repository's history names."""

from __future__ import annotations

from prereg.git.repository import Repository

_TRAILERS = "%(trailers:key=Co-authored-by,key=Signed-off-by,key=Reviewed-by,valueonly)"


def contributors(repo: Repository) -> list[str]:
    """Return each author, committer and co-author on any ref, as "Name <address>"."""
    layout = f"--format=%an <%ae>%n%cn <%ce>%n{_TRAILERS}"
    lines = repo.text("log", "--all", "--no-show-signature", layout).split("\n")
    return sorted(set(lines) - {""})
