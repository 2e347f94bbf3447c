"""A history starts from a stage, alters one thing, and states all that an auditor must then find."""

import re
from collections.abc import Callable
from typing import NamedTuple

import prereg
from tests.scenarios.builder import Lab

HISTORIES = {}


class Audit:
    """What a history returns if it is not to be audited from a plain fresh clone."""

    def __init__(self, copy=None, mend_in=None, **options):
        self.copy, self.mend_in, self.options = copy, mend_in or copy, options

    def run(self, lab, clone="audited"):
        return prereg.verify((self.copy or lab.clone("--no-checkout", name=clone)).path, **self.options)


class History(NamedTuple):
    alter: Callable
    stage: str
    verdict: str
    findings: tuple  # "code path", or "code" where the finding has no path
    timings: list | None = None
    note: str = ""
    mended: str = ""  # the verdict once the commands in the hints have run
    by: str = ""  # where a hint has several commands, part of the one to run
    needs: tuple = ()
    weights: list | None = None
    data: tuple | None = None  # cells changed, rows removed, rows seen before the freeze

    @property
    def is_faulty(self):
        return bool(self.findings) or self.verdict != "verified"


def history(stage, verdict, *findings, **expected):
    def register(alter):
        assert alter.__name__ not in HISTORIES
        HISTORIES[alter.__name__] = History(alter, stage, verdict, findings, **expected)

    return register


def findings_of(result):
    return [*result.findings, *(one for study in result.studies for one in study.findings)]


def summary(result):
    return result.verdict, sorted({f"{one.code} {one.path}".strip() for one in findings_of(result)})


def commands_in(hint):
    return re.findall(r"`((?:git|prereg) [^`]+)`", hint)


def follow_hints(checkout, result, by=""):
    """Runs the hints' own words in a shell."""
    hints = dict.fromkeys(one.hint for one in findings_of(result))
    chosen = {next(one for one in commands_in(hint) if by in one): hint for hint in hints}
    for command, hint in chosen.items():
        checkout.run("sh", "-c", command)
        if f"{command}`, then commit" in hint:
            checkout.commit({}, "Restore")


def play(case, lab: Lab):
    audit = case.alter(lab) or Audit()
    result = audit.run(lab)
    assert summary(result) == (case.verdict, sorted(case.findings)), f"found {summary(result)}"
    assert all(one.hint and one.message for one in findings_of(result))
    if case.timings is not None:
        timings = [one.timing for one in result.studies[0].amendments]
        assert timings == case.timings, timings
    if case.weights is not None:
        assert [one.weight for one in result.studies[0].amendments] == case.weights, result.studies[0].amendments
    if case.data is not None:
        data = result.studies[0].data
        assert (data.cells_changed, data.rows_removed, data.seen_before_freeze) == case.data, data
    notes = [note for study in result.studies for note in study.notes if not note.startswith("reproduced ")]
    assert any(case.note in note for note in notes) if case.note else not notes or case.is_faulty, notes
    if case.mended:
        follow_hints(audit.mend_in or lab, result, case.by)
        after = summary(audit.run(lab, "mended"))
        assert after == (case.mended, []), f"after the remedy, {after}"
