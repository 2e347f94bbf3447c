"""Finds what would leave a plan's result open, by laying the plan over the rows that its design promises."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, islice

from prereg.model.errors import Refused
from prereg.model.problems import Problem
from prereg.plan.engine.conclusions import NOT_ESTIMABLE, Result
from prereg.plan.engine.contract import check_rows
from prereg.plan.engine.estimand import Layout
from prereg.plan.engine.sensitivity import outcome_range
from prereg.plan.engine.vector import Mask
from prereg.plan.lint.check_blinding import check_blinding
from prereg.plan.lint.check_decisions import check_decisions, threshold
from prereg.plan.lint.check_independence import check_independence
from prereg.plan.preflight.power import Simulation
from prereg.plan.preflight.synthetic import Synthetic
from prereg.plan.spec.expression import Expression, Value
from prereg.plan.spec.schema import Names, Plan, show

FEW_CLUSTERS = 20
_DESCRIBE = "describe the rows with `cells`, `unique`, and the columns' `levels`, `count` and `per`"


def check_plan(plan: Plan) -> list[Problem]:
    problems = [*_totals(plan), *_weights(plan), *_unadjusted(plan), *check_decisions(plan)]
    if any(problem.code == "parts-overlap" for problem in problems):
        return problems
    synthetic = Synthetic(plan)
    strangers: list[Problem] = []
    try:
        strangers += _levels(plan, synthetic)
        check_rows(plan, synthetic.frame)
        simulation = Simulation(plan, synthetic)
        best = simulation.extreme(1)
    except Refused as error:
        message = f"the planned rows cannot be analysed: {error.message}"
        return [
            *problems,
            *strangers,
            plan.problem("design-impossible", ("design",), message, _DESCRIBE),
        ]
    for (_, layout), result in zip(simulation.layouts, best, strict=True):
        if result.estimate is not None or not strangers:
            problems += _reach(plan, layout, result)
    return [*problems, *strangers, *_criteria_reach(plan, best), *check_blinding(plan, simulation)]


def _totals(plan: Plan) -> Iterator[Problem]:
    design, hint = plan.design, "correct the total or the levels"
    sizes = {
        name: [*part.sizes(design.cells, plan.contract), design.rows_per_cell]
        for name, part in design.parts.items()
    }
    for name, part in design.parts.items():
        if part.total and part.total != math.prod(sizes[name]):
            message = f"part {name!r} makes {math.prod(sizes[name]):,} rows, not {part.total:,}"
            yield plan.problem("total-mismatch", ("design", "parts", name, "total"), message, hint)
    if sizes and (rows := sum(map(math.prod, sizes.values()))) != design.total:
        sums = " + ".join(
            " x ".join(str(size) for size in found if size > 1) or "1" for found in sizes.values()
        )
        message = f"the design makes {sums} = {rows:,} rows, not {design.total:,}"
        yield plan.problem("total-mismatch", ("design", "total"), message, hint)
    for (one, first), (other, second) in combinations(design.parts.items(), 2):
        if all(
            set(levels) & set(second.levels.get(name, levels))
            for name, levels in first.levels.items()
        ):
            message = f"parts {one!r} and {other!r} share cells, which the total counts twice"
            yield plan.problem(
                "parts-overlap", ("design", "parts", other), message, "give each cell to one part"
            )


def _weights(plan: Plan) -> Iterator[Problem]:
    for name, hypothesis in plan.hypotheses.items():
        sums = [sum(term.weight for term in terms) for terms in hypothesis.contrast.values()]
        if hypothesis.alpha and sums and all(sums):
            message = f"the weights of {name} do not add up to 0, so it is no comparison"
            hint = 'check the signs; write a third as "1/3"'
            yield plan.problem(
                "weights-unbalanced",
                ("hypotheses", name, "contrast"),
                message,
                hint,
                hypothesis.test == "permutation",
            )
        if hypothesis.outcome and hypothesis.alternative and not hypothesis.compared:
            low, high = outcome_range(plan, hypothesis.outcome) or (Fraction(-1), Fraction(1))
            if low >= 0 or high <= 0:
                message = f"{name} tests a mean against 0, but its outcome lies between {show(low)} and {show(high)}"
                hint = 'add a contrast, or subtract the value to test against, as in outcome = "correct - 0.5"'
                yield plan.problem(
                    "null-impossible", ("hypotheses", name, "outcome"), message, hint
                )


def _unadjusted(plan: Plan) -> Iterator[Problem]:
    """Gates control the error rate by order, so a test that has a later gate to itself needs no family."""
    covered = {member for family in plan.families.values() for member in family.members}
    for members in list(plan.gates.values())[1:]:
        used = {
            name.rpartition(".")[0]
            for member in members
            for name in plan.criteria[member].tree.names()
        }
        tests = [
            name for name, each in plan.hypotheses.items() if each.alpha and name in used - covered
        ]
        if sum(len(plan.variants(name)) for name in tests) == 1:
            covered.update(tests)
    loose = [
        variant
        for name, hypothesis in plan.hypotheses.items()
        if hypothesis.alpha and hypothesis.role == "confirmatory" and name not in covered
        for variant in plan.variants(name)
    ]
    if len(loose) > 1:
        message = f"{len(loose)} confirmatory tests are in no family: {', '.join(each.id for each in loose[:6])}"
        hint = "put them in a family under [plan.families]; a family of one says that a test stands alone"
        yield plan.problem(
            "tests-unadjusted", ("hypotheses", loose[0].hypothesis), message, hint, False
        )


def _levels(plan: Plan, synthetic: Synthetic) -> Iterator[Problem]:
    def absent(column: str, level: Value, rows: Mask, path: Names) -> Iterator[Problem]:
        declared, names = plan.contract.get(column), synthetic.frame.columns[column].names
        allowed = (
            declared.allows(level)
            if declared
            else names is None or level in names or _open(plan, column)
        )
        # Columns that the plan only counts have made-up values here.
        listed = column in plan.design.cells and not plan.contract[column].count
        if not allowed or (listed and not (rows & synthetic.frame.among(column, [level])).any()):
            message = f"`{'.'.join(path)}` uses {column} = {show(level)}, which is in no arm of the design"
            yield plan.problem(
                "level-not-in-design", path, message, "correct the level, or add it to the design"
            )

    def unlisted(column: str, error: bool) -> Iterator[Problem]:
        if (
            (declared := plan.contract.get(column))
            and declared.type == "text"
            and not declared.levels
        ):
            message = (
                f"{column} is compared but has no levels, so a misspelt value would go unnoticed"
            )
            yield plan.problem(
                "levels-unlisted", ("columns", column), message, "list its levels", error
            )

    expressions: list[tuple[Names, Expression | None]] = [
        (("rerun", "when"), plan.rerun.when if plan.rerun else None)
    ]
    for key, rules in (("derived", plan.derived), ("exclude", plan.exclude)):
        expressions += [((key, name), rule.expression) for name, rule in rules.items()]
    for name, each in plan.hypotheses.items():
        if not each.mean_of:
            expressions += [
                (("hypotheses", name, "outcome"), each.outcome),
                (("hypotheses", name, "where"), each.where),
            ]
            named = {
                column: tuple(v for term in terms for v in term.levels)
                for column, terms in each.contrast.items()
            }
            rows = synthetic.possible(each.where).values
            for column, levels in {**named, **each.pairs}.items():
                yield from unlisted(column, True)
                for level in levels:
                    yield from absent(
                        column,
                        level,
                        rows,
                        ("hypotheses", name, "pairs" if each.pairs else "contrast", column),
                    )
    for path, expression in expressions:
        for node in expression.tree.walk() if expression else ():
            if node.op in ("==", "!=") and (found := threshold(node)) and found[0].op == "name":
                yield from absent(str(found[0].value), found[1], synthetic.frame.everything(), path)
                if found[0].value not in plan.design.unique:
                    yield from unlisted(str(found[0].value), False)


def _open(plan: Plan, derived: str) -> bool:
    """Whether a derived column could copy text that the plan does not list."""
    sources = [
        plan.contract[name]
        for name in plan.sources(plan.derived[derived].expression)
        if name in plan.contract
    ]
    return any(column.type == "text" and not column.levels for column in sources)


def _reach(plan: Plan, layout: Layout, best: Result) -> Iterator[Problem]:
    hypothesis, path = plan.hypotheses[best.hypothesis], ("hypotheses", best.hypothesis)
    binding, count = hypothesis.role == "confirmatory", best.clusters or best.n
    units = f"{count:,} {'clusters' if best.clusters else 'units'}"
    # Whether a curve fits depends on the draw; only its levels are a matter of design.
    if len(best.curve["points"]) < 2 if best.curve else best.label == NOT_ESTIMABLE:
        yield plan.problem(
            "never-estimable", path, f"on the planned rows, {best.id} is {best.note}", _DESCRIBE
        )
        return
    if best.significant is False and best.adjusted_p:
        family = f" after adjustment in {best.family!r}" if best.family else ""
        message = f"with {units}, {best.id} has p >= {float(best.adjusted_p):.4g}{family}, never below {show(best.alpha)}"
        yield plan.problem(
            "threshold-unreachable",
            path,
            message,
            "plan more units or draws, or a smaller family",
            binding,
        )
    if (
        hypothesis.interval == "inverted"
        and best.p
        and hypothesis.level
        and best.p >= 1 - hypothesis.level
    ):
        message = (
            f"with {units}, the {show(100 * hypothesis.level)}% interval of {best.id} has no ends"
        )
        yield plan.problem(
            "too-few-clusters", (*path, "interval"), message, "plan more, or lower `level`", binding
        )
    if hypothesis.interval == "bootstrap" and count < FEW_CLUSTERS:
        message = f"with {units}, the bootstrap interval of {best.hypothesis} covers less often than it says"
        hint = f'use interval = "inverted", or plan at least {FEW_CLUSTERS}'
        yield plan.problem("too-few-clusters", (*path, "interval"), message, hint, False)
    name = (*filter(None, [hypothesis.cluster]), *hypothesis.within, *hypothesis.unit, "")[0]
    if (column := plan.contract.get(name)) and not (
        column.size() or column.per or name in plan.design.unique
    ):
        message = f"the plan does not say how many values {name} has, so the checks assume the best"
        yield plan.problem("count-unknown", ("columns", name), message, "give it a `count`", False)
    if hypothesis.alpha or hypothesis.level:
        yield from islice(check_independence(plan, layout, best.hypothesis), 1)


def _criteria_reach(plan: Plan, best: list[Result]) -> Iterator[Problem]:
    least = {
        f"{name}.{field}": getattr(result, field)
        for result in best
        for name in (result.id, result.hypothesis)
        for field in ("p", "adjusted_p")
        if result.test and "count" in result.test
    }
    for name, criterion in plan.criteria.items():
        for node in criterion.tree.walk():
            if (
                node.op in ("<", "<=")
                and node.args[0].op == "name"
                and isinstance(limit := node.args[1].value, Fraction)
            ):
                p = least.get(str(node.args[0].value))
                if p and (p > limit or (p == limit and node.op == "<")):
                    message = (
                        f"{name} can never be met: {node.args[0].value} is at least {float(p):.4g}"
                    )
                    yield plan.problem(
                        "threshold-unreachable",
                        ("criteria", name),
                        message,
                        "plan more units or draws",
                    )
