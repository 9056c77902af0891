"""Small pinned buffers that take turns on their way to a GPU.

It calls CUDA's driver itself: torch holds Python's lock for too long to start 25,000 copies a second.
"""

import ctypes
import mmap
from contextlib import suppress
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import Any

import torch

# One is filled while the other is copied.
_SLOTS = 2
_HUGE_PAGE = 2**21
_NON_BLOCKING, _DISABLE_TIMING, _PORTABLE, _NOT_READY = 1, 2, 1, 600


class _Driver:
    def __init__(self, library: ctypes.CDLL) -> None:
        self.library = library

    def call(self, function: str, *arguments: Any) -> None:
        if code := getattr(self.library, function)(*arguments):
            text = c_char_p()
            self.library.cuGetErrorString(code, byref(text))
            raise RuntimeError(f"{function} has failed: {(text.value or b'').decode() or code}")

    def make(self, function: str, *arguments: Any) -> c_void_p:
        self.call(function, byref(handle := c_void_p()), *arguments)
        return handle


@cache
def _driver(*, waits: bool) -> _Driver:
    """A call that returns at once keeps Python's lock, since getting it back costs more than the call."""
    return _Driver((ctypes.CDLL if waits else ctypes.PyDLL)("libcuda.so.1"))


def aligned_memory(size: int) -> memoryview:
    """In huge pages where the kernel has them, which are much quicker to pin. It also suits direct reads."""
    memory = mmap.mmap(-1, size + _HUGE_PAGE, mmap.MAP_PRIVATE)
    with suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    start = -address_of(memoryview(memory)) % _HUGE_PAGE
    return memoryview(memory)[start : start + size]


def address_of(memory: memoryview) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class Staging:
    """One thread's buffers. Leaving it waits for its copies."""

    def __init__(self, device: torch.device, size: int) -> None:
        self._quick, self._slow = _driver(waits=False), _driver(waits=True)
        self._device, self._size = device, size
        self._turn = 0

    def __enter__(self) -> "Staging":
        torch.cuda.set_device(self._device)
        torch.cuda.current_stream().query()
        self._memory = aligned_memory(_SLOTS * self._size)
        self._address = address_of(self._memory)
        ctypes.memset(self._address, 0, len(self._memory))
        self._slow.call("cuMemHostRegister_v2", c_void_p(self._address), c_size_t(len(self._memory)), 0)
        self._slots = [self._memory[turn * self._size : (turn + 1) * self._size] for turn in range(_SLOTS)]
        self._stream = self._slow.make("cuStreamCreate", _NON_BLOCKING)
        self._events = [self._quick.make("cuEventCreate", _DISABLE_TIMING) for _ in range(_SLOTS)]
        return self

    def __exit__(self, *_: object) -> None:
        self._slow.call("cuStreamSynchronize", self._stream)
        self._slow.call("cuMemHostUnregister", c_void_p(self._address))

    def free_buffer(self) -> memoryview:
        self._turn = (self._turn + 1) % _SLOTS
        if self._quick.library.cuEventQuery(self._events[self._turn]):
            self._slow.call("cuEventSynchronize", self._events[self._turn])
        return self._slots[self._turn]

    def send(self, start: int, size: int, target: int) -> None:
        """Starts to copy a part of the buffer that `free_buffer` gave last."""
        source = self._address + self._turn * self._size + start
        self._quick.call("cuMemcpyHtoDAsync_v2", c_uint64(target), c_void_p(source), c_size_t(size), self._stream)
        self._quick.call("cuEventRecord", self._events[self._turn], self._stream)


class HostStaging:
    """The same for tensors in host memory."""

    def __init__(self, size: int) -> None:
        self._memory = aligned_memory(size)

    def __enter__(self) -> "HostStaging":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def free_buffer(self) -> memoryview:
        return self._memory

    def send(self, start: int, size: int, target: int) -> None:
        ctypes.memmove(target, address_of(self._memory) + start, size)
