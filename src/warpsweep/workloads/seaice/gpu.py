"""A tile's fields and its substep on a GPU, through CuPy. All work goes to the default stream."""

import ctypes
import uuid

import cupy
import cupyx
import numpy as np

from warpsweep.sdk import InputError
from warpsweep.workloads.seaice import physics
from warpsweep.workloads.seaice.ice import Array, Buffer, Ice
from warpsweep.workloads.seaice.kernel_source import BLOCK, OPTIONS, kernel_source
from warpsweep.workloads.seaice.physics import Field
from warpsweep.workloads.seaice.tiles import Tile


def choose_gpu(local_rank: int) -> str:
    """Makes one of the visible GPUs the current one. Returns its UUID, which for a MIG slice is the slice's."""
    try:
        index = local_rank % cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise InputError(f"CUDA finds no GPU ({error}). 'gpus: 0' runs on the CPU.") from error
    cupy.cuda.Device(index).use()
    # From the driver, since CuPy reads a UUID as text, which ends at a zero byte.
    driver, device, raw = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.create_string_buffer(16)
    if (
        code := driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), index)
        or driver.cuDeviceGetUuid_v2(raw, device)
    ):
        raise InputError(f"The driver does not give the UUID of GPU {index}: CUDA error {code}.")
    return str(uuid.UUID(bytes=raw.raw))


def free_bytes() -> int:
    return int(cupy.cuda.runtime.memGetInfo()[0])


def allocated_bytes() -> int:
    """The peak too, since the pool gives nothing back."""
    return int(cupy.get_default_memory_pool().total_bytes())


class _OnGpu(Buffer):
    def hand_to_mpi(self) -> None:
        # MPI knows nothing of streams.
        cupy.cuda.get_current_stream().synchronize()


class _Staged(Buffer):
    def __init__(self, packed: Array) -> None:
        self.packed = packed
        self.for_mpi = cupyx.empty_pinned(packed.shape, dtype=np.float64)

    def hand_to_mpi(self) -> None:
        self.packed.get(out=self.for_mpi)

    def take_from_mpi(self) -> None:
        self.packed.set(self.for_mpi)


class GpuIce(Ice):
    # What a substep reads and writes, and one field while it is uploaded.
    FIELDS = physics.BYTES_A_CELL // 8 + 1

    def __init__(self, tile: Tile, *, is_staged: bool) -> None:
        super().__init__(tile)
        self._buffer_type = _Staged if is_staged else _OnGpu
        self._spare = self._blank(len(self.state))
        self._shape = tile.shape
        module = cupy.RawModule(code=kernel_source(), options=OPTIONS)
        self._kernels = [module.get_function(name) for name in ("substep_u_first", "substep_v_first")]
        # Loading a kernel is no part of a step. These change only what will be overwritten.
        self.begin_step()
        self._launch(0, 0)
        self._launch(1, 0)

    def _blank(self, fields: int) -> Array:
        return cupy.full((fields, *self.tile.shape), np.nan, dtype=np.float64)

    def _from_host(self, field: Field) -> Array:
        on_gpu = cupy.empty(field.shape, dtype=np.float64)
        on_gpu.set(field)
        self.wait()
        return on_gpu

    def _to_host(self, field: Array) -> Field:
        return np.asarray(field.get())

    def buffer(self, shape: tuple[int, ...]) -> Buffer:
        return self._buffer_type(cupy.empty(shape, dtype=np.float64))

    def wait(self) -> None:
        cupy.cuda.get_current_stream().synchronize()

    def substep(self, number: int, margin: int) -> None:
        self._launch(number, margin)
        self.state, self._spare = self._spare, self.state

    def _launch(self, number: int, margin: int) -> None:
        (rows, columns), unused = self._shape, self.tile.pad - margin
        # A block's outermost threads write nothing.
        blocks = tuple(
            -(-(cells - 2 * unused) // (threads - 2)) for cells, threads in zip((columns, rows), BLOCK, strict=True)
        )
        fields = (self.state, self._forcing, self._at_start, self._spare)
        self._kernels[number % 2](blocks, BLOCK, (*fields, np.int32(rows), np.int32(columns), np.int32(unused)))
