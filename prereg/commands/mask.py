"""Masks a table, and sees to it that the input is neither lost nor committed."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from prereg.checkout.masks import destination, kept_input
from prereg.checkout.masks.destination import PIPE
from prereg.checkout.masks.kept_input import Input, Kept, Request
from prereg.checkout.opening import Access
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.disk import write_durably
from prereg.git.spelling import respelled
from prereg.model.errors import PreregError, Refused, SetupError, UsageError
from prereg.model.results import Step

# It is given a study's id, or "". It may fail, so it is called only once the input is safe.
OpenWorkspace = Callable[[str], Workspace]


def mask(
    open_workspace: OpenWorkspace, sources: Sequence[str], request: Request, access: Access
) -> Step:
    """Mask the table in these files. Input from a pipe is kept before anything else is done."""
    streams = [source for source in sources if destination.is_stream(source)]
    if not streams:
        workspace = open_workspace(request.study)
        inputs = [Input(source, Path(source).read_bytes()) for source in sources]
        return _mask(workspace, inputs, list(map(Path, sources)), request, access, None)

    for stream in streams:
        piped, kept = _read_stream(stream, request)
    with _saying_where(kept):
        if len(sources) > 1:
            raise UsageError("only files can be stacked, and not pipes", "mask each by itself")
        return _mask(open_workspace(request.study), [piped], [], request, access, kept)


def _read_stream(source: str, request: Request) -> tuple[Input, Kept | None]:
    """Return what comes through a pipe, with its copy, unless there is nothing to keep."""
    if source == PIPE:
        request = request._replace(name="standard input")
        data, kept = kept_input.read_and_keep(cast(BufferedIOBase, sys.stdin.buffer), request)
    else:
        request = request._replace(name=source)
        with Path(source).open("rb") as stream:
            data, kept = kept_input.read_and_keep(stream, request)
    if kept and not data.strip():
        kept.file.unlink()
        kept = None
    return Input(request.name, data), kept


def resume(open_workspace: OpenWorkspace, request: Request, access: Access) -> Step:
    """Mask input that was kept. What the request leaves out is taken from the earlier one."""
    kept = _chosen(request)
    earlier = kept.request
    request = earlier._replace(
        study=request.study or earlier.study,
        out=request.out or earlier.out_from_anywhere,
        drop=request.drop or earlier.drop,
        remove_rows=request.remove_rows,
    )
    with _saying_where(kept):
        piped = Input(request.name, kept.read())
        return _mask(open_workspace(request.study), [piped], [], request, access, kept)


def recover(request: Request) -> Step:
    """Write input that was kept as it came, so that it can be mended. This needs no study."""
    kept = _chosen(request)
    out = Path(request.out)
    if request.out and destination.is_stream(request.out):
        destination.write_stream(request.out, kept.read())
    else:
        _require_new_and_outside(out, [request.folder, kept.request.folder])
        write_durably(out.resolve(), kept.read(), 0o600)
    note = f"the encrypted copy stays in {kept.settle()}, until you delete it"
    study = request.study or kept.request.study
    return Step(study, f"wrote the input to {out}", files=(request.out,), notes=(note,))


def _require_new_and_outside(out: Path, folders: Sequence[str]) -> None:
    """Refuse a file that has content, or that lies in the repository of one of the folders."""
    hint = "give --out a new file outside the repository"
    if out.is_dir() or (out.exists() and out.stat().st_size):
        raise UsageError("--raw needs a new file to write", hint)
    for folder in folders:
        root = kept_input.work_tree_of(Path(folder))
        if root and out.resolve().is_relative_to(root):
            raise UsageError(f"{out} is inside the repository, where it could be committed", hint)


def _chosen(request: Request) -> Kept:
    """Return the copy that the request names, or else the newest that is owed here."""
    if request.name:
        try:
            return kept_input.kept_at(Path(request.name))
        except (ValueError, TypeError):
            message = f"{request.name} is no input that `mask` kept"
            raise UsageError(message, "leave out --resume to mask a table") from None
    owed = kept_input.owed_inputs(Path(request.folder))
    if not owed:
        raise UsageError("no input is waiting to be masked here", "there is nothing to resume")
    return owed[-1]


@contextmanager
def _saying_where(kept: Kept | None) -> Iterator[None]:
    """Add to any error where the input is, and how to take it up again."""
    if kept is None:
        yield
        return
    where = (
        f"nothing is lost: the input is kept, encrypted, and `{kept.resume_command}` takes it up "
        "again; add `--out FILE` to write elsewhere, or `--raw --out ../FILE` to mend it by hand"
    )
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if kept.file.exists():
            interrupt.add_note(where)
        raise
    except PreregError as error:
        error.hint = f"{error.hint}; {where}" if error.hint else where
        raise
    except OSError as error:
        message = f"{error.filename or 'the output'}: {error.strerror}"
        raise SetupError(message, f"mend that; {where}") from error
    except MemoryError:
        raise SetupError("there is not enough memory", where) from None
    except RecursionError:
        raise SetupError("the input is nested too deeply to be a table", where) from None


def _mask(
    workspace: Workspace,
    inputs: Sequence[Input],
    sources: Sequence[Path],
    request: Request,
    access: Access,
    kept: Kept | None,
) -> Step:
    # This loads the libraries for tables, which can take longer than a pipe should wait.
    from prereg.checkout.masks.masked_table import Job, Masker

    # 1. Work the masked table out.
    if not request.out:
        raise UsageError("`mask` needs a place for the masked table", "add --out FILE")
    job = Job(inputs, sources, request.out, request.drop, access, request.remove_rows)
    case = workspace.glance()
    study = case.standing.study or workspace.study_file()
    replaced = [source for source in sources if job.replaces(source)]
    staying = [source for source in sources if source not in replaced]
    if not case.standing.is_revealed:
        _refuse_tracked(workspace, staying)
    result = Masker(workspace, case.evidence, study, job).result()
    notes = result.notes

    # 2. Write it. Input that it replaces is kept first, unless the unblinding restores all of it.
    if replaced and result.lacks_something:
        original = inputs[sources.index(replaced[0])]
        kept = kept_input.keep(original.data, request._replace(name=original.name))
    destination.write_out(workspace.repo, request.out, result.data)

    # 3. See to the input. Beside the masked table, it would spell the mapping out.
    if kept and result.lacks_something:
        notes.append(f"the whole input is kept, encrypted, in {kept.settle()}")
    elif kept:
        kept.file.unlink(missing_ok=True)
    if not sources:
        notes += _tidy_owed(workspace, request, inputs[0].data)
    for source in filter(workspace.repo.contains, staying):
        worktree.exclude(workspace.repo, source)
        notes.append(
            f"{source} is not masked, so git now ignores it here; move it out of the repository"
        )
    summary = f"masked {result.rows:,} row(s) into {request.out}"
    return Step(study.id, summary, files=(request.out,), notes=tuple(notes))


def _refuse_tracked(workspace: Workspace, sources: Sequence[Path]) -> None:
    """Refuse input that git tracks. No setting makes git ignore such a file."""
    root = workspace.repo.root
    inside = [source for source in sources if source.resolve().is_relative_to(root)]
    tracked = worktree.index_entries(workspace.repo) if inside else {}
    for source in inside:
        (path,) = respelled(root, [source.resolve().relative_to(root).as_posix()], tracked)
        if path in tracked:
            raise Refused(
                f"git tracks {source}, so what `mask` hides would be published with it",
                f"run `git rm --cached -- {shlex.quote(str(source))}`, and mask it again; "
                "if a commit holds it already, `prereg status` says what that means",
                code="input-tracked",
            )


def _tidy_owed(workspace: Workspace, request: Request, masked_input: bytes) -> list[str]:
    """Drop the copies that earlier attempts at this very request left, and mention any others.

    Equal input for another place may be another run with the same result, so it stays owed.
    """
    out = request.out_from_anywhere
    count = 0
    for kept in kept_input.owed_inputs(workspace.repo.root):
        is_for_this_file = kept.request.out_from_anywhere in (out, "") and out != PIPE
        with suppress(PreregError, OSError):
            if is_for_this_file and kept.read() == masked_input:
                kept.file.unlink()
            else:
                count += 1
    if not count:
        return []
    return [f"{count} more piped input(s) are not masked yet; `prereg status` lists them"]
