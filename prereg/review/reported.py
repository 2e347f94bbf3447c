"""Sets the registered hypotheses beside the committed results.

The hypotheses come from the signed study files. The results come from a file that the authors made, so they are
taken only if a receipt binds them to the current protocol and outcomes, and only as plain numbers and text.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from prereg.checkout.registered_plan import load_plan
from prereg.checkout.runs import last_run_of
from prereg.evidence.content import digests_of
from prereg.evidence.texts import bound_versions
from prereg.git.objects import Objects
from prereg.model.errors import PreregError
from prereg.model.ledger import AMENDMENT, FREEZE
from prereg.model.results import StudyReport
from prereg.model.review import Analysis, Claim, Curve, Result
from prereg.plan.spec.schema import Hypothesis, plain
from prereg.rules.case import Case


def reported(objects: Objects, case: Case, report: StudyReport) -> Analysis:
    evidence = case.evidence
    study = case.timeline.events[-1].study if case.timeline.events else None
    if not study:
        return Analysis(withheld="No registration could be read, so no results are shown.")
    analysis = _registered(case)
    receipt, state = last_run_of(objects, case, study)
    folder = f"{study.report}/final/"
    if case.standing.is_blind:
        why = (
            "The study is still blind. Any analysis so far saw dummy labels, so it has no results."
        )
    elif not study.command and not study.plan:
        why = f"The study registers no analysis that prereg runs. Its report belongs in {study.report}/."
    elif not receipt or state == "other-labels":
        why = f"The analysis has not been run{' on the true labels' if study.blinding else ''} yet."
    elif state == "other-inputs":
        why = "The latest analysis is of another protocol or other outcomes than those here, so it is not shown."
    elif any(one.code in ("report-differs", "mapping-mismatch") for one in report.findings) or any(
        digest != receipt.outputs[path]
        for path, digest in digests_of(
            objects,
            case.content,
            {
                path: evidence.current[path]
                for path in receipt.outputs.keys() & evidence.current.keys()
            },
        ).items()
    ):
        why = "The committed report is not what the registered analysis gave, so it is not shown."
    else:
        final = {
            path: digest for path, digest in receipt.outputs.items() if path.startswith(folder)
        }
        outputs = bound_versions(objects, evidence, final)
        if not study.plan:
            return analysis._replace(outputs=outputs)
        try:
            outputs.pop(folder + "report.md", None)
            stated = json.loads(outputs.pop(folder + "report.json").text or "")
            return _with_results(analysis._replace(outputs=outputs), stated, receipt.labels)
        except (ValueError, TypeError, KeyError, RecursionError):
            why = f"{folder}report.json cannot be read as a report of the registered plan, so it is not shown."
    return analysis._replace(withheld=why)


def _registered(case: Case) -> Analysis:
    """Every hypothesis that was ever registered, so that one cannot be dropped quietly."""
    claims: dict[str, Claim] = {}
    before: Mapping[str, Any] = {}
    planned: list[int | None] = []
    for index, event in enumerate(case.evidence.events):
        if (
            event.record.event not in (FREEZE, AMENDMENT)
            or not event.study
            or not event.anchors & case.timeline.audited
        ):
            continue
        try:
            plan = load_plan(event.study)
        except PreregError:
            plan = None
        hypotheses = plan.hypotheses if plan else {}
        planned.append(plan.design.total if plan else None)
        now = {name: plain(one) for name, one in hypotheses.items()}
        for name in {**before, **now}:
            history = claims[name].history if name in claims else ()
            if event.record.event == AMENDMENT and before.get(name) != now.get(name):
                history += (
                    (
                        "dropped" if name not in now else "changed" if name in before else "added",
                        index,
                    ),
                )
            claims[name] = (
                _claim(name, hypotheses[name]) if name in now else claims[name]
            )._replace(history=history)
        before = now
    return Analysis(
        tuple(claims.values()),
        planned=(planned or [None])[-1],
        planned_at_freeze=(planned or [None])[0],
    )


def _claim(name: str, one: Hypothesis) -> Claim:
    outcome = one.outcome.text if one.outcome else "mean of " + ", ".join(one.mean_of)
    compares = bool(one.contrast or one.pairs or one.mean_of)
    scale = (
        f"{one.curve} at which {outcome} is 50%"
        if one.curve
        else f"{'contrast in' if compares else 'mean of'} {outcome}"
    )
    method = [
        scale,
        f"{one.test} test{f' ({one.alternative})' if one.alternative else ''}, alpha {float(one.alpha):g}"
        if one.alpha
        else "",
    ]
    return Claim(
        name,
        one.statement,
        one.role,
        f"Reported {one.elsewhere}"
        if one.elsewhere
        else "Estimate: " + "; ".join(filter(None, method)),
        scale,
        against_zero=not one.curve and (compares or bool(one.alpha)),
        margin=float(one.margin) if one.margin and one.margin < 1e100 else None,
    )


def _number(value: Any) -> float | None:
    if value is not None and (type(value) not in (int, float) or not abs(value) < 1e100):
        raise ValueError
    return value  # type: ignore[no-any-return]


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _with_results(analysis: Analysis, stated: Any, labels: str) -> Analysis:
    if stated["format"] != 1 or stated["labels"] != labels:
        raise ValueError
    results: dict[str, list[Result]] = {claim.id: [] for claim in analysis.claims}
    for row in stated["hypotheses"]:
        results[row["hypothesis"]].append(_result(row))
    return analysis._replace(
        claims=tuple(claim._replace(results=tuple(results[claim.id])) for claim in analysis.claims),
        actual=_number(stated["sample"]["actual"]),
        analysed=_number(stated["sample"]["analysed"]),
        departures=tuple(map(_text, stated["sample"]["departures"])),
        exclusions=tuple(
            (_text(row["rule"]), _text(row["when"]), _number(row["rows"]))
            for row in stated["exclusions"]
        ),
        statuses=tuple(
            (_text(row["status"]), _text(row["policy"]), _number(row["rows"]))
            for row in stated["statuses"]
        ),
        criteria=tuple(
            (
                _text(row["id"]),
                _text(row["rule"]),
                _number(row["value"]) if type(row["value"]) in (int, float) else None,
                None if row["met"] is None else row["met"] is True,
            )
            for row in stated["criteria"]
        ),
        decision=_text(stated["decision"] or "") if stated["decisions"] else None,
    )


def _result(row: Any) -> Result:
    interval, curve = row["interval"], row["curve"]
    if curve:
        points = [
            [_number(point[key]) or 0 for key in ("x", "successes", "trials")]
            for point in curve["points"]
        ]
        shown = tuple(
            (x, successes, trials)
            for x, successes, trials in points
            if 0 <= successes <= trials > 0
        )
        curve = Curve(_text(curve["x"]), shown, _number(curve["slope"]), _number(curve["midpoint"]))
    caveats = [
        _text(row["note"]),
        f"rows with no value: {_number(row['missing_rows'])}" if row["missing_rows"] else "",
        f"left out as incomplete: {_number(row['incomplete'])}" if row["incomplete"] else "",
        *(
            f"reverses by {_text(split['column'])}"
            for split in row["subgroups"]
            if split["material_reversal"]
        ),
    ]
    return Result(
        variant=_text(row["id"]).removeprefix(row["hypothesis"]).removeprefix("/"),
        label=_text(row["label"]),
        note="; ".join(filter(None, caveats)),
        estimate=_number(row["estimate"]),
        interval=(_number(interval["low"]), _number(interval["high"])) if interval else None,
        level=_number(interval["level"]) if interval else None,
        p=_number(row["p"]),
        adjusted_p=_number(row["adjusted_p"]) if row["family"] else None,
        n=_number(row["n"]),
        n_of=_text(row["n_of"] or ""),
        curve=curve or None,
    )
