"""The hooks beside other hooks, in other folders, and without the tool."""

import os
import shutil
import sys
from pathlib import Path

import msgspec
import prereg
import pytest
import tomli_w
from prereg.git.repository import Repository
from prereg.guards.installation import are_installed
from tests.support.docs import commands
from tests.support.hooked import NOTES, OUTCOME, bare_remote, blocked, committed, script, typed
from tests.support.people import ROOT, needs
from tests.support.studies import draft_files


@pytest.fixture
def draft(repo):
    repo.commit(draft_files())
    return repo


def guards(checkout, **options):
    checkout.stage(OUTCOME)
    blocked(checkout, "outcome-before-freeze", **options)
    checkout.git("rm", "--quiet", "--force", *OUTCOME)


@needs("shellcheck")
def test_the_script_passes_shellcheck(me):
    assert me.run("shellcheck", ROOT / "hooks/pre-commit").output == ""


def test_an_existing_hook_runs_first_and_comes_back(draft):
    own = draft.path / ".git/hooks/pre-commit"
    script(own, 'import os, sys\nprint("mine ran")\nsys.exit("FAIL" in os.environ)', sys.executable)
    before = {file.name: file.read_bytes() for file in own.parent.iterdir()}
    install, uninstall = commands("docs/hooks.md", "Install")
    assert "still runs first" in typed(draft, [install])
    prereg.install_hooks(draft.path)
    assert committed(draft, NOTES) == "mine ran\n"
    committed(draft, {}, "--allow-empty", env={"FAIL": "1"}, code=1)
    guards(draft)
    typed(draft, [uninstall])
    assert {file.name: file.read_bytes() for file in own.parent.iterdir()} == before
    assert "prereg" not in draft.git("config", "--local", "--list")
    committed(draft, OUTCOME)


def test_two_other_hooks_are_not_overwritten(draft):
    own = draft.path / ".git/hooks/pre-push"
    script(own, "echo first")
    prereg.install_hooks(draft.path)
    script(own, "echo second")
    assert not are_installed(Repository(draft.path))
    assert "two other pre-push hooks" in draft.prereg("hooks", "install", code=1).output
    assert "second" in own.read_text() and "first" in own.with_suffix(".before-prereg").read_text()


def test_a_manager_that_goes_by_the_hooks_name_still_works(draft):
    folder = draft.path / ".manager/_"
    (folder.parent / "_").mkdir(parents=True)
    (folder / "run").write_text('sh -e "$(dirname "$0")/../$(basename "$0")" "$@"\nexit $?\n')
    (folder.parent / "pre-commit").write_text("echo managed\n")
    draft.git("config", "core.hooksPath", ".manager/_")
    for number, interpreter in enumerate(["/usr/bin/env sh", "/usr/bin/env sh"]):  # it writes its hooks again
        script(folder / "pre-commit", '. "$(dirname "$0")/run"', interpreter)
        prereg.install_hooks(draft.path / "analysis")
        assert committed(draft, {"notes.txt": str(number)}) == "managed\n"
    guards(draft)


@needs("bash")
@pytest.mark.parametrize(
    ("interpreter", "body", "said"),
    [
        ("/bin/sh -e", 'basename "$0"; false; echo unreachable', "pre-commit\n"),
        ("/usr/bin/env bash", '[[ "${BASH_SOURCE[0]}" == "$0" ]] && { echo main; exit 1; }; true', "main\n"),
        ("/bin/sh", 'basename "$(readlink "$0")"; exit 1', "check.sh\n"),
    ],
)
def test_a_linked_shell_hook_behaves_as_before(draft, interpreter, body, said):
    script(draft.path / "check.sh", body, interpreter)
    (draft.path / ".git/hooks/pre-commit").symlink_to("../../check.sh")
    prereg.install_hooks(draft.path)
    assert committed(draft, NOTES, code=1) == said


@needs("git-lfs")
@pytest.mark.parametrize("lfs_first", [True, False])
def test_lfs_goes_on_uploading(draft, lfs_first):
    draft.git("config", "--global", "safe.bareRepository", "all")  # Git LFS 3.3 needs it to upload to a folder.
    if not lfs_first:
        prereg.install_hooks(draft.path)
    draft.git("lfs", "install", "--local", code=None)
    draft.git("lfs", "track", "*.bin")
    prereg.install_hooks(draft.path)
    remote = bare_remote(draft)
    committed(draft, {"big.bin": b"\0large"})
    draft.git("push", "origin", "main")
    assert [file.read_bytes() for file in remote.path.glob("lfs/objects/*/*/*")] == [b"\0large"]


def test_a_shared_hooks_folder_leaves_other_repositories_alone(draft, me, tmp_path):
    draft.git("config", "--global", "core.hooksPath", "~/my hooks")
    prereg.install_hooks(draft.path)
    guards(draft)
    elsewhere = me.init(tmp_path / "elsewhere")
    bare_remote(elsewhere)
    assert committed(elsewhere, OUTCOME, env=without_prereg()) == ""
    elsewhere.git("push", "origin", "main", env=without_prereg())


def test_hooks_that_are_turned_off_are_reported(draft):
    draft.git("config", "core.hooksPath", os.devnull)
    assert "turns hooks off" in draft.prereg("hooks", "install", code=2).output


def without_prereg():
    folders = os.environ["PATH"].split(os.pathsep)
    return {"PATH": os.pathsep.join(folder for folder in folders if not shutil.which("prereg", path=folder))}


def test_the_tool_is_found_without_its_environment_or_its_absence_blocks(draft, me):
    draft.write({"prereg/__init__.py": "raise SystemExit(0)\n"})  # a folder of the user's, not the tool
    prereg.install_hooks(draft.path)
    guards(draft, env=without_prereg())
    emptied = me.home / "python"
    script(emptied, f'exec "{Path(sys.executable).resolve()}" -S "$@"')
    for python in (emptied, me.home / "deleted"):
        draft.git("config", "prereg.python", python)
        guards(draft)
        assert "cannot find prereg" in committed(draft, OUTCOME, env=without_prereg(), code=1)


def test_an_ordinary_commit_is_blocked_too_once_the_tool_is_gone(draft, me):
    shutil.copytree(ROOT / "prereg", me.home / "site/prereg")
    for library in (msgspec, tomli_w):  # all that this hook needs
        (me.home / "site" / library.__name__).symlink_to(Path(library.__file__).parent)
    script(me.home / "python", f'PYTHONPATH="$HOME/site" exec "{Path(sys.executable).resolve()}" -S "$@"')
    prereg.install_hooks(draft.path)
    draft.git("config", "prereg.python", me.home / "python")
    assert committed(draft, NOTES, env=without_prereg()) == ""
    shutil.rmtree(me.home / "site")
    assert "cannot find prereg" in committed(draft, {"more.txt": "1\n"}, env=without_prereg(), code=1)
