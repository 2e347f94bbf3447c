"""Takes out of a text whatever names the authors, or lets a search find their repository."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prereg.review.anonymity import TRACES, Redactor

# A name that has no other words than these tells nothing, and stays.
_COMMON_WORDS = """
    action actions after agent all analyse analysis analyze and assignments author authors before
    blind blinded bot code collect com corrections csv data design doc docs docx draft dummy env
    environment eval evaluation experiment fig figure figures file files final folder for freeze git
    github gitignore gitlab gmail group harness home html inputs ipynb items jpeg jpg json jsonl key
    lab ledger lib lock log logs main makefile model name net noreply notes order org out outcomes
    output outputs pdf phase pilot plan plot png prepare prereg preregistration project prompts
    protocol pyproject qmd raw readme receipts registered renv repo report reports requirements
    result results rmd run runs script scripts src study summary survey svg table tables task team
    test tests tex the time toml trial true tsv txt user users withheld work yaml yml
"""
_COMMON = frozenset(_COMMON_WORDS.split())
_LETTERS = re.compile(r"[^\W\d_]+")
_SHORTEST_WORD = 3
_SHORTEST_HASH = 7

# What follows such a label is withheld: the rest of its line, or else the list below it.
_CREDIT = re.compile(
    r"(?im)^([^\w\n]{0,8}(?:(?:corresponding |co-?)?authors?(?:\(s\))?|affiliations?|institutions?"
    r"|(?:principal |chief |co-?)?investigators?|(?-i:PI)|contributors?|collaborators?|supervisors?"
    r"|contact|funding|funders?|sponsors?|acknowledge?ments?|ethics (?:approval|committee)|IRB"
    r"|(?:written|prepared) by|copyright|title|registry)[*_\"']{0,2}[ \t]*[:=|][*_ \t]*+)"
    r"(\S[^\r\n]*|(?:\r?\n(?:[ \t]+\S|- )[^\r\n]*)+)"
)
_CREDIT_SECTION = re.compile(
    r"(?im)^((?:#+ )?(?:authors?|affiliations?|investigators?|contributors?|funding|contact"
    r"|acknowledge?ments?)[ \t]*\r?\n\s*)([^#\s].*(?:\n[^#\s].*){0,9})"
)
_SEARCHABLE = (
    r"\bdata:[\w/+.-]+;base64,[\w+/=]+",  # An embedded picture keeps its metadata.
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


class Identifiers(NamedTuple):
    """What is known to identify the authors or their repository."""

    people: Iterable[str]  # names, accounts and the names of repositories
    phrases: Iterable[str]  # titles and registry entries
    places: Iterable[str]  # patterns
    studies: Iterable[str]
    paths: Iterable[str]
    hashes: Iterable[str]


class BlindRedactor(Redactor):
    """Renames studies and files, and withholds the rest. A second pass changes nothing more."""

    def __init__(self, known: Identifiers) -> None:
        names = _longest_first(_name_patterns(known.people))
        phrases = _longest_first(_spaced(text) for text in known.phrases if is_telling(text))
        super().__init__([*known.places, *_SEARCHABLE])
        self._names = re.compile("|".join([*phrases, *names]) or "(?!)")
        self._in_drawings = re.compile("|".join([*TRACES, *known.places, r"\w@\w+\.\w"]))
        self._hashes = {digest[:_SHORTEST_HASH] for digest in known.hashes if digest}

        studies = [study for study in sorted(set(known.studies)) if is_telling(study)]
        self._studies = {study: f"study-{n}" for n, study in enumerate(studies, start=1)}
        self._study_ids = _any_of(self._studies)
        self._files = _new_file_names(known.paths, self._studies)
        self._odd_files = _any_of(name for name in self._files if not _TOKEN.fullmatch(name))

    def text(self, text: str) -> str:
        """Return the text without anything that identifies."""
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
        """Return True if an SVG names nobody. Its own ids and addresses would look like traces."""
        patterns = (self._in_drawings, self._names, self._study_ids)
        has_file = any(token in self._files for token in _TOKEN.findall(drawing))
        return not has_file and not any(pattern.search(drawing) for pattern in patterns)

    def _without_credit(self, match: re.Match[str]) -> str:
        label, credit = match.groups()
        quoted = _QUOTED.fullmatch(credit)  # With its quotation marks, JSON or TOML stays valid.
        opening, content, closing = quoted.groups() if quoted else ("", credit, "")
        if re.fullmatch(r"\[withheld \d+\]", content):
            return match[0]
        return label + opening + self.withheld(content) + closing

    def _token(self, match: re.Match[str]) -> str:
        token = match[0]
        if token in self._files:
            return self._files[token]
        if token[:_SHORTEST_HASH] in self._hashes:  # One of digits alone is no other pattern's.
            return self.withheld(token)
        return token


def is_telling(name: str) -> bool:
    """Return True unless a name has only common words, single letters and numbers, as "p1" has."""
    return any(map(_is_rare, _LETTERS.findall(name)))


def _is_rare(word: str) -> bool:
    is_long = len(word) >= _SHORTEST_WORD or not word.isascii()
    return is_long and word.lower() not in _COMMON


def _name_patterns(people: Iterable[str]) -> Iterator[str]:
    """Yield a pattern for each whole name, and for each of its words."""
    for person in people:
        words = _LETTERS.findall(person)
        if len(words) > 1 and not all(word.lower() in _COMMON for word in words):
            yield _spaced(person)
        for word in words:
            if not word.isascii() and not word.istitle() and len(word) > 1:
                yield re.escape(word)  # Some scripts put no space around a name.
            if len(word) > _SHORTEST_WORD and _is_rare(word):
                yield _spaced(word)
            elif word.istitle() and len(word) > 1 and word.lower() not in _COMMON:
                yield rf"\b{word}\b"  # "He" and "May" are also words, in lower case.


def _spaced(phrase: str) -> str:
    """Return a pattern for a phrase between other words, in any case and over any line break."""
    words = r"\s+".join(map(re.escape, phrase.split()))
    return rf"(?<![^\W\d_])(?i:{words})(?![^\W\d_])"


def _longest_first(patterns: Iterable[str]) -> list[str]:
    return sorted(set(patterns), key=lambda pattern: (-len(pattern), pattern))


def _any_of(names: Iterable[str]) -> re.Pattern[str]:
    options = "|".join(_longest_first(map(re.escape, names))) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{options})(?:(?<=/)|(?![^\W_]))")


def _new_file_names(paths: Iterable[str], studies: dict[str, str]) -> dict[str, str]:
    """Return a neutral name for each telling file and folder. A folder's name ends in "/"."""
    names: set[str] = set()
    for path in paths:
        *folders, name = path.split("/")
        names.update(f"{folder}/" for folder in folders)
        names.add(name)
    names -= {form.format(study) for study in studies for form in ("{}/", "{}.prereg.toml")}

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
