"""What the headline says of open findings: what is wrong, in words that need no manual."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from prereg.model.findings import VERDICTS, FindingCode
from prereg.model.results import StudyReport

PLAIN_WORDS: Mapping[FindingCode, str] = {
    "outcome-before-freeze": "outcomes were committed before the freeze, or with it",
    "outcome-unordered": "some outcomes cannot be shown to follow the freeze",
    "order-lost": "a squash has lost the order of the freeze and the outcomes",
    "outcome-on-other-branch": "another branch has outcomes that do not follow the freeze",
    "outcome-existed-earlier": "some outcomes were in the repository before the freeze",
    "outcome-dated-earlier": "some outcomes are dated before the freeze",
    "outcome-rewritten": "collected data were changed without an amendment",
    "data-after-look": (
        "outcomes arrived or changed after the result was known, without an amendment"
    ),
    "sample-differs": "a sample that is not of the planned size was analysed or sealed",
    "environment-changed": "something outside the registration may have steered the analysis",
    "history-rewritten": "history was rewritten without an amendment",
    "path-opaque": "a link or a submodule hides some of the study's files",
    "protocol-changed": "the protocol was changed without an amendment",
    "sealed-content-changed": "sealed files were changed",
    "ledger-changed": "the study's ledger was altered",
    "ledger-forked": "a rival record of this study exists",
    "signature-invalid": "a signature does not hold",
    "signature-unchecked": "a signature could not be checked here",
    "tag-moved": "a signed tag does not match its record",
    "signer-changed": "a new key has signed, and nobody has confirmed it",
    "tag-missing": "a signed tag is not in this copy",
    "revision-behind": "the study has later records than this revision",
    "history-shallow": "part of the history is not in this copy",
    "object-altered": "this copy is damaged or was tampered with",
    "format-unknown": "a record is too new for this version of prereg",
    "fingerprint-mismatch": "the study does not have the expected fingerprint",
    "run-unrecorded": "the outcomes are not those of the runs on record",
    "too-many-runs": "there were more runs than were registered",
    "beacon-invalid": "the seed does not come from the beacon",
    "beacon-unchecked": "the seed comes from a beacon whose key only the repository vouches for",
    "allocation-differs": "the data do not follow the registered allocation",
    "witness-invalid": "a timestamp does not hold",
    "mapping-mismatch": "the revealed mapping is not the one that was registered",
    "blinding-broken": "the true labels could be known before the seal",
    "unblinded-before-seal": "the study was unblinded without a seal of the blind analysis",
    "release-invalid": "the custodians are not shown to have released the mapping",
    "external-changed": "data outside git differ from what was recorded",
    "report-differs": "the report is not what the registered analysis gives",
    "not-reproduced": "the results could not be computed again here",
    "not-frozen": "the study is not frozen yet",
}


def open_findings(report: StudyReport) -> Iterator[str]:
    """Yield a clause for each kind of finding, those that fail first. The first has the verdict."""
    findings = sorted(report.findings, key=lambda finding: VERDICTS.index(finding.verdict))
    clauses: dict[FindingCode, str] = {}
    for finding in findings:
        clauses.setdefault(finding.code, PLAIN_WORDS.get(finding.code, finding.message))
    opening = "the check failed: " if report.verdict == "failed" else "the check is incomplete: "
    for clause in clauses.values():
        yield opening + clause
        opening = ""
