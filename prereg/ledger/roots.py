"""The root certificates to which a timestamp may lead."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.model.errors import UsageError

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

SHIPPED = Path(__file__).with_name("timestamp_roots.pem")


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


@cache
def shipped_roots() -> tuple[Certificate, ...]:
    """Return the roots that come with prereg, which no later release will drop."""
    return tuple(read_roots([SHIPPED]))


def certifi_roots(chain: Sequence[Certificate]) -> list[Certificate]:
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
