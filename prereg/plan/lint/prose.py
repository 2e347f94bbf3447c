"""Finds wording in a protocol that leaves the analysis open.

These are guesses about prose, so they only warn.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from prereg.model.problems import Problem, ProblemCode
from prereg.plan.lint.prose_files import may_be_prose

_METHOD = (
    r"\b(?:bootstrap|permutation|randomi[sz]ation|sign[- ]flip|t[- ]tests?|wilcoxon"
    r"|mann[-– ]whitney|kruskal[-– ]wallis|anc?ova|regression|chi[- ]squared?|fisher'?s? exact"
    r"|mixed[- ](?:effects? )?models?|bonferroni|holm|benjamini|pearson|spearman|welch"
    r"|non-?parametric)\b"
)
_SAME_SENTENCE = r"[^.;|]{0,40}?"


class _Wording(NamedTuple):
    code: ProblemCode
    pattern: str
    message: str
    hint: str


_TEMPLATE_TEXT = _Wording(
    code="template-text",
    pattern=r"(?-i:\b(?:TODO|TBD)\b)",
    message="template text is left in",
    hint="replace it with what you will do",
)
_OPEN_CHOICE = _Wording(
    code="open-choice",
    pattern=(
        rf"{_METHOD}{_SAME_SENTENCE}\bor\b{_SAME_SENTENCE}{_METHOD}"
        r"|\b(?:as|if|where) appropriate\b"
    ),
    message="the choice of method is left open",
    hint="name one method, or the rule that picks it",
)
_RESULTS = _Wording(
    code="results-in-protocol",
    pattern=(
        r"\b(?:empirical|observed) (?:outcomes?|results?|incurrence)\s*[:|(]"
        r"|\bwe found that\b|\bresults showed\b|(?-i:\((?:PASS|FAIL)\))"
    ),
    message="this reads like a result",
    hint=(
        "keep results in the report; "
        "if they are from earlier data, say so and list that data under `inputs`"
    ),
)


def check_prose(file: str, text: str) -> Iterator[Problem]:
    """Yield the warnings about a text. Code and data are searched for template text alone."""
    yield from _occurrences(_TEMPLATE_TEXT, file, text)
    if may_be_prose(file):
        yield from _occurrences(_OPEN_CHOICE, file, text)
        yield from _occurrences(_RESULTS, file, text)


def _occurrences(wording: _Wording, file: str, text: str) -> Iterator[Problem]:
    """Yield one warning for each line on which the wording occurs."""
    line = 1
    position = 0
    last_reported = 0
    for match in re.finditer(wording.pattern, text, re.IGNORECASE):
        line += text.count("\n", position, match.start())
        position = match.start()
        if line == last_reported:
            continue
        last_reported = line
        quoted = " ".join(match[0].split())
        yield Problem(
            code=wording.code,
            severity="warning",
            file=file,
            line=line,
            message=f"{wording.message}: {quoted!r}",
            hint=wording.hint,
        )
