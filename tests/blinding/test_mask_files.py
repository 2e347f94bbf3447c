"""What `mask` and `unmask` write, where they write it, and what becomes of the input."""

import json
import os
import re
import stat

import prereg
import pytest
from prereg.model.blinding import ROW_CODE
from tests.blinding.masked_studies import mask, stored
from tests.blinding.support import api, rows
from tests.support.studies import RAW

pytestmark = pytest.mark.slow
SHORT = "id,condition,score\na,control,1\nb,treatment,2\n"
PERSONAL = "id,condition,IPAddress,score\na,control,192.0.2.1,1\nb,treatment,192.0.2.2,2\n"


@pytest.fixture
def blind(study_at):
    return study_at("frozen", blinded=True)


def test_out_keeps_a_mode_and_writes_through_a_link(blind):
    blind.write({"../real.csv": ""})
    real = blind.path.parent / "real.csv"
    real.chmod(0o640)
    (blind.path / "link.csv").symlink_to(real)
    mask(blind, SHORT, "link.csv")
    assert (blind.path / "link.csv").is_symlink()
    assert (stat.S_IMODE(real.stat().st_mode), len(rows(real.read_text()))) == (0o640, 2)


def test_out_may_be_a_named_pipe_or_a_device(blind):
    fifo = blind.path.parent / "fifo"
    os.mkfifo(fifo)
    reading = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    mask(blind, SHORT, fifo)
    assert len(rows(os.read(reading, 4096).decode())) == 2
    os.close(reading)
    assert fifo.is_fifo()
    assert len(rows(blind.prereg("mask", "../raw.csv", "--out", "/dev/stdout").stdout)) == 2


def test_a_tracked_raw_table_is_refused_until_the_hint_is_followed(blind):
    blind.stage({"raw table.csv": SHORT})
    files = (blind.path / "raw table.csv", blind.path / "results/a.csv")
    with pytest.raises(prereg.Refused, match="git tracks") as caught:
        api(blind).mask(*files)
    blind.run("sh", "-c", re.search("`(git rm[^`]*)`", caught.value.hint)[1])
    assert "git now ignores it" in api(blind).mask(*files).notes[-1]
    assert blind.git("status", "--porcelain") == "?? results/"
    assert blind.read("raw table.csv") == SHORT


@pytest.mark.parametrize("blinded", [True, False])
def test_personal_columns_are_left_out_and_a_replaced_file_is_kept(study_at, blinded):
    repo = study_at("frozen", blinded=blinded)
    repo.write({"results/a.csv": PERSONAL})
    notes = api(repo).mask(repo.path / "results/a.csv", repo.path / "results/a.csv").notes
    assert "left out 'IPAddress'" in notes[0]
    assert list(stored(repo, "results/a.csv")[0]) == ["id", "condition", "score"]
    api(repo).mask(notes[-1].rpartition(" in ")[2], repo.path.parent / "whole.csv", resume=True, raw=True)
    assert repo.read("../whole.csv") == PERSONAL


UNTOUCHED = {
    "a.csv": 'sep=;\r\nid;condition;note\r\n"a";control;"Zoë; 1,5"\r\nb;treatment; x \r\n'.encode("cp1252"),
    "b.csv": "\ufeffid,condition\n007,control\n008,treatment".encode(),
    "c.tsv": b'id\tcondition\tnote\na\tcontrol\tsaid "no"\nb\ttreatment\t"5"\n',
    "d.jsonl": b'{"id":1.50, "condition":"control","t":"a\\u2028b"}\r\n{"id":2,"condition":"treatment","t":null}\r\n',
    "e.json": b'{"warmup": 3, "rows": [{"condition": "control", "x": 1e3}, {"condition": "treatment", "x": 2}]}',
}


def test_untouched_cells_keep_their_bytes(blind):
    for name, data in UNTOUCHED.items():
        mask(blind, data, f"results/{name}", name)
        masked = (blind.path / "results" / name).read_bytes()
        assert re.split(ROW_CODE.encode(), masked) == re.split(b"control|treatment", data), name


@pytest.mark.parametrize("body", ["", "a,,1\nb,,2\n"], ids=["no rows", "only dropouts"])
def test_a_table_in_which_nobody_has_an_arm_passes_as_it_is(blind, body):
    table = "id,condition,score\n" + body
    for out in ("results/a.csv", "results/b.csv"):
        mask(blind, table, out)
        assert blind.read(out) == table
    mask(blind, SHORT, "results/c.csv")
    assert [record["id"] for record in stored(blind, "results/c.csv")] == ["a", "b"]


def test_a_value_beside_the_rows_goes_only_if_it_tells_the_arm(blind):
    document = {"warmup": 3, "condition_sizes": [1, 1], "first": "control", "rows": rows(SHORT)}
    mask(blind, json.dumps(document), "results/a.json", "a.json")
    assert list(json.loads(blind.read("results/a.json"))) == ["warmup", "rows"]


def test_a_key_that_only_one_arm_has_leaves_no_trace_in_its_place(blind):
    lines = []
    for record in rows(RAW):
        dose = {"dose": 10} if record["condition"] == "treatment" else {}
        lines.append(json.dumps(dose | record) + "\n")
    mask(blind, "".join(lines), "results/a.jsonl", "a.jsonl")
    assert len({tuple(json.loads(line)) for line in blind.read("results/a.jsonl").splitlines()}) == 1


def test_unmask_waits_for_the_unblinding(study_at, tmp_path):
    with pytest.raises(prereg.Refused, match="still blind"):
        api(study_at("sealed", blinded=True)).unmask(tmp_path / "true")
    assert not (tmp_path / "true").exists()


def test_unmask_works_in_any_clone_and_overwrites_nothing(study_at, other, tmp_path):
    clone = other("stranger").clone(study_at("unblinded"), tmp_path / "clone")
    clone.prereg("unmask", "--out", "../true")
    assert sorted(clone.read("../true/results/data.csv").splitlines()) == sorted(RAW.splitlines())
    with pytest.raises(prereg.Refused, match="part of the sealed study"):
        api(clone).unmask(clone.path)
    clone.write({"../true/results/data.csv": "edited"})
    with pytest.raises(prereg.Refused, match="would be overwritten"):
        api(clone).unmask(tmp_path / "true")
