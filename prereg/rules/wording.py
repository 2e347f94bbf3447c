"""The pieces that several rules put into their messages and hints."""

from __future__ import annotations

import shlex

from prereg.model.evidence import Event


def short(commit: str) -> str:
    """Return as much of a commit's name as a person needs."""
    return commit[:10]


def revision_of(event: Event) -> str:
    """Return a name for the event's commit that git will understand here."""
    return event.name if event.commit else short(min(event.anchors, default=""))


def restore_command(revision: str, path: str) -> str:
    """Return the command that brings a path back. Both may be a stranger's text, so are quoted."""
    words = ["git", "restore", f"--source={revision}", "--staged", "--worktree"]
    return shlex.join([*words, f":(top,literal){path}"])


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 cell" or "1,200 cells"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
