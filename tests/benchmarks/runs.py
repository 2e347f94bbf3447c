"""`run` at its first use and after many, with a command that takes no time."""

import hashlib
import shutil

import prereg
from prereg.git.names import blob_name
from prereg.ledger import records
from prereg.model.run_files import End, Output, Start, run_path
from tests.benchmarks.everyday import TARGET
from tests.benchmarks.timing import PREREG, Case, process
from tests.support.people import Checkout

STUDY = 'protocol = ["collect.sh"]\noutcomes = ["results/"]\n[collection]\ncommand = ["sh", "collect.sh"]\n'
SCRIPTS = {
    "appends to one file": "echo $PREREG_RUN,1 >> results/all.csv\n",
    "writes a file of its own": "printf 'id,score\\n%s,1\\n' $PREREG_RUN > results/$PREREG_RUN.csv\n",
}


def _commit(files):
    stream = "commit refs/heads/main\ncommitter a <a@example.invalid> 1900000000 +0000\ndata 0\n"
    for path, data in files.items():
        stream += f"M 100644 inline {path}\ndata {len(data)}\n{data.decode()}\n"
    return stream


def _add_runs(repo, count):
    """Two commits for each, as `run` makes them."""
    start = records.write(Start(1_900_000_000, prereg.Study(path=repo.path).report().fingerprint))
    shared = repo.path / "results/all.csv"
    data = shared.read_bytes() if shared.exists() else b""
    stream = ["reset refs/heads/main\nfrom refs/heads/main^0\n"]
    for number in range(count):
        run = hashlib.sha256(b"%d" % number).hexdigest()[:12]
        if shared.exists():
            path, before, data = "results/all.csv", blob_name("sha1", data), data + f"{run},1\n".encode()
        else:
            path, before, data = f"results/{run}.csv", "", f"id,score\n{run},1\n".encode()
        end = End(1_900_000_000, 0, (Output(path, hashlib.sha256(data).hexdigest(), blob_name("sha1", data), before),))
        stream.append(_commit({run_path("s", run, "start"): start}))
        stream.append(_commit({run_path("s", run, "end"): records.write(end), path: data}))
    repo.git("fast-import", "--quiet", stdin="".join(stream))
    repo.git("reset", "--quiet", "--hard")


def running(person, folder, scale):
    many = int(5_000 * scale)
    for number, (what, script) in enumerate(SCRIPTS.items()):
        repo = person.init(folder / str(number))
        repo.write({"s.prereg.toml": STUDY, "collect.sh": script})
        repo.prereg("freeze")
        run = process(repo, PREREG, "run")
        yield Case(f"`run` that {what}, first use", run, repeats=1)
        yield Case(f"`run` that {what}, next uses", run)
        new = Checkout(shutil.copytree(repo.path, folder / f"new{number}"), person)
        _add_runs(repo, many)
        name = f"`run` that {what}, after {many:,} uses"
        yield Case(f"{name} in another clone", run, repeats=1)
        yield Case(name, run)

        def commit(repos=(repo, new)):
            for each in repos:
                each.commit({"notes.md": each.git("rev-parse", "HEAD")})

        yield Case(f"{name} and a commit of your own", run, "a new study", process(new, PREREG, "run"), TARGET, commit)
