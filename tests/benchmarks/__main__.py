"""python -m tests.benchmarks [--scale N] [GROUP ...]    prints a Markdown table for each group."""

import argparse
import tempfile
from pathlib import Path

from tests.benchmarks import cases
from tests.benchmarks.timing import measure, use_environment_of
from tests.support.people import Person

parser = argparse.ArgumentParser()
parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of: {', '.join(cases.GROUPS)}")
parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the large inputs")
options = parser.parse_args()
scratch = tempfile.gettempdir()
for group in options.groups or cases.GROUPS:
    print(
        f"\n## {group}\n\n| Work | Time | Peak memory | Peer | Ratio | Target |\n|---|---|---|---|---|---|", flush=True
    )
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        person = Person(Path(folder, "home"))
        use_environment_of(person)
        tempfile.tempdir = person.env["TMPDIR"]
        for case in cases.GROUPS[group](person, Path(folder), options.scale):
            print(measure(case), flush=True)
