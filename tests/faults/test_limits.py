"""Input past a limit is refused with its cause, within a cap on memory and processor time."""

import pytest

PLAN = """\
protocol = ["README.md"]
outcomes = ["results/"]
[plan.columns]
unit = { type = "integer", min = 1, max = 60 }
score = "number"
[plan.design]
cells = "unit"
total = 60
[plan.hypotheses.H1]
statement = "Scores are not zero."
outcome = "score"
test = "sign-flip"
"""


def capped(repo, command, code):
    script = f"ulimit -d 500000; ulimit -t 10; exec prereg {command}"
    return repo.run("sh", "-c", script, code=code, env={"OPENBLAS_NUM_THREADS": "1"}).output


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAN + "#" * 2**24, "16 MiB"),
        (PLAN + "x = " + "[" * 100_000, "nested too deeply"),
        (PLAN + f'where = "{"(" * 60}score > 0{")" * 60}"', "50"),
        (PLAN + f'where = "{"score + " * 1000}1 > 0"', "2000"),
        (PLAN + 'interval = "bootstrap"\nreplicates = 1_000_000_000', "1,000,000"),
        (PLAN + 'interval = "none"\ndraws = 1_000_000_000_000', "10,000,000"),
        (PLAN + 'interval = "none"\nexact_up_to = 60', "40"),
        (PLAN.replace("60", "60_000_000_000"), "20,000,000"),
    ],
    ids=["size", "nesting", "expression depth", "expression length", "replicates", "draws", "enumeration", "rows"],
)
def test_a_study_file(repo, text, cause):
    repo.write({"s1.prereg.toml": text})
    assert cause in capped(repo, "freeze", 2)


def test_a_record_that_unpacks_to_more_than_the_cap(study_at):
    repo = study_at("frozen")
    blob = repo.run("sh", "-c", "head -c 600000000 /dev/zero | git -c core.compression=1 hash-object -w --stdin").stdout
    repo.git("update-index", "--add", "--cacheinfo", f"100644,{blob.strip()},.prereg/s1/002-seal.toml")
    repo.commit({})
    assert "002-seal.toml" in capped(repo, "verify", 1)


def test_folders_that_multiply(study_at):
    repo = study_at("frozen")
    tree = repo.git("rev-parse", "HEAD:analysis")
    for _ in range(12):
        tree = repo.git("mktree", stdin="".join(f"040000 tree {tree}\td{number}\n" for number in range(10)))
    top = repo.git("mktree", stdin=repo.git("ls-tree", "HEAD") + f"\n040000 tree {tree}\tresults\n")
    repo.git("update-ref", "HEAD", repo.git("commit-tree", "-p", "HEAD", "-m", "Many", top))
    assert "folders" in capped(repo, "verify", 1)
