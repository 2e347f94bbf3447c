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

TIMEOUT = 5  # seconds
MAX_TOKEN_BYTES = 2**17
_HASHES = {
    "2.16.840.1.101.3.4.2.1": "sha256",
    "2.16.840.1.101.3.4.2.2": "sha384",
    "2.16.840.1.101.3.4.2.3": "sha512",
}


def token_name(stem: str, url: str) -> str:
    return f"{stem}.{hashlib.sha256(url.encode()).hexdigest()[:8]}.tsr"


def request_token(url: str, message: bytes) -> bytes:
    """Sends only the message's digest. Raises OSError or ValueError if no token for it comes back."""
    import http.client
    import urllib.request

    import rfc3161_client as tsp

    query = tsp.TimestampRequestBuilder(message, tsp.HashAlgorithm.SHA256).build()
    request = urllib.request.Request(url, query.as_bytes(), {"Content-Type": "application/timestamp-query"})
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT) as reply:
            token: bytes = reply.read(MAX_TOKEN_BYTES)
    except http.client.HTTPException as error:
        raise OSError(f"its reply is not HTTP ({type(error).__name__})") from None
    if check_token("", token, message, []).state == "invalid":
        raise ValueError("its reply is not a token for this tag")
    if tsp.decode_timestamp_response(token).tst_info.nonce != query.nonce:
        raise ValueError("its reply answers another request")
    return token


def read_roots(files: Sequence[Path]) -> list[Certificate]:
    from cryptography import x509

    roots = []
    for file in files:
        try:
            roots += x509.load_pem_x509_certificates(file.read_bytes())
        except ValueError:
            raise UsageError(f"{file} holds no certificate", "give the authority's root as a PEM file") from None
    return roots


def check_token(path: str, token: bytes, message: bytes, extra_roots: Sequence[Certificate]) -> Token:
    import rfc3161_client as tsp
    from cryptography import x509

    try:
        reply = tsp.decode_timestamp_response(token)
        imprint = reply.tst_info.message_imprint
        if imprint.message != hashlib.new(_HASHES[imprint.hash_algorithm.dotted_string], message).digest():
            return Token(path, "invalid")
        chain = [x509.load_der_x509_certificate(der) for der in reply.signed_data.certificates]
        (signer,) = reply.signed_data.signer_infos
        # With two certificates of one name, the one checked for its purpose need not be the one that signed.
        leaves = [one for one in chain if (one.issuer, one.serial_number) == (signer.issuer, signer.serial_number)]
        time = int(reply.tst_info.gen_time.timestamp())
        names = [name for leaf in leaves for name in leaf.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
        roots = [*extra_roots, *_public_roots({one.issuer.public_bytes() for one in chain})]
    except (ValueError, KeyError, x509.InvalidVersion):
        return Token(path, "invalid")
    try:
        trusted = len(leaves) == 1 and tsp.VerifierBuilder(roots=roots).build().verify(reply, imprint.message)
    except (ValueError, tsp.VerificationError):
        trusted = False
    return Token(path, "trusted" if trusted else "untrusted", time, str(names[0].value) if names else "an authority")


def _public_roots(issuers: set[bytes]) -> list[Certificate]:
    """Those of certifi's roots that mention one of these names. Parsing all of them would be slow."""
    import base64

    import certifi
    from cryptography import x509

    bodies = re.findall(r"-----BEGIN CERTIFICATE-----([^-]+)", Path(certifi.where()).read_text(encoding="utf-8"))
    roots = [der for der in map(base64.b64decode, bodies) if any(name in der for name in issuers)]
    return [x509.load_der_x509_certificate(der) for der in roots]
