"""Every way of pushing, against remotes that behave as hosting sites do."""

import os
import re
from unittest import mock

import prereg
import pytest
from prereg.git.lfs import lfs_content, read_from_lfs
from prereg.git.repository import Repository
from prereg.guards import push_guard
from prereg.model.findings import KINDS
from tests.allocation.trials import Trial, study_file
from tests.hooks.test_push import purge
from tests.support.hooked import EDIT, NOTES, OUTCOME, bare_remote, on_branch, script
from tests.support.people import needs
from tests.support.studies import RAW

pytestmark = pytest.mark.slow

TAG = "s1-preregistered"
PUBLISHING = {
    "s1.prereg.toml": 'protocol = ["collect.sh"]\noutcomes = ["results/"]\n'
    '[collection]\ncommand = ["sh", "collect.sh"]\npublish = true\n',
    "collect.sh": "mkdir -p results; echo $PREREG_RUN > results/$PREREG_RUN.txt\n",
}


def without_atomic_pushes(checkout):
    remote = bare_remote(checkout)
    remote.git("config", "receive.advertiseAtomic", "false")
    return remote


def rule_against(remote, pattern):
    said = "error: GH013: Repository rule violations found for $1."
    script(remote.path / "hooks/update", f'case $1 in {pattern}) echo "{said}"; exit 1;; esac')


def refusal(action):
    with pytest.raises(prereg.Refused) as caught:
        action()
    return caught.value


def command_in(hint):
    return hint.split("`")[1]


def test_without_atomic_pushes_no_tag_is_published_before_its_branch(study_at):
    repo = study_at("frozen")
    remote = without_atomic_pushes(repo)
    study = prereg.Study(path=repo.path)
    rule_against(remote, "refs/heads/main")
    refused = refusal(study.push)
    assert "nothing was pushed" in refused.message and "pull request" in refused.hint
    assert remote.git("for-each-ref") == ""

    rule_against(remote, "refs/tags/*")
    refused = refusal(study.push)
    assert "the branch was pushed, but" in refused.message and "create the study's tags" in refused.hint
    rule_against(remote, "none")
    repo.write(EDIT)
    study.amend("Clearer")
    assert not study.push().notes
    assert prereg.verify(remote.path).verdict == "verified"


def test_without_atomic_pushes_a_rival_tag_stops_the_branch_too(study_at, me, tmp_path):
    repo = study_at("frozen")
    remote = without_atomic_pushes(repo)
    repo.prereg("push")
    second = me.clone(remote, tmp_path / "second")
    second.git("switch", "--quiet", "-c", "other")
    for checkout, text in ((second, "One.\n"), (repo, "Two.\n")):
        checkout.write({"PROTOCOL.md": text})
        prereg.Study(path=checkout.path).amend("Clearer")
    second.prereg("push")
    before = remote.git("for-each-ref")
    assert "take-back" in refusal(prereg.Study(path=repo.path).push).hint
    assert remote.git("for-each-ref") == before


def test_without_atomic_pushes_a_purge_passes_the_hooks_on_both_sides(study_at):
    repo = study_at("collected")
    remote = without_atomic_pushes(repo)
    remote.prereg("hooks", "install")
    repo.prereg("push")
    purge(repo)
    repo.prereg("push")
    assert "\n+007," not in remote.git("log", "--all", "--patch")
    assert prereg.verify(remote.path).verdict == "deviated"


def test_published_runs_need_no_atomic_push_and_name_a_ruleset(repo):
    repo.write(PUBLISHING)
    repo.prereg("freeze")
    remote = without_atomic_pushes(repo)
    rule_against(remote, "refs/heads/main")
    said = repo.prereg("run", code=1).output
    assert "git switch -c NAME" in said and remote.git("for-each-ref") == ""
    repo.git("switch", "--quiet", "-c", "runs")
    repo.prereg("run")
    assert remote.git("rev-parse", "runs", TAG) == repo.git("rev-parse", "HEAD", TAG)


def test_reserved_places_name_a_ruleset_and_pass_over_a_lightweight_tag(repo):
    remote = without_atomic_pushes(repo)
    trial = Trial.frozen(repo, study_file(more="witnesses = []\n"))
    trial.study.push()
    remote.git("tag", f"{trial.study.id}-sealed", "main")
    with mock.patch.dict(os.environ, {"PREREG_OFFLINE": "0"}):
        rule_against(remote, "refs/heads/*")
        assert "exempt" in refusal(lambda: trial.study.allocate("P1", {"site": "leeds"})).hint
        rule_against(remote, "none")
        trial.study.allocate("P1", {"site": "leeds"})
    assert "prereg-places/" in remote.git("branch")


@pytest.mark.parametrize("options", [(), ("--message", "A release")])
def test_the_hint_for_a_stand_in_tag_publishes_the_signed_one(study_at, options):
    repo = study_at("frozen")
    signed = repo.git("rev-parse", TAG)
    remote = bare_remote(repo)
    repo.git("push", "origin", "main")
    remote.git("tag", *options, TAG, "main")
    refused = refusal(prereg.Study(path=repo.path).push)
    assert "stand-in" in refused.message
    repo.run("sh", "-ec", command_in(refused.hint))
    assert remote.git("rev-parse", TAG) == repo.git("rev-parse", TAG) == signed


def test_no_fetch_in_a_hint_replaces_the_only_signed_tag(study_at):
    repo = study_at("frozen")
    signed = repo.git("rev-parse", TAG)
    remote = bare_remote(repo)
    repo.git("push", "origin", "main")
    remote.git("tag", TAG, "main")
    fetches = {command for kind in KINDS.values() for command in re.findall(r"`(git fetch .*?)`", kind.hint)}
    assert len(fetches) > 2
    for command in fetches:
        repo.run("sh", "-c", command.replace("--unshallow", ""), code=None)
        assert repo.git("rev-parse", TAG) == signed, command


def test_the_hint_for_a_missing_tag_replaces_a_lightweight_one(study_at, other, tmp_path):
    clone = other("runner").clone(study_at("frozen"), tmp_path / "clone")
    clone.git("tag", "--force", TAG, "HEAD")
    (missing,) = prereg.verify(clone.path).studies[0].findings
    clone.run("sh", "-ec", command_in(missing.hint))
    assert prereg.verify(clone.path).verdict == "verified"


def test_after_a_rebase_merge_no_push_asks_for_the_published_tag(study_at):
    repo = study_at("frozen")
    bare_remote(repo)
    repo.git("branch", "--move", "plan")
    repo.prereg("push")
    repo.git("switch", "--quiet", "-c", "main", f"{TAG}^")
    repo.commit(NOTES)
    repo.git("push", "origin", "main")
    repo.git("-c", "core.hooksPath=none", "cherry-pick", "plan")
    repo.git("push", "origin", ":plan")
    assert "must be pushed" not in repo.run("git", "push", "origin", "main").output


@needs("git-lfs")
@pytest.mark.parametrize("storage", ["elsewhere", "{tmp_path}/shared"])
def test_lfs_files_are_read_from_where_lfs_keeps_them(repo, tmp_path, storage):
    repo.git("config", "lfs.storage", storage.format(tmp_path=tmp_path))
    repo.git("lfs", "install", "--local")
    repo.commit({".gitattributes": "*.csv filter=lfs -text\n", "data.csv": RAW})
    pointer = lfs_content(repo.run("git", "show", "HEAD:data.csv").stdout.encode())
    assert read_from_lfs(Repository(repo.path), pointer) == RAW.encode()


def objections(repo, *branches):
    updates = []
    for branch in branches:
        old = repo.run("git", "rev-parse", "-q", "--verify", f"origin/{branch}", code=None).stdout.strip()
        updates.append(push_guard.Update(f"refs/heads/{branch}", old, repo.git("rev-parse", branch)))
    return {found.code for found in push_guard.check_push(Repository(repo.path), updates, "origin").blocking}


def test_branches_of_other_work_share_an_audit_and_hide_no_other(study_at):
    repo = study_at("collected", blinded=True)
    bare_remote(repo)
    repo.prereg("push")
    repo.commit({"results/more.txt": "Nothing happened.\n"})
    names = [f"work{number}" for number in range(6)]
    for number, name in enumerate(names):
        on_branch(repo, name, f"main~{number % 3}", {"notes.txt": name})
    with mock.patch.object(push_guard, "Survey", wraps=push_guard.Survey) as surveys:
        assert objections(repo, *names, "main") == set()
    assert surveys.call_count == 2

    on_branch(repo, "edit", "main", EDIT)
    on_branch(repo, "after-edit", "edit", NOTES)
    assert objections(repo, *names, "after-edit", "main") == {"protocol-changed"}
    on_branch(repo, "labels", "main~", {"scratch/raw.csv": RAW})
    on_branch(repo, "old", f"{TAG}~2", NOTES)
    assert objections(repo, "old", *names, "labels") == {"blinding-broken"}


def test_a_forced_branch_among_many_still_loses_no_outcome(study_at):
    repo = study_at("frozen")
    bare_remote(repo)
    repo.prereg("push")
    on_branch(repo, "data", "main", OUTCOME)
    repo.git("push", "origin", "data")
    repo.git("branch", "--force", "data", on_branch(repo, "work", "main", NOTES))
    assert objections(repo, "work", "data") == {"published-erased"}
