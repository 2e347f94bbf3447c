"""The counts that tests of shares take."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from prereg.stats.validation import StatsError, whole_number


@dataclass(frozen=True)
class Share:
    """So many successes in so many independent trials."""

    successes: int
    trials: int

    def __post_init__(self) -> None:
        _check_counts(self, parts=[self.successes], whole=self.trials)

    @property
    def failures(self) -> int:
        """Return the number of the other trials."""
        return self.trials - self.successes

    @property
    def value(self) -> Fraction:
        """Return the share of successes."""
        return Fraction(self.successes, self.trials)


@dataclass(frozen=True)
class Pairs:
    """Of `total` independent pairs, those in which only the first or only the second succeeded."""

    only_first: int
    only_second: int
    total: int

    def __post_init__(self) -> None:
        _check_counts(self, parts=[self.only_first, self.only_second], whole=self.total)

    @property
    def value(self) -> Fraction:
        """Return the first share minus the second."""
        return Fraction(self.only_first - self.only_second, self.total)


def _check_counts(counts: Share | Pairs, *, parts: list[int], whole: int) -> None:
    """Raise StatsError unless the parts are counts that fit into a positive whole."""
    are_whole = all(whole_number(number) is not None for number in [*parts, whole])
    if not are_whole or min(parts) < 0 or whole < max(sum(parts), 1):
        raise StatsError(
            f"{counts} is impossible", "give whole numbers, of which the last is the total"
        )
    # numpy's integers would overflow in a product.
    for name, number in list(vars(counts).items()):
        object.__setattr__(counts, name, int(number))
