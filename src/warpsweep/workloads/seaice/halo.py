"""The halo exchange. It is the same for every width, and for the CPU and the GPU."""

from warpsweep.workloads.seaice.communicator import Communicator
from warpsweep.workloads.seaice.ice import Ice
from warpsweep.workloads.seaice.nvtx_ranges import marked
from warpsweep.workloads.seaice.tiles import RIM, X, Y


class _Direction:
    """Both sides along one axis. A message holds one side's strip of all the state's fields."""

    def __init__(self, axis: int, ice: Ice, comm: Communicator) -> None:
        tile = ice.tile
        self._ice, self._comm = ice, comm
        self._neighbours = (tile.neighbour(axis, -1), tile.neighbour(axis, 1))

        def strip(start: int) -> tuple[slice, ...]:
            along = slice(start, start + tile.halo)
            # Y goes second and takes the halo in x along, which fills the corners.
            return (
                (slice(None), tile.within(0)[Y], along)
                if axis == X
                else (slice(None), along, tile.within(tile.halo)[X])
            )

        end = tile.shape[axis] - tile.pad
        self._edges, self._halos = (strip(tile.pad), strip(end - tile.halo)), (strip(RIM), strip(end))
        self.messages = 0 if tile.layout[axis] == 1 else 2
        self.bytes = self.messages * int(ice.state[self._edges[0]].nbytes)
        if self.messages:
            self._outgoing, self._incoming = (ice.buffer((2, *ice.state[self._edges[0]].shape)) for _ in range(2))

    def exchange(self) -> None:
        state = self._ice.state
        if not self.messages:
            with marked("wrap"):
                for side in (0, 1):
                    state[self._halos[side]] = state[self._edges[1 - side]]
            return
        with marked("pack"):
            for side in (0, 1):
                self._outgoing.packed[side] = state[self._edges[side]]
            self._outgoing.hand_to_mpi()
        with marked("transfer"):
            self._comm.swap(self._outgoing.for_mpi, self._incoming.for_mpi, self._neighbours)
        with marked("unpack"):
            self._incoming.take_from_mpi()
            for side in (0, 1):
                state[self._halos[side]] = self._incoming.packed[side]


class Halo:
    """The ice must be waited for between two exchanges, since they use the same buffers."""

    def __init__(self, ice: Ice, comm: Communicator) -> None:
        self._directions = [_Direction(axis, ice, comm) for axis in (X, Y)]
        # What this rank sends in one exchange.
        self.messages = sum(direction.messages for direction in self._directions)
        self.bytes = sum(direction.bytes for direction in self._directions)

    def exchange(self) -> None:
        for direction in self._directions:
            direction.exchange()
