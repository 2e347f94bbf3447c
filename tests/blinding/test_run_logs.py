"""A log that gives the rows' arms is a broken blinding. Other text that names conditions is not."""

import gzip
import random

import prereg
import pytest
from prereg import tables
from prereg.blinding.labelled_lines import kinship_of_lines, labelled_lines
from prereg.tables.rows import Rows
from tests.blinding.masked_studies import ARMS, as_csv, commit_results, mask, plan, start
from tests.blinding.support import api


def people(seed):
    draw = random.Random(seed)
    return [
        {"id": f"p{row:02}", "condition": draw.choice(ARMS), "score": draw.randint(100, 999), "ok": draw.randint(0, 1)}
        for row in range(60)
    ]


def tasks(seed):
    draw = random.Random(seed)
    return [
        {"id": f"t{row // 2:02}", "condition": ARMS[row % 2], "score": draw.randint(500, 900), "ok": draw.randint(0, 1)}
        for row in range(200)
    ]


def log(form, records):
    return "".join(form.format(number=number, **record) + "\n" for number, record in enumerate(records))


def test_only_lines_that_agree_with_the_outcomes_tell_their_arms(repo):
    repo.commit({"s1.prereg.toml": plan(), "PROTOCOL.md": "A study.\n"})
    study = api(repo)._workspace().study_file()

    def kin(form, logged, collected):
        stored = as_csv([record | {"condition": "x"} for record in collected])
        outcomes = [Rows(tables.read(stored.encode(), "a.csv"))]
        found = labelled_lines(log(form, logged), study.blinding)
        return "".join(kinship_of_lines(lines, outcomes, study) for lines in found)

    for design in (people, tasks):
        real = design(0)
        assert kin("ran {id} {condition} score={score}", real, real) == "rows"
        assert kin("10:00:{number} INFO \x1b[1m{condition}\x1b[0m {score} for {id}", real[:12], real) == "rows"
        assert kin("{condition}: {score}", real, real) == "ids"
        assert kin("{number}. The {condition} group reads a text.", real, real) == ""
        assert kin("{id} ran in control and treatment, score={score}", real, real) == ""
        for seed in range(1, 30):
            assert kin("sim {id} {condition} score={score} ok={ok}", design(seed), real) == ""
            assert kin("{condition}: {score}", design(seed), real) == ""
    assert kin("{id} was given {condition}", people(0), people(0)) == "ids"
    assert kin("{id} {condition} ok={ok}", tasks(0), tasks(0)) == "rows"
    assert kin("{number}: run {id} in {condition}", tasks(0), tasks(0)) == ""


@pytest.mark.slow
def test_the_hook_refuses_a_log_and_verify_finds_it(repo):
    start(repo, plan())
    mask(repo, people(0))
    commit_results(repo)
    form = "ran {id} {condition} score={score}"
    repo.commit({"simulation.log": log(form, people(1))})
    text = log(form, people(0))
    repo.prereg("hooks", "install")
    repo.git("commit", "--allow-empty", "-m", "Let the hook note what it watches")
    repo.write({"stdout": text.upper()})
    repo.git("add", "stdout")
    assert "stdout holds true labels" in repo.run("git", "commit", "-m", "Add the log", code=1).output
    repo.commit({"old.log.gz": gzip.compress(text.encode()), "long.out": "waiting\n" * 40_000 + text})
    (report,) = prereg.verify(repo.path).studies
    assert sorted((finding.path, finding.code) for finding in report.findings) == [
        (path, "blinding-broken") for path in ("long.out", "old.log.gz", "stdout")
    ]
