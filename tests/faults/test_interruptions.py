"""Every writing command is killed at each of its write steps, and each step fails with a full disk.

The command runs in a forked child, where an audit hook sees each file that it writes and each git that it starts.
"""

import errno
import json
import os
import shutil
import signal
import sys
from itertools import count

import prereg
import pytest
from prereg.cli.root import run
from tests.support.studies import BLINDING, EFFECT, RAW, STUDY_FILE

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
GIT_WRITES = {
    "update-index",
    "fast-import",
    "write-tree",
    "commit-tree",
    "mktag",
    "hash-object",
    "update-ref",
    "checkout-index",
    "--local",
}


def is_write(event, args, scratch):
    if event == "subprocess.Popen":
        return not GIT_WRITES.isdisjoint(map(str, args[1]))
    writes = event in ("os.rename", "os.remove") or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))
    path = str(args[0]) if writes else ""
    return "/" in path and not path.startswith((scratch, "/dev/")) and "__pycache__" not in path


def run_forked(repo, command, fault=None, step=0):
    """Gives the exit status, and whether the command got as far as that step."""
    reached = repo.person.home.parent / "reached"
    reached.unlink(missing_ok=True)
    if not (child := os.fork()):
        steps, scratch = count(1), str(repo.person.home / "tmp")

        def hook(event, args):
            if fault and is_write(event, args, scratch) and next(steps) == step:
                reached.symlink_to("yes")
                if fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        status = 99  # a traceback
        try:
            signal.alarm(120)  # a child that inherited a held lock must not hang the run
            os.chdir(repo.path)
            sys.addaudithook(hook)
            status = run(list(map(str, command)))
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), reached.is_symlink()


def interruptions(repo, command, fault, tmp_path, tmp_path_factory):
    """Yields each write step with the exit status after a fault there, always from the same files."""
    start = shutil.copytree(tmp_path, tmp_path_factory.mktemp("start"), symlinks=True, dirs_exist_ok=True)
    for step in count(1):
        status, reached = run_forked(repo, command, fault, step)
        if not reached:
            break
        assert status == -signal.SIGKILL if fault == "kill" else status in (0, 2), step
        yield step, status
        shutil.rmtree(tmp_path)
        shutil.copytree(start, tmp_path, symlinks=True)
    assert (status, step > 3) == (0, True)


def verdict(repo):
    (study,) = prereg.verify(repo.path).studies
    return study.verdict, [event.event for event in study.events], study.analysis_runs


def blind(study_at, _):
    def finished(repo):
        assert len(list(repo.path.glob(".prereg/s1/blinding-*"))) == 1
        assert (
            run_forked(repo, ["mask", repo.path.parent / "raw.csv", "--out", repo.path.parent / "masked.csv"])[0] == 0
        )

    repo = study_at("draft", blinded=True)
    repo.write({"../raw.csv": RAW})
    return repo, ["blind"], finished


def with_custodian(study_at):
    repo = study_at("draft", blinded=True)
    key, public = repo.person.ssh_key("custodian")
    repo.write({"s1.prereg.toml": f'{STUDY_FILE}{BLINDING}custodians = ["{public}"]\n'})
    return repo, key, repo.path.parent / "envelopes"


def blind_with_envelopes(study_at, _):
    repo, _, envelopes = with_custodian(study_at)

    def finished(repo):
        (envelope,) = envelopes.glob("[!.]*")
        assert envelope.name.split(".")[-2] in repo.read(".prereg/s1/blinding-1.toml")

    return repo, ["blind", "--envelopes", envelopes], finished


def release(study_at, tmp_path):
    repo, key, envelopes = with_custodian(study_at)
    study = prereg.Study(path=repo.path)
    study.blind(envelopes=envelopes)
    study.freeze()
    codes = study.codes()["condition"]
    repo.commit({"results/data.csv": RAW.replace("control", codes[0]).replace("treatment", codes[1])})
    study.analyze()
    study.seal()

    def finished(repo):
        study.unblind(releases=[tmp_path / "answer"])
        assert abs(float(repo.read("report/final/effect.txt"))) == EFFECT

    return (
        repo,
        ["release", ".", "--envelope", envelopes, "--identity", key, "--out", tmp_path / "answer", "--yes"],
        finished,
    )


def ends_as(*expected):
    def finished(repo):
        assert verdict(repo) == expected

    return finished


def freeze(study_at, _):
    repo = study_at("draft")
    repo.write({"PROTOCOL.md": "Not yet committed.\n"})
    return repo, ["freeze"], ends_as("verified", ["freeze"], 0)


def amend(study_at, _):
    repo = study_at("frozen")
    repo.write({"PROTOCOL.md": "Amended.\n"})
    return repo, ["amend", "-m", "A reason"], ends_as("verified", ["freeze", "amendment"], 0)


def record(study_at, _):
    repo = study_at("draft")
    repo.commit({"s1.prereg.toml": 'external = ["results/"]\n' + STUDY_FILE, ".gitignore": "results/\n"})
    prereg.Study(path=repo.path).freeze()
    repo.write({"results/data.csv": RAW})

    def finished(repo):
        assert prereg.verify(repo.path).studies[0].outcomes == 1
        assert repo.read("results/data.csv") == RAW

    return repo, ["record"], finished


def analyze(study_at, _):
    return study_at("collected"), ["analyze"], ends_as("verified", ["freeze"], 1)


def seal(study_at, _):
    repo = study_at("analysed")
    repo.write({"report/notes.md": "Not yet committed.\n"})
    return repo, ["seal"], ends_as("verified", ["freeze", "seal"], 1)


def unblind(study_at, _):
    return study_at("sealed", True), ["unblind", "--yes"], ends_as("verified", ["freeze", "seal", "unblind", "seal"], 2)


def hooks_install(study_at, _):
    repo = study_at("draft")
    repo.prereg("hooks", "uninstall")
    repo.write({".git/hooks/pre-commit": "#!/bin/sh\necho mine\n"})
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)

    def finished(repo):
        repo.stage({"results/early.csv": "1"})
        output = repo.run("git", "commit", "-m", "Early", code=1).output
        assert "mine" in output
        assert "outcome-before-freeze" in output
        repo.git("rm", "--quiet", "--force", "results/early.csv")

    return repo, ["hooks", "install"], finished


def assert_no_mapping_in_the_clear(repo):
    """Unless the signed reveal is on record, or journalled so that the next command puts it there."""
    journal = repo.path / ".git/prereg/s1.journal"
    if repo.git("tag", "--list", "s1-unblinded") or (
        journal.exists() and json.loads(journal.read_text())["verb"] == "unblind"
    ):
        return
    assert "prereg_mapping" not in repo.git("cat-file", "--batch-all-objects", "--batch")
    for file in repo.path.parent.rglob("*"):
        assert "hooks" in file.parts or not file.is_file() or b'"prereg_mapping": ' not in file.read_bytes(), file


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize(
    "prepare", [blind, blind_with_envelopes, freeze, amend, record, analyze, seal, release, unblind, hooks_install]
)
def test_running_it_again_finishes(study_at, tmp_path, tmp_path_factory, prepare, fault):
    repo, command, finished = prepare(study_at, tmp_path)
    repo.stage({"staged.txt": "Staged.\n"})
    repo.write({"staged.txt": "Edited since.\n"})
    for step, status in interruptions(repo, command, fault, tmp_path, tmp_path_factory):
        assert "missing" not in repo.run("git", "fsck", "--no-dangling").output, step
        assert_no_mapping_in_the_clear(repo)
        if status:
            assert run_forked(repo, command)[0] == 0, step
        finished(repo)
        changes = set(repo.git("status", "--porcelain", "-uall").splitlines()) - {"M s1.prereg.toml"}
        assert changes == {"AM staged.txt"}, step
        assert (repo.git("show", ":staged.txt"), repo.read("staged.txt")) == ("Staged.", "Edited since.\n")


def test_a_branch_that_moved_without_its_tag_is_completed(study_at):
    """Git updates the refs of one transaction one after the other."""
    repo = study_at("draft")
    repo.write({".git/hooks/reference-transaction": "#!/bin/sh\n! grep -q refs/tags\n"})
    (repo.path / ".git/hooks/reference-transaction").chmod(0o755)
    repo.prereg("freeze", code=2)
    repo.write({".git/hooks/reference-transaction": None})
    repo.git("update-ref", "HEAD", json.loads(repo.read(".git/prereg/s1.journal"))["commit"])
    assert "interrupted" in repo.prereg("status").stdout
    repo.prereg("freeze")
    assert (verdict(repo), repo.git("status", "--porcelain")) == (("verified", ["freeze"], 0), "")
