"""Tells a phrase that gives an arm away from one that only holds a condition's name.

"arm: control" and "Add the control runs" tell. "Control or treatment" and "version control" do not.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from prereg.blinding.needles import A_NAME, Needle, for_name, hits, is_distinctive
from prereg.model.blinding import Blinding

_NOTHING = "(?!)"
_CONJUNCTION = r"""["']?,?[ _-](?:and|or|vs\.?|versus|v|&)[ _-](?:the )?["']?|, | ?/ ?"""
# The commonest name of a condition is also part of these.
_IDIOMS = (
    r"\b(?:version|quality|source|revision|access|flow|locus.of|out.of|self)[ _-]controls?\b"
    r"|\bcontrol[ _-](?:flow|characters?|variables?|questions?|panel|for|of|over)\b"
    r"|\btreatment of\b"
)
_ARM = "arms?|groups?|conditions?|cohorts?"
_DATA = (
    "data|results?|rows?|runs?|batch(?:es)?|participants?|subjects?|patients?|sessions?|scores?"
    "|outcomes?|responses?|samples?|trials?|logs?|evals?|seeds?|episodes?|files?|only|done"
)
_LEADS = "add(?:ed|s)?|collect(?:ed)?|record(?:ed)?|ran|more|for|in|under|from|is|are|was|were|got"


class Phrases:
    """Reads phrases about one study's conditions. Names such as "A" or "none" are left aside."""

    def __init__(self, blinding: Blinding) -> None:
        self._blinding = blinding
        self._columns = _any_of(re.escape(blinded.column) for blinded in blinding.columns)
        needles = [needle for name in self._names() for needle in for_name(name)]
        self._name = _any_of(needle.regex.pattern for needle in needles)
        self._word_of_a_name = _any_of(re.escape(needle.word) for needle in needles)

    def _names(self) -> Iterator[str]:
        for blinded in self._blinding.columns:
            yield from filter(is_distinctive, blinded.conditions)

    @staticmethod
    def _regexes(names: Iterable[str]) -> Iterator[str]:
        for name in names:
            for needle in for_name(name):
                yield needle.regex.pattern

    @cached_property
    def _lists(self) -> list[re.Pattern[str]]:
        """Return, for each blinded column, a regex for two or more of its conditions in a row."""
        regexes = []
        for blinded in self._blinding.columns:
            name = _any_of(self._regexes(filter(is_distinctive, blinded.conditions)))
            regexes.append(re.compile(f"{name}(?:(?:{_CONJUNCTION}){name})+", re.IGNORECASE))
        return regexes

    def without_lists(self, text: str) -> str:
        """Return the text without phrases such as "control or treatment", which tell no arm."""
        for regex in self._lists:
            text = regex.sub("_", text)
        return text

    def assigns(self, text: str) -> bool:
        """Return True if the text sets a blinded column to a condition, as "arm=control" does."""
        column = rf"(?<![^\W_]){self._columns}"
        # A NUL stands where a colour code stood.
        setting = (
            rf"""(?:{column}\\?["']?[ \t\0]*[:=]|--{self._columns} )[ \t\0\\"']*{self._name}"""
        )
        return _holds(setting, self.without_lists(text))

    def decodes(self, text: str, codes: Iterable[str]) -> bool:
        """Return True if the text puts conditions beside their shared codes, as a key does."""
        present = [code for code in codes if is_distinctive(code) and code in text]
        if not present:
            return False
        code = rf"\b(?-i:{_any_of(map(re.escape, present))})\b"
        link = r"(?:[^\w\n]{1,6}| is (?:the )?| means )"
        plain = self.without_lists(text)
        pairs = set(re.findall(f"({code}){link}({self._name})", plain, re.IGNORECASE))
        if not pairs:
            pairs = set(re.findall(f"({self._name}){link}({code})", plain, re.IGNORECASE))
        # A table of guesses gives one code several names.
        return bool(pairs) and len(pairs) == len(dict(pairs))

    def mentions(self, text: str) -> bool:
        """Return True if the text names a condition, other than in a list or an idiom."""
        return _holds(self._name, self._pointed(text))

    def names_an_arm(self, text: str) -> bool:
        """Return True if a message about some data plainly says which condition they are of."""
        # Most messages have no word of any name, and the full regex is slow to compile.
        if not _holds(self._word_of_a_name, text):
            return False
        name = self._name
        nouns = f"{self._columns}|{_ARM}|{_DATA}"
        stands_alone = r"(?=[ \t]*(?:[^\w\s]|\d|$))"
        coined = [condition for condition in self._names() if not condition.isalpha()]
        ways = [
            rf"{name}[ _-](?:{nouns})\b",
            rf"(?:\b(?:{nouns}|{_LEADS})(?: the)? |[^a-z\s] ?|^){name}{stands_alone}",
            *self._regexes(coined),
        ]
        return _holds(_any_of(ways), self._pointed(text))

    def _pointed(self, text: str) -> str:
        return re.sub(_IDIOMS, self._unless_a_name, self.without_lists(text), flags=re.IGNORECASE)

    def _unless_a_name(self, idiom: re.Match[str]) -> str:
        """Blank an idiom, unless it is itself a condition, as "self-control" could be."""
        return idiom[0] if re.fullmatch(self._name, idiom[0], re.IGNORECASE) else "_"


def _any_of(regexes: Iterable[str]) -> str:
    return f"(?:{'|'.join(regexes) or _NOTHING})"


def _holds(regex: str, text: str) -> bool:
    needle = Needle(A_NAME, re.compile(regex, re.IGNORECASE | re.MULTILINE))
    return any(hits([needle], text))
