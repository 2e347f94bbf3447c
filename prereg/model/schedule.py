"""How many rows a plan registers, and when it may look at them."""

from typing import NamedTuple


class Schedule(NamedTuple):
    """The planned size of the sample, and the sizes at which interim looks are registered."""

    least: int
    most: int
    interim: tuple[int, ...] = ()  # ascending, and all below `least`

    @property
    def most_removed(self) -> int:
        """Return by how many rows a sample may shrink with no amendment: a tenth, rounded up.

        Nobody can tell a withdrawal from a row that was made up in order to be removed.
        """
        return -(-self.least // 10)

    def is_complete(self, rows: int) -> bool:
        """Return True if a sample of this size is the planned one."""
        return self.least <= rows <= self.most

    def interim_look(self, rows: int) -> int | None:
        """Return which interim look, counted from 0, a sample of this size is due for, if any.

        Data come in batches, so with looks at 100 and 200 of 300 rows, the first is due at any size
        from 100 to 199.
        """
        reached = [count for count in self.interim if count <= rows]
        if not reached or rows >= self.least:
            return None
        return len(reached) - 1


def rows_of_the_lost(rows: int, allocated: int, lost: int) -> int:
    """Return for how many rows the lost units count: each for as many as the others have."""
    remaining = allocated - lost
    return rows * lost // remaining if remaining > 0 else 0
