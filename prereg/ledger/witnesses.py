"""Asks a timestamp authority for an RFC 3161 token, and checks such a token offline."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from prereg.ledger.manifests import sha256
from prereg.ledger.web import exchange
from prereg.model.errors import UsageError
from prereg.model.evidence import Token

if TYPE_CHECKING:
    from cryptography.x509 import Certificate
    from rfc3161_client import TimeStampResponse

TIMEOUT = 5.0  # seconds, for the whole exchange
MAX_TOKEN_BYTES = 2**17
_HASH_BY_OID = {
    "2.16.840.1.101.3.4.2.1": "sha256",
    "2.16.840.1.101.3.4.2.2": "sha384",
    "2.16.840.1.101.3.4.2.3": "sha512",
}


def token_prefix(stem: str, url: str) -> str:
    """Return how the file name of every token from this authority for this record begins."""
    return f"{stem}.{sha256(url.encode())[:8]}"


def token_name(stem: str, url: str, token: bytes) -> str:
    """Return a token's file name, which depends on its content.

    Two co-authors may each get a token for one event, and their merge must keep both.
    """
    return f"{token_prefix(stem, url)}-{sha256(token)[:8]}.tsr"


# Asking for a token


def request_token(url: str, message: bytes) -> bytes:
    """Return an authority's token for a message, of which only the digest is sent.

    Raise OSError or ValueError if no token for it comes back.
    """
    import rfc3161_client as tsp

    query = tsp.TimestampRequestBuilder(message, tsp.HashAlgorithm.SHA256).build()
    token = _post(url, query.as_bytes())
    if check_token("", token, message, []).state == "invalid":
        raise ValueError("its reply is not a token for this tag")
    if _decode_token(token).tst_info.nonce != query.nonce:
        raise ValueError("its reply answers another request")
    return token


def _post(url: str, query: bytes) -> bytes:
    """Send a query and return the reply, or raise OSError if there is none within TIMEOUT."""
    import urllib.request

    request = urllib.request.Request(url, query, {"Content-Type": "application/timestamp-query"})
    return exchange(urllib.request.build_opener(), request, TIMEOUT, MAX_TOKEN_BYTES)


# Checking a token


def read_roots(files: Sequence[Path]) -> list[Certificate]:
    """Return the certificates in PEM files that the user has chosen to trust."""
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
    """Return what a token says about a message, and whether that can be believed.

    It is "invalid" if it is unreadable or is about another message. It is "trusted" if its
    signature leads to one of `extra_roots` or to a public root, and otherwise "untrusted".
    """
    from cryptography import x509

    try:
        reply = _decode_token(token)
        if not _is_about(reply, message):
            return Token(path, "invalid")
        chain = [x509.load_der_x509_certificate(der) for der in reply.signed_data.certificates]
        signers = _signer_certificates(reply, chain)
        time = int(reply.tst_info.gen_time.timestamp())
        authority = _common_name(signers)
        roots = [*extra_roots, *_public_roots(chain)]
    except (ValueError, KeyError, TypeError, x509.InvalidVersion):
        return Token(path, "invalid")
    # Of two certificates with one name, the one checked for its purpose need not be the signer.
    if len(signers) == 1 and _leads_to_a_root(reply, roots):
        return Token(path=path, state="trusted", time=time, authority=authority)
    return Token(path=path, state="untrusted", time=time, authority=authority)


def _is_about(reply: TimeStampResponse, message: bytes) -> bool:
    imprint = reply.tst_info.message_imprint
    hash_name = _HASH_BY_OID[imprint.hash_algorithm.dotted_string]
    return imprint.message == hashlib.new(hash_name, message).digest()


def _signer_certificates(reply: TimeStampResponse, chain: list[Certificate]) -> list[Certificate]:
    """Return the certificates that have the issuer and serial number of the token's one signer."""
    (signer,) = reply.signed_data.signer_infos
    matching = []
    for certificate in chain:
        same_issuer = certificate.issuer == signer.issuer
        same_serial = certificate.serial_number == signer.serial_number
        if same_issuer and same_serial:
            matching.append(certificate)
    return matching


def _common_name(certificates: list[Certificate]) -> str:
    from cryptography import x509

    for certificate in certificates:
        names = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
        if names:
            return str(names[0].value)
    return "an authority"


def _public_roots(chain: list[Certificate]) -> list[Certificate]:
    """Return certifi's roots that mention an issuer in the chain. Parsing all would be slow."""
    import certifi
    from cryptography import x509

    issuers = {certificate.issuer.public_bytes() for certificate in chain}
    bundle = Path(certifi.where()).read_text(encoding="utf-8")
    roots = []
    for body in re.findall(r"-----BEGIN CERTIFICATE-----([^-]+)", bundle):
        der = base64.b64decode(body)
        if any(issuer in der for issuer in issuers):
            roots.append(x509.load_der_x509_certificate(der))
    return roots


def _leads_to_a_root(reply: TimeStampResponse, roots: list[Certificate]) -> bool:
    import rfc3161_client as tsp

    try:
        verifier = tsp.VerifierBuilder(roots=roots).build()
        return verifier.verify(reply, reply.tst_info.message_imprint.message)
    except (ValueError, tsp.VerificationError):
        return False


# Decoding a token


def _decode_token(token: bytes) -> TimeStampResponse:
    """Return the parsed token, or raise ValueError.

    The library insists that the certificates are sorted, but most authorities send them in the
    order of their chain. The signature does not cover them, so they are sorted here first.
    """
    import rfc3161_client as tsp

    try:
        content_info = _der_children(token)[1]  # It follows the status.
        content = _der_children(content_info)[1]  # It follows the content's type.
        signed_data = _der_children(content)[0]
        certificate_set = _der_children(signed_data)[3]  # after the version, hashes and statement
        certificates = _der_children(certificate_set)
    except IndexError:
        raise ValueError("no token") from None
    as_sent = b"".join(certificates)
    in_order = b"".join(sorted(certificates))
    return tsp.decode_timestamp_response(token.replace(as_sent, in_order, 1))


class _Span(NamedTuple):
    start: int
    end: int


def _der_children(element: bytes) -> list[bytes]:
    """Return the elements inside a DER element, each with its own header."""
    content = _der_content(element, 0)
    children = []
    position = content.start
    while position < content.end:
        child = element[position : _der_content(element, position).end]
        children.append(child)
        position += len(child)
    return children


def _der_content(data: bytes, position: int) -> _Span:
    """Return where the content lies of the DER element that begins at a position."""
    length = data[position + 1]
    start = position + 2
    if length > 0x80:  # This is the long form, in which it counts the bytes of the real length.
        length_bytes = length - 0x80
        length = int.from_bytes(data[start : start + length_bytes])
        start += length_bytes
    return _Span(start, start + length)
