"""Reads the content that the rules ask about, and nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from prereg.evidence.earlier import search_history
from prereg.evidence.growth import compare_versions
from prereg.evidence.ledger_files import read_pointers
from prereg.evidence.survey import Survey
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256
from prereg.model.changes import MAX_TEXT_BYTES
from prereg.model.evidence import (
    EXTERNAL,
    UNKNOWN,
    Content,
    ContentRequest,
    Earlier,
    Evidence,
    Growth,
)
from prereg.model.history import Files
from prereg.model.ledger import Pointer

_QUOTED_WORD = re.compile(r"""(?<=["'])[^"'\s]+(?=["'])""")
# A shell script, a Makefile or a YAML file names files without quotes.
_BARE_NAME = re.compile(r"[\w./*-]+(?:\.[A-Za-z]\w*|/\*)")
_COMMENT = re.compile(r'''(?s:""".*?"""|\'\'\'.*?\'\'\')|(?m:(?:^|\s)(?:#|//).*)''')


def read_content(survey: Survey, evidence: Evidence, request: ContentRequest) -> Content:
    """Return the answer to the rules' request."""
    objects = survey.objects

    # 1. Search the history before each event for the content of the outcomes.
    found = search_history(survey, evidence, request)

    # 2. Read the pointers of earlier versions of external outcomes.
    named = {*request.digests, *chain.from_iterable(request.versions)}
    older = read_pointers(objects, sorted(named - evidence.pointers.keys()))
    pointers = {**evidence.pointers, **older.values}

    # 3. Hash the files that a manifest binds, and those that the search found.
    stored = {oid for oid in (*request.digests, *found.numbers) if not oid.startswith(EXTERNAL)}
    hashed = objects.digests(sorted(stored))
    digests: dict[str, str] = dict.fromkeys(request.digests, UNKNOWN)
    digests.update({oid: content.sha256 for oid, content in hashed.items()})
    digests.update({oid: pointer.sha256 for oid, pointer in pointers.items()})

    # 4. Compare the versions of each outcome that changed.
    growth = _growth(survey, request.versions, pointers)

    earlier = {}
    for oid in found.numbers.keys() & hashed.keys():
        earlier[oid] = Earlier(found.numbers[oid], frozenset(found.paths[oid]), hashed[oid].size)
    return Content(
        digests=digests,
        growth=growth,
        earlier=earlier,
        earlier_tables=found.tables,
        words=_words(objects, request.prose),
        file_names=_file_names(objects, request.code),
        pointers=pointers,
        defects=tuple(older.defects),
        absent=frozenset(found.absent | (stored - hashed.keys())),
    )


def digests_of(objects: Objects, content: Content, files: Files) -> dict[str, str]:
    """Return the SHA-256 of each file, or UNKNOWN if it was not fetched. Links have none.

    What `content` has already is not hashed again.
    """
    oids = {path: entry.oid for path, entry in files.items() if not entry.is_link}
    unread = set(oids.values()) - content.digests.keys()
    hashed = objects.digests(oid for oid in unread if not oid.startswith(EXTERNAL))
    digests = {}
    for path, oid in oids.items():
        digests[path] = hashed[oid].sha256 if oid in hashed else content.digests.get(oid, UNKNOWN)
    return digests


def _growth(
    survey: Survey, pairs: Sequence[tuple[str, str]], pointers: Mapping[str, Pointer]
) -> dict[tuple[str, str], Growth]:
    """Compare the pairs that the memory lacks. Content that is absent now may yet be fetched."""
    known = survey.memory.recall("growth", dict[tuple[str, str], Growth], {})
    unknown = [pair for pair in pairs if known.get(pair, UNKNOWN) == UNKNOWN]
    known.update(compare_versions(survey.objects, unknown, pointers))
    return {pair: known[pair] for pair in pairs}


def _words(objects: Objects, oids: Iterable[str]) -> dict[str, str]:
    """Return the digest of each text's words, so that two that differ in white space are equal."""
    texts = objects.blobs(oids, MAX_TEXT_BYTES)
    return {oid: sha256(b" ".join(text.split())) for oid, text in texts.items() if text}


def _file_names(objects: Objects, oids: Iterable[str]) -> dict[str, frozenset[str]]:
    """Return the words of each program that could be the name of a file or a folder."""
    names = {}
    for oid, text in objects.blobs(oids, MAX_TEXT_BYTES).items():
        code = text.decode(errors="replace")
        bare_names = _BARE_NAME.findall(_COMMENT.sub("", code))
        names[oid] = frozenset([*_QUOTED_WORD.findall(code), *bare_names])
    return names
