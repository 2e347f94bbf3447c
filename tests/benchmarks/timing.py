"""Times work beside its peer: in turns, in one run, taking the median of each."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

PREREG = str(Path(sys.executable).with_name("prereg"))


class Case(NamedTuple):
    name: str
    ours: Callable
    peer_name: str = ""
    peer: Callable | None = None
    target: float | None = None  # the highest allowed ratio of our time to the peer's
    before: Callable = lambda: None  # not timed
    repeats: int = 5


class Count(NamedTuple):
    """Something that is counted, not timed."""

    name: str
    ours: int
    unit: str
    peer_name: str
    peer: int
    target: float


class Megabytes(float):
    pass


def process(checkout, *command, stdin=None):
    """A function that runs the command and gives its peak memory."""
    # Started from a small process, since a child's peak is never less than its parent's size at the fork.
    meter = checkout.person.home / "peak"
    words = ["/usr/bin/time", "-f", "%M", "-o", meter, *command]

    def run():
        done = subprocess.run(
            words, cwd=checkout.path, env=checkout.person.env, input=stdin or b"", capture_output=True
        )
        assert done.returncode == 0, (command, done.stdout[-2000:], done.stderr[-2000:])
        return Megabytes(int(meter.read_text()) / 1024)

    return run


def measure(case):
    if isinstance(case, Count):
        against = _against(case, case.ours / case.peer, case.peer)
        return "| " + " | ".join([case.name, f"{case.ours} {case.unit}", "", *against]) + " |"
    seconds, peak = {work: [] for work in (case.ours, case.peer) if work}, 0
    for _ in range(case.repeats):
        case.before()
        for work, times in seconds.items():
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
            peak = max(peak, result) if work is case.ours and isinstance(result, Megabytes) else peak
    ours, *peer = map(statistics.median, seconds.values())
    cells = [case.name, _shown(ours), f"{peak:.0f} MB" if peak else "", "", "", ""]
    if peer:
        cells[3:] = _against(case, ours / peer[0], _shown(peer[0]))
    return "| " + " | ".join(cells) + " |"


def _against(case, ratio, peer_figure):
    goal = "" if case.target is None else f"{case.target:.2g}" + ("" if ratio <= case.target else " **missed**")
    return f"{case.peer_name}, {peer_figure}", f"{ratio:.3g}" if ratio > 1 else f"{ratio:.2g}", goal


def _shown(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def use_environment_of(person):
    os.environ.clear()
    os.environ.update(person.env)
