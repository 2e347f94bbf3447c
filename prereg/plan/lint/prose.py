"""Wording in a protocol that leaves the analysis open. These are guesses about prose, so they only warn."""

from __future__ import annotations

import re
from collections.abc import Iterator

from prereg.model.problems import Problem

_METHOD = (
    r"(?:bootstrap|permutation|randomi[sz]ation|sign[- ]flip|t[- ]tests?|wilcoxon|mann[-– ]whitney|kruskal[-– ]wallis"
    r"|anc?ova|regression|chi[- ]squared?|fisher'?s? exact|mixed[- ](?:effects? )?models?|bonferroni|holm|benjamini"
    r"|pearson|spearman|welch|non-?parametric)"
)
_RULES = (
    (
        "template-text",
        r"(?-i:\b(?:TODO|TBD)\b)",
        "template text is left in",
        "replace it with what you will do",
    ),
    (
        "open-choice",
        rf"\b{_METHOD}\b[^.;|]{{0,40}}?\bor\b[^.;|]{{0,40}}?\b{_METHOD}\b|\b(?:as|if|where) appropriate\b",
        "the choice of method is left open",
        "name one method, or the rule that picks it",
    ),
    (
        "results-in-protocol",
        r"\b(?:empirical|observed) (?:outcomes?|results?|incurrence)\s*[:|(]|\bwe found that\b|\bresults showed\b"
        r"|(?-i:\((?:PASS|FAIL)\))",
        "this reads like a result",
        "keep results in the report; if they are from earlier data, say so and list that data under `inputs`",
    ),
)
_PROSE = (".md", ".markdown", ".txt", ".rst", ".tex", ".org", ".qmd", ".rmd", ".adoc", ".typ")


def check_prose(file: str, text: str) -> Iterator[Problem]:
    """Code and data among the protocol's files are searched for template text alone."""
    name = file.rpartition("/")[2].lower()
    for code, pattern, message, hint in (
        _RULES if name.endswith(_PROSE) or "." not in name else _RULES[:1]
    ):
        line, position, reported = 1, 0, 0
        for match in re.finditer(pattern, text, re.IGNORECASE):
            line, position = line + text.count("\n", position, match.start()), match.start()
            if line != reported:
                yield Problem(
                    code, "warning", file, line, f"{message}: {' '.join(match[0].split())!r}", hint
                )
            reported = line
