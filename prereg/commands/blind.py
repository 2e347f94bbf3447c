"""Draws the codes, and locks their meaning away."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from prereg.blinding import custody, mapping, vault
from prereg.checkout.events import commit_entries
from prereg.checkout.registering import require_never_frozen
from prereg.checkout.workspace import Workspace
from prereg.git.disk import write_durably
from prereg.keystore.home import refuse_inside
from prereg.ledger import records
from prereg.ledger.manifests import sha256
from prereg.model.blinding import Blinding
from prereg.model.errors import Refused, UsageError
from prereg.model.history import Files
from prereg.model.ledger import Draw, ledger_path
from prereg.model.public_keys import ssh_fingerprint
from prereg.model.results import Step


class _Envelope(NamedTuple):
    role: str  # "custodian-1", "custodian-2" and so on, or "operator"
    recipient: str  # the public key that opens it
    data: bytes


def blind(workspace: Workspace, envelopes: Path | None = None, *, redraw: bool = False) -> Step:
    """Draw the codes, unless the study has some already and `redraw` is not set.

    Earlier vaults are never deleted, so whatever used their codes can still be read.
    """
    with workspace.writing() as interrupted:
        study = workspace.study_file()
        blinding = study.blinding
        if not blinding:
            hint = "add it, with `column` and `conditions`"
            raise UsageError(f"{study.path} has no [blinding]", hint)
        if envelopes and not blinding.custodians and not blinding.operator:
            message = f"{study.path} names nobody to give an envelope to"
            raise UsageError(message, "list `custodians` in [blinding]")
        case = workspace.inspect(study)
        hint = "codes are drawn before the freeze; `prereg blind --codes` lists them"
        require_never_frozen(case, hint)

        earlier = case.evidence.draw
        # A redraw that was interrupted has just been completed, and is not made a second time.
        if earlier and (interrupted or not redraw):
            return _keep_codes(workspace, blinding, earlier, envelopes)
        return _draw_codes(workspace, blinding, case.evidence.current, envelopes)


def drawn(workspace: Workspace) -> Draw:
    """Return the public part of the study's draw, which has the codes."""
    draw = workspace.inspect().evidence.draw
    if not draw:
        message = f"study {workspace.id} has no codes yet"
        raise Refused(message, "run `prereg blind`", code="not-blinded")
    return draw


def _keep_codes(workspace: Workspace, blinding: Blinding, draw: Draw, folder: Path | None) -> Step:
    """Confirm that an earlier draw still fits, and show any of its envelopes that are hidden."""
    if draw.design != blinding.design():
        raise Refused(
            "[blinding] has changed since the codes were drawn",
            "run `prereg blind --redraw` if no data or label uses the present codes",
            code="already-blinded",
        )
    files = _show_envelopes(folder, draw.commitment)
    notes = []
    if not blinding.custodians and not workspace.home.vault_key(draw.commitment).exists():
        notes.append(f"their vault is not on this machine; {draw.drawn_by} must still have it")
    return Step(
        study=workspace.id,
        summary=f"study {workspace.id} has its codes already; --redraw would replace them",
        files=files,
        notes=tuple(notes),
        next="prereg freeze",
    )


def _draw_codes(
    workspace: Workspace, blinding: Blinding, committed: Files, folder: Path | None
) -> Step:
    """Draw a new mapping, store it, and commit its public part."""
    if blinding.custodians and not folder:
        hint = "give --envelopes DIR, outside the repository"
        raise UsageError("the custodians need their envelopes", hint)
    if folder:
        refuse_inside(workspace.repo, folder, "the folder for the envelopes")

    mapping_file = mapping.draw(workspace.id, blinding)
    draw = _public_part(workspace, blinding, mapping_file)
    # Every secret is on disk before the ledger refers to it.
    notes = _lock_away(workspace, blinding, draw, mapping_file, folder)
    prefix = ledger_path(workspace.id, "blinding-")
    earlier_draws = [path for path in committed if path.startswith(prefix)]
    name = f"blinding-{len(earlier_draws) + 1}.toml"
    commit = commit_entries(workspace, "blind", "draw the codes", {name: records.write(draw)})

    return Step(
        study=workspace.id,
        summary="drew the codes, and locked their meaning away",
        commit=commit,
        files=_show_envelopes(folder, draw.commitment),
        notes=tuple(notes),
        next="prereg freeze",
    )


def _public_part(workspace: Workspace, blinding: Blinding, mapping_file: bytes) -> Draw:
    """Return what the ledger may say of a mapping: its digest, its design and its codes."""
    committer, _ = workspace.repo.identity()
    name_and_address, _seconds, _zone = committer.rsplit(" ", 2)
    key = mapping.read_key(mapping_file)
    return Draw(
        commitment=sha256(mapping_file),
        drawn_by=name_and_address,
        design=dict(blinding.design()),
        codes={column: tuple(names) for column, names in key.codes().items()},
        has_row_codes=bool(key.coded_by_row),
    )


def _lock_away(
    workspace: Workspace, blinding: Blinding, draw: Draw, mapping_file: bytes, folder: Path | None
) -> list[str]:
    """Write the vault, and its key or the envelopes. Return what the user must now do."""
    home = workspace.home
    sealed, key = vault.new_vault(mapping_file, blinding.operator)
    envelopes = []
    notes = []
    if blinding.custodians:
        shares = custody.envelopes(workspace.id, draw, sealed, key, blinding)
        for index, custodian in enumerate(blinding.custodians):
            envelopes.append(_Envelope(f"custodian-{index + 1}", custodian, shares[index]))
        if 2 * blinding.threshold <= len(shares):
            notes.append(
                "`threshold` is no majority, "
                "so some custodians could release early without the others knowing"
            )
    else:
        home.write(home.vault_key(draw.commitment), key + b"\n")
        notes.append(f"only {home.path} holds the mapping; back it up with `prereg key export`")
    home.write(home.vault(draw.commitment), sealed)
    if blinding.operator:
        envelopes.append(_Envelope("operator", blinding.operator, sealed))

    if folder:
        for envelope in envelopes:
            name = f"{workspace.id}.{envelope.role}{_ending(draw.commitment)}"
            # It stays hidden until the draw is committed, so none from a failed attempt is sent.
            write_durably(folder / f".{name}", envelope.data, 0o600)
            notes.append(f"give {name} to the holder of {ssh_fingerprint(envelope.recipient)}")
    return notes


def _show_envelopes(folder: Path | None, commitment: str) -> tuple[str, ...]:
    """Give the envelopes of a committed draw their visible names, and return their paths."""
    if not folder:
        return ()
    ending = _ending(commitment)
    for hidden in folder.glob(f".*{ending}"):
        hidden.replace(hidden.with_name(hidden.name.removeprefix(".")))
    return tuple(sorted(str(file) for file in folder.glob(f"*{ending}")))


def _ending(commitment: str) -> str:
    """Return how the names of one draw's envelopes end."""
    return f".{commitment[:8]}.age"
