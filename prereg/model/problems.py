"""What `check` and `preflight` find."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple


class Problem(NamedTuple):
    code: str
    severity: str  # "error" or "warning"
    file: str
    line: int
    message: str
    hint: str


class Preflight(NamedTuple):
    """How the plan behaved on synthetic data. Nothing in it is an outcome."""

    rows: int
    labels: Mapping[
        str, Mapping[str, bool]
    ]  # result -> label that it should be able to get -> whether it did
    rejected: Mapping[str, bool]  # kind of malformed table -> whether it was refused
    failures: tuple[str, ...]
    power: Mapping[str, Any] = {}

    @property
    def passed(self) -> bool:
        return not self.failures

    def as_dict(self) -> dict[str, Any]:
        found = {
            "data": "synthetic",
            "passed": self.passed,
            **self._asdict(),
            "failures": list(self.failures),
        }
        return {key: value for key, value in found.items() if key != "power" or value}

    def lines(self) -> list[str]:
        lines = [
            f"Preflight on {self.rows:,} SYNTHETIC rows. It tries the plan and says nothing of the study's question."
        ]
        for name, labels in self.labels.items():
            can, cannot = (
                [label for label in labels if labels[label] == wanted] for wanted in (True, False)
            )
            lines.append(
                f"  {name} can report: {', '.join(can) or 'nothing'}"
                + f"; never: {', '.join(cannot)}" * bool(cannot)
            )
        if refused := [kind for kind in self.rejected if self.rejected[kind]]:
            lines.append(f"  malformed tables refused: {', '.join(refused)}")
        if self.power:
            lines.append(
                "Power at effect {effect:g} with independent normal noise of sd {sd:g}, "
                "from {simulations:,} simulations with no exclusions:".format(**self.power)
            )
            lines += [f"  {name}: {share:.0%}" for name, share in self.power["significant"].items()]
        return [
            *lines,
            *(f"  failed: {failure}" for failure in self.failures),
            "passed" if self.passed else "not passed",
        ]
