"""No test sees the real home folder, its git settings or its keys, and none reaches a public witness."""

import os
import shutil
import signal
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from tests.support.people import Checkout, Person
from tests.support.studies import STAGES, advance


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Marks the tests that slow.txt lists."""
    lines = Path(__file__).with_name("slow.txt").read_text().splitlines()
    listed = {line for line in lines if line and not line.startswith("#")}
    for item in items:
        case = item.nodeid.removeprefix("tests/")
        test = case.partition("[")[0]
        file = test.partition("::")[0]
        is_listed = not listed.isdisjoint({file, test, case})
        is_excepted = not listed.isdisjoint({f"!{test}", f"!{case}"})
        if is_listed and not is_excepted:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def me(tmp_path):
    """The person who runs the test, in this process too."""
    person = Person(tmp_path / "home")
    with mock.patch.dict(os.environ, person.env, clear=True), mock.patch.object(tempfile, "tempdir", None):
        yield person


@pytest.fixture
def other(tmp_path):
    """Makes further people, each with nothing of yours."""
    return lambda name: Person(tmp_path / name, name)


@pytest.fixture
def repo(me, tmp_path):
    return me.init(tmp_path / "repo")


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    """Each stage is built once, from a copy of the one before."""
    root = tmp_path_factory.mktemp("stages")

    def built(stage, blinded):
        folder = root / f"{stage}-{blinded}"
        if not folder.exists():
            if stage == "draft":
                Person(folder / "home").init(folder / "repo")
            else:
                shutil.copytree(built(STAGES[STAGES.index(stage) - 1], blinded), folder, symlinks=True)
            advance(Checkout(folder / "repo", Person(folder / "home")), stage, blinded)
        return folder

    return built


@pytest.fixture
def study_at(_built, me, tmp_path):
    """`study_at("sealed", blinded=True)` gives your checkout of study s1, with its hooks, key and vault."""

    def copy(stage, blinded=False):
        shutil.copytree(_built(stage, blinded or stage == "unblinded"), tmp_path, symlinks=True, dirs_exist_ok=True)
        return Checkout(tmp_path / "repo", me)

    return copy
