"""What `verify` loads."""

import pytest
from tests.cli.test_footprint import loaded


@pytest.mark.parametrize("stage", ["collected", "sealed"])
def test_a_small_study_with_no_plan_loads_no_heavy_library(study_at, stage):
    repo = study_at(stage)
    assert "[plan]" not in repo.read("s1.prereg.toml")
    assert loaded(repo, ("numpy", "pyarrow", "pygit2", "jinja2"), "verify") == set()
