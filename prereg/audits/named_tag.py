"""Finds the tag that the auditor names as the registration, and checks its signature."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from prereg.evidence.trust import pinned_keys
from prereg.git.graph import peel
from prereg.git.objects import Objects
from prereg.ledger import signatures
from prereg.ledger.tags import TagObject, read_tag
from prereg.model.allowed_keys import valid_at
from prereg.model.audit import AuditedTag, SignatureState, TagKind
from prereg.model.errors import UsageError
from prereg.model.findings import FETCH_TAGS, Finding, finding

_ASK_THE_AUTHORS = "ask the authors for their key, and for the tag as they published it"


class NamedTag(NamedTuple):
    """A tag, with what its signature shows."""

    commit: str
    description: AuditedTag
    findings: tuple[Finding, ...]


def check_tag(
    objects: Objects, refs: Mapping[str, str], name: str, signers: Path | None
) -> NamedTag:
    """Return the tag of this name. With `signers`, one of those keys must have signed it."""
    name = name.removeprefix("refs/tags/")
    oid = refs.get(f"refs/tags/{name}")
    target = peel(objects, [oid])[oid] if oid else None
    if target is None or not target.commit:
        hint = f"run `{FETCH_TAGS}`, or leave --tag out"
        raise UsageError(f"no commit has the tag {name!r}", hint)

    tag = read_tag(target.tag)
    kind = _annotated_kind(tag) if target.tag else "lightweight"
    keys = pinned_keys(signers) if signers else {}
    checked = signatures.check(tag.payload, tag.signature, keys)

    state = _state_of(tag, checked)
    findings = []
    if tag.signature and tag.name != name:
        state = "invalid"
        findings.append(_invalid(f"{name} was signed as {tag.name}"))
    elif kind == "ssh" and not checked.key_id:
        # An SSH signature carries its own key, so it can always be checked for soundness.
        state = "invalid"
        findings.append(_invalid(f"{name} is not what was signed"))
    elif checked.keys is None:
        message = f"the signature of {name} cannot be checked here"
        findings.append(finding("signature-unchecked", message))
    elif signers and not checked.keys:
        findings.append(_invalid(f"{name} is not signed by any key given with --signers"))
    elif signers and not valid_at(keys, checked.keys, tag.time):
        state = "valid"
        limits = "`valid-after`, `valid-before` or `namespaces`"
        findings.append(_invalid(f"{name} is outside the {limits} of its key in --signers"))

    description = AuditedTag(
        name=name, kind=kind, signature=state, tagger=tag.tagger, key=checked.key_id
    )
    return NamedTag(target.commit, description, tuple(findings))


def _annotated_kind(tag: TagObject) -> TagKind:
    if not tag.signature:
        return "unsigned"
    if tag.signature.startswith(b"-----BEGIN SSH"):
        return "ssh"
    if tag.signature.startswith(b"-----BEGIN PGP"):
        return "openpgp"
    return "x509"


def _state_of(tag: TagObject, checked: signatures.Checked) -> SignatureState:
    if checked.keys:
        return "trusted"
    if checked.key_id:
        return "valid"
    return "unchecked" if tag.signature else "none"


def _invalid(message: str) -> Finding:
    return finding("signature-invalid", message, hint=_ASK_THE_AUTHORS)
