"""The author's everyday commands after one new commit, on a long study against a new one."""

import json
import subprocess
import sys
import time
from itertools import count

from tests.benchmarks.timing import PREREG, Case, process

TARGET = 2
STUDY = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n'
BLINDING = '[blinding]\ncolumn = "arm"\nconditions = ["control", "treatment"]\n'
# The commits of each shape, and how many of them go by for each that adds a row.
SHAPES = {"commits of a growing file": (2_500, 1), "one-run files": (10_000, 1), "commits": (50_000, 25)}


def _row(number):
    return json.dumps({"id": f"r{number}", "score": number * 37 % 100, "text": "lorem ipsum " * 8}) + "\n"


class _Study:
    def __init__(self, person, path, shape, commits, blinding):
        self.repo, self.grows, self.rows = person.init(path), "growing" in shape, ""
        self.numbers = count()
        self.repo.write({"s.prereg.toml": STUDY + blinding, "PROTOCOL.md": "The protocol.\n"})
        self.repo.prereg("hooks", "install")
        if blinding:
            self.repo.prereg("blind")
        self.repo.prereg("freeze")
        self._import(commits, every=SHAPES[shape][1])
        self.repo.git("reset", "--quiet", "--hard")
        self.repo.git("repack", "-adq")

    def _next_outcome(self):
        number = next(self.numbers)
        if not self.grows:
            return f"results/run{number}.json", _row(number)
        self.rows += _row(number)
        return "results/all.jsonl", self.rows

    def _import(self, commits, every):
        command = ["git", "fast-import", "--quiet"]
        with subprocess.Popen(command, cwd=self.repo.path, env=self.repo.person.env, stdin=subprocess.PIPE) as git:
            git.stdin.write(b"reset refs/heads/main\nfrom refs/heads/main^0\n")
            for number in range(commits):
                source = (f"src/part{number % 12}/file{number % 17}.py", f"value = {number}\n")
                path, text = source if number % every else self._next_outcome()
                head = f"commit refs/heads/main\ncommitter a <a@example.invalid> {int(time.time())} +0000\ndata 0\n"
                git.stdin.write(f"{head}M 100644 inline {path}\ndata {len(text)}\n{text}\n".encode())

    def stage(self):
        self.repo.stage(dict([self._next_outcome()]))

    def commit(self):
        self.stage()
        self.repo.commit({})

    def mask(self):
        number = next(self.numbers)
        table = f"id,arm,score\na{number},control,1\nb{number},treatment,2\n".encode()
        return process(self.repo, PREREG, "mask", "-", "--out", f"results/m{number}.csv", stdin=table)()


def _cases(name, long, new, is_blinded):
    def commit():
        long.commit()
        new.commit()

    def stage():
        long.stage()
        new.stage()

    def case(work, *command, before=commit):
        ours, theirs = process(long.repo, *command), process(new.repo, *command)
        return Case(f"{work}, {name}", ours, "a new study", theirs, TARGET, before)

    yield Case(f"`gate` without a checkpoint, {name}", process(long.repo, PREREG, "gate"), repeats=1)
    new.repo.prereg("gate")
    yield case("`gate`", PREREG, "gate")
    yield case("`prereg.require()`", sys.executable, "-c", "import prereg; prereg.require()")
    yield case("`status`", PREREG, "status")
    yield case("`git commit` with the hooks", "git", "commit", "--quiet", "-m", "Work", before=stage)
    if is_blinded:
        yield Case(f"`mask`, {name}", long.mask, "a new study", new.mask, TARGET, commit)


def everyday(person, folder, scale):
    for number, (shape, (commits, _)) in enumerate(SHAPES.items()):
        many = int(commits * scale)
        for kind, blinding in (("open", ""), ("blinded", BLINDING)):
            long = _Study(person, folder / f"long{number}{kind}", shape, many, blinding)
            new = _Study(person, folder / f"new{number}{kind}", shape, 1, blinding)
            yield from _cases(f"{many:,} {shape}, {kind}", long, new, bool(blinding))
