"""`export` of a study with one commit for each run, and a push of many branches."""

import shutil

from tests.benchmarks.timing import PREREG, Case, process
from tests.support.people import Checkout

STUDY = {"s.prereg.toml": 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n', "PROTOCOL.md": "The protocol.\n"}


def _commit(branch, path, text, start=""):
    stream = f"commit refs/heads/{branch}\ncommitter a <a@example.invalid> 1900000000 +0000\ndata 0\n{start}"
    return stream + f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


def _study(person, path, runs):
    repo = person.init(path)
    repo.write(STUDY)
    repo.prereg("freeze")
    stream = ["reset refs/heads/main\nfrom refs/heads/main^0\n"]
    for run in range(runs):
        stream.append(_commit("main", f"results/r{run}.json", f'{{"id": {run}, "score": {run * 37 % 100}}}\n'))
    repo.git("fast-import", "--quiet", stdin="".join(stream))
    repo.git("reset", "--quiet", "--hard")
    return repo


def _add_branches(repo, count):
    stream = [_commit(f"try{number}", "src/f.py", f"{number}\n", "from refs/heads/main^0\n") for number in range(count)]
    repo.git("fast-import", "--quiet", stdin="".join(stream))


def _exporting(person, folder, runs):
    repo = _study(person, folder / f"runs{runs}", runs)
    out = folder / "deposit"
    peer = process(repo, "sh", "-ec", f"{PREREG} verify; git bundle create --quiet ../peer.bundle --all")

    def case(name):
        export = process(repo, PREREG, "export", "--out", out)
        return Case(name, export, "`verify` and `git bundle`", peer, 2, lambda: shutil.rmtree(out, True), repeats=3)

    yield case(f"`export`, {runs:,} one-run commits")
    _add_branches(repo, 1)
    yield case("the same, with a branch that is left out")


def _pushing(person, folder, branches, runs):
    repo = _study(person, folder / "branches", runs)
    _add_branches(repo, branches)
    remote = Checkout(folder / "remote.git", person)
    push = process(repo, "git", "push", "--quiet", "--all", remote.path)
    verify = process(repo, PREREG, "verify")

    def new_remote():
        shutil.rmtree(remote.path, ignore_errors=True)
        repo.git("init", "--quiet", "--bare", remote.path)

    def new_guarded_remote():
        new_remote()
        remote.prereg("hooks", "install")

    name = f"`git push --all`, {branches} branches on {runs:,} commits"
    yield Case(f"{name}, pre-receive", push, "`verify`", verify, 2, new_guarded_remote)
    repo.prereg("hooks", "install")
    yield Case(f"{name}, pre-push", push, "`verify`", verify, 2, new_remote)


def publishing(person, folder, scale):
    for runs in (2_500, 10_000):
        yield from _exporting(person, folder, int(runs * scale))
    yield from _pushing(person, folder, int(200 * scale), int(1_000 * scale))
