"""What a study file says about how the data are collected and the conditions assigned."""

from typing import NamedTuple

QUICKNET = "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971"  # its chain hash


class Beacon(NamedTuple):
    """A chain of the drand beacon, one round of which gives the study its seed."""

    chain: str  # its hash
    relay: str  # the address before the hash; "" for quicknet's public relays
    wait: int  # seconds from the freeze to the round


class Collection(NamedTuple):
    """The [collection] table."""

    command: tuple[str, ...] = ()
    env: tuple[str, ...] = ()  # the further environment variables that the command may see
    attempts: int = 0  # the most runs that are registered; 0 for any number
    publish: bool = False  # each start is pushed before its command begins
    beacon: Beacon | None = None
    # False if the table only names a beacon, as for a trial whose data are typed in.
    records_runs: bool = True


class Allocation(NamedTuple):
    """The [allocation] table."""

    unit: str  # the column that names what is assigned
    column: str  # "" if units are only drawn from a pool
    conditions: tuple[str, ...]
    ratio: tuple[int, ...]  # one whole number for each condition
    blocks: tuple[int, ...]  # the sizes to choose from; none for simple randomization
    strata: tuple[str, ...]  # columns; each combination of their values has its own sequence
    pool: str  # the frozen table from which units are drawn, from the root; or ""
    size: int  # how many are drawn
