import pytest
from tests.scenarios.builder import lab_at


@pytest.fixture(scope="session")
def _stages(tmp_path_factory):
    return tmp_path_factory.mktemp("labs")


@pytest.fixture
def lab(me, _stages):
    """`lab("sealed")` gives the author's checkout of study s1."""
    return lambda stage: lab_at(stage, me, _stages)
