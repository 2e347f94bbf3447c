"""What is timed, on synthetic inputs. Each group takes a person, a scratch folder and a scale."""

import os
import random
import shutil
import sys
from functools import partial
from itertools import count

import prereg
from tests.benchmarks import histories
from tests.benchmarks.allocating import allocating
from tests.benchmarks.analysing import analysis, large_analysis
from tests.benchmarks.cold import growing_file, processes
from tests.benchmarks.everyday import everyday
from tests.benchmarks.finding import finding
from tests.benchmarks.masking import masking
from tests.benchmarks.models import models
from tests.benchmarks.publishing import publishing
from tests.benchmarks.runs import running
from tests.benchmarks.timing import PREREG, Case, process
from tests.support.people import ROOT, SHARED
from tests.support.studies import RAW, STAGES, advance

FRAMEWORK = "repos:\n- repo: local\n  hooks:\n  - {id: trivial, name: trivial, entry: 'true', language: system}\n"
KEYED_STUDY = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\nkey = ["id"]\n'


def history(person, folder, scale):
    """The last shape is not one that the reader was tuned on."""
    shapes = [(shape, 0.2) for shape in (histories.SHAPES if scale <= 1 else histories.SHAPES[:2])] + [
        ("flat folder", 0.8)
    ]
    for shape, before in shapes:
        commits, outcomes = int(50_000 * scale), int(5_000 * (scale if shape != "flat folder" else min(scale, 1)))
        repo, studies = histories.build(person, folder / "repo", shape, commits, outcomes, before=before)
        script = 'for s in "$@"; do bash "$0" $s-preregistered results-$s $s.md; done; true'
        stock = process(repo, "sh", "-c", script, SHARED / "stock-git-audit", *studies) if SHARED.is_dir() else None
        name = f"{commits:,} commits, {shape}" + (", late freeze" if before > 0.5 else "")
        beside = {"peer_name": "stock git", "peer": stock, "target": 1.0, "repeats": 3}
        yield Case(f"`verify`, {name}", process(repo, PREREG, "verify"), **beside)
        if len(studies) == 1:
            yield Case(
                f"`audit`, {name}",
                process(repo, PREREG, "audit", "--protocol", "s1.md", "--outcomes", "results-s1"),
                **beside,
            )
        if shape == "nested":
            yield Case(f"`prereg.verify()`, {name}", partial(prereg.verify, repo.path), **beside)
            for command in (["gate"], ["status"], ["log"], ["verify", "--html", folder / "page.html"]):
                yield Case(f"`{' '.join(map(str, command[:2]))}`, {name}", process(repo, PREREG, *command), repeats=3)
        shutil.rmtree(repo.path)


def exports(person, folder, scale):
    """One table that is exported again each week. The peer only reads each version once."""
    size, weeks = int(50_000 * scale), 10
    read_each = (
        "import io, subprocess, pandas\n"
        f"for week in range({weeks}):\n"
        "    pandas.read_csv(io.BytesIO(subprocess.check_output(['git', 'show', f'HEAD~{week}:results/data.csv'])))"
    )
    for shape in ("only grew", "was shuffled"):
        repo = person.init(folder / shape)
        repo.write({"s.prereg.toml": KEYED_STUDY, "PROTOCOL.md": "A survey.\n"})
        repo.prereg("freeze")
        chance, lines = random.Random(1), []
        for _ in range(weeks):
            for _ in range(size // weeks):
                lines.append(f"p{len(lines)},{chance.choice('abc')},{chance.randint(18, 80)},{chance.random():.4f}\n")
            if shape == "was shuffled":
                chance.shuffle(lines)
            repo.commit({"results/data.csv": "id,site,age,score\n" + "".join(lines)})
        name = f"`verify`, {weeks} versions of a table that {shape}, up to {size:,} rows"
        peer = process(repo, sys.executable, "-c", read_each)
        yield Case(name, process(repo, PREREG, "verify"), "pandas reads each", peer, repeats=3)


def small_study(person, folder, _):
    """Each step runs on a fresh copy of the study as the step before left it."""
    repo, saved = person.init(folder / "repo"), folder / "saved"
    advance(repo, "draft", blinded=True)
    (folder / "raw.csv").write_text(RAW)

    def restore():
        shutil.rmtree(repo.path)
        shutil.copytree(saved, repo.path, symlinks=True)

    def study():
        return prereg.Study(path=repo.path)

    masking = folder / "raw.csv", repo.path / "results/data.csv"
    for command, call in [
        (["blind"], lambda: study().blind()),
        (["freeze"], lambda: study().freeze()),
        (["amend", "-m", "A reason"], lambda: study().amend("A reason")),
        (["mask", masking[0], "--out", masking[1]], lambda: study().mask(*masking)),
        (["leakcheck"], lambda: study().leakcheck()),
        (["analyze"], lambda: study().analyze()),
        (["seal"], lambda: study().seal()),
        (["unblind", "--yes"], lambda: study().unblind()),
    ]:
        repo.git("add", ".")
        repo.commit({})
        shutil.rmtree(saved, ignore_errors=True)
        shutil.copytree(repo.path, saved, symlinks=True)
        yield Case(f"`{command[0]}`", process(repo, PREREG, *command), before=restore)
        yield Case(f"`Study.{command[0]}()`", call, before=restore)
    for command in (["log"], ["diff"], ["verify", "--html", folder / "page.html"], ["export", "--out", folder / "out"]):
        clear = partial(shutil.rmtree, folder / "out", ignore_errors=True)
        yield Case(f"`{' '.join(command[:2]).removesuffix(' --out')}`", process(repo, PREREG, *command), before=clear)
    yield Case("`prereg.require()`", partial(prereg.require, path=repo.path))
    yield Case("`prereg.verify()`", partial(prereg.verify, repo.path))
    yield Case("`demo`", process(repo, PREREG, "demo"), repeats=1)


def start_up(person, folder, _):
    repo = person.init(folder / "repo")
    for stage in STAGES:
        advance(repo, stage, blinded=True)
    imports = process(repo, sys.executable, "-c", "import click, pygit2")
    for command in ("verify", "gate", "status"):
        yield Case(
            f"`{command}`, a finished study",
            process(repo, PREREG, command),
            "import click, pygit2",
            imports,
            1.5,
            repeats=31,
        )
    kept = ROOT / "tests/fixtures/format-1/self-held"
    witnessed = person.clone(kept / "study.bundle", folder / "witnessed")
    ours = process(witnessed, PREREG, "verify", "--tsa-root", kept / "authority.pem")
    yield Case("`verify`, with five timestamps", ours, "import click, pygit2", imports, 1.5, repeats=31)
    click = process(repo, sys.executable, "-c", "import click")
    yield Case("`--help`", process(repo, PREREG, "--help"), "import click", click, 1.3, repeats=31)


def commits(person, folder, scale):
    for length in (100, int(50_000 * scale)):
        ours, _ = histories.build(person, folder / f"ours{length}", "nested", length, length // 10)
        theirs = person.clone(ours, folder / f"theirs{length}")
        ours.prereg("hooks", "install")
        theirs.commit({".pre-commit-config.yaml": FRAMEWORK})
        theirs.run(sys.executable, "-m", "pre_commit", "install")
        numbers = count()
        for kind, path, target in (
            ("an ordinary file", "src/new{}.py", 0.2),
            ("an outcome", "results-s1/new{}.csv", 1),
        ):

            def stage(path=path, repos=(ours, theirs), numbers=numbers):
                for repo in repos:
                    repo.stage({path.format(next(numbers)): "a,b\n1,2\n"})

            mine, peer = (process(repo, "git", "commit", "-m", "Work") for repo in (ours, theirs))
            yield Case(f"`git commit`, {kind}, {length:,} commits", mine, "pre-commit", peer, target, stage, 15)


def hashing(person, folder, scale):
    for files in (500, 20_000):
        repo, size = person.init(folder / "repo"), int(2e9 * scale / files)
        study = 'protocol = ["README.md"]\noutcomes = ["data/"]\nexternal = ["data/"]\n'
        repo.commit({"s1.prereg.toml": study, ".gitignore": "data/\n", "report/report.md": "A report.\n"})
        repo.prereg("freeze")
        noise = os.urandom(size)
        for number in range(files):
            repo.write({f"data/{number // 100}/{number}.bin": b"%d" % number + noise})
        peer = "openssl dgst", process(repo, "sh", "-c", "find data -type f | xargs openssl dgst -sha256"), 1 / 1.5
        for command in ("record", "seal"):
            start = repo.git("rev-parse", "HEAD")

            def undo(repo=repo, start=start):
                repo.git("reset", "--quiet", "--hard", start)
                repo.git("tag", "--delete", "s1-sealed", code=None)

            yield Case(
                f"`{command}`, {2 * scale:g} GB in {files:,} files", process(repo, PREREG, command), *peer, undo, 3
            )
        shutil.rmtree(repo.path)


def statistics(*_):
    from tests.benchmarks import stats

    return (Case(*case) for case in stats.cases())


GROUPS = {
    group.__name__: group
    for group in (
        start_up,
        commits,
        history,
        finding,
        growing_file,
        processes,
        exports,
        analysis,
        large_analysis,
        masking,
        everyday,
        allocating,
        running,
        publishing,
        models,
        hashing,
        statistics,
        small_study,
    )
}
