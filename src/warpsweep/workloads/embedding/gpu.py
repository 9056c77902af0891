"""The tables on a GPU, and the launches of a step, through CuPy. All work goes to the default stream."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import cupy
import numpy as np
from cupy.cuda import runtime
from numpy.typing import NDArray

from warpsweep.workloads.embedding import Params, check, layout
from warpsweep.workloads.embedding.inputs import Inputs

_ALIGNMENT = 256
_FILL_THREADS = 1024
_SCREEN_THREADS, _SCREEN_BLOCKS_A_MULTIPROCESSOR = 128, 16
# The clock of the fastest GPUs. On a slower one, a pause only lasts longer.
_CYCLES_PER_S = 2e9


@dataclass(frozen=True)
class Launch:
    name: str
    kernel: cupy.RawKernel
    blocks: int
    threads: int
    arguments: tuple[np.generic, ...]

    def __call__(self) -> None:
        self.kernel((self.blocks,), (self.threads,), self.arguments)


def _buffers(params: Params) -> dict[str, int]:
    sizes = layout.data_bytes(params) | layout.workspace_bytes(params)
    return {name: -(-size // _ALIGNMENT) * _ALIGNMENT for name, size in sizes.items()}


def needed_bytes(params: Params) -> int:
    return sum(_buffers(params).values())


class Tables:
    """A step is `sort` and then `update`. Neither waits for the GPU."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self._params = inputs, inputs.params
        self._sizes = _buffers(self._params)
        # One allocation, so that the total cannot exceed a budget.
        self.memory = cupy.cuda.Memory(sum(self._sizes.values()))
        self._at = dict(zip(self._sizes, accumulate(self._sizes.values(), initial=self.memory.ptr), strict=False))
        self._module = cupy.RawModule(code=layout.kernel_source(self._params), options=layout.OPTIONS)
        self._multiprocessors = cupy.cuda.Device().attributes["MultiProcessorCount"]
        self.sort_launches, self.update_launches = self._plan_sort(), self._plan_update()
        self._upload("indices", inputs.indices)
        self._fill("gradients", inputs.gradient_pattern())
        self._clear("split_sums", "arrivals")
        self.reset()

    def _launch(self, name: str, blocks: int, threads: int, *arguments: str | int | np.generic) -> Launch:
        """A text stands for that buffer's address, and an int for an unsigned."""
        typed = (
            np.uint64(self._at[value])
            if isinstance(value, str)
            else np.uint32(value)
            if isinstance(value, int)
            else value
            for value in arguments
        )
        return Launch(name, self._module.get_function(name), blocks, threads, tuple(typed))

    def _plan_sort(self) -> list[Launch]:
        params, bins = self._params, layout.BINS
        tiles, shifts = layout.tiles_a_table(params), layout.sort_shifts(params.rows)
        # The passes go back and forth, and the last ends in "pairs".
        source, target = ("spare_pairs", "pairs") if len(shifts) % 2 else ("pairs", "spare_pairs")
        launches = []
        for shift in shifts:
            common = (params.tables * tiles, bins, "indices", source, params.batch * params.bag, params.rows, shift)
            launches += [
                self._launch("count_digits", *common, "counts"),
                self._launch("scan_counts", params.tables * layout.LANES, bins, "counts", tiles, "totals"),
                self._launch("scatter_pairs", *common, "counts", "totals", params.bag, target),
            ]
            source, target = target, source
        return launches

    def _plan_update(self) -> list[Launch]:
        params, count = self._params, self._params.all_indices
        short = (-(-count // layout.SHORT_THREADS), layout.SHORT_THREADS)
        long = (layout.LONG_BLOCKS_A_MULTIPROCESSOR * self._multiprocessors, layout.long_threads(params.dim))
        common = ("pairs", "gradients", "weights", "state", "tally", "segments")
        return [
            self._launch("update_short_runs", *short, *common, count, params.longest_segment),
            self._launch("update_long_runs", *long, *common, "split_sums", "arrivals"),
        ]

    def _clear(self, *buffers: str) -> None:
        for buffer in buffers:
            runtime.memsetAsync(self._at[buffer], 0, self._sizes[buffer], 0)

    def _upload(self, buffer: str, values: NDArray[Any]) -> None:
        values = np.ascontiguousarray(values)
        runtime.memcpy(self._at[buffer], values.ctypes.data, values.nbytes, runtime.memcpyHostToDevice)

    def _fill(self, buffer: str, pattern: NDArray[Any]) -> None:
        self._upload("pattern", pattern)
        words, period = np.uint64(self._sizes[buffer] // 4), pattern.nbytes // 4
        self._launch("repeat_pattern", 2 * self._multiprocessors, _FILL_THREADS, buffer, words, "pattern", period)()

    def reset(self) -> None:
        """To the weights and the state before the first step."""
        self._fill("weights", self.inputs.weight_pattern())
        self._clear("state")

    def hold(self, seconds: float) -> None:
        self._launch("hold_stream", 1, 1, np.int64(seconds * _CYCLES_PER_S))()

    def sort(self) -> None:
        for launch in self.sort_launches:
            launch()

    def clear_tally(self) -> None:
        self._clear("tally")

    def update(self) -> None:
        self.clear_tally()
        for launch in self.update_launches:
            launch()

    def doubted_tables(self) -> list[int]:
        """Those that `check_steps` would refuse, found without reading the weights back. It overwrites the pairs."""
        params, blocks = self._params, _SCREEN_BLOCKS_A_MULTIPROCESSOR * self._multiprocessors
        # `reset` has left the first weights in "pattern".
        values = ("gradients", "pattern", "weights", "state")
        tolerance = (check.CHECKED_STEPS, np.float64(check.error_of_storing(self.inputs)))
        self._clear("doubts")
        for table in range(params.tables):
            keys, counts = check.count_uses(self.inputs, table)
            self._upload("pairs", keys)
            self._upload("spare_pairs", counts)
            arguments = ("pairs", "spare_pairs", len(keys), *values, table, params.rows, *tolerance, "doubts")
            self._launch("screen_table", blocks, _SCREEN_THREADS, *arguments)()
        return np.flatnonzero(self._read("doubts", slice(0, params.tables), np.uint32)).tolist()

    def _read(self, buffer: str, rows: slice, dtype: type, *row_shape: int) -> NDArray[Any]:
        values: NDArray[Any] = np.empty((rows.stop - rows.start, *row_shape), dtype)
        source = self._at[buffer] + rows.start * values[:1].nbytes
        runtime.memcpy(values.ctypes.data, source, values.nbytes, runtime.memcpyDeviceToHost)
        return values

    def weights(self, rows: slice) -> NDArray[Any]:
        dtype = np.float32 if self._params.precision == "fp32" else np.float16
        return self._read("weights", rows, dtype, self._params.dim)

    def state(self, rows: slice) -> NDArray[np.float32]:
        return self._read("state", rows, np.float32)

    def sorted_pairs(self) -> NDArray[np.uint32]:
        return self._read("pairs", slice(0, self._params.all_indices), np.uint32, 2)

    def tally(self) -> tuple[int, int]:
        """The segments of the last step, and the runs that it split."""
        segments, split_runs = self._read("tally", slice(0, 2), np.uint32).tolist()
        return segments, split_runs
