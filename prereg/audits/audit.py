"""The order rule for a repository that never used this tool. Like `verify`, it only reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from prereg.audits.history import LIST, Reading
from prereg.evidence.trust import pinned_keys
from prereg.git import remotes
from prereg.git.graph import peel
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.git.revisions import chosen_revision
from prereg.ledger import signatures
from prereg.ledger.tags import read_tag
from prereg.model.audit import Audit, AuditedTag
from prereg.model.errors import UsageError
from prereg.model.findings import FETCH_OBJECTS, FETCH_TAGS, Finding, finding
from prereg.model.patterns import Patterns, resolve

_SIGNATURES = {
    b"-----BEGIN SSH": "ssh",
    b"-----BEGIN PGP": "openpgp",
    b"-----BEGIN SIG": "x509",
    b"": "unsigned",
}


def audit(
    source: str,
    protocol: Sequence[str],
    outcomes: Sequence[str],
    tag: str | None,
    rev: str,
    signers: Path | None,
) -> Audit:
    if signers and not tag:
        raise UsageError("--signers checks the signature of a tag", "name the tag with --tag")
    with remotes.opened(source) as repo, Objects(repo) as objects:
        refs, folder = repo.refs(), folder_in(repo, source)
        roles = _patterns("--protocol", protocol, folder), _patterns("--outcomes", outcomes, folder)
        revision = commit_of(objects, refs, rev)
        tagged, described, findings = (
            ("", None, []) if tag is None else _tag(objects, refs, tag, signers)
        )
        reading = Reading(objects, refs, revision, tagged, *roles)
        history = reading.history
        result = Audit(
            "unknown",
            revision,
            tuple(protocol),
            tuple(outcomes),
            described,
            reading.count,
            tuple(findings),
        )
        if history.whole:
            return reading.judge(result)
        hint = "" if history.shallow else FETCH_OBJECTS
        lack = finding("history-shallow", "part of the history is not in this copy", hint=hint)
        return result._replace(findings=(lack, *findings))


def folder_in(repo: Repository, source: str) -> str:
    """Paths are relative to the folder that was named, as they are for git."""
    inside = Path(source).resolve().relative_to(repo.root).as_posix() if repo.has_work_tree else "."
    return "" if inside == "." else inside


def commit_of(objects: Objects, refs: Mapping[str, str], rev: str) -> str:
    named = chosen_revision(objects.repo, refs, rev)
    if not named or not (commit := peel(objects, [named])[named].commit):
        raise UsageError(f"{rev!r} is not a commit", "name a branch, a tag or a commit with --rev")
    return commit


def _patterns(option: str, written: Sequence[str], folder: str) -> Patterns:
    for text in written:
        try:
            resolve(folder, text.removeprefix("!"))
        except ValueError as error:
            cause = str(error).partition("; write it")[0]
            raise UsageError(
                f"{option} {text!r} {cause}", "give it relative to the repository's folder"
            ) from None
    if not (patterns := Patterns(written, folder, ignore_case=option == "--outcomes")):
        raise UsageError(f"the audit needs {option} with a path to include", LIST)
    return patterns


def _tag(
    objects: Objects, refs: Mapping[str, str], name: str, signers: Path | None
) -> tuple[str, AuditedTag, list[Finding]]:
    name = name.removeprefix("refs/tags/")
    oid = refs.get(f"refs/tags/{name}")
    if not oid or not (target := peel(objects, [oid])[oid]).commit:
        raise UsageError(
            f"no commit has the tag {name!r}", f"run `{FETCH_TAGS}`, or leave --tag out"
        )
    stated = read_tag(target.tag)
    kind = _SIGNATURES[stated.signature[:14]] if target.tag else "lightweight"
    keys = pinned_keys(signers) if signers else frozenset[str]()
    by, key = signatures.check(stated.payload, stated.signature, keys)
    state = "trusted" if by else "valid" if key else "unchecked" if stated.signature else "none"
    ask = "ask the authors for their key, and for the tag as they published it"
    findings = []
    if stated.signature and stated.name != name:
        state, findings = (
            "invalid",
            [finding("signature-invalid", f"{name} was signed as {stated.name}", hint=ask)],
        )
    elif kind == "ssh" and not key:
        state, findings = (
            "invalid",
            [finding("signature-invalid", f"{name} is not what was signed", hint=ask)],
        )
    elif by is None:
        findings = [
            finding("signature-unchecked", f"the signature of {name} cannot be checked here")
        ]
    elif signers and not by:
        findings = [
            finding(
                "signature-invalid",
                f"{name} is not signed by any key given with --signers",
                hint=ask,
            )
        ]
    return target.commit, AuditedTag(name, kind, state, stated.tagger, key), findings
