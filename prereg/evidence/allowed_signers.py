"""Reads a file of keys, with the options that ssh-keygen(1) describes under ALLOWED SIGNERS."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from prereg.model.allowed_keys import AllowedKeys, Window
from prereg.model.public_keys import is_openpgp
from prereg.studyfile.key_text import public_keys

_OPTION = re.compile(
    r"""(?:^|[\s,]) (namespaces|valid-after|valid-before) = ("[^"]*"|[^\s,]*)""",
    re.IGNORECASE | re.VERBOSE,
)
_TIME = re.compile(r"(\d{8}|\d{12}|\d{14})(Z|UTC)?", re.IGNORECASE)


def allowed_keys(text: str) -> AllowedKeys:
    """Return the keys in a .pub, allowed-signers or OpenPGP file. A bad date is a ValueError."""
    allowed: dict[str, tuple[Window, ...]] = {}
    for key in public_keys(text):
        allowed[key] = (Window(),) if is_openpgp(key) else ()
    for line in text.splitlines():
        for key in public_keys(line):
            before_key = line.partition(key.split()[1])[0]  # What follows a key is a comment.
            options = {}
            for name, value in _OPTION.findall(before_key):
                options[name.lower()] = value.strip('"')
            window = _window(options)
            if _includes_git(options.get("namespaces", "git")):
                allowed[key] += (window,)
    return allowed


def _window(options: dict[str, str]) -> Window:
    window = Window()
    if "valid-after" in options:
        window = window._replace(first=_seconds(options["valid-after"]))
    if "valid-before" in options:
        window = window._replace(last=_seconds(options["valid-before"]))
    return window


def _seconds(text: str) -> float:
    """Return the moment that a date stands for. Without a Z, it is in this machine's time zone."""
    written = _TIME.fullmatch(text)
    if not written:
        raise ValueError(f"{text!r} is not a date")
    moment = datetime.strptime(written[1].ljust(14, "0"), "%Y%m%d%H%M%S")
    return moment.replace(tzinfo=UTC if written[2] else None).timestamp()


def _includes_git(namespaces: str) -> bool:
    """Return True if a pattern in the list matches "git", and no pattern with a "!" does."""
    matching = []
    for pattern in namespaces.split(","):
        if fnmatchcase("git", pattern.removeprefix("!")):
            matching.append(pattern)
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)
