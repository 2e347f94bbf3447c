"""The deviations table and the methods paragraph of a deposit."""

from __future__ import annotations

import csv
import io
import re
import shlex
from collections.abc import Iterator, Sequence

from prereg.git.diffs import compare
from prereg.model.changes import FileChange
from prereg.model.results import EventReport
from prereg.model.review import Dossier
from prereg.render.auditing import KINDS, amount
from prereg.render.terminal import plain
from prereg.render.text import count, utc, verdict_sentence

_COLUMNS = (
    "study",
    "declared",
    "tag",
    "timing",
    "time",
    "time_source",
    "reason",
    "files",
    "findings",
    "fingerprint",
)


def amendments(dossier: Dossier) -> Iterator[tuple[EventReport, tuple[FileChange, ...] | None]]:
    """Each amendment with what it changed, which is None if its manifest or the one before cannot be read."""
    before = None
    for event in dossier.report.events:
        after = dossier.protocols.get(event.tag)
        if event.timing:
            yield event, compare(before, after) if before and after else None
        if event.timing or event.event == "freeze":
            before = after


def check_command(dossier: Dossier, source: str) -> str:
    return shlex.join(["prereg", "verify", source, *dossier.options])


def deviations(dossiers: Sequence[Dossier]) -> str:
    """One row for each amendment, then one for each open finding. It starts with the mark that Excel needs."""
    rows: list[Sequence[str]] = [_COLUMNS]
    for dossier in dossiers:
        study = dossier.report.id
        for event, changes in amendments(dossier):
            files = "; ".join(
                f"{one.path} ({KINDS[one.kind]} {amount(one)}".rstrip() + ")"
                for one in changes or ()
            )
            declared = "; ".join(f"{one.code}: {one.message}" for one in event.declares)
            when = event.timing, event.time, event.time_source
            rows.append(
                (study, "yes", event.tag, *when, event.reason, files, declared, event.fingerprint)
            )
        for one in dossier.report.findings:
            rows.append(
                (study, "no", "", "", "", "", "", one.path, f"{one.code}: {one.message}", "")
            )
    table = io.StringIO()
    csv.writer(table, quoting=csv.QUOTE_ALL).writerows(map(_inert, row) for row in rows)
    return "\ufeff" + table.getvalue()


def _inert(text: str) -> str:
    """No formula can start in it, even where a spreadsheet splits cells at semicolons."""
    return re.sub(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])", r"\1'", plain(" ".join(text.split())))


def methods(dossier: Dossier, bundle: str) -> str:
    report, blinding = dossier.report, dossier.report.blinding
    first, last = report.events[0], report.events[-1]
    source = f"witnessed by {first.witnessed_by}" if first.witnessed_by else "an author-stated time"
    sentences = [
        f"Study {report.id} was registered with prereg on {utc(first.time)} ({source}), under the fingerprint "
        f"{first.fingerprint}.",
        f"It follows study {report.follows}." if report.follows else "",
        f"The verdict of prereg on its history is '{report.verdict}'.",
        verdict_sentence(report),
        *(
            f'Amendment {n} ({one.timing.replace("-", " ")}): "{one.reason.rstrip(".")}".'
            for n, one in enumerate(report.amendments, 1)
        ),
        f"Open findings: {', '.join(sorted({one.code for one in report.findings}))}."
        if report.findings
        else "",
        f"The ledger records {count(report.analysis_runs, 'run')} of the analysis"
        + (f", {dossier.runs.get('dummy', 0)} of them on dummy labels." if blinding else "."),
        f"Conditions were recorded as codes ({blinding.summary})." if blinding else "",
        f"The study is {report.stage}; its latest record, {last.tag}, has the fingerprint {last.fingerprint}.",
        "The record cannot show that nobody saw data outside the repository.",
        f"To check it, run: {check_command(dossier, bundle)}",
    ]
    return plain(" ".join(" ".join(sentences).split())) + "\n"
