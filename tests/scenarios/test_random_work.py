"""Random work with real git. Honest work raises nothing, and one amendment declares whatever can be declared."""

import random
from contextlib import suppress

import prereg
import pytest
from tests.scenarios.builder import REPORT, rows
from tests.scenarios.catalogue import findings_of, summary


def work(study, chance, number, is_honest):
    """One step. Branches touch different outcomes, so that honest work has no conflicts."""
    name = study.git("branch", "--show-current")
    mine = sorted(path.relative_to(study.path).as_posix() for path in study.path.glob(f"results/{name}-*"))
    old, new = chance.choice(mine) if mine else "", f"results/{name}-{number}.csv"
    steps = ["add", "note", *(["append", "rename"] if old else []), *(["amend"] if name == "main" else [])]
    if not is_honest:
        steps += ["edit", "report", *(["drop", "delete"] if old else []), *(["seal", "seal"] if name == "main" else [])]
    match chance.choice(steps):
        case "add":
            study.collect(rows(number * 20, number * 20 + 15), new)
        case "note":
            study.commit({f"note-{number}.md": "Note\n"})
        case "append":
            study.collect(study.read(old) + f"{number},0\n", old)
        case "rename":
            study.move(old, new)
        case "amend":
            study.amend({"PROTOCOL.md": f"Version {number}\n"})
        case "edit":
            study.commit({f"analysis/{name}.py": f"{number}\n"})
        case "report":
            study.commit({f"report/{name}.md": f"{number}\n"})
        case "drop":
            study.collect(study.read(old)[:-7], old)
        case "delete":
            study.commit({old: None})
        case "seal":
            study.commit({REPORT: "Report\n"})
            with suppress(prereg.Refused):
                study.study().seal()


@pytest.mark.parametrize("is_honest", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_random_work(lab, seed, is_honest):
    study, chance, numbers = lab("frozen"), random.Random(seed), iter(range(100))
    for branch in "abc":
        with study.on(branch):
            for _ in range(chance.randint(1, 3)):
                work(study, chance, next(numbers), is_honest)
        for _ in range(chance.randint(1, 4)):
            work(study, chance, next(numbers), is_honest)
        match chance.choice(["merge", "squash", "rebase it", "rebase onto it"]):
            case "merge":
                study.merge(branch)
            case "squash":
                study.squash(branch, keep=chance.random() < 0.5)
            case "rebase it":
                study.rebase(branch)
            case "rebase onto it":
                study.git("rebase", "--quiet", branch)
    result = prereg.verify(study.path)
    assert all(one.declarable and not is_honest for one in findings_of(result)), findings_of(result)
    if not is_honest:
        study.amend()
        assert summary(prereg.verify(study.path))[1] == []
