"""Counts the processes that the commands of a small blinded study start, their own included."""

import sys

from tests.support.studies import BLINDING, PROTOCOL, RAW

STUDY_FILE = f"""\
protocol = ["PROTOCOL.md"]
outcomes = ["results/"]
{BLINDING}
[plan.columns]
id = "text"
score = {{ min = 0, max = 200 }}

[plan.design]
unique = "id"
total = 200

[plan.hypotheses.H1]
statement = "The treatment raises the score."
outcome = "score"
contrast.condition = {{ treatment = 1, control = -1 }}
test = "t"
"""
_COUNT_THEN_PRINT = """
import atexit, sys
started = []
sys.addaudithook(lambda event, args: event == "subprocess.Popen" and started.append(args[1]))
atexit.register(lambda: print(len(started) + 1))
from prereg.cli import main
main()
"""


def processes_of(repo, *args):
    return int(repo.run(sys.executable, "-P", "-c", _COUNT_THEN_PRINT, *args).stdout.splitlines()[-1])


def processes_in_a_life(repo, count=processes_of):
    """Takes a study from its draft to its unblinding. Gives the count of each command."""
    repo.commit({"s1.prereg.toml": STUDY_FILE, "PROTOCOL.md": PROTOCOL})
    repo.prereg("key", "show")  # This makes the key.
    repo.prereg("blind")
    counts = {"freeze": count(repo, "freeze")}
    repo.commit({"results/data.csv": repo.prereg("mask", "-", "--out", "-", stdin=RAW).stdout})
    counts["analyze"] = count(repo, "analyze")
    counts["seal"] = count(repo, "seal")
    counts["unblind"] = count(repo, "unblind", "--yes")
    counts["verify"] = count(repo, "verify")
    return counts
