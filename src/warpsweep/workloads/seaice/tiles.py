"""How the grid is shared out. It is periodic in both directions, and pairs are (y, x)."""

import math
from dataclasses import dataclass

from warpsweep.sdk import InputError, plural
from warpsweep.workloads.seaice import Params

Y, X = 0, 1
# Cells of NaN around the halo. A substep reads this far, so a halo that is too narrow spoils the answer.
RIM = 2


def reach(substeps: int) -> int:
    """How many cells away a value can have an effect within that many substeps."""
    return 3 * substeps // 2 + 1 if substeps else 0


@dataclass(frozen=True)
class Tile:
    """One rank's part. Its arrays hold its own cells, the halo around them, and the rim around that."""

    grid: tuple[int, int]
    layout: tuple[int, int]
    rank: int
    halo: int

    @property
    def pad(self) -> int:
        return self.halo + RIM

    def own(self, axis: int) -> range:
        """In the whole grid's numbering."""
        place = divmod(self.rank, self.layout[X])[axis]
        return range(*(self.grid[axis] * edge // self.layout[axis] for edge in (place, place + 1)))

    def held(self, axis: int) -> range:
        """With the halo, so it may pass the grid's ends."""
        return range(self.own(axis).start - self.halo, self.own(axis).stop + self.halo)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.own(Y)) + 2 * self.pad, len(self.own(X)) + 2 * self.pad

    @property
    def cells(self) -> int:
        return len(self.own(Y)) * len(self.own(X))

    def within(self, margin: int) -> tuple[slice, slice]:
        """Where the arrays have the own cells, and `margin` more on each side."""
        unused = self.pad - margin
        return slice(unused, -unused or None), slice(unused, -unused or None)

    def neighbour(self, axis: int, step: int) -> int:
        place = list(divmod(self.rank, self.layout[X]))
        place[axis] = (place[axis] + step) % self.layout[axis]
        return place[Y] * self.layout[X] + place[X]


def tile_of(params: Params, rank: int, ranks: int) -> Tile:
    """Raises the same InputError on every rank if the halo cannot be had."""
    across = max(count for count in range(1, math.isqrt(ranks) + 1) if ranks % count == 0)
    down = ranks // across
    grid = (params.size * down, params.size * across) if params.scaling == "weak" else (params.size, params.size)
    every, narrowest = params.exchange_every, grid[Y] // down
    if every > params.substeps:
        raise InputError(
            f"'exchange_every: {every}' is more than 'substeps: {params.substeps}', and every step begins with "
            f"an exchange. Use {params.substeps} or less."
        )
    if reach(every) > narrowest:
        widest = (2 * narrowest - 1) // 3
        raise InputError(
            f"'exchange_every: {every}' needs a halo of {reach(every)} cells, but 'size: {params.size}' on "
            f"{plural(ranks, 'rank')} leaves a tile only {narrowest} wide. "
            f"Use a larger 'size'{f', or an exchange_every of {widest} or less' if widest > 0 else ''}."
        )
    return Tile(grid, (down, across), rank, reach(every))
