"""The report for a reader, made from the JSON report alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

Report = Mapping[str, Any]
_ANSWERS = {True: "yes", False: "no", None: "undetermined"}
_REVERSALS = {
    True: "**material reversal**",
    False: "no material reversal",
    None: "too few to compare",
}


def markdown(report: Report) -> str:
    warning = [f"> **{report['warning']}**"] if report["warning"] else []
    title = _text(report["title"] or "Analysis report") + (" (DUMMY LABELS)" if warning else "")
    departures = [f"**Not as planned:** {_text(each)}." for each in report["sample"]["departures"]]
    blocks = [
        f"# {title}",
        *warning,
        *departures,
        *_results(report),
        *_decisions(report),
        *_data(report),
        "## Details",
    ]
    for result in report["hypotheses"]:
        blocks += _details(result)
    blocks += [
        *warning,
        f"Algorithm version {report['algorithm']}. report.json holds these numbers in full.",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(value: object) -> str:
    """A user's text, kept from becoming markup."""
    line = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value)).split())
    return re.sub(r"[\\`*\[\]|~&$#]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)


def _number(value: Any, *beside: Any) -> str:
    """Four digits, or as many more as tell apart the numbers that a reader will compare."""
    if not isinstance(value, float):
        return "" if value is None else f"{value:,}" if type(value) is int else _text(value)
    compared = {each for each in (value, *beside) if isinstance(each, float)}
    digits = next(
        n for n in range(4, 18) if len({f"{each:.{n}g}" for each in compared}) == len(compared)
    )
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def _table(head: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [[_number(cell) for cell in row] for row in rows]
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *lines))
        if lines
        else ""
    )


def _interval(interval: Report | None, estimate: float | None) -> tuple[str, str]:
    """The estimate and its interval, to the same digits."""
    if not interval:
        return _number(estimate), ""
    numbers = (estimate, interval["low"], interval["high"])
    shown, low, high = (_number(each, *numbers) for each in numbers)
    level = f" ({100 * interval['level']:.6g}%)" if "level" in interval else ""
    return shown, f"{low or '-inf'} to {high or 'inf'}{level}"


def _results(report: Report) -> Iterator[str]:
    for role in ("confirmatory", "exploratory"):
        rows = [
            (
                r["id"],
                *_interval(r["interval"], r["estimate"]),
                *(
                    "< 1e-300" if r[key] == 0 else _number(r[key], r["alpha"])
                    for key in ("p", "adjusted_p")
                ),
                f"{r['n']:,} ({r['n_of']})" if r["n"] else "",
                r["label"],
            )
            for r in report["hypotheses"]
            if r["role"] == role
        ]
        if rows:
            yield f"## {role.capitalize()} results"
            yield _table(
                ("Hypothesis", "Estimate", "Interval", "p", "Adjusted p", "n", "Label"), rows
            )
    if any(result["label"] == "null" for result in report["hypotheses"]):
        yield '"null" means not significant in the registered test. It does not show that there is no effect.'


def _decisions(report: Report) -> Iterator[str]:
    if report["criteria"]:
        yield "## Criteria and decision"
    if report["decisions"]:
        decision = report["decision"]
        yield (
            f"**Decision: {_text(decision)}**"
            if decision
            else "**No decision:** the results settle no single row."
        )
    rows = []
    for row in report["criteria"]:
        limit = [
            float(each) for each in re.findall(r"[<>=]\s*(-?[0-9]*\.?[0-9]+)\s*$", row["rule"])
        ]
        rows.append((row["id"], row["rule"], _number(row["value"], *limit), _ANSWERS[row["met"]]))
    yield _table(("Criterion", "Rule", "Left side", "Met"), rows)
    yield _table(
        ("Gate", "Criteria", "Status"),
        [(g["id"], ", ".join(g["criteria"]), g["status"]) for g in report["gates"]],
    )
    yield _table(
        ("Decision", "When", "Applies"),
        [(d["decision"], d["when"], _ANSWERS[d["applies"]]) for d in report["decisions"]],
    )


def _data(report: Report) -> Iterator[str]:
    yield "## Data"
    yield "Rows: {planned:,} planned, {actual:,} collected, {analysed:,} left after exclusions.".format(
        **report["sample"]
    )
    rows = [
        (row["rule"], row["when"], row["rows"], row["units"], row["undetermined"])
        for row in report["exclusions"]
    ]
    yield _table(("Exclusion, in order", "When", "Rows", "Units", "Rows not judged"), rows)
    yield _table(
        ("Status", "Policy", "Rows"),
        [(row["status"], row["policy"], row["rows"]) for row in report["statuses"]],
    )


def _details(result: Report) -> Iterator[str]:
    yield f"### {_text(result['id'])}"
    yield re.sub(
        r"^(\d+(?=[.)])|(?=[>+-]))", r"\1\\", _text(result["statement"])
    )  # not a list or a quotation
    yield "\n".join(f"- {fact}" for fact in _facts(result))
    means = [group["mean"] for group in result["groups"]]
    rows = [(g["level"], g["weight"], g["n"], _number(g["mean"], *means)) for g in result["groups"]]
    yield _table(("Group", "Weight", "n", "Mean"), rows)
    if curve := result["curve"]:
        points = [
            (str(p["x"]).removesuffix(".0"), p["successes"], p["trials"]) for p in curve["points"]
        ]
        yield _table((_text(curve["x"]), "Successes", "Trials"), points)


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
    if result["rows"] not in (0, result["n"]) or result["clusters"]:
        clusters = f" in {result['clusters']:,} clusters" if result["clusters"] else ""
        yield f"n = {result['n']:,} ({_text(result['n_of'])}){clusters}, from {result['rows']:,} rows"
    if result["missing_rows"] or result["incomplete"]:
        yield f"Rows with no value: {result['missing_rows']:,}; units left out as incomplete: {result['incomplete']:,}"
    if result["bounds"] and None not in result["bounds"]:
        bounds = (_number(each, *result["bounds"]) for each in result["bounds"])
        yield f"Worst-case bounds over the rows with no value: {' to '.join(bounds)}"
    if result["success_only"] is not None:
        yield f"Measured values only (a diagnostic, open to selection): {_number(result['success_only'])}"
    if split := result["simple_effects"]:
        yield f"Simple effects {_split(split)}: {split['label']}"
    for split in result["subgroups"]:
        yield f"Subgroups {_split(split)}: {_REVERSALS[split['material_reversal']]}"
    if (curve := result["curve"]) and curve["slope"] is not None:
        slope, spread = _interval(curve.get("slope_interval"), curve["slope"])
        yield f"Logistic fit ({curve['fit']}); the estimate is its midpoint"
        yield f"Slope {slope}{spread and f' ({spread})'}; AIC {_number(curve['aic']) or '-inf'}"


def _split(split: Report) -> str:
    each = (
        f"{_text(row['level'])} {_number(row['estimate']) or 'not estimable'}, n = {row['n']:,}"
        for row in split["estimates"]
    )
    return f"by {_text(split['column'])} ({'; '.join(each)})"
