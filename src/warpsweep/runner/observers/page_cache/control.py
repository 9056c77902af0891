"""Makes a point's files cold or warm, and says how sure that is."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from warpsweep.hardware import filesystems, memory
from warpsweep.hardware.selection import UnavailableError
from warpsweep.model.run import Evidence
from warpsweep.runner.observers.page_cache import residency
from warpsweep.store.identity import expand
from warpsweep.units import Value, format_size

State = Literal["cold", "warm"]
# A label stands if no more than this share of the bytes is in the other state.
_TOLERANCE = 0.01
# The same after a run, where another user's file is known from a sample of its pages only.
_TOLERANCE_AFTERWARDS = 0.1
# Virtual machines often reclaim pages in the background, whatever memory is free.
_TRIES_TO_WARM = 3
# Settings, fonts and the like stay below this.
_LEAST_OTHER_BYTES = 4 * 2**20
_OTHER_CACHES = {
    "nfs": "On NFS that is this node alone: the server may still have the files in memory.",
    "lustre": "On Lustre that is this node alone: the storage servers may still have the files in memory.",
    "gpfs": "GPFS caches in its own pagepool, which this does not empty.",
    "zfs": "ZFS caches in its own ARC, which this does not empty.",
}


@dataclass(frozen=True)
class File:
    path: Path
    size: int
    system: str
    # The same by every name of the file, in every process on the node.
    key: str


def files_of(entries: Sequence[str]) -> list[File]:
    mounts, found, systems = filesystems.read_mounts(), {}, {}
    for path in (path for entry in entries for path in expand(entry)):
        stat = path.stat()
        if stat.st_size and (key := f"{stat.st_dev}-{stat.st_ino}") not in found:
            # Once for each device, since searching the mount table is slow and a data set has many files.
            if stat.st_dev not in systems:
                systems[stat.st_dev] = filesystems.file_system(path, mounts)
            found[key] = File(path, stat.st_size, systems[stat.st_dev], key)
    return list(found.values())


def prepare(state: State, entries: Sequence[str]) -> Evidence:
    """Raises UnavailableError where the files cannot be warm."""
    label = f"cache: {state}"
    if not hasattr(os, "posix_fadvise"):
        return Evidence(label=label, verdict="contradicted", detail="This system has no way to control the page cache.")
    files = files_of(entries)
    shares = _evict(files) if state == "cold" else _warm(files)
    total, wrong, unknown = sum(file.size for file in files), 0.0, set()
    culprit = None
    for file, cached in zip(files, shares, strict=True):
        # Off plain file systems, pages that are in the cache prove something; pages that are not prove nothing.
        if file.system not in (*filesystems.PLAIN, *filesystems.IN_MEMORY) and (
            state == "cold" or cached is None or cached < 1 - _TOLERANCE
        ):
            unknown.add(file.system)
            cached = cached if state == "cold" else None
        if cached is None:
            unknown.add(file.system)
        elif off := file.size * (cached if state == "cold" else 1 - cached):
            wrong += off
            culprit = culprit or file
    data: dict[str, Value | None] = {"files": len(files), "bytes": total}
    data["cached_bytes"] = None if unknown and not wrong else round(wrong if state == "cold" else total - wrong)
    if culprit and wrong > _TOLERANCE * total:
        return Evidence(label=label, verdict="contradicted", detail=_explain(state, wrong / total, culprit), data=data)
    if not files:
        return Evidence(label=label, verdict="unverified", detail="The point has no files to look at.", data=data)
    done = f"{format_size(total)} {'evicted' if state == 'cold' else 'read'}"
    if unknown:
        detail = " ".join([f"{done}.", *(_doubt(state, system) for system in sorted(unknown))])
        return Evidence(label=label, verdict="unverified", detail=detail, data=data)
    detail = f"{done}, and then found {'out of' if state == 'cold' else 'in'} the page cache."
    return Evidence(label=label, verdict="verified", detail=detail, data=data)


def review(evidence: Evidence, state: State, entries: Sequence[str], program_read_bytes: int) -> None:
    """After the run: takes `verified` back if something else has read or evicted the files meanwhile."""
    evidence.data["program_read_bytes"] = program_read_bytes
    files = files_of(entries)
    if evidence.verdict != "verified" or any(file.system not in filesystems.UNCOMPRESSED for file in files):
        return
    shares = [residency.cached_share(file.path, file.system) for file in files]
    slack = _TOLERANCE_AFTERWARDS * sum(file.size for file in files)
    known = [(file, share) for file, share in zip(files, shares, strict=True) if share is not None]
    if state == "warm" and sum(file.size * (1 - share) for file, share in known) > slack:
        evidence.verdict = "unverified"
        evidence.detail = "The files left the page cache during the run: another job evicts them, or memory is short."
    # A hole in a file is cached without any read.
    elif state == "cold" and sum(_stored(file) * share for file, share in known) > program_read_bytes + slack:
        evidence.verdict = "unverified"
        evidence.detail = "The files were cold at the start, but another process read them during the run."


def doubt_other_files(evidence: Evidence, entries: Sequence[str], used: Collection[str], read_bytes: int) -> None:
    """Takes `verified` back from a cold run whose real data was not among the files that were made cold."""
    if evidence.verdict != "verified" or not used:
        return
    listed = {file.key: file.size for file in files_of(entries)}
    others = [file for file in files_of(sorted(used)) if file.key not in listed]
    size = sum(file.size for file in others)
    if size > max(sum(listed.values()), _LEAST_OTHER_BYTES) and read_bytes < _TOLERANCE_AFTERWARDS * size:
        largest = max(others, key=lambda file: file.size)
        evidence.verdict = "unverified"
        evidence.detail = (
            f"The program read only {format_size(read_bytes)} from the disk, but used {format_size(size)} of files "
            f"that were not made cold, such as {largest.path}. List them under 'files'."
        )


def _stored(file: File) -> int:
    return min(file.size, file.path.stat().st_blocks * 512)


def _evict(files: Sequence[File]) -> list[float | None]:
    shares = []
    for file in files:
        residency.evict(file.path)
        shares.append(residency.cached_share(file.path, file.system))
        if not residency.is_visible(file.path):
            residency.evict(file.path)
    return shares


def _warm(files: Sequence[File]) -> list[float | None]:
    if (total := sum(file.size for file in files)) > (limit := memory.limit_bytes()):
        raise UnavailableError(
            f"{format_size(total)} of files cannot be warm in the job's {format_size(limit)} of memory. "
            "Raise 'memory', or use a larger node."
        )
    # Also what is cached already, so that the kernel takes it for recently used.
    missing = files
    for _ in range(_TRIES_TO_WARM):
        residency.read([file.path for file in missing])
        shares = [residency.cached_share(file.path, file.system) for file in files]
        missing = [file for file, share in zip(files, shares, strict=True) if _has_lost_pages(file, share)]
        if not missing:
            break
    return shares


def _has_lost_pages(file: File, share: float | None) -> bool:
    """Whether reading it again may help. GPFS and the like can bypass the page cache, and then show no page."""
    return share is not None and share < 1 - _TOLERANCE and (share > 0 or file.system in filesystems.PLAIN)


def _doubt(state: State, system: str) -> str:
    known = _OTHER_CACHES.get(system.rstrip("0123456789")) if state == "cold" else None
    return known or f"On {system}, this node cannot see every cache."


def _explain(state: State, share: float, file: File) -> str:
    if state == "warm":
        return f"Not warm: {share:.0%} of the bytes left the page cache again. Is the job short of memory?"
    if file.system in filesystems.IN_MEMORY:
        return f"Not cold: {file.path} is on {file.system}, which lives in memory. Put it on a disk."
    holder = residency.mapped_by(file.path)
    cause = f"{holder} has {file.path} mapped" if holder else f"Another process maps or reads {file.path}"
    return f"Not cold: {share:.0%} of the bytes stayed in the page cache. {cause}."
