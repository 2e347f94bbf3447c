"""`mask` of a long table, beside the released version.

PREREG_RELEASED_SOURCE names a folder that holds that version's `prereg` package.
"""

import os
import random

from tests.benchmarks.timing import PREREG, Case, process
from tests.support.studies import BLINDING

RELEASED_SOURCE = os.environ.get("PREREG_RELEASED_SOURCE")  # read before the environment is replaced
STUDY_FILE = 'protocol = ["README.md"]\noutcomes = ["results/"]\n'


def raw_table(rows, order):
    chance = random.Random(1)
    lines = ["id,site,condition,score\n"]
    for row in range(rows):
        is_treated = row % 2 if order == "alternating" else chance.getrandbits(1)
        condition = "treatment" if is_treated else "control"
        lines.append(f"p{row},s{chance.randrange(9)},{condition},{chance.gauss(is_treated, 1):.3f}\n")
    return "".join(lines)


def masking_in(repo, command, study_file, raw):
    """Freezes a study, and gives a function that masks the table into a file that is new each time."""
    repo.commit({"s1.prereg.toml": study_file})
    repo.run(*command, "blind")
    repo.run(*command, "freeze")
    run = process(repo, *command, "mask", raw, "--out", "results/data.csv")

    def mask():
        (repo.path / "results/data.csv").unlink(missing_ok=True)
        return run()

    return mask


def masking(person, folder, scale):
    rows = int(1_000_000 * scale)
    for order in ("random", "alternating"):
        raw = folder / f"{order}.csv"
        raw.write_text(raw_table(rows, order))
        peer = None
        if RELEASED_SOURCE:
            released = ["env", f"PYTHONPATH={RELEASED_SOURCE}", PREREG]
            peer = masking_in(person.init(folder / f"{order}, released"), released, STUDY_FILE + BLINDING, raw)
        for name, key in (("a key", 'key = ["id"]\n'), ("no key", "")):
            ours = masking_in(person.init(folder / f"{order}, {name}"), [PREREG], STUDY_FILE + key + BLINDING, raw)
            yield Case(f"`mask`, {rows:,} rows, {order} arms, {name}", ours, "the release", peer, 2, repeats=3)
