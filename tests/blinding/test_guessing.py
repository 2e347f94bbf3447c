"""Before the unblinding, a clone tells the arms no better than its outcome column does.

The guesser is generous: it is told the true arms of all other rows, and learns from them. So it
also finds whatever merely groups the rows by arm.
"""

import random
import re
from collections import defaultdict

import pytest
from prereg.blinding import mapping
from prereg.checkout.opening import Access, open_here
from tests.blinding.masked_studies import (
    ARMS,
    as_csv,
    commit_results,
    estimate,
    finish,
    mask,
    plan,
    script,
    start,
    true_effect,
)
from tests.blinding.support import api, everything_visible, rows

pytestmark = pytest.mark.slow
ROWS = 240
CHANCE = 0.66  # five deviations above a half, since many clues are tried


def arms_in(order, count=ROWS):
    chance = random.Random(order)
    if order == "paired":
        return [arm for _ in range(count // 2) for arm in chance.sample((0, 1), 2)]
    arms = [0, 1] * (count // 2)
    if order == "random":
        chance.shuffle(arms)
    return sorted(arms) if order == "sorted" else arms


def table(order, **columns):
    """Each further column is a function of a random source, the row's number and its arm."""
    chance = random.Random(1)
    records = []
    for row, arm in enumerate(arms_in(order)):
        record = {"id": f"p{row}", "condition": ARMS[arm], "score": round(chance.gauss(arm, 1), 3)}
        records.append(record | {name: cell(chance, row, arm) for name, cell in columns.items()})
    return records


def sentence(chance, count, word="okay"):
    words = chance.choices(["then", "very", "much", "some", "more", "less", "time", "task"], k=count)
    return " ".join([*words[:2], word, *words[2:]])


TELLING = {
    "dose": lambda _chance, _row, arm: 10 * arm,
    "volume": lambda _chance, _row, arm: 2 * arm,
    "long": lambda chance, _row, arm: sentence(chance, chance.randint(3, 12) + 7 * arm),
    "mood": lambda chance, _row, arm: sentence(chance, 6, ("calm", "sick")[arm]),
    "named": lambda chance, row, arm: "treatment" if arm and row % 5 else f"x{chance.randrange(3)}",
    "gap": lambda chance, _row, arm: chance.randrange(99) if arm else "",
    "age": lambda chance, _row, _arm: chance.randint(18, 80),
}


def id_range(chance, row, arm):
    return 100_000 * (arm + 1) + 300 * row + chance.randrange(300)


def clues(records):
    """Yields a name and a value for each row: all that it shows besides its score."""
    yield "place", range(len(records))
    columns = [name for name in records[0] if name != "score"]
    for name in columns:
        cells = [record[name] for record in records]
        yield name, cells
        yield f"natural order of {name}", [(len(cell), cell) for cell in cells]
        yield f"length of {name}", list(map(len, cells))
        yield f"end of {name}", [cell[-1:] for cell in cells]
        for word in set(re.findall(r"\b[a-z]{4}\b", " ".join(cells))):
            yield f"{word} in {name}", [word in cell for cell in cells]
        for other in columns:
            yield f"{name} equals {other}", [record[name] == record[other] for record in records]


def accuracy(values, arms):
    """The share of arms that follow from the rows with the same value, or from a neighbour in its order."""
    groups = defaultdict(list)
    for value, arm in zip(values, arms, strict=True):
        groups[value].append(arm)
    right = 0
    for value, arm in zip(values, arms, strict=True):
        lead = groups[value].count(arm) - 1 - groups[value].count(1 - arm)
        right += 0.5 if lead == 0 else lead > 0
    shares = [right / len(arms)]
    if len(groups) == len(arms):
        in_order = [groups[value][0] for value in sorted(groups)]
        for distance in (1, 2):
            alike = sum(map(int.__eq__, in_order, in_order[distance:])) / (len(arms) - distance)
            shares += [alike, 1 - alike]
    return max(shares)


def giveaways(records, arms):
    return {name for name, values in clues(records) if accuracy(list(values), arms) > CHANCE}


def in_a_clone(repo, other):
    """Gives the rows that a stranger can read, and their true arms."""
    commit_results(repo)
    api(repo).analyze()
    clone = other("stranger").clone(repo, repo.path.parent / "clone")
    records = [record for file in sorted(clone.path.glob("results/*")) for record in rows(file.read_text())]
    workspace = api(repo)._workspace()
    commitment = api(repo).report().blinding.commitment
    key = mapping.read_key(open_here(workspace, workspace.study_file().blinding, commitment, Access()).mapping_file)
    assert key.secret not in everything_visible(clone)
    return records, [ARMS.index(key.condition(record["condition"])) for record in records]


def test_the_guesser_finds_each_clue_in_a_raw_table():
    for order in ("sorted", "alternating", "paired"):
        assert "place" in giveaways(rows(as_csv(table(order))), arms_in(order))
    found = giveaways(rows(as_csv(table("random", id=id_range, **TELLING))), arms_in("random"))
    assert {"id", "condition", "dose", "dose equals volume", "length of long", "sick in mood", "named"} <= found
    assert not {"place", "age"} & found


@pytest.mark.parametrize("study_file", [plan(), script()], ids=["plan", "script"])
@pytest.mark.parametrize("order", ["sorted", "alternating", "paired", "random"])
def test_order_ids_and_other_columns_tell_nothing(repo, other, study_file, order):
    raw = table(order, **TELLING, **({"id": id_range} if order == "random" else {}))
    if study_file == script():
        raw = [record | {"id": f"p{record['id']}"} for record in raw]
    start(repo, study_file)
    mask(repo, raw)
    records, arms = in_a_clone(repo, other)
    assert giveaways(records, arms) == set()
    assert sorted(record["age"] for record in records) == sorted(str(record["age"]) for record in raw)
    finish(repo)
    assert estimate(repo) == pytest.approx(true_effect(raw), abs=1e-4)
    api(repo).unmask(repo.path.parent / "true")
    assert sorted(repo.read("../true/results/data.csv").splitlines()) == sorted(as_csv(raw).splitlines())


def test_units_show_only_which_rows_belong_together(repo, other):
    chance = random.Random(1)
    raw = []
    for unit, arm in enumerate(arms_in("sorted")):
        for visit in (1, 2):
            score = round(chance.gauss(arm, 1), 3)
            raw.append({"id": unit, "visit": visit, "condition": ARMS[arm], "dose": arm * visit, "score": score})
    start(repo, script(blinding='unit = "id"'))
    mask(repo, raw)
    records, arms = in_a_clone(repo, other)
    assert [record["visit"] for record in records] == ["1", "2"] * ROWS
    assert giveaways(records[::2], arms[::2]) == set()
    assert len({(record["id"], record["condition"]) for record in records}) == ROWS
    assert len({record["dose"] for record in records}) == 2 * ROWS  # a control's two doses are both 0
    finish(repo)
    assert estimate(repo) == pytest.approx(true_effect(raw), abs=1e-4)


def test_rows_without_ids_that_are_alike_get_different_codes(repo, other):
    chance = random.Random(1)
    raw = [{"condition": ARMS[arm], "score": int(chance.random() < 0.2 + 0.6 * arm)} for arm in arms_in("sorted")]
    start(repo, plan(columns="", design=""))
    mask(repo, raw[::2], "results/day1.csv")
    mask(repo, raw[1::2], "results/day2.csv")
    records, arms = in_a_clone(repo, other)
    assert len({record["condition"] for record in records}) == ROWS
    assert giveaways(records, arms) == set()
    finish(repo)
    assert estimate(repo) == pytest.approx(true_effect(raw), abs=1e-4)


def test_one_file_for_each_run_tells_nothing_after_the_first_few(repo, other):
    chance = random.Random(1)
    raw = []
    for arm in arms_in("random", 24):
        reply = "word " * (chance.randint(1, 3) + 30 * arm) if arm else ""
        raw.append({"condition": ARMS[arm], "dose": ("none", 10)[arm], "reply": reply, "score": chance.randint(arm, 2)})
    start(repo, plan(columns="", design=""))
    for number, record in enumerate(raw):
        mask(repo, [record], f"results/run{number:02}.csv")
    records, _ = in_a_clone(repo, other)
    assert len({record["condition"] for record in records}) == len(raw)
    later = records[10:]
    assert len({(record["dose"][0], record["reply"][0], len(as_csv([record]))) for record in later}) == 1
    assert len({record["dose"] for record in later}) == len({record["reply"] for record in later}) == len(later)
    finish(repo)
    assert estimate(repo) == pytest.approx(true_effect(raw), abs=1e-4)


def test_runs_that_take_turns_are_pointed_out(repo):
    start(repo, script())
    notes = [mask(repo, [record], f"results/{record['id']}.csv") for record in table("alternating")[:10]]
    assert "random order, or give `mask` many runs at once" in notes[-1]
    assert "random order" not in notes[0]
