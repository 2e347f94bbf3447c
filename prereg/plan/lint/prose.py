"""Finds wording in a protocol that leaves the analysis open.

These are guesses about prose, so they only warn. An unwritten hypothesis stops a freeze.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prereg.model.problems import Problem, ProblemCode
from prereg.plan.lint.prose_files import may_be_prose
from prereg.plan.spec.schema import Plan

_METHOD = (
    r"\b(?:bootstrap|permutation|randomi[sz]ation|sign[- ]flip|t[- ]tests?|wilcoxon"
    r"|mann[-– ]whitney|kruskal[-– ]wallis|anc?ova|regression|chi[- ]squared?|fisher'?s? exact"
    r"|mixed[- ](?:effects? )?models?|bonferroni|holm|benjamini|pearson|spearman|welch"
    r"|non-?parametric)\b"
)
_SAME_SENTENCE = r"[^.;|]{0,40}?"
_INSIDE_A_SENTENCE = r"(?:[^.\n]|\.\d)*?"  # A decimal point ends no sentence.
_PLACEHOLDER = r"(?-i:\b(?:TODO|TBD)\b)"


class _Wording(NamedTuple):
    code: ProblemCode
    pattern: str
    message: str
    hint: str


_TEMPLATE_TEXT = _Wording(
    code="template-text",
    pattern=_PLACEHOLDER,
    message="template text is left in",
    hint="replace it with what you will do; in a hypothesis, it stops the freeze",
)
# The placeholder comes straight after a label such as "H1" or "## Hypotheses", or anywhere in the
# first sentence after a label with a colon or a full stop, as in "H1: therapy raises TODO".
_UNWRITTEN_HYPOTHESIS = _Wording(
    code="template-text",
    pattern=(
        r"(?m)^[-#*\d.) \t]{0,12}(?:H\d+[a-z]?|hypothes[ie]s(?: H?\d+)?)"
        rf"(?:[*:.\s-]{{1,12}}|\**[:.]{_INSIDE_A_SENTENCE}){_PLACEHOLDER}"
    ),
    message="a hypothesis is not written yet",
    hint="say what you expect, then freeze",
)
_UNFILLED_FORM = _Wording(
    code="template-text",
    pattern=(
        r"\b(?:enter|type|insert|write|add|put) (?:your|the) "
        r"(?:response|answer|text|hypothes[ie]s|description)s? here\b"
        r"|\bclick (?:or tap )?(?:here )?to enter (?:text|a date)\b"
        r"|\byour (?:response|answer|text) (?:goes )?here\b|\blorem ipsum\b"
        r"|\[(?:insert|fill in|to be (?:completed|filled in))\b[^\]\n]{0,60}\](?!\()"
    ),
    message="a question of the form is not answered",
    hint='replace it with your answer, or with "not applicable"',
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
        yield from _occurrences(_UNFILLED_FORM, file, text)
        yield from _occurrences(_OPEN_CHOICE, file, text)
        yield from _occurrences(_RESULTS, file, text)


def unwritten_hypotheses(plan: Plan | None, prose: Mapping[str, str]) -> Iterator[Problem]:
    """Yield an error for each hypothesis that still says TODO, in the plan or in the prose."""
    wording = _UNWRITTEN_HYPOTHESIS
    for file, text in prose.items():
        for problem in _occurrences(wording, file, text):
            yield problem._replace(severity="error")
    if plan is None:
        return
    for name, hypothesis in plan.hypotheses.items():
        if re.search(_PLACEHOLDER, hypothesis.statement):
            message = f"{wording.message}: {hypothesis.statement!r}"
            key = ("hypotheses", name, "statement")
            yield plan.problem(wording.code, key, message, wording.hint)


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
