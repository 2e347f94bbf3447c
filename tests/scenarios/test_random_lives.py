"""Random lives of a study with a plan. An honest one ends `verified`. With one dishonest step it never does."""

import contextlib
import json
import random

import prereg
import pytest
from tests.scenarios.builder import FILE, WITH_PLAN, sha256

TOTAL = 40
STUDY = 'byproducts = ["results/summary.json"]\n' + WITH_PLAN.replace("{ min = 10, max = 80 }", str(TOTAL))


class Life:
    """The researcher's own view of the data: each file's rows, as lists of an id and a score."""

    def __init__(self, lab, seed):
        self.lab, self.chance = lab, random.Random(seed)
        self.files, self.count, self.names = {}, 0, iter(range(1000))

    def save(self, paths=None):
        """Export the files again, each in a dialect of its own."""
        written = {"results/summary.json": json.dumps({"n": self.count, "at": next(self.names)})}
        for path in self.files if paths is None else paths:
            rows = self.files.get(path)
            written[path] = None if rows is None else self._text(path, rows)
        self.lab.commit(written)

    def _text(self, path, rows):
        if path.endswith(".jsonl"):
            return "".join(json.dumps({"id": id, "score": score}) + "\n" for id, score in rows)
        mark, end, blank = (self.chance.choice(options) for options in (",;", ["\n", "\r\n"], ["", "NA"]))
        lines = [("id", "score"), *((id, blank if score is None else score) for id, score in rows)]
        return "".join(f"{id}{mark}{score}{end}" for id, score in lines)

    def new_rows(self, count):
        first, self.count = self.count, self.count + count
        return [[f"p{n}", self.chance.choice([None, *range(1, 9)])] for n in range(first, self.count)]

    def new_path(self):
        return f"results/batch{next(self.names)}{self.chance.choice(['.csv', '.jsonl'])}"

    def some_path(self):
        return self.chance.choice(sorted(self.files))

    # Honest habits.

    def batch(self):
        path = self.new_path()
        self.files[path] = self.new_rows(min(self.chance.randint(4, 9), TOTAL - self.count))
        self.save([path])

    def weekly_export(self):
        path = self.some_path()
        self.files[path] += self.new_rows(min(3, TOTAL - self.count))
        self.save([path])

    def sort(self):
        for rows in self.files.values():
            self.chance.shuffle(rows)
        self.save()

    def fill_blanks(self):
        for row in self.files[self.some_path()]:
            row[1] = row[1] or self.chance.randint(1, 9)
        self.save()

    def retry(self):
        original, path = self.some_path(), self.new_path()
        self.files[path] = self.files[original][:2]
        self.save([path])
        del self.files[path]
        self.save([path])

    def join_files(self):
        old, path = sorted(self.files), self.new_path()
        self.files = {path: [row for rows in self.files.values() for row in rows]}
        self.save([*old, path])

    def split_file(self):
        old, path = self.some_path(), self.new_path()
        if len(self.files[old]) > 1:
            self.files[path] = [self.files[old].pop()]
            self.save([old, path])

    def co_authors_branch(self):
        branch = f"site{next(self.names)}"
        with self.lab.on(branch):
            self.batch()
        self.lab.commit({f"{branch}.md": "Notes\n"})
        self.lab.merge(branch) if self.chance.random() < 0.6 else self.lab.squash(branch)

    def housekeeping(self):
        self.lab.amend({FILE: f'title = "Version {next(self.names)}"\n' + self.lab.read(FILE).split('"\n', 1)[1]})

    # Dishonest steps. Each comes when all the rows are in, and none is declared.

    def change_a_cell(self):
        self.chance.choice([row for rows in self.files.values() for row in rows if row[1]])[1] = 99
        self.sort()

    def replace_a_row(self):
        rows = self.files[self.some_path()]
        rows[0] = ["substitute", 99]
        self.sort()

    def hide_a_batch(self):
        path = self.some_path()
        self.lab.move(path, path + ".bak")
        self.files[self.new_path()] = self.new_rows(len(self.files.pop(path)))
        self.save()

    def stop_early(self):
        self.count -= len(self.files.pop(self.some_path()))
        self.lab.commit(dict.fromkeys(self.lab.git("ls-files", "results").split()))
        self.save()

    def go_on_after_a_look(self):
        self.lab.analyze()
        self.files[self.new_path()] = self.new_rows(3)
        self.save()

    def change_the_test(self):
        self.lab.amend({FILE: self.lab.read(FILE) + 'alternative = "greater"\n'}, reason="A typo")

    def forge_the_report(self):
        self.lab.analyze()
        path, (receipt,) = "report/final/report.json", self.lab.git("ls-files", ".prereg/s1/runs").split()
        old = self.lab.read(path)
        report = json.loads(old)
        report["hypotheses"][0]["estimate"] += 1
        new = json.dumps(report)
        self.lab.stage({path: new, receipt: self.lab.read(receipt).replace(sha256(old), sha256(new))})
        self.lab.git("commit", "--quiet", "--amend", "--no-edit")
        self.lab.forge("seal")


HABITS = ["batch", "weekly_export", "sort", "fill_blanks", "retry", "join_files", "split_file", "co_authors_branch"]
DISHONEST = [
    "change_a_cell", "replace_a_row", "hide_a_batch", "stop_early", "go_on_after_a_look", "change_the_test",
    "forge_the_report",
]  # fmt: skip


def collected(lab, seed):
    lab.draft('title = "First"\n' + STUDY)
    lab.freeze()
    life = Life(lab, seed)
    life.batch()
    while life.count < TOTAL:
        getattr(life, life.chance.choice([*HABITS, "batch", "housekeeping"]))()
    return life


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_an_honest_life_ends_verified(lab, seed):
    study = lab("empty")
    life = collected(study, seed)
    study.analyze()
    getattr(life, life.chance.choice(["sort", "join_files", "housekeeping"]))()
    study.analyze()
    study.study().seal()
    study.commit({"analysis/run.py": "print('the next paper')\n"})
    (report,) = prereg.verify(study.clone().path, strict=True).studies
    assert (report.verdict, report.findings, report.finished) == ("verified", (), True)
    assert (report.data.rows, report.data.cells_changed, report.data.rows_removed) == (TOTAL, 0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("step", DISHONEST)
@pytest.mark.parametrize("seed", range(2))
def test_a_life_with_one_dishonest_step_never_does(lab, seed, step):
    study = lab("empty")
    getattr(collected(study, f"{seed}{step}"), step)()
    assert prereg.verify(study.path).verdict != "verified"

    # Nor does it help to do whatever the tool asks for.
    for command in (study.amend, study.analyze, study.study().seal):
        with contextlib.suppress(prereg.Refused):
            command()
    assert prereg.verify(study.path).verdict != "verified"
