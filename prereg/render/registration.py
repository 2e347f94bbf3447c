"""The text that an author pastes into a public registry."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Mapping

import tomli_w

from prereg.model.changes import Version
from prereg.model.deposit import DepositedStudy
from prereg.model.results import StudyReport
from prereg.model.review import Dossier
from prereg.model.study_file import SUFFIX
from prereg.plan.lint.prose_files import may_be_prose
from prereg.render import methods_text
from prereg.render.facts import verdict_fact
from prereg.render.terminal import plain
from prereg.rules.wording import counted, utc


def registration(study: DepositedStudy) -> str:
    """Return the fingerprint, the plan in sentences, and the text of the registered protocol."""
    report = study.dossier.report
    files = study.files.get("protocol", {})
    sections = {
        f"Preregistration: {report.title or report.id}": _record(report),
        "Have any data been collected?": _data_so_far(study.dossier),
        "Hypotheses and tests": methods_text.hypothesis_paragraphs(study),
        "Sample size and exclusions": [
            methods_text.planned_sample(study.dossier.analysis),
            *methods_text.planned_exclusions(study),
        ],
        "Registered files, each with its SHA-256": _digests(study),
        **_texts(files),
    }
    lines = []
    for heading, content in sections.items():
        lines += [f"== {heading} ==", "", *content, ""]
    return "\n".join(plain(line.expandtabs(4)) for line in lines)


def _record(report: StudyReport) -> Iterator[str]:
    freeze = report.events[0]
    yield (
        f"Study {report.id} was frozen with prereg on {utc(freeze.time)} "
        f"({methods_text.time_source(freeze)})."
    )
    yield f"Fingerprint: {freeze.fingerprint}"
    latest = freeze
    if report.amendments:
        latest = report.amendments[-1]
        yield f"What follows is the protocol after {counted(len(report.amendments), 'amendment')}."
        yield f"Fingerprint of the last amendment: {latest.fingerprint}"
    if report.registry:
        yield f"Registry entry: {report.registry}"
    yield (
        "To check that a repository holds this very registration, run: "
        f"prereg verify REPOSITORY --study {report.id} --expect {latest.fingerprint}"
    )


def _data_so_far(dossier: Dossier) -> Iterator[str]:
    report = dossier.report
    if report.outcomes:
        files = counted(report.outcomes, "outcome file")
        yield f"Yes. When this text was written, the history held {files}."
    else:
        yield "When this text was written, no outcome of the study had been committed."
    if dossier.inputs:
        files = counted(len(dossier.inputs), "file")
        yield f"Data that were seen before the freeze are registered, in {files}."
    if report.outcomes or report.findings:
        yield verdict_fact(report).text


def _digests(study: DepositedStudy) -> Iterator[str]:
    dossier = study.dossier
    files = next(reversed(list(dossier.protocols.values())), {})
    for path, version in sorted(files.items()):
        is_input = path in dossier.inputs
        yield f"{version.digest}  {path}" + (" (data seen before the freeze)" if is_input else "")


def _texts(files: Mapping[str, Version]) -> dict[str, list[str]]:
    """Return the lines of each file that is prose, and of the study file. Code is left out."""
    texts = {}
    for path, version in sorted(files.items()):
        text = version.text or f"[{version.remark or 'this file cannot be shown as text'}]"
        if path.endswith(SUFFIX):
            texts[f"The settings in {path}"] = _without_comments(text).splitlines()
        elif may_be_prose(path):
            texts[f"The text of {path}"] = text.splitlines()
    return texts


def _without_comments(study_file: str) -> str:
    """Return the settings alone, since a template's comments are advice to the author."""
    try:
        return tomli_w.dumps(tomllib.loads(study_file))
    except tomllib.TOMLDecodeError:
        return study_file
