"""A study whose collection command does what its arguments say."""

import prereg

COLLECT = """\
import os, signal, sys, time
def write(path, mode, text):
    with open(path, mode) as file:
        file.write(text)
for order in sys.argv[1:]:
    verb, _, rest = order.partition(":")
    path, _, text = rest.partition(":")
    if verb == "row":
        header = "" if os.path.exists(path) else os.environ.get("HEADER", "id,score") + "\\n"
        write(path, "a", header + text + "\\n")
    elif verb == "file":
        write(path, "w", text.replace("|", "\\n"))
    elif verb == "say":
        print(os.environ.get(path))
    elif verb == "wait":
        print("waiting", flush=True)
        while not os.path.exists(path):
            time.sleep(0.02)
    elif verb == "exit":
        sys.exit(int(path))
    elif verb == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    elif verb == "import":
        __import__(path)
"""
PATHS = 'protocol = ["PROTOCOL.md", "collect.py"]\noutcomes = ["results/"]\n'
COLLECTION = '[collection]\ncommand = ["python3", "collect.py"]\nenv = ["HEADER"]\n'
ALL = "results/all.csv"


def frozen(repo, keys="", top=PATHS):
    repo.write({"s1.prereg.toml": top + COLLECTION + keys, "PROTOCOL.md": "Scores.\n", "collect.py": COLLECT})
    study = prereg.Study(path=repo.path)
    if "[blinding]" in keys:
        study.blind()
    study.freeze()
    return study


def run(repo, *orders):
    from prereg.api.running import run_command

    return run_command(orders, path=repo.path)


def audited(repo):
    """The report that a fresh clone gives."""
    clones = repo.path.with_name("clones")
    clones.mkdir(exist_ok=True)
    clone = repo.person.clone(repo, clones / str(len(list(clones.iterdir()))))
    (report,) = prereg.verify(clone.path).studies
    return report


def found(repo):
    return [f"{finding.code}: {finding.message}" for finding in audited(repo).findings]
