"""Which file system holds a file, and what the kernel has read from devices for this process."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

IN_MEMORY = ("tmpfs", "ramfs", "devtmpfs", "hugetlbfs")
# Here a byte that a program reads from the device is one byte of the file.
UNCOMPRESSED = ("exfat", "ext2", "ext3", "ext4", "overlay", "vfat", "xfs")
# Here the page cache is the only cache between a program and the device. NFS, Lustre, GPFS and ZFS have others.
PLAIN = (*UNCOMPRESSED, "btrfs", "erofs", "f2fs", "ntfs3")


def read_mounts() -> list[tuple[Path, str]]:
    # Not at the top: the load workload reports its own start-up time.
    import psutil

    # With exactly "/proc", psutil prefers /etc/mtab, which in a container can be a stale file of the image.
    psutil.PROCFS_PATH = "/proc/"
    return [(Path(mount.mountpoint), mount.fstype) for mount in psutil.disk_partitions(all=True)]


def file_system(path: Path, mounts: Sequence[tuple[Path, str]] | None = None) -> str:
    real = path.resolve()
    # Reversed, because a later mount hides an earlier one at the same place.
    holders = [(where, system) for where, system in reversed(mounts or read_mounts()) if real.is_relative_to(where)]
    return max(holders, key=lambda mount: len(mount[0].parts))[1] if holders else "an unknown file system"


def device_read_bytes() -> int | None:
    """None where the kernel does not count them."""
    counters = Path("/proc/self/io")
    found = os.access(counters, os.R_OK) and re.search(r"^read_bytes: (\d+)", counters.read_text(), re.MULTILINE)
    return int(found[1]) if found else None
