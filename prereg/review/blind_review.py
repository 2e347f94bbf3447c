"""Prepares the studies of a deposit for reviewers who must not learn who the authors are."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prereg.git import remotes
from prereg.git.contributors import contributors
from prereg.git.repository import Repository
from prereg.model.changes import Version
from prereg.model.deposit import LATER_CHECK_PREFIX, DepositedStudy
from prereg.model.exhibits import SVG, Picture
from prereg.model.ledger import ledger_path
from prereg.review.anonymity import place_patterns, without_authors
from prereg.review.redaction import BlindRedactor, Identifiers
from prereg.rules.case import Case

# These fields hold the tool's own words, by which the page decides what to show.
_VOCABULARY = """
    analysed_by assurance changed_when code custody due event first_outcome_time kind label
    media_type role source stage started state time time_source timing topic verdict weight
"""
_FIXED_FIELDS = frozenset(_VOCABULARY.split())
# These are text, but can hold pictures and metadata in forms that no redaction reads.
_ENCODED = (".svg", ".rtf", ".eps", ".ps", ".fodt", ".mht")
_TIME = re.compile(r"\b(\d{4}-\d\d)-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?: UTC|Z|\+00:00)?")
_ROUND = re.compile(r"\b([Rr]ound) \d[\d,]{4,}\d")


def for_blind_review(
    repo: Repository, cases: Sequence[Case], studies: Sequence[DepositedStudy]
) -> list[DepositedStudy]:
    """Return the studies with every text redacted. `cases` are all those of the repository."""
    redactor = BlindRedactor(_identifiers(repo, cases, studies))
    prepared = []
    for study in studies:
        latest = LATER_CHECK_PREFIX + study.dossier.report.latest
        pictures = study.dossier.analysis.pictures
        dossier = without_authors(study.dossier, redactor, redactor)
        dossier = dossier._replace(
            report=dossier.report._replace(title=""),
            analysis=dossier.analysis._replace(pictures=pictures),
        )
        redacted = _redacted(study._replace(dossier=dossier), redactor)
        prepared.append(redacted._replace(later_check=hashlib.sha256(latest.encode()).hexdigest()))
    return prepared


def without_moments(text: str) -> str:
    """Return a finished text with months for its times, and without the beacon's rounds.

    A host's search finds commits by their date, and a round's number is in the ledger.
    """
    return _ROUND.sub(r"\1 [withheld]", _TIME.sub(r"\1", text))


def _redacted(value: Any, redactor: BlindRedactor) -> Any:
    """Return a copy with each text redacted, however deep, so that a new field is never missed."""
    if isinstance(value, str):
        return redactor.text(value)
    if isinstance(value, Picture):
        is_safe = value.media_type != SVG or redactor.is_harmless_drawing(value.data.decode())
        return value if is_safe else Picture(why_hidden="its text could give the authors away")
    if isinstance(value, Mapping):
        return dict(_redacted_item(key, item, redactor) for key, item in value.items())
    if hasattr(value, "_fields"):
        fields = {}
        for name, field in value._asdict().items():
            if name not in _FIXED_FIELDS:
                fields[name] = _redacted(field, redactor)
        return value._replace(**fields)
    if isinstance(value, tuple | frozenset):
        return type(value)(_redacted(item, redactor) for item in value)
    if value is None or isinstance(value, int | float):
        return value
    raise TypeError(f"a {type(value).__name__} cannot be redacted")


def _redacted_item(key: str, item: Any, redactor: BlindRedactor) -> tuple[str, Any]:
    if not isinstance(item, Version):
        return redactor.text(key), _redacted(item, redactor)
    if key.lower().endswith(_ENCODED):
        item = item._replace(text=None)
    return redactor.path(key), _redacted(item, redactor)


def _identifiers(
    repo: Repository, cases: Sequence[Case], studies: Sequence[DepositedStudy]
) -> Identifiers:
    people = list(_contributors(repo))
    phrases = [repo.root.name]
    for url in remotes.remote_urls(repo):
        parts = re.split("[:/]", url.rstrip("/").removesuffix(".git"))
        phrases += parts[-2:]  # the owner and the repository, as in example.org/lab/study
    paths = set()
    hashes = set()
    for case in cases:
        evidence = case.evidence
        ledger = ledger_path(evidence.id, "")
        hashes.update(case.history.commits)
        hashes.update(event.fingerprint for event in evidence.events)
        paths.update(outcome.path for outcome in evidence.introductions)
        for files in (evidence.current, *evidence.files.values()):
            paths.update(path for path in files if not path.startswith(ledger))
        for version in evidence.versions:
            phrases += [version.title, version.registry]
            for patterns in (version.protocol, version.inputs, *version.outcome_patterns):
                paths.update(pattern.removeprefix("!") for pattern in patterns.written)
            paths.add(f"{version.report}/")

    ids = [case.evidence.id for case in cases]
    for study in studies:
        report = study.dossier.report
        hashes.add(report.revision)
        ids += [report.follows, *(other.id for other in report.related)]
        people += [event.signer.partition("<")[0] for event in report.events]
        if report.blinding:
            people += [name.partition("<")[0] for name in report.blinding.released_by]
            people.append(report.blinding.drawn_by.partition("<")[0])
        for files_there in study.files.values():
            paths.update(files_there)
    phrases = [phrase for phrase in phrases if phrase not in ids]
    return Identifiers(people, phrases, place_patterns(str(repo.root)), ids, paths, hashes)


def _contributors(repo: Repository) -> Iterator[str]:
    """Yield the name of everyone in the history, and the account in each of their addresses."""
    for person in contributors(repo):
        name, _, address = person.partition("<")
        yield name.strip()
        yield address.partition("@")[0]
