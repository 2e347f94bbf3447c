"""`audit` with no paths, on a long history with hundreds of studies."""

import shutil

from tests.benchmarks.timing import PREREG, Case, process

LAYOUTS = {
    "a folder each": ("studies/s{0}/PREREGISTRATION.md", "studies/s{0}/results/run{1}.csv"),
    "one folder for all": ("prereg/prereg_exp{0}.md", "results/exp{0}/run{1}.csv"),
}


def finding(person, folder, scale):
    """The peer lists the files of every commit once, which is the least that a search must read."""
    commits, studies = int(20_000 * scale), max(int(300 * scale), 1)
    for name, layout in LAYOUTS.items():
        repo = person.init(folder / "repo")
        repo.git("fast-import", "--quiet", "--force", stdin="".join(stream(layout, commits, studies)))
        yield Case(
            f"`audit`, {studies} studies, {name}, {commits:,} commits",
            process(repo, PREREG, "audit", "--rev", "long"),
            peer_name="`git log --raw`",
            peer=process(repo, "git", "log", "--raw", "long"),
            target=15.0,
            repeats=3,
        )
        shutil.rmtree(repo.path)


def stream(layout, commits, studies):
    """Each study gets a protocol and then ten outcomes. The other commits change code."""
    protocol, outcome = layout
    for number in range(commits):
        study, step = divmod(number, commits // studies)
        path, text = f"src/part{number % 20}/file{number % 200}.py", f"{number}\n"
        if study < studies and step == 0:
            path, text = protocol.format(study), f"Plan {study}. Outcomes go to results/.\n"
        elif study < studies and step <= 10:
            path = outcome.format(study, step)
        yield f"commit refs/heads/long\ncommitter A <a@example.invalid> {1_700_000_000 + number} +0000\ndata 0\n"
        yield f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"
