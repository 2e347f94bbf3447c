"""People's details stay out of commits and pushes, and every refusal has a way forward."""

import re

import pytest
from prereg.checkout.personal_files import columns_in_file, may_hold_details
from prereg.studyfile.parse import parse_study

STUDY = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n'
PUBLIC = STUDY + 'public_columns = ["IPAddress", "Q9"]\n'


def export(count):
    return "id,score,IPAddress,Q9\n" + "".join(
        f"p{n},{n % 7},192.0.2.{n + 1},p{n}@mail.example\n" for n in range(count)
    )


@pytest.fixture
def frozen(repo):
    repo.write({"s.prereg.toml": STUDY, "PROTOCOL.md": "# Protocol\n"})
    repo.prereg("hooks", "install")
    repo.prereg("freeze")
    return repo


def try_commit(repo, files, code):
    repo.stage(files)
    return repo.run("git", "commit", "-m", "Data", code=code).output


@pytest.mark.parametrize(
    ("path", "data", "expected"),
    [
        ("a.csv", b"id,name,score\n1,Ann,2.5\n", False),
        ("a.jsonl", b'{"reply": "Write to ann@mail.example today"}\n', False),
        ("a.csv", b"id,Q9\n" + b"1,\n" * 20_000 + b"2,ann@mail.example\n" + b"3,\n" * 20_000, True),
        ("a.csv", b",".join(b"Q%d" % n for n in range(9000)) + b",last_name\n" + b"1," * 20_000, True),
        ("a.json", b'{"rows": [{"client": "192.0.2.7"}]}', True),
        ("a.tsv", "last_name\nLee\n".encode("utf-16"), True),
    ],
    ids=range(6),
)
def test_only_a_table_that_may_hold_details_is_read(path, data, expected):
    assert may_hold_details(path, data) is expected


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.csv", "last_name,score\nLastname0,1\nTotal,1,of one\nend\n"),
        ("a.csv", "```\nid;last_name\n1;Lee\0\n2;Roy\n```\n"),
        ("a.jsonl", '{"last_name": "Lee"}\n{"last_name": "Roy"}\n{"last_na'),
    ],
)
def test_a_malformed_table_hides_nothing(path, text):
    assert columns_in_file(parse_study("s.prereg.toml", STUDY.encode()), path, text.encode()) == ["last_name"]


@pytest.mark.slow
def test_what_a_script_writes_is_committed_without_details(repo):
    (repo.path.parent / "d.csv").write_text(export(2))
    copy = f"import os, shutil; shutil.copy('{repo.path.parent.as_posix()}/d.csv', os.environ['PREREG_OUT'])"
    study = STUDY + f'[analysis]\ncommand = ["python3", "-c", "{copy}"]\n'
    repo.write({"s.prereg.toml": study, "PROTOCOL.md": "# Protocol\n"})
    repo.prereg("freeze")
    repo.commit({"results/d.csv": "id\np0\n"})
    assert "committed without 'IPAddress', 'Q9'" in repo.prereg("analyze").output
    assert repo.read("report/final/d.csv") == "id,score\np0,0\np1,1\n"
    assert "mail.example" not in repo.git("cat-file", "--batch-all-objects", "--batch")


@pytest.mark.slow
def test_the_hook_refuses_details_until_they_are_public(frozen):
    refusal = try_commit(frozen, {"results/d.csv": export(9)}, code=1)
    assert "personal-data: results/d.csv identifies people, in 'IPAddress', 'Q9'" in refusal
    assert "mail.example" not in refusal
    frozen.write({"s.prereg.toml": PUBLIC})
    assert "housekeeping" in frozen.prereg("amend", "-m", "They agreed").output
    frozen.git("commit", "-m", "Data")
    assert frozen.json("verify")["verdict"] == "verified"


@pytest.mark.slow
def test_mask_is_a_way_forward(frozen):
    command = re.search(r"`(prereg mask [^`]+)`", try_commit(frozen, {"results/d.csv": export(2)}, code=1))[1]
    frozen.run("sh", "-c", f"git reset && mv results/d.csv .. && {command} && git add results && git commit -m Data")
    assert frozen.git("show", "HEAD:results/d.csv") == "id,score\np0,0\np1,1"


@pytest.mark.slow
def test_external_is_a_way_forward_and_guards_a_stray_download(frozen):
    try_commit(frozen, {"results/d.csv": export(9)}, code=1)
    frozen.git("reset")
    frozen.write({"s.prereg.toml": STUDY + 'external = ["results/"]\n'})
    assert "housekeeping" in frozen.prereg("amend", "-m", "Keep the data private").output
    frozen.prereg("record")
    assert "personal-data: download.csv" in try_commit(frozen, {"download.csv": export(12)}, code=1)


@pytest.mark.slow
def test_details_that_git_has_already_stop_only_new_ones(frozen):
    frozen.commit({"results/d.csv": export(9)})
    try_commit(frozen, {"results/d.csv": export(9) + "p9,2,,\n"}, code=0)
    assert "personal-data" in try_commit(frozen, {"results/d.csv": export(9) + "p9,2,,\np10,1,192.0.2.99,\n"}, code=1)


@pytest.mark.slow
def test_a_push_is_refused_for_details_in_any_new_commit(frozen, me, tmp_path):
    me.run("git", "init", "--quiet", "--bare", tmp_path / "remote")
    frozen.git("remote", "add", "origin", tmp_path / "remote")
    frozen.prereg("push")
    frozen.commit({"results/d.csv": export(9)})
    frozen.commit({"results/d.csv": None})
    assert "personal-data: results/d.csv" in frozen.run("git", "push", "origin", "main", code=1).output
    frozen.git("reset", "--soft", "origin/main")
    frozen.commit({"results/d.csv": "id,score\np0,0\n"})
    frozen.git("push", "origin", "main")


@pytest.mark.slow
def test_freeze_and_seal_refuse_details(repo):
    study = STUDY + 'inputs = ["pilot.csv"]\n'
    repo.write({"s.prereg.toml": study, "PROTOCOL.md": "# Protocol\n", "pilot.csv": export(5)})
    repo.refuses("freeze", finding="personal-data")
    repo.write({"s.prereg.toml": study + 'external = ["pilot.csv"]\n'})
    repo.prereg("freeze")
    repo.commit({"results/d.csv": "id,score\nq0,0\n"})
    repo.write({"report/people.csv": export(3)})
    repo.refuses("seal", finding="personal-data")


@pytest.mark.slow
def test_the_anonymous_page_has_no_address(repo, tmp_path):
    study = 'title = "Ask bo@lab.example"\nprotocol = ["*.md"]\noutcomes = ["results/"]\n'
    repo.write(
        {"s.prereg.toml": study, "PROTOCOL.md": "Write to <ann@lab.example>.\n", "cy@lab.example notes.md": "x\n"}
    )
    repo.prereg("freeze")
    repo.prereg("verify", "--html", tmp_path / "page.html", "--anonymous")
    page = (tmp_path / "page.html").read_text()
    assert "Write to" in page
    assert "lab.example" not in page
