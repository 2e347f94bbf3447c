"""The page for the studies that `audit` found by itself."""

from __future__ import annotations

import shlex

from prereg.model.audit import NOT_PROVED, Discovery, FoundStudy, audit_command
from prereg.model.findings import Verdict
from prereg.render import discovery_text, page


def discovery_page(discovery: Discovery, source: str, anonymous: bool) -> str:
    """Return the page. `source` is the repository's `public_name`."""
    source = page.PLACEHOLDER if anonymous else source
    studies = []
    for study in discovery.found:
        command = audit_command(study, source, discovery.revision)
        studies.append((study, *_title_and_tone(study), command))
    verb = "verify" if discovery.candidates.studies and not discovery.found else "audit"
    template = page.environment().get_template("discovery.html")
    return template.render(
        discovery=discovery,
        wording=discovery_text,
        studies=studies,
        command=shlex.join(["prereg", verb, source, "--rev", discovery.revision]),
        anonymous=anonymous,
        not_proved=NOT_PROVED,
    )


def _title_and_tone(study: FoundStudy) -> tuple[str, Verdict]:
    if study.audit is None:
        return "Cannot tell", "incomplete"
    tone = "incomplete" if study.doubt else page.audit_tone(study.audit)
    return page.audit_title(study.audit), tone
