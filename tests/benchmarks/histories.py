"""Long synthetic histories around a real freeze, written with `git fast-import`."""

import json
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
    _prepare_for_a_reader(checkout)
    return checkout, studies


def build_growing(person, path, name, commits):
    """Each commit adds a row of 250 bytes to one JSON Lines file, or to one JSON list."""
    checkout = person.init(path)
    checkout.write({"s1.prereg.toml": 'protocol = ["s1.md"]\noutcomes = ["results/"]\n', "s1.md": "The protocol.\n"})
    checkout.prereg("freeze")
    rows = []
    for first in range(0, commits, 100):  # A stream is held in memory.
        stream = _Stream(checkout)
        for number in range(first, min(first + 100, commits)):
            rows.append(json.dumps({"id": f"r{number}", "score": number * 37 % 100, "text": "lorem ipsum " * 17}))
            text = "\n".join(rows) + "\n" if name.endswith(".jsonl") else "[\n" + ",\n".join(rows) + "\n]\n"
            stream.tip = stream.commit({f"results/{name}": text}, [stream.tip])
        stream.finish()
    _prepare_for_a_reader(checkout, recompute_deltas=False)
    return checkout


def _prepare_for_a_reader(checkout, recompute_deltas=True):
    checkout.git("repack", "-adfq" if recompute_deltas else "-adq")  # as a clone would have it
    signers = checkout.person.home / "allowed-signers"
    signers.write_text("* " + checkout.prereg("key", "show").stdout)
    checkout.git("config", "gpg.ssh.allowedSignersFile", signers)
