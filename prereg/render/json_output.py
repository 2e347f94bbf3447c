"""Results as the one JSON object that --json prints."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import cast

from prereg.model.errors import PreregError
from prereg.model.findings import Finding, FindingCode, worst
from prereg.model.results import EventReport, Status, StudyReport, Verification
from prereg.rules.verdict import summed_up

FORMAT = 1


def dumps(fields: Mapping[str, object], exit_code: int) -> str:
    """Return the text of a command's JSON answer."""
    answer = {"format": FORMAT, "ok": exit_code == 0, **fields}
    return json.dumps(plain_data(answer), indent=1)


def plain_data(value: object) -> object:
    """Return the value with each result in it turned into a dictionary, at any depth."""
    fields = _fields_of(value)
    if fields is not None:
        return {name: plain_data(field) for name, field in fields.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    return value


def _fields_of(value: object) -> Mapping[str, object] | None:
    """Return the fields of the JSON object that stands for the value, or None if none does."""
    if isinstance(value, Finding):
        return {
            "code": value.code,
            "message": value.message,
            "hint": value.hint,
            "commit": value.commit,
            "path": value.path,
        }
    if isinstance(value, Status):
        return {
            **_study_fields(value.study),
            "owed": value.owed,
            "next": value.next,
            "todo": value.todo,
            "undoable": value.undoable,
        }
    if isinstance(value, StudyReport):
        return _study_fields(value)
    if isinstance(value, EventReport):
        return {**value._asdict(), "changes": value.changes, "time_source": value.time_source}
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, Mapping):
        return value
    return None


def _study_fields(study: StudyReport) -> dict[str, object]:
    return {**study._asdict(), "amendments": study.amendments}


def verification_fields(verification: Verification) -> dict[str, object]:
    """Return the fields of the answer to `verify`."""
    findings = list(verification.findings)
    for study in verification.studies:
        findings.extend(study.findings)
    return {
        "verdict": verification.verdict,
        "studies": verification.studies,
        "findings": findings,
    }


def error_fields(error: PreregError, studies: Sequence[StudyReport]) -> dict[str, object]:
    """Return the fields of the answer to a command that stopped with an error.

    The error's findings join those of the study, so that a refused study never reads as `verified`.
    """
    findings = error.findings or (
        Finding(cast(FindingCode, error.code), error.message, error.hint),
    )
    error_verdict = worst(finding.verdict for finding in error.findings)
    verdicts = [error_verdict]
    refused_studies = []
    for study in studies:
        distinct_findings = tuple(dict.fromkeys(findings + study.findings))
        verdict = worst([study.verdict, error_verdict])
        verdicts.append(verdict)
        refused = study._replace(findings=distinct_findings, verdict=verdict)
        if error.findings:
            refused = summed_up(refused)
        refused_studies.append(refused)
    return {
        "verdict": worst(verdicts),
        "studies": refused_studies,
        "findings": findings,
        "error": {"code": error.code, "message": error.message, "hint": error.hint},
    }
