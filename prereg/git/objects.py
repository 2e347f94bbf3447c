"""Reads objects, and checks each against its name, which git itself does not."""

from __future__ import annotations

import hashlib
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import repeat
from pathlib import Path
from typing import IO, NamedTuple, Self

from prereg.git import process
from prereg.git.repository import Repository
from prereg.model.errors import PreregError

if sys.platform == "linux":
    import fcntl

CHUNK = 2**20
MAX_PARSED_BYTES = 2**27  # for a commit, tag or tree
_FITS_A_PIPE = 50  # this many requests can be written before any reply is read
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d{1,18})\n"
)


class ObjectAltered(PreregError):
    code = "object-altered"


def _altered(oid: str) -> ObjectAltered:
    return ObjectAltered(f"git object {oid} does not have the content that its name stands for")


class Content(NamedTuple):
    """What a blob stands for: itself, or the file that an LFS pointer names."""

    sha256: str
    size: int
    in_lfs: bool = False


def lfs_content(data: bytes) -> Content | None:
    pointer = _LFS_POINTER.fullmatch(data)
    return Content(pointer[1].decode(), int(pointer[2]), in_lfs=True) if pointer else None


class Objects:
    """A repository's objects, seen through an empty git directory.

    So none of its settings, grafts or replace refs can change an answer, start a program or fetch anything.
    """

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.missing: set[str] = set()
        self._hash = hashlib.sha256 if repo.hash_name == "sha256" else hashlib.sha1
        self.oid_bytes = self._hash().digest_size
        self._cleanup = ExitStack()
        self._scratch = Path(
            self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="prereg-"))
        )
        (self._scratch / "refs").mkdir()
        (self._scratch / "HEAD").write_text("ref: refs/heads/none\n")
        (self._scratch / "config").write_text(
            f"[core]\nrepositoryFormatVersion = 1\nbare = true\n[extensions]\nobjectFormat = {repo.hash_name}\n"
        )
        kept = ("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_EXEC_PATH")
        self._env = {
            name: value
            for name, value in repo.env.items()
            if not name.startswith("GIT_") or name in kept
        }
        self._env |= process.TRUE_HISTORY | {
            "GIT_DIR": str(self._scratch),
            "GIT_OBJECT_DIRECTORY": str(repo.objects_dir),
        }
        self._idle: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(
        self, *args: str, lines: Iterable[str] = (), stdin: IO[bytes] | int | None = None
    ) -> IO[bytes]:
        """Start a git command, which then works while the caller does, and return its output."""
        if stdin is None:
            with tempfile.TemporaryFile(dir=self._scratch) as requests:
                requests.write("\n".join([*lines, ""]).encode())
                requests.seek(0)
                return self.start(*args, stdin=requests)
        output = self._spawn(args, stdin).stdout
        assert output
        return output

    def reachable(self, commits: Iterable[str]) -> Callable[[set[str]], set[str] | None]:
        """Start listing the blobs that these commits reach. The result finds blobs among them, or None if git failed.

        Blobs are named without being looked for, so git fails only on a missing commit or tree.
        """
        listing = self._cleanup.enter_context(tempfile.TemporaryFile(dir=self._scratch))  # noqa: SIM115
        options = ["--objects", "--quiet", "--filter=blob:none", "--filter-print-omitted"]
        command = ["-c", "core.commitGraph=false", "rev-list", *options, *commits]
        child = self._spawn(command, subprocess.DEVNULL, listing)

        def among(oids: set[str]) -> set[str] | None:
            if child.wait():
                return None
            listing.seek(0)
            return {
                line[1:-1].decode()
                for line in {f"~{oid}\n".encode() for oid in oids}.intersection(listing)
            }

        return among

    def _spawn(
        self, args: Iterable[str], stdin: IO[bytes] | int, stdout: IO[bytes] | int = subprocess.PIPE
    ) -> subprocess.Popen[bytes]:
        child = subprocess.Popen(
            ["git", *args],
            2**16,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
            env=self._env,
        )
        if sys.platform == "linux" and child.stdout:
            with suppress(OSError):  # a wide pipe lets git run ahead; the system may refuse one
                fcntl.fcntl(child.stdout, fcntl.F_SETPIPE_SZ, CHUNK)
        self._cleanup.enter_context(child)
        self._cleanup.callback(child.kill)
        return child

    @contextmanager
    def _replies(self, oids: Collection[str]) -> Iterator[IO[bytes]]:
        if len(oids) > _FITS_A_PIPE:
            with self.start("cat-file", "--batch", "--buffer", lines=oids) as replies:
                yield replies
            return
        try:
            child = self._idle.pop()
        except IndexError:
            child = self._spawn(["cat-file", "--batch"], subprocess.PIPE)
        assert child.stdin and child.stdout
        child.stdin.write("".join(f"{oid}\n" for oid in oids).encode())
        child.stdin.flush()
        yield child.stdout
        self._idle.append(child)

    def _headers(self, replies: IO[bytes], oids: Iterable[str]) -> Iterator[tuple[str, bytes, int]]:
        for oid in oids:
            header = replies.readline().split()
            if len(header) == 3:
                yield oid, header[1], int(header[2])
            else:
                self._note_absent(oid, header)

    def _note_absent(self, oid: str, header: list[bytes]) -> None:
        if not header:
            raise ObjectAltered(f"git object {oid}, or one stored beside it, cannot be read")
        self.missing.add(oid)

    def _chunks(self, replies: IO[bytes], oid: str, kind: bytes, size: int) -> Iterator[bytes]:
        check = self._hash(b"%b %d\0" % (kind, size))
        while size and (chunk := replies.read(min(size, CHUNK))):
            check.update(chunk)
            size -= len(chunk)
            yield chunk
        replies.read(1)
        if check.hexdigest() != oid:
            raise _altered(oid)

    def read(
        self, oids: Collection[str], limit: int = MAX_PARSED_BYTES
    ) -> Iterator[tuple[str, bytes, bytes]]:
        """Each object that is present: its name, kind and content. One over the limit comes out empty, as "huge"."""
        with self._replies(oids) as replies:
            yield from self._checked(replies, oids, limit)

    def _checked(
        self, replies: IO[bytes], oids: Iterable[str], limit: int
    ) -> Iterator[tuple[str, bytes, bytes]]:
        """This loop runs for every commit and tree, so it calls nothing that it need not. "" stands for any object."""
        readline, read, hashed = replies.readline, replies.read, self._hash
        for oid in oids:
            header = readline().split()
            if len(header) != 3:
                if not oid:
                    return
                self._note_absent(oid, header)
                continue
            oid, kind, size = oid or header[0].decode(), header[1], int(header[2])
            if size > limit:
                all(self._chunks(replies, oid, kind, size))
                yield oid, b"huge", b""
                continue
            data = read(size)
            read(1)
            name = hashed(b"%b %d\0" % (kind, size))
            name.update(data)
            if name.hexdigest() != oid:
                raise _altered(oid)
            yield oid, kind, data

    def blobs(self, oids: Iterable[str], limit: int = MAX_PARSED_BYTES) -> dict[str, bytes]:
        return {oid: data for oid, _, data in self.read(dict.fromkeys(oids), limit)}

    def ancestors(self, tips: Iterable[str]) -> Iterator[tuple[str, bytes, bytes]]:
        """Commits that git says are reachable. Only a hint: the caller follows the parents that they state."""
        shallow = ("--shallow-file", str(self.repo.common_dir / "shallow"))
        with self.start(*shallow, "rev-list", "--ignore-missing", "--stdin", lines=tips) as names:
            replies = self.start("cat-file", "--batch", "--buffer", stdin=names)
        with replies:
            yield from self._checked(replies, repeat(""), MAX_PARSED_BYTES)

    def contents(self, oids: Iterable[str]) -> dict[str, Content]:
        """Hashed in constant memory."""
        wanted, found = dict.fromkeys(oids), {}
        with self._replies(wanted) as replies:
            for oid, kind, size in self._headers(replies, wanted):
                digest, chunk = hashlib.sha256(), b""
                for chunk in self._chunks(replies, oid, kind, size):
                    digest.update(chunk)
                found[oid] = (len(chunk) == size and lfs_content(chunk)) or Content(
                    digest.hexdigest(), size
                )
        return found

    def sizes(self, oids: Collection[str]) -> dict[str, int]:
        """As git states them, unchecked."""
        with self.start("cat-file", "--batch-check", "--buffer", lines=oids) as replies:
            return {oid: size for oid, _, size in self._headers(replies, oids)}

    def blob_name(self, data: bytes | memoryview) -> str:
        name = self._hash(b"blob %d\0" % len(data))
        name.update(data)
        return name.hexdigest()

    def from_lfs(self, content: Content) -> bytes | None:
        """The file behind a pointer, if it has been fetched and is intact."""
        name = content.sha256
        path = self.repo.common_dir / "lfs" / "objects" / name[:2] / name[2:4] / name
        with suppress(OSError):
            if (
                path.stat().st_size == content.size
                and hashlib.sha256(data := path.read_bytes()).hexdigest() == name
            ):
                return data
        return None
