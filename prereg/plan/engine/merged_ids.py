"""Refuses to take two things for one because each site gave one of them the same id."""

from __future__ import annotations

import numpy as np

from prereg.plan.engine.frame import Frame
from prereg.plan.engine.vector import Mask
from prereg.plan.spec.restarting_ids import PossibleMerge, possible_merges
from prereg.plan.spec.schema import Plan


def refuse_merged_ids(plan: Plan, frame: Frame, kept: Mask) -> None:
    """Raise TableError if ids recur at several places, and the plan does not say what they are."""
    if plan.conventions.ids == "merged-across-places":
        return
    for merge in possible_merges(plan):
        rows = frame.columns[merge.identifier].known & frame.columns[merge.place].known
        if merge.key[0] == "hypotheses":  # A rule also sees rows that are excluded in the end.
            rows = rows & kept
        frame.refuse(
            _rows_of_restarts(frame, merge, rows),
            (merge.place, merge.identifier),
            f"is also in another {merge.place}, and `{'.'.join(merge.key)}` would merge the two",
            code="not-nested",
            hint=f"{merge.hint}; then run `prereg amend`",
        )


def _rows_of_restarts(frame: Frame, merge: PossibleMerge, rows: Mask) -> Mask:
    """Return the rows with a shared id at each place where most ids are shared with another.

    A few people who moved, or a teacher with several classes, do not look like that.
    """
    ids = frame.groups(merge.identifier)
    places = frame.groups(merge.place)
    pairs = frame.groups(merge.identifier, merge.place)
    occurring = pairs.any(rows)
    id_of_pair = pairs.pick(ids.ids)[occurring]
    place_of_pair = pairs.pick(places.ids)[occurring]

    is_shared = np.bincount(id_of_pair, minlength=ids.size) > 1
    all_ids = np.bincount(place_of_pair, minlength=places.size)
    shared_ids = np.bincount(place_of_pair[is_shared[id_of_pair]], minlength=places.size)
    restarts = (shared_ids > 1) & (2 * shared_ids > all_ids)
    return np.asarray(rows & is_shared[ids.ids] & restarts[places.ids])
