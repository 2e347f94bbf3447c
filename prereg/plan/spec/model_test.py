"""The tests of a model's coefficients."""

from __future__ import annotations

from prereg.plan.spec.hypothesis import DirectedTest, Label, Test


class CoefficientTest(DirectedTest, frozen=True):
    """A test of one coefficient."""

    name = "model"


class JointTest(Test, frozen=True):
    """A test that several coefficients are all 0. Its result has no direction."""

    name = "model"

    def label(self, *, significant: bool, positive: bool) -> Label:
        return "different" if significant else "null"
