"""The results of a study's commands and of `verify`, as lines for a person."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prereg.model.findings import FindingCode
from prereg.model.problems import Problem
from prereg.model.results import NOT_PROVED, EventReport, Status, Step, StudyReport, Verification
from prereg.render.terminal import (
    VERDICT_COLOURS,
    aligned,
    fact_lines,
    finding_lines,
    labelled,
    note_lines,
    paint,
    plain,
)

_MAYBE_EARLIER: tuple[FindingCode, ...] = (
    "outcome-existed-earlier",
    "outcome-dated-earlier",
    "outcome-on-other-branch",
)
_SHOWN_PER_FOLDER = 20


def count(number: int, noun: str) -> str:
    """Return a phrase such as "1 file" or "1,200 files"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def utc(time: str) -> str:
    """Return an ISO 8601 time to the minute, as in "2026-08-07 09:30 UTC"."""
    return time.replace("T", " ")[:16] + " UTC"


def limit_lines(limits: Sequence[str]) -> Iterator[str]:
    """Yield the list of what a verdict does not prove."""
    yield paint("Not proved:", "dim")
    for limit in limits:
        yield paint(f"  - {limit}", "dim")


def verdict_sentence(study: StudyReport) -> str:
    """Return what the study's verdict means, for a reader who does not know the tool."""
    if study.verdict == "failed":
        return "The record does not support this study's registration."
    codes = [finding.code for finding in study.findings]
    if codes == ["not-frozen"]:
        return "This study is not frozen yet."
    if study.verdict == "incomplete":
        return "This copy cannot show whether the study kept to its registration."

    changes = count(len(study.amendments), "declared change")
    early_paths = _declared_early_paths(study)
    if early_paths:
        files = count(len(early_paths), "outcome file")
        return (
            f"The authors declare that {files} existed, or may have, before the freeze. "
            f"The study has {changes}."
        )
    order = "The protocol was frozen before any outcome was committed"
    if study.verdict == "deviated":
        late = sum(event.timing != "before-outcomes" for event in study.amendments)
        return f"{order}. It has {changes}, {late} of them made after outcomes existed."
    if study.amendments:
        return f"{order}, and has {changes}, made before outcomes existed."
    return f"{order}, and has no changes."


def _declared_early_paths(study: StudyReport) -> set[str]:
    """Return the outcomes that amendments declare to be, or perhaps be, older than the freeze."""
    paths = set()
    for event in study.amendments:
        for declaration in event.declares:
            if declaration.code in _MAYBE_EARLIER:
                paths.add(declaration.path)
    return paths


def step_lines(step: Step) -> Iterator[str]:
    """Yield what a command did, and what to run next."""
    yield plain(step.summary)
    yield from finding_lines(step.declared, hints=False)
    if step.fingerprint:
        yield f"  fingerprint: {step.fingerprint}"
    yield from note_lines(step.notes)
    if step.next:
        yield labelled("next:", step.next)


def heading(study: StudyReport, *, verdict: bool = True) -> str:
    """Return a line such as "s1: verified (sealed)", followed by the study's title."""
    state: str = study.stage
    if verdict:
        state = f"{paint(study.verdict, VERDICT_COLOURS[study.verdict])} ({study.stage})"
    line = f"{paint(study.id, 'bold')}: {state}"
    if study.title and study.title != study.id:
        line += f"  {paint(study.title, 'dim')}"
    return line


def study_lines(study: StudyReport) -> Iterator[str]:
    """Yield one study's verdict, findings, events and facts."""
    yield heading(study)
    yield f"  {verdict_sentence(study)}"
    yield from finding_lines(study.findings)
    if study.events:
        yield ""
        yield from aligned([_event_row(event) for event in study.events])
        yield ""
    yield from fact_lines(_study_facts(study))
    yield from note_lines(study.notes)


def _event_row(event: EventReport) -> list[str]:
    if event.witnessed_by:
        source = paint(f"witnessed by {event.witnessed_by}", "green")
    else:
        source = paint("author-stated", "dim")
    detail = f"{event.timing}: {event.reason}" if event.timing else ""
    return [plain(event.tag), utc(event.time), source, plain(detail)]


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
        yield "vault", f"opened {uses} before unblinding, by its holder's count"
        yield "released by", ", ".join(study.blinding.released_by)
    yield "same outcomes", ", ".join(study.overlaps)
    examined = [
        count(study.commits, "commit"),
        count(study.outcomes, "outcome"),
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
        yield f"verdict: {paint(verification.verdict, VERDICT_COLOURS[verification.verdict])}"
    any_deviated = any(study.verdict == "deviated" for study in studies)
    if verification.strict and any_deviated:
        yield f"{paint('refused:', 'red')} --strict accepts no change made after outcomes existed"
    if any(study.events for study in studies):
        yield from limit_lines(NOT_PROVED)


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
    yield from finding_lines(findings)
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
