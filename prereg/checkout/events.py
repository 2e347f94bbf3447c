"""Adds to the ledger: plain entries, and events with their signed tags."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from prereg.checkout.published import require_published_runs, require_up_to_date
from prereg.checkout.unblindings import notes_to_add
from prereg.checkout.workspace import Workspace
from prereg.git import remotes
from prereg.git.commits import NewCommit, new_commit
from prereg.git.journal import Journal
from prereg.git.process import ProgramBroke
from prereg.keystore.signing import SigningKey, own_key
from prereg.keystore.tag_copies import keep_copy
from prereg.ledger import records, signatures
from prereg.ledger.manifests import sha256, write_manifest
from prereg.ledger.tags import read_tag, tag_payload
from prereg.model.errors import PreregError, Refused, SetupError
from prereg.model.findings import Declaration
from prereg.model.history import Files
from prereg.model.ledger import (
    RECORD_NAME,
    SEAL,
    UNBLIND,
    NamedRound,
    Record,
    is_stray,
    ledger_path,
    tag_name,
)
from prereg.model.results import Step
from prereg.model.stages import EventKind
from prereg.model.study_file import LEDGER, StudyFile
from prereg.rules.case import Case
from prereg.studyfile.fields import MAX_TOML_BYTES

_ATTRIBUTES_PATH = f"{LEDGER}/.gitattributes"
_NOT_LISTED = (
    "ask a signer of the study to do this, or to add your key (`prereg key show`) to `signers`; "
    "only if you are a signer and your key is lost, `prereg key import` a backup, "
    'or run `prereg amend --new-signer -m "REASON"`'
)


class NewEvent(NamedTuple):
    """What a command decides about an event. The rest of its record follows from the chain."""

    kind: EventKind
    study: StudyFile
    summary: str  # the subject of its commit and its tag
    manifest: Mapping[str, str]  # the digest of each file that it binds
    key: SigningKey

    # For a freeze or an amendment:
    signers: tuple[str, ...] = ()  # none means the same as before
    plan: Mapping[str, object] = {}
    follows: Mapping[str, str] = {}
    beacon: Callable[[int], NamedRound] | None = None  # gives the round for the record's time
    allocation: str = ""

    # For a freeze, whose commitment every later event repeats:
    commitment: str = ""

    # For an amendment, and `reason` for a withdrawal too:
    reason: str = ""
    declares: tuple[Declaration, ...] = ()
    outcomes_existed: bool = False
    new_signer: bool = False

    # For an unblinding, the digests of the ledger files that the object store does not have yet:
    secrets: Mapping[str, str] = {}


def add_event(workspace: Workspace, case: Case, commit: NewCommit, event: NewEvent) -> Step:
    """Add an event's record to a commit, sign its tag, and move the branch to it."""
    previous = case.standing.last

    # 1. Make sure that the event can be the next link of the chain, here and on the remote.
    tag = _unused_tag(workspace, case, event.kind)
    if previous and not workspace.offline:
        remote = remotes.default_remote(workspace.repo)
        if remote:
            require_up_to_date(workspace, case, remote)
    if event.kind == SEAL:  # An amendment has asked before it was shown to its author.
        require_published_runs(workspace, case)

    # 2. Write the record, which binds the manifest and all that is new in the ledger.
    commitment = previous.record.commitment if previous else event.commitment
    add_to_ledger(workspace, commit, {}, commitment)
    manifest_file = write_manifest(event.manifest)
    tagger, time = workspace.repo.identity()
    record = Record(
        study=workspace.id,
        study_file=event.study.path,
        event=event.kind,
        number=len(case.timeline.events) + 1,
        tag=tag,
        time=time,
        parent=commit.parent,
        previous=previous.fingerprint if previous else "",
        manifest=sha256(manifest_file),
        signers=event.signers or listed_signers(case),
        commitment=commitment,
        attachments=_attachments(workspace, case, commit, event.secrets),
        reason=event.reason,
        outcomes_existed=event.outcomes_existed,
        new_signer=event.new_signer,
        declares=event.declares,
        follows=dict(event.follows),
        plan=dict(event.plan),
        beacon=event.beacon(time) if event.beacon else None,
        allocation=event.allocation,
    )
    record_file = _record_file(record)
    fingerprint = sha256(record_file)

    # 3. Store the commit. No ref leads to it yet.
    commit.add_exact({record.path: record_file, record.manifest_path: manifest_file})
    subject = f"{workspace.id}: {event.summary}"
    written = commit.write(f"{subject}\n\n{event.reason}" if event.reason else subject)

    # 4. Sign the tag. An event's own list of signers counts only where trust begins anew.
    begins_trust = previous is None or event.new_signer
    allowed = record.signers if begins_trust else listed_signers(case)
    payload = tag_payload(tag, written, tagger, subject, fingerprint)
    signed_tag = _signed(workspace.id, payload, event.key, allowed)

    # 5. Move the branch and create the tag, as one step.
    keep_copy(workspace.home, fingerprint, signed_tag)
    commit.publish(workspace.journal, event.kind, written, tag, signed_tag)
    return Step(
        study=workspace.id,
        summary=f"signed {tag}",
        tag=tag,
        commit=written,
        fingerprint=fingerprint,
        files=tuple(sorted(event.manifest)),
    )


def _unused_tag(workspace: Workspace, case: Case, kind: EventKind) -> str:
    """Return the name of the next event's tag, or refuse if some tag has it already."""
    earlier = [event.kind for event in case.timeline.events]
    tag = tag_name(workspace.id, kind, earlier)
    if workspace.repo.resolve(f"refs/tags/{tag}"):
        hint = "it is not one of this study's; rename it, or the study"
        raise Refused(f"a tag named {tag} exists already", hint)
    return tag


def _attachments(
    workspace: Workspace, case: Case, commit: NewCommit, secrets: Mapping[str, str]
) -> dict[str, str]:
    """Return the digests of the ledger files that no record binds yet, by their names."""
    attached = set(secrets)
    for event in case.timeline.events:
        attached.update(event.record.attachments)
    folder = ledger_path(workspace.id)
    stored = {}
    digests = dict(secrets)
    for path, entry in commit.files().items():
        if not path.startswith(folder) or is_stray(workspace.id, path):
            continue
        name = path.removeprefix(folder)
        if name in attached or _is_bound_otherwise(name):
            continue
        if entry.oid in commit.exact:
            digests[name] = sha256(commit.exact[entry.oid])
        else:
            stored[name] = entry
    digests.update(workspace.digests(case, stored))
    return dict(sorted(digests.items()))


def _is_bound_otherwise(name: str) -> bool:
    """Return True for a pointer, a record or a manifest, which are never attachments."""
    if name.startswith("external/"):
        return True
    return RECORD_NAME.fullmatch(name.replace(".sha256", ".toml")) is not None


def _record_file(record: Record) -> bytes:
    """Return the bytes of a record, or refuse if an auditor would not read so many."""
    data = records.write(record)
    if len(data) > MAX_TOML_BYTES:
        message = f"the record would exceed {MAX_TOML_BYTES // 2**20} MiB"
        raise Refused(message, "declare fewer changes at a time")
    return data


def _signed(study: str, payload: bytes, key: SigningKey, allowed: tuple[str, ...]) -> bytes:
    """Return a tag with its signature, once that is seen to be by one of the allowed keys."""
    signature = key.sign(payload)
    if not signatures.check(payload, signature, allowed).keys:
        message = f"the signature is not by a key that study {study} lists"
        raise SetupError(message, _NOT_LISTED, code="signer-unlisted")
    return payload + signature


def listed_signers(case: Case) -> tuple[str, ...]:
    """Return the public keys that may sign the next event of a frozen study."""
    return case.timeline.events[-1].record.signers


def listed_key(workspace: Workspace, case: Case) -> SigningKey:
    """Return the user's key for an event after the freeze, if the study lists it."""
    listed = listed_signers(case)
    key = own_key(workspace.repo, workspace.home, listed)
    if key is None:
        problem = "this machine has no signing key"
    elif key.public in listed:
        return key
    elif key.public.startswith("-----"):
        return key  # An OpenPGP key's text varies, so its signature must decide.
    else:
        problem = "your signing key is not one"
    message = f"{problem} that study {workspace.id} lists"
    raise SetupError(message, _NOT_LISTED, code="signer-unlisted")


def push_if_possible(workspace: Workspace) -> str:
    """Return the command that publishes an event, or "" if there is no remote."""
    return "prereg push" if workspace.repo.has_remote() else ""


def may_sign(workspace: Workspace, case: Case) -> bool:
    """Return True if the user has a key for the next event of a frozen study."""
    try:
        listed_key(workspace, case)
    except (PreregError, ProgramBroke):
        return False
    return True


def add_to_ledger(
    workspace: Workspace, commit: NewCommit, files: Mapping[str, bytes], commitment: str = ""
) -> None:
    """Add files to a commit, given by their names inside the study's ledger folder.

    With a `commitment`, the uses of that vault and the undone unblindings that are not yet on
    record go with them.
    """
    committed = commit.files()
    additions = {ledger_path(workspace.id, name): data for name, data in files.items()}
    if commitment:
        additions.update(_pending_uses(workspace, commitment, committed))
        additions.update(_undone_unblindings(workspace, commitment, committed))
    if _ATTRIBUTES_PATH not in committed:
        additions[_ATTRIBUTES_PATH] = records.ATTRIBUTES
    commit.add_exact(additions)


def _pending_uses(
    workspace: Workspace, commitment: str, committed: Collection[str]
) -> dict[str, bytes]:
    """Return this machine's notes of opening the vault that the ledger lacks, by ledger path."""
    pending = {}
    for note in workspace.home.uses(commitment).glob("[!.]*"):
        path = ledger_path(workspace.id, f"uses/{note.name}")
        if path not in committed:
            pending[path] = note.read_bytes()
    return pending


def _undone_unblindings(
    workspace: Workspace, commitment: str, committed: Files
) -> dict[str, bytes]:
    """Return the unblindings that this machine made and the commit lacks, by ledger path."""
    folder = ledger_path(workspace.id)
    held = {}
    for path, entry in committed.items():
        if path.startswith(folder) and path.endswith(f"-{UNBLIND}.toml"):
            held[path] = entry
    record_files = list(workspace.read(held).values()) if held else []
    notes = notes_to_add(workspace.id, commitment, besides=list(map(sha256, record_files)))
    return {path: data for path, data in notes.items() if path not in committed}


def commit_entries(
    workspace: Workspace, verb: str, summary: str, files: Mapping[str, bytes], commitment: str = ""
) -> str:
    """Commit some ledger files on top of HEAD, with no tag, and return the commit."""
    with new_commit(workspace.repo, workspace.repo.head()) as commit:
        add_to_ledger(workspace, commit, files, commitment)
        return publish(workspace, commit, verb, summary)


def publish(workspace: Workspace, commit: NewCommit, verb: str, summary: str) -> str:
    """Store a commit that has no tag, move the branch to it, and return its name."""
    written = commit.write(f"{workspace.id}: {summary}")
    commit.publish(workspace.journal, verb, written)
    return written


def resumed(workspace: Workspace, journal: Journal) -> Step:
    """Return what to tell the user about an interrupted step that is now complete."""
    fingerprint = ""
    if journal.tag:
        fingerprint = read_tag(workspace.repo.tag_object(journal.tag_object)).fingerprint
    return Step(
        study=workspace.id,
        summary=f"completed the {journal.verb} that was interrupted",
        tag=journal.tag,
        commit=journal.commit,
        fingerprint=fingerprint,
        next="prereg status",
    )
