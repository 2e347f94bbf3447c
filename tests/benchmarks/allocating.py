"""`allocate` at its first use and after many."""

from functools import partial
from itertools import count

from prereg.collection import assignment_files
from prereg.ledger import records
from prereg.model.allocation import Batch, Place
from tests.allocation.trials import Trial, study_file
from tests.benchmarks.everyday import TARGET
from tests.benchmarks.timing import PREREG, Case, process


def _add_assignments(repo, places):
    """One commit for each, as `allocate` makes them. Nothing checks their arms before the seal."""
    stream = []
    for place in places:
        batch = Batch(1, 1_800_000_000, (Place(f"old{place}", place, {"site": "leeds"}, "arm"),))
        data = records.write(batch)
        stream.append("commit refs/heads/main\ncommitter a <a@example.invalid> 1800000000 +0000\ndata 0\n")
        if len(stream) == 1:
            stream.append("from refs/heads/main^0\n")
        path = ".prereg/t/" + assignment_files.single_name(batch, data)
        stream.append(f"M 100644 inline {path}\ndata {len(data)}\n{data.decode()}\n")
    repo.git("fast-import", "--quiet", stdin="".join(stream))
    repo.git("reset", "--quiet", "--hard")


def allocating(person, folder, scale):
    many = int(5_000 * scale)
    for kind, blinding in (("open", None), ("blinded", "")):
        repo = person.init(folder / kind)
        Trial.frozen(repo, study_file(blinding=blinding))
        units = count(1)

        def allocate(repo=repo, units=units):
            return process(repo, PREREG, "allocate", f"P{next(units)}", "--stratum", "site=leeds")()

        yield Case(f"`allocate`, {kind}, first uses", allocate)
        _add_assignments(repo, range(next(units), many))
        yield Case(f"`allocate`, {kind}, after {many:,} uses", allocate)

        new = person.init(folder / f"new-{kind}")
        Trial.frozen(new, study_file(blinding=blinding))

        def commit(repos=(repo, new), units=units):
            for each in repos:
                each.commit({f"results/{next(units)}.csv": "id,score\n"})

        name = f"`allocate`, {kind}, after {many:,} uses and a commit of your own"
        yield Case(name, allocate, "a new study", partial(allocate, new), TARGET, commit)
