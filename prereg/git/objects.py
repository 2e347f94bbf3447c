"""Reads objects, and checks each against its name, which git itself does not do.

An object that the repository lacks is simply left out of the answer. Each caller knows what it
asked for, and decides what the gap means.
"""

from __future__ import annotations

import hashlib
import io
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Self

from prereg.git import process
from prereg.git.children import Child
from prereg.git.lfs import Digested, lfs_content
from prereg.git.process import nul_split
from prereg.git.repository import Repository
from prereg.model.errors import PreregError

CHUNK = 2**20
MAX_PARSED_BYTES = 2**27  # for a commit, tag or tree
HUGE = b"huge"  # the kind given for an object over the caller's limit, whose content is left out
_FITS_A_PIPE = 50  # this many requests can be written before any reply is read
_PLAIN_FILE = "100"  # how the mode of a file begins, unlike that of a link or a submodule
_KEPT_VARIABLES = ("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_EXEC_PATH")

# An object's name, kind and content. It is a plain tuple, since a long history has millions.
GitObject = tuple[str, bytes, bytes]


class ObjectAltered(PreregError):
    """An object is not what its name says, so nothing that rests on it can be trusted."""

    code = "object-altered"


class BlobSearch:
    """A listing of the files that some commits bring in, on which git works in the background."""

    def __init__(self, children: list[Child], listing: IO[bytes]) -> None:
        self._children = children
        self._listing = listing

    def files(self) -> list[tuple[str, str]] | None:
        """Return the object and path of each file, or None if a commit or tree is missing."""
        if not all(child.succeeded() for child in self._children):
            return None
        self._listing.seek(0)
        fields = nul_split(self._listing.read())
        files = []
        # Each change is ":MODE... OBJECT... STATUS" and then its path. The last of each is the new.
        for change, path in zip(fields[::2], fields[1::2], strict=True):
            words = change.split()
            if words[len(words) // 2 - 1].startswith(_PLAIN_FILE):
                files.append((words[-2], path))
        return files

    def among(self, oids: Iterable[str]) -> set[str] | None:
        """Return those of the blobs that were reached, or None if a commit or tree is missing."""
        files = self.files()
        if files is None:
            return None
        return set(oids).intersection(oid for oid, _ in files)


class Objects:
    """A repository's objects, seen through an empty git directory.

    So none of the repository's settings, grafts or replace refs can change an answer, start a
    program or fetch anything.
    """

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self._hash = hashlib.sha256 if repo.hash_name == "sha256" else hashlib.sha1
        self.oid_bytes = self._hash().digest_size
        with ExitStack() as unless_ready:
            self.session = unless_ready.enter_context(repo.session())
            self._git_dir = self.session.once("empty git directory", self._make_git_dir)
            self._cleanup = unless_ready.pop_all()
        self._env = _environment(repo, self._git_dir)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def read(self, oids: Collection[str], limit: int = MAX_PARSED_BYTES) -> Iterator[GitObject]:
        """Yield each of these objects that is here, in the order given."""
        with self._replies(oids) as replies:
            for oid, kind, size in _headers(replies, oids):
                yield self._checked(replies, oid, kind, size, limit)

    def blobs(self, oids: Iterable[str], limit: int = MAX_PARSED_BYTES) -> dict[str, bytes]:
        """Return the content of each object that is here. One over the limit comes out empty."""
        return {oid: data for oid, _, data in self.read(dict.fromkeys(oids), limit)}

    def digests(self, oids: Iterable[str]) -> dict[str, Digested]:
        """Return what each blob that is here stands for: itself, or the file in LFS that it names.

        The blobs are hashed in constant memory.
        """
        wanted = dict.fromkeys(oids)
        digests = {}
        with self._replies(wanted) as replies:
            for oid, kind, size in _headers(replies, wanted):
                digest = hashlib.sha256()
                chunk = b""
                for chunk in self._chunks(replies, oid, kind, size):
                    digest.update(chunk)
                in_lfs = lfs_content(chunk) if len(chunk) == size else None
                digests[oid] = in_lfs or Digested(digest.hexdigest(), size)
        return digests

    def sizes(self, oids: Collection[str]) -> dict[str, int]:
        """Return the size of each object that is here, as git states it, unchecked."""
        with self._replies(oids, "--batch-check") as replies:
            return {oid: size for oid, _, size in _headers(replies, oids)}

    def ancestors(self, tips: Iterable[str]) -> Iterator[GitObject]:
        """Yield the commits that git says are reachable from the tips.

        That is only a hint. The caller follows the parents that the commits themselves state.
        """
        shallow = ("--shallow-file", str(self.repo.common_dir / "shallow"))
        with self._input(tips) as revisions:
            command = [*shallow, "rev-list", "--ignore-missing", "--stdin"]
            commits = self._spawn(command, revisions, subprocess.PIPE)
        with commits.output as names:
            reader = self._spawn(["cat-file", "--batch", "--buffer"], names, subprocess.PIPE)
        with closing(commits), closing(reader), reader.output as replies:
            while len(header := replies.readline().split()) == 3:
                oid, kind, size = header
                yield self._checked(replies, oid.decode(), kind, int(size), MAX_PARSED_BYTES)

    def search_blobs(self, tips: Iterable[str], without: Iterable[str] = ()) -> BlobSearch:
        """Start listing the blobs in the history of `tips`, apart from that of `without`.

        Blobs are named without being looked for, so git fails only on a missing commit or tree.
        """
        revisions = (*tips, *(f"^{commit}" for commit in without))
        return self.session.once(("search", revisions), lambda: self._start_search(revisions))

    def _start_search(self, revisions: Iterable[str]) -> BlobSearch:
        keep = self.session.cleanup.enter_context
        listing = keep(tempfile.TemporaryFile(dir=self._git_dir))  # noqa: SIM115
        with self._input(revisions) as requests:
            command = ["-c", "core.commitGraph=false", "rev-list", "--stdin"]
            commits = keep(closing(Child(command, self._env, requests, subprocess.PIPE)))
        options = ["-r", "-c", "--root", "--raw", "-z", "--no-commit-id", "--no-renames"]
        command = ["-c", "core.commitGraph=false", "diff-tree", "--stdin", "--no-abbrev", *options]
        with commits.output:
            changes = keep(closing(Child(command, self._env, commits.output, listing)))
        return BlobSearch([changes, commits], listing)

    def paths_at(self, commit: str) -> list[str]:
        """Return every path in a commit, as git lists them, unchecked."""
        with self.start("ls-tree", "-r", "-z", "--name-only", commit) as listing:
            return nul_split(listing.read())

    @contextmanager
    def start(self, *args: str, lines: Iterable[str] = ()) -> Iterator[IO[bytes]]:
        """Start a git command with these lines as its input, and give its output.

        If git dies, reading the output raises ProgramBroke where it would otherwise end.
        """
        with self._input(lines) as requests:
            child = self._spawn(args, requests, subprocess.PIPE)
        with closing(child):
            yield child.output

    def _make_git_dir(self) -> Path:
        # On Windows only a launcher is killed, and git itself may hold a file a moment longer.
        scratch = tempfile.TemporaryDirectory(prefix="prereg-", ignore_cleanup_errors=True)
        folder = Path(self.session.cleanup.enter_context(scratch))
        _make_empty_git_dir(folder, self.repo.hash_name)
        return folder

    @contextmanager
    def _input(self, lines: Iterable[str]) -> Iterator[IO[bytes]]:
        """Give a file with these lines. Unlike a pipe, it never makes the writer wait."""
        with tempfile.TemporaryFile(dir=self._git_dir) as file:
            file.write("\n".join([*lines, ""]).encode())
            file.seek(0)
            yield file

    def _spawn(self, args: Iterable[str], stdin: IO[bytes] | int, stdout: IO[bytes] | int) -> Child:
        return self._cleanup.enter_context(closing(Child(args, self._env, stdin, stdout)))

    @contextmanager
    def _replies(self, oids: Collection[str], mode: str = "--batch") -> Iterator[IO[bytes]]:
        """Give git's replies for these objects. A session's small requests share one process."""
        if not oids:
            yield io.BytesIO()
            return
        if len(oids) > _FITS_A_PIPE:
            with self.start("cat-file", mode, "--buffer", lines=oids) as replies:
                yield replies
            return
        idle_readers: list[Child] = self.session.once(("idle readers", mode), list)
        if idle_readers:
            reader = idle_readers.pop()
        else:
            reader = Child(["cat-file", mode], self._env, subprocess.PIPE, subprocess.PIPE)
            self.session.cleanup.callback(reader.close)
        reader.send("".join(f"{oid}\n" for oid in oids).encode())
        yield reader.output
        idle_readers.append(reader)

    def _checked(
        self, replies: IO[bytes], oid: str, kind: bytes, size: int, limit: int
    ) -> GitObject:
        """Read the object whose header was just read, and check it against its name."""
        if size > limit:
            for _ in self._chunks(replies, oid, kind, size):
                pass
            return oid, HUGE, b""
        data = replies.read(size)
        replies.read(1)  # the line feed that ends each reply
        name = self._hash(b"%b %d\0" % (kind, size))
        name.update(data)
        if name.hexdigest() != oid:
            raise _altered(oid)
        return oid, kind, data

    def _chunks(self, replies: IO[bytes], oid: str, kind: bytes, size: int) -> Iterator[bytes]:
        """Yield an object's content in pieces, and check it against its name at the end."""
        name = self._hash(b"%b %d\0" % (kind, size))
        remaining = size
        while chunk := replies.read(min(remaining, CHUNK)):
            name.update(chunk)
            remaining -= len(chunk)
            yield chunk
        replies.read(1)
        if name.hexdigest() != oid:
            raise _altered(oid)


def _headers(replies: IO[bytes], oids: Iterable[str]) -> Iterator[tuple[str, bytes, int]]:
    """Yield the name, kind and size of each object that is here. The caller reads its content."""
    for oid in oids:
        header = replies.readline().split()
        if not header:
            raise ObjectAltered(f"git object {oid}, or one stored beside it, cannot be read")
        if len(header) == 3:  # the reply for an absent object is "NAME missing"
            yield oid, header[1], int(header[2])


def _altered(oid: str) -> ObjectAltered:
    return ObjectAltered(f"git object {oid} does not have the content that its name stands for")


def _make_empty_git_dir(folder: Path, hash_name: str) -> None:
    (folder / "refs").mkdir()
    (folder / "HEAD").write_text("ref: refs/heads/none\n")
    (folder / "config").write_text(
        "[core]\nrepositoryFormatVersion = 1\nbare = true\n"
        f"[extensions]\nobjectFormat = {hash_name}\n"
    )


def _environment(repo: Repository, git_dir: Path) -> dict[str, str]:
    """Return an environment in which git sees the repository's objects, and nothing else of it."""
    env = {}
    for name, value in repo.env.items():
        if not name.startswith("GIT_") or name in _KEPT_VARIABLES:
            env[name] = value
    env.update(process.TRUE_HISTORY)
    env["GIT_DIR"] = str(git_dir)
    env["GIT_OBJECT_DIRECTORY"] = str(repo.objects_dir)
    return env
