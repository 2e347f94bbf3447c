"""What the headline says of results that would otherwise have been different."""

from __future__ import annotations

from collections.abc import Iterator
from posixpath import commonpath
from typing import NamedTuple

from prereg.model.results import Estimate, LookEstimate, ResultReport, StudyReport
from prereg.rules.headline_amendments import amended_hypotheses
from prereg.rules.wording import counted, listed, p_value, short

_MOST_NAMED = 4
_MOST_COMPARED = 3


class Variant(NamedTuple):
    """One version of a result, under a name such as "as registered"."""

    name: str
    result: Estimate


def as_reported(result: ResultReport) -> Variant:
    """Return the version of a result that the authors report."""
    estimate = Estimate(
        label=result.label,
        estimate=result.estimate,
        p=result.p,
        low=result.low,
        high=result.high,
        n=result.n,
        reading=result.reading,
    )
    return Variant("as reported", estimate)


def other_variants(result: ResultReport) -> list[Variant]:
    """Return the versions of a result that stand beside the reported one."""
    variants = []
    if result.first_look:
        variants.append(Variant(_name_of(result.first_look), result.first_look.result))
    if result.as_registered:
        variants.append(Variant("as registered", result.as_registered))
    if result.before_corrections:
        variants.append(Variant("before corrections", result.before_corrections))
    for tag, estimate in result.sealed_earlier:
        variants.append(Variant(f"as sealed by {tag}", estimate))
    return variants


def _name_of(look: LookEstimate) -> str:
    """Return a name such as "at the first look (60 rows, the authors' word)"."""
    name = "at the first look" if look.is_first else f"at the look in analysis run {look.run}"
    details = []
    if look.rows:
        details.append(counted(look.rows, "row"))
    if look.is_stated:
        details.append("the authors' word")
    return f"{name} ({', '.join(details)})" if details else name


def _that_matter(report: StudyReport) -> Iterator[ResultReport]:
    """Yield the results that are confirmatory, or may have been until an amendment."""
    amended = amended_hypotheses(report)
    for result in report.results:
        if result.role == "confirmatory" or result.id.partition("/")[0] in amended:
            yield result


def changed_labels(report: StudyReport) -> Iterator[str]:
    """Yield the results whose label the corrections changed, or may have."""
    changed = []
    unknown = []
    for result in _that_matter(report):
        before = result.before_corrections
        if before is None or before.label == result.label:
            continue
        if _has_numbers(before):
            changed.append(result.id)
        else:
            unknown.append(result.id)
    if changed:
        yield f"changes to the data altered the conclusion for {listed(changed, _MOST_NAMED)}"
    if unknown and report.data.counted_by_author:
        yield "the effect of the corrections is unknown, since the earlier data are not at hand"
    elif unknown:
        yield f"the effect of the corrections on {listed(unknown, _MOST_NAMED)} cannot be computed"


def _has_numbers(estimate: Estimate) -> bool:
    return estimate.estimate is not None or estimate.p is not None  # A joint test has only p.


def earlier_seals(report: StudyReport) -> Iterator[str]:
    """Yield the results for which an earlier seal held something else."""
    names = [result.id for result in _that_matter(report) if result.sealed_earlier]
    if names:
        yield f"an earlier seal held another result for {listed(names, _MOST_NAMED)}"


def not_recomputed(report: StudyReport) -> Iterator[str]:
    """Yield what the results owe to a command of the study's own, which `verify` never runs."""
    scripted = [result.id for result in report.results if result.source == "script"]
    if scripted:
        names = listed(scripted, _MOST_NAMED)
        yield f"the numbers of {names} are those of the study's script, and were not recomputed"
    if any(result.source == "prepared" for result in report.results):
        yield "the plan's tables are those that the study's script made, and were not recomputed"


def comparison(report: StudyReport) -> str:
    """Return the numbers that differ, as in "as registered p = 0.08; as reported p = 0.04"."""
    compared = [result for result in _that_matter(report) if _telling_variants(result)]
    if not compared:
        files = report.as_registered_files
        return f"what the script gives as registered is in {commonpath(files)}" if files else ""

    compared.sort(key=_keeps_its_label)
    parts = []
    for result in compared[:_MOST_COMPARED]:
        prefix = f"for {result.id}, " if len(report.results) > 1 else ""
        parts.append(prefix + _side_by_side(result))
    if len(compared) > _MOST_COMPARED:
        parts.append(f"{len(compared) - _MOST_COMPARED} more can be compared in the results")
    return "; ".join(parts)


def first_look_alone(report: StudyReport) -> str:
    """Return what the first look showed, or where that is, unless it stands beside a result."""
    look = report.data.first_look
    if look is None or any(result.first_look for result in report.results):
        return ""
    if not look.results:
        commit = f"commit {short(look.commit)}" if look.commit else "that run's commit"
        return (
            f"what analysis run {look.run} showed before the data changed is the authors' word, "
            f"and is in {look.folder or 'the report'} at {commit}"
        )
    parts = []
    for name, then in list(look.results.items())[:_MOST_COMPARED]:
        prefix = f"for {name}, " if len(look.results) > 1 else ""
        parts.append(f"{prefix}{_name_of(then)} {_in_brief(then.result, is_p_enough=False)}")
    if len(look.results) > _MOST_COMPARED:
        parts.append(f"that look showed {len(look.results) - _MOST_COMPARED} more")
    return "; ".join(parts)


def _telling_variants(result: ResultReport) -> list[Variant]:
    """Return each different version once. Corrections count if they give another label."""
    before = result.before_corrections
    if before and (before.label == result.label or not _has_numbers(before)):
        result = result._replace(before_corrections=None)
    if "added" in result.changed:
        result = result._replace(as_registered=None)
    name_of_look = _name_of(result.first_look) if result.first_look else ""
    telling: dict[tuple[object, ...], Variant] = {}
    for variant in other_variants(result):
        numbers = (variant.result.label, variant.result.estimate, variant.result.p)
        same = telling.setdefault(numbers, variant)
        if same is not variant and same.name == name_of_look:  # It must not displace the other.
            telling[numbers] = variant._replace(name=f"{same.name} and {variant.name}")
    telling.pop((result.label, result.estimate, result.p), None)
    return list(telling.values())


def _keeps_its_label(result: ResultReport) -> bool:
    return all(variant.result.label == result.label for variant in _telling_variants(result))


def _side_by_side(result: ResultReport) -> str:
    variants = [*_telling_variants(result), as_reported(result)]
    p_values = [variant.result.p for variant in variants]
    labels = {variant.result.label for variant in variants if variant.result.estimate is not None}
    # A p-value does not show that an effect changed its sign, nor that a threshold moved.
    is_p_enough = len(set(p_values)) == len(p_values) and len(labels - {"null"}) <= 1
    parts = []
    for name, estimate in variants:
        parts.append(f"{name} {_in_brief(estimate, is_p_enough)}")
    return "; ".join(parts)


def _in_brief(estimate: Estimate, is_p_enough: bool) -> str:
    if estimate.estimate is None:
        joint_test = "" if estimate.p is None else f" (p = {p_value(estimate.p)})"
        return f"it is {estimate.label}{joint_test}"
    if estimate.p is None:
        return f"the estimate is {estimate.estimate:.4g}"
    if is_p_enough:
        return f"p = {p_value(estimate.p)}"
    return f"p = {p_value(estimate.p)} ({estimate.label}, estimate {estimate.estimate:.4g})"
