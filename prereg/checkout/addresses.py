"""Recognises e-mail addresses, phone numbers and IP addresses by their form."""

from __future__ import annotations

import ipaddress
import re

# The last part excludes file names such as logo@2x.png.
EMAIL = re.compile(
    r"(?<![\w.%+'-])[\w.%+'-]{1,64}@(?:[\w-]{1,63}\.){1,8}"
    r"(?!(?i:png|jpe?g|gif|svg|webp|jsonl?|csv|txt)\b)[^\W\d_]{2,24}\b"
)
_MAILBOX = rf"(?:mailto:)?{EMAIL.pattern}|[^<>@,;\n]{{0,60}}<{EMAIL.pattern}>"
_MAILBOXES = re.compile(rf"(?:{_MAILBOX})(?:[,; ]+(?:{_MAILBOX}))*[,;.]?")
# Only the forms that no measurement or date has: +44 20 7946 0000 and (202) 555-0100.
_PHONE = re.compile(r"\+[1-9](?:[ ()-]{0,2}\d){9,14}|(?:\(\d{3}\) ?|[2-9]\d\d-)\d{3}-\d{4}")
_IP_FORM = re.compile(r"(?:\d{1,3}\.){3}\d{1,3}|[0-9a-fA-F]{0,4}(?::[0-9a-fA-F.]{0,15}){2,7}")
_LONGEST_CELL = 300
_SMALL_PART = 32


def is_contact(text: str) -> bool:
    """Return True if the text is a phone number, or e-mail addresses, and nothing else."""
    if "@" in text:
        return len(text) <= _LONGEST_CELL and _MAILBOXES.fullmatch(text) is not None
    return _PHONE.fullmatch(text) is not None


def is_ip_address(text: str) -> bool:
    """Return True for the IP address of some machine. Proxies add theirs after a comma."""
    first, _, _ = text.partition(",")
    if not _IP_FORM.fullmatch(first):
        return False
    try:
        address = ipaddress.ip_address(first)
    except ValueError:
        return False
    return not address.is_loopback and not address.is_unspecified


def is_plainly_ip_address(text: str) -> bool:
    """Return True for an IP address, unless it reads as a version: 2.1.0.7, or 120.0.0.0."""
    if not is_ip_address(text):
        return False
    first, _, _ = text.partition(",")
    if ":" in first:
        return len(first) > len("10::20")  # a slice, or a range
    parts = [int(part) for part in first.split(".")]
    is_private = parts[0] == 10
    begins_small = max(parts[:3]) < _SMALL_PART and not is_private
    return not begins_small and parts[3] != 0
