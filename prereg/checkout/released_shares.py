"""Checks the files that custodians released, and restores the mapping from their shares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from prereg.blinding import custody, vault
from prereg.blinding.custody import ReleaseFile
from prereg.checkout.opening import own_identity
from prereg.checkout.workspace import Workspace
from prereg.evidence.attestations import signed_release
from prereg.model.blinding import Blinding
from prereg.model.errors import Refused, SetupError, VaultError
from prereg.model.evidence import Event

_ASK_AGAIN = "ask the custodian to release again"


def accepted_releases(
    files: Sequence[Path], seal: Event, blinding: Blinding
) -> dict[Path, ReleaseFile]:
    """Return what each file holds, if enough different custodians released for this seal."""
    accepted = {}
    file_by_custodian: dict[str, Path] = {}
    for file in files:
        release = custody.read_release_file(file)
        custodian = _checked_custodian(file, release, seal, blinding)
        if custodian in file_by_custodian:
            message = f"{file_by_custodian[custodian]} and {file} are from the same custodian"
            raise Refused(message, "each custodian counts once", code="release-repeated")
        file_by_custodian[custodian] = file
        accepted[file] = release
    if len(accepted) < blinding.threshold:
        raise Refused(
            f"too few releases: {len(accepted)} given, "
            f"and {blinding.threshold} custodian(s) must release",
            "ask them to run `prereg release`, and give each file with --release",
            code="release-too-few",
        )
    return accepted


def _checked_custodian(file: Path, release: ReleaseFile, seal: Event, blinding: Blinding) -> str:
    """Return the custodian who signed a release, or refuse if it is not one for this seal."""
    stated = signed_release(release.statement, release.signature)
    if not stated:
        message = f"{file} is damaged: its signature does not fit its statement"
        raise Refused(message, _ASK_AGAIN, code="release-damaged")
    if stated.study != seal.record.study or stated.commitment != seal.record.commitment:
        message = f"{file} is a release for another study or draw, {stated.study}"
        raise Refused(message, "leave it out", code="release-foreign")
    if stated.custodian not in blinding.custodians:
        message = f"{file} is signed by someone who is no custodian of this study"
        raise Refused(message, "leave it out", code="release-foreign")
    if stated.seal != seal.fingerprint:
        message = f"{file} is for another seal than {seal.name}"
        raise Refused(message, _ASK_AGAIN, code="release-stale")
    return stated.custodian


def restore_mapping(
    workspace: Workspace,
    releases: Mapping[Path, ReleaseFile],
    seal: Event,
    blinding: Blinding,
    key_file: Path | None,
) -> bytes:
    """Return the mapping file, from the vault and the key that the shares restore together."""
    identity = _signers_identity(workspace, key_file, seal.record.signers)
    shares = []
    for file, release in releases.items():
        try:
            shares.append(custody.open_share(release.share, identity, "", ""))
        except VaultError:
            message = f"{file} is damaged: its share does not open"
            raise Refused(message, _ASK_AGAIN, code="release-damaged") from None
    vault_file, vault_key = custody.combine(shares[: blinding.threshold])
    secret = vault.vault_secret(vault_key, "the restored key")
    return vault.open_vault(vault_file, secret, seal.record.commitment, "the restored vault")


def _signers_identity(
    workspace: Workspace, key_file: Path | None, signers: Sequence[str]
) -> vault.Identity:
    """Return the private key of one of the signers, from `key_file` or the usual places."""
    identity = own_identity(workspace, key_file, signers)
    if identity and identity.public in signers:
        return identity
    problem = f"{key_file} is not the key of one" if identity else "no such key file was found"
    raise SetupError(
        f"the shares are encrypted to the study's signers, and {problem}",
        "give the private key of one of the study's signers with --identity",
        code="wrong-key",
    )


def statements_of(releases: Mapping[Path, ReleaseFile]) -> dict[str, bytes]:
    """Return the custodians' statements and signatures, by their names in the ledger."""
    files = {}
    for number, release in enumerate(releases.values(), start=1):
        files[f"releases/{number}.toml"] = release.statement
        files[f"releases/{number}.toml.sig"] = release.signature
    return files
