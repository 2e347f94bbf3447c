"""The report for a reader, made from the JSON report alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

Report = Mapping[str, Any]
_ANSWERS = {True: "yes", False: "no", None: "undetermined"}


def markdown(report: Report) -> str:
    warning = [f"> **{report['warning']}**"] if report["warning"] else []
    title = _text(report["title"] or "Analysis report") + (" (DUMMY LABELS)" if warning else "")
    blocks = [f"# {title}", *warning, *_results(report), *_decisions(report), *_data(report), "## Details"]
    for result in report["hypotheses"]:
        blocks += _details(result)
    blocks += [*warning, f"Algorithm version {report['algorithm']}. report.json holds these numbers in full."]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(value: object) -> str:
    """A user's text, kept from becoming markup."""
    line = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)).split())
    return re.sub(r"[\\`*\[\]|~&$#]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def _number(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return "" if value is None else f"{value:,}" if type(value) is int else _text(value)


def _table(head: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [[_number(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *lines)) if lines else ""


def _interval(interval: Report | None) -> str:
    if not interval:
        return ""
    level = f" ({100 * interval['level']:.6g}%)" if "level" in interval else ""
    return f"{_number(interval['low']) or '-inf'} to {_number(interval['high']) or 'inf'}{level}"


def _results(report: Report) -> Iterator[str]:
    for role in ("confirmatory", "exploratory"):
        rows = [
            (r["id"], r["estimate"], _interval(r["interval"]), r["p"], r["adjusted_p"], r["n"] or None, r["label"])
            for r in report["hypotheses"]
            if r["role"] == role
        ]
        if rows:
            yield f"## {role.capitalize()} results"
            yield _table(("Hypothesis", "Estimate", "Interval", "p", "Adjusted p", "n", "Label"), rows)
    if any(result["label"] == "null" for result in report["hypotheses"]):
        yield '"null" means compatible with no effect. It does not show that there is none.'


def _decisions(report: Report) -> Iterator[str]:
    if report["criteria"]:
        yield "## Criteria and decision"
    if report["decisions"]:
        decision = report["decision"]
        yield f"**Decision: {_text(decision)}**" if decision else "**No decision:** the results settle no single row."
    rows = [(row["id"], row["rule"], row["value"], _ANSWERS[row["met"]]) for row in report["criteria"]]
    yield _table(("Criterion", "Rule", "Left side", "Met"), rows)
    yield _table(
        ("Gate", "Criteria", "Status"), [(g["id"], ", ".join(g["criteria"]), g["status"]) for g in report["gates"]]
    )
    yield _table(
        ("Decision", "When", "Applies"),
        [(d["decision"], d["when"], _ANSWERS[d["applies"]]) for d in report["decisions"]],
    )


def _data(report: Report) -> Iterator[str]:
    sample = report["sample"]
    yield "## Data"
    yield "Rows: {planned:,} planned, {actual:,} collected, {analysed:,} left after exclusions.".format(**sample) + (
        " **The number collected is not the number planned.**" if sample["planned"] != sample["actual"] else ""
    )
    rows = [(row["rule"], row["when"], row["rows"], row["units"]) for row in report["exclusions"]]
    yield _table(("Exclusion, in order", "When", "Rows", "Units"), rows)
    yield _table(
        ("Status", "Policy", "Rows"), [(row["status"], row["policy"], row["rows"]) for row in report["statuses"]]
    )


def _details(result: Report) -> Iterator[str]:
    yield f"### {_text(result['id'])}"
    yield re.sub(r"^(\d+(?=[.)])|(?=[>+-]))", r"\1\\", _text(result["statement"]))  # not a list or a quotation
    yield "\n".join(f"- {fact}" for fact in _facts(result))
    yield _table(
        ("Group", "Weight", "n", "Mean"), [(g["level"], g["weight"], g["n"], g["mean"]) for g in result["groups"]]
    )
    if curve := result["curve"]:
        yield _table(
            (_text(curve["x"]), "Successes", "Trials"), [(p["x"], p["successes"], p["trials"]) for p in curve["points"]]
        )


def _facts(result: Report) -> Iterator[str]:
    yield f"{result['role'].capitalize()}; {result['label']}" + (
        f": {_text(result['note'].removeprefix('not estimable: '))}" if result["note"] else ""
    )
    if test := result["test"]:
        if "count" in test:
            kind = "arrangements" if test["exact"] else f"random draws (seed {test['seed']})"
            how = f"{test['alternative']}, {test['count']:,} of {test['total']:,} {kind} as extreme"
        elif "t" in test:
            how = f"{test['alternative']}, t = {_number(test['t'])}, df = {_number(test['df'])}"
        else:
            how = f"margin {_number(test['margin'])}, df = {_number(test['df'])}"
        family = f", adjusted in the family {_text(result['family'])}" if result["family"] else ""
        yield f"Test: {test['name']}, {how}; alpha {_number(result['alpha'])}{family}"
    if result["interval"]:
        yield f"Interval: {result['interval']['method']}, not adjusted for multiplicity"
    if result["clusters"] is not None:
        yield f"{result['n']:,} units in {result['clusters']:,} clusters"
    if result["missing_rows"] or result["incomplete"]:
        yield f"Rows with no value: {result['missing_rows']:,}; units left out as incomplete: {result['incomplete']:,}"
    if result["bounds"] and None not in result["bounds"]:
        yield f"Worst-case bounds over the missing values: {' to '.join(map(_number, result['bounds']))}"
    if result["success_only"] is not None:
        yield f"Measured values only (a diagnostic, open to selection): {_number(result['success_only'])}"
    if split := result["simple_effects"]:
        yield f"Simple effects {_split(split)}: {split['label']}"
    for split in result["subgroups"]:
        verdict = "**material reversal**" if split["material_reversal"] else "no material reversal"
        yield f"Subgroups {_split(split)}: {verdict}"
    if (curve := result["curve"]) and curve["slope"] is not None:
        spread = f" ({_interval(curve['slope_interval'])})" if "slope_interval" in curve else ""
        yield f"Logistic fit ({curve['fit']}); the estimate is its midpoint"
        yield f"Slope {_number(curve['slope'])}{spread}; AIC {_number(curve['aic']) or '-inf'}"


def _split(split: Report) -> str:
    each = (f"{_text(row['level'])} {_number(row['estimate']) or 'not estimable'}" for row in split["estimates"])
    return f"by {_text(split['column'])} ({'; '.join(each)})"
