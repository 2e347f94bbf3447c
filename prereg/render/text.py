"""Each kind of result, as lines for a person."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from prereg.model.results import NOT_PROVED, EventReport, Status, Step, StudyReport, Verification
from prereg.render.terminal import VERDICT_COLOURS, aligned, finding_lines, note_lines, paint, plain

if TYPE_CHECKING:
    from prereg.plan import Problem

_MAYBE_EARLIER = ("outcome-existed-earlier", "outcome-dated-earlier", "outcome-on-other-branch")
_EXAMINED = ("commit", "outcome", "analysis run")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def utc(time: str) -> str:
    return time.replace("T", " ")[:16] + " UTC"


def limit_lines(limits: Sequence[str]) -> Iterator[str]:
    return (paint(line, "dim") for line in ("Not proved:", *(f"  - {limit}" for limit in limits)))


def verdict_sentence(study: StudyReport) -> str:
    changes = count(len(study.amendments), "declared change")
    if study.verdict == "failed":
        return "The record does not support this study's registration."
    if [one.code for one in study.findings] == ["not-frozen"]:
        return "This study is not frozen yet."
    if study.verdict == "incomplete":
        return "This copy cannot show whether the study kept to its registration."
    order = "The protocol was frozen before any outcome was committed"
    if early := {
        one.path
        for event in study.amendments
        for one in event.declares
        if one.code in _MAYBE_EARLIER
    }:
        order = f"The authors declare that {count(len(early), 'outcome file')} existed, or may have, before the freeze"
        return f"{order}. The study has {changes}."
    if study.verdict == "deviated":
        late = sum(one.timing != "before-outcomes" for one in study.amendments)
        return f"{order}. It has {changes}, {late} of them made after outcomes existed."
    return (
        f"{order}, and has {changes}, made before outcomes existed."
        if study.amendments
        else f"{order}, and has no changes."
    )


def step_lines(step: Step) -> Iterator[str]:
    yield plain(step.summary)
    yield from finding_lines(step.declared, hints=False)
    if step.fingerprint:
        yield f"  fingerprint: {step.fingerprint}"
    yield from note_lines(step.notes)
    if step.next:
        yield f"  {paint('next:', 'dim')} {plain(step.next)}"


def heading(study: StudyReport, *, verdict: bool = True) -> str:
    title = f"  {paint(study.title, 'dim')}" if study.title and study.title != study.id else ""
    state = (
        f"{paint(study.verdict, VERDICT_COLOURS[study.verdict])} ({study.stage})"
        if verdict
        else study.stage
    )
    return f"{paint(study.id, 'bold')}: {state}{title}"


def event_row(event: EventReport) -> list[str]:
    source = f"witnessed by {event.witnessed_by}" if event.witnessed_by else "author-stated"
    detail = f"{event.timing}: {event.reason}" if event.timing else ""
    return [
        plain(event.tag),
        utc(event.time),
        paint(source, "green" if event.witnessed_by else "dim"),
        plain(detail),
    ]


def study_lines(study: StudyReport) -> Iterator[str]:
    yield heading(study)
    yield f"  {verdict_sentence(study)}"
    yield from finding_lines(study.findings)
    if study.events:
        yield ""
        yield from aligned([event_row(event) for event in study.events])
        yield ""
    declared = sorted({one.code for event in study.amendments for one in event.declares})
    signers = dict.fromkeys(
        f"{event.key}, said to be {event.signer}" for event in study.events if event.key
    )
    blinding = study.blinding
    facts = [
        ("follows", study.follows),
        ("fingerprint", study.fingerprint),
        ("latest", study.latest if study.latest != study.fingerprint else ""),
        *(("signed by", signer) for signer in signers),
        ("declared", ", ".join(declared)),
        ("blinding", blinding.summary if blinding else ""),
        (
            "vault",
            f"opened {count(blinding.vault_uses, 'time')} before unblinding, by its holder's count"
            if blinding
            else "",
        ),
        ("released by", ", ".join(blinding.released_by) if blinding else ""),
        ("same outcomes", ", ".join(study.overlaps)),
        (
            "examined",
            ", ".join(map(count, (study.commits, study.outcomes, study.analysis_runs), _EXAMINED)),
        ),
    ]
    yield from aligned([[paint(label, "dim"), plain(value)] for label, value in facts if value])
    yield from note_lines(study.notes)


def verification_lines(verification: Verification) -> Iterator[str]:
    for study in verification.studies:
        yield from study_lines(study)
        yield ""
    yield from finding_lines(verification.findings)
    if len(verification.studies) != 1:
        yield f"verdict: {paint(verification.verdict, VERDICT_COLOURS[verification.verdict])}"
    if verification.strict and any(study.verdict == "deviated" for study in verification.studies):
        yield f"{paint('refused:', 'red')} --strict accepts no change made after outcomes existed"
    if any(study.events for study in verification.studies):
        yield from limit_lines(NOT_PROVED)


def page_lines(file: str | None) -> list[str]:
    return [] if file is None else ["", f"wrote the reviewer's page to {plain(file)}"]


def status_lines(status: Status) -> Iterator[str]:
    study = status.study
    findings = [one for one in study.findings if one.code != "not-frozen"]
    yield heading(study, verdict=bool(study.events or findings))
    yield from finding_lines(findings)
    yield from note_lines(status.owed, "owed:")
    yield f"  {paint('next:', 'dim')} {plain(status.next)} ({'can' if status.undoable else 'cannot'} be undone)"


def problem_lines(problems: Sequence[Problem]) -> Iterator[str]:
    for one in problems:
        severity = paint(one.severity, "red" if one.severity == "error" else "yellow")
        yield f"{plain(one.file)}:{one.line}: {severity} {plain(one.code)}: {plain(one.message)}"
        yield f"  {paint('hint:', 'dim')} {plain(one.hint)}"
    errors = sum(one.severity == "error" for one in problems)
    yield f"{count(errors, 'error')}, {count(len(problems) - errors, 'warning')}"


def sealed_lines(paths: Sequence[str], most: int = 20) -> Iterator[str]:
    yield f"\nThe seal binds {count(len(paths), 'file')}:"
    per_folder: dict[str, list[str]] = {}
    for path in paths:
        per_folder.setdefault(path.rpartition("/")[0], []).append(path)
    for held in per_folder.values():
        yield from (f"  {plain(path)}" for path in held[:most])
        if len(held) > most:
            yield f"  ... and {len(held) - most:,} more in that folder"


def demo_lines(kind: str, text: str) -> list[str]:
    if kind == "output":
        return [f"  {plain(line)}" for line in text.expandtabs().splitlines()]
    return ["", paint(f"# {text}", "cyan")] if kind == "say" else [paint(f"$ {text}", "bold")]
