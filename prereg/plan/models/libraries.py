"""Names the library that fits models, without loading it."""

from __future__ import annotations

from prereg.plan.spec.schema import Plan


def fitting_library() -> str:
    """Return the library's name and its installed version, as in "statsmodels 0.14.5"."""
    from importlib.metadata import version  # slow to load

    return f"statsmodels {version('statsmodels')}"


def libraries_of(plan: Plan) -> dict[str, str]:
    """Return the entry that a record holds beside the choices of a plan with a model.

    It is no choice, so a reader with another version finds nothing to disagree with.
    """
    has_model = any(hypothesis.model for hypothesis in plan.hypotheses.values())
    return {"library": fitting_library()} if has_model else {}
