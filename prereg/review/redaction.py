"""Takes out of a text whatever names the authors, or lets a search find their repository."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from prereg.model.study_file import SUFFIX
from prereg.review.anonymity import Redactor
from prereg.review.names import (
    coauthor_patterns,
    holds_name,
    is_telling,
    name_patterns,
    phrase_pattern,
)

_SHORTEST_HASH = 7

# What follows such a label is withheld: the rest of its line, or else the list below it.
_CREDIT = re.compile(
    r"(?im)^([^\w\n]{0,8}(?:(?:corresponding |co-?)?authors?(?:\(s\))?|affiliations?|institutions?"
    r"|(?:principal |chief |co-?)?investigators?|(?-i:PI)|contributors?|collaborators?|supervisors?"
    r"|contact|funding|funders?|sponsors?|acknowledge?ments?|ethics (?:approval|committee)|IRB"
    r"|(?:written|prepared) by|copyright|title|registry)[*_\"']{0,2}[ \t]*[:=|][*_ \t]*+)"
    r"(\S[^\r\n]*|(?:\r?\n(?:[ \t]+\S|- )[^\r\n]*)+)"
)
# Under such a heading, one line is withheld, and then the short lines that are no sentences.
_CREDIT_SECTION = re.compile(
    r"(?im)^((?:#+ )?(?:authors?|affiliations?|investigators?|contributors?|funding"
    r"|acknowledge?ments?)[ \t]*\r?\n\s*)"
    r"([^#\s].*(?:\n(?!hypothes|H\d)[^#\s].{0,100}(?<![.?:\r])\r?$){0,20})"
)
_EMBEDDED = r"\bdata:[\w/+.-]+;base64,[\w+/=]+"  # An embedded picture keeps its metadata.
_SEARCHABLE = (
    _EMBEDDED,
    r"[A-Za-z0-9+/]{60,}={0,2}",  # a key, or anything else that is encoded
    r"(?i:\b(?:https?|ftp|ssh|git)://|\bwww\.)[^\s\"'<>)\]]+",
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+(?::[\w/.~-]+)?",
    r"(?i:\b(?:[\w-]{1,63}\.){1,6}(?:com|org|io|edu|gov|net|ac\.\w\w)\b)(?:/[^\s\"'<>)\]]*)?",
    r"\b10\.\d{4,9}/[^\s\"'<>]*[A-Za-z][^\s\"'<>]*",  # a DOI
    r"\b(?:NCT|ISRCTN|DRKS|ACTRN|CRD|ChiCTR|UMIN|AEARCTR)[ -]?\d{6,}",
    r"(?i:AsPredicted[ :#]{1,4}\d[\d,]*)",
    r"\b\d{4}-\d{4}-\d{4}-\d{3}[\dX]\b",  # an ORCID
    r"\+[1-9](?:[ ()-]{0,2}\d){9,14}\b(?!\.\d)",  # a phone number
    r"\\(?:author|affil|affiliation|institute|thanks)\b.*",
    r"(?i:<meta\s+name=\"?author[^>]*>)",
    r"\b(?:University|Institute|College|Hospital) (?:of|for)(?: [A-Z][\w'-]+){1,4}",
    r"\b(?:[A-Z][\w'-]+ ){1,3}(?:University|Institute|College|Hospital)\b",
    # A digest, a commit or a run's id. The guards spare numbers such as 1.2345678e-05.
    r"(?<![\w.])(?!\d+(?:e\d*)?\b)(?=[a-f]*\d)[0-9a-f]{7,}\b",
)
_TOKEN = re.compile(r"\.?\w(?:[\w.-]*\w)?/?")
_QUOTED = re.compile(r'(")([^"]*)(",?)')
_PLACEHOLDER = re.compile(r"\[withheld \d+\]")


class Identifiers(NamedTuple):
    """What is known to identify the authors or their repository."""

    people: Sequence[str]  # names and accounts
    phrases: Iterable[str]  # titles, registry entries, hosts and the names of repositories
    places: Iterable[str]  # patterns
    studies: Sequence[str]
    paths: Iterable[str]
    hashes: Iterable[str]
    texts: Iterable[str] = ()  # in which a line may list further authors


class BlindRedactor(Redactor):
    """Renames studies and files, and withholds the rest. A second pass changes nothing more."""

    def __init__(self, known: Identifiers) -> None:
        names = _longest_first(name_patterns(known.people))
        names += _longest_first(coauthor_patterns(known.texts, _either(names)))
        phrases = _longest_first(map(phrase_pattern, known.phrases))
        super().__init__([*known.places, *_SEARCHABLE])
        self._names = _either([*phrases, *names])
        self._redacted: dict[str, str] = {}
        self._hashes = {digest[:_SHORTEST_HASH] for digest in known.hashes if digest}

        ids = sorted(set(known.studies))
        studies = [study for study in ids if _is_telling_id(study, known.people)]
        self._studies = {study: f"study-{n}" for n, study in enumerate(studies, start=1)}
        self._study_ids = _any_of(self._studies)
        self._files = _new_file_names(known.paths, known.studies)
        self._odd_files = _any_of(name for name in self._files if not _TOKEN.fullmatch(name))

    def text(self, text: str) -> str:
        """Return the text without anything that identifies."""
        if text not in self._redacted:  # Each amendment binds the unchanged files again.
            self._redacted[text] = self._without_identifiers(text)
        return self._redacted[text]

    def _without_identifiers(self, text: str) -> str:
        text = _CREDIT.sub(self._without_credit, text)
        text = _CREDIT_SECTION.sub(self._without_credit, text)
        text = super().text(text)
        text = self._odd_files.sub(lambda name: self._files[name[0]], text)
        text = _TOKEN.sub(self._token, text)
        text = self._names.sub(self._placeholder, text)
        return self._study_ids.sub(lambda study: self._studies[study[0]], text)

    def path(self, path: str) -> str:
        """Return the new name of a file. It is never the new name of another."""
        *folders, name = path.split("/")
        parts = [*(f"{folder}/" for folder in folders), name]
        return "".join(self.text(self._files.get(part, part)) for part in parts)

    def is_harmless_drawing(self, drawing: str) -> bool:
        """Return True if an SVG names nobody. Only labels are searched for links and digests."""
        texts = ElementTree.fromstring(drawing).findall(".//{*}text")
        labels = "\n".join("".join(text.itertext()) for text in texts)
        markup = re.sub(_EMBEDDED, "", drawing)
        return self.text(labels) == labels and not self._names.search(markup)

    def _without_credit(self, match: re.Match[str]) -> str:
        label, credit = match.groups()
        quoted = _QUOTED.fullmatch(credit)  # With its quotation marks, JSON or TOML stays valid.
        opening, content, closing = quoted.groups() if quoted else ("", credit, "")
        if _PLACEHOLDER.fullmatch(content):
            return match[0]
        return label + opening + self.withheld(content) + closing

    def _token(self, match: re.Match[str]) -> str:
        token = match[0]
        if token in self._files:
            return self._files[token]
        if token[:_SHORTEST_HASH] in self._hashes:  # One of digits alone is no other pattern's.
            return self.withheld(token)
        return token


def _is_telling_id(study: str, people: Iterable[str]) -> bool:
    """Return False for an id such as "p1", and for a plain word, which the protocol may need."""
    return holds_name(study, people) or (is_telling(study) and not study.isalpha())


def _longest_first(patterns: Iterable[str]) -> list[str]:
    return sorted(set(patterns), key=lambda pattern: (-len(pattern), pattern))


def _either(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns) or "(?!)")


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    options = "|".join(_longest_first(map(re.escape, names))) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{options})(?:(?<=/)|(?![^\W_]))")


def _new_file_names(paths: Iterable[str], studies: Iterable[str]) -> dict[str, str]:
    """Return a neutral name for each telling file and folder. A folder's name ends in "/"."""
    names: set[str] = set()
    for path in paths:
        *folders, name = path.split("/")
        names.update(f"{folder}/" for folder in folders)
        names.add(name)
    names -= {form.format(study) for study in studies for form in ("{}/", "{}" + SUFFIX)}

    new_names = {}
    telling = [name for name in sorted(names) if is_telling(posixpath.splitext(name)[0])]
    for number, name in enumerate(telling, start=1):
        stem, suffix = posixpath.splitext(name)
        if name.endswith("/"):
            new_names[name] = f"folder-{number}/"
            stem = name.removesuffix("/")
        else:
            new_names[name] = f"file-{number}{suffix}"
        # Code imports a module by its stem. A plain word is left, since prose needs it.
        if "_" in stem:
            new_names.setdefault(stem, f"name_{number}")
    return new_names
