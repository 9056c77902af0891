"""Tells whether a node and the machine that plans see the same files under a folder."""

import os
import socket
from collections.abc import Iterable, Mapping
from functools import lru_cache

import psutil

from warpsweep.provenance.locations import is_within

_NETWORK = (
    *("nfs", "lustre", "gpfs", "beegfs", "ceph", "cifs", "smb", "panfs"),
    *("wekafs", "pvfs", "dvs", "afs", "9p", "virtiofs", "fuse"),
)
# The study's own file system, which every machine must see.
SHARED = "shared"
NODE_ONLY = "node"


class Mounts:
    def __init__(self, study: str) -> None:
        self._read_table()
        self._real = lru_cache(maxsize=2**14)(os.path.realpath)
        self.of_study = self._mount_point(study)

    def _read_table(self) -> None:
        self._table = {mount.mountpoint: mount for mount in psutil.disk_partitions(all=True)}

    def _mount_point(self, path: str, *, is_fresh: bool = False) -> str:
        folder = path
        while folder != "/" and folder not in self._table:
            folder = os.path.dirname(folder)
        if not is_fresh and folder in self._table and self._table[folder].fstype == "autofs":
            self._read_table()
            return self._mount_point(path, is_fresh=True)
        return folder

    def describe(self, path: str, *, is_remote: bool = False, follows_links: bool = True) -> tuple[str, str]:
        """The mount point of `path`, and a name for what is mounted there that is the same on every machine."""
        folder = self._mount_point(self._real(path) if follows_links else path)
        if folder == self.of_study or (mount := self._table.get(folder)) is None:
            return folder, SHARED
        if mount.fstype.startswith(_NETWORK):
            # A server may have another address on the compute network.
            return folder, f"{mount.device.rpartition(':')[2]} at {folder}"
        return folder, NODE_ONLY if is_remote else f"{socket.gethostname()}:{mount.device} at {folder}"


def is_foreign(path: str, of_node: Mapping[str, str], study: str) -> bool:
    """Whether the node had something else at `path` than this machine has."""
    if not of_node:
        return False
    # This also mounts an automounted folder, so the table is read after it.
    real = os.path.realpath(path)
    folder = max((folder for folder in of_node if is_within(real, folder)), key=len, default=None)
    return folder is not None and of_node[folder] not in (SHARED, _mounted_at(folder, study))


@lru_cache(maxsize=256)
def _mounted_at(folder: str, study: str) -> str:
    return Mounts(study).describe(folder)[1]


class Node:
    """The machine that a job runs on, beside the one that has planned it."""

    def __init__(self, study: str, planned_on: str, *, under_slurm: bool) -> None:
        self._mounts = Mounts(study) if under_slurm else None
        self._is_remote = socket.gethostname() != planned_on

    def alone_has(self, path: str, *, follows_links: bool = True) -> bool:
        if self._mounts is None or not self._is_remote:
            return False
        return self._mounts.describe(path, is_remote=True, follows_links=follows_links)[1] == NODE_ONLY

    def mounts_of(self, paths: Iterable[str]) -> dict[str, str]:
        """For `Manifest.mounts`. Empty where all lie on the study's own file system."""
        if self._mounts is None:
            return {}
        found = {}
        for path in paths:
            folder, name = self._mounts.describe(path, is_remote=self._is_remote)
            found[os.path.realpath(path) if name == NODE_ONLY else folder] = name
        return found | {self._mounts.of_study: SHARED} if set(found.values()) - {SHARED} else {}
