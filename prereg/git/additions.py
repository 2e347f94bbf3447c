"""What some commits bring in, at any path, and what their messages say."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from prereg.git.objects import Objects
from prereg.git.process import nul_split
from prereg.git.raw_changes import entry_of

_OPTIONS = ("-r", "-c", "--root", "--raw", "-z", "--always", "--no-abbrev", "--no-renames")


class AddedFile(NamedTuple):
    """Content that a commit holds at a path, and none of its parents does."""

    commit: str
    path: str
    oid: str


def added_files(objects: Objects, commits: Collection[str]) -> list[AddedFile] | None:
    """Return the plain files that these commits bring in, or None if a tree is missing."""
    # Git stops at a missing tree. It repeats a line that is no commit, which shows that it did not.
    end = "end"
    with objects.start("diff-tree", "--stdin", *_OPTIONS, lines=[*commits, end]) as output:
        listing = output.read()
    ending = f"{end}\n".encode()
    if not listing.endswith(ending):
        return None

    files = []
    commit = ""
    fields = iter(nul_split(listing.removesuffix(ending)))
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        # A change is ":MODE... OBJECT... STATUS" and then its path. The last of each is the new.
        words = field.split()
        path = next(fields)
        entry = entry_of(mode=words[len(words) // 2 - 1], oid=words[-2])
        if not entry.is_link:
            files.append(AddedFile(commit, path, entry.oid))
    return files


def messages_of(objects: Objects, commits: Collection[str]) -> dict[str, str]:
    """Return the message of each commit."""
    messages = {}
    for commit, _, data in objects.read(commits):
        _, _, message = data.partition(b"\n\n")
        messages[commit] = message.decode(errors="replace")
    return messages
