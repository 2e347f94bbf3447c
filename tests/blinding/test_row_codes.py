"""Row codes in each kind of study: from `mask`, through the dummy run, to the true result."""

import json
import os
import random
import shutil
import subprocess
from itertools import product

import prereg
import pytest
from tests.blinding.masked_studies import (
    ARMS,
    WITHOUT_ANALYSIS,
    commit_results,
    estimate,
    finish,
    mask,
    plan,
    script,
    start,
    stored,
    true_effect,
)
from tests.blinding.support import Custody, api, custody, frozen
from tests.support.studies import BLINDING, EFFECT, RAW

pytestmark = pytest.mark.slow
INSPECT = os.environ.get("PREREG_TEST_INSPECT") or shutil.which("inspect")


def trial(count=40, **columns):
    """Each further column is a function of the row's number and its arm."""
    chance = random.Random(3)
    records = []
    for row, arm in enumerate(chance.sample([0, 1] * (count // 2), count)):
        record = {"id": f"p{row}", "condition": ARMS[arm], "score": round(chance.gauss(3 * arm, 1), 2)}
        records.append(record | {name: cell(row, arm) for name, cell in columns.items()})
    return records


def test_strata_and_a_second_blinded_column(repo):
    more = 'per = "site"\nstrata = ["n", "s"]\n[[blinding.also]]\ncolumn = "tone"\nconditions = ["NA", "EU"]\n'
    raw = trial(site=lambda row, _: "ns"[row % 2], tone=lambda row, _: "NA" if row < 20 else "EU")
    start(repo, script(blinding=more))
    assert "random order" in mask(repo, raw)  # since NA is a condition here, and no blank
    assert len({record[name] for record in stored(repo) for name in ("condition", "tone")}) == 80
    finish(repo)
    api(repo).unmask(repo.path.parent / "true")
    expected = [{name: str(cell) for name, cell in record.items()} for record in raw]
    assert sorted(stored(repo, "../true/results/data.csv"), key=str) == sorted(expected, key=str)


def test_an_operator_masks_and_custodians_release(repo, me, tmp_path):
    study = Custody(tmp_path)
    frozen(repo, custody(study.keys(), 2, f'operator = "{me.ssh_key()[1]}"'), envelopes=study.envelopes)
    mask(repo, RAW)
    assert len({record["condition"] for record in stored(repo)}) == 200
    commit_results(repo)
    api(repo).analyze()
    api(repo).seal()
    api(repo).unblind(releases=study.released(0, 2)[1::2])
    assert (estimate(repo), api(repo).verify().verdict) == (EFFECT, "verified")


def test_a_script_gives_each_unit_one_code(repo):
    collect = """\
import prereg
key = prereg.mapping()
with open("results/data.csv", "w") as out:
    print("id,condition,score", file=out)
    for unit, condition in enumerate(["control", "treatment", "treatment", "control"]):
        for visit in range(2):
            print(unit, key.code(condition, unit=unit), visit + 5 * (condition == "treatment"), sep=",", file=out)
"""
    study = start(repo, script(blinding='unit = "id"'), {"analysis/collect.py": collect})
    (repo.path / "results").mkdir()
    assert study.with_mapping(["python3", "analysis/collect.py"]) == 0
    codes = [record["condition"] for record in stored(repo)]
    assert codes[::2] == codes[1::2] and len(set(codes)) == 4
    finish(repo)
    assert estimate(repo) == 5


def test_external_data_keep_their_personal_columns_and_stay_out_of_git(repo):
    raw = trial(Email=lambda row, _: f"p{row}@example.org")
    study = start(repo, script('external = ["results/"]'), {".gitignore": "/results/\n"})
    mask(repo, raw)
    study.record()
    study.analyze()
    study.seal()
    study.unblind()
    assert estimate(repo) == pytest.approx(true_effect(raw), abs=1e-4)
    study.unmask(repo.path / "true")
    assert stored(repo, "true/results/data.csv")[0]["Email"] == "p0@example.org"
    assert (study.verify().verdict, repo.git("status", "--porcelain")) == ("verified", "")


def test_a_row_without_an_arm_is_left_to_the_exclusions(repo):
    raw = trial()
    dropouts = [{"id": f"d{blank}", "condition": blank, "score": 99} for blank in ("", "NA")]
    start(repo, plan(more='[plan.exclude]\nnever_assigned = "missing(condition)"\n'))
    mask(repo, raw + dropouts)
    assert [record["condition"] for record in stored(repo)[-2:]] == ["", ""]
    finish(repo)
    assert estimate(repo) == pytest.approx(true_effect(raw))


def test_the_dummy_run_has_stand_ins_for_declared_columns_that_are_hidden(repo):
    columns = 'id = { type = "integer", min = 1, max = 900 }\ndose = [0, 10]\npill = ["white", "red"]'
    raw = trial(id=lambda row, arm: 500 * arm + row + 1, dose=lambda _, arm: 10 * arm)
    raw = [record | {"pill": "red" if record["dose"] else "white"} for record in raw]
    start(repo, plan(columns))
    notes = mask(repo, raw)
    assert all(f"hid column '{name}'" in notes for name in ("id", "dose", "pill"))
    finish(repo)
    assert estimate(repo, "blinded") != estimate(repo) == pytest.approx(true_effect(raw))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "more", "cell"),
    [
        ('x = { type = "number", per = "site" }', "", lambda row, _: row % 3),
        ("x = { min = 0, max = 1 }", '[plan.exclude]\nodd = "log(x / (1 - x)) > 9"\n', lambda *_: 0.5),
        ("", '[plan.status]\ncolumn = "x"\noutcome = "score"\nmeasured = ["ok"]\n', lambda *_: "ok"),
        (
            'x = "boolean"\nattempt = [1, 2]',
            '[plan.rerun]\nwhen = "x"\nper = "id"\nattempt = "attempt"\n',
            lambda *_: False,
        ),
    ],
    ids=["nested", "divisor", "status", "rerun"],
)
def test_made_up_values_never_stop_an_honest_study(repo, column, more, cell):
    raw = trial(x=cell, site=lambda row, _: f"s{row % 3}", attempt=lambda *_: 1)
    start(repo, plan(f'id = "text"\nsite = "text"\n{column}', blinding='hide = ["x"]', more=more))
    assert "does not allow" not in mask(repo, raw)
    finish(repo)
    assert estimate(repo) == pytest.approx(true_effect(raw))


@pytest.mark.slow
def test_litter_between_the_seal_and_the_unblinding_changes_nothing(repo):
    study = start(repo, plan())
    mask(repo, trial())
    repo.write({"results/.DS_Store": "junk"})
    commit_results(repo)
    study.analyze()
    study.seal()
    repo.commit({"results/.DS_Store": "other", "report/.DS_Store": "junk"})
    study.unblind()
    repo.commit({"results/.DS_Store": None})
    assert prereg.verify(repo.path).verdict == "verified"


def test_mask_tells_of_a_typo_that_it_hides(repo):
    start(repo, plan('id = "text"\nx = { min = 0, max = 100 }', blinding='hide = ["x"]'))
    notes = mask(repo, trial(x=lambda row, _: 900 if row == 3 else 90))
    assert "does not allow 1 cell of the hidden column 'x'" in notes and "900" not in notes


def test_the_dummy_run_of_a_blinded_outcome_does_not_show_its_share(repo):
    choices = """
[plan.columns]
id = "text"
[plan.design]
unique = "id"
total = 40
[plan.hypotheses.H1]
statement = "Most choose the treatment."
outcome = "(condition == 'treatment') - 0.5"
test = "t"
"""
    start(repo, WITHOUT_ANALYSIS + BLINDING + choices)
    mask(repo, [{"id": f"p{row}", "condition": ARMS[row % 10 > 0]} for row in range(40)])
    finish(repo)
    blind, final = (json.loads(repo.read(f"report/{run}/report.json"))["hypotheses"][0] for run in ("blinded", "final"))
    assert float(blind["p"]) == 1 and float(final["p"]) < 1e-6


def test_mask_checks_that_each_cell_has_each_condition(repo):
    start(repo, plan('id = { type = "text", count = 20 }', 'cells = ["id", "condition"]', 'within = ["id"]'))
    raw = [{"id": f"i{item}", "condition": arm, "score": item % 7} for item, arm in product(range(20), ARMS)]
    mask(repo, raw[:11], "results/a.csv")
    with pytest.raises(prereg.TableError, match="id = 'i5' do not have every condition"):
        mask(repo, [raw[11] | {"condition": "control"}, *raw[12:]], "results/b.csv")
    mask(repo, raw[11:], "results/b.csv")
    finish(repo)
    assert estimate(repo) == 0


def test_mask_checks_that_a_unit_has_one_condition(repo):
    start(repo, plan(design="", blinding='unit = "id"', more='unit = "id"\n'))
    with pytest.raises(prereg.TableError, match="id = 'p' have different conditions"):
        mask(repo, "id,condition,score\np,control,1\np,treatment,2\n")


def test_the_time_that_orders_reruns_does_not_group_the_rows(repo):
    rerun = '[plan.rerun]\nper = ["id", "condition"]\nattempt = "created"\nattempts = 3\nwhen = "missing(score)"\n'
    columns = 'id = { type = "text", count = 20 }\ncreated = "text"'
    study_file = plan(columns, 'cells = ["id", "condition"]', 'within = ["id"]', rerun)
    start(repo, study_file.replace('score = "number"', 'score = { type = "number", optional = true }'))
    raw = []
    for (day, arm), item in product(enumerate(ARMS, 1), range(20)):
        raw.append({"id": f"i{item}", "condition": arm, "created": f"2026-03-0{day}T09:00:00", "score": day + item % 3})
    retried = [raw[0] | {"created": "2026-03-03T09:00:00"}, raw[1] | {"created": "2026-03-03T09:00:00", "score": 99}]
    mask(repo, [raw[0] | {"score": ""}, *raw[1:]])
    mask(repo, retried, "results/retry.csv")
    assert len({record["created"] for record in stored(repo)}) == 40
    codes = [record["condition"] for record in stored(repo) + stored(repo, "results/retry.csv")]
    assert len(set(codes)) == 40  # so a rerun has its first attempt's dummy label
    finish(repo)
    assert estimate(repo) == 1


def test_a_file_of_spss(repo):
    pandas = pytest.importorskip("pandas")
    pyreadstat = pytest.importorskip("pyreadstat")
    raw = trial()
    frame = pandas.DataFrame([record | {"condition": ARMS.index(record["condition"])} for record in raw])
    source = repo.path.parent / "raw.sav"
    pyreadstat.write_sav(frame, str(source), variable_value_labels={"condition": dict(enumerate(ARMS))})
    start(repo, plan()).mask(source, repo.path / "results/data.csv")
    finish(repo)
    assert estimate(repo) == pytest.approx(true_effect(raw))


TASK = """\
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

@task
def quiz(solved=0):
    samples = [Sample(id=n, input="Q", target="Default" if n < solved else "zz") for n in range(12)]
    return Task(dataset=samples, scorer=includes())
"""
MODELS = """
[blinding]
column = "eval.model"
conditions = ["mockllm/small", "mockllm/large"]
within = ["id"]
[plan.columns]
id = { type = "text", count = 12 }
"scores.includes.value" = "boolean"
[plan.design]
cells = ["id", "eval.model"]
total = 24
[plan.hypotheses.H1]
statement = "The large model solves more."
outcome = "scores.includes.value"
contrast."eval.model" = { "mockllm/large" = 1, "mockllm/small" = -1 }
within = "id"
test = "proportion"
"""


@pytest.mark.skipif(not INSPECT, reason="needs Inspect")
def test_two_logs_of_inspect_are_stacked(repo, other, tmp_path):
    (tmp_path / "quiz.py").write_text(TASK)
    for model, solved in (("small", 3), ("large", 9)):
        options = ["--model", f"mockllm/{model}", "-T", f"solved={solved}", "--display", "none"]
        subprocess.run([INSPECT, "eval", "quiz.py", *options], cwd=tmp_path, check=True, timeout=200)
    study = start(repo, WITHOUT_ANALYSIS + MODELS)
    study.mask(sorted(tmp_path.glob("logs/*")), repo.path / "results/all.jsonl")
    masked = repo.read("results/all.jsonl")
    assert "mockllm/small" not in masked and len(masked.splitlines()) == 24
    finish(repo)
    assert estimate(repo) == 0.5
    clone = other("stranger").clone(repo, tmp_path / "clone")
    assert prereg.verify(clone.path, reproduce=True).verdict == "verified"
