"""The algorithm is the one that docs/ledger.md gives, and it is balanced and uniform."""

import hashlib
import hmac
import itertools
import json
import random
import re
import tomllib
import unicodedata
from collections import Counter

import pytest
from prereg.collection.sequence import Randomizer
from prereg.model.collection import Allocation
from tests.allocation.trials import Trial, study_file
from tests.support.docs import blocks

# From here to `randomizer`, this follows the page's text, with the standard library alone.


def mac(key, *words):
    return hmac.new(key, "\n".join(str(word) for word in words).encode(), hashlib.sha256).digest()


def key_of(secret, seed, sequence=1):
    return mac(bytes.fromhex(secret), "prereg allocation", seed, sequence)


def plain_form(text):
    text = re.sub(r"\s", "", unicodedata.normalize("NFC", text).casefold())
    return str(int(text.partition(".")[0])) if re.fullmatch(r"[0-9]+(\.0+)?", text) else text


def cards_of(key, conditions, ratio, sizes, values):
    def order(length, *words):
        return sorted(range(length), key=lambda number: mac(key, *words, number))

    stratum = [plain_form(value) for value in values]
    shares = [condition for condition, times in zip(conditions, ratio, strict=True) for _ in range(times)]
    for block in itertools.count(1):
        size = sizes[order(len(sizes), "size", block, *stratum)[0]] if sizes else 1
        cards = shares * (size // len(shares)) if sizes else shares
        for position in order(len(cards), "block", block, *stratum)[:size]:
            yield cards[position]


def first(count, cards):
    return list(itertools.islice(cards, count))


def randomizer(ratio=(1, 1), sizes=(), secret="11" * 32, sequence=1):
    design = Allocation("id", "arm", tuple("ABCD"[: len(ratio)]), ratio, sizes, (), "", 0)
    return Randomizer(design, secret, "22" * 32, sequence)


def test_the_pages_example():
    cards = cards_of(key_of("11" * 32, "22" * 32), "AB", [2, 1], [3, 6], ["St Mary"])
    assert first(24, cards) == blocks("docs/ledger.md", "text", "The algorithm")[0].split()


def test_any_span_of_any_design_is_as_the_page_says():
    chance = random.Random(1)
    for _ in range(200):
        ratio = tuple(chance.choices([1, 1, 2, 3], k=chance.randint(2, 4)))
        sizes = tuple(sum(ratio) * times for times in chance.sample([1, 2, 3], chance.randint(0, 3)))
        secret, sequence, start = chance.randbytes(32).hex(), chance.randint(1, 3), chance.randint(1, 40)
        stratum = chance.sample(["zürich", "7", "old"], chance.randint(0, 2))
        expected = first(40, cards_of(key_of(secret, "22" * 32, sequence), "ABCD"[: len(ratio)], ratio, sizes, stratum))
        assert randomizer(ratio, sizes, secret, sequence).conditions(stratum, start, 40) == expected[start - 1 :]


@pytest.mark.slow
@pytest.mark.parametrize("blinding", [None, ""])
def test_a_real_ledger_is_as_the_page_says(repo, blinding):
    pool = {"items.csv": "id,site\n" + "".join(f"q{row},{['St Mary', '07'][row % 2]}\n" for row in range(60))}
    table = 'unit = "id"\nblocks = [2, 4]\nstrata = ["site"]\npool = "items.csv"\nsize = 24\nratio = [1, 1]\n'
    trial = Trial.frozen(repo, study_file(blinding=blinding, allocation=table, more='inputs = ["items.csv"]\n'), pool)
    header, *rows = trial.study.assignments().csv.splitlines()
    repo.commit({"results/data.csv": f"{header},score\n" + "".join(f"{row},1\n" for row in rows)})
    trial.seal()
    if blinding is None:
        secret = trial.ledger("secrets")[0].read_text().strip()
    else:
        trial.study.unblind()
        secret = json.loads(repo.read(".prereg/t/mapping.json"))["salt"]

    fingerprint = hashlib.sha256(repo.read(".prereg/t/001-freeze.toml").encode()).hexdigest()
    key = key_of(secret, hashlib.sha256(f"prereg seed 1\n{fingerprint}\n\n".encode()).hexdigest())
    assigned = tomllib.loads(trial.ledger("assignments")[0].read_text())["assigned"]
    drawn = sorted((f"q{row}" for row in range(60)), key=lambda unit: mac(key, "draw", unit))[:24]
    assert [each["unit"] for each in assigned] == drawn
    for site in ("St Mary", "07"):
        members = [each for each in assigned if each["stratum"]["site"] == site]
        arms = [each["arm"] for each in members]
        if blinding is not None:
            arms = [trial.study.break_code(each["unit"], "a test").condition for each in members]
        assert arms == first(len(members), cards_of(key, ["placebo", "drug"], [1, 1], [2, 4], [site]))


def test_blocks_keep_each_stratum_balanced():
    for stratum in ("a", "b", "c"):
        cards = randomizer((2, 1), (3, 6)).conditions([stratum], 1, 3000)
        excess = list(itertools.accumulate(1 if card == "A" else -2 for card in cards))
        assert max(map(abs, excess)) == 4
        balanced = [place for place, value in enumerate(excess, 1) if value == 0]
        assert max(later - earlier for earlier, later in itertools.pairwise(balanced)) == 6


def chi_square(observed, shares):
    total = sum(observed.values())
    assert observed.keys() == shares.keys()
    return sum((observed[kind] - total * share) ** 2 / (total * share) for kind, share in shares.items())


def test_every_order_share_size_and_draw_is_as_likely_as_it_should_be():
    """Each limit is the 99.9th percentile of chi-square."""
    cards = "".join(randomizer(sizes=(4,)).conditions([], 1, 24_000))
    orders = {"".join(order): 1 / 6 for order in itertools.permutations("AABB")}
    assert chi_square(Counter(re.findall("....", cards)), orders) < 20.5

    cards = "".join(randomizer((2, 1)).conditions([], 1, 24_000))
    assert chi_square(Counter(re.findall("..", cards)), {"AA": 4 / 9, "AB": 2 / 9, "BA": 2 / 9, "BB": 1 / 9}) < 16.3

    # Only a block of four can begin with two alike, and one in three does.
    many = [randomizer(sizes=(2, 4), secret=f"{number:064x}") for number in range(6000)]
    starts = Counter("".join(each.conditions([], 1, 2)) for each in many)
    assert chi_square(starts, {"AA": 1 / 12, "BB": 1 / 12, "AB": 5 / 12, "BA": 5 / 12}) < 16.3

    draws = Counter(tuple(each.drawn("wxyz", 2)) for each in many)
    assert chi_square(draws, dict.fromkeys(itertools.permutations("wxyz", 2), 1 / 12)) < 31.3
