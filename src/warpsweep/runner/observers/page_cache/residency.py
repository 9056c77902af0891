"""Moves one file into or out of the page cache, without root, and sees how much of it is there."""

import ctypes
import mmap
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from warpsweep.hardware import filesystems

_CHUNK = 2**30
_READ = 4 * 2**20
_STRETCH = 256 * 2**20
_READERS = 8
_PROBES = 128


def evict(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        # Dirty pages cannot be dropped. A read-only file system has none, and may refuse the call.
        if not os.fstatvfs(file.fileno()).f_flag & os.ST_RDONLY:
            os.fdatasync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read(paths: Sequence[Path]) -> None:
    def read_stretch(path: Path, start: int) -> None:
        buffer = bytearray(min(_READ, path.stat().st_size))
        with path.open("rb", buffering=0) as file:
            file.seek(start)
            while file.tell() < start + _STRETCH and file.readinto(buffer):
                pass

    stretches = [(path, start) for path in paths for start in range(0, path.stat().st_size, _STRETCH)]
    with ThreadPoolExecutor(_READERS) as pool:
        list(pool.map(lambda stretch: read_stretch(*stretch), stretches))


def is_visible(path: Path) -> bool:
    """mincore calls every page cached when the file is another user's and read-only."""
    return path.stat().st_uid == os.geteuid() or os.access(path, os.W_OK, effective_ids=True)


def cached_share(path: Path, system: str) -> float | None:
    """Unless the file `is_visible`, this reads a few of its pages."""
    if system in filesystems.IN_MEMORY:
        return 1.0
    if is_visible(path):
        return _by_mincore(path)
    return _by_probing(path) if system in filesystems.PLAIN else None


def mapped_by(path: Path) -> str | None:
    """A process that has the file mapped, among those that this user may look at."""
    ending = b" " + os.fsencode(path.resolve()) + b"\n"
    for maps in Path("/proc").glob("[0-9]*/maps"):
        with suppress(OSError):  # It has ended, or is another user's.
            if ending in maps.read_bytes():
                return f"{maps.with_name('comm').read_text(errors='replace').strip()} (process {maps.parent.name})"
    return None


@cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
    return libc


def _by_mincore(path: Path) -> float | None:
    libc, size, cached, pages = _libc(), path.stat().st_size, 0, 0
    with path.open("rb", buffering=0) as file:
        for offset in range(0, size, _CHUNK):
            length = ctypes.c_size_t(min(_CHUNK, size - offset))
            address = ctypes.c_void_p(libc.mmap(None, length, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), offset))
            if address.value == ctypes.c_void_p(-1).value:
                return None
            flags = ctypes.create_string_buffer(-(-length.value // mmap.PAGESIZE))
            failed = libc.mincore(address, length, flags)
            libc.munmap(address, length)
            if failed:
                return None
            pages += len(flags)
            cached += len(flags) - flags.raw.count(0)
    return cached / pages


def _by_probing(path: Path) -> float | None:
    """Read a spread of pages, and see for which of them the kernel went to the device."""
    if filesystems.device_read_bytes() is None:
        return None
    pages = -(-path.stat().st_size // mmap.PAGESIZE)
    cached, probed = 0, 0
    with path.open("rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        # At least 1 MiB apart: a file system may fetch a whole extent for one page.
        for page in range(0, pages, max(pages // _PROBES, 2**20 // mmap.PAGESIZE)):
            if _is_hole(file.fileno(), page * mmap.PAGESIZE):
                continue
            before = filesystems.device_read_bytes()
            os.pread(file.fileno(), 1, page * mmap.PAGESIZE)
            cached += filesystems.device_read_bytes() == before
            probed += 1
    return cached / probed if probed else None


def _is_hole(descriptor: int, offset: int) -> bool:
    return os.lseek(descriptor, offset, os.SEEK_HOLE) == offset
