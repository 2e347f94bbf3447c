"""Bare repositories under `safe.bareRepository=explicit`, and studies in either format of names and of refs."""

import os
from pathlib import Path

import prereg
import pytest
from tests.support.hooked import EDIT, bare_remote, blocked
from tests.support.people import GIT_3_DEFAULTS, WITH_GIT_3_DEFAULTS
from tests.support.studies import RAW, draft_files

NEW_GIT = os.environ.get("PREREG_TEST_NEW_GIT")
SHA_1_AND_FILES = ("--object-format=sha1", "--ref-format=files")

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not NEW_GIT, reason="PREREG_TEST_NEW_GIT is not set")]


@pytest.fixture
def git_3(me):
    os.environ["PATH"] = me.env["PATH"] = f"{Path(NEW_GIT).parent}{os.pathsep}{me.env['PATH']}"
    with (me.home / ".gitconfig").open("a") as settings:
        settings.write(GIT_3_DEFAULTS)
    return me


def collected(person, path, *options):
    repo = person.init(path, *options)
    repo.commit(draft_files())
    prereg.Study(path=path).freeze()
    repo.commit({"results/data.csv": RAW})
    return repo


@pytest.mark.skipif(not WITH_GIT_3_DEFAULTS, reason="PREREG_TEST_GIT_3 is not set")
def test_the_suite_has_the_defaults_that_it_asks_for(repo):
    assert repo.git("rev-parse", "--show-object-format", "--show-ref-format").split() == ["sha256", "reftable"]


@pytest.mark.parametrize("options", [(), SHA_1_AND_FILES])
def test_every_form_of_a_repository_is_verified_and_audited(git_3, tmp_path, options):
    repo = collected(git_3, tmp_path / "repo", *options)
    bare = git_3.clone(repo, tmp_path / "bare.git", "--bare").path
    repo.git("bundle", "create", tmp_path / "all.bundle", "--all")
    prereg.export(tmp_path / "out", path=repo.path)
    for source in (bare, bare / "objects", bare.as_uri(), tmp_path / "all.bundle", tmp_path / "out/study.bundle"):
        assert prereg.verify(source).verdict == "verified", source
        assert prereg.audit(source, protocol="PROTOCOL.md", outcomes="results/"), source


def test_a_server_gets_its_hook_and_refuses_a_changed_protocol(git_3, tmp_path):
    repo = collected(git_3, tmp_path / "repo")
    server = bare_remote(repo)
    server.prereg("hooks", "install")
    repo.prereg("push")
    repo.commit(EDIT)
    blocked(repo, "protocol-changed", "push", "--no-verify")
    server.prereg("hooks", "uninstall")
    repo.git("push", "--no-verify")


def test_a_git_directory_that_claims_a_work_tree_stays_refused(git_3, tmp_path):
    inner = git_3.clone(collected(git_3, tmp_path / "repo"), tmp_path / "inner", "--bare")
    inner.git("config", "core.bare", "false")
    inner.git("config", "core.worktree", ".")
    with pytest.raises(prereg.SetupError, match=r"safe\.bareRepository"):
        prereg.Study(path=inner.path)
