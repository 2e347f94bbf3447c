"""Lists what is on disk and in the index, and compares it the way git would store it."""

from __future__ import annotations

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.git.disk import is_link
from prereg.git.journal import DURABLE
from prereg.git.names import blob_name_of_file
from prereg.git.process import encode, nul_joined, nul_split
from prereg.git.raw_changes import RAW_OPTIONS, RawChange, entry_of, read_raw_changes
from prereg.git.repository import Repository
from prereg.git.spelling import composed, spelled_otherwise
from prereg.model.history import Entry, Files
from prereg.model.litter import is_litter

_OBJECT_NAME = re.compile(r"[0-9a-f]{40,64}")
# Each of these features would let a scratch index skip files or depend on the real one.
_PLAIN_INDEX = (
    *("-c", "core.sparseCheckout=false"),
    *("-c", "core.splitIndex=false"),
    *("-c", "core.fsmonitor=false"),
)


class IndexEntry(NamedTuple):
    mode: str
    oid: str


def on_disk(
    root: Path, may_hold: Callable[[str], bool], *, follow_links: bool = False, folder: str = ""
) -> Iterator[str]:
    """Yield the files and links, ignored ones too, in the folders that `may_hold` accepts."""
    with os.scandir(root / folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name == ".git" or is_litter(entry.name):
            continue
        path = folder + entry.name
        if not entry.is_dir(follow_symlinks=follow_links):
            yield path
        elif may_hold(path):
            if is_link(entry.stat(follow_symlinks=False)) and _is_loop(root, path):
                continue
            yield from on_disk(root, may_hold, follow_links=follow_links, folder=path + "/")


def _is_loop(root: Path, link: str) -> bool:
    """Return True if following a link would lead back to a folder above it."""
    target = (root / link).resolve()
    return any((root / parent).resolve().is_relative_to(target) for parent in Path(link).parents)


def visible_files(repo: Repository, *pathspecs: str) -> dict[str, str]:
    """Return the tracked and the unignored files, each with git's letter for its state.

    The letter is "?" for an untracked file, and "S" for one outside a sparse checkout.
    """
    options = ("-z", "-t", "--cached", "--others", "--exclude-standard")
    states = {}
    for line in nul_split(repo.run("ls-files", *options, "--", *pathspecs)):
        state, _, path = line.partition(" ")
        if state == "?" and is_litter(path):
            continue
        states[path.removesuffix("/")] = state  # A nested repository is listed with a slash.
    return states


def index_entries(repo: Repository, index: Path | None = None) -> dict[str, IndexEntry]:
    """Return the entry at each path of a scratch index, or by default of the repository's own."""
    env = {"GIT_INDEX_FILE": str(index)} if index else {}
    entries = {}
    for line in nul_split(repo.run("ls-files", "-z", "--stage", env=env)):
        description, _, path = line.partition("\t")
        mode, oid, _stage = description.split(" ")
        entries[path] = IndexEntry(mode, oid)
    return entries


def as_files(entries: Mapping[str, IndexEntry]) -> dict[str, Entry]:
    """Return an index's entries in the form that a commit's files have."""
    return {path: entry_of(entry.mode, entry.oid) for path, entry in entries.items()}


@contextmanager
def scratch_index(repo: Repository, commit: str) -> Iterator[Path]:
    """Make a temporary index of a commit's files.

    It holds no cached file times, so git takes nothing on disk on trust.
    """
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder, repo.session() as session:
        index = Path(folder, "index")

        def read_tree() -> bytes:
            edit_index(repo, index, "read-tree", commit or "--empty")
            return index.read_bytes()

        # A name such as HEAD may move, while the name of an object always means the same files.
        is_fixed = _OBJECT_NAME.fullmatch(commit)
        index.write_bytes(session.once(("index", commit), read_tree) if is_fixed else read_tree())
        yield index


def edit_index(
    repo: Repository, index: Path, *args: str | Path, stdin: bytes = b"", root: Path | None = None
) -> bytes:
    """Run git on a scratch index and return its output. `root` stands in for the work tree."""
    env = {"GIT_INDEX_FILE": str(index)}
    if root:
        env["GIT_DIR"] = str(repo.git_dir)
        env["GIT_WORK_TREE"] = str(root)
        args = ("-C", root, *args)
    return repo.run(*_PLAIN_INDEX, *args, stdin=stdin, env=env)


def stage_files(
    repo: Repository, index: Path, paths: Collection[str], *options: str, root: Path | None = None
) -> None:
    """Take files, or their absence, into a scratch index. Each keeps the spelling that it has here.

    `root` stands in for the work tree.
    """
    spellings = spelled_otherwise(root or repo.root, paths, known=())
    if spellings:
        spellings = spelled_otherwise(root or repo.root, spellings, index_entries(repo, index))
    on_disk = nul_joined(spellings.get(path, path) for path in paths)
    command = ("update-index", "--add", "--remove", "--replace", *options, "-z", "--stdin")
    edit_index(repo, index, *DURABLE, *command, stdin=on_disk, root=root)
    if not spellings:
        return
    entries = index_entries(repo, index)
    renames = []
    for path, spelling in spellings.items():
        mode, oid = entries[spelling]
        renames.append(f"0 {oid}\t{spelling}")
        renames.append(f"{mode} {oid}\t{path}")
    edit_index(repo, index, "update-index", "-z", "--index-info", stdin=nul_joined(renames))


def uncommitted(
    repo: Repository, commit: str, committed: Files, paths: Collection[str]
) -> list[str]:
    """Return the paths at which the work tree, after git's filters, differs from the commit."""
    differing = []
    doubtful = []
    spellings = spelled_otherwise(repo.root, paths, committed)
    for path in paths:
        file = repo.root / spellings.get(path, path)
        is_committed = path in committed
        if is_committed != os.path.lexists(file):
            differing.append(path)
        elif is_committed and not _has_same_bytes(repo, file, committed[path]):
            doubtful.append(path)
    if doubtful:
        # Other bytes may still be stored as the same blob, as with CRLF line endings or LFS.
        stored = _as_git_would_store(repo, commit, doubtful)
        for path in doubtful:
            if stored.get(path) != committed[path]:
                differing.append(path)
    return sorted(differing)


def _has_same_bytes(repo: Repository, file: Path, entry: Entry) -> bool:
    """Return True if both are regular files, and the one on disk has exactly the blob's bytes."""
    if entry.is_link or file.is_symlink() or not file.is_file():
        return False
    return blob_name_of_file(repo.hash_name, file) == entry.oid


def _as_git_would_store(repo: Repository, commit: str, paths: Collection[str]) -> dict[str, Entry]:
    """Return a commit's files as they would be after `git add` of these paths. Store nothing."""
    with scratch_index(repo, commit) as index:
        stage_files(repo, index, paths, "--info-only")
        return as_files(index_entries(repo, index))


def check_out(repo: Repository, commit: str, paths: Collection[str], folder: Path) -> None:
    """Write a commit's files under a folder, as a checkout would."""
    with scratch_index(repo, commit) as index:
        options = ("--force", f"--prefix={folder}/", "-z", "--stdin")
        edit_index(repo, index, "checkout-index", *options, stdin=nul_joined(paths))


def check_out_entries(repo: Repository, entries: Mapping[str, str], folder: Path) -> None:
    """Write objects under a folder, as a checkout would. Each path has its "MODE OBJECT"."""
    if not entries:
        return
    lines = [f"{entry}\t{path}" for path, entry in entries.items()]
    with tempfile.TemporaryDirectory(prefix="prereg-") as scratch:
        index = Path(scratch, "index")
        edit_index(repo, index, "update-index", "-z", "--index-info", stdin=nul_joined(lines))
        edit_index(repo, index, "checkout-index", "--all", "--force", f"--prefix={folder}/")


def changes_between(repo: Repository, old: str, new: str) -> list[RawChange]:
    """Return how the files of two commits differ. The old one may be "", which has none."""
    old = old or hashlib.new(repo.hash_name, b"tree 0\0").hexdigest()
    return read_raw_changes(repo.run("diff-tree", "-r", *RAW_OPTIONS, old, new))


def new_or_modified(repo: Repository, pathspecs: Collection[str]) -> list[str]:
    """Return the files on disk that the index lacks or has otherwise, ignored ones too."""
    paths = nul_split(repo.run("ls-files", "-z", "--others", "--modified", "--", *pathspecs))
    return [path for path in paths if not is_litter(path)]


def exclude(repo: Repository, file: Path) -> None:
    """Keep `git add` from taking an untracked file, by a setting that stays on this machine."""
    file = file.resolve()
    if not file.is_relative_to(repo.root):
        return
    path = file.relative_to(repo.root).as_posix()
    escaped = re.sub(r"[][*?\\ ]", r"\\\g<0>", path)
    # On macOS git matches the line against the name in NFC, however the disk spells it.
    lines = {encode(f"/{escaped}"), encode(f"/{composed(escaped)}")}
    settings = repo.common_dir / "info" / "exclude"
    settings.parent.mkdir(exist_ok=True)
    # The line is appended, so that parallel jobs do not lose each other's.
    with settings.open("a+b") as stream:
        stream.seek(0)
        for line in sorted(lines.difference(stream.read().splitlines())):
            stream.write(b"\n" + line + b"\n")
