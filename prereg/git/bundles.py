"""Writes git bundles.

`git bundle` is not used, since it obeys the repository's settings and cannot rename a ref.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from prereg.git.objects import Objects
from prereg.git.process import decode, encode


def bundle_contents(objects: Objects, tips: Iterable[str]) -> dict[str, str] | None:
    """Return each object that a bundle of these tips would hold, with a path at which it is found.

    Commits have "" for a path. Return None if any of the objects was never fetched.
    """
    with objects.start("rev-list", "--objects", "--missing=print", "--stdin", lines=tips) as output:
        listing = decode(output.read())
    paths = {}
    for line in listing.split("\n"):
        oid, _, path = line.partition(" ")
        if oid.startswith("?"):
            return None
        if oid:
            paths[oid] = path
    return paths


def write_bundle(objects: Objects, refs: Mapping[str, str], file: Path) -> None:
    """Write a bundle of the whole history of `refs`, which maps full ref names to objects."""
    with (
        file.open("wb") as stream,
        objects.start("pack-objects", "--revs", "--stdout", lines=refs.values()) as pack,
    ):
        stream.write(_header(objects.repo.hash_name, refs))
        shutil.copyfileobj(pack, stream)


def _header(hash_name: str, refs: Mapping[str, str]) -> bytes:
    if hash_name == "sha1":
        header = "# v2 git bundle\n"
    else:
        header = f"# v3 git bundle\n@object-format={hash_name}\n"
    for ref, oid in refs.items():
        header += f"{oid} {ref}\n"
    return encode(header + "\n")
