"""The committed outcomes, as an analysis or a seal needs them."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.checkout import external
from prereg.checkout.gate import refuse_on
from prereg.checkout.uncommitted import changed_outcomes, some
from prereg.checkout.workspace import Workspace
from prereg.git.lfs import lfs_content, read_from_lfs
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256
from prereg.model.errors import Refused, Unavailable
from prereg.model.evidence import Evidence
from prereg.model.history import Files
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case

MAX_READ_BYTES = 2**33


def require_committed(
    workspace: Workspace, case: Case, study: StudyFile, progress: external.Progress
) -> list[str]:
    """Refuses unless the outcomes here are the committed ones. Gives the external ones that are not on this machine."""
    repo, evidence = workspace.repo, case.evidence
    if changed := changed_outcomes(repo, evidence, study):
        hint = "commit them (`git add --force` if git ignores them), or list them under `external` and amend"
        raise Refused(
            f"some outcomes are not committed: {some(changed)}", hint, code="outcomes-uncommitted"
        )
    if new := [
        path for path in external.external_files(repo, study) if path not in evidence.current
    ]:
        raise Refused(
            f"some outcomes are not recorded: {some(new)}",
            "run `prereg record`",
            code="outcomes-uncommitted",
        )
    if not any(map(study.is_outcome, evidence.current)):
        raise Refused(
            f"study {study.id} has no outcomes yet",
            "collect and commit them first",
            code="no-outcomes",
        )
    differing, absent = external.check_recorded(repo, evidence, progress)
    refuse_on(differing, "some external outcomes are not the recorded ones")
    if case.standing.is_blind:
        from prereg.checkout.leak_search import refuse_leaks

        refuse_leaks(
            workspace,
            study,
            [path for path in evidence.current if study.is_outcome(path) and path not in absent],
        )
    return absent


def contents(objects: Objects, evidence: Evidence, files: Files) -> Iterator[tuple[str, bytes]]:
    """Each file's bytes as they are bound, wherever they are kept."""
    pointers, root = external.recorded(evidence, files), external.external_root(objects.repo)
    stored = objects.blobs(
        (entry.oid for path, entry in files.items() if path not in pointers), MAX_READ_BYTES
    )
    for path, entry in sorted(files.items()):
        data, hint = (
            stored.get(entry.oid),
            "fetch it: `git lfs fetch --all`, or clone again without --filter",
        )
        if path in pointers:
            file, hint = root / path, "put the recorded file there, or set PREREG_EXTERNAL"
            # An earlier version of a file that grew is its beginning.
            if file.is_file() and file.stat().st_size >= pointers[path].size:
                with file.open("rb") as stream:
                    data = stream.read(pointers[path].size)
            data = data if data is not None and sha256(data) == pointers[path].sha256 else None
        elif data and (pointer := lfs_content(data)):
            data = read_from_lfs(objects.repo, pointer)
        if data is None:
            raise Unavailable(f"the content of {path} is not on this machine", hint)
        yield path, data
