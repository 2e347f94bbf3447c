"""What is on disk and in the index, compared the way git would store it."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from prereg.git.process import encode, nul_joined, nul_split
from prereg.git.repository import Repository
from prereg.model.history import Entry, Files

# Written by editors, shells and interpreters, never by a researcher.
_LITTER = {
    "__pycache__",
    ".ipynb_checkpoints",
    ".DS_Store",
    "Thumbs.db",
    "desktop.ini",
    ".Rhistory",
}


def is_litter(path: str) -> bool:
    return not _LITTER.isdisjoint(path.split("/"))


def on_disk(
    root: Path, may_hold: Callable[[str], bool], *, follow_links: bool = False, folder: str = ""
) -> Iterator[str]:
    """Files and links under the folders that `may_hold` accepts, ignored ones too."""
    with os.scandir(root / folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        path = folder + entry.name
        if entry.name == ".git" or entry.name in _LITTER:
            continue
        if not entry.is_dir(follow_symlinks=follow_links):
            yield path
        elif may_hold(path) and not (entry.is_symlink() and _loops(root, path)):
            yield from on_disk(root, may_hold, follow_links=follow_links, folder=path + "/")


def _loops(root: Path, link: str) -> bool:
    target = (root / link).resolve()
    return any((root / parent).resolve().is_relative_to(target) for parent in Path(link).parents)


def visible_files(repo: Repository, *pathspecs: str) -> dict[str, str]:
    """Tracked and unignored files, each with git's letter for it: "?" untracked, "S" outside a sparse checkout."""
    listing = nul_split(
        repo.run(
            "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard", "--", *pathspecs
        )
    )
    return {
        line[2:].removesuffix("/"): line[0]
        for line in listing
        if line[0] != "?" or not is_litter(line[2:])
    }


def index_entries(repo: Repository, index: Path | None = None) -> dict[str, tuple[str, str]]:
    """Each path's mode and object."""
    listing = nul_split(
        repo.run("ls-files", "-z", "--stage", env={"GIT_INDEX_FILE": str(index)} if index else {})
    )
    return {
        path: (about[:6], about[7:-2])
        for about, _, path in (line.partition("\t") for line in listing)
    }


@contextmanager
def scratch_index(repo: Repository, commit: str) -> Iterator[Path]:
    """An index that holds a commit's files and no cached file times, so nothing on disk is taken on trust."""
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        index = Path(folder, "index")
        repo.run(
            *_PLAIN_INDEX, "read-tree", commit or "--empty", env={"GIT_INDEX_FILE": str(index)}
        )
        yield index


_PLAIN_INDEX = (
    "-c",
    "core.sparseCheckout=false",
    "-c",
    "core.splitIndex=false",
    "-c",
    "core.fsmonitor=false",
)


def edit_index(
    repo: Repository, index: Path, *args: str | Path, stdin: bytes = b"", root: Path | None = None
) -> bytes:
    env = {"GIT_INDEX_FILE": str(index)}
    if root:
        return repo.run(
            "-C", root, *_PLAIN_INDEX, *args, stdin=stdin, env=env | _relocated(repo, root)
        )
    return repo.run(*_PLAIN_INDEX, *args, stdin=stdin, env=env)


def _relocated(repo: Repository, root: Path) -> dict[str, str]:
    return {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(root)}


def uncommitted(
    repo: Repository, commit: str, committed: Files, paths: Collection[str]
) -> list[str]:
    """Those of `paths` at which the work tree, after git's filters, differs from the commit."""
    differing, doubtful = [], []
    for path in paths:
        file, entry = repo.root / path, committed.get(path)
        if entry is None or not os.path.lexists(file):
            if entry is not None or os.path.lexists(file):
                differing.append(path)
        elif entry.is_link or file.is_symlink() or not file.is_file():
            doubtful.append(path)
        else:
            with file.open("rb") as stream:
                header = b"blob %d\0" % os.fstat(stream.fileno()).st_size
                name = hashlib.file_digest(stream, lambda: hashlib.new(repo.hash_name, header))  # noqa: B023
            if name.hexdigest() != entry.oid:
                doubtful.append(path)
    if doubtful:
        with scratch_index(repo, commit) as index:
            options = ("--remove", "--info-only", "-z", "--stdin")
            edit_index(repo, index, "update-index", *options, stdin=nul_joined(doubtful))
            stored = as_files(index_entries(repo, index))
        differing += [path for path in doubtful if stored.get(path) != committed[path]]
    return sorted(differing)


def as_files(entries: dict[str, tuple[str, str]]) -> dict[str, Entry]:
    return {path: Entry(oid, not mode.startswith("100")) for path, (mode, oid) in entries.items()}


def check_out(repo: Repository, commit: str, paths: Collection[str], folder: Path) -> None:
    """Write a commit's files under a folder, as a checkout would."""
    with scratch_index(repo, commit) as index:
        options = ("--force", f"--prefix={folder}/", "-z", "--stdin")
        edit_index(repo, index, "checkout-index", *options, stdin=nul_joined(paths))


def exclude(repo: Repository, file: Path) -> None:
    """Keep `git add` from taking an untracked file of this work tree, by a setting that stays on this machine."""
    if file.resolve().is_relative_to(repo.root):
        line = b"/" + encode(
            re.sub(r"[][*?\\ ]", r"\\\g<0>", file.resolve().relative_to(repo.root).as_posix())
        )
        settings = repo.common_dir / "info" / "exclude"
        settings.parent.mkdir(exist_ok=True)
        with settings.open(
            "a+b"
        ) as stream:  # appended, so that parallel jobs do not lose each other's lines
            stream.seek(0)
            if line not in stream.read().splitlines():
                stream.write(b"\n" + line + b"\n")
