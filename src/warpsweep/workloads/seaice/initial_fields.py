"""The generated ice, wind and ocean. A cell's values depend only on its place in the grid, not on the rank."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from warpsweep.workloads.seaice.physics import Field
from warpsweep.workloads.seaice.tiles import X, Y

# Features keep about this size in cells, so that a larger grid is more of the same ice.
_WAVELENGTH = 41


@dataclass(frozen=True)
class InitialFields:
    grid: tuple[int, int]
    # They wrap round at the grid's ends.
    rows: range
    columns: range

    def _waves(self, axis: int, seed: int) -> Field:
        """From -1 to 1. One wave spans the grid, so no two tiles are alike."""
        count = self.grid[axis]
        angles = [2 * math.pi * (cell % count) / count for cell in (self.rows, self.columns)[axis]]
        ripples, phase = 2 + count // _WAVELENGTH + seed % 3, 2.4 * seed + axis
        return np.array([0.6 * math.sin(angle + phase) + 0.4 * math.sin(ripples * angle - phase) for angle in angles])

    def _uneven(self, seed: int, least: float, most: float) -> Field:
        middle, swing = (least + most) / 2, (most - least) / 4
        return np.add.outer(middle + swing * self._waves(Y, seed), swing * self._waves(X, seed))

    def state(self) -> Iterator[Field]:
        """In the order of `State`, one at a time, since they can be large."""
        yield self._uneven(1, -0.05, 0.1)
        yield self._uneven(2, -0.1, 0.05)
        yield self._uneven(3, -3000, -500)
        yield self._uneven(4, -3000, -500)
        yield self._uneven(5, 100, 500)

    def forcing(self) -> Iterator[Field]:
        """In the order of `Forcing`."""
        thickness, concentration = self._uneven(6, 0.3, 2.5), self._uneven(7, 0.85, 1.0)
        yield 27_500 * thickness * np.exp(-20 * (1 - concentration))
        yield 900 * thickness * concentration
        yield concentration
        yield self._uneven(8, -0.1, 0.3)
        yield self._uneven(9, -0.3, 0.1)
        yield self._uneven(10, -0.1, 0.1)
        yield self._uneven(11, -0.1, 0.1)
