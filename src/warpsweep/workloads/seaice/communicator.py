"""A thin wrapper of MPI_COMM_WORLD. A start without a launcher has one rank, and never loads MPI."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from warpsweep.sdk import SkippedError

_Item = TypeVar("_Item")
# Not SLURM_NTASKS, which a batch script has too.
_LAUNCHERS_COUNTS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


def expected_ranks() -> int | None:
    """None for a plain start."""
    if "WARPSWEEP_RANKS" in os.environ:
        return int(os.environ["WARPSWEEP_RANKS"])
    launched = next((int(os.environ[name]) for name in _LAUNCHERS_COUNTS if name in os.environ), 1)
    return launched if launched > 1 else None


def load_mpi(*, start: bool) -> Any:
    try:
        import mpi4py

        mpi4py.rc.initialize = start
        from mpi4py import MPI
    # mpi4py raises RuntimeError when it finds no MPI library.
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise SkippedError(f"'ranks' needs an MPI library and mpi4py ({cause}). Install warpsweep[mpi].") from error
    return MPI


def takes_gpu_memory(library: ctypes.CDLL) -> bool:
    if hasattr(library, "MPIX_Query_cuda_support"):
        # Open MPI 4 answers for how it was built, even if the support is switched off.
        is_on = not hasattr(library, "opal_cuda_support") or ctypes.c_bool.in_dll(library, "opal_cuda_support").value
        return bool(library.MPIX_Query_cuda_support()) and is_on
    return False


class Communicator:
    def __init__(self, mpi: Any = None) -> None:
        self._mpi = mpi
        self._world = mpi.COMM_WORLD if mpi else None
        self.rank: int = self._world.rank if self._world else 0
        self.size: int = self._world.size if self._world else 1
        self.local_rank: int = self._world.Split_type(mpi.COMM_TYPE_SHARED).rank if self._world else 0

    @property
    def is_cuda_aware(self) -> bool:
        # A look-up in mpi4py's extension goes on into the libraries that it has loaded.
        return bool(self._mpi) and takes_gpu_memory(ctypes.CDLL(self._mpi.__file__))

    def barrier(self) -> None:
        if self._world:
            self._world.Barrier()

    def allgather(self, item: _Item) -> list[_Item]:
        return list(self._world.allgather(item)) if self._world else [item]

    def gather(self, item: _Item) -> list[_Item]:
        """Empty on the other ranks."""
        return (self._world.gather(item) or []) if self._world else [item]

    def swap(self, outgoing: Any, incoming: Any, neighbours: tuple[int, int]) -> None:
        """Sends `outgoing[side]` to `neighbours[side]`, and fills `incoming[side]` from there."""
        world = self._mpi.COMM_WORLD
        # The two neighbours can be one rank, so a tag tells which way a message goes.
        requests = [world.Irecv(incoming[side], neighbours[side], 1 - side) for side in (0, 1)]
        requests += [world.Isend(outgoing[side], neighbours[side], side) for side in (0, 1)]
        self._mpi.Request.Waitall(requests)


@contextmanager
def open_communicator() -> Iterator[Communicator]:
    if expected_ranks() is None:
        yield Communicator()
        return
    comm = Communicator(load_mpi(start=True))
    try:
        yield comm
    except BaseException:
        from mpi4py.run import set_abort_status

        # Ends the other ranks when this one exits, by which time it has reported why.
        set_abort_status(1)
        raise
    # So that no rank is in MPI_Finalize when another aborts, which can hang a launcher.
    comm.barrier()
