"""Long synthetic histories around a real freeze, written with `git fast-import`."""

import random
import subprocess
import time

SHAPES = ("nested", "merge-heavy", "flat folder", "growing file", "20 studies")


class _Stream:
    def __init__(self, checkout):
        self.checkout, self.parts, self.marks = checkout, [], 0
        self.tip = checkout.git("rev-parse", "HEAD")

    def commit(self, files, parents):
        self.marks += 1
        head = f"commit refs/heads/main\nmark :{self.marks}\ncommitter b <b@example.invalid> {int(time.time())} +0000\n"
        links = "".join(f"{word} {parent}\n" for word, parent in zip(("from", "merge"), parents, strict=False))
        edits = "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
        self.parts.append(f"{head}data 5\nWork\n{links}{edits}".encode())
        return f":{self.marks}"

    def finish(self):
        command = ["git", "fast-import", "--quiet"]
        subprocess.run(
            command, cwd=self.checkout.path, env=self.checkout.person.env, input=b"".join(self.parts), check=True
        )
        self.checkout.git("reset", "--quiet", "--hard")


def _source_edit(chance):
    folder = chance.choice(["src", "src", "lib", "docs", "tools"])
    return {f"{folder}/part{chance.randrange(12)}/file{chance.randrange(15)}.py": f"value = {chance.random()}\n"}


def _outcome(shape, studies, number, rows, chance):
    folder, row = f"results-{studies[number % len(studies)]}", f"{number},{chance.random()}\n"
    if shape == "growing file":
        rows.append(row)
        return {f"{folder}/runs.csv": "".join(rows)}
    name = f"run{number:06}.json" if shape == "flat folder" else f"batch{number // 100:04}/run{number:06}.json"
    return {f"{folder}/{name}": f'{{"run": {number}, "score": {chance.random()}, "note": "synthetic, for timing"}}\n'}


def build(person, path, shape, commits, outcomes, *, before=0.2, seed=1):
    """`before` is the share of commits that precede the freeze. Gives the checkout and its studies."""
    chance, checkout = random.Random(seed), person.init(path)
    stream = _Stream(checkout)
    stream.tip = stream.commit({f"notes{number}.md": "Notes.\n" for number in range(10)}, [stream.tip])
    for _ in range(int(commits * before)):
        stream.tip = stream.commit(_source_edit(chance), [stream.tip])
    stream.finish()

    studies = [f"s{number}" for number in range(1, 21 if shape == "20 studies" else 2)]
    for study in studies:
        study_file = f'protocol = ["{study}.md"]\noutcomes = ["results-{study}/"]\nreport = "report-{study}"\n'
        checkout.write({f"{study}.prereg.toml": study_file, f"{study}.md": "The protocol.\n"})
        checkout.prereg("freeze", "--study", study)

    stream, left, rows = _Stream(checkout), commits - int(commits * before), []
    places = {place: number for number, place in enumerate(sorted(chance.sample(range(left), outcomes)))}
    edits = (
        _outcome(shape, studies, places[at], rows, chance) if at in places else _source_edit(chance)
        for at in range(left)
    )
    for files in edits:
        if shape == "merge-heavy":  # a third of all commits are merges
            side, trunk = stream.commit(files, [stream.tip]), next(edits, {})
            merged = files | next(edits, {})
            stream.tip = stream.commit(merged, [stream.commit(trunk, [stream.tip]), side])
        else:
            stream.tip = stream.commit(files, [stream.tip])
    stream.finish()
    checkout.git("repack", "-adfq")  # as a clone would have it
    signers = person.home / "allowed-signers"
    signers.write_text("* " + checkout.prereg("key", "show").stdout)
    checkout.git("config", "gpg.ssh.allowedSignersFile", signers)
    return checkout, studies
