"""Makes files cold or warm without root, and says how sure that is."""

import ctypes
import mmap
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from warpsweep.store.identity import expand
from warpsweep.store.records import Evidence
from warpsweep.units import format_size

# A label stands if no more than this share of the bytes is in the other state.
_TOLERANCE = 0.01
_IN_MEMORY = ("tmpfs", "ramfs", "devtmpfs", "hugetlbfs")
# Here the page cache is the only cache between a program and the device. NFS, Lustre, GPFS and ZFS have others.
PLAIN_FILE_SYSTEMS = ("btrfs", "erofs", "exfat", "ext2", "ext3", "ext4", "f2fs", "ntfs3", "overlay", "vfat", "xfs")
_CHUNK = 2**30
_READ = 4 * 2**20
_PROBES = 128


def prepare(state: Literal["cold", "warm"], entries: Sequence[str]) -> Evidence:
    files = [path for path in dict.fromkeys(path for entry in entries for path in expand(entry)) if path.stat().st_size]
    label = f"cache: {state}"
    if not hasattr(os, "posix_fadvise"):
        return Evidence(label=label, verdict="contradicted", detail="This system has no way to control the page cache.")
    for path in files:
        (_evict if state == "cold" else _read)(path)
    mounts = read_mounts()
    total, wrong, unknown = 0, 0.0, set()
    culprit = None
    for path in files:
        size, system = path.stat().st_size, file_system(path, mounts)
        cached = 1.0 if system in _IN_MEMORY else _cached_share(path, system, state)
        total += size
        # Off plain file systems, pages that are in the cache prove something; pages that are not prove nothing.
        if system not in (*PLAIN_FILE_SYSTEMS, *_IN_MEMORY) and (
            state == "cold" or cached is None or cached < 1 - _TOLERANCE
        ):
            unknown.add(system)
            cached = cached if state == "cold" else None
        if cached is None:
            unknown.add(system)
        elif off := size * (cached if state == "cold" else 1 - cached):
            wrong += off
            culprit = culprit or (path, system)
    data: dict[str, int | float | str | None] = {"files": len(files), "bytes": total}
    data["cached_bytes"] = None if unknown and not wrong else round(wrong if state == "cold" else total - wrong)
    if culprit and wrong > _TOLERANCE * total:
        return Evidence(label=label, verdict="contradicted", detail=_explain(state, wrong / total, *culprit), data=data)
    done = f"{format_size(total)} {'evicted' if state == 'cold' else 'read'}"
    if unknown:
        detail = f"{done}, but on {', '.join(sorted(unknown))} this node cannot see every cache."
        return Evidence(label=label, verdict="unverified", detail=detail, data=data)
    detail = f"{done}, and then found {'out of' if state == 'cold' else 'in'} the page cache."
    return Evidence(label=label, verdict="verified", detail=detail, data=data)


def _explain(state: str, share: float, path: Path, system: str) -> str:
    if state == "warm":
        return f"Not warm: {share:.0%} of the bytes left the page cache again. Is {path} larger than the job's memory?"
    if system in _IN_MEMORY:
        return f"Not cold: {path} is on {system}, which lives in memory. Put it on a disk."
    return f"Not cold: {share:.0%} of the bytes stayed in the page cache. Another process maps or reads {path}."


def read_mounts() -> list[tuple[Path, str]]:
    mounts = []
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        _, where, system, *_ = line.split()
        unescaped = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), where)
        mounts.append((Path(os.fsdecode(unescaped)), system.decode()))
    return mounts


def file_system(path: Path, mounts: Sequence[tuple[Path, str]]) -> str:
    real = path.resolve()
    # Reversed, because a later mount hides an earlier one at the same place.
    holders = [(where, system) for where, system in reversed(mounts) if real.is_relative_to(where)]
    return max(holders, key=lambda mount: len(mount[0].parts))[1] if holders else "an unknown file system"


def _evict(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        # Dirty pages cannot be dropped. A read-only file system has none, and may refuse the call.
        if not os.fstatvfs(file.fileno()).f_flag & os.ST_RDONLY:
            os.fdatasync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _read(path: Path) -> None:
    buffer = bytearray(_READ)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def _cached_share(path: Path, system: str, state: str) -> float | None:
    # mincore calls every page cached when the file is another user's and read-only.
    if path.stat().st_uid == os.geteuid() or os.access(path, os.W_OK, effective_ids=True):
        return _by_mincore(path)
    if system not in PLAIN_FILE_SYSTEMS:
        return None
    share = _by_probing(path)
    if state == "cold":
        _evict(path)
    return share


def _by_mincore(path: Path) -> float | None:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_void_p
    libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
    size, cached, pages = path.stat().st_size, 0, 0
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
    counters = Path("/proc/self/io")
    if not os.access(counters, os.R_OK):
        return None

    def device_reads() -> str:
        return next(line for line in counters.read_text().splitlines() if line.startswith("read_bytes"))

    pages = -(-path.stat().st_size // mmap.PAGESIZE)
    cached, probed = 0, 0
    with path.open("rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        # At least 1 MiB apart: a file system may fetch a whole extent for one page.
        for page in range(0, pages, max(pages // _PROBES, 2**20 // mmap.PAGESIZE)):
            if _is_hole(file.fileno(), page * mmap.PAGESIZE):
                continue
            before = device_reads()
            os.pread(file.fileno(), 1, page * mmap.PAGESIZE)
            cached += device_reads() == before
            probed += 1
    return cached / probed if probed else None


def _is_hole(descriptor: int, offset: int) -> bool:
    return os.lseek(descriptor, offset, os.SEEK_HOLE) == offset
