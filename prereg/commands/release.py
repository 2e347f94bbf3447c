"""A custodian's side: check the study and its seal, and only then give up a share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from prereg.blinding import custody, vault
from prereg.checkout.gate import refuse_on
from prereg.checkout.sealing import refuse_unsealed_overlap
from prereg.evidence.attestations import RELEASE_NAMESPACE
from prereg.git.disk import write_durably
from prereg.keystore.home import Home
from prereg.keystore.signing import SigningKey
from prereg.ledger import records
from prereg.model.errors import Refused, UsageError, VaultError
from prereg.model.evidence import Event
from prereg.model.ledger import SEAL, UNBLIND, Release
from prereg.model.public_keys import can_receive
from prereg.model.results import Step, StudyReport
from prereg.review.verify import Request, audited

Confirm = Callable[[StudyReport, Sequence[str]], bool]  # shown the study and what its seal binds


def release(
    source: str | Path,
    request: Request,
    envelope: Path,
    key_file: Path,
    out: Path,
    confirm: Confirm,
) -> Step:
    if out.exists() and not out.read_bytes().startswith(b'{\n "prereg_release"'):
        raise Refused(f"{out} exists, and is no release", "give --out a new name")
    identity = vault.unlock(key_file)
    shares = _own_shares(envelope, identity)
    with audited(source, request) as (_, results):
        matching = [
            (case, report, share)
            for case, report in results
            for share in shares
            if (share.study, share.commitment)
            == (report.id, report.blinding and report.blinding.commitment)
        ]
    if not matching:
        named = [
            one
            for _, report in results
            if report.id in {share.study for share in shares}
            for one in report.findings
        ]
        refuse_on(named, "the study does not verify, so your share stays with you")
        hint = "ask the researcher for the right repository, and whether the codes were drawn again"
        raise Refused(
            "your envelope is for no frozen study of this repository", hint, code="envelope-foreign"
        )
    if len(matching) > 1:
        raise UsageError("your envelopes fit several studies here", "choose one with --study")
    ((case, report, share),) = matching
    refuse_on(report.findings, f"study {report.id} does not verify, so your share stays with you")
    if not case.evidence.draw or custody.draw_digest(case.evidence.draw) != share.draw:
        message = (
            f"study {report.id} misstates how your envelope was made, so your share stays with you"
        )
        raise Refused(
            message,
            "its custodians, threshold or codes were edited; tell the others",
            code="draw-changed",
        )
    seal = case.timeline.events[-1]
    if seal.record.event != SEAL or any(
        event.record.event == UNBLIND for event in case.timeline.events
    ):
        state = "is unblinded already" if report.stage == "unblinded" else "is not sealed"
        raise Refused(
            f"study {report.id} {state}, so your share stays with you",
            "it is due after `prereg seal`",
            code="not-sealed",
        )
    refuse_unsealed_overlap(case)

    home = Home(None)
    memory = home.released(share.commitment)
    seals = _continued_seals(memory, case.timeline.events)
    if not confirm(report, sorted(seal.manifest or ())):
        raise Refused("nothing was released", "run it again when you agree")
    first = seals[0] if seals else seal.fingerprint
    statement = records.write(
        Release(report.id, share.commitment, seal.fingerprint, first, identity.public)
    )
    signature = SigningKey(identity.public, str(key_file)).sign(statement, RELEASE_NAMESPACE)
    answer = custody.ReleaseFile(
        statement, signature, share.encrypted_to(filter(can_receive, seal.record.signers))
    )
    with home.locked():
        seals = _continued_seals(memory, case.timeline.events)
        home.write(
            memory,
            "".join(f"{one}\n" for one in dict.fromkeys([*seals, seal.fingerprint])).encode(),
        )
    write_durably(out, answer.to_bytes())
    summary = f"released your share for {seal.record.tag}; send {out} to the researcher"
    return Step(
        report.id, summary, seal.record.tag, fingerprint=seal.fingerprint, files=(str(out),)
    )


def _continued_seals(memory: Path, events: Sequence[Event]) -> list[str]:
    """The seals for which this share was released before. All must be in this chain."""
    seals = memory.read_text().split() if memory.exists() else []
    if lost := [one for one in seals if all(event.fingerprint != one for event in events)]:
        raise Refused(
            f"you released this share for another seal, {lost[0]}, which this history does not hold",
            "the mapping may have been seen before this report was written; tell the other custodians",
            code="seal-replaced",
        )
    return seals


def _own_shares(envelope: Path, identity: vault.Identity) -> list[custody.Share]:
    hint = "give the envelope made for you, and the private key that it was made for"
    if not envelope.is_dir():
        return [
            custody.open_share(envelope.read_bytes(), identity, f"the envelope {envelope}", hint)
        ]
    shares, damage = set(), None
    for file in sorted(envelope.glob("[!.]*.age")):
        try:
            shares.add(
                custody.open_share(file.read_bytes(), identity, f"the envelope {file}", hint)
            )
        except VaultError as error:
            damage = damage if isinstance(error, vault.WrongKey) else error
    if not shares:
        raise damage or vault.WrongKey(f"no envelope in {envelope} is for this key", hint)
    return list(shares)
