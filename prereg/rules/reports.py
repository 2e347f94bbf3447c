"""The report is what the last analysis wrote, whether or not it is sealed yet."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from prereg.model.findings import Finding, finding
from prereg.model.history import Entry
from prereg.model.ledger import SEAL, Receipt, storable
from prereg.rules.case import Case
from prereg.rules.standing import last_run
from prereg.rules.timeline import Timeline


class _Output(NamedTuple):
    """A file that a receipt names, beside what a commit holds there."""

    commit: str
    receipt: Receipt
    path: str
    entry: Entry | None
    is_sealed: bool


def reports_are_what_the_analysis_wrote(case: Case) -> Iterator[Finding]:
    """Report each file that differs from its receipt, at any seal and in a study that is open."""
    for commit, receipt, path, entry, is_sealed in _outputs(case.timeline):
        if (
            entry
            and not entry.is_link
            and not case.content.differs(entry.oid, receipt.outputs[path])
        ):
            continue
        if entry is None and not is_sealed:  # nothing false is shown, and `seal` will ask for it
            continue
        message = f"{path} is not what analysis run {receipt.number} wrote"
        hint = "" if is_sealed else "run `prereg analyze`; your own text belongs in another file"
        yield finding("report-differs", message, commit, path, hint=hint)


def objects_to_hash(timeline: Timeline) -> Iterator[str]:
    """Yield the objects whose digests this rule needs."""
    for output in _outputs(timeline):
        if output.entry and not output.entry.is_link:
            yield output.entry.oid


def _outputs(timeline: Timeline) -> Iterator[_Output]:
    evidence = timeline.evidence
    commits = {}
    for event in timeline.events:
        # After a rewrite of history, what differs from a seal has a finding of its own.
        if event.kind == SEAL and event.tag and not event.tag.is_kept:
            commits[event.commit] = True
    if timeline.standing.is_open:
        commits[evidence.revision] = False

    for commit, is_sealed in commits.items():
        files = evidence.files.get(commit, {})
        receipt = last_run(run for path, run in evidence.receipts.items() if path in files)
        if receipt is None:
            continue
        stored = {storable(path): entry for path, entry in files.items()}
        for path in receipt.outputs:
            yield _Output(commit, receipt, path, stored.get(path), is_sealed)
