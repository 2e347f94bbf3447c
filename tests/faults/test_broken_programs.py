"""Whichever program dies on a reader's machine, the answer is the true verdict or "cannot tell"."""

import errno
import itertools
import json
import shutil
import subprocess
import tempfile
from unittest import mock

import prereg
import pytest
from tests.support.hooked import EDIT, script
from tests.support.people import needs

pytestmark = pytest.mark.slow

KILLED = "kill -9 $$"
DEATHS = {
    "at its start": KILLED,
    "in its first line": f'"$@" | {{ dd bs=1 count=20 2>/dev/null; {KILLED}; }}',
    "further on": f'"$@" | {{ dd bs=1 count=700 2>/dev/null; {KILLED}; }}',
    "out of memory": "echo 'fatal: Out of memory, malloc failed' >&2; exit 128",
}


def verify(source):
    return prereg.verify(source)


def audit(source):
    return prereg.audit(source, protocol="PROTOCOL.md", outcomes="results/", tag="s1-preregistered")


def answer_with_death(check, source, number, death):
    """Gives the result or the error, and the program that died, if that many were started."""
    started = []

    class Doomed(subprocess.Popen):
        def __init__(self, command, **options):
            started.append(command)
            if len(started) != number:
                super().__init__(command, **options)
                return
            options.pop("executable", None)
            super().__init__(["sh", "-c", death, "sh", *command], **options)
            self.args = command

    with mock.patch.object(subprocess, "Popen", Doomed):
        try:
            answer = check(source)
        except prereg.CannotTell as error:
            answer = error
    return answer, started[number - 1 : number]


def assert_no_death_changes_the_verdict(check, source, deaths=DEATHS):
    truth = check(source)
    for when, death in deaths.items():
        undecided = 0
        for number in itertools.count(1):
            answer, died = answer_with_death(check, source, number, death)
            if not died:
                break
            if isinstance(answer, prereg.CannotTell):
                assert str(died[0][0]) in answer.message, (when, died)
                undecided += 1
            else:
                assert answer == truth, (when, died)
        assert undecided > 3, when
    return truth


@pytest.mark.parametrize("check", [verify, audit])
@pytest.mark.parametrize("is_sound", [True, False])
def test_every_program_dies_in_turn(study_at, check, is_sound):
    repo = study_at("sealed", blinded=check is verify)
    if not is_sound:
        repo.commit(EDIT)
    assert bool(assert_no_death_changes_the_verdict(check, repo.path)) == is_sound


def test_every_program_dies_in_turn_on_a_bundle_with_an_outcome_from_before_the_freeze(study_at, tmp_path):
    repo = study_at("draft")
    rows = "id,score\n" + "".join(f"{row},{row * 37 % 101}\n" for row in range(30))
    repo.commit({"scratch.csv": rows})
    repo.commit({"scratch.csv": None})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": rows})
    repo.git("bundle", "create", tmp_path / "study.bundle", "--all")
    deaths = {when: DEATHS[when] for when in ("at its start", "in its first line")}
    truth = assert_no_death_changes_the_verdict(verify, tmp_path / "study.bundle", deaths)
    assert [finding.code for finding in truth.studies[0].findings] == ["outcome-existed-earlier"]


@needs("gpg", "gpgv")
def test_every_program_dies_in_turn_with_an_openpgp_key(study_at, me):
    repo = study_at("draft")
    with tempfile.TemporaryDirectory(dir="/tmp") as keyring:  # The agent's socket needs a short path.
        me.env["GNUPGHOME"] = keyring
        try:
            me.run("gpg", "--batch", "--passphrase", "", "--quick-generate-key", "a@example.invalid", "ed25519")
            repo.git("config", "user.signingkey", "a@example.invalid")
            repo.prereg("freeze")
        finally:
            me.run("gpgconf", "--kill", "all")
    assert "BEGIN PGP SIGNATURE" in repo.git("cat-file", "tag", "s1-preregistered")
    assert assert_no_death_changes_the_verdict(verify, repo.path)


@pytest.mark.parametrize(
    ("program", "body", "cause"),
    [
        ("ssh-keygen", KILLED, "`ssh-keygen` was killed by signal 9"),
        ("ssh-keygen", "echo 'No user exists for uid 54321' >&2; exit 255", "No user exists for uid 54321"),
        ("ssh-keygen", "echo 'unknown option -- Y' >&2; exit 1", "unknown option -- Y"),
        ("ssh-keygen", "printf 'Good \"git\" signature with ED25519 key SHA256:abc'", "ssh-keygen"),
        ("ssh-keygen", None, "`ssh-keygen` was not found"),
        ("git", None, "`git` was not found"),
        ("git", "echo --path-format=absolute", "too old"),
        ("git", "echo 'git: error while loading shared libraries' >&2; exit 127", "shared libraries"),
    ],
)
def test_the_command_line_names_the_cause(study_at, tmp_path, program, body, cause):
    repo = study_at("frozen")
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in {"git", "ssh-keygen"} - {program}:
        (folder / name).symlink_to(shutil.which(name))
    if body:
        script(folder / program, body)
    done = repo.prereg("verify", "--json", code=3, env={"PATH": str(folder)})
    answer = json.loads(done.stdout)
    assert (answer["ok"], answer["verdict"], answer["error"]["code"]) == (False, "incomplete", "cannot-tell")
    assert cause in answer["error"]["message"]
    assert done.stderr.startswith("cannot tell: ")


@pytest.mark.parametrize("check", [verify, audit])
@pytest.mark.parametrize("shortage", [OSError(errno.ENOSPC, "No space left on device"), MemoryError()])
def test_a_full_temporary_folder_or_memory(study_at, check, shortage):
    repo = study_at("sealed")
    with mock.patch.object(tempfile, "TemporaryFile", side_effect=shortage), pytest.raises(prereg.CannotTell):
        check(repo.path)


def test_an_object_that_git_cannot_unpack_is_still_the_repository_s_fault(study_at):
    repo = study_at("sealed")
    oid = repo.git("rev-parse", "HEAD:results/data.csv")
    file = repo.path / ".git/objects" / oid[:2] / oid[2:]
    content = file.read_bytes()
    file.unlink()
    file.write_bytes(content[: len(content) // 2])
    assert [finding.code for finding in prereg.verify(repo.path).studies[0].findings] == ["object-altered"]
