"""A blinded design in which some blocks have only some of the conditions."""

import prereg
import pytest

STUDY = """\
protocol = ["PROTOCOL.md"]
outcomes = ["results/"]
[blinding]
column = "arm"
conditions = ["control", "treatment"]
within = ["model", "seed"]
[plan.columns]
model = ["a", "b"]
seed = { type = "integer", min = 1, max = 10 }
y = "number"
[plan.design]
cells = ["model", "seed", "arm"]
total = 30
[plan.design.parts.main]
levels.model = ["a"]
[plan.design.parts.extra]
levels.model = ["b"]
levels.arm = ["treatment"]
[plan.hypotheses.H1]
statement = "The treatment raises y."
outcome = "y"
where = "model == 'a'"
contrast.arm = { treatment = 1, control = -1 }
test = "t"
"""


@pytest.mark.slow
def test_a_part_with_one_condition_gets_through_the_blind_run(repo, me):
    repo.commit({"s1.prereg.toml": STUDY, "PROTOCOL.md": "Two models.\n"})
    study = prereg.Study(path=repo.path)
    study.blind(), study.freeze()
    blocks = [("a", "control", 0), ("a", "treatment", 7), ("b", "treatment", 2)]
    lines = [f"{model},{seed},{arm},{seed + shift}\n" for model, arm, shift in blocks for seed in range(1, 11)]
    (me.home / "raw.csv").write_text("model,seed,arm,y\n" + "".join(lines))
    study.mask(me.home / "raw.csv", repo.path / "results/a.csv")
    repo.commit({"results/a.csv": repo.read("results/a.csv")})
    study.analyze(), study.seal(), study.unblind()
    (report,) = study.verify().studies
    assert (report.verdict, report.results[0].estimate) == ("verified", 7)
