"""What an audit can find, and what each finding means for the verdict."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

VERDICTS = ("failed", "incomplete", "deviated", "verified")  # worst first
EXIT_CODES = {"failed": 1, "incomplete": 3, "deviated": 0, "verified": 0}
_AMEND = 'declare it: `prereg amend -m "REASON"`'
_NEW_STUDY = (
    "nothing clears this; treat these data as seen, and register a new study on new outcomes"
)
FETCH_TAGS = "git fetch --force origin 'refs/tags/*:refs/tags/*'"
# A shallow clone follows one branch, and outcomes on the others count too.
_FETCH_HISTORY = "git fetch --unshallow --force --tags origin '+refs/heads/*:refs/remotes/origin/*'"


class Kind(NamedTuple):
    verdict: str
    hint: str
    declarable: bool = False


KINDS = {
    "outcome-before-freeze": Kind("failed", _NEW_STUDY),
    "outcome-unordered": Kind("failed", _NEW_STUDY),
    "order-lost": Kind(
        "incomplete",
        "the author can push the squashed branch again; or fetch its commits, on GitHub with "
        "`git fetch origin '+refs/pull/*/head:refs/remotes/origin/pull/*'`",
    ),
    "outcome-on-other-branch": Kind("incomplete", f"do not merge that branch; {_AMEND}", True),
    "outcome-existed-earlier": Kind("incomplete", _AMEND, True),
    "outcome-dated-earlier": Kind("incomplete", f"a wrong clock can cause this; {_AMEND}", True),
    "outcome-rewritten": Kind("incomplete", _AMEND, True),
    "path-opaque": Kind("incomplete", _AMEND, True),
    "protocol-changed": Kind("failed", _AMEND, True),
    "sealed-content-changed": Kind("failed", f"restore what was sealed, or {_AMEND}", True),
    "ledger-changed": Kind(
        "failed", "the ledger is append-only: restore it as it was first committed"
    ),
    "ledger-forked": Kind(
        "incomplete",
        f"if that branch is the published one, audit it and give up this one; otherwise {_AMEND}",
        True,
    ),
    "signature-invalid": Kind("failed", f"if the published tag is sound, fetch it: `{FETCH_TAGS}`"),
    "signature-unchecked": Kind("incomplete", "install GnuPG, which provides `gpgv`"),
    "tag-moved": Kind("failed", f"restore the tag from where it was published: `{FETCH_TAGS}`"),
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
    "witness-invalid": Kind(
        "failed", f"if the tag was made again, fetch the first one: `{FETCH_TAGS}`"
    ),
    "mapping-mismatch": Kind(
        "failed", "results under this mapping are not those of the registered design"
    ),
    "unblinded-before-seal": Kind(
        "failed", "nothing clears this; the report cannot be shown to be blind"
    ),
    "release-invalid": Kind("failed", "nothing shows that the custodians waited for this seal"),
    "external-changed": Kind(
        "failed", "restore the recorded file; if it grew, run `prereg record`"
    ),
    "report-differs": Kind(
        "failed", "the committed report is not what the registered plan computes"
    ),
    "not-reproduced": Kind("incomplete", "get the missing data, then verify again"),
    "not-frozen": Kind("incomplete", "run `prereg freeze`"),
}


class Finding(NamedTuple):
    code: str
    message: str
    hint: str
    commit: str = ""
    path: str = ""
    content: str = ""  # the git object concerned; unlike a commit id, it survives a rebase
    since: int = 0  # only an amendment numbered above this can declare it

    @property
    def verdict(self) -> str:
        return KINDS[self.code].verdict if self.code in KINDS else "failed"

    @property
    def declarable(self) -> bool:
        return self.code in KINDS and KINDS[self.code].declarable


def finding(
    code: str,
    message: str,
    commit: str = "",
    path: str = "",
    *,
    content: str = "",
    since: int = 0,
    hint: str = "",
) -> Finding:
    return Finding(code, message, hint or KINDS[code].hint, commit, path, content, since)


def worst(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=VERDICTS.index, default="incomplete")
