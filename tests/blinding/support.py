"""Blinded studies, the people around them, and a search for their secrets."""

import contextlib
import csv
import io
import json
import os
import pty
import re
import subprocess
import sys
from unittest import mock

import prereg
from prereg.studyfile.parse import parse_study
from tests.support.people import Checkout, Person
from tests.support.studies import BLINDING, RAW, STUDY_FILE, draft_files

CUSTODIANS = ("first", "second", "third")
PREREG = (sys.executable, "-P", "-m", "prereg")


def blinding_of(text):
    return parse_study("s1.prereg.toml", (STUDY_FILE + text).encode()).blinding


def rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def acting_as(person):
    return mock.patch.dict(os.environ, person.env, clear=True)


def api(checkout):
    return prereg.Study(path=checkout.path)


def drafted(checkout, blinding=BLINDING, files={}, top=""):  # noqa: B006
    checkout.commit(draft_files() | {"s1.prereg.toml": top + STUDY_FILE + blinding} | files)
    return api(checkout)


def frozen(checkout, blinding=BLINDING, files={}, top="", **options):  # noqa: B006
    study = drafted(checkout, blinding, files, top)
    if blinding:
        study.blind(**options)
    study.freeze()
    return study


def with_codes(checkout):
    """The usual table, collected by someone who knows only the codes."""
    first, second = api(checkout).codes()["condition"]
    return RAW.replace("control", first).replace("treatment", second)


def seal(checkout, note="Our reading.\n"):
    api(checkout).analyze()
    checkout.write({"report/reading.md": note})
    return api(checkout).seal()


def custody(keys, threshold, more=""):
    return BLINDING + f"custodians = {json.dumps(keys)}\nthreshold = {threshold}\n{more}"


class Custody:
    """A researcher and three custodians, each with a home folder of their own."""

    def __init__(self, folder):
        self.folder, self.envelopes = folder, folder / "envelopes"
        self.repo = Checkout(folder / "repo", Person(folder / "home"))
        self.people = [Person(folder / name, name) for name in CUSTODIANS]

    def keys(self):
        return [person.ssh_key()[1] for person in self.people]

    def release(self, number, *more, repo=None, out=None, **options):
        """Through the command line."""
        person, out = self.people[number], out or self.folder / f"{number}.release"
        words = ("--envelope", self.envelopes, "--identity", person.ssh_key()[0], "--out", out, "--yes", *more)
        return person.run(*PREREG, "release", (repo or self.repo).path, *words, **options)

    def released(self, *numbers, repo=None, name="release", **options):
        """The arguments for `unblind`."""
        words = []
        for number in numbers:
            person, out = self.people[number], self.folder / f"{number}.{name}"
            with acting_as(person):
                source = (repo or self.repo).path
                prereg.release(source, envelope=self.envelopes, identity=person.ssh_key()[0], out=out, **options)
            words += ["--release", out]
        return words


def at_terminal(person, words, answers, cwd=None):
    """Run a shell line on a terminal, and type each answer at its prompt. Gives the status and the screen."""
    ours, theirs = pty.openpty()
    attach = "import os, sys; os.login_tty(0); os.execvp('sh', ['sh', '-c', sys.argv[1]])"
    child = subprocess.Popen([sys.executable, "-S", "-c", attach, words], stdin=theirs, env=person.env, cwd=cwd)
    os.close(theirs)
    screen, seen, answers = b"", 0, list(answers)
    with contextlib.suppress(OSError), os.fdopen(ours, "r+b", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            screen += chunk
            if re.search(rb"(?i)(passphrase[^\n]*|once more|\[y/N\]): $", screen[seen:]):
                seen = len(screen)
                terminal.write((answers.pop(0) if answers else "").encode() + b"\n")
    return child.wait(), screen.decode()


def everything_visible(checkout, *folders):
    """Every git object, reachable or not, and every file under the checkout and the folders."""
    objects = checkout.run("git", "cat-file", "--batch-all-objects", "--batch").stdout
    files = [file for folder in (checkout.path, *folders) for file in folder.rglob("*") if file.is_file()]
    return "\n".join([objects, *(f"{file}\n{file.read_text(errors='replace')}" for file in files)])


def secrets_in(text, mapping_file):
    mapping = json.loads(mapping_file)
    pairs = [pair for column in mapping["table"].values() for stratum in column.values() for pair in stratum.items()]
    patterns = [mapping["salt"], "AGE-SECRET-KEY-1", "PRIVATE KEY-----\n", "academic (acid|agency|always|academic)"]
    patterns += [rf"{code}\W{{1,6}}{name}|{name}\W{{1,6}}{code}" for code, name in pairs]
    return [pattern for pattern in patterns if re.search(pattern, text)]
