"""`audit`, on repositories that never used this tool."""

import shlex

import prereg
import pytest
from tests.support.people import needs

PLAN = "# Plan\n\nWe expect an effect.\nWe stop at 100.\n"
RESULT = {"results/run1.json": '{"score": 1}\n'}
PATHS = ("--protocol", "PREREG.md", "--outcomes", "results")


def audit(repo, **options):
    return prereg.audit(repo.path, **{"protocol": "PREREG.md", "outcomes": "results", **options})


def merge(repo, *args):
    repo.git("merge", "--quiet", "--no-ff", "-m", "Merge", *args)


@pytest.fixture
def honest(repo):
    repo.commit({"PREREG.md": PLAN})
    repo.git("branch", "registered")
    repo.commit(RESULT)
    return repo


def test_only_an_unedited_protocol_that_came_first_passes(repo):
    repo.commit({"PREREG.md": " \n", "results/.gitkeep": ""})
    protocol = repo.commit({"PREREG.md": PLAN})
    assert repo.json("audit", *PATHS, code=3)["order"] == "no-outcomes"
    early = repo.commit({"PREREG.md": PLAN.replace("100", "200")})
    first = repo.commit(RESULT)
    answer = repo.json("audit", *PATHS)
    assert (answer["order"], answer["protocol_commit"]) == ("protocol-first", protocol)
    assert (answer["first_outcome_commit"], answer["edits_after_outcomes"]) == (first, [])
    assert [(one["commit"], one["timing"]) for one in answer["edits"]] == [(early, "before-outcomes")]

    added = repo.commit({"PREREG.md": PLAN.replace("100", "200") + "Amendment 1.\n"})
    rewritten = repo.commit({"PREREG.md": PLAN + "Amendment 1.\n"}, "Tidy \x1b[2J")
    late = repo.json("audit", *PATHS, code=1)["edits_after_outcomes"]
    assert [(one["commit"], one["kind"], one["added"], one["removed"]) for one in late] == [
        (added, "addition", 1, 0),
        (rewritten, "rewrite", 1, 1),
    ]
    shown = repo.prereg("audit", *PATHS, "--diff", code=1).stdout
    assert "    -We stop at 200.\n    +We stop at 100.\n" in shown
    assert "edited 2 times" in shown and "\x1b" not in shown
    assert audit(repo, rev=first)


def test_an_empty_placeholder_registers_nothing(repo):
    repo.commit({"PREREG.md": ""})
    first = repo.commit(RESULT)
    repo.commit({"results/run1.json": None})
    repo.commit({"PREREG.md": PLAN}, env={"GIT_AUTHOR_DATE": "2001-01-01T00:00:00Z"})
    found = audit(repo)
    assert (found.order, found.first_outcome_commit, found.edits, found.exit_code) == ("outcomes-first", first, (), 1)


def test_one_commit_with_both(repo):
    repo.commit({"PREREG.md": PLAN, **RESULT})
    assert (audit(repo).order, audit(repo).edits_after_outcomes) == ("same-commit", ())


def test_an_edit_in_the_commit_of_the_first_outcome_is_late(repo):
    repo.commit({"PREREG.md": PLAN})
    both = repo.commit({"PREREG.md": PLAN + "More.\n", **RESULT})
    assert [edit.commit for edit in audit(repo).edits_after_outcomes] == [both]


def test_outcomes_on_a_branch_without_the_protocol(honest):
    honest.git("switch", "--quiet", "--create", "side", "registered~")
    stray = honest.commit({"Results/old.json": "{}"})
    honest.commit({"Results/old.json": None})
    honest.git("switch", "--quiet", "main")
    assert audit(honest) and "Results/old.json" in audit(honest).notes[0]
    merge(honest, "side")
    assert (audit(honest).order, audit(honest).first_outcome_commit) == ("unordered", stray)


def test_an_edit_on_a_branch_beside_the_outcomes_is_late_and_counted_once(honest):
    honest.git("switch", "--quiet", "registered")
    edit = honest.commit({"PREREG.md": PLAN + "More.\n"})
    honest.git("switch", "--quiet", "main")
    merge(honest, "registered")
    assert [one.commit for one in audit(honest).late_edits] == [edit]


@pytest.fixture
def with_old_branch(repo):
    """The branch `code` still has the draft."""
    repo.commit({"PREREG.md": "Draft.\n"})
    repo.git("switch", "--quiet", "--create", "code")
    repo.commit({"run.py": ""})
    repo.git("switch", "--quiet", "main")
    repo.commit({"PREREG.md": PLAN})
    repo.commit(RESULT)


def test_merging_an_old_branch_is_no_edit(repo, with_old_branch):
    merge(repo, "code")
    assert audit(repo)
    repo.git("switch", "--quiet", "code")
    merge(repo, "main~")
    assert audit(repo)


@pytest.mark.parametrize("text", ["Something new.\n", "Draft.\n"])
def test_a_merge_cannot_hide_an_edit(repo, with_old_branch, text):
    merge(repo, "--no-commit", "code")
    commit = repo.commit({"PREREG.md": text})
    found = audit(repo)
    assert [(one.commit, one.merge, one.kind) for one in found.late_edits] == [(commit, True, "rewrite")]
    assert (found.edits_after_outcomes, found.exit_code) == ((), 1)


def test_a_second_protocol_begun_on_an_old_branch_is_an_edit(honest):
    honest.git("switch", "--quiet", "--create", "side", "registered~")
    other = honest.commit({"PREREG.md": "Another.\n"}, env={"GIT_AUTHOR_DATE": "2001-01-01T00:00:00Z"})
    honest.git("switch", "--quiet", "main")
    merge(honest, "-X", "theirs", "side")
    assert other in [one.commit for one in audit(honest).edits_after_outcomes]


def test_later_protocol_files_renames_and_files_that_are_not_text(honest):
    honest.commit({"plans/a.md": "A.\n", "plans/b.pdf": b"\0one"})
    honest.commit({"plans/b.pdf": b"\0two"})
    honest.commit({"plans/a.md": None, "plans/c.md": "A.\n"})
    edits = audit(honest, protocol=["PREREG.md", "plans/"]).edits_after_outcomes
    assert [(one.kind, one.added) for one in edits] == [("addition", None), ("not-compared", None), ("renamed", 0)]


@pytest.mark.parametrize(
    ("text", "kind", "file_kind", "lines"),
    [
        (PLAN + "More.\n", "addition", "addition", (1, 0)),
        (PLAN.replace("100", "200"), "rewrite", "rewrite", (1, 1)),
        (PLAN.replace("\n", "\r\n"), "renamed", "line-endings", (0, 0)),
    ],
)
def test_a_rename_hides_no_edit(honest, text, kind, file_kind, lines):
    code = 0 if kind == "renamed" else 1
    commit = honest.commit({"PREREG.md": None, "PLAN.md": text.encode()})
    found = audit(honest, protocol=["PREREG.md", "PLAN.md"])
    (edit,) = found.edits_after_outcomes
    assert (edit.commit, edit.kind, (edit.added, edit.removed), found.exit_code) == (commit, kind, lines, code)
    assert [(file.path, file.renamed_from, file.kind) for file in edit.files] == [("PLAN.md", "PREREG.md", file_kind)]
    for one_name in ("PREREG.md", "PLAN.md"):
        followed = audit(honest, protocol=one_name)
        assert (followed.order, followed.edits) == ("protocol-first", found.edits)


def test_a_protocol_that_was_always_blank_is_no_pass(repo):
    repo.commit({"PREREG.md": " \n"})
    repo.commit(RESULT)
    with pytest.raises(prereg.UsageError, match="absent or empty in every commit"):
        audit(repo)


def test_a_draft_before_the_tag_is_no_edit(repo):
    repo.commit({"PREREG.md": "Draft.\n"})
    repo.commit({"PREREG.md": PLAN})
    repo.git("tag", "v1")
    repo.commit(RESULT)
    found = audit(repo, tag="v1")
    assert (found.verdict, found.edits, found.texts["PREREG.md"].text) == ("verified", (), PLAN)


def test_a_tag_is_the_registration(honest):
    honest.git("tag", "light", "registered")
    honest.commit({"PREREG.md": PLAN + "More.\n"})
    honest.git("tag", "--annotate", "-m", "Late", "late")
    light, late = audit(honest, tag="light"), audit(honest, tag="late")
    assert (light.order, light.tag.kind, light.tag.signature) == ("protocol-first", "lightweight", "none")
    assert (late.order, late.tag.kind, [one.in_tag for one in late.edits]) == ("outcomes-first", "unsigned", [True])
    assert "does not show who made it or when" in honest.prereg("audit", *PATHS, "--tag", "late", code=1).stdout


def test_ssh_signatures(honest, me, tmp_path):
    (key, _), (stranger, _) = me.ssh_key(), me.ssh_key("stranger")
    honest.git("-c", "gpg.format=ssh", "-c", f"user.signingkey={key}", "tag", "-s", "-m", "Plan", "v1", "registered")
    found = audit(honest, tag="v1")
    assert found and found.tag.signature == "valid" and found.tag.key in me.run("ssh-keygen", "-lf", key).stdout
    assert audit(honest, tag="v1", signers=f"{key}.pub").tag.signature == "trusted"
    assert audit(honest, tag="v1", signers=f"{stranger}.pub").exit_code == 1
    honest.git("update-ref", "refs/tags/v2", "refs/tags/v1")
    assert (audit(honest, tag="v2").tag.signature, audit(honest, tag="v2").exit_code) == ("invalid", 1)
    forged = honest.git("mktag", stdin=honest.git("cat-file", "tag", "v1").replace("Plan", "Other") + "\n")
    honest.git("update-ref", "refs/tags/v1", forged)
    assert (audit(honest, tag="v1").tag.signature, audit(honest, tag="v1").exit_code) == ("invalid", 1)


@needs("gpg", "gpgv")
def test_an_openpgp_signature_counts_only_with_its_key(honest, me, tmp_path_factory):
    env = {"GNUPGHOME": str(tmp_path_factory.mktemp("g"))}
    try:
        me.run(
            "gpg", "--batch", "--passphrase", "", "--quick-gen-key", "researcher@example.invalid", "ed25519", env=env
        )
        honest.git("tag", "-u", "researcher@example.invalid", "-m", "Plan", "v1", "registered", env=env)
        (me.home / "key.asc").write_text(me.run("gpg", "--armor", "--export", env=env).stdout)
    finally:
        me.run("gpgconf", "--kill", "all", env=env)
    assert audit(honest, tag="v1").tag[1:3] == ("openpgp", "unchecked")
    assert audit(honest, tag="v1", signers=me.home / "key.asc").tag.signature == "trusted"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"protocol": ["PREREG.md", "PLAN.md"]}, "PLAN.md matches no file"),
        ({"protocol": "../PREREG.md"}, "not a path inside"),
        ({"outcomes": []}, "needs --outcomes"),
        ({"outcomes": "*.md"}, "both protocol and outcome"),
        ({"tag": "--all"}, "no commit has the tag"),
        ({"tag": "too-early"}, "absent or empty at the tag"),
        ({"rev": "--all"}, "not a revision"),
        ({"rev": "HEAD^{tree}"}, "not a commit"),
        ({"anonymous": True}, "only to the page"),
    ],
)
def test_a_mistake_is_never_a_pass(honest, options, named):
    honest.git("tag", "too-early", "registered~")
    with pytest.raises(prereg.UsageError, match=named):
        audit(honest, **options)


def test_copies_that_lack_something(honest, me, tmp_path):
    honest.commit({"PREREG.md": PLAN + "More.\n"})
    honest.git("config", "uploadpack.allowFilter", "true")
    shallow = me.clone(honest.path.as_uri(), tmp_path / "shallow", "--depth=1")
    assert (audit(shallow).order, audit(shallow).exit_code) == ("unknown", 3)
    shallow.run(*shlex.split(audit(shallow).findings[0].hint.split("`")[1]))
    assert audit(shallow).order == "protocol-first"
    partial = audit(me.clone(honest.path.as_uri(), tmp_path / "partial", "--filter=blob:none"))
    assert (partial.order, [one.kind for one in partial.late_edits]) == ("protocol-first", ["not-compared"])


def test_outcomes_that_were_renamed_in(repo):
    data, plan = "score\n" + "1\n" * 40, PLAN * 2
    repo.commit({"scratch.csv": data, "done": "ok\n"})
    repo.commit({"PREREG.md": plan})
    repo.commit({"results/done": "ok\n", "results/copy.md": plan})
    assert audit(repo)
    repo.commit({"scratch.csv": None, "results/a.csv": data})
    (found,) = audit(repo).findings
    assert (found.code, found.path, audit(repo).exit_code) == ("outcome-existed-earlier", "results/a.csv", 3)
    assert "scratch.csv" in repo.run(*shlex.split(found.hint.split("`")[1]), "--name-only").stdout
    assert audit(repo, outcomes=["results", "!results/a.csv"])


def test_a_linked_protocol_cannot_be_judged(repo):
    (repo.path / "PREREG.md").symlink_to("README.md")
    repo.git("add", "PREREG.md")
    repo.commit({})
    repo.commit(RESULT)
    assert ([one.code for one in audit(repo).findings], audit(repo).exit_code) == (["path-opaque"], 3)


def test_nothing_of_the_repository_runs_or_changes_the_answer(repo, tmp_path):
    start, first = repo.git("rev-parse", "HEAD"), repo.commit(RESULT)
    repo.commit({"results/run1.json": None})
    protocol = repo.commit({"PREREG.md": PLAN, ".gitattributes": "* diff=x filter=x\n"})
    repo.commit({**RESULT, "PREREG.md": PLAN + "More.\n"})
    repo.git("replace", "--graft", protocol, start)
    repo.write({".git/info/grafts": f"{protocol} {start}\n"})
    for key in ("core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "filter.x.clean", "gpg.program"):
        repo.git("config", key, f"touch {tmp_path}/ran")
    before = {file: file.read_bytes() for file in repo.path.rglob("*") if file.is_file()}
    found = audit(repo, html=tmp_path / "page.html")
    prereg.audit_candidates(repo.path)
    assert (found.order, found.first_outcome_commit) == ("outcomes-first", first)
    assert not (tmp_path / "ran").exists()
    assert before == {file: file.read_bytes() for file in repo.path.rglob("*") if file.is_file()}


def test_a_bundle_a_url_sha256_and_a_subfolder(me, tmp_path):
    repo = me.init(tmp_path / "repo", "--object-format=sha256")
    repo.commit({"étude 1/PREREG.md": PLAN, "PREREG.md": PLAN, **RESULT})
    repo.commit({"étude 1/results/a.csv": "a\n"})
    repo.git("bundle", "create", tmp_path / "b.bundle", "--all")
    assert prereg.audit(repo.path / "étude 1", protocol="PREREG.md", outcomes="results")
    for source in (tmp_path / "b.bundle", repo.path.as_uri()):
        assert prereg.audit(source, protocol="étude 1/PREREG.md", outcomes="**/*.csv")
