"""The results of a study's commands and of `verify`, as lines for a person."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prereg.model.copy_check import CopyCheck
from prereg.model.findings import DECLARE
from prereg.model.problems import Problem
from prereg.model.results import EventReport, Status, Step, StudyReport, Verification
from prereg.render import assurance_text, sample_text, statements
from prereg.render.terminal import (
    SHOWN_PER_CODE,
    VERDICT_COLOURS,
    aligned,
    fact_lines,
    finding_lines,
    labelled,
    note_lines,
    paint,
    plain,
)
from prereg.rules.assurance import BEYOND_PROOF
from prereg.rules.wording import listed, utc

_SHOWN_PER_FOLDER = 20
_SHOWN_PER_AMENDMENT = 10


def count(number: int, noun: str) -> str:
    """Return a phrase such as "1 file" or "1,200 files"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def step_lines(step: Step) -> Iterator[str]:
    """Yield what a command did, and what to run next."""
    yield plain(step.summary)
    yield from _declared_lines(step)
    if step.fingerprint:
        yield f"  fingerprint: {step.fingerprint}"
    yield from note_lines(step.notes)
    if step.next:
        yield labelled("next:", step.next)


def _declared_lines(step: Step) -> Iterator[str]:
    """Yield what an amendment declares, the first few of each kind. None of it is an error."""
    label = "declared:" if step.tag else "to declare:"
    by_code: dict[str, list[str]] = {}
    for found in step.declared:
        by_code.setdefault(found.code, []).append(found.message)
    for code, messages in by_code.items():
        for message in messages[:SHOWN_PER_CODE]:
            yield labelled(label, f"{message} [{code}]")
        if len(messages) > SHOWN_PER_CODE:
            yield f"  ... and {len(messages) - SHOWN_PER_CODE:,} more"


def heading(study: StudyReport, *, verdict: bool = True) -> str:
    """Return a line such as "s1: verified (sealed)", followed by the study's title."""
    state: str = study.stage
    if verdict:
        state = _painted_standing(study)
        if statements.standing(study) != study.stage:
            state += f" ({study.stage})"
    line = f"{paint(study.id, 'bold')}: {state}"
    if study.title and study.title != study.id:
        line += f"  {paint(study.title, 'dim')}"
    return line


def _painted_standing(study: StudyReport) -> str:
    standing = statements.standing(study)
    return paint(standing, VERDICT_COLOURS[study.verdict] if standing == study.verdict else "bold")


def headline_line(study: StudyReport) -> str:
    """Return the line that follows a study's heading."""
    return f"  {plain(study.headline)}"


def result_lines(study: StudyReport) -> Iterator[str]:
    """Yield each result with its other versions, and then the repository's other studies."""
    rows = []
    for result in study.results:
        title = paint(result.id, "bold")
        for name, estimate in statements.variants(result):
            label = statements.label(estimate)
            rows.append([title, plain(name), plain(label), plain(statements.numbers(estimate))])
            title = ""
    yield from aligned(rows)
    for result in study.results:
        yield from note_lines(statements.result_remarks(result), f"{result.id}:")
    if study.as_registered_files:
        yield labelled("as registered:", ", ".join(study.as_registered_files))
    if study.registry:
        yield labelled("registry:", f"{study.registry} (cited by the authors)")
    if study.related:
        yield labelled("other studies:", ", ".join(statements.other_studies(study)))


def gate_lines(study: StudyReport) -> Iterator[str]:
    """Yield all that `gate` prints when it passes. What is open can be declared later."""
    yield f"{plain(study.id)}: {_painted_standing(study)}; go ahead"
    yield headline_line(study)
    yield from result_lines(study)
    yield from note_lines(finding.message for finding in study.findings[:SHOWN_PER_CODE])
    if len(study.findings) > SHOWN_PER_CODE:
        yield from note_lines([f"and {len(study.findings) - SHOWN_PER_CODE:,} more"])
    if any(finding.declarable for finding in study.findings):
        yield labelled("hint:", f"collection may go on; before the analysis or the seal, {DECLARE}")


def copy_lines(copy: CopyCheck) -> Iterator[str]:
    """Yield all that `gate --expect` prints when a copy without history passes."""
    files = count(copy.checked, "frozen file")
    yield f"{plain(copy.id)}: {files} as in {plain(copy.tag)}; go ahead"
    yield "This copy lacks the study's history, so it gets no verdict."
    yield from note_lines(f"not checked: {what}" for what in copy.not_checked)


def study_lines(study: StudyReport) -> Iterator[str]:
    """Yield one study's verdict, findings, events and facts."""
    yield heading(study)
    yield headline_line(study)
    yield from finding_lines(study.findings)
    results = list(result_lines(study))
    if results:
        yield ""
        yield from results
    if study.events:
        yield ""
        lines = aligned([_event_row(event) for event in study.events])
        for event, line in zip(study.events, lines, strict=True):
            yield line
            yield from amended_lines(event.changes)
        yield ""
    yield from fact_lines(_study_facts(study))
    yield from note_lines(study.notes)
    if study.events:
        yield ""
        yield from _assurance_lines(study)


def _assurance_lines(study: StudyReport) -> Iterator[str]:
    rows = []
    for entry in assurance_text.checklist(study):
        level = paint(entry.level, "green" if entry.level == "proved" else "dim")
        rows.append([entry.name.replace("_", " "), level, paint(entry.reason, "dim")])
    return aligned(rows)


def _event_row(event: EventReport) -> list[str]:
    if event.witnessed_by:
        source = paint(f"witnessed by {event.witnessed_by}", "green")
    else:
        source = paint("author-stated", "dim")
    detail = plain(event.reason)
    timing = event.timing_in_words if event.follows_empty_runs else event.timing
    if event.weight == "housekeeping":
        detail = paint(f"housekeeping, {timing}: {event.reason}", "dim")
    elif event.weight:
        detail = plain(f"substantive, {timing}: {event.reason}")
    return [plain(event.tag), utc(event.time), source, detail]


def amended_lines(changes: Sequence[str]) -> Iterator[str]:
    """Yield the line that says what an amendment did, or nothing for another event."""
    if changes:
        yield paint(f"      {listed(changes, _SHOWN_PER_AMENDMENT)}", "dim")


def _study_facts(study: StudyReport) -> Iterator[tuple[str, str]]:
    """Yield the label and the value of each fact that follows a study's events."""
    yield "follows", study.follows
    yield "fingerprint", study.fingerprint
    if study.latest != study.fingerprint:
        yield "latest", study.latest
    for signer in _signers(study):
        yield "signed by", signer
    yield "declared", ", ".join(_declared_codes(study))
    if study.blinding:
        uses = count(study.blinding.vault_uses, "time")
        yield "blinding", study.blinding.summary
        for limit in statements.blinding_limits(study):
            yield "blinding", limit
        yield "vault", f"opened {uses} before unblinding, by its holder's count"
        yield "released by", ", ".join(study.blinding.released_by)
    yield from assurance_text.collection_facts(study)
    for statement in statements.data_statements(study):
        yield "data", statement
    examined = [
        count(study.commits, "commit"),
        sample_text.outcome_files(study),
        count(study.analysis_runs, "analysis run"),
    ]
    yield "examined", ", ".join(examined)


def _signers(study: StudyReport) -> list[str]:
    """Return each key with the name that it signed under, once, in the order of the events."""
    signers = []
    for event in study.events:
        signer = f"{event.key}, said to be {event.signer}"
        if event.key and signer not in signers:
            signers.append(signer)
    return signers


def _declared_codes(study: StudyReport) -> list[str]:
    codes = set()
    for event in study.amendments:
        for declaration in event.declares:
            codes.add(declaration.code)
    return sorted(codes)


def verification_lines(verification: Verification) -> Iterator[str]:
    """Yield all that `verify` prints."""
    studies = verification.studies
    for study in studies:
        yield from study_lines(study)
        yield ""
    yield from finding_lines(verification.findings)
    if len(studies) != 1:
        standing = statements.overall_standing(verification.verdict, studies)
        yield f"verdict: {paint(standing, VERDICT_COLOURS[verification.verdict])}"
    any_deviated = any(study.verdict == "deviated" for study in studies)
    if verification.strict and any_deviated:
        yield f"{paint('refused:', 'red')} --strict accepts no change made after outcomes existed"
    if any(study.events for study in studies):
        yield paint(BEYOND_PROOF, "dim")


def page_lines(file: str | None) -> Iterator[str]:
    """Yield where the page was written, if one was."""
    if file is not None:
        yield ""
        yield f"wrote the reviewer's page to {plain(file)}"


def status_lines(status: Status) -> Iterator[str]:
    """Yield a study's stage, what is owed, and the next command."""
    study = status.study
    findings = [finding for finding in study.findings if finding.code != "not-frozen"]
    is_sound_draft = not study.events and not findings
    yield heading(study, verdict=not is_sound_draft)
    if not is_sound_draft:
        yield headline_line(study)
    yield from finding_lines(findings)
    yield from result_lines(study)
    yield from note_lines(status.owed, "owed:")
    if status.todo:
        yield labelled("note:" if status.next else "to do:", status.todo)
    if status.next:
        undo = "can be undone" if status.undoable else "cannot be undone"
        yield labelled("next:", f"{status.next} ({undo})")


def problem_lines(problems: Sequence[Problem]) -> Iterator[str]:
    """Yield each problem that `check` found, and then their numbers."""
    errors = 0
    for problem in problems:
        if problem.severity == "error":
            errors += 1
            severity = paint(problem.severity, "red")
        else:
            severity = paint(problem.severity, "yellow")
        place = f"{plain(problem.file)}:{problem.line}"
        yield f"{place}: {severity} {plain(problem.code)}: {plain(problem.message)}"
        yield labelled("hint:", problem.hint)
    warnings = len(problems) - errors
    yield f"{count(errors, 'error')}, {count(warnings, 'warning')}"


def sealed_lines(paths: Sequence[str]) -> Iterator[str]:
    """Yield the files that a seal binds, with only the first few of each folder."""
    yield ""
    yield f"The seal binds {count(len(paths), 'file')}:"
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        folder = path.rpartition("/")[0]
        by_folder.setdefault(folder, []).append(path)
    for folder_paths in by_folder.values():
        for path in folder_paths[:_SHOWN_PER_FOLDER]:
            yield f"  {plain(path)}"
        hidden = len(folder_paths) - _SHOWN_PER_FOLDER
        if hidden > 0:
            yield f"  ... and {hidden:,} more in that folder"


def demo_lines(kind: str, text: str) -> Iterator[str]:
    """Yield one part of a demo: a remark, a command's output, or else the command itself."""
    if kind == "say":
        yield ""
        yield paint(f"# {text}", "cyan")
    elif kind == "output":
        for line in text.expandtabs().splitlines():
            yield f"  {plain(line)}"
    else:
        yield paint(f"$ {text}", "bold")
