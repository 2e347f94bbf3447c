"""Makes a commit, and perhaps its tag, as one step that a crash cannot leave half done.

The commit is built in a scratch index, and nothing that the user can see changes until its journal
is on disk. The user's own hooks do not run: a formatter would change files that are already hashed.
"""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from prereg.git import worktree
from prereg.git.journal import DURABLE, Journal, carry_out, finish, write_journal
from prereg.git.names import blob_name
from prereg.git.process import GitFailed, decode, encode, nul_joined
from prereg.git.raw_changes import ABSENT_MODE
from prereg.git.repository import Repository
from prereg.git.worktree import IndexEntry
from prereg.model.errors import Refused, SetupError
from prereg.model.history import Entry

__all__ = ["Journal", "NewCommit", "finish", "new_commit", "squashed_head"]

# Otherwise glibc gives zlib's buffers back to the system after each small object, which is most
# of the time that `git fast-import` takes.
_KEEP_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(2**24)}
_FEW_FILES = 100  # Git too stores fewer than these loose, and more in a pack.
_PLAIN_MODE = "100644"
# A CI machine may have no identity of its own.
_STAND_IN_IDENTITY = {
    "GIT_AUTHOR_NAME": "prereg",
    "GIT_AUTHOR_EMAIL": "prereg",
    "GIT_COMMITTER_NAME": "prereg",
    "GIT_COMMITTER_EMAIL": "prereg",
}
_UNLOCK_KEY = (
    "git is set to sign each commit; if your key is locked, unlock it first "
    "(`ssh-add KEY`, or gpg-agent), or run this in a terminal"
)


class NewCommit:
    """A commit that is being built. Add its files, `write` it, and then `publish` it."""

    def __init__(self, repo: Repository, parent: str, index: Path) -> None:
        self.repo = repo
        self.parent = parent
        self.exact: dict[str, bytes] = {}  # what `add_exact` was given, by object
        self._index = index
        self._in_parent = worktree.index_entries(repo, index)
        self._entries = dict(self._in_parent)
        self._unwritten: dict[str, IndexEntry] = {}  # entries that the index does not have yet
        self._from_disk: list[str] = []
        self._secret: bytes | None = None

    def add_files(self, paths: Collection[str], root: Path | None = None) -> None:
        """Take files, or their absence, from the work tree or from a folder laid out like it.

        Git's filters apply to them, as in `git add`.
        """
        if not paths:
            return
        self._write_index()
        worktree.stage_files(self.repo, self._index, paths, root=root)
        self._entries = worktree.index_entries(self.repo, self._index)
        if root is None:
            self._from_disk += paths

    def add_exact(self, files: Mapping[str, bytes]) -> None:
        """Add these very bytes, with no filter. They are stored by `write`, all at once."""
        self._add_entries(files)
        for path, data in files.items():
            self.exact[self._entries[path].oid] = data

    def add_secret(self, path: str, data: bytes) -> None:
        """Add a file whose bytes are stored only by `publish`, once the tag is signed.

        So a failure before that leaks nothing.
        """
        self._secret = data
        self._add_entries({path: data})

    def remove(self, paths: Collection[str]) -> None:
        """Leave these files out of the commit."""
        for path in paths:
            if path in self._entries:
                self._unwritten[path] = self._entries.pop(path)._replace(mode=ABSENT_MODE)

    def untrack(self, paths: Collection[str]) -> None:
        """Leave these files out of the commit, and keep them on disk."""
        self.remove(paths)
        self._from_disk += paths

    def files(self) -> dict[str, Entry]:
        """Return every file that the commit holds so far."""
        return worktree.as_files(self._entries)

    def write(self, message: str) -> str:
        """Store the commit object, to which no ref leads yet, and return its name."""
        if len(self.exact) >= _FEW_FILES:
            _store_in_pack(self.repo, self.exact.values())
        elif self.exact:
            _store_loose(self.repo, self.exact.values())
        self._write_index()
        tree = self._edit("write-tree", "--missing-ok")  # A secret's blob is still missing.
        options = ["-p", self.parent]
        signs = self.repo.config("commit.gpgSign", "--type=bool") == "true"
        if signs:
            options.append("-S")  # Unlike `git commit`, `git commit-tree` ignores the setting.
        text = encode(message + "\n")
        try:
            return self.repo.text(*DURABLE, "commit-tree", *options, tree, stdin=text)
        except GitFailed as error:
            raise GitFailed(error.message, _UNLOCK_KEY if signs else error.hint) from None

    def publish(
        self, journal_file: Path, verb: str, commit: str, tag: str = "", signed_tag: bytes = b""
    ) -> None:
        """Move the current branch to the commit that `write` returned, and create its tag."""
        repo = self.repo
        tag_object = repo.text(*DURABLE, "mktag", stdin=signed_tag) if tag else ""
        if repo.head() != self.parent:
            raise _branch_moved()
        index_lock = repo.git_dir / "index.lock"
        if index_lock.exists():
            raise SetupError(
                "another git command is using the index; nothing was changed",
                f"wait for it to end; if none is running, delete {index_lock}",
            )
        journal = Journal(
            verb=verb,
            branch=repo.branch(),
            parent=self.parent,
            commit=commit,
            tag=tag,
            tag_object=tag_object,
            from_disk=self._from_disk,
        )
        write_journal(journal_file, journal)
        if self._secret is not None:
            repo.run(*DURABLE, "hash-object", "-w", "--no-filters", "--stdin", stdin=self._secret)
        if not carry_out(repo, journal_file, journal, self._changes()):
            raise _branch_moved()

    def _add_entries(self, files: Mapping[str, bytes]) -> None:
        """Name these files in the commit, without storing their content."""
        for path, data in files.items():
            entry = IndexEntry(_PLAIN_MODE, blob_name(self.repo.hash_name, data))
            self._entries[path] = entry
            self._unwritten[path] = entry

    def _write_index(self) -> None:
        """Bring the scratch index up to date."""
        if self._unwritten:
            lines = [f"{mode} {oid}\t{path}" for path, (mode, oid) in self._unwritten.items()]
            self._edit("update-index", "-z", "--index-info", stdin=nul_joined(lines))
            self._unwritten.clear()

    def _changes(self) -> dict[str, IndexEntry]:
        """Return the entries that differ from the parent's, the removed ones first."""
        changes = {}
        for path, entry in self._in_parent.items():
            if path not in self._entries:
                changes[path] = entry._replace(mode=ABSENT_MODE)
        for path, entry in self._entries.items():
            if entry != self._in_parent.get(path):
                changes[path] = entry
        return changes

    def _edit(self, *args: str, stdin: bytes = b"", root: Path | None = None) -> str:
        output = worktree.edit_index(
            self.repo, self._index, *DURABLE, *args, stdin=stdin, root=root
        )
        return decode(output).strip()


def _store_loose(repo: Repository, contents: Iterable[bytes]) -> None:
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        files = []
        for number, data in enumerate(contents):
            file = Path(folder, str(number))
            file.write_bytes(data)
            files.append(f"{file}\n")
        options = ("-w", "--no-filters", "--stdin-paths")
        repo.run(*DURABLE, "hash-object", *options, stdin=encode("".join(files)))


def _store_in_pack(repo: Repository, contents: Iterable[bytes]) -> None:
    stream = b"".join(b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents)
    repo.run(*DURABLE, "fast-import", "--quiet", "--depth=0", stdin=stream, env=_KEEP_HEAP)


def _branch_moved() -> Refused:
    return Refused("the branch moved while this command ran; nothing was changed", "run it again")


@contextmanager
def new_commit(repo: Repository, parent: str) -> Iterator[NewCommit]:
    """Start a commit that holds the same files as its parent."""
    with worktree.scratch_index(repo, parent) as index:
        yield NewCommit(repo, parent, index)


def squashed_head(repo: Repository) -> str:
    """Return the commit that a squash would make in place of the merge at HEAD. No ref moves."""
    return repo.text(
        "commit-tree", "-p", "HEAD^1", "-m", "squash", "HEAD^{tree}", env=_STAND_IN_IDENTITY
    )
