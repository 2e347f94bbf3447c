"""Adds to the ledger: plain entries, and events with their signed tags."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from prereg.checkout.published import require_up_to_date
from prereg.checkout.workspace import Workspace
from prereg.git import remotes
from prereg.git.commits import Journal, NewCommit, new_commit
from prereg.keystore.signing import SigningKey, own_key
from prereg.ledger import records, signatures
from prereg.ledger.manifests import sha256, write_manifest
from prereg.ledger.tags import read_tag, tag_payload
from prereg.model.errors import Refused, SetupError
from prereg.model.history import Files
from prereg.model.ledger import RECORD_NAME, Record, ledger_path, tag_name
from prereg.model.results import Step
from prereg.model.stages import EventKind
from prereg.model.study_file import LEDGER, StudyFile
from prereg.rules.case import Case
from prereg.studyfile.fields import MAX_TOML_BYTES

_NOT_LISTED = (
    "use a key that it lists, or have a signer add yours (`prereg key show`) to `signers` and amend; "
    'if the key is lost, `prereg key import` a backup, or `prereg amend --new-signer -m "REASON"`'
)


def add_to_ledger(
    workspace: Workspace, commit: NewCommit, files: Mapping[str, bytes], commitment: str = ""
) -> None:
    """`files` are named from the study's ledger folder. Uses of the vault that are not yet on record go with them."""
    held = commit.files()
    uses = workspace.home.uses(commitment).glob("[!.]*") if commitment else ()
    pending = {
        f"uses/{use.name}": use
        for use in uses
        if ledger_path(workspace.id, f"uses/{use.name}") not in held
    }
    named = {**files, **{name: use.read_bytes() for name, use in pending.items()}}
    exact = {ledger_path(workspace.id, name): data for name, data in named.items()}
    if f"{LEDGER}/.gitattributes" not in held:
        exact[f"{LEDGER}/.gitattributes"] = records.ATTRIBUTES
    commit.add_exact(exact)


def commit_entries(
    workspace: Workspace, verb: str, summary: str, files: Mapping[str, bytes], commitment: str = ""
) -> str:
    with new_commit(workspace.repo, workspace.repo.head()) as commit:
        add_to_ledger(workspace, commit, files, commitment)
        return publish(workspace, commit, verb, summary)


def publish(workspace: Workspace, commit: NewCommit, verb: str, summary: str) -> str:
    written = commit.write(f"{workspace.id}: {summary}")
    commit.publish(workspace.journal, verb, written)
    return written


def listed_key(workspace: Workspace, case: Case) -> SigningKey:
    """The user's key, for an event after the freeze. An OpenPGP key's text varies, so its signature must decide."""
    listed = case.timeline.events[-1].record.signers
    key = own_key(workspace.repo, workspace.home, listed)
    if not key or (key.public not in listed and not key.public.startswith("-----")):
        problem = "your signing key is not one" if key else "this machine has no signing key"
        raise SetupError(
            f"{problem} that study {workspace.id} lists", _NOT_LISTED, code="signer-unlisted"
        )
    return key


def add_event(
    workspace: Workspace,
    case: Case,
    commit: NewCommit,
    study: StudyFile,
    event: EventKind,
    summary: str,
    manifest: Mapping[str, str],
    key: SigningKey,
    secrets: Mapping[str, str] = {},
    **fields: Any,
) -> Step:
    """Record, commit and tag. `secrets` are the digests of ledger files that the object store does not have yet."""
    repo, earlier = workspace.repo, [one.record for one in case.timeline.events]
    previous = case.timeline.events[-1] if earlier else None
    tag = tag_name(study.id, event, [record.event for record in earlier])
    if repo.resolve(f"refs/tags/{tag}"):
        raise Refused(
            f"a tag named {tag} exists already",
            "it is not one of this study's; rename it, or the study",
        )
    if previous and not workspace.offline and (remote := remotes.default_remote(repo)):
        require_up_to_date(workspace, case, remote)
    commitment = fields.pop("commitment", previous.record.commitment if previous else "")
    add_to_ledger(workspace, commit, {}, commitment)
    attached = {name for record in earlier for name in record.attachments}.union(secrets)
    unattached = _loose_entries(study.id, commit.files(), attached)
    identity, time = repo.identity()
    manifest_file = write_manifest(manifest)
    record = Record(
        study=study.id,
        study_file=study.path,
        event=event,
        number=len(earlier) + 1,
        tag=tag,
        time=time,
        parent=commit.parent,
        previous=previous.fingerprint if previous else "",
        manifest=sha256(manifest_file),
        signers=fields.pop("signers", None) or earlier[-1].signers,
        commitment=commitment,
        attachments=workspace.digests(case, unattached) | dict(secrets),
        **fields,
    )
    record_file = records.write(record)
    if len(record_file) > MAX_TOML_BYTES:
        raise Refused(
            f"the record would exceed {MAX_TOML_BYTES >> 20} MiB", "declare fewer changes at a time"
        )
    fingerprint = sha256(record_file)
    commit.add_exact({record.path: record_file, record.manifest_path: manifest_file})
    written = commit.write(
        f"{study.id}: {summary}" + (f"\n\n{record.reason}" if record.reason else "")
    )

    payload = tag_payload(tag, written, identity, f"{study.id}: {summary}", fingerprint)
    signature = key.sign(payload)
    allowed = record.signers if record.new_signer or not previous else previous.record.signers
    if not signatures.check(payload, signature, allowed).keys:
        raise SetupError(
            f"the signature is not by a key that study {study.id} lists",
            _NOT_LISTED,
            code="signer-unlisted",
        )
    commit.publish(workspace.journal, event, written, tag, payload + signature)
    return Step(study.id, f"signed {tag}", tag, written, fingerprint, tuple(sorted(manifest)))


def _loose_entries(study: str, files: Files, attached: set[str]) -> Files:
    """Ledger files that no record binds yet, by name. Pointers and manifests are bound in other ways."""
    folder = ledger_path(study)
    names = {
        path.removeprefix(folder): entry for path, entry in files.items() if path.startswith(folder)
    }
    return {
        name: entry
        for name, entry in names.items()
        if name not in attached
        and not name.startswith("external/")
        and not RECORD_NAME.fullmatch(name.replace(".sha256", ".toml"))
    }


def resumed(workspace: Workspace, journal: Journal) -> Step:
    signed = (
        read_tag(workspace.repo.run("cat-file", "tag", journal.tag_object)).fingerprint
        if journal.tag
        else ""
    )
    summary = f"completed the {journal.verb} that was interrupted"
    return Step(workspace.id, summary, journal.tag, journal.commit, signed, next="prereg status")
