import shutil

import pytest
from tests.blinding.support import Custody, acting_as, custody, frozen, seal, with_codes


@pytest.fixture(scope="session")
def _custody_built(tmp_path_factory):
    root = tmp_path_factory.mktemp("custody")
    study = Custody(root / "collected")
    with acting_as(study.repo.person):
        study.repo.person.init(study.repo.path)
        frozen(study.repo, custody(study.keys(), 2), envelopes=study.envelopes)
        study.repo.commit({"results/data.csv": with_codes(study.repo)})
    shutil.copytree(root / "collected", root / "sealed")
    study = Custody(root / "sealed")
    with acting_as(study.repo.person):
        seal(study.repo)
    return root


@pytest.fixture
def two_of_three(_custody_built, tmp_path):
    """`two_of_three("sealed")`, or "collected", gives a study with custodians in which you are the researcher."""

    def copy(stage):
        shutil.copytree(_custody_built / stage, tmp_path, dirs_exist_ok=True)
        return Custody(tmp_path)

    return copy
