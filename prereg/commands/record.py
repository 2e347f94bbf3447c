"""Commits the digests of external outcomes."""

from __future__ import annotations

from prereg.checkout import external
from prereg.checkout.events import publish, resumed
from prereg.checkout.gate import gate, require_open
from prereg.checkout.uncommitted import some
from prereg.checkout.workspace import Workspace
from prereg.git.commits import new_commit
from prereg.ledger import records
from prereg.model.errors import Refused, UsageError
from prereg.model.ledger import Pointer, pointer_path
from prereg.model.results import Step


def record(
    workspace: Workspace,
    *,
    forget_absent: bool = False,
    progress: external.Progress = external.no_progress,
) -> Step:
    """A recorded file that is not on this machine stays recorded, since it may be on another."""
    repo = workspace.repo
    with workspace.writing() as interrupted:
        if interrupted and interrupted.verb == "record":
            return resumed(workspace, interrupted)
        case, study = gate(workspace)
        if not study.external:
            raise UsageError(
                f"study {study.id} has no `external` outcomes", "commit ordinary outcomes with git"
            )
        before = external.recorded(case.evidence, case.evidence.current)
        paths = external.external_files(repo, study)
        if not paths and not before:
            raise Refused(
                "no file matches `external`",
                "put the data there, link its folder, or set PREREG_EXTERNAL",
            )
        cuts = {path: [before[path].size] if path in before else [] for path in paths}
        hashed = external.hash_files(external.external_root(repo), cuts, progress)
        absent = sorted(before.keys() - hashed.keys())
        gone = {before[path].sha256: before[path] for path in absent}
        pointers = {
            path: _pointer(found, before[path])
            if path in before
            else gone.get(found.sha256) or Pointer(*found[:2])
            for path, found in sorted(hashed.items())
            if path not in before or before[path].sha256 != found.sha256
        }
        renamed = {pointer.sha256 for path, pointer in pointers.items() if path not in before}
        dropped = [path for path in absent if forget_absent or before[path].sha256 in renamed]
        if not pointers and not dropped:
            return Step(study.id, f"all {len(paths)} external file(s) here are recorded already")
        require_open(case)
        if case.standing.is_blind:  # masking it afterwards would be a rewrite
            from prereg.checkout.leak_search import refuse_leaks

            refuse_leaks(workspace, study, pointers)
        with new_commit(repo, repo.head()) as commit:
            commit.add_exact(
                {pointer_path(study.id, path): records.write(one) for path, one in pointers.items()}
            )
            commit.remove([pointer_path(study.id, path) for path in dropped])
            written = publish(
                workspace, commit, "record", f"record {len(pointers)} external outcome(s)"
            )
    lost = [path for path, one in pointers.items() if path in before and not one.extends]
    lost += [path for path in dropped if before[path].sha256 not in renamed]
    notes = (
        [f'{some(lost)} did not only grow; declare that with `prereg amend -m "REASON"`']
        if lost
        else []
    )
    summary = f"recorded {len(pointers)} external file(s)"
    return Step(study.id, summary, commit=written, files=tuple(pointers), notes=tuple(notes))


def _pointer(found: external.Hashed, before: Pointer) -> Pointer:
    if before.sha256 in found.starts:
        return Pointer(found.sha256, found.size, {**before.extends, before.sha256: before.size})
    return Pointer(found.sha256, found.size)
