"""`mask` of a long table beside the released version, and work that must grow no faster than its input.

PREREG_RELEASED_SOURCE names a folder that holds that version's `prereg` package.
"""

import json
import os
import random

from prereg.checkout.outside_git.pointer_update import grown_pointer
from prereg.ledger import records
from prereg.ledger.manifests import sha256
from prereg.model.ledger import Pointer, pointer_path
from tests.benchmarks import factorial
from tests.benchmarks.timing import PREREG, Case, process
from tests.support.studies import BLINDING

RELEASED_SOURCE = os.environ.get("PREREG_RELEASED_SOURCE")  # read before the environment is replaced
RELEASED = ["env", f"PYTHONPATH={RELEASED_SOURCE}", PREREG]
STUDY_FILE = 'protocol = ["README.md"]\noutcomes = ["results/"]\n'


def raw_table(rows, order):
    chance = random.Random(1)
    lines = ["id,site,condition,score\n"]
    for row in range(rows):
        is_treated = row % 2 if order == "alternating" else chance.getrandbits(1)
        condition = "treatment" if is_treated else "control"
        lines.append(f"p{row},s{chance.randrange(9)},{condition},{chance.gauss(is_treated, 1):.3f}\n")
    return "".join(lines)


def frozen(repo, study_file, command=(PREREG,)):
    repo.commit({"s1.prereg.toml": study_file})
    repo.run(*command, "blind")
    repo.run(*command, "freeze")
    return repo


def writing(repo, out, *command):
    """Gives a function that runs the command, with an output that is new each time."""
    run = process(repo, *command, "--out", out)

    def write():
        (repo.path / out).unlink(missing_ok=True)
        return run()

    return write


def masking_in(repo, study_file, raw, command=(PREREG,)):
    return writing(frozen(repo, study_file, command), f"results/data{raw.suffix}", *command, "mask", raw)


def long_tables(person, folder, rows):
    for order in ("random", "alternating"):
        raw = folder / f"{order}.csv"
        raw.write_text(raw_table(rows, order))
        peer = None
        if RELEASED_SOURCE:
            peer = masking_in(person.init(folder / f"{order}, released"), STUDY_FILE + BLINDING, raw, RELEASED)
        for name, key in (("a key", 'key = ["id"]\n'), ("no key", "")):
            ours = masking_in(person.init(folder / f"{order}, {name}"), STUDY_FILE + key + BLINDING, raw)
            yield Case(f"`mask`, {rows:,} rows, {order} arms, {name}", ours, "the release", peer, 2, repeats=3)


def factorial_table(person, folder, rows):
    raw = folder / "factorial.csv"
    raw.write_bytes(factorial.make_table(rows))
    example = factorial.study_text(rows)
    blinding = example[example.index("[blinding]") : example.index("[plan]")]
    plan = example[example.index("[plan]") :]
    peer = None
    if RELEASED_SOURCE:  # It cannot read this plan, and its `mask` uses none.
        peer = masking_in(person.init(folder / "factorial, released"), STUDY_FILE + blinding, raw, RELEASED)
    repo = person.init(folder / "factorial")
    repo.commit({"adversary.py": factorial.STUDY.with_name("adversary.py").read_text()})
    ours = masking_in(repo, STUDY_FILE.replace('.md"', '.md", "adversary.py"') + blinding + plan, raw)
    return Case(f"`mask`, {rows:,} rows of the factorial example", ours, "the release", peer, 2, repeats=3)


def mask_keyed_objects(repo, rows):
    raw = repo.path.with_suffix(".jsonl")
    with raw.open("w") as lines:
        for row in range(rows):
            calls = {f"call_{row}_{number}": {"ok": True} for number in range(3)}
            condition = ["control", "treatment"][row % 2]
            print(json.dumps({"id": row, "condition": condition, "tool_calls": calls}), file=lines)
    return masking_in(repo, STUDY_FILE + BLINDING, raw)


def wide_table(repo, columns):
    chance = random.Random(1)
    raw = repo.path.with_suffix(".csv")
    with raw.open("w") as lines:
        print("condition", *[f"g{column}" for column in range(columns)], sep=",", file=lines)
        for condition in chance.choices(["control", "treatment"], k=60):
            print(condition, *chance.choices(range(1000), k=columns), sep=",", file=lines)
    return raw


def mask_wide_table(repo, columns):
    return masking_in(repo, STUDY_FILE + BLINDING, wide_table(repo, columns))


def sheet_of_wide_table(repo, columns):
    frozen(repo, STUDY_FILE + BLINDING)
    return writing(repo, "sheet.csv", PREREG, "sheet", wide_table(repo, columns), "--column", "g1")


def gate_after_records(repo, rounds):
    """Commits the pointers that `record` writes for five growing files, which is quicker than running it."""
    frozen(repo, STUDY_FILE + 'external = ["results/"]\n' + BLINDING)
    pointers = {}
    for size in range(1, rounds + 1):
        for number in range(5):
            path = pointer_path("s1", f"results/{number}.jsonl")
            digest = sha256(b"%d %d" % (number, size))
            pointers[path] = grown_pointer(pointers[path], digest, size) if path in pointers else Pointer(digest, size)
        repo.commit({path: records.write(pointer) for path, pointer in pointers.items()})
    return process(repo, PREREG, "gate")


LINEAR = [
    ("`mask`, {:,} JSON rows with objects keyed by id", mask_keyed_objects, 10_000),
    ("`mask`, {:,} columns", mask_wide_table, 20_000),
    ("`sheet`, {:,} columns", sheet_of_wide_table, 20_000),
    ("`gate`, after {:,} rounds of `record`", gate_after_records, 300),
]


def masking(person, folder, scale):
    rows = int(1_000_000 * scale)
    yield from long_tables(person, folder, rows)
    yield factorial_table(person, folder, rows - rows % 16)
    for name, prepare, full_size in LINEAR:
        size = int(full_size * scale)
        ours = prepare(person.init(folder / prepare.__name__), size)
        quarter = prepare(person.init(folder / f"{prepare.__name__}_quarter"), size // 4)
        yield Case(name.format(size), ours, "a quarter of that", quarter, 4, repeats=3)
