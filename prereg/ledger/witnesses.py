"""Asks a timestamp authority for an RFC 3161 token, and names the token's file."""

from __future__ import annotations

from typing import NamedTuple

from prereg.ledger import der
from prereg.ledger.manifests import sha256
from prereg.ledger.web import exchange
from prereg.model.evidence import Token

TIMEOUT = 5.0  # seconds, for the whole exchange
MAX_TOKEN_BYTES = 2**17
# The statuses from "rejection" on, and the bits of PKIFailureInfo (RFC 3161, section 2.4.2).
_REFUSALS = [bytes([2, 1, status]) for status in range(2, 6)]
_FAILURES = {
    0: "unsupported algorithm",
    2: "request not permitted",
    5: "wrong data format",
    14: "its clock is not available",
    15: "unsupported policy",
    16: "unsupported extension",
    17: "information not available",
    25: "system failure",
}
_BIT_STRING = 0x03
_MAX_REASON_LENGTH = 200


class Received(NamedTuple):
    """A token as it came, and what an auditor who adds no root will make of it."""

    data: bytes
    checked: Token


def token_prefix(stem: str, url: str) -> str:
    """Return how the file name of every token from this authority for this record begins."""
    return f"{stem}.{sha256(url.encode())[:8]}"


def token_name(stem: str, url: str, token: bytes) -> str:
    """Return a token's file name, which depends on its content.

    Two co-authors may each get a token for one event, and their merge must keep both.
    """
    return f"{token_prefix(stem, url)}-{sha256(token)[:8]}.tsr"


def request_token(url: str, message: bytes) -> Received:
    """Return an authority's token for a message, of which only the digest is sent.

    Raise OSError or ValueError if no sound token for it comes back.
    """
    import rfc3161_client as tsp

    from prereg.ledger.tokens import check_token, decode_token

    query = tsp.TimestampRequestBuilder(message, tsp.HashAlgorithm.SHA256).build()
    reply = _post(url, query.as_bytes())
    if reason := _reason_for_refusal(reply):
        raise ValueError(f"it refused ({reason})")
    checked = check_token("", reply, message, [])
    if checked.state == "invalid":
        raise ValueError("its reply is not a token for this tag")
    if checked.state == "unsound":
        raise ValueError("its token does not verify, by its signature or its certificates")
    if decode_token(reply).tst_info.nonce != query.nonce:
        raise ValueError("its reply answers another request")
    return Received(reply, checked)


def _post(url: str, query: bytes) -> bytes:
    """Send a query and return the reply, or raise OSError if there is none within TIMEOUT."""
    import urllib.request

    request = urllib.request.Request(url, query, {"Content-Type": "application/timestamp-query"})
    return exchange(urllib.request.build_opener(), request, TIMEOUT, MAX_TOKEN_BYTES)


def _reason_for_refusal(reply: bytes) -> str:
    """Return why the authority refused, in printable text, or "" if the reply is no refusal."""
    reasons = []
    try:
        status, *details = der.children(der.children(reply)[0])
        if status not in _REFUSALS:
            return ""
        for detail in details:
            if detail[0] == _BIT_STRING:
                reasons += _failures_in(der.content(detail))
            else:
                reasons += [der.content(text).decode() for text in der.children(detail)]
    except (IndexError, ValueError):
        return ""
    reason = "; ".join(reasons)[:_MAX_REASON_LENGTH]
    return "".join(filter(str.isprintable, reason)) or "no reason given"


def _failures_in(bit_string: bytes) -> list[str]:
    bits = "".join(f"{byte:08b}" for byte in bit_string[1:])  # The first byte counts the padding.
    return [words for position, words in _FAILURES.items() if bits.startswith("1", position)]
