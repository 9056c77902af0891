"""A tile's fields, and its substep on the CPU. gpu.py keeps the same fields on a GPU."""

import math
from typing import Any

import numpy as np

from warpsweep.workloads.seaice import physics
from warpsweep.workloads.seaice.initial_fields import InitialFields
from warpsweep.workloads.seaice.physics import Field, Forcing, State
from warpsweep.workloads.seaice.tiles import RIM, Tile, X, Y

# NumPy's or CuPy's.
Array = Any


class Buffer:
    """Strips on their way to or from other ranks. Here MPI works on the very memory that they are packed in."""

    def __init__(self, packed: Array) -> None:
        self.packed = packed
        self.for_mpi = packed

    def hand_to_mpi(self) -> None:
        """When it returns, `for_mpi` holds what was packed."""

    def take_from_mpi(self) -> None:
        """Work that is started after it finds in `packed` what has arrived."""


class Ice:
    # How many fields' worth of memory it takes. NumPy's intermediate results are most of them.
    FIELDS = 40

    def __init__(self, tile: Tile) -> None:
        self.tile = tile
        initial = InitialFields(tile.grid, tile.held(Y), tile.held(X))
        self.state, self._forcing = self._blank(len(State._fields)), self._blank(len(Forcing._fields))
        for stack, fields in ((self.state, initial.state()), (self._forcing, initial.forcing())):
            for index, field in enumerate(fields):
                stack[index][tile.within(tile.halo)] = self._from_host(field)
        self._at_start = self._blank(2)

    @classmethod
    def bytes_for(cls, tile: Tile) -> int:
        # Out and in, on both sides.
        strips = 4 * len(State._fields) * tile.halo * sum(tile.shape)
        return 8 * (cls.FIELDS * math.prod(tile.shape) + strips)

    def _blank(self, fields: int) -> Array:
        return np.full((fields, *self.tile.shape), np.nan)

    def _from_host(self, field: Field) -> Array:
        return field

    def _to_host(self, field: Array) -> Field:
        return np.asarray(field)

    def own_state(self) -> Field:
        """A copy in host memory, without the halo."""
        return np.array([self._to_host(self.state[index])[self.tile.within(0)] for index in range(len(self.state))])

    def buffer(self, shape: tuple[int, ...]) -> Buffer:
        return Buffer(np.empty(shape))

    def wait(self) -> None:
        """Until all the work that was started is done."""

    def begin_step(self) -> None:
        self._at_start[...] = self.state[:2]

    def substep(self, number: int, margin: int) -> None:
        """For the own cells and `margin` more on each side. Beyond those, the state is of no more use."""
        read = (slice(None), *self.tile.within(margin + RIM))
        start_u, start_v = self._at_start[read]
        state = physics.substep(State(*self.state[read]), Forcing(*self._forcing[read]), start_u, start_v, number)
        self.state.fill(np.nan)
        for index, field in enumerate(state):
            self.state[index][self.tile.within(margin)] = field[RIM:-RIM, RIM:-RIM]
