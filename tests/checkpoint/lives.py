"""A study to which random things happen, most of them ordinary."""

import contextlib
import random
import time

import prereg
from prereg.checkout import checkpoint
from prereg.model.errors import PreregError
from tests.support import runs

HEAD = 'protocol = ["PROTOCOL.md", "collect.py"]\noutcomes = ["results/"]\nbyproducts = ["summary.json"]\n'
HEAD += 'environment = ["uv.lock", "setup.cfg"]\n'
BLINDING = '[blinding]\ncolumn = "arm"\nconditions = ["placebo", "aspirin"]\nleak_exclude = ["results/*.bin"]\n'
KINDS = {
    "plain": HEAD,
    "pilot": HEAD,
    "blinded": HEAD + BLINDING,
    "external": HEAD + 'external = ["big/"]\n',
    "script": HEAD + '[analysis]\ncommand = ["sh", "-c", "cat results/*.csv > $PREREG_OUT/all"]\n',
    "runs": HEAD + runs.COLLECTION,
    "allocated": HEAD + '[allocation]\nunit = "id"\ncolumn = "arm"\nconditions = ["a", "b"]\nblocks = [2]\n',
}
OLD_TEXT = "These lines were written long before the freeze, and are too many to recur by chance.\n"
PILOT = "id,score\n" + "".join(f"p{row},{row * 7919 % 1009}.{row}137\n" for row in range(30))
DAY = 24 * 60 * 60


class Life:
    def __init__(self, repo, kind, seed):
        self.repo, self.kind, self.chance, self.count = repo, kind, random.Random(seed), 0
        repo.commit({".gitignore": "big/\n", "old.md": OLD_TEXT, "settings.json": '{"colour": "red"}\n'})
        if kind == "pilot":
            repo.commit({"pilot.csv": PILOT})
        repo.write({"s1.prereg.toml": KINDS[kind], "PROTOCOL.md": "Scores.\n", "collect.py": runs.COLLECT})
        self.study = prereg.Study(path=repo.path)
        if kind == "blinded":
            self.study.blind()
        self.study.freeze()
        self.collect()

    def number(self):
        self.count += 1
        return self.count

    def outcomes(self):
        return sorted(f"results/{file.name}" for file in self.repo.path.glob("results/*.csv"))

    def try_git(self, *args):
        if self.repo.run("git", *args, code=None).returncode:
            self.repo.run("git", args[0], "--abort", code=None)

    # Ordinary work

    def collect(self):
        number = self.number()
        with contextlib.suppress(PreregError):
            if self.kind == "runs":
                runs.run(self.repo, f"row:{self.chance.choice([runs.ALL, f'results/{number}.csv'])}:{number},1")
                return
            if self.kind == "external":
                file = self.repo.path / self.chance.choice(["big/all.csv", f"big/{number}.csv"])
                text = file.read_text() if file.exists() and self.chance.random() < 0.8 else "id,score\n"
                self.repo.write({file: f"{text}e{number},1\n"})
                self.study.record()
                return
            if self.kind == "allocated":
                self.study.allocate(f"u{number}")
            if self.kind == "blinded":
                raw = self.repo.path.with_name("raw.csv")
                raw.write_text(
                    f"id,arm,score\nu{number},placebo,1\n" + self.chance.choice(["", f"v{number},aspirin,2\n"])
                )
                self.study.mask(raw, out=self.repo.path / f"results/m{number}.csv")
                self.repo.git("add", "results")
                self.repo.commit({})
                return
        self.add_outcome()

    def add_outcome(self, **options):
        self.repo.commit({f"results/{self.number()}.csv": f"id,score\nn{self.count},1\n"}, **options)

    def append(self):
        file = self.repo.path / runs.ALL
        self.repo.commit({runs.ALL: (file.read_text() if file.exists() else "id,score\n") + f"a{self.number()},2\n"})

    def edit_code(self):
        self.repo.commit({f"src/{self.number() % 3}.py": f"value = {self.count}\n"})

    def write_byproduct(self):
        self.repo.commit({"summary.json": f'{{"count": {self.number()}}}\n'})

    def push(self):
        self.try_git("update-ref", "refs/remotes/origin/main", self.chance.choice(["HEAD", "HEAD^"]))

    # What git can do to a history

    def reset(self):
        self.try_git("reset", "--hard", "HEAD^")

    def amend_commit(self):
        self.try_git("commit", "--amend", "--allow-empty", "--no-verify", "-m", f"Again {self.number()}")

    def on_branch(self):
        start = self.chance.choice(["HEAD", "HEAD", "HEAD^", "s1-preregistered^"])
        self.repo.git("switch", "--force-create", "side", start)
        self.chance.choice([self.add_outcome, self.append, self.edit_code, self.leak_table])()
        self.repo.git("switch", "main")

    def fetch(self):
        self.on_branch()
        self.repo.git("update-ref", "refs/remotes/origin/theirs", "side")
        self.repo.git("branch", "-D", "side")

    def merge(self):
        self.on_branch()
        self.try_git("merge", "--no-verify", self.chance.choice(["--ff", "--no-ff"]), "side")

    def rebase(self):
        self.on_branch()
        self.edit_code()
        self.try_git("rebase", "--no-verify", "side")

    def squash(self):
        self.repo.git("branch", "--force", "original")
        self.try_git("reset", "--soft", self.chance.choice(["HEAD^^", "s1-preregistered^"]))
        self.repo.commit({})

    def make_shallow(self):
        (self.repo.path / ".git/shallow").write_text(self.repo.git("rev-parse", "HEAD") + "\n")

    def move_tag(self):
        self.repo.git("tag", "--force", "s1-preregistered", "HEAD")

    def delete_tag(self):
        self.repo.git("update-ref", "-d", "refs/tags/s1-preregistered")

    # What the rules object to, or remark on

    def correct(self):
        self.repo.commit({runs.ALL: f"id,score\nc{self.number()},3\n"})

    def remove(self):
        self.repo.commit(dict.fromkeys(self.outcomes()[:1]))

    def rename(self):
        for path in self.outcomes()[:1]:
            self.repo.commit({path: None, f"results/moved{self.number()}.csv": self.repo.read(path)})

    def backdate(self):
        self.add_outcome(env={"GIT_AUTHOR_DATE": f"{int(time.time()) - self.chance.choice([60, 3 * DAY])} +0000"})

    def copy_old_file(self):
        self.repo.commit({f"results/{self.number()}.txt": OLD_TEXT})

    def copy_pilot_rows(self):
        self.repo.commit({f"results/{self.number()}.csv": PILOT + "new,1\n"})

    def edit_protocol(self):
        self.repo.commit({"PROTOCOL.md": f"Other scores, {self.number()}.\n"})

    def edit_protocol_on_disk(self):
        self.repo.write({"PROTOCOL.md": "Not committed.\n"})

    def edit_environment(self):
        self.repo.commit({self.chance.choice(["uv.lock", "setup.cfg"]): f"# {self.number()}\n"})

    def link(self):
        (self.repo.path / "results").mkdir(exist_ok=True)
        (self.repo.path / f"results/link{self.number()}").symlink_to("../old.md")
        self.repo.git("add", "results")
        self.repo.commit({})

    def spoil_ledger(self):
        names = ["collection/ab/abababababab.start.toml", "assignments/x.toml", "uses/x.toml", "002-amendment.toml"]
        self.repo.commit({f".prereg/s1/{self.chance.choice(names)}": f"junk {self.number()}\n"})

    def leak_table(self):
        rows = "".join(f"u{row},{['placebo', 'aspirin'][row % 2]},1\n" for row in range(40))
        self.repo.commit({self.chance.choice(["raw.csv", "results/raw.csv"]): "id,arm,score\n" + rows})

    def leak_otherwise(self):
        name, text, message = self.chance.choice(
            [
                ("results/placebo.csv", "id,score\nx,1\n", "Work"),
                ("results/note.txt", "She took an aspirin at home.\n", "Work"),
                ("results/scan.bin", "\0\1\2", "Work"),
                (f"results/{self.number()}.csv", "id,score\ny,1\n", "Add the placebo group"),
            ]
        )
        self.repo.commit({name: text}, message)

    def look(self):
        with contextlib.suppress(PreregError):
            self.study.analyze()

    def amend_study(self):
        with contextlib.suppress(PreregError):
            text = self.repo.read("s1.prereg.toml")
            self.repo.write(
                {"s1.prereg.toml": text.replace('"results/"', f'"results/", "!results/{self.count + 2}.csv"')}
            )
            self.study.amend("A reason.")
        self.repo.git("reset", "--hard")

    def freeze_second_study(self):
        self.repo.write(
            {"s2.prereg.toml": 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/*[05].csv"]\nreport = "r2"\n'}
        )
        with contextlib.suppress(PreregError):
            prereg.Study("s2", self.repo.path).freeze()
        self.repo.git("clean", "-fq")

    # What can happen to the checkpoint

    def corrupt_checkpoint(self):
        for file in sorted(self.repo.path.glob(".git/prereg/checkpoint/s1/*")):
            data = bytearray(file.read_bytes())
            if data and self.chance.random() < 0.5:
                position = self.chance.randrange(len(data))
                data[position] ^= 1 << self.chance.randrange(8)
                file.write_bytes(self.chance.choice([data, data[:position]]))

    def upgrade(self):
        checkpoint._installation().append(self.number())

    ORDINARY = (collect, collect, add_outcome, append, edit_code, write_byproduct, push)
    UNUSUAL = (
        *(reset, amend_commit, on_branch, fetch, merge, rebase, squash, make_shallow, move_tag, delete_tag),
        *(correct, remove, rename, backdate, copy_old_file, copy_pilot_rows, edit_protocol, edit_protocol_on_disk),
        *(edit_environment, link, spoil_ledger, leak_table, leak_otherwise, look, amend_study, freeze_second_study),
        *(corrupt_checkpoint, upgrade),
    )

    def saved(self):
        return self.repo.git("for-each-ref", "--format=update %(refname) %(objectname)")

    def restore(self, saved):
        """Puts every ref back, and leaves the checkpoint as it is."""
        (self.repo.path / ".git/shallow").unlink(missing_ok=True)
        names = self.repo.git("for-each-ref", "--format=%(refname)").split()
        deletions = [f"delete {name}" for name in names if f" {name} " not in saved]
        self.repo.git("update-ref", "--stdin", stdin="\n".join([*deletions, saved, ""]))
        self.repo.git("reset", "--hard")
