"""White space in a file of prose is housekeeping, unless frozen code reads that file."""

import prereg
import pytest

STUDY = 'protocol = ["prompts/", "run.sh"]\noutcomes = ["results/"]\n'


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("ask --system prompts/system.md\n", "deviated"),
        ("cat prompts/* | ask\n", "deviated"),
        ("ask  # as prompts/system.md explains\n", "verified"),
    ],
)
def test_a_name_without_quotes_counts_unless_it_is_in_a_comment(repo, script, verdict):
    repo.commit({"s1.prereg.toml": STUDY, "prompts/system.md": "Be brief.\n", "run.sh": script})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.commit({"results/a.csv": "id,score\n1,5\n"})
    repo.write({"prompts/system.md": "Be\n\nbrief.\n"})
    study.amend("Wrap a line")
    assert study.report().verdict == verdict
