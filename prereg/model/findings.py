"""What an audit can find, and what each finding means for the verdict."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, get_args

from prereg.model.problems import ProblemCode

Verdict = Literal["failed", "incomplete", "deviated", "verified"]  # worst first
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
EXIT_CODES: Mapping[Verdict, int] = {"failed": 1, "incomplete": 3, "deviated": 0, "verified": 0}

# What `verify` can find.
RuleCode = Literal[
    "outcome-before-freeze",
    "outcome-unordered",
    "order-lost",
    "outcome-on-other-branch",
    "outcome-existed-earlier",
    "outcome-dated-earlier",
    "outcome-rewritten",
    "run-unrecorded",
    "too-many-runs",
    "beacon-invalid",
    "beacon-unchecked",
    "allocation-differs",
    "data-after-look",
    "sample-differs",
    "environment-changed",
    "history-rewritten",
    "path-opaque",
    "protocol-changed",
    "sealed-content-changed",
    "ledger-changed",
    "ledger-forked",
    "signature-invalid",
    "signature-unchecked",
    "tag-moved",
    "signer-changed",
    "tag-missing",
    "revision-behind",
    "history-shallow",
    "object-altered",
    "format-unknown",
    "fingerprint-mismatch",
    "witness-invalid",
    "mapping-mismatch",
    "blinding-broken",
    "unblinded-before-seal",
    "release-invalid",
    "external-changed",
    "report-differs",
    "not-reproduced",
    "not-frozen",
]
# What stops a commit or a command before it happens, and so is never part of a verdict.
GuardCode = Literal[
    "key-material",
    "litter-staged",
    "external-staged",
    "blinding-leak",
    "published-erased",
    "personal-data",
]
FindingCode = RuleCode | GuardCode | ProblemCode

AMEND = 'prereg amend -m "REASON"'
# No hint forces all tags, since a stand-in on the remote would replace the only signed one.
FETCH_TAGS = "git fetch --tags origin"
_RESTORE_TAG = "if a new clone verifies, take its tag: `git fetch --force origin tag TAG`"
FETCH_OBJECTS = "run `git fetch --refetch --no-filter origin`, or clone again without --filter"
FETCH_CONTENT = (
    "run `git lfs fetch --all` if it is in LFS, or else `git fetch --refetch --no-filter origin`"
)
# A shallow clone follows one branch, and outcomes on the others count too.
_FETCH_HISTORY = "git fetch --unshallow --tags origin '+refs/heads/*:refs/remotes/origin/*'"
_FETCH_PULL_REQUESTS = "git fetch origin '+refs/pull/*/head:refs/remotes/origin/pull/*'"
DECLARE = f"declare it: `{AMEND}`"
_AFTER_PURGE = "if you purged history on purpose, amend with --rewritten-history instead"
_NEW_STUDY = (
    "treat these data as seen, and register a new study on new outcomes; if the file holds no "
    "data, exclude it from `outcomes`, and amend with --not-data PATH"
)


class Kind(NamedTuple):
    """What all findings with one code have in common."""

    verdict: Verdict
    hint: str
    declarable: bool = False  # an amendment that lists the finding clears it
    stops_collection: bool = True  # if not, `gate` passes with a note


KINDS: Mapping[FindingCode, Kind] = {
    "outcome-before-freeze": Kind("failed", _NEW_STUDY),
    "outcome-unordered": Kind("failed", _NEW_STUDY),
    "order-lost": Kind(
        "incomplete",
        "the author can push the squashed branch again; or fetch its commits, on GitHub with "
        f"`{_FETCH_PULL_REQUESTS}`",
    ),
    "outcome-on-other-branch": Kind(
        "incomplete", f"do not merge that branch; {DECLARE}", declarable=True
    ),
    "outcome-existed-earlier": Kind("incomplete", DECLARE, declarable=True),
    "outcome-dated-earlier": Kind(
        "incomplete", f"a wrong clock can cause this; {DECLARE}", declarable=True
    ),
    "outcome-rewritten": Kind("incomplete", DECLARE, declarable=True, stops_collection=False),
    "run-unrecorded": Kind("incomplete", DECLARE, declarable=True, stops_collection=False),
    "too-many-runs": Kind("incomplete", DECLARE, declarable=True, stops_collection=False),
    "beacon-invalid": Kind("failed", "the study's seed is not shown to come from the beacon"),
    "beacon-unchecked": Kind(
        "incomplete", "get the chain's information from a source that you trust, for --beacon-info"
    ),
    "allocation-differs": Kind("incomplete", DECLARE, declarable=True, stops_collection=False),
    "data-after-look": Kind("incomplete", DECLARE, declarable=True, stops_collection=False),
    "sample-differs": Kind(
        "incomplete",
        f"set `total` to what was collected, and {DECLARE}",
        declarable=True,
        stops_collection=False,
    ),
    "environment-changed": Kind("incomplete", DECLARE, declarable=True),
    "history-rewritten": Kind("incomplete", DECLARE, declarable=True),
    "path-opaque": Kind("incomplete", DECLARE, declarable=True),
    "protocol-changed": Kind("failed", DECLARE, declarable=True),
    "sealed-content-changed": Kind(
        "failed", f"restore what was sealed, or {DECLARE}", declarable=True
    ),
    "ledger-changed": Kind(
        "failed", "the ledger is append-only: restore it as it was first committed"
    ),
    "ledger-forked": Kind(
        "incomplete",
        f"if that branch is the published one, audit it and give up this one; otherwise {DECLARE}",
        declarable=True,
    ),
    "signature-invalid": Kind("failed", f"{_RESTORE_TAG}; {_AFTER_PURGE}"),
    "signature-unchecked": Kind("incomplete", "install GnuPG, which provides `gpgv`"),
    "tag-moved": Kind("failed", f"{_RESTORE_TAG}; {_AFTER_PURGE}"),
    "signer-changed": Kind(
        "incomplete",
        "confirm the new key with the author, then list it in a file for `--signers`, "
        "or in the file that `git config --global gpg.ssh.allowedSignersFile` names",
    ),
    "tag-missing": Kind(
        "incomplete", f"run `{FETCH_TAGS}`; if it is not there, the author must run `prereg push`"
    ),
    "revision-behind": Kind("incomplete", "run `git pull`, or merge the branch that holds it"),
    "history-shallow": Kind("incomplete", f"run `{_FETCH_HISTORY}`"),
    "object-altered": Kind(
        "failed", "this copy is damaged or was tampered with; check a new clone from its URL"
    ),
    "format-unknown": Kind("incomplete", "a newer prereg wrote this; upgrade"),
    "fingerprint-mismatch": Kind(
        "failed", "check the fingerprint, and that this is the repository that it cites"
    ),
    "witness-invalid": Kind("failed", f"the tag may have been made again; {_RESTORE_TAG}"),
    "mapping-mismatch": Kind(
        "failed", "results under this mapping are not those of the registered design"
    ),
    "blinding-broken": Kind(
        "incomplete",
        f"{DECLARE}; no report will then call the study blind",
        declarable=True,
        stops_collection=False,
    ),
    "unblinded-before-seal": Kind(
        "failed", "nothing clears this; the report cannot be shown to be blind"
    ),
    "release-invalid": Kind("failed", "nothing shows that the custodians waited for this seal"),
    "external-changed": Kind(
        "failed", "move this file to a safe place, and put the recorded one there"
    ),
    "report-differs": Kind(
        "failed", "the committed report is not what the registered plan computes"
    ),
    "not-reproduced": Kind("incomplete", "get the missing data, then verify again"),
    "not-frozen": Kind("incomplete", "run `prereg freeze`"),
}
_REFUSAL = Kind("failed", "")


class Finding(NamedTuple):
    """One thing that is wrong or in doubt, with the step that mends it."""

    code: FindingCode
    message: str
    hint: str
    commit: str = ""
    path: str = ""
    content: str = ""  # the git object concerned; unlike a commit id, it survives a rebase
    since: int = 0  # only an amendment numbered above this can declare it
    is_pending: bool = False  # it may be ordinary work that only awaits its next step

    @property
    def verdict(self) -> Verdict:
        """Return the best verdict that a study with this finding can get."""
        if self.is_pending:
            return "incomplete"
        return KINDS.get(self.code, _REFUSAL).verdict

    @property
    def declarable(self) -> bool:
        """Return True if an amendment can clear this finding."""
        return KINDS.get(self.code, _REFUSAL).declarable

    @property
    def stops_collection(self) -> bool:
        """Return False if the finding concerns data that exist, and can be declared later."""
        return KINDS.get(self.code, _REFUSAL).stops_collection


class Declaration(NamedTuple):
    """A finding as an amendment lists it."""

    code: str  # any text, since a record may come from anyone
    path: str
    content: str
    message: str


def finding(
    code: RuleCode,
    message: str,
    commit: str = "",
    path: str = "",
    *,
    content: str = "",
    since: int = 0,
    hint: str = "",
) -> Finding:
    """Return a finding, with the usual hint for its code unless another is given."""
    return Finding(code, message, hint or KINDS[code].hint, commit, path, content, since)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the worst of these verdicts. With none at all, nobody can tell."""
    return min(verdicts, key=VERDICTS.index, default="incomplete")
