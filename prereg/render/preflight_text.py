"""A preflight as text for a terminal."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.model.problems import Pilot, Power, Preflight


def preflight_lines(trial: Preflight) -> list[str]:
    """Return what the trial on synthetic data found, ending with whether it passed."""
    lines = [
        f"Preflight on {trial.rows:,} SYNTHETIC rows. "
        "It tries the plan and says nothing of the study's question."
    ]
    for result, labels in trial.labels.items():
        lines.append(_labels_line(result, labels))
    refused = [kind for kind, was_refused in trial.rejected.items() if was_refused]
    if refused:
        lines.append(f"  malformed tables refused: {', '.join(refused)}")
    if trial.power:
        lines.extend(_power_lines(trial.power))
    if trial.pilot:
        lines.extend(_pilot_lines(trial.pilot))
    for failure in trial.failures:
        lines.append(f"  failed: {failure}")
    lines.append("passed" if trial.passed else "not passed")
    return lines


def _labels_line(result: str, labels: Mapping[str, bool]) -> str:
    reached = [label for label in labels if labels[label]]
    missed = [label for label in labels if not labels[label]]
    line = f"  {result} can report: {', '.join(reached) or 'nothing'}"
    if missed:
        line += f"; never: {', '.join(missed)}"
    return line


def _pilot_lines(pilot: Pilot) -> list[str]:
    lines = [
        f"Pilot of {pilot.rows:,} rows in {len(pilot.files):,} file(s). "
        "No result is shown, and nothing is recorded."
    ]
    for rule, rows in pilot.excluded.items():
        lines.append(f"  {rule} excludes {rows:,} rows")
    for result, rows in pilot.used.items():
        lines.append(f"  {result} gets {rows:,} rows")
    for note in pilot.notes:
        lines.append(f"  note: {note}")
    return lines


def _power_lines(power: Power) -> list[str]:
    lines = [
        f"Power at effect {power['effect']:g}, from {power['simulations']:,} simulations "
        "with independent noise and no lost rows:"
    ]
    for result, assumed in power["assumes"].items():
        share = power["significant"].get(result)
        if share is None:
            lines.append(f"  {result}: {assumed}")
        else:
            lines.append(f"  {result}: {share:.0%} ({assumed})")
    return lines
