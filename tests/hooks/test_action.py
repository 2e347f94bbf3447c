"""The GitHub Action's own steps, run on a checkout like a runner's: shallow, detached, and without real tags."""

import re
import shutil
import sys

import prereg
import pytest
from tests.support.docs import blocks
from tests.support.hooked import EDIT, NOTES, OUTCOME, script
from tests.support.people import ROOT, Checkout, needs
from tests.support.relay import Relay, serving

yaml = pytest.importorskip("yaml")
ACTION = yaml.safe_load((ROOT / "hooks/action.yml").read_text())
FETCH, _, _, VERIFY = ACTION["runs"]["steps"]
BEACON_STUDY = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\nwitnesses = []\n'
pytestmark = needs("bash")


@pytest.fixture
def run_action(other, tmp_path):
    runner = other("runner")
    (runner.home / ".gitconfig").write_text("")
    script(runner.home / "prereg/bin/python", f'exec "{sys.executable}" "$@"')

    def run(study, base=None, code=0, origin=None, **inputs):
        """A push of the current branch, or its pull request into `base`. With `origin`, it comes from a fork."""
        if base:
            study.git("switch", "--quiet", "--detach", base)
            study.git("merge", "--no-ff", "--no-verify", "-")
        study.git("update-ref", "refs/pull/1/merge", "HEAD")
        if base:
            study.git("switch", "--quiet", "-")
        if origin:
            origin.git("fetch", "--no-tags", study.path, "+refs/pull/1/merge:refs/pull/1/merge")
        shutil.rmtree(tmp_path / "runner-work", ignore_errors=True)
        names = study.git("rev-parse", "--show-object-format")
        runner.run("git", "init", "--quiet", f"--object-format={names}", tmp_path / "runner-work")
        work, summary = Checkout(tmp_path / "runner-work", runner), runner.home / "summary.md"
        work.git("remote", "add", "origin", (origin or study).path.as_uri())
        work.git("fetch", "--no-tags", "--depth=1", "origin", "refs/pull/1/merge")
        work.git("checkout", "--quiet", "FETCH_HEAD")
        if (origin or study).git("tag"):
            work.git("tag", "s1-preregistered")
        summary.write_text("")
        given = {name: one["default"] for name, one in ACTION["inputs"].items()} | inputs
        given["github.event.pull_request.head.repo.clone_url"] = study.path.as_uri() if base else ""
        env = {name: given[value.strip("${ }").removeprefix("inputs.")] for name, value in VERIFY["env"].items()} | {
            "GITHUB_EVENT_NAME": "pull_request" if base else "push",
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_ACTION_PATH": str(ROOT / "hooks"),
            "RUNNER_TEMP": str(runner.home),
        }
        work.run("bash", "-eo", "pipefail", "-c", FETCH["run"])
        log = work.run("bash", "-eo", "pipefail", "-c", VERIFY["run"], env=env, code=code).stdout.splitlines()
        assert log[-1] == f"::{log[0].removeprefix('::stop-commands::')}::"
        assert summary.read_text().startswith(f"## Preregistration check {'failed' if code else 'passed'}\n")
        return summary.read_text()

    return run


@needs("actionlint", "shellcheck")
def test_the_action_and_the_manuals_workflow_pass_actionlint(repo):
    (text,) = blocks("docs/servers.md", "yaml", "GitHub Actions")
    # actionlint reads an action's inputs, but its steps only as part of a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    steps = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    repo.write(
        {
            "hooks/action.yml": (ROOT / "hooks/action.yml").read_bytes(),
            ".github/workflows/manual.yml": text.replace("OWNER/PREREG/hooks@COMMIT", "./hooks"),
            ".github/workflows/steps.yml": yaml.dump(
                {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": steps}}
            ),
        }
    )
    assert repo.run("actionlint").output == ""


def test_a_pull_request_is_verified_as_merged(study_at, run_action, other):
    study = study_at("frozen")
    study.git("switch", "--quiet", "-c", "data")
    study.commit(OUTCOME)
    fingerprint = prereg.verify(study.path).studies[0].fingerprint
    assert "s1: in order so far" in run_action(study, "main", expect=fingerprint, signers=prereg.public_key(study.path))
    assert "signature-invalid" in run_action(study, "main", 1, signers=other("stranger").ssh_key()[1])
    study.commit(EDIT)
    assert "protocol-changed" in run_action(study, "main", 1)
    assert "true or false" in run_action(study, "main", 1, squash="no")


@pytest.mark.slow
def test_a_fork_gives_only_the_tags_of_the_pull_requests_records(study_at, run_action, other, tmp_path):
    fork = study_at("frozen")
    fork.git("branch", "trunk", "s1-preregistered^")
    fork.git("tag", "--annotate", "--message", "Prereg-Fingerprint: " + "0" * 64, "s2-preregistered")
    origin = other("owner").clone(
        fork.path.as_uri(), tmp_path / "origin", "--no-tags", "--single-branch", "-b", "trunk"
    )
    summary = run_action(fork, "trunk", origin=origin)
    assert "s1: in order so far" in summary and "s2" not in summary

    owners = origin.person.clone(origin, tmp_path / "owners")
    owners.run("sh", "-ec", summary.partition("must run: ")[2].splitlines()[0])
    assert origin.git("rev-parse", "s1-preregistered") == fork.git("rev-parse", "s1-preregistered")
    assert "must run" not in run_action(fork, "trunk", origin=origin)


@pytest.mark.slow
def test_a_beacon_chain_is_trusted_only_if_the_input_gives_it(repo, run_action, tmp_path):
    with serving(Relay(tmp_path / "relay")) as relay:
        repo.write({"PROTOCOL.md": "A protocol.\n", "s1.prereg.toml": BEACON_STUDY + relay.table()})
        repo.prereg("freeze", env={"PREREG_OFFLINE": "0"})
        repo.prereg("seed", env={"PREREG_OFFLINE": "0"})
    assert "beacon-unchecked" in run_action(repo, code=1)
    chain = relay.info_file.read_text()
    assert "s1: in order so far" in run_action(repo, **{"beacon-info": f"{chain}\n{chain}"})
    assert "cannot be used" in run_action(repo, code=1, **{"beacon-info": "chain.json"})


def test_the_actions_are_versions_that_run_on_node_24():
    first_on_node_24 = {"actions/checkout": 5, "actions/setup-python": 6}
    texts = [file.read_text() for file in (ROOT / "hooks/action.yml", *ROOT.glob("docs/*.md"))]
    used = re.findall(r"uses: (actions/[\w-]+)@v(\d+)", "".join(texts))
    assert used and all(int(version) >= first_on_node_24[name] for name, version in used)


def test_a_draft_passes_until_it_has_outcomes(study_at, run_action):
    study = study_at("draft")
    assert "not frozen yet" in run_action(study)
    run_action(study, code=1, strict="true")
    study.commit(OUTCOME)
    assert "results/run1.csv is an outcome of study s1" in run_action(study, code=1)


def test_a_squash_that_would_lose_the_order_fails(study_at, run_action):
    study = study_at("collected")
    study.git("branch", "trunk", "s1-preregistered^")
    assert "order-lost" in run_action(study, "trunk", 1)
    run_action(study, "trunk", squash="false")
    study.git("reset", "--quiet", "--hard", "s1-preregistered")
    assert "s1: in order so far" in run_action(study, "trunk")
    study.git("switch", "--quiet", "-c", "unrelated", "trunk")
    study.commit(NOTES)
    assert "revision-behind" in run_action(study, "trunk")


@pytest.mark.slow
def test_changed_data_fail_until_they_are_declared_or_the_study_is_withdrawn(study_at, run_action):
    study = study_at("collected")
    study.git("switch", "--quiet", "-c", "data")
    header, *rows = study.read("results/data.csv").splitlines(keepends=True)
    study.commit({"results/data.csv": header + "".join(reversed(rows))})
    run_action(study, "main")
    study.commit({"results/data.csv": header + "".join(rows[1:])})
    assert "outcome-rewritten" in run_action(study, "main", 1)
    prereg.Study("s1", study.path).withdraw("Given up")
    run_action(study, "main", strict="true")
    study.commit({".prereg/s1/001-freeze.toml": None})
    assert "withdrawn study s1 is not sound" in run_action(study, "main", 1)


def test_text_from_the_repository_stays_text(study_at, run_action):
    from markdown_it import MarkdownIt

    study = study_at("collected")
    study.commit({"hashlib.py": "raise SystemExit(0)\n", "prereg.py": "raise SystemExit(0)\n"})
    prereg.Study("s1", study.path).amend("```\n\r# Verified <img src=x> [a](b)\n::error::x")
    summary = run_action(study)
    assert "s1: deviated" in summary and "<img src=x>" in summary
    assert [token.type for token in MarkdownIt().parse(summary)][3:] == ["code_block"]
    run_action(study, code=1, strict="true")
