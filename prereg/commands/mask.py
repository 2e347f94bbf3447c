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
from prereg.keystore.home import refuse_inside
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
    kept = _chosen(open_workspace, request)
    earlier = kept.request
    earlier_out = earlier.out
    if earlier_out and earlier_out != PIPE:
        earlier_out = str(Path(earlier.folder, earlier.out))
    request = earlier._replace(
        study=request.study or earlier.study,
        out=request.out or earlier_out,
        drop=request.drop or earlier.drop,
    )
    with _saying_where(kept):
        piped = Input(request.name, kept.read())
        return _mask(open_workspace(request.study), [piped], [], request, access, kept)


def recover(open_workspace: OpenWorkspace, request: Request) -> Step:
    """Write input that was kept as it came, so that it can be mended and masked as a file."""
    kept = _chosen(open_workspace, request)
    workspace = open_workspace(request.study or kept.request.study)
    out = Path(request.out)
    if not request.out or (out.is_file() and out.stat().st_size):
        raise UsageError("--raw needs a new file to write", "give --out one outside the repository")
    if not destination.is_stream(request.out):
        refuse_inside(workspace.repo, out, "the file for the unmasked input")
    destination.write_out(workspace.repo, request.out, kept.read())
    note = f"the encrypted copy stays in {kept.settle()}, until you delete it"
    return Step(workspace.id, f"wrote the input to {out}", files=(request.out,), notes=(note,))


def _chosen(open_workspace: OpenWorkspace, request: Request) -> Kept:
    """Return the copy that the request names, or else the newest that is owed here."""
    if request.name:
        try:
            return kept_input.kept_at(Path(request.name))
        except (ValueError, TypeError):
            message = f"{request.name} is no input that `mask` kept"
            raise UsageError(message, "leave out --resume to mask a table") from None
    owed = kept_input.owed_inputs(open_workspace(request.study).repo.root)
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
    except PreregError as error:
        error.hint = f"{error.hint}; {where}" if error.hint else where
        raise
    except OSError as error:
        message = f"{error.filename or 'the output'}: {error.strerror}"
        raise SetupError(message, f"mend that; {where}") from error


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
    job = Job(inputs, sources, request.out, request.drop, access)
    case = workspace.inspect()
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
        kept = kept_input.keep(iter([original.data]), request._replace(name=original.name))
    destination.write_out(workspace.repo, request.out, result.data)

    # 3. See to the input. Beside the masked table, it would spell the mapping out.
    if kept and result.lacks_something:
        notes.append(f"the whole input is kept, encrypted, in {kept.settle()}")
    elif kept:
        kept.file.unlink(missing_ok=True)
    if not sources:
        notes += _tidy_owed(workspace, inputs[0].data)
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
        if source.resolve().relative_to(root).as_posix() in tracked:
            raise Refused(
                f"git tracks {source}, so what `mask` hides would be published with it",
                f"run `git rm --cached -- {shlex.quote(str(source))}`, and mask it again; "
                "if a commit holds it already, `prereg status` says what that means",
                code="input-tracked",
            )


def _tidy_owed(workspace: Workspace, masked_input: bytes) -> list[str]:
    """Drop the copies that earlier attempts left of this same input, and mention any others."""
    count = 0
    for kept in kept_input.owed_inputs(workspace.repo.root):
        with suppress(PreregError, OSError):
            if kept.read() == masked_input:
                kept.file.unlink()
            else:
                count += 1
    if not count:
        return []
    return [f"{count} more piped input(s) are not masked yet; `prereg status` lists them"]
