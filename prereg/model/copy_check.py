"""What the gate can say of a copy that lacks the study's history."""

from __future__ import annotations

from typing import NamedTuple


class CopyCheck(NamedTuple):
    """The frozen files of a copy are those of the expected record. This is no verdict."""

    id: str
    tag: str
    fingerprint: str
    checked: int  # the number of frozen files that were compared
    not_checked: tuple[str, ...]  # each in a phrase
