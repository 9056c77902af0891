"""Builds ring.c, and gives it pinned memory and CUDA's functions."""

import ctypes
import errno
import mmap
import os
import platform
import shutil
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, suppress
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from warpsweep.sdk import InputError, SkippedError, prepared

_SOURCE = Path(__file__).with_name("ring.c")
_COPIES = 3
_HUGE_PAGE = 2**21
# Bytes that were just read reach the GPU slowly, probably from the core's own cache, so readers stay this far ahead.
# Where the ring is too small for that, they stay half of it ahead.
_CORE_CACHE = 3 * 2**20
# Such a stream waits for torch's default one, on which the tensors were allocated.
_BLOCKING_STREAM, _DISABLE_TIMING = 0, 2


class _Job(ctypes.Structure):
    _fields_ = (
        ("pieces", c_void_p),
        ("count", c_int64),
        ("memory", c_void_p),
        *((name, c_int64) for name in ("slots", "slot_size", "readers", "block", "lag")),
        *((name, c_void_p) for name in ("copy", "record", "query", "stream")),
        ("events", c_void_p * _COPIES),
        *((name, c_int) for name in ("read_error", "cuda_error")),
    )


def built_library() -> Path:
    def build(folder: Path) -> None:
        if not (compiler := shutil.which("cc")):
            raise SkippedError(
                "The pinned loader needs a C compiler, `cc`. Install one, and run with `--config retry=all`."
            )
        argv = [
            compiler,
            "-O2",
            "-std=c11",
            "-shared",
            "-fPIC",
            "-pthread",
            str(_SOURCE),
            "-o",
            str(folder / "ring.so"),
        ]
        if (ended := subprocess.run(argv, capture_output=True, text=True, check=False)).returncode:
            raise InputError(f"{compiler} cannot build the pinned loader: {ended.stderr.strip()}")

    # Nodes that share a results folder may differ in their processors and C libraries.
    return prepared("ring", [_SOURCE.read_text(), platform.machine(), *platform.libc_ver()], build) / "ring.so"


class Ring:
    def __init__(self, driver: Any, size: int, slot_size: int, block: int) -> None:
        self._library = ctypes.CDLL(str(built_library()))
        self._driver, self._slot_size, self._block = driver, slot_size, block
        self._slots = size // slot_size

    def move(self, get_pieces: Callable[[], np.ndarray], gpu: int, readers: int) -> None:
        """`get_pieces` is called once the ring is ready, and gives a row for each of ring.c's `Piece`."""
        lag = min(readers * _CORE_CACHE // self._slot_size, self._slots // 2)
        job = _Job(None, 0, None, self._slots, self._slot_size, readers, self._block, lag)
        job.copy, job.record, job.query = (
            ctypes.cast(getattr(self._driver, name), c_void_p)
            for name in ("cuMemcpyHtoDAsync_v2", "cuEventRecord", "cuEventQuery")
        )
        with ExitStack() as stack:
            self._call("cuCtxSetCurrent", self._make(stack, "cuDevicePrimaryCtxRetain", None, gpu))
            self._on_exit(stack, "cuDevicePrimaryCtxRelease_v2", gpu)
            job.memory = self._pinned_memory(stack)
            job.stream = stream = self._make(stack, "cuStreamCreate", "cuStreamDestroy_v2", _BLOCKING_STREAM)
            job.events[:] = [
                self._make(stack, "cuEventCreate", "cuEventDestroy_v2", _DISABLE_TIMING) for _ in job.events
            ]
            # After a failure, copies may still be reading the ring.
            self._on_exit(stack, "cuStreamSynchronize", stream)
            pieces = get_pieces()
            job.pieces, job.count = pieces.ctypes.data, len(pieces)
            self._library.move_pieces(byref(job))
            self._check("A copy to the GPU", job.cuda_error)
            if job.read_error:
                raise RuntimeError(
                    "it has become shorter" if job.read_error == errno.ENODATA else os.strerror(job.read_error)
                )

    def _pinned_memory(self, stack: ExitStack) -> c_void_p:
        size = self._slots * self._slot_size
        memory = stack.enter_context(mmap.mmap(-1, size + _HUGE_PAGE, mmap.MAP_PRIVATE))
        # Huge pages are quicker to pin and to fill. Not every kernel has them.
        with suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        address = c_void_p(start + -start % _HUGE_PAGE)
        self._call("cuMemHostRegister_v2", address, c_size_t(size), 0)
        self._on_exit(stack, "cuMemHostUnregister", address)
        return address

    def _make(self, stack: ExitStack, function: str, undo: str | None, argument: int) -> c_void_p:
        self._call(function, byref(handle := c_void_p()), argument)
        if undo:
            self._on_exit(stack, undo, handle)
        return handle

    def _on_exit(self, stack: ExitStack, function: str, argument: object) -> None:
        @stack.push
        def call(failure: object, *_: object) -> None:
            code = getattr(self._driver, function)(argument)
            # After a failure, every later call repeats its code.
            if failure is None:
                self._check(function, code)

    def _call(self, function: str, *arguments: object) -> None:
        self._check(function, getattr(self._driver, function)(*arguments))

    def _check(self, what: str, code: int) -> None:
        if code:
            self._driver.cuGetErrorString(code, byref(text := c_char_p()))
            raise RuntimeError(f"{what} has failed: {(text.value or b'').decode() or code}")
