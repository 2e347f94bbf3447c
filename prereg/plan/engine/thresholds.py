"""The stricter thresholds and wider intervals by which a plan pays for its interim looks."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from msgspec.structs import replace

from prereg import stats
from prereg.plan.engine.result import Result
from prereg.plan.report.report_schema import LookState
from prereg.plan.spec.hypothesis import DirectedTest, Family, Hypothesis, Test, Tost
from prereg.plan.spec.schema import Course, Plan, Size
from prereg.stats.sequential import MAX_LOOKS, MIN_ALPHA, MIN_LOOK_GAP


class Thresholds:
    """What one look may spend, given the sizes at which the earlier ones were taken."""

    def __init__(self, plan: Plan, size: Size, course: Course) -> None:
        assert plan.looks
        self._plan = plan
        self._spending = plan.looks.spending
        schedule = plan.schedule
        self.is_final = size.reaches(schedule, course)
        rows = size.rows

        # The shares are of the largest planned sample, so that no look spends too early.
        earlier = {count for count in course.looks if 0 < count < schedule.least and count != rows}
        self._earlier = sorted(count for count in earlier if self.is_final or count < rows)
        self._shares: list[Fraction] = []
        for count in [*self._earlier[-(MAX_LOOKS - 1) :], rows]:
            before = self._shares[-1] if self._shares else 0
            self._shares.append(max(Fraction(count, schedule.most), before + MIN_LOOK_GAP))
        self._known: dict[tuple[Fraction, int], Fraction] = {}

    def nominal(self, alpha: Fraction, test: Test) -> Fraction:
        """Return the p below which this look rejects, for a test that has `alpha` to spend."""
        sides = test.sides if isinstance(test, DirectedTest) else 1
        if (alpha, sides) not in self._known:
            boundaries = stats.spending_boundaries(
                self._shares, alpha, self._spending, sides, final=self.is_final
            )
            self._known[alpha, sides] = Fraction(str(boundaries[-1].nominal_p))
        return self._known[alpha, sides]

    def with_repeated_intervals(self) -> Plan:
        """Return the plan with each tested interval widened, so that it holds over all looks."""
        hypotheses = {name: self._widened(each) for name, each in self._plan.hypotheses.items()}
        return replace(self._plan, hypotheses=hypotheses)

    def _widened(self, hypothesis: Hypothesis) -> Hypothesis:
        test = hypothesis.test
        interval = hypothesis.interval
        if test is None or interval is None or hypothesis.is_scripted:
            return hypothesis
        tests = 2 if isinstance(test, Tost) else 1  # each end belongs to a one-sided test
        missed = tests * self.nominal((1 - interval.level) / tests, test)
        return replace(hypothesis, interval=replace(interval, level=1 - max(missed, MIN_ALPHA)))

    def apply(self, results: Sequence[Result]) -> None:
        """Give each tested result the threshold with which its unadjusted p is compared."""
        for result in results:
            result.is_interim = not self.is_final
            self._share_alpha([result], among=1)
        for family in self._plan.families.values():
            members = [result for result in results if result.hypothesis_name in family.members]
            self._apply_to_family(family, members)

    def _apply_to_family(self, family: Family, members: list[Result]) -> None:
        """Split alpha before it is spent. Under Holm, a member that crosses passes its share on.

        To divide the look's threshold instead would spend too much.
        """
        while members:
            self._share_alpha(members, among=len(members))
            remaining = [member for member in members if not member.significant]
            if family.method == "bonferroni" or len(remaining) == len(members):
                return
            members = remaining

    def _share_alpha(self, results: Sequence[Result], among: int) -> None:
        for result in results:
            test = result.hypothesis.test
            if test:
                result.threshold = self.nominal(test.alpha / among, test)

    def state(self, results: Sequence[Result]) -> LookState:
        """Return the look as the report shows it."""
        tested = [result for result in results if result.hypothesis.test]
        confirmatory = [result for result in tested if result.hypothesis.is_confirmatory]
        return LookState(
            number=len(self._earlier) + 1,
            earlier=self._earlier,
            spending=self._spending,
            final=self.is_final,
            crossed=bool(confirmatory) and all(result.significant for result in confirmatory),
        )
