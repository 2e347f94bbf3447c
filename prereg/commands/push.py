"""Publishes the branch and the study's tags together, or not at all."""

from __future__ import annotations

from prereg.checkout.published import own_tags, remember_pushed, require_up_to_date
from prereg.checkout.workspace import Workspace
from prereg.git import process, remotes
from prereg.model.errors import Refused, SetupError
from prereg.model.results import Step

_NOISE = (
    "To ",
    "error: failed to push",
    "hint: ",
    "fatal: the remote end hung up",
)  # unlike the hooks' hints, git's are not indented
_WAYS_OUT = {  # by what git says
    "(already exists)": "the remote has another tag of that name; agree with its author, and never force a study's tag",
    "(fetch first)": "the remote is ahead: run `git pull --no-rebase`, then push again",
    "(non-fast-forward)": "the remote is ahead: run `git pull --no-rebase`, then push again",
    "protected branch": "push from a new branch (`git switch -c NAME`), and open a pull request",
}


def push(workspace: Workspace, remote: str | None = None) -> Step:
    repo = workspace.repo
    branch, remote = repo.branch(), remote or remotes.default_remote(repo)
    if not branch:
        raise SetupError(
            "HEAD is detached, so there is no branch to push", "run `git switch BRANCH`"
        )
    if not remote:
        raise SetupError(
            "git does not know where to push", "run `git remote add origin URL`, or name a remote"
        )
    case = workspace.inspect()
    tags = own_tags(case)
    refs = [branch, *(f"refs/tags/{tag.name}" for tag in tags)]
    name = branch.removeprefix("refs/heads/")
    track = (
        ["--set-upstream"]
        if repo.config(f"remote.{remote}.url") and not repo.config(f"branch.{name}.remote")
        else []
    )
    command = ["git", "push", "--atomic", *track, "--", remote, *(f"{ref}:{ref}" for ref in refs)]
    done = process.run(command, cwd=repo.root, env=repo.env | {"LC_ALL": "C"})
    lines = [
        line for line in process.decode(done.stderr).splitlines() if not line.startswith(_NOISE)
    ]
    said = [
        " ".join(line.removeprefix("remote:").split()).removeprefix("refused: ") for line in lines
    ]
    if done.returncode:
        require_up_to_date(workspace, case, remote)
        why = "; ".join(line for line in said if line and not line.startswith("hint: "))
        hints = [line.removeprefix("hint: ") for line in said if line.startswith("hint: ")]
        hints += [hint for sign, hint in _WAYS_OUT.items() if sign in why]
        raise Refused(
            f"nothing was pushed: {why}",
            next(iter(hints), "mend that, then push again"),
            code="push-failed",
        )
    remember_pushed(workspace, tags)
    notes = tuple(
        line.removeprefix("prereg: ") for line in said if line.startswith("prereg: ")
    )  # from the hook
    return Step(workspace.id, f"pushed {name} and {len(tags)} tag(s) to {remote}", notes=notes)
