"""The Python interface. It does all that the commands do, returns values, and raises `PreregError`s.

Each function imports what it needs, so that a script pays only for what it calls.
"""

from prereg.api.auditing import audit, audit_candidates, diff, export, log, verify
from prereg.api.custody import release
from prereg.api.setup import export_keys, import_keys, install_hooks, public_key, uninstall_hooks
from prereg.api.study import Study, init, mapping, require

__all__ = [
    "Study", "audit", "audit_candidates", "diff", "export", "export_keys", "import_keys", "init", "install_hooks",
    "log", "mapping", "public_key", "release", "require", "uninstall_hooks", "verify",
]  # fmt: skip
