"""Writes git bundles."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from prereg.git import process
from prereg.git.process import encode
from prereg.git.repository import Repository


@contextmanager
def selection(repo: Repository, refs: Mapping[str, str], branch: str) -> Iterator[Repository]:
    """Give a repository that has only these refs, and borrows the objects of `repo`.

    It is what a clone of their bundle would be. None of the settings of `repo` apply in it, and
    it has neither the files of its work tree nor those in LFS. `branch` is its HEAD.
    """
    with tempfile.TemporaryDirectory(prefix="prereg-") as name:
        folder = Path(name)
        options = ("--quiet", "--template=", f"--object-format={repo.hash_name}")
        process.git("init", *options, cwd=folder, env=process.environment())
        selected = Repository(folder)
        alternates = selected.objects_dir / "info" / "alternates"
        alternates.write_bytes(encode(f"{repo.objects_dir.as_posix()}\n"))

        selected.set_config("lfs.storage", "lfs")  # The user's own setting may name a shared one.

        no_hooks = ("-c", f"core.hooksPath={folder}")
        updates = "".join(f"create {ref} {oid}\n" for ref, oid in refs.items())
        selected.run(*no_hooks, "update-ref", "--stdin", stdin=encode(updates))
        selected.run(*no_hooks, "symbolic-ref", "HEAD", branch)
        yield selected


def bundle_contents(selected: Repository) -> dict[str, str] | None:
    """Return each object that the bundle would hold, with a path at which it is found.

    Commits have "" for a path. Return None if any of the objects was never fetched.
    """
    paths = {}
    for line in selected.text("rev-list", "--objects", "--missing=print", "--all").split("\n"):
        oid, _, path = line.partition(" ")
        if oid.startswith("?"):
            return None
        paths[oid] = path
    return paths


def trees_among(selected: Repository, contents: Mapping[str, str]) -> set[str]:
    """Return those of the objects that are folders, without reading any."""
    request = "".join(f"{oid}\n" for oid in contents).encode()
    kinds = selected.text("cat-file", "--batch-check=%(objecttype)", "--buffer", stdin=request)
    return {oid for oid, kind in zip(contents, kinds.split("\n"), strict=True) if kind == "tree"}


def commit_count(selected: Repository) -> int:
    """Return how many commits the bundle would hold."""
    return int(selected.text("rev-list", "--count", "--all"))


def write_bundle(selected: Repository, file: Path) -> None:
    """Write a bundle of HEAD and every ref, with their whole history."""
    selected.run("bundle", "create", "--quiet", file, "--all")
