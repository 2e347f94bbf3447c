"""`gate --expect` in a whole repository, a shallow clone and a folder without `.git`."""

import hashlib
import shutil

import prereg
import pytest
from tests.support.docs import blocks
from tests.support.hooked import EDIT
from tests.support.people import Checkout, needs
from tests.support.studies import PROTOCOL, RAW, STUDY_FILE, draft_files

KINDS = ["whole", "shallow", "folder"]
PAGE = "docs/clusters.md"


def latest(repo, study="s1"):
    record = max(repo.path.glob(f".prereg/{study}/0*.toml"))
    return hashlib.sha256(record.read_bytes()).hexdigest()


@pytest.fixture
def copy_of(other, tmp_path):
    def copy(repo, kind, *options):
        path = tmp_path / "copy"
        shutil.rmtree(path, ignore_errors=True)
        depth = () if kind == "whole" else ("--depth=1", "--no-tags")
        clone = other("job").clone(repo.path.as_uri(), path, *depth, *options)
        if kind == "folder":
            shutil.rmtree(path / ".git")
        return clone

    return copy


def refusal(copy, fingerprint, study=None):
    with pytest.raises(prereg.Refused) as caught:
        prereg.require(study, copy.path, expect=fingerprint)
    return caught.value


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_change_to_a_frozen_file_shuts_the_gate(study_at, copy_of, kind):
    repo = study_at("collected")
    repo.commit({".gitignore": "*.log\n"})
    fingerprint = latest(repo)
    copy = copy_of(repo, kind)
    copy.write({"analysis/job.log": "Ignored.\n", "analysis/__pycache__/a.pyc": "", "results/new.csv": "a\n"})
    passed = prereg.require(path=copy.path / "analysis", expect=fingerprint.upper())
    assert isinstance(passed, prereg.StudyReport if kind == "whole" else prereg.CopyCheck)
    assert refusal(copy, "0" * 64).code == "fingerprint-mismatch"

    narrowed = STUDY_FILE.replace(', "analysis/"', "")
    for edit in (EDIT, {"analysis/run.py": None}, {"analysis/csv.py": ""}, {"s1.prereg.toml": narrowed}):
        copy.write(edit)
        (path,) = edit
        assert [(one.code, one.path) for one in refusal(copy, fingerprint).findings] == [("protocol-changed", path)]
        copy.write({path: draft_files().get(path)})
    (copy.path / "analysis/more").symlink_to(copy.path / "results")
    assert refusal(copy, fingerprint).code == "protocol-changed"


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_later_record_shuts_the_gate(study_at, copy_of, kind):
    repo = study_at("analysed")
    study = prereg.Study(path=repo.path)
    steps = {"seal": study.seal, "amendment": lambda: study.amend("More"), "withdrawn": lambda: study.withdraw("No")}
    for word, step in steps.items():
        before = latest(repo)
        step()
        copy = copy_of(repo, kind)
        assert word in refusal(copy, before).message
        if word == "withdrawn":
            assert refusal(copy, latest(repo)).code == "withdrawn"
        else:
            assert prereg.require(path=copy.path, expect=latest(repo)).id == "s1"


def test_a_shallow_clone_sees_a_later_record_that_only_git_has(study_at, copy_of):
    repo = study_at("sealed")
    copy = copy_of(repo, "shallow")
    copy.write({".prereg/s1/002-seal.toml": None})
    assert "002-seal" in refusal(copy, latest(copy)).message


def test_a_manifest_that_was_made_to_fit_is_refused(study_at, copy_of):
    copy = copy_of(study_at("frozen"), "folder")
    old, new = (hashlib.sha256(text.encode()).hexdigest() for text in (PROTOCOL, EDIT["PROTOCOL.md"]))
    manifest = ".prereg/s1/001-freeze.sha256"
    copy.write(EDIT | {manifest: copy.read(manifest).replace(old, new)})
    assert refusal(copy, latest(copy)).code == "ledger-changed"
    assert refusal(copy, latest(copy), "s2").code == "fingerprint-mismatch"
    with pytest.raises(prereg.UsageError, match="whole fingerprint"):
        prereg.require(path=copy.path, expect="")


def test_a_whole_repository_passes_the_ordinary_gate_too(study_at):
    repo = study_at("frozen")
    repo.git("tag", "--delete", "s1-preregistered")
    assert refusal(repo, latest(repo)).code == "tag-missing"


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_line_ends_are_converted_as_git_would(repo, copy_of, kind):
    repo.commit(draft_files() | {".gitattributes": "*.bin -text\n", "analysis/a.bin": "a\n"})
    repo.prereg("freeze")
    copy = copy_of(repo, kind, "--config", "core.autocrlf=true")
    assert b"\r\n" in (copy.path / "s1.prereg.toml").read_bytes()
    prereg.require(path=copy.path, expect=latest(repo))
    copy.write({"analysis/a.bin": "a\r\n"})
    assert refusal(copy, latest(repo)).findings[0].path == "analysis/a.bin"


@pytest.mark.slow
@needs("git-lfs")
def test_lfs_and_external_inputs_are_checked_where_their_content_is(repo, copy_of):
    repo.git("lfs", "install", "--local")
    study_file = 'inputs = ["items/", "private/"]\nexternal = ["private/"]\n' + STUDY_FILE
    repo.commit(draft_files() | {".gitattributes": "items/* filter=lfs -text\n", "s1.prereg.toml": study_file})
    repo.commit({"items/a.txt": RAW, ".gitignore": "private/\n"})
    repo.write({"private/b.txt": "Private.\n"})
    repo.prereg("freeze")
    copy = copy_of(repo, "folder")
    assert "items/a.txt, private/b.txt" in prereg.require(path=copy.path, expect=latest(repo)).not_checked[-1]
    copy.write({"items/a.txt": RAW, "private/b.txt": "Private.\n"})
    assert prereg.require(path=copy.path, expect=latest(repo)).checked == 5
    copy.write({"items/a.txt": RAW + "1", "private/b.txt": "Other.\n", "private/c.txt": "New.\n"})
    assert len(refusal(copy, latest(repo)).findings) == 3


@pytest.mark.slow
def test_the_recipes(study_at, copy_of, tmp_path):
    yaml = pytest.importorskip("yaml")
    repo = study_at("frozen")
    repo.commit({"collect.py": "print('seed')\n"})
    fingerprint = latest(repo)
    (workflow,) = blocks(PAGE, "yaml")
    script = "\n".join(step["run"] for step in yaml.safe_load(workflow)["jobs"]["collect"]["steps"][-2:])
    env = {"FINGERPRINT": fingerprint, "SLURM_ARRAY_TASK_ID": "7"}
    said = copy_of(repo, "shallow").run("sh", "-ec", script, env=env).stdout
    assert "not checked" in said and "signatures" in said and "verified" not in said

    job = Checkout(tmp_path / "job", repo.person)
    job.write({"job.sh": blocks(PAGE, "sh", "Slurm")[0]})
    repo.run("sh", "-ec", f"git archive HEAD | tar -x -C {job.path}")
    job.run("sh", "job.sh", fingerprint, env=env)
    assert job.read("results/run-7.csv") == "seed\n"
    assert job.json("gate", "--expect", fingerprint)["copy"]["checked"] == 3
    job.write(EDIT)
    job.run("sh", "job.sh", fingerprint, env=env, code=1)
