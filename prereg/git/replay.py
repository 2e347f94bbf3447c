"""Makes some unpublished commits again, without their changes to a few paths."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from prereg.git import worktree
from prereg.git.journal import DURABLE
from prereg.git.process import decode, encode, nul_joined, nul_split
from prereg.git.repository import Repository

_KEPT_HEADERS = (b"author ", b"committer ", b"encoding ")  # A signature would no longer hold.
_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}


def replay_without(
    repo: Repository, starts: Collection[str], is_left_out: Callable[[str], bool], label: str
) -> str:
    """Return the commit that takes HEAD's place, once `starts` and all after them are made again.

    At each path that is left out, a new commit has what its parents have. Nothing else changes, so
    each step keeps its place and its dates. `label` goes before the messages of `starts`.
    """
    replayed: dict[str, str] = {}
    listing = ("rev-list", "--topo-order", "--reverse", "--parents", "HEAD", "--not", "--remotes")
    for line in repo.text(*listing).splitlines():
        commit, *parents = line.split()
        if commit not in starts and replayed.keys().isdisjoint(parents):
            continue
        new_parents = [replayed.get(parent, parent) for parent in parents]
        tree = _tree_without(repo, commit, new_parents, is_left_out)
        prefix = label if commit in starts else ""
        replayed[commit] = _copy(repo, commit, tree, new_parents, prefix)
    return replayed[repo.head()]


def _tree_without(
    repo: Repository, commit: str, parents: list[str], is_left_out: Callable[[str], bool]
) -> str:
    own = _entries(repo, commit, is_left_out)
    inherited = {}
    for parent in parents:
        inherited.update(_entries(repo, parent, is_left_out))
    with worktree.scratch_index(repo, commit) as index:
        removal = ("update-index", "--force-remove", "-z", "--stdin")
        worktree.edit_index(repo, index, *removal, stdin=nul_joined(own))
        addition = ("update-index", "-z", "--index-info")
        worktree.edit_index(repo, index, *addition, stdin=nul_joined(inherited.values()))
        return decode(worktree.edit_index(repo, index, *DURABLE, "write-tree")).strip()


def _entries(repo: Repository, commit: str, is_wanted: Callable[[str], bool]) -> dict[str, str]:
    """Return git's line for each wanted file of a commit, by its path."""
    entries = {}
    for line in nul_split(repo.run("ls-tree", "-r", "-z", commit)):
        _, _, path = line.partition("\t")
        if is_wanted(path):
            entries[path] = line
    return entries


def _copy(repo: Repository, commit: str, tree: str, parents: list[str], prefix: str) -> str:
    header, _, message = repo.run("cat-file", "commit", commit).partition(b"\n\n")
    lines = [encode(f"tree {tree}")]
    for parent in parents:
        lines.append(encode(f"parent {parent}"))
    for line in header.split(b"\n"):
        if line.startswith(_KEPT_HEADERS):
            lines.append(line)
    data = b"\n".join(lines) + b"\n\n" + encode(prefix) + message
    return repo.text(*DURABLE, "hash-object", "-w", "-t", "commit", "--stdin", stdin=data)


def move_branch(
    repo: Repository, old: str, new: str, tags: Mapping[str, str], backup: str
) -> list[str]:
    """Move the branch and the index to `new`, and return the paths at which that differs.

    In the same step, the old commit and the tags move under the ref prefix `backup`. The work tree
    stays as it is.
    """
    commands = [f"update {repo.branch()} {new} {old}", f"update {backup}/branch {old}"]
    for name, oid in tags.items():
        commands.append(f"update {backup}/tags/{name} {oid}")
        commands.append(f"delete refs/tags/{name} {oid}")
    script = encode("\n".join(commands) + "\n")
    repo.run(*DURABLE, "update-ref", "-m", "prereg take-back", "--stdin", stdin=script)

    changed = nul_split(repo.run("diff-tree", "-r", "-z", "--name-only", old, new))
    if changed:
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        repo.run("reset", "--quiet", *from_stdin, stdin=nul_joined(changed), env=_LITERAL)
    return changed


def match_index(repo: Repository, paths: Collection[str]) -> None:
    """Make the work tree hold at these paths what the index does, which may be nothing."""
    indexed = worktree.index_entries(repo)
    for path in paths:
        if path in indexed:
            repo.run("checkout-index", "--force", "--index", "--", path)
        else:
            (repo.root / path).unlink(missing_ok=True)
