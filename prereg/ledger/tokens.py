"""Checks an RFC 3161 token offline. Its libraries are slow to load, so import it when needed.

Only rfc3161-client can make a token trusted. The other checks here refuse what it would let
through, or tell a damaged token from a sound one whose root is unknown.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import rfc3161_client as tsp
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.x509 import Certificate
from cryptography.x509.oid import ExtendedKeyUsageOID

from prereg.ledger import der
from prereg.ledger.roots import certifi_roots, shipped_roots
from prereg.model.evidence import Token, TokenState

_GRANTED = b"\x02\x01\x00"
_GRANTED_WITH_MODS = b"\x02\x01\x01"
_HASH_BY_OID = {
    "2.16.840.1.101.3.4.2.1": "sha256",
    "2.16.840.1.101.3.4.2.2": "sha384",
    "2.16.840.1.101.3.4.2.3": "sha512",
}
_SIGNATURE_HASHES = (hashes.SHA256(), hashes.SHA384(), hashes.SHA512(), hashes.SHA1())
_TIMESTAMPING = {ExtendedKeyUsageOID.TIME_STAMPING, ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE}
_UNREADABLE = (
    ValueError,
    LookupError,
    TypeError,
    UnsupportedAlgorithm,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)


def check_token(
    path: str, token: bytes, message: bytes, extra_roots: Sequence[Certificate]
) -> Token:
    """Return what a token says about a message, and whether that can be believed."""
    try:
        reply = decode_token(token)
        if not _is_about(reply, message):
            return Token(path, "invalid")
        chain = [x509.load_der_x509_certificate(data) for data in reply.signed_data.certificates]
        signers = _signer_certificates(reply, chain)
        time = int(reply.tst_info.gen_time.timestamp())
        authority = _common_name(signers)
    except _UNREADABLE:
        return Token(path, "invalid")
    state: TokenState = "unsound"
    # Of two certificates with one name, the one checked for its purpose need not be the signer.
    if len(signers) == 1:
        with suppress(*_UNREADABLE):
            state = _state_of(reply, signers[0], chain, extra_roots)
    return Token(path=path, state=state, time=time, authority=authority)


def _state_of(
    reply: tsp.TimeStampResponse,
    signer: Certificate,
    chain: list[Certificate],
    extra_roots: Sequence[Certificate],
) -> TokenState:
    # 1. OpenSSL checks the purpose of the signer alone. It does not tell which of the other
    #    certificates it used, so each must be fit, unless it is trusted as it is.
    roots = [*extra_roots, *shipped_roots()]
    if not all(certificate in roots or _may_vouch(certificate) for certificate in chain):
        return "unsound"

    # 2. Look for a root, and in certifi only if those at hand do not serve.
    if _leads_to_a_root(reply, roots):
        return "trusted"
    public_roots = certifi_roots(chain)
    if public_roots and _leads_to_a_root(reply, public_roots):
        return "trusted"

    # 3. It is merely untrusted if a root is all that it lacks.
    if any(_has_issued(root, chain) for root in [*roots, *public_roots]):
        return "unsound"
    was_valid = signer.not_valid_before_utc <= reply.tst_info.gen_time <= signer.not_valid_after_utc
    return "untrusted" if was_valid and _has_signed(signer, reply) else "unsound"


def _is_about(reply: tsp.TimeStampResponse, message: bytes) -> bool:
    imprint = reply.tst_info.message_imprint
    hash_name = _HASH_BY_OID[imprint.hash_algorithm.dotted_string]
    return imprint.message == hashlib.new(hash_name, message).digest()


def _signer_certificates(
    reply: tsp.TimeStampResponse, chain: list[Certificate]
) -> list[Certificate]:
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
    for certificate in certificates:
        names = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
        if names:
            return str(names[0].value)
    return "an authority"


def _may_vouch(certificate: Certificate) -> bool:
    """Return False for a certificate that is limited to other purposes, or to some names.

    Public roots hand such intermediates to customers, who could then certify their own clock.
    """
    for extension in certificate.extensions:
        limit = extension.value
        if isinstance(limit, x509.NameConstraints):
            return False
        if isinstance(limit, x509.ExtendedKeyUsage) and _TIMESTAMPING.isdisjoint(limit):
            return False
    return True


def _leads_to_a_root(reply: tsp.TimeStampResponse, roots: list[Certificate]) -> bool:
    try:
        verifier = tsp.VerifierBuilder(roots=roots).build()
        return verifier.verify(reply, reply.tst_info.message_imprint.message)
    except (ValueError, tsp.VerificationError):
        return False


def _has_issued(root: Certificate, chain: list[Certificate]) -> bool:
    for certificate in chain:
        with suppress(ValueError, InvalidSignature):
            certificate.verify_directly_issued_by(root)
            return True
    return False


def _has_signed(signer: Certificate, reply: tsp.TimeStampResponse) -> bool:
    """Return True if the token's signature fits its statement, as in RFC 5652, section 5.4."""
    _version, _hashes, wrapped_statement, *_, signer_infos = _signed_data(reply.as_bytes())
    statement = der.content(der.content(der.children(wrapped_statement)[1]))
    signer_info = der.children(der.children(signer_infos)[0])
    attributes = b"\x31" + signer_info[3][1:]  # They are signed as a SET, not as they are tagged.
    signature = der.content(signer_info[5])
    key = signer.public_key()
    for algorithm in _SIGNATURE_HASHES:
        if hashlib.new(algorithm.name, statement).digest() not in attributes:
            continue
        with suppress(InvalidSignature):
            if isinstance(key, rsa.RSAPublicKey):
                key.verify(signature, attributes, padding.PKCS1v15(), algorithm)
                return True
            if isinstance(key, ec.EllipticCurvePublicKey):
                key.verify(signature, attributes, ec.ECDSA(algorithm))
                return True
    return False


def decode_token(token: bytes) -> tsp.TimeStampResponse:
    """Return the parsed token, or raise ValueError.

    The library insists on the plain status "granted" and on sorted certificates, but most
    authorities send those in the order of their chain. The signature covers neither, so both are
    put as the library wants them.
    """
    try:
        status = der.children(der.children(token)[0])[0]
        certificates = der.children(_signed_data(token)[3])
    except IndexError:
        raise ValueError("no token") from None
    if status == _GRANTED_WITH_MODS:
        token = token.replace(status, _GRANTED, 1)
    as_sent = b"".join(certificates)
    in_order = b"".join(sorted(certificates))
    return tsp.decode_timestamp_response(token.replace(as_sent, in_order, 1))


def _signed_data(token: bytes) -> list[bytes]:
    """Return a token's version, hashes, statement and certificates, and last of all its signers."""
    content_info = der.children(token)[1]  # It follows the status.
    content = der.children(content_info)[1]  # It follows the content's type.
    return der.children(der.children(content)[0])
