"""`prereg push`, pre-push and pre-receive, against a real bare remote."""

import prereg
import pytest
from tests.support.docs import commands
from tests.support.hooked import EDIT, NOTES, OUTCOME, bare_remote, blocked, committed, on_branch, script, typed
from tests.support.people import Checkout
from tests.support.studies import RAW

TAG = "s1-preregistered"


@pytest.fixture(params=["pre-push", "pre-receive"])
def guarded(request, study_at):
    """A frozen study and its remote, with the hook on one side only."""
    study = study_at("frozen")
    remote = bare_remote(study)
    if request.param == "pre-receive":
        prereg.uninstall_hooks(study.path)
        typed(Checkout(remote.path.parent, study.person), commands("docs/servers.md", "A server of your own"))
    return study, remote


def refused(study, remote, finding, *args):
    before = remote.git("for-each-ref")
    blocked(study, finding, "push", "origin", *args)
    assert remote.git("for-each-ref") == before


def test_published_tags_and_records_stay(guarded):
    study, remote = guarded
    assert "1 tag(s) to origin" in typed(study, commands("docs/pushing.md", "Pushing"))
    assert prereg.verify(remote.path).verdict == "verified"
    assert study.git("rev-parse", "--abbrev-ref", "@{upstream}") == "origin/main"
    refused(study, remote, "tag-moved", "--delete", TAG)
    refused(study, remote, "ledger-changed", "--force", "HEAD^:main")
    study.git("tag", "--force", "-m", "Again", TAG, study.commit(NOTES))
    refused(study, remote, "tag-moved", "--force", TAG)
    study.git("tag", "-m", "Not a study's", "drum-sealed")
    study.git("push", "origin", "drum-sealed")
    study.git("push", "origin", "--delete", "drum-sealed")


def test_a_failing_history_is_refused_until_it_is_amended(guarded):
    study, remote = guarded
    study.commit(EDIT)
    why = study.refuses("push", finding="push-failed")["findings"][0]
    assert "protocol-changed" in why["message"] and "prereg amend" in why["hint"]
    assert remote.git("for-each-ref") == ""  # not the sound tag either
    study.git("push", "origin", TAG, f"{TAG}^{{}}:refs/heads/main")
    refused(study, remote, "protocol-changed", "main")
    refused(study, remote, "protocol-changed", "main:refs/heads/new")
    prereg.Study("s1", study.path).amend("Clearer")
    prereg.Study("s1", study.path).push()
    assert prereg.verify(remote.path).verdict == "verified"


def test_early_outcomes_are_published_aside_but_never_merged(guarded):
    study, remote = guarded
    prereg.Study("s1", study.path).push()
    on_branch(study, "early", f"{TAG}^", OUTCOME)
    assert "do not merge" in study.run("git", "push", "origin", "early").output
    study.git("merge", "--no-verify", "early")
    refused(study, remote, "outcome-unordered", "main")
    refused(study, remote, "published-erased", "--delete", "early")


def test_a_published_failure_stops_no_other_work(guarded):
    study, remote = guarded
    study.commit(EDIT)
    remote.git("fetch", "--quiet", "--tags", study.path, "main:main")
    study.git("fetch", "--quiet")
    study.commit(NOTES)
    study.git("push", "origin", "main:refs/heads/new", "main")
    study.commit({"analysis/more.py": "1\n"})
    refused(study, remote, "protocol-changed", "main:refs/heads/newer")


def test_a_tag_without_a_signature_is_refused(guarded):
    study, remote = guarded
    study.git("push", "origin", "main")
    unsigned = study.git("cat-file", "tag", TAG).partition("-----BEGIN")[0]
    study.git("update-ref", f"refs/tags/{TAG}", study.git("mktag", stdin=unsigned))
    refused(study, remote, "signature-invalid", TAG)


def test_a_plain_push_says_which_tags_it_leaves_behind(study_at):
    study = study_at("frozen")
    bare_remote(study)
    script(study.path / ".git/hooks/pre-push.before-prereg", 'echo "$1 gets $(cut -d" " -f3)"')
    said = study.run("git", "push", "origin", "main").output
    assert f"{TAG} must be pushed too" in said and "origin gets refs/heads/main" in said
    assert any(TAG in owed for owed in prereg.Study("s1", study.path).status().owed)
    assert prereg.Study("s1", study.path).push().notes == ()
    assert not any(TAG in owed for owed in prereg.Study("s1", study.path).status().owed)
    study.commit(OUTCOME)
    study.git("switch", "--quiet", "-c", "amend")
    prereg.Study("s1", study.path).amend("Clearer")
    prereg.Study("s1", study.path).push()
    assert "prereg" not in study.run("git", "push", "--quiet", "origin", "amend:main").output


def test_push_is_all_or_nothing_and_names_the_way_out(study_at, other, tmp_path):
    study = study_at("frozen")
    assert "git remote add" in study.prereg("push", code=2).output
    remote = bare_remote(study)
    study.git("push", "origin", "HEAD^:refs/heads/main")
    theirs = other("colleague").clone(remote, tmp_path / "theirs")
    theirs.commit(NOTES)
    theirs.git("push")
    assert "git pull --no-rebase" in study.prereg("push", code=1).output
    assert remote.git("tag") == ""
    study.git("pull", "--no-rebase", "origin", "main")
    study.prereg("push")
    assert prereg.verify(remote.path).verdict == "verified"


def test_the_recipe_for_a_protected_branch_with_squash_merges(study_at, other, tmp_path):
    study = study_at("draft")
    remote = bare_remote(study)
    study.git("push", "--set-upstream", "origin", "main")
    host = other("host").clone(remote, tmp_path / "host-clone")

    def squash(branch):
        host.git("fetch")
        host.git("merge", "--squash", f"origin/{branch}")
        host.commit({})
        host.git("push", "origin", "main", f":{branch}")

    prereg.install_hooks(remote.path)
    steps = commands("docs/servers.md", "A protected branch with squash merges")
    typed(study, steps[:3])
    squash("freeze")
    typed(study, steps[3:])
    assert committed(study, OUTCOME) == ""
    study.git("push", "origin", "data")
    squash("data")
    assert prereg.verify(remote.path.as_uri()).verdict == "verified"


DATA = "results/data.csv"
TABLE = "id,score\n1,2\n"


@pytest.mark.slow
def test_published_outcomes_and_receipts_are_not_forced_away(guarded):
    study, remote = guarded
    collected = study.commit({DATA: RAW})
    prereg.Study("s1", study.path).analyze()
    prereg.Study("s1", study.path).push()
    study.git("remote", "set-head", "origin", "main")
    analysed = study.git("rev-parse", "HEAD")
    refused(study, remote, "published-erased", "--force", f"{TAG}^{{}}:main")
    refused(study, remote, "published-erased", "--force", f"{collected}:main")

    # To remove them in a commit first, and then to drop both commits, erases them just the same.
    study.git("reset", "--quiet", "--hard", collected)
    study.git("push", "origin", f"{analysed}:refs/heads/look")
    study.git("push", "--force", "origin", "main")
    refused(study, remote, "published-erased", "--delete", "look")
    study.commit(OUTCOME)
    study.commit(dict.fromkeys(OUTCOME))
    study.git("push", "origin", "main")
    refused(study, remote, "published-erased", "--force", f"{collected}:main")


@pytest.mark.slow
def test_a_value_is_not_changed_by_a_forced_push(guarded):
    study, remote = guarded
    study.commit({DATA: TABLE})
    prereg.Study("s1", study.path).push()
    study.git("reset", "--quiet", "--hard", TAG)
    study.commit({DATA: "id,score\n1,9\n"})
    refused(study, remote, "published-erased", "--force", "main")


@pytest.mark.slow
def test_rebases_and_squashes_that_keep_the_content_pass(guarded):
    study, remote = guarded
    study.commit({DATA: TABLE, "results/log.txt": "one\n"})
    prereg.Study("s1", study.path).push()
    study.git("switch", "--quiet", "-c", "data")
    study.commit({DATA: TABLE + "3,4\n"})
    study.commit({DATA: TABLE + "3,4\n5,6\n", "results/log.txt": "one\nthree\n"})
    study.git("push", "origin", "data")
    refused(study, remote, "published-erased", "--delete", "data")

    # A rebase whose conflicts were resolved by keeping both sides, in another order.
    study.git("switch", "--quiet", "main")
    study.commit({DATA: TABLE + "2,3\n", "results/log.txt": "one\ntwo\n"})
    study.git("push", "origin", "main")
    study.git("switch", "--quiet", "-C", "data")
    study.commit({DATA: TABLE + "2,3\n5,6\n3,4\n", "results/log.txt": "one\ntwo\nthree\n"})
    study.commit({DATA: TABLE + "2,3\n5,6\n3,4\n7,8\n"})
    study.git("push", "--force", "origin", "data")

    study.git("switch", "--quiet", "main")
    study.git("merge", "--squash", "data")
    study.commit({})
    study.git("push", "origin", "main", "main:refs/heads/merged")
    study.git("push", "origin", "--delete", "data", "merged")
    assert prereg.verify(remote.path).verdict == "verified"


@pytest.mark.slow
def test_outcomes_that_were_never_fetched_are_not_forced_away(guarded, other, tmp_path, request):
    study, remote = guarded
    prereg.Study("s1", study.path).push()
    theirs = other("colleague").clone(remote, tmp_path / "theirs")
    theirs.commit(OUTCOME)
    theirs.git("push")
    study.commit(NOTES)
    is_on_server = request.node.callspec.id == "pre-receive"
    refused(study, remote, "published-erased" if is_on_server else "revision-behind", "--force", "main")
    study.git("pull", "--no-rebase")
    study.git("push")


def purge(study, **how):
    """Takes one participant out of every commit, and declares that."""
    edit = f"test ! -f {DATA} || sed -i.old /^007,/d {DATA}; rm -f {DATA}.old contacts.csv"
    options = ("--force", "--prune-empty", "--tree-filter", edit, "--tag-name-filter", "cat")
    study.git("filter-branch", *options, "--", "--all", env={"FILTER_BRANCH_SQUELCH_WARNING": "1"})
    for ref in study.git("for-each-ref", "--format=%(refname)", "refs/original").split():
        study.git("update-ref", "-d", ref)
    study.git("reflog", "expire", "--expire=now", "--all")
    study.git("gc", "--quiet", "--prune=now")
    prereg.Study("s1", study.path).amend("A participant withdrew", rewritten_history=True, **how)


@pytest.mark.slow
@pytest.mark.parametrize("is_sealed", [False, True])
def test_a_declared_purge_is_published_and_takes_the_old_tags(guarded, is_sealed):
    study, remote = guarded
    s1 = prereg.Study("s1", study.path)
    study.commit({"contacts.csv": "name\n"}, "Add contacts")
    study.commit({DATA: RAW})
    if is_sealed:
        s1.analyze()
        s1.seal()
    s1.push()
    study.git("push", "origin", "main:refs/heads/old")
    purge(study)
    assert any(owed.startswith("push s1-amendment-1,") for owed in s1.status().owed)

    assert any("refs/heads/old" in note for note in s1.push().notes)
    study.git("push", "origin", "--delete", "old")
    assert remote.git("tag").split() == ["s1-amendment-1", TAG]
    assert "\n+007," not in remote.git("log", "--all", "--patch")
    assert prereg.verify(remote.path).verdict == "deviated"
    assert not any("prereg push" in owed for owed in s1.status().owed)

    # From here on, nothing is forced or erased any more.
    study.commit(OUTCOME)
    s1.push()
    study.git("reset", "--quiet", "--hard", "HEAD^")
    study.commit(NOTES)
    study.refuses("push", finding="push-failed")
    refused(study, remote, "published-erased", "--force", "main")
    refused(study, remote, "tag-moved", "--delete", "s1-amendment-1")


@pytest.mark.slow
def test_a_purge_needs_a_key_that_somebody_vouches_for(guarded, tmp_path):
    study, remote = guarded
    study.commit({DATA: RAW})
    prereg.Study("s1", study.path).push()
    key = tmp_path / "new-key"
    study.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    study.git("config", "gpg.format", "ssh")
    study.git("config", "user.signingkey", key)
    (study.person.secrets / "signing-key").unlink()
    purge(study, new_signer=True)
    study.refuses("push", finding="push-failed")
    assert "\n+007," in remote.git("log", "--all", "--patch")

    (tmp_path / "allowed").write_text("author " + key.with_suffix(".pub").read_text())
    study.git("config", "--global", "gpg.ssh.allowedSignersFile", tmp_path / "allowed")
    prereg.Study("s1", study.path).push()
    assert "\n+007," not in remote.git("log", "--all", "--patch")


@pytest.mark.slow
@pytest.mark.parametrize("fetched", [False, True])
def test_a_purge_does_not_overwrite_a_co_authors_commit(study_at, other, tmp_path, fetched):
    study = study_at("collected")
    remote = bare_remote(study)
    prereg.Study("s1", study.path).push()
    theirs = other("colleague").clone(remote, tmp_path / "theirs")
    theirs.commit(NOTES)
    theirs.git("push")
    purge(study)
    if fetched:
        study.git("fetch", "--no-tags")
    refusal = study.refuses("push", finding="push-failed")["error"]
    assert "1 commit" in refusal["message"] and remote.git("rev-parse", "main") == theirs.git("rev-parse", "HEAD")
    study.run("sh", "-c", refusal["hint"].split("`")[1])
    study.prereg("push")
    assert remote.git("show", "main:notes.txt") and "\n+007," not in remote.git("log", "--all", "--patch")
