"""Moves a branch, creates a tag and updates the work tree, in a way that survives a crash.

The step is first written to a journal file. From then on `finish` completes it, in this process or
in the next, and may be repeated from any point.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

import msgspec

from prereg.git.disk import write_durably
from prereg.git.process import GitFailed, encode, nul_joined
from prereg.git.raw_changes import ABSENT_MODE, RAW_OPTIONS, read_raw_changes
from prereg.git.repository import Repository
from prereg.model.errors import SetupError

# By default git does not wait for loose objects and refs to reach the disk.
DURABLE = ("-c", "core.fsync=committed")

Changes = Mapping[str, tuple[str, str]]  # the new mode and object of each path


class Journal(msgspec.Struct, frozen=True):
    verb: str  # the command that made the commit
    branch: str
    parent: str
    commit: str
    tag: str  # "" for a commit without a tag
    tag_object: str
    from_disk: list[str]  # paths whose work-tree files are already right


# The steps that this process has taken up, each with its journal file.
steps_taken: list[tuple[Journal, Path]] = []


def completed_steps() -> list[Journal]:
    """Return the steps that this process has put on record, in order."""
    completed = []
    for journal, file in steps_taken:
        if not file.exists() or read_journal(file) != journal:
            completed.append(journal)
    return completed


# The text goes through `json`, since msgspec's own codec refuses paths that are not UTF-8.
def write_journal(file: Path, journal: Journal) -> None:
    """Store the step on disk. From then on it will be completed."""
    write_durably(file, json.dumps(msgspec.structs.asdict(journal)).encode())
    steps_taken.append((journal, file))


def read_journal(file: Path) -> Journal:
    """Return the step that is under way, or was interrupted."""
    try:
        return msgspec.convert(json.loads(file.read_bytes()), Journal)
    except (ValueError, msgspec.ValidationError):
        raise SetupError(
            f"{file} is damaged, so the interrupted command that it describes cannot be completed",
            "delete that file, see with `git status` and `prereg status` how far the command got, "
            "and run it again if its step is missing",
        ) from None


def finish(repo: Repository, journal_file: Path) -> Journal | None:
    """Complete the journalled step and return it, or return None if there is none to complete.

    A step is dropped if its branch has moved elsewhere, or if any of its objects is missing.
    """
    if not journal_file.exists():
        return None
    journal = read_journal(journal_file)
    refs = repo.refs()
    tip = refs.get(journal.branch, "")
    if not _can_complete(repo, journal, tip):
        journal_file.unlink()
        steps_taken[:] = [step for step in steps_taken if step != (journal, journal_file)]
        return None
    steps_taken.append((journal, journal_file))

    _move_refs(repo, journal, refs)
    no_later_commit = tip in (journal.parent, journal.commit)
    if repo.branch() == journal.branch and no_later_commit:
        _update_work_tree(repo, journal, _changes_of(repo, journal))
    journal_file.unlink()
    return journal


def carry_out(repo: Repository, journal_file: Path, journal: Journal, changes: Changes) -> bool:
    """Do as `finish` for a step that was journalled just now, without asking git how far it got.

    Return False if the step was dropped.
    """
    try:
        _move_refs(repo, journal, refs={journal.branch: journal.parent})
    except GitFailed:
        return finish(repo, journal_file) is not None
    if repo.branch() == journal.branch:
        _update_work_tree(repo, journal, changes)
    journal_file.unlink()
    return True


def _move_refs(repo: Repository, journal: Journal, refs: Mapping[str, str]) -> None:
    """Move the branch and create the tag, unless `refs` show that it is done."""
    updates = ""
    if refs.get(journal.branch) == journal.parent:
        updates += f"update {journal.branch} {journal.commit} {journal.parent}\n"
    tag_ref = f"refs/tags/{journal.tag}"
    if journal.tag and refs.get(tag_ref) != journal.tag_object:
        updates += f"create {tag_ref} {journal.tag_object}\n"
    reason = f"prereg {journal.verb}"
    repo.run(*DURABLE, "update-ref", "-m", reason, "--stdin", stdin=encode(updates))


def _can_complete(repo: Repository, journal: Journal, tip: str) -> bool:
    """Return True if the branch, now at `tip`, has the new commit or can still be moved to it."""
    if tip == journal.parent:
        return _has_all_objects(repo, journal)
    return tip == journal.commit or repo.is_ancestor(journal.commit, tip)


def _has_all_objects(repo: Repository, journal: Journal) -> bool:
    options = ("--quiet", "--objects", "--missing=allow-promisor")
    try:
        repo.run("rev-list", *options, journal.commit, f"^{journal.parent}")
    except GitFailed:
        return False
    return True


def _changes_of(repo: Repository, journal: Journal) -> Changes:
    output = repo.run("diff-tree", "-r", *RAW_OPTIONS, journal.parent, journal.commit)
    return {change.path: (change.new_mode, change.new_oid) for change in read_raw_changes(output)}


def _update_work_tree(repo: Repository, journal: Journal, changes: Changes) -> None:
    """Bring the index and the disk up to the new commit at its own paths, and nowhere else."""
    entries = [f"{mode} {oid}\t{path}" for path, (mode, oid) in changes.items()]
    repo.run("update-index", "-z", "--index-info", stdin=nul_joined(entries))

    already_right = set(journal.from_disk)
    to_write = []
    for path, (mode, _) in changes.items():
        if path in already_right:
            continue
        if mode == ABSENT_MODE:
            (repo.root / path).unlink(missing_ok=True)
        else:
            to_write.append(path)
    repo.run("checkout-index", "--force", "--index", "-z", "--stdin", stdin=nul_joined(to_write))
    if already_right:
        # Their new entries have no file times yet, so git's plumbing would call them modified.
        repo.ask("update-index", "-q", "--refresh")
