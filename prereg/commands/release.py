"""A custodian's side: check the study and its seal, and only then give up a share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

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
from prereg.model.findings import Finding
from prereg.model.ledger import Release
from prereg.model.public_keys import can_receive
from prereg.model.results import Step, StudyReport
from prereg.review.verify import Request, audited
from prereg.rules.case import Case

# Asks the custodian, who is shown the study and the paths that its seal binds.
Confirm = Callable[[StudyReport, Sequence[str]], bool]

_START_OF_A_RELEASE = b'{\n "prereg_release"'
_KEPT = "so your share stays with you"


class _Match(NamedTuple):
    """A study, and the custodian's share of the key to its vault."""

    case: Case
    report: StudyReport
    share: custody.Share


def release(
    source: str | Path,
    request: Request,
    envelope: Path,
    key_file: Path,
    out: Path,
    confirm: Confirm,
) -> Step:
    """Write the custodian's share to `out`, with a signed statement of the seal that it is for."""
    if out.exists() and not out.read_bytes().startswith(_START_OF_A_RELEASE):
        raise Refused(f"{out} exists, and is no release", "give --out a new name")

    # 1. Open the envelope, and verify the study that it is for.
    identity = vault.unlock(key_file)
    shares = _own_shares(envelope, identity)
    case, report, share = _matching_study(source, request, shares)
    refuse_on(report.findings, f"study {report.id} does not verify, {_KEPT}")
    _require_same_draw(case, share)

    # 2. The blind report must be sealed, in a history that holds every seal released for before.
    seal = _blind_seal(case)
    refuse_unsealed_overlap(case)
    recipients = [key for key in seal.record.signers if can_receive(key)]
    if not recipients:
        raise Refused(
            f"age can encrypt to none of the study's signers, {_KEPT}",
            "ask the researcher to add an ssh-ed25519 key to `signers`, amend, and seal again",
        )
    home = Home(None)
    memory = home.released(share.commitment)
    earlier_seals = _seals_released_for(memory, case.timeline.events)
    if not confirm(report, sorted(seal.manifest or ())):
        raise Refused("nothing was released", "run it again when you agree")

    # 3. Sign the statement, and encrypt the share to the study's signers.
    released = Release(
        study=report.id,
        commitment=share.commitment,
        seal=seal.fingerprint,
        first_seal=earlier_seals[0] if earlier_seals else seal.fingerprint,
        custodian=identity.public,
    )
    statement = records.write(released)
    signature = SigningKey(identity.public, str(key_file)).sign(statement, RELEASE_NAMESPACE)
    answer = custody.ReleaseFile(statement, signature, share.encrypted_to(recipients))

    # 4. Remember the seal before the share leaves. Another release may have run in the meantime.
    with home.locked():
        seals = _seals_released_for(memory, case.timeline.events)
        if seal.fingerprint not in seals:
            seals.append(seal.fingerprint)
        home.write(memory, ("\n".join(seals) + "\n").encode())
    write_durably(out, answer.to_bytes())
    return Step(
        study=report.id,
        summary=f"released your share for {seal.name}; send {out} to the researcher",
        tag=seal.name,
        fingerprint=seal.fingerprint,
        files=(str(out),),
    )


def _own_shares(envelope: Path, identity: vault.Identity) -> list[custody.Share]:
    """Return the share in an envelope, or those in a folder's envelopes that this key opens."""
    hint = "give the envelope made for you, and the private key that it was made for"

    def share_in(file: Path) -> custody.Share:
        return custody.open_share(file.read_bytes(), identity, f"the envelope {file}", hint)

    if not envelope.is_dir():
        return [share_in(envelope)]
    shares = set()
    damage = None
    for file in sorted(envelope.glob("[!.]*.age")):
        try:
            shares.add(share_in(file))
        except vault.WrongKey:
            continue  # it is another custodian's
        except VaultError as error:
            damage = error
    if shares:
        return list(shares)
    raise damage or vault.WrongKey(f"no envelope in {envelope} is for this key", hint)


def _matching_study(
    source: str | Path, request: Request, shares: Sequence[custody.Share]
) -> _Match:
    """Return the one study whose freeze commits to the mapping of one of these shares."""
    matches = []
    findings: list[Finding] = []  # of the studies that an envelope names
    with audited(source, request) as (_, results):
        for case, report in results:
            own_shares = [share for share in shares if share.study == report.id]
            if own_shares:
                findings += report.findings
            for share in own_shares:
                if report.blinding and report.blinding.commitment == share.commitment:
                    matches.append(_Match(case, report, share))
    if len(matches) > 1:
        raise UsageError("your envelopes fit several studies here", "choose one with --study")
    if matches:
        return matches[0]
    refuse_on(findings, f"the study does not verify, {_KEPT}")
    raise Refused(
        "your envelope is for no frozen study of this repository",
        "ask the researcher for the right repository, and whether the codes were drawn again",
        code="envelope-foreign",
    )


def _require_same_draw(case: Case, share: custody.Share) -> None:
    """Refuse unless the ledger describes the draw as the envelope does."""
    draw = case.evidence.draw
    if not draw or custody.draw_digest(draw) != share.draw:
        raise Refused(
            f"study {case.evidence.id} misstates how your envelope was made, {_KEPT}",
            "its custodians, threshold or codes were edited; tell the others",
            code="draw-changed",
        )


def _blind_seal(case: Case) -> Event:
    """Return the seal on the blind report, or refuse if the study does not await unblinding."""
    standing = case.standing
    if standing.last and standing.awaits_unblinding:
        return standing.last
    state = "is unblinded already" if standing.is_revealed else "is not sealed"
    message = f"study {case.evidence.id} {state}, {_KEPT}"
    raise Refused(message, "it is due after `prereg seal`", code="not-sealed")


def _seals_released_for(memory: Path, events: Sequence[Event]) -> list[str]:
    """Return the seals for which this share was released before. Refuse if the events lack one."""
    seals = memory.read_text().split() if memory.exists() else []
    fingerprints = {event.fingerprint for event in events}
    for seal in seals:
        if seal not in fingerprints:
            raise Refused(
                f"you released this share for another seal, {seal}, "
                "which this history does not hold",
                "the mapping may have been seen before this report was written; "
                "tell the other custodians",
                code="seal-replaced",
            )
    return seals
