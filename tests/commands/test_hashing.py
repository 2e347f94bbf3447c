"""Hashing external outcomes in batches."""

import hashlib

import pytest
from prereg.checkout.outside_git import external
from tests.cli.test_footprint import loaded


def test_every_file_of_several_batches_gets_its_own_digests(tmp_path):
    files = {f"{number}.csv": b"id\n%d\n" % number for number in range(600)}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    hashed = external.hash_files(tmp_path, dict.fromkeys(files, (1, 3)), external.no_progress)
    header = {hashlib.sha256(b"id\n").hexdigest()}
    assert hashed == {name: (hashlib.sha256(data).hexdigest(), len(data), header) for name, data in files.items()}


def test_a_file_that_vanishes_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        external.hash_files(tmp_path, {"gone.csv": ()}, external.no_progress)


@pytest.mark.parametrize("command", ["status", "verify"])
def test_a_study_without_external_outcomes_loads_no_thread_pool(study_at, command):
    assert loaded(study_at("frozen"), ("concurrent",), command) == set()
