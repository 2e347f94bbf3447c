"""Finds where each sequence of assignments begins in a study's chain."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.model.allocation import Series
from prereg.model.evidence import Event


def series_of(events: Sequence[Event]) -> tuple[Series, ...]:
    """Return the study's sequences. A new design, pool or secret begins the next one."""
    series: list[Series] = []
    own_secret = ""
    before = None
    for event in events:
        if not event.registers or not event.study:
            continue
        own_secret = event.record.allocation or own_secret
        design = event.study.allocation
        pool = (event.manifest or {}).get(design.pool) if design else None
        now = (design, pool, own_secret)
        if design and now != before:
            mapping = event.record.commitment
            begun = Series(
                number=len(series) + 1,
                design=design,
                event=event.record.number,
                commitment=own_secret or mapping,
                uses_mapping=bool(mapping) and not own_secret,
            )
            series.append(begun)
        before = now
    return tuple(series)
