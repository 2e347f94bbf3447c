"""The study's seed comes from a real round of the beacon."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.beacon import BeaconReport
from prereg.model.findings import Finding
from prereg.model.results import StudyReport
from prereg.rules.case import Case


def round_is_the_beacons(case: Case) -> Iterator[Finding]:
    yield from ()


def beacon_report(case: Case) -> BeaconReport | None:
    return None


def beacon_remarks(report: StudyReport) -> Iterator[str]:
    yield from ()
