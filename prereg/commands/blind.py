"""Draws the codes, and locks their meaning away."""

from __future__ import annotations

from pathlib import Path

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
from prereg.model.ledger import Draw, ledger_path
from prereg.model.public_keys import ssh_fingerprint
from prereg.model.results import Step


def blind(workspace: Workspace, envelopes: Path | None = None, *, redraw: bool = False) -> Step:
    """Earlier vaults are never deleted, so whatever used their codes can still be read."""
    with workspace.writing() as interrupted:
        study = workspace.study_file()
        if not study.blinding:
            raise UsageError(
                f"{study.path} has no [blinding]", "add it, with `column` and `conditions`"
            )
        if envelopes and not study.blinding.custodians and not study.blinding.operator:
            raise UsageError(
                f"{study.path} names nobody to give an envelope to",
                "list `custodians` in [blinding]",
            )
        case = workspace.inspect(study)
        require_never_frozen(
            case, "codes are drawn before the freeze; `prereg blind --codes` lists them"
        )
        earlier = case.evidence.draw
        if earlier and not (redraw and not interrupted):
            if earlier.design != study.blinding.design():
                hint = "run `prereg blind --redraw` if no data or label uses the present codes"
                raise Refused(
                    "[blinding] has changed since the codes were drawn",
                    hint,
                    code="already-blinded",
                )
            posted = _post(envelopes, earlier.commitment) if envelopes else []
            summary = f"study {study.id} has its codes already; --redraw would replace them"
            elsewhere = (
                not study.blinding.custodians
                and not workspace.home.vault_key(earlier.commitment).exists()
            )
            notes = [
                f"their vault is not on this machine; {earlier.drawn_by} must still have it"
            ] * elsewhere
            return Step(
                study.id, summary, files=tuple(posted), notes=tuple(notes), next="prereg freeze"
            )
        if study.blinding.custodians and not envelopes:
            raise UsageError(
                "the custodians need their envelopes",
                "give --envelopes DIR, outside the repository",
            )
        if envelopes:
            refuse_inside(workspace.repo, envelopes, "the folder for the envelopes")

        mapping_file = mapping.draw(study.id, study.blinding)
        commitment = sha256(mapping_file)
        drawn_by = workspace.repo.identity()[0].rsplit(" ", 2)[0]
        draw = Draw(
            commitment,
            drawn_by,
            dict(study.blinding.design()),
            {
                column: tuple(codes)
                for column, codes in mapping.read_key(mapping_file).codes().items()
            },
        )
        notes = _lock_away(workspace, study.blinding, draw, mapping_file, envelopes)
        number = 1 + sum(
            path.startswith(ledger_path(study.id, "blinding-")) for path in case.evidence.current
        )
        commit = commit_entries(
            workspace, "blind", "draw the codes", {f"blinding-{number}.toml": records.write(draw)}
        )
        posted = _post(envelopes, commitment) if envelopes else []
    codes = ", ".join(code for drawn in draw.codes.values() for code in drawn)
    return Step(
        study.id,
        f"drew the codes {codes}",
        commit=commit,
        files=tuple(posted),
        notes=tuple(notes),
        next="prereg freeze",
    )


def _lock_away(
    workspace: Workspace, blinding: Blinding, draw: Draw, mapping_file: bytes, folder: Path | None
) -> list[str]:
    """All of it is on disk before the ledger refers to it. Gives what the user must now do."""
    home, commitment = workspace.home, draw.commitment
    sealed, key = vault.new_vault(mapping_file, blinding.operator)
    letters, notes = {}, []
    if blinding.custodians:
        shares = custody.envelopes(workspace.id, draw, sealed, key, blinding)
        letters = {
            f"custodian-{n}": pair
            for n, pair in enumerate(zip(blinding.custodians, shares, strict=True), 1)
        }
        if 2 * blinding.threshold <= len(shares):
            notes.append(
                "`threshold` is no majority, so some custodians could release early without the others knowing"
            )
    else:
        home.write(home.vault_key(commitment), key + b"\n")
        notes.append(f"only {home.path} holds the mapping; back it up with `prereg key export`")
    home.write(home.vault(commitment), sealed)
    if blinding.operator:
        letters["operator"] = blinding.operator, sealed
    for role, (recipient, data) in letters.items() if folder else ():
        name = f"{workspace.id}.{role}.{commitment[:8]}.age"
        write_durably(Path(folder or "", f".{name}"), data, 0o600)
        notes.append(f"give {name} to the holder of {ssh_fingerprint(recipient)}")
    return notes


def _post(folder: Path, commitment: str) -> list[str]:
    """Envelopes stay hidden until their draw is committed, so that none from a failed attempt is sent by mistake."""
    for hidden in folder.glob(f".*.{commitment[:8]}.age"):
        hidden.replace(hidden.with_name(hidden.name[1:]))
    return sorted(map(str, folder.glob(f"*.{commitment[:8]}.age")))


def drawn(workspace: Workspace) -> Draw:
    draw = workspace.inspect().evidence.draw
    if not draw:
        raise Refused(
            f"study {workspace.id} has no codes yet", "run `prereg blind`", code="not-blinded"
        )
    return draw
