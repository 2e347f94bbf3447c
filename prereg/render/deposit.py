"""The deviations table and the methods paragraph of a deposit."""

from __future__ import annotations

import csv
import io
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prereg.git.diffs import compare
from prereg.model.changes import FileChange
from prereg.model.results import EventReport
from prereg.model.review import Dossier
from prereg.render.change_text import KINDS, amount
from prereg.render.terminal import plain
from prereg.render.text import count, utc, verdict_sentence

_BYTE_ORDER_MARK = "\ufeff"
# Some spreadsheets split cells at semicolons, so a formula can also start after one.
_BEFORE_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")


class Amendment(NamedTuple):
    """An amendment, and what it changed in the protocol."""

    event: EventReport
    changes: tuple[FileChange, ...] | None  # None if its manifest or the one before is unreadable


class Deviation(NamedTuple):
    """One row of the deviations table. Its fields are the table's columns."""

    study: str
    declared: str
    tag: str = ""
    timing: str = ""
    time: str = ""
    time_source: str = ""
    reason: str = ""
    files: str = ""
    findings: str = ""
    fingerprint: str = ""


def amendments(dossier: Dossier) -> Iterator[Amendment]:
    """Yield each amendment, compared with the amendment or the freeze before it."""
    before = None
    for event in dossier.report.events:
        after = dossier.protocols.get(event.tag)
        is_amendment = bool(event.timing)
        if is_amendment:
            changes = compare(before, after) if before and after else None
            yield Amendment(event, changes)
        if is_amendment or event.event == "freeze":
            before = after


def check_command(dossier: Dossier, source: str) -> str:
    """Return the shell command that gives this verdict again."""
    return shlex.join(["prereg", "verify", source, *dossier.options])


def deviations(dossiers: Sequence[Dossier]) -> str:
    """Return a CSV table with a row for each amendment, and then one for each open finding."""
    table = io.StringIO()
    table.write(_BYTE_ORDER_MARK)  # Without it, Excel does not read the file as UTF-8.
    writer = csv.writer(table, quoting=csv.QUOTE_ALL)
    writer.writerow(Deviation._fields)
    for dossier in dossiers:
        for deviation in _deviations_of(dossier):
            writer.writerow(map(_inert, deviation))
    return table.getvalue()


def _deviations_of(dossier: Dossier) -> Iterator[Deviation]:
    study = dossier.report.id
    for event, changes in amendments(dossier):
        findings = [f"{declared.code}: {declared.message}" for declared in event.declares]
        yield Deviation(
            study=study,
            declared="yes",
            tag=event.tag,
            timing=event.timing,
            time=event.time,
            time_source=event.time_source,
            reason=event.reason,
            files="; ".join(map(_change_summary, changes or ())),
            findings="; ".join(findings),
            fingerprint=event.fingerprint,
        )
    for finding in dossier.report.findings:
        yield Deviation(
            study=study,
            declared="no",
            files=finding.path,
            findings=f"{finding.code}: {finding.message}",
        )


def _change_summary(change: FileChange) -> str:
    """Return a phrase such as "PROTOCOL.md (rewrite +1 -1)"."""
    description = f"{KINDS[change.kind]} {amount(change)}".rstrip()
    return f"{change.path} ({description})"


def _inert(text: str) -> str:
    """Return the text with an apostrophe wherever a spreadsheet could start a formula."""
    return _BEFORE_FORMULA.sub(r"\1'", _one_line(text))


def _one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def methods(dossier: Dossier, bundle: str) -> str:
    """Return a paragraph on the study's registration, for the methods section of a paper."""
    paragraph = " ".join(_methods_sentences(dossier, bundle))
    return _one_line(paragraph) + "\n"


def _methods_sentences(dossier: Dossier, bundle: str) -> Iterator[str]:
    report = dossier.report
    first = report.events[0]
    last = report.events[-1]

    source = f"witnessed by {first.witnessed_by}" if first.witnessed_by else "an author-stated time"
    yield (
        f"Study {report.id} was registered with prereg on {utc(first.time)} ({source}), "
        f"under the fingerprint {first.fingerprint}."
    )
    if report.follows:
        yield f"It follows study {report.follows}."

    yield f"The verdict of prereg on its history is '{report.verdict}'."
    yield verdict_sentence(report)
    for number, amendment in enumerate(report.amendments, start=1):
        timing = amendment.timing.replace("-", " ")
        reason = amendment.reason.rstrip(".")
        yield f'Amendment {number} ({timing}): "{reason}".'
    if report.findings:
        codes = sorted({finding.code for finding in report.findings})
        yield f"Open findings: {', '.join(codes)}."

    runs = count(report.analysis_runs, "run")
    if report.blinding:
        dummy_runs = dossier.runs.get("dummy", 0)
        yield f"The ledger records {runs} of the analysis, {dummy_runs} of them on dummy labels."
        yield f"Conditions were recorded as codes ({report.blinding.summary})."
    else:
        yield f"The ledger records {runs} of the analysis."

    yield (
        f"The study is {report.stage}; its latest record, {last.tag}, "
        f"has the fingerprint {last.fingerprint}."
    )
    yield "The record cannot show that nobody saw data outside the repository."
    yield f"To check it, run: {check_command(dossier, bundle)}"
