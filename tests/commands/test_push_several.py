"""`prereg push`, as `status` and the hooks advise it, works in a repository with several studies."""

import pytest

pytestmark = pytest.mark.slow


def test_push_without_a_study_publishes_the_tags_of_all(repo, tmp_path):
    origin = str(tmp_path / "several.git")
    repo.git("init", "--quiet", "--bare", origin)
    repo.git("remote", "add", "origin", origin)
    for name in ("a", "b", "draft"):
        repo.commit({f"{name}.prereg.toml": f'protocol = ["README.md"]\noutcomes = ["{name}/"]\nreport = "r{name}/"\n'})
    for name in ("a", "b"):
        repo.prereg("freeze", "--study", name)
    assert "`prereg push`" in repo.prereg("status").stdout

    assert "2 tag(s)" in repo.prereg("push").stdout
    assert "`prereg push`" not in repo.prereg("status").stdout
    assert repo.git("--git-dir", origin, "tag").split() == ["a-preregistered", "b-preregistered"]
