"""Moves a branch, creates a tag and updates the work tree, in a way that survives a crash.

The step is first written to a journal file. From then on `finish` completes it, in this process or
in the next, and may be repeated from any point.
"""

from __future__ import annotations

import json
from pathlib import Path

import msgspec

from prereg.git.disk import write_durably
from prereg.git.process import GitFailed, encode, nul_joined
from prereg.git.raw_changes import ABSENT_MODE, RAW_OPTIONS, read_raw_changes
from prereg.git.repository import Repository
from prereg.model.errors import SetupError

# By default git does not wait for loose objects and refs to reach the disk.
DURABLE = ("-c", "core.fsync=committed")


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

    updates = ""
    if tip == journal.parent:
        updates += f"update {journal.branch} {journal.commit} {journal.parent}\n"
    tag_ref = f"refs/tags/{journal.tag}"
    if journal.tag and refs.get(tag_ref) != journal.tag_object:
        updates += f"create {tag_ref} {journal.tag_object}\n"
    reason = f"prereg {journal.verb}"
    repo.run(*DURABLE, "update-ref", "-m", reason, "--stdin", stdin=encode(updates))

    no_later_commit = tip in (journal.parent, journal.commit)
    if repo.branch() == journal.branch and no_later_commit:
        _update_work_tree(repo, journal)
    journal_file.unlink()
    return journal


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


def _update_work_tree(repo: Repository, journal: Journal) -> None:
    """Bring the index and the disk up to the new commit at its own paths, and nowhere else."""
    output = repo.run("diff-tree", "-r", *RAW_OPTIONS, journal.parent, journal.commit)
    changes = read_raw_changes(output)
    entries = [f"{change.new_mode} {change.new_oid}\t{change.path}" for change in changes]
    repo.run("update-index", "-z", "--index-info", stdin=nul_joined(entries))

    already_right = set(journal.from_disk)
    to_write = []
    for change in changes:
        if change.path in already_right:
            continue
        if change.new_mode == ABSENT_MODE:
            (repo.root / change.path).unlink(missing_ok=True)
        else:
            to_write.append(change.path)
    repo.run("checkout-index", "--force", "--index", "-z", "--stdin", stdin=nul_joined(to_write))
    if already_right:
        # Their new entries have no file times yet, so git's plumbing would call them modified.
        repo.ask("update-index", "-q", "--refresh")
