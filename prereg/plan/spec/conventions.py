"""The behaviours of the engine that no key of a plan chooses, and that a record pins.

A behaviour is never changed in place. Its field gains a second id, the engine branches on the id,
and `CURRENT` names the new one. docs/reports.md says what each id means.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

# Raise this when a record or a report gains anything that an earlier release would misread.
ALGORITHM = 2
# Its records spell the conventions out in sentences, which stand for the default ids.
FIRST_ALGORITHM = "1.1"


class Conventions(Struct, frozen=True, forbid_unknown_fields=True):
    """One id for each behaviour.

    The defaults are the ids of algorithm 1.1. They never change, since they also stand for what a
    record does not name.
    """

    significance: Literal["p-below-alpha"] = "p-below-alpha"
    ties: Literal["count-as-extreme"] = "count-as-extreme"
    monte_carlo: Literal["plus-one"] = "plus-one"
    bootstrap: Literal["percentile-type-7"] = "percentile-type-7"
    sub_seeds: Literal["sha256-pcg64"] = "sha256-pcg64"
    incomplete: Literal["unit-left-out", "group-left-out"] = "unit-left-out"
    inversion: Literal["all-not-rejected", "widened-past-ties"] = "all-not-rejected"
    two_values: Literal["as-numbers", "as-shares"] = "as-numbers"
    too_few: Literal["null", "not-estimable"] = "null"
    steps: Literal["undetermined", "judged-in-the-limit"] = "undetermined"
    summaries: Literal["see-excluded-rows", "skip-excluded-rows"] = "see-excluded-rows"
    undefined: Literal["becomes-missing", "is-refused"] = "becomes-missing"
    contract: Literal["binds-every-row", "binds-kept-rows"] = "binds-every-row"
    ids: Literal["merged-across-places", "refused-across-places"] = "merged-across-places"
    tables: Literal["first-formats", "logs-and-packages"] = "first-formats"
    families: Literal["untestable-counts-as-1"] = "untestable-counts-as-1"
    files: Literal["lone-exclusions-ignored", "exclusions-apply"] = "lone-exclusions-ignored"


# What a freeze or an amendment records today.
CURRENT = Conventions(
    tables="logs-and-packages",
    files="exclusions-apply",
    summaries="skip-excluded-rows",
    undefined="is-refused",
    contract="binds-kept-rows",
    ids="refused-across-places",
    incomplete="group-left-out",
    inversion="widened-past-ties",
    two_values="as-shares",
    too_few="not-estimable",
    steps="judged-in-the-limit",
)
