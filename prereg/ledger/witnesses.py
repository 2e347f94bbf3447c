"""RFC 3161 tokens: asking an authority for one, and checking one offline."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.model.errors import UsageError
from prereg.model.evidence import Token

if TYPE_CHECKING:
    from cryptography.x509 import Certificate
    from rfc3161_client import TimeStampResponse

TIMEOUT = 5.0  # seconds, for the whole exchange
MAX_TOKEN_BYTES = 2**17
_HASHES = {
    "2.16.840.1.101.3.4.2.1": "sha256",
    "2.16.840.1.101.3.4.2.2": "sha384",
    "2.16.840.1.101.3.4.2.3": "sha512",
}


def token_prefix(stem: str, url: str) -> str:
    return f"{stem}.{hashlib.sha256(url.encode()).hexdigest()[:8]}"


def token_name(stem: str, url: str, token: bytes) -> str:
    """Two co-authors may each get a token for one event, and the ledger must keep both when they merge."""
    return f"{token_prefix(stem, url)}-{hashlib.sha256(token).hexdigest()[:8]}.tsr"


def request_token(url: str, message: bytes) -> bytes:
    """Sends only the message's digest. Raises OSError or ValueError if no token for it comes back."""
    import rfc3161_client as tsp

    query = tsp.TimestampRequestBuilder(message, tsp.HashAlgorithm.SHA256).build()
    token = _post(url, query.as_bytes())
    if check_token("", token, message, []).state == "invalid":
        raise ValueError("its reply is not a token for this tag")
    if _decoded(token).tst_info.nonce != query.nonce:
        raise ValueError("its reply answers another request")
    return token


def _post(url: str, query: bytes) -> bytes:
    """In a thread, since a socket's time-out covers neither the name lookup nor a reply that trickles in."""
    import http.client
    import threading
    import urllib.request

    results: list[bytes | Exception] = [OSError(f"no answer within {TIMEOUT:g} seconds")]

    def exchange() -> None:
        try:
            request = urllib.request.Request(
                url, query, {"Content-Type": "application/timestamp-query"}
            )
            with urllib.request.urlopen(request, timeout=2 * TIMEOUT) as reply:
                results.append(reply.read(MAX_TOKEN_BYTES))
        except (OSError, ValueError, http.client.HTTPException) as error:
            results.append(OSError(str(getattr(error, "reason", error))[:100]))

    thread = threading.Thread(target=exchange, daemon=True)
    thread.start()
    thread.join(TIMEOUT)
    if isinstance(result := results[-1], Exception):
        raise result
    return result


def _decoded(token: bytes) -> TimeStampResponse:
    """The library insists that certificates, which are not signed, are sorted. Most authorities send a chain."""
    import rfc3161_client as tsp

    try:
        signed_data = _parts(_parts(_parts(token)[1])[1])[0]
        certificates = _parts(_parts(signed_data)[3])
    except IndexError:
        raise ValueError("no token") from None
    return tsp.decode_timestamp_response(
        token.replace(b"".join(certificates), b"".join(sorted(certificates)), 1)
    )


def _parts(element: bytes) -> list[bytes]:
    """The elements inside a DER element."""

    def bounds(at: int) -> tuple[int, int]:
        start = at + 2 + max(element[at + 1] - 0x80, 0)
        return start, start + (
            int.from_bytes(element[at + 2 : start]) if start > at + 2 else element[at + 1]
        )

    (at, end), parts = bounds(0), []
    while at < end:
        parts.append(element[at : bounds(at)[1]])
        at += len(parts[-1])
    return parts


def read_roots(files: Sequence[Path]) -> list[Certificate]:
    from cryptography import x509

    roots = []
    for file in files:
        try:
            roots += x509.load_pem_x509_certificates(file.read_bytes())
        except ValueError:
            raise UsageError(
                f"{file} holds no certificate", "give the authority's root as a PEM file"
            ) from None
    return roots


def check_token(
    path: str, token: bytes, message: bytes, extra_roots: Sequence[Certificate]
) -> Token:
    import rfc3161_client as tsp
    from cryptography import x509

    try:
        reply = _decoded(token)
        imprint = reply.tst_info.message_imprint
        if (
            imprint.message
            != hashlib.new(_HASHES[imprint.hash_algorithm.dotted_string], message).digest()
        ):
            return Token(path, "invalid")
        chain = [x509.load_der_x509_certificate(der) for der in reply.signed_data.certificates]
        (signer,) = reply.signed_data.signer_infos
        # With two certificates of one name, the one checked for its purpose need not be the one that signed.
        leaves = [
            one
            for one in chain
            if (one.issuer, one.serial_number) == (signer.issuer, signer.serial_number)
        ]
        time = int(reply.tst_info.gen_time.timestamp())
        names = [
            name
            for leaf in leaves
            for name in leaf.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
        ]
        roots = [*extra_roots, *_public_roots({one.issuer.public_bytes() for one in chain})]
    except (ValueError, KeyError, TypeError, x509.InvalidVersion):
        return Token(path, "invalid")
    try:
        trusted = len(leaves) == 1 and tsp.VerifierBuilder(roots=roots).build().verify(
            reply, imprint.message
        )
    except (ValueError, tsp.VerificationError):
        trusted = False
    return Token(
        path,
        "trusted" if trusted else "untrusted",
        time,
        str(names[0].value) if names else "an authority",
    )


def _public_roots(issuers: set[bytes]) -> list[Certificate]:
    """Those of certifi's roots that mention one of these names. Parsing all of them would be slow."""
    import base64

    import certifi
    from cryptography import x509

    bodies = re.findall(
        r"-----BEGIN CERTIFICATE-----([^-]+)", Path(certifi.where()).read_text(encoding="utf-8")
    )
    roots = [der for der in map(base64.b64decode, bodies) if any(name in der for name in issuers)]
    return [x509.load_der_x509_certificate(der) for der in roots]
