"""Dummy labels keep the design and carry no effect; true ones undo the masking."""

import json
from collections import Counter
from itertools import product
from statistics import mean

import pytest
from prereg import TableError, tables
from prereg.blinding import labels, mapping, masking
from prereg.blinding.concealment import Concealment, Roles
from prereg.blinding.dummy_labels import with_dummy_labels
from prereg.blinding.shuffling import with_shuffled_labels
from tests.blinding.support import blinding_of, frozen, rows
from tests.support.studies import BLINDING, EFFECT, RAW, STUDY_FILE

RICH = """
[blinding]
column = "condition"
codes = ["crew-a", "crew-b", "crew-c", "crew-d"]
per = "site"
strata = ["s1", "s2", "s3"]
within = ["block"]
[blinding.conditions]
plain = { board = "hidden", list = "short" }
listed = { board = "hidden", list = "long" }
boarded = { board = "shown", list = "short" }
"complète" = { board = "shown", list = "long" }
[[blinding.also]]
column = "tone"
conditions = ["A", "B"]
"""
NAMES = ("plain", "listed", "boarded", "complète")
CELLS = list(product(("s1", "s2", "s3"), "123", NAMES, "AB"))
RICH_RAW = "site,block,condition,tone,board,score\n" + "".join(
    f"{','.join(cell)},?,{10 * NAMES.index(cell[2]) + (cell[3] == 'B')}\n" for cell in CELLS
)


def masked(text, settings):
    blinding = blinding_of(settings)
    key = mapping.read_key(mapping.draw("s1", blinding))
    table = masking.with_plain_names(tables.read(text.encode(), "a.csv"), blinding, key.codes())
    roles = Roles(key=(), has_reruns=False, ids=(), measured=(), is_complete=False)
    nothing = Concealment({}, reorders=False, files_tell=False)
    return masking.masked(table, masking.Masking(blinding, roles, key, nothing, [], "a.csv")), blinding, key


def cells(table, *columns):
    return list(zip(*map(table.text, columns), strict=True))


def effect(table):
    scores = cells(table, "condition", "score")
    control, treatment = (mean(int(score) for arm, score in scores if arm == name) for name in ("control", "treatment"))
    return treatment - control


def test_strata_attributes_and_a_second_column_come_back():
    table, blinding, key = masked(RICH_RAW, RICH)
    assert not table.has("board") and set(table.text("condition")) == {"crew-a", "crew-b", "crew-c", "crew-d"}
    assert table.text("condition") == [key.code(name, stratum=site, column="condition") for site, _, name, _ in CELLS]
    true = labels.with_true_labels(table, blinding, key)
    assert cells(true, "site", "block", "condition", "tone") == CELLS
    (dummy,) = with_dummy_labels([table], blinding, key.codes(), 1)
    assert sorted(cells(dummy, "site", "block", "condition", "tone")) == sorted(CELLS)
    assert dummy.text("condition") != true.text("condition")
    for labelled in (true, dummy):
        assert set(cells(labelled, "condition", "board", "list")) == {
            ("plain", "hidden", "short"), ("listed", "hidden", "long"),
            ("boarded", "shown", "short"), ("complète", "shown", "long"),
        }  # fmt: skip


def test_each_stratum_has_a_uniform_mapping_of_its_own():
    blinding = blinding_of(RICH)
    keys = [mapping.read_key(mapping.draw("s1", blinding)) for _ in range(1600)]
    seen = Counter(tuple(key.code("plain", stratum=one, column="condition") for one in ("s1", "s2")) for key in keys)
    assert len(seen) == 16 and min(seen.values()) > 40  # 100 are expected, with a deviation of 10


def test_an_unknown_stratum_or_code_stops_the_blind_run_as_it_would_the_final_one():
    table, blinding, key = masked(RICH_RAW, RICH)
    for column in ("site", "condition", "tone"):
        bad = table.changed({column: [*table.text(column)[:-1], "s4"]})
        with pytest.raises(TableError, match="line 73: 's4'"):
            with_dummy_labels([bad], blinding, key.codes(), 1)
        with pytest.raises(TableError, match="line 73: 's4'"):
            labels.with_true_labels(bad, blinding, key)


@pytest.mark.parametrize("settings", ["", 'within = ["pair"]', 'unit = "trio"', 'within = ["trio"]'])
def test_dummy_labels_carry_no_effect(settings):
    arms = [("control", "treatment")[row // 3 % 2] for row in range(300)]
    lines = [f"{row // 6},{row // 3},{arm},{EFFECT * (arm == 'treatment')}\n" for row, arm in enumerate(arms)]
    table, blinding, key = masked("pair,trio,condition,score\n" + "".join(lines), BLINDING + settings)
    runs = [with_dummy_labels([table], blinding, key.codes(), seed)[0] for seed in range(60)]
    effects = list(map(effect, runs))
    assert abs(mean(effects)) < EFFECT / 15 and max(map(abs, effects)) < EFFECT / 2
    assert all(run.text("condition").count("control") == 150 for run in runs)
    if "pair" in settings:
        assert set(Counter(cells(runs[0], "pair", "condition")).values()) == {3}
    if "unit" in settings:
        assert len(set(cells(runs[0], "trio", "condition"))) == 100


def test_a_unit_has_one_dummy_label_in_every_table():
    table, blinding, key = masked(RAW, BLINDING + 'unit = "id"')
    empty = tables.read(b"id,condition\n", "empty.csv")
    first, _, second = with_dummy_labels([table, empty, table.changed({}, ["score"])], blinding, key.codes(), 7)
    assert first.text("condition") == second.text("condition")


def test_a_seed_gives_the_same_dummy_labels_everywhere():
    table = tables.from_columns("a.csv", {"condition": list("XYXYXYXY"), "pair": list("11112222")})
    blinding = blinding_of(BLINDING + 'within = ["pair"]')
    (dummy,) = with_shuffled_labels([table], blinding, {"condition": ["X", "Y"]}, 2**63 + 5)
    assert "".join(name[0] for name in dummy.text("condition")) == "tcctctct"
    (dummy,) = with_dummy_labels([table], blinding, {"condition": ["X", "Y"]}, 2**63 + 5)
    assert "".join(name[0] for name in dummy.text("condition")) == "ctcttcct"


ANY_FORMAT = """\
import json, os, pathlib
from prereg import tables
seen = {}
for file in sorted(pathlib.Path("results").rglob("*.*")):
    table = tables.read(file.read_bytes(), file.name)
    seen.setdefault(file.suffix, []).extend(zip(*map(table.text, ("id", "condition", "score"))))
json.dump(seen, open(os.environ["PREREG_OUT"] + "/seen.json", "w"))
"""


def test_every_format_and_a_file_for_each_run_through_analyze_and_unblind(repo, me):
    script = {"analysis/run.py": ANY_FORMAT, "s1.prereg.toml": STUDY_FILE.replace('"-S", ', "") + BLINDING}
    study, suffixes = frozen(repo, files=script), (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet")
    for suffix in suffixes:
        raw = me.home / f"raw{suffix}"
        raw.write_bytes(tables.write(tables.read(RAW.encode(), "a.csv"), raw.name))
        study.mask(raw, repo.path / f"results/all{suffix}")
    repo.write({f"results/runs/{one['id']}.json": json.dumps(one) for one in rows(repo.read("results/all.csv"))})
    repo.git("add", "results")
    repo.commit({})
    study.analyze(), study.seal(), study.unblind()
    blind, final = (json.loads(repo.read(f"report/{folder}/seen.json")) for folder in ("blinded", "final"))
    true = [list(one.values()) for one in rows(RAW)]
    assert {suffix: sorted(seen) for suffix, seen in final.items()} == dict.fromkeys((*suffixes, ".json"), true)
    for suffix, seen in blind.items():
        true = final[suffix]
        assert [row[2] for row in seen] == [row[2] for row in true]
        assert 50 < sum(row[1] == own[1] for row, own in zip(seen, true, strict=True)) < 150
    assert Counter(row[1] for seen in blind.values() for row in seen) == {"control": 600, "treatment": 600}


def test_a_rich_mapping_from_mask_to_the_final_run(repo):
    script = "import os, shutil\nshutil.copy('results/a.csv', os.environ['PREREG_OUT'])\n"
    study = frozen(repo, RICH, {"analysis/run.py": script})
    table, rerun = (repo.prereg("mask", "-", "--out", "-", stdin=RICH_RAW).stdout for _ in range(2))
    assert table == rerun
    assert repo.json("blind", "--codes")["columns"]["condition"] == ["crew-a", "crew-b", "crew-c", "crew-d"]
    assert "no column 'tone'" in repo.prereg("mask", "-", "--out", "-", stdin="site,condition\ns1,plain\n").stderr
    repo.commit({"results/a.csv": table})
    study.analyze(), study.seal(), study.unblind()
    blind, final = (rows(repo.read(f"report/{folder}/a.csv")) for folder in ("blinded", "final"))
    for labelled in (blind, final):
        assert sorted(tuple(row.values())[:4] for row in labelled) == sorted(CELLS)
    assert all((row["board"] == "shown") == (int(row["score"]) >= 20) for row in final)


@pytest.mark.parametrize(
    ("unit", "seed", "initials"),
    [
        ("", 1, "ccttcctttcct"),
        ("", 2**63 + 5, "tcctcctttctc"),
        ("id", 1, "ctctccttcttc"),
        ("id", 2**63 + 5, "tctccctttttc"),
    ],
)
def test_a_seed_gives_the_labels_that_it_gave_in_the_first_release(unit, seed, initials):
    columns = {"condition": "XYXYXXYYXYYX", "site": "aaaabbccdddd", "id": "121233445667"}
    blinding = blinding_of(BLINDING + 'within = ["site"]\n' + (f'unit = "{unit}"' if unit else ""))
    table = tables.from_columns("a.csv", columns)
    (dummy,) = with_shuffled_labels([table], blinding, {"condition": ["X", "Y"]}, seed)
    assert "".join(name[0] for name in dummy.text("condition")) == initials
