"""Loads pygit2, which is slow to import. Import this module only inside a function."""

from __future__ import annotations

import os

__all__ = ["pygit2"]

try:
    import pygit2
except Exception:  # The error's own class is part of pygit2, so it cannot be named.
    # Pygit2 does not load on a machine without usable TLS roots, such as a minimal container.
    # We never let it use the network, so any roots will do.
    import certifi

    _own_roots = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = certifi.where()
    try:
        import pygit2
    finally:
        if _own_roots is None:
            del os.environ["SSL_CERT_FILE"]
        else:
            os.environ["SSL_CERT_FILE"] = _own_roots
