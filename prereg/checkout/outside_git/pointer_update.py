"""Works out, from bytes alone, how the pointers must change to fit the files on this machine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from prereg.checkout.outside_git.hashing import Hashed
from prereg.model.ledger import Counted, Pointer

_APPENDED = Counted(0, 0, has_new_data=True, has_new_rows=True)


class Update(NamedTuple):
    """How the ledger's pointers must change, by the paths of their outcomes."""

    recorded: Mapping[str, Pointer]
    pointers: dict[str, Pointer]  # those to write
    dropped: list[str]  # those to remove
    renamed: list[str]  # the new paths of files whose bytes are unchanged
    grown: list[str]
    gone: list[str]  # those whose recorded bytes were rewritten or are forgotten
    absent: list[str]  # those that are not here, and stay recorded

    def result(self) -> dict[str, Pointer]:
        """Return all the pointers as they will be."""
        pointers = {**self.recorded, **self.pointers}
        for path in self.dropped:
            del pointers[path]
        return pointers

    def forget(self, path: str) -> None:
        """Remove the pointer of an absent file."""
        self.absent.remove(path)
        self.dropped.append(path)
        self.gone.append(path)


def update_for(recorded: Mapping[str, Pointer], here: Mapping[str, Hashed]) -> Update:
    """Return the update that makes the recorded pointers fit the files here."""
    update = Update(recorded, pointers={}, dropped=[], renamed=[], grown=[], gone=[], absent=[])
    absent: dict[str, list[str]] = {}
    for path in sorted(recorded.keys() - here.keys()):
        absent.setdefault(recorded[path].sha256, []).append(path)

    for path, file in sorted(here.items()):
        before = recorded.get(path)
        if before is None and absent.get(file.sha256):
            old_path = absent[file.sha256].pop()
            update.pointers[path] = recorded[old_path]
            update.dropped.append(old_path)
            update.renamed.append(path)
        elif before is None:
            update.pointers[path] = Pointer(file.sha256, file.size)
        elif before.sha256 == file.sha256:
            continue
        elif before.sha256 in file.starts:
            update.pointers[path] = grown_pointer(before, file.sha256, file.size)
            update.grown.append(path)
        else:
            update.pointers[path] = Pointer(file.sha256, file.size)
            update.gone.append(path)

    for paths in absent.values():
        update.absent.extend(paths)
    return update


def grown_pointer(before: Pointer, sha256: str, size: int) -> Pointer:
    """Return the pointer to a file that begins with the recorded one."""
    if sha256 == before.sha256:
        return before
    extends = {**before.extends, before.sha256: before.size}
    replaces = carried_on(before.replaces, _APPENDED)
    return Pointer(sha256, size, extends, replaces)


def carried_on(counts: Mapping[str, Counted], step: Counted) -> dict[str, Counted]:
    """Return the counts of earlier versions, with one more step added to each."""
    carried = {}
    for digest, count in counts.items():
        carried[digest] = Counted(
            cells_changed=count.cells_changed + step.cells_changed,
            rows_removed=count.rows_removed + step.rows_removed,
            has_new_data=count.has_new_data or step.has_new_data,
            is_original=count.is_original,
            # New rows may be the earlier removed ones, of which nothing is remembered.
            rows_gone=step.rows_gone + (0 if step.has_new_rows else count.rows_gone),
            has_new_rows=count.has_new_rows or step.has_new_rows,
        )
    return carried


def counts_since(earlier: Pointer, step: Counted) -> dict[str, Counted]:
    """Return the counts of a version that `step` replaces, and of all those before it.

    A pointer names them all, so that the counts survive a squash, and so that a look can be held
    against the last version however many lie between.
    """
    counts = dict.fromkeys(earlier.extends, _APPENDED)
    counts.update(earlier.replaces)
    counts[earlier.sha256] = Counted(0, 0, has_new_data=False, is_original=not earlier.replaces)
    return carried_on(counts, step)
