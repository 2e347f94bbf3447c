"""Finds tag objects to which no ref leads any more, and deletes tags."""

from __future__ import annotations

from collections.abc import Iterable

from prereg.git.objects import Objects
from prereg.git.process import encode
from prereg.git.repository import Repository


def all_tag_objects(objects: Objects) -> list[bytes]:
    """Return every annotated tag in the object store, until git's garbage collector takes it."""
    listing = ("cat-file", "--batch-all-objects", "--unordered", "--batch-check")
    with objects.start(*listing) as lines:
        oids = [line.split()[0].decode() for line in lines if b" tag " in line]
    return list(objects.blobs(oids).values())


def delete_tags(repo: Repository, names: Iterable[str]) -> None:
    """Delete those of these tags that exist here."""
    commands = "".join(f"delete refs/tags/{name}\n" for name in names)
    repo.run("update-ref", "--stdin", stdin=encode(commands))
