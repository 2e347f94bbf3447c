"""The deviations table and the methods text of a deposit."""

from __future__ import annotations

import csv
import io
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prereg.git.diffs import compare
from prereg.model.changes import FileChange
from prereg.model.deposit import LATER_CHECK_PREFIX, DepositedStudy
from prereg.model.findings import Finding
from prereg.model.results import EventReport
from prereg.model.review import Dossier
from prereg.render.change_text import amount, kind_of
from prereg.render.facts import further_facts, verdict_fact
from prereg.render.methods_text import sections
from prereg.render.terminal import plain

_BYTE_ORDER_MARK = "\ufeff"
# Some spreadsheets split cells at semicolons, so a formula can also start after one.
_BEFORE_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")
_NOT_CHECKABLE = (
    "This copy is for blind review. Names, addresses, keys, links, titles and fingerprints are "
    "withheld, and studies and files may be renamed.",
    "It has no history, so the verdict, the order of events, the signatures, the timestamps and "
    "the results are the authors' word for now. They can only be checked later, on the full "
    "deposit or the repository, with `prereg verify`.",
    "To see then that it is the same record, take the fingerprint of the latest event that this "
    f"copy lists, and run: printf '{LATER_CHECK_PREFIX}%s' FINGERPRINT | sha256sum",
)


class Amendment(NamedTuple):
    """An amendment, and what it changed in the protocol."""

    event: EventReport
    changes: tuple[FileChange, ...] | None  # None if its manifest or the one before is unreadable


class Deviation(NamedTuple):
    """One row of the deviations table. Its fields are the table's columns."""

    study: str
    kind: str  # "amendment", "finding", or the kind of a fact
    statement: str
    declared: str = ""
    tag: str = ""
    timing: str = ""
    weight: str = ""
    time: str = ""
    time_source: str = ""
    reason: str = ""
    changes: str = ""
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
    """Return a CSV table of each study's headline, amendments, open findings and other facts."""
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
    yield Deviation(study, *verdict_fact(dossier.report))
    for number, amendment in enumerate(amendments(dossier), start=1):
        event, changes = amendment
        findings = [f"{declared.code}: {declared.message}" for declared in event.declares]
        yield Deviation(
            study=study,
            kind="amendment",
            statement=_amendment_sentences(number, amendment),
            declared="yes",
            tag=event.tag,
            timing=event.timing,
            weight=event.weight,
            time=event.time,
            time_source=event.time_source,
            reason=event.reason,
            changes="; ".join(event.changes),
            files="; ".join(map(_change_summary, changes or ())),
            findings="; ".join(findings),
            fingerprint=event.fingerprint,
        )
    for finding in dossier.report.findings:
        yield Deviation(
            study=study,
            kind="finding",
            statement=_finding_sentence(finding),
            declared="no",
            files=finding.path,
            findings=f"{finding.code}: {finding.message}",
        )
    for fact in further_facts(dossier):
        yield Deviation(study, fact.kind, fact.text)


def _amendment_sentences(number: int, amendment: Amendment) -> str:
    event, files = amendment
    timing = event.timing_in_words
    if event.follows_look:
        timing += ", with the result known"
    sentences = [
        f'Amendment {number} ({timing}, {event.weight}): "{event.reason.rstrip(".")}".',
        f"It {'; '.join(event.changes)}.",
    ]
    if files:
        sentences.append(f"Files: {'; '.join(map(_change_summary, files))}.")
    for declared in event.declares:
        sentences.append(f"It declares: {declared.message} ({declared.code}).")
    return " ".join(sentences)


def _finding_sentence(finding: Finding) -> str:
    return f"Open finding: {finding.message} ({finding.code})."


def _change_summary(change: FileChange) -> str:
    """Return a phrase such as "PROTOCOL.md (rewrite +1 -1)"."""
    description = f"{kind_of(change)} {amount(change)}".rstrip()
    return f"{change.path} ({description})"


def _inert(text: str) -> str:
    """Return the text with an apostrophe wherever a spreadsheet could start a formula."""
    return _BEFORE_FORMULA.sub(r"\1'", _one_line(text))


def _one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def methods(study: DepositedStudy, bundle: str) -> str:
    """Return paragraphs for the methods section of a paper, and then all else that the page says.

    How to check it all comes last.
    """
    lines = []
    for heading, section in sections(study).items():
        lines += [heading, ""]
        for paragraph in section:
            lines += [paragraph, ""]
    lines += ["The record in detail", ""]
    lines += [f"- {sentence}" for sentence in _details(study.dossier)]
    lines.append("")
    if study.later_check:
        lines += later_checks([study])
    else:
        lines.append(f"To check it, run: {check_command(study.dossier, bundle)}")
    return "".join(f"{_one_line(line)}\n" for line in lines)


def later_checks(studies: Sequence[DepositedStudy]) -> list[str]:
    """Return the paragraphs in which an anonymous deposit says what nobody can check yet."""
    checks = list(_NOT_CHECKABLE)
    for study in studies:
        checks.append(f"For study {study.dossier.report.id}, it must print {study.later_check}")
    return checks


def texts(studies: Sequence[DepositedStudy], page: str, bundle: str) -> dict[str, str]:
    """Return the files that every deposit has, by name."""
    return {
        "review.html": page,
        "deviations.csv": deviations([study.dossier for study in studies]),
        "methods.txt": "\n".join(methods(study, bundle) for study in studies),
    }


def _details(dossier: Dossier) -> Iterator[str]:
    yield from map(_finding_sentence, dossier.report.findings)
    for number, amendment in enumerate(amendments(dossier), start=1):
        yield _amendment_sentences(number, amendment)
    for fact in further_facts(dossier):
        yield fact.text
