"""What a blinded study's history shows of its conditions, before the blind analysis was sealed."""

from __future__ import annotations

from typing import Literal, NamedTuple

ExposureKind = Literal["outcome", "path", "table", "mapping", "vault", "message"]


class Exposure(NamedTuple):
    """A file or a commit message from which anyone could learn true labels."""

    kind: ExposureKind
    commit: str
    path: str  # "" for a message
    content: str  # the file's git object, or the digest of the message


class Exposures(NamedTuple):
    """What the search of a blinded study's history found."""

    found: tuple[Exposure, ...] = ()
    has_shared_codes: bool = False  # some outcome in git holds a code that a whole arm shares
    unsearched: tuple[str, ...] = ()  # files that are binary, too large, or in `leak_exclude`
    mentions: tuple[str, ...] = ()  # outcomes that name a condition, perhaps as a mere word
    clean: frozenset[tuple[str, str]] = frozenset()  # outcomes without a hit, by path and object
    has_labelled_files: bool = False  # no outcomes, but each new outcome is compared with them
    absent: frozenset[str] = frozenset()


class Unblinding(NamedTuple):
    """An unblinding that this machine remembers, or that the ledger notes as undone."""

    fingerprint: str
    seal: str  # the fingerprint of the seal that it followed
    path: str  # of its note in the ledger
    commit: str  # the commit that adds the note; "" until one does
