"""The commands that the manual shows, so that tests run the very same words."""

import re

from tests.support.people import ROOT


def blocks(page, language, heading=None):
    """The fenced blocks of a page, or of the part under one heading."""
    found, section = [], None
    text = (ROOT / page).read_text(encoding="utf-8")
    for match in re.finditer(r"^#+ ([^\n]+)$|^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        section = match[1] or section
        if match[2] == language and heading in (None, section):
            found.append(match[3])
    assert found, f"{page} has no {language} block under {heading!r}"
    return found


def commands(page, heading=None):
    lines = "".join(blocks(page, "console", heading)).replace("\\\n", " ").splitlines()
    return [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
