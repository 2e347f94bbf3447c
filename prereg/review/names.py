"""Finds people's names in a text, however their accents and capitals are written."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator

# A name that has no other words than these tells nothing, and stays.
_COMMON_WORDS = """
    action actions admin after agent all analyse analysis analyze and assignments author authors
    before blind blinded bot code collect com contact corrections csv custodian data design doc docs
    docx draft dummy env environment eval evaluation experiment fig figure figures file files final
    first folder for freeze git github gitignore gitlab gmail group harness home html info inputs
    ipynb items jpeg jpg json jsonl key lab laptop ledger lib local lock log logs mail main makefile
    microsoft model name net noreply notes office operator order org out outcomes output outputs pdf
    phase pilot plan plot png prepare prereg preregistration project prompts protocol pyproject qmd
    raw readme receipts registered renv repo report reports requirements research result results rmd
    root run runs script scripts second src study summary survey svg table tables task team test
    tests tex the third time toml trial true tsv txt unknown user users withheld work yaml yml
"""
_COMMON = frozenset(_COMMON_WORDS.split())
# In lower case these are words. "We [withheld] recruit" would spoil the text, and give Will away.
_NAMES_THAT_ARE_WORDS = """
    bell best bill black block brown case chance child cross early field frank good grant gray green
    grey hall hand head hope house king lane large little long love mark page park power price read
    rich rose sharp short small stone strong summer ward well west white will winter wood young
"""
_ALSO_WORDS = frozenset(_NAMES_THAT_ARE_WORDS.split())
_LETTERS = re.compile(r"[^\W\d_]+")
_SHORTEST_WORD = 3
_LATIN_LETTERS = (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
_WITH_STROKES = str.maketrans("øØłŁđĐı", "oOlLdDi")  # Unicode does not take these apart.
_BETWEEN_NAMES = re.compile(r"[,;&|]|\band\b")
_PARTICLES = frozenset(["al", "bin", "da", "de", "del", "den", "der", "di", "la", "van", "von"])
_LONGEST_BYLINE = 500
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe", "å": "aa"})


def is_telling(name: str) -> bool:
    """Return True unless a name has only common words, single letters and numbers, as "p1" has."""
    return any(map(_is_rare, _LETTERS.findall(name)))


def holds_name(text: str, people: Iterable[str]) -> bool:
    """Return True if a word of any name is in the text, even as part of a longer word."""
    words = filter(_is_rare, _LETTERS.findall(" ".join(people)))
    return any(re.search(_with_any_accents(word), text, re.IGNORECASE) for word in words)


def name_patterns(people: Iterable[str]) -> Iterator[str]:
    """Yield a pattern for each whole name, and for each of its words."""
    for written in people:
        composed = unicodedata.normalize("NFC", written)
        for person in {composed, composed.translate(_SPELT_OUT)}:
            words = _LETTERS.findall(person)
            if len(words) > 1 and not _COMMON.issuperset(map(str.lower, words)):
                yield phrase_pattern(person)
            for word in words:
                yield from _word_patterns(word)


def coauthor_patterns(texts: Iterable[str], known: re.Pattern[str]) -> Iterator[str]:
    """Yield a pattern for each capitalised word of a line that lists a known name and others.

    That is how a title page names the authors who never made a commit.
    """
    for text in texts:
        for line in text.splitlines():
            if len(line) <= _LONGEST_BYLINE and _is_list_of_names(line) and known.search(line):
                for word in filter(_is_rare, _LETTERS.findall(line)):
                    if word[0].isupper():
                        yield rf"(?<![^\W\d_]){_with_any_accents(word)}(?![a-z])"


def _is_list_of_names(line: str) -> bool:
    names = [_LETTERS.findall(part) for part in _BETWEEN_NAMES.split(line)]
    if sum(len(words) > 1 for words in names) < 2:
        return False
    words = [word for name in names for word in name if len(word) > 1]
    return all(word[0].isupper() or word in _PARTICLES for word in words)


def phrase_pattern(phrase: str) -> str:
    """Return a pattern for a phrase between other words, in any case and over any line break."""
    words = r"\s+".join(map(_with_any_accents, phrase.split()))
    return rf"(?<![^\W\d_])(?i:{words})(?![^\W\d_])"


def _word_patterns(word: str) -> Iterator[str]:
    if len(word) < 2 or word.lower() in _COMMON:
        return
    if word.lower() == word.upper():  # Scripts without capitals may put no space around a name.
        yield re.escape(word)
    elif len(word) <= _SHORTEST_WORD:
        yield rf"(?<![^\W\d_]){_with_any_accents(word)}(?![^\W\d_])"
    elif word.lower() in _ALSO_WORDS:
        yield rf"(?:{word.title()}|{word.upper()})(?![a-z])"
    else:
        yield phrase_pattern(word)
        yield rf"{_with_any_accents(word.title())}(?![a-z])"  # as in "JSmith" and "SmithLab"


def _is_rare(word: str) -> bool:
    is_long = len(word) >= _SHORTEST_WORD or not word.isascii()
    return is_long and word.lower() not in _COMMON


def _with_any_accents(word: str) -> str:
    """Return a pattern that takes "Muller" and "Müller" for one word, since git often has one."""
    pattern = ""
    for letter in word:
        forms = _forms_of_letters().get(_bare(letter))
        if forms is None:
            pattern += re.escape(letter)
        elif letter.isascii():
            pattern += rf"[{forms}][\u0300-\u036f]*"
        else:  # It may also be misread, or be escaped as in JSON and TeX.
            escaped = rf"\ufffd|\\u{ord(letter):04x}|\{{?\\\W\{{?{_bare(letter)}\}}?"
            pattern += rf"(?:[{forms}][\u0300-\u036f]*|{escaped})"
    return pattern


def _bare(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0].translate(_WITH_STROKES)


@functools.cache
def _forms_of_letters() -> dict[str, str]:
    """Return each Latin letter with its accented forms."""
    forms: dict[str, str] = {}
    for letter in map(chr, _LATIN_LETTERS):
        bare = _bare(letter)
        if bare.isascii():
            forms[bare] = forms.get(bare, bare) + letter
    return forms
