"""Results as the one JSON object that --json prints."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from prereg.model.errors import PreregError
from prereg.model.findings import Finding, worst
from prereg.model.results import NOT_PROVED, EventReport, Status, StudyReport, Verification

FORMAT = 1


def plain_data(value: Any) -> Any:
    if isinstance(value, Finding):
        return {key: getattr(value, key) for key in ("code", "message", "hint", "commit", "path")}
    if isinstance(value, Status):
        return plain_data(value.study) | {
            "owed": list(value.owed),
            "next": value.next,
            "undoable": value.undoable,
        }
    if hasattr(value, "_asdict"):
        derived = {StudyReport: ["amendments"], EventReport: ["time_source"]}.get(type(value), [])
        value = value._asdict() | {name: getattr(value, name) for name in derived}
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    return [plain_data(item) for item in value] if isinstance(value, list | tuple) else value


def verification_fields(verification: Verification) -> dict[str, Any]:
    findings = [
        *verification.findings,
        *(one for study in verification.studies for one in study.findings),
    ]
    return {
        "verdict": verification.verdict,
        "studies": verification.studies,
        "findings": findings,
        "not_proved": NOT_PROVED,
    }


def error_fields(error: PreregError, studies: Sequence[StudyReport]) -> dict[str, Any]:
    """A refusal's own findings join the study's, so that a refused study never reads as `verified`."""
    findings = error.findings or (Finding(error.code, error.message, error.hint),)
    verdict = worst(one.verdict for one in error.findings)
    merged = [
        study._replace(
            findings=tuple(dict.fromkeys((*findings, *study.findings))),
            verdict=worst([study.verdict, verdict]),
        )
        for study in studies
    ]
    return {
        "verdict": worst([verdict, *(study.verdict for study in merged)]),
        "studies": merged,
        "findings": findings,
        "error": {"code": error.code, "message": error.message, "hint": error.hint},
    }


def dumps(fields: Mapping[str, Any], exit_code: int) -> str:
    return json.dumps({"format": FORMAT, "ok": exit_code == 0, **plain_data(fields)}, indent=1)
