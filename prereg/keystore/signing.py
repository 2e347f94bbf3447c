"""Finds the user's signing key, in git's settings or in the secrets folder, and signs with it."""

from __future__ import annotations

import base64
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

from prereg.git.process import ProgramBroke, complaint, decode, run
from prereg.git.repository import Repository
from prereg.keystore.home import Home
from prereg.model.errors import SetupError
from prereg.model.public_keys import is_openpgp
from prereg.studyfile.key_text import public_keys

_MEND_SETTING = (
    "set `git config user.signingkey` to a key that you have, or unset it and prereg makes one"
)
_BASE64_LINE = re.compile(r"^[A-Za-z0-9+/=]+(?=\r?$)", re.MULTILINE)
# In gpg's listing, a capital S in the twelfth field of a "sec" line means that the key or one of
# its subkeys can sign today. The next line has the key's fingerprint.
_KEY_THAT_CAN_SIGN = re.compile(r"^sec(?::[^:\n]*){10}:[a-zA-Z]*S.*\nfpr:+(\w+):", re.MULTILINE)


class SigningKey(NamedTuple):
    public: str
    locator: str  # a key file or an OpenPGP id; "" for a key that only the SSH agent holds
    program: str = "ssh-keygen"

    def sign(self, payload: bytes, namespace: str = "git") -> bytes:
        """Return an armoured signature over the payload. Only SSH has namespaces."""
        with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
            message = Path(folder, "message")
            message.write_bytes(payload)
            signature = Path(folder, "message.sig")  # ssh-keygen chooses this name itself.
            if is_openpgp(self.public):
                options = ["--batch", "--armor", "--detach-sign", "--local-user", self.locator]
                options += ["--output", str(signature)]
            else:
                options = ["-Y", "sign", "-n", namespace, "-f", self._ssh_key_file(folder)]
            done = _run_asking_only_at_a_terminal([self.program, *options, message])
            if done.returncode or not signature.exists():
                name = self.locator or "in the SSH agent"
                raise SetupError(
                    f"the signing key {name} is locked or unusable: {complaint(done)}",
                    "unlock it first (`ssh-add KEY`, or gpg-agent), or run this in a terminal",
                )
            return signature.read_bytes().replace(b"\r\n", b"\n")

    def _ssh_key_file(self, scratch_folder: str) -> str:
        """Return the file to give to ssh-keygen, which asks the agent if that is a public key."""
        if self.locator:
            return self.locator
        file = Path(scratch_folder, "key.pub")
        file.write_text(self.public + "\n")
        return str(file)


def _run_asking_only_at_a_terminal(command: list[str | Path]) -> CompletedProcess[bytes]:
    """Run ssh-keygen or gpg so that it asks for a passphrase at the user's terminal, or not at all.

    Left alone, both decide where to ask by looking at their standard input, which is a pipe here.
    """
    env = dict(os.environ)
    env.pop("GPG_TTY", None)
    if "SSH_ASKPASS" not in env:
        env["SSH_ASKPASS_REQUIRE"] = "never"
    at_terminal = sys.stdin is not None and sys.stdin.isatty()
    if at_terminal and sys.platform != "win32":
        env["GPG_TTY"] = os.ttyname(sys.stdin.fileno())
    return run(command, env=env, detached=not at_terminal)


def ssh_key(path: Path, program: str = "ssh-keygen") -> SigningKey:
    """Return the key in a file. For a public key, the private half is beside it or in the agent."""
    if not path.is_file():
        raise SetupError(f"the signing key {path} does not exist", _MEND_SETTING)
    for file in (path, path.with_name(path.name + ".pub")):
        if not file.is_file():
            continue
        keys = public_keys(file.read_text(errors="replace"))
        if keys:
            return SigningKey(keys[0], str(path), program)
    return SigningKey(_public_half(path), str(path), program)


def _public_half(private_key: Path) -> str:
    # Unlike -y, -e needs no passphrase. It prints no key type, but the key begins with its own.
    done = _run_asking_only_at_a_terminal(["ssh-keygen", "-e", "-f", private_key])
    encoded = "".join(_BASE64_LINE.findall(decode(done.stdout)))
    blob = base64.b64decode(encoded)
    type_length = int.from_bytes(blob[:4])
    key_type = decode(blob[4 : 4 + type_length])
    keys = public_keys(f"{key_type} {encoded}")
    if not keys:
        raise SetupError(
            f"the signing key {private_key} is locked or is no SSH key: {complaint(done)}",
            f"if it is locked, run `ssh-add KEY` and keep its .pub beside it; else {_MEND_SETTING}",
        )
    return keys[0]


def _openpgp_key(name: str, program: str) -> SigningKey:
    """Return the first of the user's keys that has this name and can sign.

    An address may also match expired keys and other people's, which the study must not list.
    """
    if not shutil.which("gpgv"):
        raise SetupError(
            "`gpgv` was not found, so an OpenPGP signature could not be checked", "install it"
        )
    listing = _gpg(program, "--with-colons", "--list-secret-keys", "--", name)
    usable = _KEY_THAT_CAN_SIGN.search(listing)
    if usable:
        fingerprint = usable[1]
        export = ("--armor", "--export-options", "export-minimal", "--export", fingerprint)
        keys = public_keys(_gpg(program, *export))
        if keys:
            names_one_subkey = name.endswith("!")
            return SigningKey(keys[0], name if names_one_subkey else fingerprint, program)
    problem = "has expired, is revoked or cannot sign" if listing else "is not in your keyring"
    raise SetupError(f"the OpenPGP signing key {name} {problem}", _MEND_SETTING)


def _gpg(program: str, *args: str) -> str:
    return decode(run([program, "--batch", *args]).stdout)


def configured_key(repo: Repository) -> SigningKey | None:
    """Return the key that git's `user.signingkey` or default key command names, if any."""
    setting = repo.config("user.signingkey", "--type=path")  # This expands a leading "~".
    if not setting:
        return _key_from_command(repo)
    key_format = repo.config("gpg.format")
    if key_format == "x509":
        raise SetupError(
            "git is set to sign with X.509, which prereg cannot check", "use an SSH or OpenPGP key"
        )
    literal_keys = public_keys(setting.removeprefix("key::"))
    if literal_keys:
        return SigningKey(literal_keys[0], "", _ssh_program(repo))
    path = repo.root / setting
    # People often name an SSH key's file and forget to set `gpg.format`.
    looks_like_a_file = not key_format and (path.is_file() or "/" in setting)
    if key_format == "ssh" or looks_like_a_file:
        return ssh_key(path, _ssh_program(repo))
    return _openpgp_key(setting, _openpgp_program(repo))


def _key_from_command(repo: Repository) -> SigningKey | None:
    """Return the agent's key on the first line that `gpg.ssh.defaultKeyCommand` prints.

    Like git, this runs it without a shell, and only if `gpg.format` is "ssh".
    """
    setting = "gpg.ssh.defaultKeyCommand"
    command = repo.config(setting)
    if not command or repo.config("gpg.format") != "ssh":
        return None
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise SetupError(f"git's {setting} is malformed: {error}", _MEND_SETTING) from None
    done = run(words, cwd=repo.root)
    first_line = decode(done.stdout).partition("\n")[0]
    keys = public_keys(first_line.removeprefix("key::"))
    if done.returncode or not keys:
        raise SetupError(
            f"git's {setting} gave no key: {first_line or complaint(done)}",
            "give your key to the agent with `ssh-add KEY`, or set `git config user.signingkey`",
        )
    return SigningKey(keys[0], "", _ssh_program(repo))


def _ssh_program(repo: Repository) -> str:
    return repo.config("gpg.ssh.program", "--type=path") or "ssh-keygen"


def _openpgp_program(repo: Repository) -> str:
    return (
        repo.config("gpg.openpgp.program", "--type=path")
        or repo.config("gpg.program", "--type=path")
        or "gpg"
    )


def own_key(repo: Repository | None, home: Home, listed: Collection[str] = ()) -> SigningKey | None:
    """Return the key to sign with, or None if the user has none.

    A key that the study has `listed` comes first. Among equals, git's comes before prereg's own.
    """
    keys = [ssh_key(path) for path in home.signing_keys()]
    try:
        configured = configured_key(repo) if repo else None
    except (SetupError, ProgramBroke):
        # A broken setting does not matter when the study lists a key that prereg made.
        if not any(key.public in listed for key in keys):
            raise
        configured = None
    if configured:
        keys.insert(0, configured)
    for key in keys:
        if key.public in listed:
            return key
    return keys[0] if keys else None


def private_key_file(repo: Repository, home: Home, wanted: Collection[str]) -> Path | None:
    """Return a file that holds the private half of one of these SSH keys. It may be locked.

    The places searched are git's signing key, prereg's own keys and SSH's default keys.
    """
    configured = repo.config("user.signingkey", "--type=path")
    ssh_folder = Path.home() / ".ssh"
    usual_files = [
        repo.root / configured.removesuffix(".pub"),
        *home.signing_keys(),
        ssh_folder / "id_ed25519",
        ssh_folder / "id_rsa",
    ]
    for file in usual_files:
        if _is_private_key(file):
            with suppress(SetupError):
                if ssh_key(file).public in wanted:
                    return file
    return None


def _is_private_key(file: Path) -> bool:
    try:
        return b"PRIVATE KEY-----" in file.read_bytes()
    except OSError:
        return False


def make_key(home: Home) -> SigningKey:
    """Make a key in the secrets folder and return it.

    Of two commands that do this at once, the second takes the first one's key.
    """
    with home.locked(), tempfile.TemporaryDirectory(dir=home.path) as folder:
        if not home.signing_key.exists():
            file = Path(folder, "key")
            done = run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "prereg", "-f", file])
            if done.returncode:
                raise SetupError(
                    f"ssh-keygen could not make a key: {complaint(done)}", f"check {home.path}"
                )
            home.write(home.signing_key, file.read_bytes())
    return ssh_key(home.signing_key)
