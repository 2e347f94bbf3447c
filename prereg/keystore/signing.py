"""The user's signing key, found through git's settings or in the secrets folder."""

from __future__ import annotations

import base64
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from prereg.git.process import complaint, decode, run
from prereg.git.repository import Repository
from prereg.keystore.home import Home
from prereg.model.errors import SetupError
from prereg.model.public_keys import is_openpgp
from prereg.studyfile.key_text import public_keys

_MEND_SETTING = (
    "set `git config user.signingkey` to a key that you have, or unset it and prereg makes one"
)


class SigningKey(NamedTuple):
    public: str
    locator: str  # a key file or an OpenPGP id; "" for a key that only the SSH agent holds
    program: str = "ssh-keygen"

    def sign(self, payload: bytes, namespace: str = "git") -> bytes:
        with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
            message, signature, agent_key = (
                Path(folder, name) for name in ("message", "message.sig", "key.pub")
            )
            message.write_bytes(payload)
            agent_key.write_text(self.public + "\n")
            options: list[str | Path]
            if is_openpgp(self.public):
                options = [
                    "--batch",
                    "--armor",
                    "--detach-sign",
                    "--local-user",
                    self.locator,
                    "--output",
                    signature,
                ]
            else:
                options = ["-Y", "sign", "-n", namespace, "-f", self.locator or agent_key]
            done = _asking_only_at_a_terminal([self.program, *options, message])
            if done.returncode or not signature.exists():
                raise SetupError(
                    f"the signing key {self.locator or 'in the SSH agent'} is locked or unusable: {complaint(done)}",
                    "unlock it first (`ssh-add KEY`, or gpg-agent), or run this in a terminal",
                )
            return signature.read_bytes().replace(b"\r\n", b"\n")


def _asking_only_at_a_terminal(command: list[str | Path]) -> CompletedProcess[bytes]:
    """Both programs look at their standard input, which is a pipe here, to decide where to ask for a passphrase."""
    env = {name: value for name, value in os.environ.items() if name != "GPG_TTY"}
    if "SSH_ASKPASS" not in env:
        env["SSH_ASKPASS_REQUIRE"] = "never"
    at_terminal = sys.stdin is not None and sys.stdin.isatty()
    if at_terminal and sys.platform != "win32":
        env["GPG_TTY"] = os.ttyname(sys.stdin.fileno())
    return run(command, env=env, detached=not at_terminal)


def ssh_key(path: Path, program: str = "ssh-keygen") -> SigningKey:
    """From a private key's file, or from a public key's whose private half is beside it or in the agent."""
    if not path.is_file():
        raise SetupError(f"the signing key {path} does not exist", _MEND_SETTING)
    for file in (path, path.with_name(path.name + ".pub")):
        if file.is_file() and (keys := public_keys(file.read_text(errors="replace"))):
            return SigningKey(keys[0], str(path), program)
    done = _asking_only_at_a_terminal(
        ["ssh-keygen", "-e", "-f", path]
    )  # unlike -y, this needs no passphrase
    encoded = "".join(re.findall(r"^[A-Za-z0-9+/=]+(?=\r?$)", decode(done.stdout), re.MULTILINE))
    blob = base64.b64decode(encoded)
    if not (keys := public_keys(f"{decode(blob[4 : 4 + int.from_bytes(blob[:4])])} {encoded}")):
        raise SetupError(
            f"the signing key {path} is locked or is no SSH key: {complaint(done)}", _MEND_SETTING
        )
    return SigningKey(keys[0], str(path), program)


def _openpgp_key(name: str, program: str) -> SigningKey:
    """The first that can sign. An address may also match expired keys and other people's, which must not be listed."""
    if not shutil.which("gpgv"):
        raise SetupError(
            "`gpgv` was not found, so an OpenPGP signature could not be checked", "install it"
        )
    listing = decode(
        run([program, "--batch", "--with-colons", "--list-secret-keys", "--", name]).stdout
    )
    usable = re.search(r"^sec(?::[^:\n]*){10}:[a-zA-Z]*S.*\nfpr:+(\w+):", listing, re.MULTILINE)
    export = [program, "--batch", "--armor", "--export-options", "export-minimal", "--export"]
    if not usable or not (keys := public_keys(decode(run([*export, usable[1]]).stdout))):
        problem = "has expired, is revoked or cannot sign" if listing else "is not in your keyring"
        raise SetupError(f"the OpenPGP signing key {name} {problem}", _MEND_SETTING)
    return SigningKey(keys[0], name if name.endswith("!") else usable[1], program)


def configured_key(repo: Repository) -> SigningKey | None:
    setting = repo.config("user.signingkey", "--type=path")
    if not setting:
        return None
    kind, path = repo.config("gpg.format"), repo.root / setting
    if kind == "x509":
        raise SetupError(
            "git is set to sign with X.509, which prereg cannot check", "use an SSH or OpenPGP key"
        )
    literal = public_keys(setting.removeprefix("key::"))
    if kind == "ssh" or literal or (not kind and (path.is_file() or "/" in setting)):
        program = repo.config("gpg.ssh.program", "--type=path") or "ssh-keygen"
        return SigningKey(literal[0], "", program) if literal else ssh_key(path, program)
    program = (
        repo.config("gpg.openpgp.program", "--type=path")
        or repo.config("gpg.program", "--type=path")
        or "gpg"
    )
    return _openpgp_key(setting, program)


def own_key(repo: Repository | None, home: Home, listed: Collection[str] = ()) -> SigningKey | None:
    """Git's key, unless the study lists only one that prereg made."""
    made = [ssh_key(path) for path in home.signing_keys()]
    usable = next((key for key in made if key.public in listed), None)
    try:
        configured = configured_key(repo) if repo else None
    except SetupError:
        if not usable:
            raise
        return usable
    if configured and configured.public in listed:
        return configured
    return usable or configured or next(iter(made), None)


def make_key(home: Home) -> SigningKey:
    """Of two commands that do this at once, the second takes the first one's key."""
    with home.locked(), tempfile.TemporaryDirectory(dir=home.path) as folder:
        if not home.signing_key.exists():
            done = run(
                [
                    "ssh-keygen",
                    "-q",
                    "-t",
                    "ed25519",
                    "-N",
                    "",
                    "-C",
                    "prereg",
                    "-f",
                    Path(folder, "key"),
                ]
            )
            if done.returncode:
                raise SetupError(
                    f"ssh-keygen could not make a key: {complaint(done)}", f"check {home.path}"
                )
            home.write(home.signing_key, Path(folder, "key").read_bytes())
    return ssh_key(home.signing_key)
