"""People with home folders of their own, and the checkouts in which they run real git and the real command."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")
# With this variable, and a git of 2.47 or later on the path, everybody's git has the defaults of Git 3.0.
WITH_GIT_3_DEFAULTS = bool(os.environ.get("PREREG_TEST_GIT_3"))
GIT_3_DEFAULTS = (
    "[safe]\nbareRepository = explicit\n[init]\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n"
)


def needs(*programs):
    absent = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(absent), reason=f"{', '.join(absent)} is not installed")


class Person:
    def __init__(self, home, name="researcher"):
        self.home = Path(home)
        self.secrets = self.home / "secrets"
        (self.home / "tmp").mkdir(parents=True, exist_ok=True)
        if not (self.home / ".gitconfig").exists():
            (self.home / ".gitconfig").write_text(
                f"[user]\nname = {name}\nemail = {name}@example.invalid\n[init]\ndefaultBranch = main\n"
                "[pull]\nrebase = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
                + (GIT_3_DEFAULTS if WITH_GIT_3_DEFAULTS else "")
            )
        self.env = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_EDITOR": "true",
            "PREREG_HOME": str(self.secrets),
            "PREREG_OFFLINE": "1",
        }

    def run(self, *command, cwd=None, code=0, stdin="", env=None):
        """`code` is the exit status to insist on; None accepts any. `.output` has both streams."""
        if command[0] == "git" and cwd and Path(cwd, "HEAD").is_file():
            command = ("git", "--git-dir=.", *command[1:])  # Git 3.0 uses a bare repository only if it is named.
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.home,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            start_new_session=True,
            timeout=300,
        )
        done.output = done.stdout + done.stderr
        assert "Traceback (most recent call last)" not in done.output, done.output
        assert code is None or done.returncode == code, f"{command} ended with {done.returncode}:\n{done.output}"
        return done

    def ssh_key(self, name="id_ed25519", kind="ed25519", passphrase=""):
        """The private key's path and the public key's text."""
        path = self.home / ".ssh" / name
        if not path.exists():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            self.run("ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "test", "-f", path)
        return path, path.with_name(name + ".pub").read_text().strip()

    def init(self, path, *options):
        """A new repository with one commit."""
        self.run("git", "init", "--quiet", *options, path)
        checkout = Checkout(path, self)
        checkout.commit({"README.md": "A test repository.\n"})
        return checkout

    def clone(self, source, path, *options):
        self.run("git", "clone", "--quiet", *options, getattr(source, "path", source), path)
        return Checkout(path, self)


class Checkout:
    def __init__(self, path, person):
        self.path, self.person = Path(path), person

    def run(self, *command, **options):
        return self.person.run(*command, **{"cwd": self.path, **options})

    def git(self, *args, **options):
        return self.run("git", *args, **options).stdout.strip()

    def prereg(self, *args, **options):
        return self.run(sys.executable, "-P", "-m", "prereg", *args, **options)

    def json(self, *args, **options):
        return json.loads(self.prereg(*args, "--json", **options).stdout)

    def write(self, files):
        """Text or bytes by path; None deletes."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def stage(self, files):
        self.write(files)
        self.git("add", "--force", "--", *files)

    def commit(self, files, message="Work", **options):
        """Past the hooks. Gives the commit."""
        if files:
            self.stage(files)
        self.git("commit", "--quiet", "--no-verify", "--allow-empty", "-m", message, **options)
        return self.git("rev-parse", "HEAD")

    def state(self):
        """Every ref, the index and the work tree's changes."""
        return self.git("for-each-ref"), self.git("ls-files", "--stage"), self.git("status", "--porcelain", "-uall")

    def refuses(self, *args, finding, code=1, **options):
        """Asserts the exit status and the finding, that there is a next step, and that nothing changed."""
        before = self.state()
        answer = self.json(*args, code=code, **options)
        assert finding in {one["code"] for one in answer["findings"]}, answer["findings"]
        assert any(one["hint"] for one in answer["findings"]), answer["findings"]
        assert answer["verdict"] in ("failed", "incomplete")
        assert self.state() == before
        return answer
