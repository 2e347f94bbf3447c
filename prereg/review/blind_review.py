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
from prereg.plan.lint.prose_files import may_be_prose
from prereg.review.anonymity import place_patterns, without_authors
from prereg.review.names import is_telling
from prereg.review.redaction import BlindRedactor, Identifiers
from prereg.rules.case import Case

# These fields hold the tool's own words, by which the page decides what to show.
_VOCABULARY = """
    analysed_by assurance changed_when code custody due event first_outcome_time kind label
    media_type role source stage started state time time_source timing topic verdict weight when
"""
_FIXED_FIELDS = frozenset(_VOCABULARY.split())
# These are text, but can hold pictures and metadata in forms that no redaction reads.
_ENCODED = (".svg", ".rtf", ".eps", ".ps", ".fodt", ".mht", ".qsf")
_WITHHELD = "[withheld]"
_KEY_COMMENT = re.compile(r"""(?:ssh|ecdsa)-\S+ AAAA[\w+/=]+ ([^@"'\n]+)""")
_SHORTEST_ENTRY = 4
_SHORTEST_TITLE = 3  # words. A shorter title is a term that the protocol needs.


def for_blind_review(
    repo: Repository,
    cases: Sequence[Case],
    studies: Sequence[DepositedStudy],
    further_names: Sequence[str],
) -> list[DepositedStudy]:
    """Return the studies with every text redacted. `cases` are all those of the repository."""
    known = _identifiers(repo, cases, studies)
    redactor = BlindRedactor(known._replace(people=[*known.people, *further_names]))
    prepared = []
    for study in studies:
        latest = LATER_CHECK_PREFIX + study.dossier.report.latest
        pictures = study.dossier.analysis.pictures
        dossier = without_authors(study.dossier, redactor, redactor)
        events = [event._replace(signer=_WITHHELD) for event in dossier.report.events]
        registry = _WITHHELD if dossier.report.registry else ""
        dossier = dossier._replace(
            report=dossier.report._replace(title="", registry=registry, events=tuple(events)),
            analysis=dossier.analysis._replace(pictures=pictures),
        )
        redacted = _redacted(study._replace(dossier=dossier), redactor)
        prepared.append(redacted._replace(later_check=hashlib.sha256(latest.encode()).hexdigest()))
    return prepared


def _redacted(value: Any, redactor: BlindRedactor) -> Any:
    """Return a copy with each text redacted, however deep, so that a new field is never missed."""
    if isinstance(value, str):
        return redactor.text(value)
    if isinstance(value, Picture):
        is_safe = value.media_type != SVG or redactor.is_harmless_drawing(value.data.decode())
        return value if is_safe else Picture(why_hidden="its text could give the authors away")
    if isinstance(value, Mapping):
        return dict(_redacted_item(key, item, redactor) for key, item in value.items())
    if type(value) is tuple and len(value) == 2 and isinstance(value[1], Version):
        return _redacted_item(value[0], value[1], redactor)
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
    ids = [case.evidence.id for case in cases]
    paths: set[str] = set()
    hashes: set[str] = set()
    texts: set[str] = set()
    for case in cases:
        paths.update(_paths(case))
        hashes.update(case.history.commits)
        hashes.update(event.fingerprint for event in case.evidence.events)
    for study in studies:
        report = study.dossier.report
        ids += [report.follows, *(other.id for other in report.related)]
        for files in study.files.values():
            paths.update(files)
            texts.update(file.text or "" for path, file in files.items() if may_be_prose(path))

    people = list(_key_holders(cases))
    phrases = [*_repository_names(repo), *_titles(cases)]
    for person in [*contributors(repo), *_signers(studies)]:
        name, _, address = person.partition("<")
        account, _, host = address.removesuffix(">").partition("@")
        people += [name.strip(), account]
        if "." in host:
            phrases.append(host)
    phrases = [phrase for phrase in phrases if is_telling(phrase) and phrase not in ids]
    phrases += _registry_entries(cases)
    places = place_patterns(str(repo.root))
    return Identifiers(people, phrases, places, ids, paths, hashes, texts)


def _paths(case: Case) -> Iterator[str]:
    """Yield every path and pattern that a text about the study could quote."""
    evidence = case.evidence
    ledger = ledger_path(evidence.id, "")
    yield from (outcome.path for outcome in evidence.introductions)
    for files in (evidence.current, *evidence.files.values()):
        yield from (path for path in files if not path.startswith(ledger))
    for version in evidence.versions:
        yield f"{version.report}/"
        for patterns in (version.protocol, version.inputs, *version.outcome_patterns):
            yield from (pattern.removeprefix("!") for pattern in patterns.written)


def _signers(studies: Sequence[DepositedStudy]) -> Iterator[str]:
    """Yield whoever signed an event or drew a mapping."""
    for study in studies:
        for report in (study.dossier.report, *study.dossier.phases.values()):
            yield from (event.signer for event in report.events)
            if report.blinding:
                yield report.blinding.drawn_by


def _key_holders(cases: Sequence[Case]) -> Iterator[str]:
    """Yield the comment on each key in a study file, which usually names who holds it."""
    for case in cases:
        for version in case.evidence.versions:
            yield from _KEY_COMMENT.findall(version.text)


def _titles(cases: Sequence[Case]) -> Iterator[str]:
    for case in cases:
        for version in case.evidence.versions:
            if len(version.title.split()) >= _SHORTEST_TITLE:
                yield version.title


def _registry_entries(cases: Sequence[Case]) -> Iterator[str]:
    """Yield each entry as it is cited, and its id alone, as "k7xq2" of "osf.io/k7xq2"."""
    for case in cases:
        for version in case.evidence.versions:
            entry = version.registry.strip(" /")
            for form in (entry, re.split("[/#= ]", entry)[-1]):
                if len(form) >= _SHORTEST_ENTRY:
                    yield form


def _repository_names(repo: Repository) -> Iterator[str]:
    """Yield the host and the owner of each remote, and the repository's own names."""
    names = [repo.root.name]
    for url in remotes.remote_urls(repo):
        *place, name = re.split("[:/@]+", url.rstrip("/").removesuffix(".git"))
        names.append(name)
        yield from place[-2:]
    # A plain word such as "sleep" is the study's subject, and names nobody.
    yield from (name for name in names if not name.isalpha())
