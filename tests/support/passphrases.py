"""Runs prereg at a real terminal, and types a passphrase when asked."""

import os
import select
import subprocess
import sys

_TAKE_TERMINAL = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"


def prereg_at_terminal(checkout, *args, passphrase, env=None):
    """The exit status, and how many times it asked."""
    ours, theirs = os.openpty()
    command = [sys.executable, "-c", _TAKE_TERMINAL, sys.executable, "-P", "-m", "prereg", *args]
    child = subprocess.Popen(command, stdin=theirs, cwd=checkout.path, env=checkout.person.env | (env or {}))
    asked, shown = 0, b""
    try:
        for _ in range(1200):
            if child.poll() is not None:
                return child.returncode, asked
            if select.select([ours], [], [], 0.05)[0]:
                shown += os.read(ours, 4096)
            elif b"passphrase" in shown.lower() and b"hint:" not in shown:
                os.write(ours, passphrase.encode() + b"\r")
                asked, shown = asked + 1, b""
        raise AssertionError(f"still waiting after {shown!r}")
    finally:
        child.kill()
        os.close(ours)
        os.close(theirs)
