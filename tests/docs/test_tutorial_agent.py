import pytest
from tests.support.tutorial import follow, prereg_commands

PAGE = "docs/tutorial-agent.md"


def test_it_takes_at_most_15_commands_besides_the_runs():
    assert len([call for call in prereg_commands(PAGE) if call != "prereg run"]) <= 15


@pytest.mark.slow
def test_the_page_leads_to_a_verified_clone(other, tmp_path):
    people = {name: other(name) for name in ("supervisor", "agent", "reviewer")}
    readers = follow(PAGE, people, tmp_path / "desk")
    assert "Instructions for the agent" in readers["reviewer"].read("review.html")

    # The agent's clone is as it was before the seal.
    agent = readers["agent"]
    assert "ask a signer" in agent.prereg("seal", code=2).output
    agent.run("python3", "collect.py", "3")
    agent.git("add", "results")
    assert "run-unrecorded" in agent.run("git", "commit", "-m", "More", code=1).output
