"""Makes a commit, and perhaps its tag, as one step that a crash cannot leave half done.

Nothing that the user can see changes until a journal is on disk. From then on `finish` completes the step, in this
process or the next. The user's own hooks do not run: a formatter would change files that are already hashed.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.git import worktree
from prereg.git.disk import write_durably
from prereg.git.process import GitFailed, decode, encode, nul_joined, nul_split
from prereg.git.repository import Repository
from prereg.model.errors import Refused, SetupError
from prereg.model.history import Entry

# Otherwise glibc gives zlib's buffers back to the system after each small object, which is most of the time taken.
_KEEP_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(2**24)}
_DURABLE = ("-c", "core.fsync=committed")


class Journal(NamedTuple):
    verb: str
    branch: str
    parent: str
    commit: str
    tag: str
    tag_object: str
    from_disk: list[str]  # paths whose work-tree files are already right


class NewCommit:
    def __init__(self, repo: Repository, parent: str, index: Path) -> None:
        self.repo, self.parent, self._index = repo, parent, index
        self._from_disk: list[str] = []
        self._secret: bytes | None = None

    def _edit(self, *args: str, stdin: bytes = b"", root: Path | None = None) -> str:
        return decode(
            worktree.edit_index(self.repo, self._index, *_DURABLE, *args, stdin=stdin, root=root)
        ).strip()

    def add_files(self, paths: Collection[str], root: Path | None = None) -> None:
        """Take files, or their absence, from the work tree or from a folder laid out like it. Filters apply."""
        if paths:
            options = ("--add", "--remove", "--replace", "-z", "--stdin")
            self._edit("update-index", *options, stdin=nul_joined(paths), root=root)
        if root is None:
            self._from_disk += paths

    def add_exact(self, files: Mapping[str, bytes]) -> None:
        """Store these very bytes, with no filter."""
        if not files:
            return
        stream = b"".join(b"blob\ndata %d\n%b\n" % (len(data), data) for data in files.values())
        self.repo.run(
            *_DURABLE, "fast-import", "--quiet", "--depth=0", stdin=stream, env=_KEEP_HEAP
        )
        self._list(files)

    def add_secret(self, path: str, data: bytes) -> None:
        """These bytes reach the object store only once the tag is signed, so a failure before that leaks nothing."""
        self._secret = data
        self._list({path: data})

    def remove(self, paths: Collection[str]) -> None:
        if paths:
            self._edit("update-index", "--force-remove", "-z", "--stdin", stdin=nul_joined(paths))

    def _list(self, files: Mapping[str, bytes]) -> None:
        blobs = {
            path: hashlib.new(self.repo.hash_name, b"blob %d\0%b" % (len(data), data)).hexdigest()
            for path, data in files.items()
        }
        lines = nul_joined(f"100644 {oid}\t{path}" for path, oid in blobs.items())
        self._edit("update-index", "-z", "--index-info", stdin=lines)

    def files(self) -> dict[str, Entry]:
        return worktree.as_files(worktree.index_entries(self.repo, self._index))

    def write(self, message: str) -> str:
        """The commit object, to which no ref leads yet."""
        tree = self._edit("write-tree", "--missing-ok")
        sign = ["-S"] if self.repo.config("commit.gpgSign", "--type=bool") == "true" else []
        return self.repo.text(
            *_DURABLE, "commit-tree", *sign, "-p", self.parent, tree, stdin=encode(message + "\n")
        )

    def publish(
        self, journal_file: Path, verb: str, commit: str, tag: str = "", signed_tag: bytes = b""
    ) -> None:
        repo = self.repo
        tag_object = repo.text(*_DURABLE, "mktag", stdin=signed_tag) if tag else ""
        if repo.head() != self.parent:
            raise Refused(
                "the branch moved while this command ran; nothing was changed", "run it again"
            )
        if (repo.git_dir / "index.lock").exists():
            hint = f"wait for it to end; if none is running, delete {repo.git_dir / 'index.lock'}"
            raise SetupError("another git command is using the index; nothing was changed", hint)
        journal = Journal(
            verb, repo.branch(), self.parent, commit, tag, tag_object, self._from_disk
        )
        write_durably(journal_file, json.dumps(journal._asdict()).encode())
        if self._secret is not None:
            repo.run(*_DURABLE, "hash-object", "-w", "--no-filters", "--stdin", stdin=self._secret)
        if not finish(repo, journal_file):
            raise Refused(
                "the branch moved while this command ran; nothing was changed", "run it again"
            )


@contextmanager
def new_commit(repo: Repository, parent: str) -> Iterator[NewCommit]:
    with worktree.scratch_index(repo, parent) as index:
        yield NewCommit(repo, parent, index)


def finish(repo: Repository, journal_file: Path) -> Journal | None:
    """Complete the journalled step, if there is one that can still be completed."""
    if not journal_file.exists():
        return None
    journal = Journal(**json.loads(journal_file.read_bytes()))
    refs = repo.refs()
    tip = refs.get(journal.branch, "")
    landed = tip == journal.commit or (
        tip != journal.parent and repo.is_ancestor(journal.commit, tip)
    )
    if not landed and not (tip == journal.parent and _is_complete(repo, journal)):
        journal_file.unlink()
        return None
    updates = [] if landed else [f"update {journal.branch} {journal.commit} {journal.parent}\n"]
    if journal.tag and refs.get(f"refs/tags/{journal.tag}") != journal.tag_object:
        updates.append(f"create refs/tags/{journal.tag} {journal.tag_object}\n")
    repo.run(
        *_DURABLE,
        "update-ref",
        "-m",
        f"prereg {journal.verb}",
        "--stdin",
        stdin=encode("".join(updates)),
    )
    if repo.branch() == journal.branch and tip in (journal.parent, journal.commit):
        _update_work_tree(repo, journal)
    journal_file.unlink()
    return journal


def _is_complete(repo: Repository, journal: Journal) -> bool:
    try:
        repo.run(
            "rev-list",
            "--quiet",
            "--objects",
            "--missing=allow-promisor",
            journal.commit,
            "^" + journal.parent,
        )
    except GitFailed:
        return False
    return True


def _update_work_tree(repo: Repository, journal: Journal) -> None:
    """Bring the index and the disk up to the new commit at its own paths, and nowhere else."""
    options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    fields = nul_split(repo.run("diff-tree", *options, journal.parent, journal.commit))
    changes = {path: about.split() for about, path in zip(fields[::2], fields[1::2], strict=True)}
    lines = nul_joined(f"{about[1]} {about[3]}\t{path}" for path, about in changes.items())
    repo.run("update-index", "-z", "--index-info", stdin=lines)
    made = changes.keys() - journal.from_disk
    removed = {path for path in made if changes[path][4] == "D"}
    for path in removed:
        (repo.root / path).unlink(missing_ok=True)
    repo.run(
        "checkout-index", "--force", "--index", "-z", "--stdin", stdin=nul_joined(made - removed)
    )
    if journal.from_disk:
        repo.ask("update-index", "-q", "--refresh")
